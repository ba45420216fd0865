"""verify beside copying both tables out, and beside reladiff."""

import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from urllib.parse import quote

from measure import Cost, megabytes, print_heading, print_row, progress, run_timed, summarize
from postgres import Database, Server, bindir
from program import BINARY, environment, wait_until
from settings import Settings
from workloads import ORDERS, scaled

FILL = """INSERT INTO orders SELECT n, 'customer ' || n % 5000, 'new', n % 100000 / 100.0,
          '2026-01-01'::timestamptz + n * interval '1 s' FROM generate_series(1, {}) n"""


def copy_both(source: Database, sink: Database) -> Cost:
    start = time.monotonic()
    copy = "COPY (TABLE orders ORDER BY id) TO STDOUT"
    copies = [subprocess.Popen([bindir() / "psql", "-X", "-c", copy, end.conninfo],
                               env=environment(), stdout=subprocess.DEVNULL) for end in (source, sink)]
    assert [copy.wait() for copy in copies] == [0, 0]
    return Cost(time.monotonic() - start)


def reladiff(source: Database, sink: Database) -> Cost:
    """It compares the columns that it is told to. Its default of one thread leaves one server idle at a time."""
    uris = [f"postgresql://postgres@{quote(end.server.host, safe='')}/{end.name}" for end in (source, sink)]
    columns = [word for name in ("customer", "status", "amount", "placed") for word in ("-c", name)]
    program = Path(os.environ.get("RELADIFF", "reladiff"))
    return run_timed([program, uris[0], "orders", uris[1], "orders", "-k", "id", *columns, "-j", "2"])


def race(source: Database, sink: Database, differs: bool, names: list[str], rounds: int) -> dict[str, Cost]:
    entrants: dict[str, Callable[[], Cost]] = {
        "verify": lambda: run_timed([BINARY, "verify", "-d", sink.conninfo, "--subscription", "feed"], 3 * differs),
        "verify, no slot": lambda: run_timed([BINARY, "verify", "-d", source.conninfo, "--target", sink.conninfo],
                                             3 * differs),
        "COPY": lambda: copy_both(source, sink),
        "reladiff": lambda: reladiff(source, sink)}
    costs = [{name: entrants[name]() for name in names} for _ in range(rounds)]
    return {name: summarize([each[name] for each in costs]) for name in names}


def measure_size(server: Server, rows: int, with_peer: bool, rounds: int) -> None:
    source, sink = server.create_database(), server.create_database()
    for end in source, sink:
        end.sql(ORDERS, FILL.format(rows), "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")
    slot = source.slot()[-1]
    sink.sql(f"CREATE SUBSCRIPTION feed CONNECTION '{source.conninfo}' PUBLICATION pub "
             f"WITH (create_slot = false, copy_data = false, slot_name = {slot})")
    cases = [("none", "false"), ("1,000", f"id % {max(rows // 1000, 1)} = 0"), ("all", "true")]
    for title, condition in cases:
        sink.sql(f"UPDATE orders SET status = 'lost' WHERE {condition}")
        sink.sql("VACUUM FULL orders" if title == "all" else "SELECT", "VACUUM (FREEZE, ANALYZE) orders", "CHECKPOINT")
        subprocess.run(["sync", "-f", server.data], check=True)
        written = source.value("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: source.value(f"SELECT confirmed_flush_lsn >= '{written}' FROM pg_replication_slots"),
                   timeout=600)
        progress(f"{rows:,} rows, {title} differ")
        names = ["verify", "COPY"] + (["verify, no slot", "reladiff"] if with_peer and title != "all" else [])
        costs = race(source, sink, title != "none", names, rounds)
        for name, cost in costs.items():
            print_row([f"{rows:,}", title, name, f"{cost.seconds:.2f} s", f"{cost.seconds / costs['COPY'].seconds:.2f}",
                       megabytes(cost.resident) if cost.resident else ""])
    sink.sql("DROP SUBSCRIPTION feed")
    for end in source, sink:
        Database(server, "postgres").sql(f"DROP DATABASE {end.name} WITH (FORCE)")


def measure_verify(server: Server, section: str, settings: Settings) -> None:
    print_heading("verify", ["Rows", "Differing", "Tool", "Time", "× COPY", "Resident"])
    measure_size(server, scaled(1_000_000, settings.scale), True, settings.rounds)
    measure_size(server, scaled(10_000_000, settings.scale), False, settings.huge_rounds)
