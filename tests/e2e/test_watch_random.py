"""Random workloads, watched. SEEDS=2000 runs more of them."""

import contextlib
import os
import sqlite3

import pytest

from program import changes, wait_until
from watching import Workload, check_group, contents, groups, state_of, watch

JOURNALS = ["wal", "delete", "wal", "truncate", "wal", "persist"]


def tick_of(events):
    ticks = [change["after"]["tick"] for change in changes(events) if change["table"] == "clock" and change["after"]]
    return ticks[0] if ticks else None


def state_of_replica(path):
    with contextlib.suppress(sqlite3.OperationalError), contextlib.closing(sqlite3.connect(path)) as replica:
        replica.execute("BEGIN")
        return state_of(replica)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 16))))
def test_each_group_leads_from_one_of_the_writers_states_to_the_next(tmp_path, background, seed):
    path, replica = tmp_path / "app.db", tmp_path / "replica.db"
    workload = Workload(path, seed, JOURNALS[seed % len(JOURNALS)])
    watcher = watch(background, path, "--snapshot")
    applier = background("apply", path, "--snapshot", "--follow", "--target", replica)
    wait_until(lambda: "from now on" in applier.stderr(), applier.stderr)
    for _ in range(50):
        workload.step()
    workload.close()
    states = workload.states
    wait_until(lambda: [tick_of(events) for _, events in groups(watcher.events())[-1:]] == [len(states) - 1],
               watcher.stderr)

    (begin, rows), *commits = groups(watcher.events())
    assert begin["grouping"] == "snapshot"
    check_group(rows, {table: (columns, []) for table, (columns, _) in states[0].items()}, states[0])
    tick = 0
    for begin, events in commits:
        assert tick_of(events), f"something shows of a VACUUM or a rollback: {events[:2]}"
        steps = tick_of(events) - tick
        assert steps == 1 if begin["grouping"] == "transaction" else steps <= begin.get("commits", steps)
        # Only a WAL that its last connection removes at once can go unread.
        assert begin["grouping"] == "transaction" or workload.journal != "wal" or len(workload.writers) == 1
        check_group(events, states[tick], states[tick + steps])
        tick += steps

    wait_until(lambda: (state_of_replica(replica) or {}).get("clock") == states[-1]["clock"], applier.stderr)
    assert contents(state_of_replica(replica)) == contents(states[-1])
