"""How long each reader takes over a whole backlog."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import readers
import workloads
from measure import Cost, ServerMeter, megabytes, print_heading, print_row, progress, run_timed, summarize
from postgres import Database, Server
from settings import Settings
from workloads import Slot

READERS: dict[str, Callable[[Slot], Cost]] = {
    "dump": readers.dump,
    "pg_recvlogical": readers.recvlogical,
    "psql": readers.psql,
    "limit": readers.limit,
    "wal2json": readers.wal2json,
}
PEERS = ["pg_recvlogical", "psql", "limit", "wal2json"]
# A peek builds the whole backlog in a temporary file, and psql then holds it in memory.
TOO_COSTLY_WHEN_HUGE = ["psql", "limit"]


def race(db: Database, names: Sequence[str], settings: Settings) -> dict[tuple[str, str], Cost]:
    """Every reader runs once in each round, so that a slow spell of the machine falls on all alike."""
    entrants = [(plugin, name) for plugin in settings.plugins for name in names if name != "wal2json"]
    entrants += [("wal2json", "wal2json")] if "wal2json" in names else []
    costs = defaultdict(list)
    for _ in range(settings.rounds):
        for plugin, name in entrants:
            meter = ServerMeter(db.server)
            slot = Slot(db, settings.plugins[0] if name == "wal2json" else plugin)
            costs[plugin, name].append(meter.charge(READERS[name](slot)))
    return {entrant: summarize(runs) for entrant, runs in costs.items()}


def measure_backlog(server: Server, section: str, settings: Settings) -> None:
    workload = workloads.backlogs(settings.scale)[section]
    names = [name for name in settings.readers if section != "huge" or name not in TOO_COSTLY_WHEN_HUGE]
    with workloads.backlog(server, workload) as db:
        progress(f"built {workload.title}")
        costs = race(db, names, settings)
    peers = [name for name in PEERS if name in names]
    print_heading(workload.title, ["Plugin", "Reader", "Time", *(f"× {peer}" for peer in peers),
                                   "CPU, client + server", "Resident", "Temporary file"])
    for (plugin, name), cost in costs.items():
        ratios = ["" if name in PEERS else
                  f"{cost.seconds / costs[peer if peer == 'wal2json' else plugin, peer].seconds:.2f}" for peer in peers]
        print_row([plugin, name, f"{cost.seconds:.2f} s", *ratios, f"{cost.cpu:.2f} + {cost.server_cpu:.2f} s",
                   megabytes(cost.resident), megabytes(cost.temporary)])


def measure_changelog(server: Server, section: str, settings: Settings) -> None:
    rows = workloads.scaled(1_000_000, settings.scale)
    with tempfile.TemporaryDirectory(prefix="cdcscope-bench-") as directory:
        path = Path(directory, "shop.db")
        workloads.write_changelog(path, rows)
        query = "SELECT * FROM cdcscope_changelog"
        commands = [readers.dump_command(str(path)), ["sqlite3", "-readonly", str(path), query]]
        rounds = [[run_timed(command) for command in commands] for _ in range(settings.rounds)]
    ours, shell = map(summarize, zip(*rounds))
    print_heading(f"A SQLite changelog of {rows:,} rows", ["Reader", "Time", "× sqlite3", "CPU", "Resident"])
    for name, cost in ("dump", ours), ("sqlite3", shell):
        print_row([name, f"{cost.seconds:.2f} s", f"{cost.seconds / shell.seconds:.2f}", f"{cost.cpu:.2f} s",
                   megabytes(cost.resident)])
