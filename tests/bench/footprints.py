"""The viewer's memory on work that is large in one place."""

from contextlib import ExitStack, closing

import workloads
from measure import megabytes, memory, print_heading, print_row
from postgres import Server
from screen import watched_viewer
from settings import Settings
from workloads import Slot


def one_value(server: Server, plugin: str, size: int) -> list[float]:
    with workloads.database(server, lambda db: db.sql("CREATE TABLE notes (id int PRIMARY KEY, body text)")) as db:
        db.sql(f"INSERT INTO notes SELECT 1, string_agg(md5(n::text), '') FROM generate_series(1, {size // 32}) n")
        with watched_viewer(Slot(db, plugin).arguments) as screen:
            screen.until(lambda: screen.is_loaded() and screen.selection().startswith("INSERT"))
            listed = memory(screen.terminal.pid(), "VmHWM")
            screen.press("Enter")
            screen.until(lambda: "BEGIN" not in screen.text and "body" in screen.text)
            return [listed, memory(screen.terminal.pid(), "VmHWM")]


def many_open(server: Server, count: int, rows: int) -> float:
    with workloads.database(server, lambda db: db.sql(workloads.ORDERS)) as db, ExitStack() as stack:
        writers = [server.database(db.name) for _ in range(count)]
        for writer in writers:
            writer.sql("BEGIN")
            stack.enter_context(closing(writer.connection))
        screen = stack.enter_context(watched_viewer(Slot(db, "pgoutput").arguments))
        screen.until(screen.is_loaded)
        for turn in range(10):
            for number, writer in enumerate(writers):
                first = (turn * count + number) * rows
                writer.sql(f"INSERT INTO orders SELECT n, 'customer', 'new', 1 "
                           f"FROM generate_series({first + 1}, {first + rows // 10}) n")
        screen.until(lambda: f"not in the stream · {count} txns" in screen.text)
        for writer in writers:
            writer.sql("COMMIT")
        screen.until(lambda: screen.changes() == rows // 10 * 10 * count)
        peak = memory(screen.terminal.pid(), "VmHWM")
    return peak


def measure_memory(server: Server, section: str, settings: Settings) -> None:
    size = workloads.scaled(50 << 20, settings.scale)
    rows = workloads.scaled(20_000, settings.scale)
    print_heading("The viewer's peak memory", ["Work", "Plugin", "Resident", "With the value open"])
    for plugin in settings.plugins:
        print_row([f"One value of {megabytes(size)}", plugin, *map(megabytes, one_value(server, plugin, size))])
    print_row([f"100 open transactions of {rows:,} rows", "pgoutput", megabytes(many_open(server, 100, rows)), ""])
