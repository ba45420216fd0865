"""cdcscope and its peers, each reading a whole backlog."""

from collections.abc import Iterator
from contextlib import contextmanager

from measure import Command, Cost, cpu_seconds, memory, run_timed, wait_until_alone
from postgres import bindir
from program import BINARY
from screen import watched_viewer
from workloads import Slot

OPTIONS = {
    "pgoutput": {"proto_version": "1", "publication_names": "pub", "messages": "true"},
    "test_decoding": {"include-timestamp": "on"},
    "wal2json": {"format-version": "2", "include-xids": "on", "include-timestamp": "on", "include-lsn": "on"},
}
STREAMING = {"proto_version": "2", "streaming": "on"}


def dump_command(*source: str, program: str = BINARY) -> Command:
    return [program, "dump", *source, "--format", "json"]


def dump(slot: Slot, program: str = BINARY) -> Cost:
    return run_timed(dump_command(*slot.arguments, program=program))


def load_in_viewer(*source: str, program: str = BINARY) -> Cost:
    with watched_viewer(source, program) as screen:
        first_screen = screen.until(screen.selection)
        seconds = screen.until(screen.is_loaded)
        pid = screen.terminal.pid()
        return Cost(seconds, cpu_seconds(pid), memory(pid, "VmHWM"), first_screen=first_screen)


def viewer(slot: Slot, program: str = BINARY) -> Cost:
    return load_in_viewer(*slot.arguments, program=program)


def options_for(plugin: str, streams: bool) -> dict[str, str]:
    """test_decoding prints no rows when it streams, so it is measured as it is."""
    return {**OPTIONS[plugin], **(STREAMING if streams and plugin == "pgoutput" else {})}


def peek(slot: Slot, columns: str, function: str, streams: bool = False) -> Cost:
    options = ", ".join(f"'{name}', '{value}'" for name, value in options_for(slot.plugin, streams).items())
    return run_timed([bindir() / "psql", "-XAt", slot.db.conninfo, "-c",
                      f"SELECT {columns} FROM {function}('{slot.name}', NULL, NULL, {options})"])


def limit(slot: Slot, streams: bool = False) -> Cost:
    return peek(slot, "count(*)", "pg_logical_slot_peek_binary_changes", streams)


def psql(slot: Slot) -> Cost:
    is_binary = slot.plugin == "pgoutput"
    return peek(slot, "*", "pg_logical_slot_peek_binary_changes" if is_binary else "pg_logical_slot_peek_changes")


@contextmanager
def recvlogical_command(slot: Slot, plugin: str, streams: bool = False) -> Iterator[Command]:
    """pg_recvlogical consumes what it reads, so it is given a copy of the slot."""
    slot.db.sql(f"SELECT pg_copy_logical_replication_slot('{slot.name}', 'consumed', false, '{plugin}')")
    yield [bindir() / "pg_recvlogical", "-d", slot.db.conninfo, "-S", "consumed", "--start", "--no-loop", "-F", "0",
           "-f", "/dev/null", *(f"--option={name}={value}" for name, value in options_for(plugin, streams).items())]
    wait_until_alone(slot.db)
    slot.db.sql("SELECT pg_drop_replication_slot('consumed')")


def recvlogical(slot: Slot, plugin: str | None = None, streams: bool = False) -> Cost:
    with recvlogical_command(slot, plugin or slot.plugin, streams) as command:
        return run_timed([*command, "--endpos", slot.db.value("SELECT pg_current_wal_flush_lsn()")])


def wal2json(slot: Slot) -> Cost:
    return recvlogical(slot, "wal2json")
