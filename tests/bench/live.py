"""Readers attached to a server under pgbench: what they cost it, and whether they stay flat."""

import os
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from statistics import median

import readers
import workloads
from measure import megabytes, memory, print_heading, print_row, running, wait_until_alone
from postgres import Database, Server
from program import environment, wait_until
from screen import SIZE, viewer_command
from settings import Settings
from terminal import Terminal
from workloads import Slot

PGBENCH_SECONDS = 5
SOAK_RATE = 1000
SOAK_SAMPLES = 10


@contextmanager
def dump_attached(slot: Slot) -> Iterator[int]:
    with running([*readers.dump_command(*slot.arguments), "--follow"]) as process:
        yield process.pid


@contextmanager
def recvlogical_attached(slot: Slot) -> Iterator[int]:
    with readers.recvlogical_command(slot, slot.plugin) as command, running(command) as process:
        yield process.pid


@contextmanager
def viewer_attached(slot: Slot) -> Iterator[int]:
    """The slot is empty, so the viewer follows, and draws all the time."""
    with closing(Terminal([], *SIZE, command=viewer_command(slot.arguments))) as terminal:
        terminal.wait_for("following")
        yield terminal.pid()
        terminal.wait_for("PEEK · live")
        terminal.quit()


# Each gives the reader's process ID.
ATTACHED: dict[str, Callable[[Slot], AbstractContextManager[int]]] = {
    "pg_recvlogical": recvlogical_attached,
    "dump --follow": dump_attached,
    "viewer": viewer_attached,
}


def wait_until_streaming(db: Database, count: int) -> None:
    wait_until(lambda: db.value("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'") == count)


def transaction_rate(slot: Slot, reader: str, seconds: int) -> float:
    slot.db.sql("CHECKPOINT")
    workloads.consume(slot.db)
    with ATTACHED[reader](slot) if reader in ATTACHED else nullcontext():
        wait_until_streaming(slot.db, reader in ATTACHED)
        output = subprocess.check_output(workloads.pgbench(slot.db, "-c", 4, "-T", seconds, "-M", "prepared"),
                                         env=environment(), text=True, stderr=subprocess.STDOUT)
    wait_until_alone(slot.db)
    return float(re.findall(r"tps = ([\d.]+)", output)[0])


def measure_pgbench(server: Server, section: str, settings: Settings) -> None:
    rates = defaultdict(list)
    with workloads.database(server, workloads.prepare_pgbench) as db:
        slot = Slot(db, settings.plugins[0])
        for _ in range(settings.rounds):
            for reader in ["nothing", *ATTACHED]:
                rates[reader].append(transaction_rate(slot, reader, workloads.scaled(PGBENCH_SECONDS, settings.scale)))
    print_heading(f"pgbench with a reader attached, {slot.plugin}",
                  ["Attached", "Transactions a second", "× pg_recvlogical"])
    for reader, runs in rates.items():
        print_row([reader, f"{median(runs):,.0f}", f"{median(runs) / median(rates['pg_recvlogical']):.2f}"])


def footprint(pid: int) -> list[str]:
    """The store opens a file for each 64 MB that it holds, so those are counted apart."""
    targets = [os.path.realpath(path) for path in Path(f"/proc/{pid}/fd").iterdir()]
    in_store = sum(target.endswith("(deleted)") for target in targets)
    return [megabytes(memory(pid, "VmRSS")), f"{len(targets) - in_store} + {in_store}"]


def soak(server: Server, minutes: float, plugin: str) -> None:
    """The slot is consumed every second, so that WAL held for longer is held by cdcscope's copies."""
    with workloads.database(server, workloads.prepare_pgbench) as db:
        slot = Slot(db, plugin)
        load = workloads.pgbench(db, "-n", "-c", 2, "-R", SOAK_RATE, "-T", round(minutes * 60) + 600)
        start_position = db.value("SELECT pg_current_wal_lsn()")
        with viewer_attached(slot) as viewer, dump_attached(slot) as dump, running(load):
            print_heading(f"{minutes:g} minutes at {SOAK_RATE:,} transactions a second, {plugin}",
                          ["Minute", "WAL written", "Peak WAL held", "Viewer: resident", "Descriptors + store's",
                           "dump: resident", "Descriptors + store's"])
            start = time.monotonic()
            for sample in range(1, SOAK_SAMPLES + 1):
                held = 0
                while time.monotonic() < start + minutes * 60 * sample / SOAK_SAMPLES:
                    time.sleep(1)
                    workloads.consume(db)
                    held = max(held, db.value(
                        "SELECT max(pg_current_wal_lsn() - restart_lsn)::bigint FROM pg_replication_slots"))
                written = db.value(f"SELECT (pg_current_wal_lsn() - '{start_position}')::bigint")
                print_row([f"{minutes * sample / SOAK_SAMPLES:g}", megabytes(written), megabytes(held),
                           *footprint(viewer), *footprint(dump)])
        wait_until_alone(db)
