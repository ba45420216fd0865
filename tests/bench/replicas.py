"""How apply's time grows with the rows and with the tables."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measure import print_heading, print_row, run_timed
from postgres import Database, Server
from program import BINARY
from settings import Settings
from workloads import Slot, database, scaled


def keyless_rows(size: int) -> tuple[list[str], list[str]]:
    return (["CREATE TABLE events (n integer, note text)", "ALTER TABLE events REPLICA IDENTITY FULL"],
            [f"INSERT INTO events SELECT n, 'row ' || n FROM generate_series(1, {size}) n",
             "DELETE FROM events WHERE n % 2 = 0"])


def keyed_rows(size: int) -> tuple[list[str], list[str]]:
    return (["CREATE TABLE events (n integer PRIMARY KEY, note text)"],
            [f"INSERT INTO events SELECT n, 'row ' || n FROM generate_series(1, {size}) n",
             "UPDATE events SET note = 'seen' WHERE n % 2 = 0"])


def many_tables(size: int) -> tuple[list[str], list[str]]:
    return ([f"CREATE TABLE t{number} (n integer PRIMARY KEY, note text)" for number in range(size)],
            [f"INSERT INTO t{number} SELECT n, 'row' FROM generate_series(1, 10) n" for number in range(size)])


Shape = Callable[[int], tuple[list[str], list[str]]]
SHAPES: list[tuple[str, Shape, int]] = [
    ("rows of a keyless table, half of them deleted", keyless_rows, 20_000),
    ("rows with a key, half of them updated", keyed_rows, 20_000),
    ("tables of 10 rows", many_tables, 200),
]


def time_apply(db: Database, plugin: str) -> float:
    with tempfile.TemporaryDirectory(prefix="cdcscope-bench-") as directory:
        target = Path(directory) / "replica"
        return run_timed([BINARY, "apply", *Slot(db, plugin).arguments, "--target", target]).seconds


def time_shape(server: Server, shape: Shape, size: int, settings: Settings) -> dict[str, float]:
    setup, work = shape(size)
    with database(server, lambda db: db.sql(*setup)) as db:
        db.sql(*work)
        return {plugin: median(time_apply(db, plugin) for _ in range(settings.rounds)) for plugin in settings.plugins}


def measure_growth(server: Server, section: str, settings: Settings) -> None:
    print_heading("apply, with ten times the work", ["Work", "Plugin", "Time", "Ten times the work", "Ratio"])
    for title, shape, size in SHAPES:
        size = scaled(size, settings.scale)
        small, large = (time_shape(server, shape, size * factor, settings) for factor in (1, 10))
        for plugin in settings.plugins:
            print_row([f"{size:,} {title}", plugin, f"{small[plugin]:.2f} s", f"{large[plugin]:.2f} s",
                       f"{large[plugin] / small[plugin]:.1f} ×"])
