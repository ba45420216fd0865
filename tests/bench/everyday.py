"""run, undo and --mask beside dump."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measure import megabytes, print_heading, print_row, run_timed, summarize
from postgres import Database, Server, bindir
from program import BINARY, environment
from settings import Settings
from workloads import ORDERS, scaled

INSERTS = """DO $$ BEGIN FOR t IN 0..{} LOOP INSERT INTO orders
             SELECT n, 'customer ' || n % 5000, 'new', n % 100000 / 100.0
             FROM generate_series(t * 100 + 1, t * 100 + 100) n; COMMIT; END LOOP; END $$"""


def psql(db: Database, sql: str) -> list[str]:
    return [str(bindir() / "psql"), "-Xq", db.conninfo, "-c", sql]


def milliseconds(command: list[str]) -> float:
    times = []
    for _ in range(21):
        start = time.monotonic()
        subprocess.run(list(map(str, command)), env=environment(), check=True, capture_output=True)
        times.append(time.monotonic() - start)
    return 1000 * statistics.median(times)


def measure_overhead(db: Database, folder: Path) -> None:
    print_heading("What run adds to a command", ["Source", "Alone", "With run"])
    file = str(folder / "app.db")
    writes: list[tuple[str, list[str], list[str]]] = [
        ("PostgreSQL", ["-d", db.conninfo], psql(db, "UPDATE orders SET amount = amount + 1")),
        ("SQLite", [file], ["sqlite3", file, "CREATE TABLE IF NOT EXISTS t (v); INSERT INTO t VALUES (1)"])]
    db.sql("INSERT INTO orders VALUES (0, '', '', 0)")
    for name, source, command in writes:
        print_row([name,
                   *(f"{milliseconds(each):.0f} ms" for each in (command, [BINARY, "run", *source, "--", *command]))])


def measure_everyday(server: Server, section: str, settings: Settings) -> None:
    db = server.create_database()
    db.sql(ORDERS, "CREATE PUBLICATION pub FOR ALL TABLES")
    work = INSERTS.format(scaled(10_000, settings.scale) - 1)
    with tempfile.TemporaryDirectory(prefix="cdcscope-bench-") as folder:
        measure_overhead(db, Path(folder))
        source = db.slot()
        db.sql(work)
        readers = {"dump": ["dump", "--format", "json"], "dump --mask": ["dump", "--format", "json", "--mask"],
                   "undo": ["undo", "--filter", "op:c"]}
        costs = {name: summarize([run_timed([BINARY, *words, *source]) for _ in range(settings.rounds)])
                 for name, words in readers.items()}
        db.sql(f"SELECT pg_drop_replication_slot('{source[-1]}')")
        for name, options in [("the writing alone", None), ("run", ["--format", "json"]),
                              ("run --net", ["--net", "--format", "json"]),
                              ("run --expect --update", ["--expect", f"{folder}/expected", "--update"])]:
            db.sql("TRUNCATE orders", "CHECKPOINT")
            watcher = [BINARY, "run", "-d", db.conninfo, *options, "--"] if options else []
            costs[name] = run_timed([*watcher, *psql(db, work)])
    print_heading("The same inserts, beside dump", ["Command", "Time", "× dump", "Resident"])
    for name, cost in costs.items():
        print_row([name, f"{cost.seconds:.2f} s", f"{cost.seconds / costs['dump'].seconds:.2f}",
                   megabytes(cost.resident)])
