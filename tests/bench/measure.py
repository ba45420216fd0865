"""What a run costs the client and the server, and how the figures are printed."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import median

from postgres import Database, Server
from program import environment, wait_until

MB = 1 << 20
Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float = 0
    cpu: float = 0
    resident: float = 0
    server_cpu: float = 0
    temporary: float = 0
    first_screen: float = 0


def summarize(costs: Sequence[Cost]) -> Cost:
    """The median of each time, and the peak of each size."""
    def column(name: str) -> float:
        values = [getattr(cost, name) for cost in costs]
        return max(values) if name in ("resident", "temporary") else median(values)
    return Cost(*(column(field.name) for field in fields(Cost)))


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def run_timed(command: Command, status: int = 0) -> Cost:
    # GNU time, because a child of Python inherits Python's peak resident size.
    start = time.monotonic()
    done = subprocess.run(["time", "-f", "%U %S %M", *command], env=environment(), text=True,
                          stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    seconds = time.monotonic() - start
    assert done.returncode == status, f"{command}: {done.stderr}"
    user, system, kilobytes = map(float, done.stderr.split()[-3:])
    return Cost(seconds, user + system, kilobytes * 1024)


@contextmanager
def running(command: Command) -> Iterator[subprocess.Popen[bytes]]:
    """A program that must still be running when the block ends."""
    process = subprocess.Popen(command, env=environment(), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    try:
        yield process
        assert process.poll() is None, f"{command} ended early"
    finally:
        process.kill()
        process.wait()


def cpu_seconds(pid: int) -> float:
    """Of the threads that are still running."""
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def cpu_seconds_of_children(pid: int) -> float:
    stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, stat[13:15])) / os.sysconf("SC_CLK_TCK")


def memory(pid: int, name: str) -> int:
    """`name` is VmRSS for the resident size, or VmHWM for its peak."""
    return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024


def wait_until_alone(db: Database) -> None:
    wait_until(lambda: db.value(
        f"SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = '{db.name}'"), "other sessions to end")


class ServerMeter:
    """Counts from its creation. A backend's CPU time shows in the postmaster once it has exited."""

    def __init__(self, server: Server) -> None:
        self.log = server.log
        self.logged = self.log.stat().st_size
        self.postmaster = int((server.data / "postmaster.pid").read_text().split()[0])
        self.children = self.backends()
        self.cpu = cpu_seconds_of_children(self.postmaster)

    def backends(self) -> set[str]:
        return set(Path(f"/proc/{self.postmaster}/task/{self.postmaster}/children").read_text().split())

    def charge(self, cost: Cost) -> Cost:
        wait_until(lambda: self.backends() <= self.children, "the reader's backends to exit")
        cost.server_cpu = cpu_seconds_of_children(self.postmaster) - self.cpu
        # A reader has one temporary file at a time, and log_temp_files gives its final size.
        sizes = re.findall(rb"temporary file: .* size (\d+)", self.log.read_bytes()[self.logged:])
        cost.temporary = max(map(int, sizes), default=0)
        return cost


def progress(text: str) -> None:
    print(time.strftime("%T"), text, file=sys.stderr, flush=True)


def megabytes(size: float) -> str:
    return f"{size / MB:,.0f} MB"


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.0f} ms"


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(title: str, columns: Sequence[str]) -> None:
    print(f"\n### {title}\n")
    print_row(columns)
    print_row("---" for _ in columns)
