"""track's triggers beside plain ones that call json_object(), and how long advance keeps a writer waiting."""

import contextlib
import os
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from measure import milliseconds, print_heading, print_row
from postgres import Server
from program import BINARY, environment
from settings import Settings
from workloads import scaled

TABLES = [f"application_table_{number}" for number in range(60)]
COLUMNS = {"id": "INTEGER PRIMARY KEY", **{f"attribute_{number}": ["TEXT", "INTEGER", "TEXT", "REAL"][number % 4]
                                           for number in range(14)}}
VALUES = {"TEXT": "'some words, number ' || i", "INTEGER": "i * 7", "REAL": "i / 7.0", "INTEGER PRIMARY KEY": "i"}


def plain_triggers(table: str) -> str:
    old, new = (f"""json_object({", ".join(f"'{name}', {row}.{name}" for name in COLUMNS)})"""
                for row in ("OLD", "NEW"))
    return "".join(
        f"CREATE TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN INSERT INTO log (tbl, op, old, new, at) "
        f"VALUES ('{table}', '{event}', {before}, {after}, datetime('now')); END;"
        for event, before, after in [("INSERT", "NULL", new), ("UPDATE", old, new), ("DELETE", old, "NULL")])


def create(path: Path, triggers: str) -> None:
    definition = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
    script = "PRAGMA journal_mode = wal;" + "".join(f"CREATE TABLE {table} ({definition});" for table in TABLES)
    if triggers == "json_object":
        script += "CREATE TABLE log (seq INTEGER PRIMARY KEY AUTOINCREMENT, tbl, op, old, new, at);"
        script += "".join(map(plain_triggers, TABLES))
    with contextlib.closing(sqlite3.connect(path)) as writer:
        writer.executescript(script)
    if triggers == "track":
        subprocess.run([BINARY, "track", path], env=environment(), check=True, stdout=subprocess.DEVNULL)


def time_script(path: Path, script: str) -> float:
    start = time.monotonic()
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA synchronous = OFF;" + script)
        return time.monotonic() - start


def writes(rows: int) -> str:
    values = ", ".join(VALUES[kind] for kind in COLUMNS.values())
    return f"""WITH n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT {rows})
        INSERT INTO {TABLES[0]} SELECT {values} FROM n; UPDATE {TABLES[0]} SET attribute_1 = 0;
        DELETE FROM {TABLES[0]} WHERE id > 0"""


def longest_wait(path: Path) -> float:
    """Of a writer that commits every few milliseconds while the whole log is consumed."""
    waits = []
    os.sync()
    with subprocess.Popen([BINARY, "advance", path, "--all", "--yes"], env=environment(),
                          stdout=subprocess.DEVNULL) as advance:
        with contextlib.closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as writer:
            while advance.poll() is None:
                start = time.monotonic()
                writer.execute(f"INSERT INTO {TABLES[1]} DEFAULT VALUES")
                waits.append(time.monotonic() - start)
                time.sleep(0.005)
    assert advance.returncode == 0
    return max(waits)


def measure_tracking(server: Server, section: str, settings: Settings) -> None:
    rows = scaled(200_000, settings.scale)
    print_heading("Triggers on 60 tables of 15 columns",
                  ["Triggers", "Schema", "New connection", f"{3 * rows:,} writes", "× json_object"])
    with tempfile.TemporaryDirectory(prefix="cdcscope-bench-") as directory:
        path, seconds = Path(directory, "app.db"), {}
        for triggers in "json_object", "none", "track":
            times = []
            for _ in range(settings.rounds):
                path.unlink(missing_ok=True)
                create(path, triggers)
                times.append(time_script(path, writes(rows)))
            seconds[triggers] = median(times)
            connecting = median(time_script(path, f"SELECT * FROM {TABLES[1]}") for _ in range(21))
            with contextlib.closing(sqlite3.connect(path)) as reader:
                size, = reader.execute("SELECT sum(length(sql)) FROM sqlite_master").fetchone()
            print_row([triggers, f"{size / 1000:,.0f} kB", f"{connecting * 1000:.1f} ms", f"{seconds[triggers]:.2f} s",
                       f"{seconds[triggers] / seconds['json_object']:.2f}"])
        print(f"\nA writer's longest wait during an advance over those rows: {milliseconds(longest_wait(path))}.")
