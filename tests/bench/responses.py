"""How soon the viewer answers a key, a filter and a commit, and what it costs at rest."""

import itertools
import re
import time
from collections.abc import Callable, Iterable
from statistics import median

import workloads
from measure import (cpu_seconds, megabytes, memory, milliseconds, percentile, print_heading, print_row, running,
                     wait_until_alone)
from postgres import Database, Server
from screen import Screen, watched_viewer
from settings import Settings
from workloads import Slot

KEY_INTERVAL = 0.01
# From a transaction's BEGIN and back to it. Each key moves the selection, even among three rows.
SCROLL_KEYS = ["j", "j", "k", "NPage", "k", "PPage", "j", "G", "k", "g"]
FILTERS = ['customer="customer 7"', "amount<0.05", "customer~777$", "4999"]
COMMIT_RATE = 1000
Figures = dict[str, str]


def print_by_plugin(title: str, db: Database, settings: Settings, measure: Callable[[Slot], Figures]) -> None:
    columns = [measure(Slot(db, plugin)) for plugin in settings.plugins]
    print_heading(title, ["Measure", *settings.plugins])
    for name in columns[0]:
        print_row([name, *(column[name] for column in columns)])


def spread(seconds: list[float]) -> str:
    if not seconds:
        return "no samples"
    return f"{milliseconds(median(seconds))} / {milliseconds(percentile(seconds, 0.99))} of {len(seconds):,}"


def time_keys(screen: Screen, keys: Iterable[str]) -> list[float]:
    delays = []
    for key in keys:
        before = screen.selection()
        screen.press(key)
        delays.append(screen.until(lambda: screen.selection() not in (before, "")))
        time.sleep(KEY_INTERVAL)
    return delays


def time_filter(screen: Screen, text: str, has_matches: bool) -> tuple[float, float]:
    """Until the first match, and until every change has been judged."""
    def shown() -> int:
        return screen.count(r"([\d,]+) shown")

    screen.press("f", text)
    screen.until(lambda: f"Filter: {text}" in screen.text)
    screen.press("Enter")
    first = screen.until(shown) if has_matches else 0
    last = screen.until(lambda: shown() + screen.count(r"([\d,]+) hidden") == screen.changes())
    screen.press("Escape")
    screen.until(lambda: " hidden" not in screen.text)
    return first, last


def time_history(screen: Screen, db: Database) -> float:
    """Of the first row, until it shows a version at the far end of the stream."""
    known = screen.changes()
    status = db.value("UPDATE orders SET status = 'version ' || txid_current() WHERE id = 1 RETURNING status")
    screen.until(lambda: screen.changes() > known)
    screen.press("g", "J")
    screen.until(lambda: screen.selection().endswith("id=1") and status not in screen.text)
    screen.press("h")
    seconds = screen.until(lambda: status in screen.text)
    screen.press("q")
    screen.until(lambda: status not in screen.text)
    return seconds


def explore(slot: Slot, rounds: int) -> Figures:
    with watched_viewer(slot.arguments) as screen:
        screen.until(screen.selection)
        time_keys(screen, "J")
        keys = itertools.takewhile(lambda _: not screen.is_loaded(), itertools.cycle("j" * 90 + "k" * 90))
        figures = {"Key to screen during the load, median / p99": spread(time_keys(screen, keys))}
        for text in FILTERS:
            times = zip(*(time_filter(screen, text, True) for _ in range(rounds)))
            figures[f"Filter `{text}`, first match / all"] = " / ".join(milliseconds(median(each)) for each in times)
        absent = [time_filter(screen, "table:absent", False)[1] for _ in range(rounds)]
        figures["Filter `table:absent`"] = milliseconds(median(absent))
        figures["Row history"] = milliseconds(median(time_history(screen, slot.db) for _ in range(rounds)))
        figures["Peak resident after all these"] = megabytes(memory(screen.terminal.pid(), "VmHWM"))
    return figures


def measure_exploring(db: Database, title: str, settings: Settings) -> None:
    print_by_plugin(f"The viewer on {title}", db, settings, lambda slot: explore(slot, settings.rounds))


def measure_scrolling(server: Server, section: str, settings: Settings) -> None:
    print_heading("Key to screen inside one transaction, median / p99", ["Rows", *settings.plugins])
    for rows in 3, 199_998:
        cells = []
        with workloads.backlog(server, workloads.orders(1, rows)) as db:
            for plugin in settings.plugins:
                with watched_viewer(Slot(db, plugin).arguments) as screen:
                    screen.until(lambda: screen.is_loaded() and screen.selection())
                    time_keys(screen, "Jg")  # which unfolds it
                    cells.append(spread(time_keys(screen, SCROLL_KEYS * workloads.scaled(40, settings.scale))))
        print_row([f"{rows:,}", *cells])


def time_commits(screen: Screen, db: Database, seconds: int) -> list[float]:
    """From each transaction's start until the screen shows its row or a later one."""
    last = db.value("SELECT coalesce(max(id), 0) FROM orders")
    sightings = [(last, 0.0)]
    with workloads.steady_inserts(db, COMMIT_RATE) as command, running(command):
        while sightings[-1][0] < last + seconds * COMMIT_RATE:
            screen.look()
            newest = max(map(int, re.findall(r"id=(\d+)", screen.text)), default=0)
            if newest > sightings[-1][0]:
                sightings.append((newest, time.time()))
    started = dict(db.sql("SELECT id, extract(epoch FROM placed)::float8 FROM orders"))
    return [seen - started[row] for (previous, _), (newest, seen) in itertools.pairwise(sightings)
            for row in range(previous + 1, newest + 1) if row in started]


def idle_share(pid: int, seconds: int) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def follow(slot: Slot, seconds: int) -> Figures:
    workloads.consume(slot.db)
    with watched_viewer(slot.arguments) as screen:
        screen.until(lambda: "following" in screen.text)
        pid = screen.terminal.pid()
        delays = time_commits(screen, slot.db, seconds)
        screen.until(lambda: "/s" not in screen.text.splitlines()[1] + screen.text.splitlines()[-1])
        idle = idle_share(pid, seconds)
    wait_until_alone(slot.db)
    return {f"Commit to screen at {COMMIT_RATE:,} transactions a second, median / p99": spread(delays),
            "CPU when idle, of one core": f"{idle * 100:.2f} %"}


def measure_following(server: Server, section: str, settings: Settings) -> None:
    with workloads.database(server, lambda db: db.sql(workloads.ORDERS)) as db:
        print_by_plugin("The viewer following", db, settings,
                        lambda slot: follow(slot, workloads.scaled(10, settings.scale)))
