"""What watching a SQLite database costs its writer, beside track, and how soon a commit shows."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from measure import MB, cpu_seconds, megabytes, memory, milliseconds, percentile, print_heading, print_row, running
from postgres import Server
from program import BINARY, environment
from screen import Screen, watched_viewer
from settings import Settings
from workloads import scaled

SECONDS = 2


def create(path: Path, journal: str, size: int) -> None:
    with contextlib.closing(sqlite3.connect(path)) as writer:
        writer.executescript(f"""PRAGMA journal_mode = {journal};
            CREATE TABLE items (id INTEGER PRIMARY KEY, n INTEGER, note TEXT);
            WITH n (i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT {size // 512})
            INSERT INTO items SELECT i, 0, hex(randomblob(240)) FROM n""")


def connect(path: Path, synchronous: str) -> sqlite3.Connection:
    """With no busy timeout, so that a write which met a lock would end the benchmark."""
    writer = sqlite3.connect(path, timeout=0, isolation_level=None)
    writer.execute(f"PRAGMA synchronous = {synchronous}")
    return writer


def write_for_a_while(writer: sqlite3.Connection) -> float:
    """Gives the commits a second."""
    start, count = time.monotonic(), 0
    while (elapsed := time.monotonic() - start) < SECONDS:
        count += 1
        writer.execute("UPDATE items SET n = n + 1 WHERE id = ?", [count * 7 % 1000 + 1])
    return count / elapsed


def rate_of(path: Path, synchronous: str, observer: str) -> float:
    copy = Path(shutil.copy(path, path.with_name("copy.db")))
    if observer == "track":
        subprocess.run([BINARY, "track", copy], env=environment(), check=True, stdout=subprocess.DEVNULL)
    os.sync()
    with contextlib.ExitStack() as stack:
        if observer == "loop":
            stack.enter_context(running(["sh", "-c", "while :; do :; done"]))
        if observer == "viewer":
            screen = stack.enter_context(watched_viewer([str(copy)]))
            screen.until(screen.is_loaded)
        rate = write_for_a_while(stack.enter_context(contextlib.closing(connect(copy, synchronous))))
    return rate


def measure_rates(directory: Path, rounds: int) -> None:
    print_heading("A writer of one-row commits", ["Journal", "synchronous", "Alone", "Watched", "Tracked",
                                                  "Beside a busy loop"])
    for journal, synchronous in ("wal", "full"), ("wal", "normal"), ("delete", "full"):
        path = directory / f"{journal}-{synchronous}.db"
        create(path, journal, MB)
        runs = [[rate_of(path, synchronous, observer) for observer in ("none", "viewer", "track", "loop")]
                for _ in range(rounds)]
        alone, *others = [float(median(rates)) for rates in zip(*runs)]
        print_row([journal, synchronous, f"{alone:,.0f}/s", *(f"{rate / alone:.2f} ×" for rate in others)])


def time_commit(screen: Screen, writer: sqlite3.Connection, number: int) -> float:
    time.sleep(0.05 + number % 7 / 100)  # which lets the viewer fall idle
    writer.execute("UPDATE items SET n = ? WHERE id = 1", [number])
    start = time.monotonic()
    screen.until(lambda: screen.find(rf"→ ({number})\b"))
    return time.monotonic() - start


def catch_up(screen: Screen, writer: sqlite3.Connection, word: str) -> None:
    """A new table is named on the screen even where its commit is folded in with others."""
    writer.executescript(f"BEGIN; CREATE TABLE {word} (v); INSERT INTO {word} VALUES (1); COMMIT")
    screen.until(lambda: word in screen.text)


def measure_size(path: Path, journal: str, size: int) -> None:
    create(path, journal, size)
    with watched_viewer([str(path)]) as screen, contextlib.closing(connect(path, "normal")) as writer:
        start_up, pid = screen.until(screen.is_loaded), screen.terminal.pid()
        delays = [time_commit(screen, writer, number) for number in range(1, 61)]
        cpu = cpu_seconds(pid)
        commits = write_for_a_while(writer) * SECONDS
        wal = os.path.getsize(f"{path}-wal") if journal == "wal" else 0
        catch_up(screen, writer, "written")
        cpu = (cpu_seconds(pid) - cpu) / commits
        writer.executescript("UPDATE items SET note = '' WHERE id % 9000 = 1; VACUUM")
        catch_up(screen, writer, "vacuumed")
        print_row([journal, megabytes(size), milliseconds(start_up),
                   f"{milliseconds(median(delays))} / {milliseconds(percentile(delays, 0.99))}",
                   f"{cpu * 1e6:,.0f} µs" if wal else "", megabytes(wal) if wal else "",
                   megabytes(memory(pid, "VmHWM"))])
    path.unlink()


def measure_watching(server: Server, section: str, settings: Settings) -> None:
    with tempfile.TemporaryDirectory(prefix="cdcscope-bench-") as directory:
        measure_rates(Path(directory), settings.rounds)
        print_heading("The viewer watching", ["Journal", "Size", "Start", "Commit to screen, median / p99",
                                              "CPU a commit", "WAL under load", "Resident, through a VACUUM"])
        for journal in "wal", "delete":
            for size in MB, scaled(500 * MB, settings.scale):
                measure_size(Path(directory, "sized.db"), journal, size)
