"""Readers attached to a server under pgbench: what they cost it, and whether they stay flat."""

import os
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from statistics import median

import readers
import workloads
from measure import megabytes, memory, print_heading, print_row, running, wait_until_alone
from postgres import Database, Server
from program import environment, wait_until
from settings import Settings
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


# Each gives the reader's process ID.
ATTACHED: dict[str, Callable[[Slot], AbstractContextManager[int]]] = {
    "pg_recvlogical": recvlogical_attached,
    "dump --follow": dump_attached,
}


def wait_until_streaming(db: Database, count: int) -> None:
    wait_until(lambda: db.value("SELECT count(*) FROM pg_stat_replication WHERE state = 'streaming'") == count)


def consume(db: Database) -> None:
    db.sql("SELECT pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn()) "
           "FROM pg_replication_slots WHERE NOT temporary")


def transaction_rate(slot: Slot, reader: str, seconds: int) -> float:
    slot.db.sql("CHECKPOINT")
    consume(slot.db)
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


def soak(server: Server, minutes: float, plugin: str) -> None:
    """The slot is consumed every second, so that WAL held for longer is held by cdcscope's copy."""
    with workloads.database(server, workloads.prepare_pgbench) as db:
        slot = Slot(db, plugin)
        load = workloads.pgbench(db, "-n", "-c", 2, "-R", SOAK_RATE, "-T", round(minutes * 60) + 600)
        start_position = db.value("SELECT pg_current_wal_lsn()")
        with dump_attached(slot) as pid, running(load):
            print_heading(f"{minutes:g} minutes at {SOAK_RATE:,} transactions a second, {plugin}",
                          ["Minute", "WAL written", "Peak WAL held", "Resident", "Descriptors"])
            start = time.monotonic()
            for sample in range(1, SOAK_SAMPLES + 1):
                held = 0
                while time.monotonic() < start + minutes * 60 * sample / SOAK_SAMPLES:
                    time.sleep(1)
                    consume(db)
                    held = max(held, db.value(
                        "SELECT max(pg_current_wal_lsn() - restart_lsn)::bigint FROM pg_replication_slots"))
                written = db.value(f"SELECT (pg_current_wal_lsn() - '{start_position}')::bigint")
                print_row([f"{minutes * sample / SOAK_SAMPLES:g}", megabytes(written), megabytes(held),
                           megabytes(memory(pid, "VmRSS")), str(len(os.listdir(f"/proc/{pid}/fd")))])
        wait_until_alone(db)
