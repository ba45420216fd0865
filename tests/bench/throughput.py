"""How long each reader takes over a whole backlog."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import readers
import responses
import workloads
from measure import Cost, ServerMeter, megabytes, milliseconds, print_heading, print_row, progress, run_timed, summarize
from postgres import Database, Server
from program import BINARY
from settings import Settings
from workloads import Slot

READERS: dict[str, Callable[[Slot], Cost]] = {
    "dump": readers.dump,
    "viewer": readers.viewer,
    "pg_recvlogical": readers.recvlogical,
    "psql": readers.psql,
    "limit": readers.limit,
    "wal2json": readers.wal2json,
    "streamed pg_recvlogical": partial(readers.recvlogical, streams=True),
    "streamed limit": partial(readers.limit, streams=True),
}
PEERS = ["pg_recvlogical", "psql", "limit", "wal2json", "streamed pg_recvlogical", "streamed limit"]
# A peek builds the whole backlog in a temporary file, and psql then holds it in memory.
TOO_COSTLY_WHEN_HUGE = ["psql", "limit"]
EXPLORED = ["inserts", "huge"]


def readers_for(settings: Settings) -> dict[str, Callable[[Slot], Cost]]:
    if not settings.against:
        return READERS
    return {**READERS, "other dump": partial(readers.dump, program=settings.against),
            "other viewer": partial(readers.viewer, program=settings.against)}


def race(db: Database, names: Sequence[str], rounds: int, settings: Settings) -> dict[tuple[str, str], Cost]:
    """Every reader runs once in each round, so that a slow spell of the machine falls on all alike."""
    entrants = [(plugin, name) for plugin in settings.plugins for name in names if name != "wal2json"]
    entrants += [("wal2json", "wal2json")] if "wal2json" in names else []
    costs = defaultdict(list)
    for _ in range(rounds):
        for plugin, name in entrants:
            meter = ServerMeter(db.server)
            slot = Slot(db, settings.plugins[0] if name == "wal2json" else plugin)
            costs[plugin, name].append(meter.charge(readers_for(settings)[name](slot)))
    return {entrant: summarize(runs) for entrant, runs in costs.items()}


def first_screen(cost: Cost) -> str:
    return milliseconds(cost.first_screen) if cost.first_screen else ""


def print_race(title: str, names: Sequence[str], costs: dict[tuple[str, str], Cost]) -> None:
    peers = [name for name in PEERS if name in names]
    print_heading(title, ["Plugin", "Reader", "Time", *(f"× {peer}" for peer in peers), "First screen",
                          "CPU, client + server", "Resident", "Temporary file"])
    for (plugin, name), cost in costs.items():
        ratios = ["" if name in PEERS else
                  f"{cost.seconds / costs[peer if peer == 'wal2json' else plugin, peer].seconds:.2f}" for peer in peers]
        print_row([plugin, name, f"{cost.seconds:.2f} s", *ratios, first_screen(cost),
                   f"{cost.cpu:.2f} + {cost.server_cpu:.2f} s", megabytes(cost.resident), megabytes(cost.temporary)])


def measure_backlog(server: Server, section: str, settings: Settings) -> None:
    workload = workloads.backlogs(settings.scale)[section]
    names = [name for name in settings.readers if section != "huge" or name not in TOO_COSTLY_WHEN_HUGE]
    names = [name for name in names if section == "large" or not name.startswith("streamed")]
    names += [f"other {name}" for name in names if f"other {name}" in readers_for(settings)]
    rounds = settings.huge_rounds if section == "huge" else settings.rounds
    with workloads.backlog(server, workload) as db:
        progress(f"built {workload.title}")
        title = f"{workload.title}, {'one run' if rounds == 1 else f'median of {rounds}'}"
        print_race(title, names, race(db, names, rounds, settings))
        if section in EXPLORED and "viewer" in names:
            responses.measure_exploring(db, workload.title, settings)


def measure_changelog(server: Server, section: str, settings: Settings) -> None:
    rows = workloads.scaled(1_000_000, settings.scale)
    with tempfile.TemporaryDirectory(prefix="cdcscope-bench-") as directory:
        path = Path(directory, "shop.db")
        workloads.write_changelog(path, rows)
        entrants: dict[str, Callable[[], Cost]] = {
            "sqlite3": partial(run_timed, ["sqlite3", "-readonly", path, "SELECT * FROM cdcscope_changelog"])}
        for prefix, program in ("", BINARY), ("other ", settings.against):
            if program:
                entrants[prefix + "dump"] = partial(run_timed, readers.dump_command(str(path), program=program))
                entrants[prefix + "viewer"] = partial(readers.load_in_viewer, str(path), program=program)
        rounds = [[measure() for measure in entrants.values()] for _ in range(settings.rounds)]
    costs = dict(zip(entrants, map(summarize, zip(*rounds))))
    print_heading(f"A SQLite changelog of {rows:,} rows",
                  ["Reader", "Time", "× sqlite3", "First screen", "CPU", "Resident"])
    for name, cost in costs.items():
        print_row([name, f"{cost.seconds:.2f} s", f"{cost.seconds / costs['sqlite3'].seconds:.2f}", first_screen(cost),
                   f"{cost.cpu:.2f} s", megabytes(cost.resident)])
