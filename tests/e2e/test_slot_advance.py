"""Advancing a slot: exactly as far as the preview said, or not at all."""

import os
import pty
import random
import re

import pytest

from program import dump, of_type, run, wait_until
from slot_tools import ITEMS, burn_wal, each_plugin, ids, insert, insert_backlog, lsn, recvlogical, slot_state


def delivered(db, source):
    """The rows and lone messages that the real slot would deliver, found without cdcscope."""
    name = source[-1]
    if slot_state(db, source, "plugin") == ("test_decoding",):
        query, pattern = f"'{name}', NULL, NULL", rb"(?:id\[integer\]:|content:)(\d+)"
    else:
        query = f"'{name}', NULL, NULL, 'proto_version', '1', 'publication_names', 'pub', 'messages', 'true'"
        pattern = rb"(?s)^(?:I.{7}t|M.{9}p\0).{4}(\d+)"
    records = db.sql(f"SELECT data FROM pg_logical_slot_peek_binary_changes({query})")
    return [int(found[1]) for record, in records if (found := re.search(pattern, bytes(record)))]


def three_transactions(db, plugin="pgoutput", **options):
    db.sql(ITEMS)
    source = db.slot(plugin, **options)
    insert(db, 1, 2, 3)
    return source, of_type(dump(*source), "commit")


@each_plugin
@pytest.mark.parametrize("option, member", [("--to", "position"), ("--through-xid", "xid")])
def test_advance_through_the_second_leaves_the_third(db, plugin, option, member):
    source, commits = three_transactions(db, plugin)
    output = run("advance", *source, option, commits[1][member], "--yes").stdout
    assert "2 transactions with 2 changes" in output and "public.items: 2 inserts" in output and "of lag" in output
    assert ("publication pub. Anything outside it goes too" in output) == (plugin == "pgoutput")
    assert f"is now at {commits[1]['position']}" in output
    assert delivered(db, source) == [3]
    assert "nothing to consume" in run("advance", *source, "--to", commits[1]["position"]).stdout


def test_refusals_name_the_cause_and_consume_nothing(db, tmp_path):
    source, (first, second, third) = three_transactions(db)
    run("advance", *source, "--to", first["position"], "--yes")

    def refused(*options, status=1):
        return run("advance", *source, *options, status=status).stderr
    assert "--yes" in refused("--all")
    assert "--read-only" in refused("--all", "--yes", "--read-only")
    assert "exactly one of" in refused("--yes", status=2)
    assert "exactly one of" in refused("--all", "--to", "0/1", status=2)
    assert "invalid position" in refused("--to", "soon", status=2)
    assert "consumed already" in refused("--to", "0/1", "--yes")
    assert "not among the pending" in refused("--through-xid", first["xid"], "--yes")
    between = refused("--to", lsn(second["position"]) + 1, "--yes")
    assert "not a transaction boundary" in between and second["position"] in between and third["position"] in between
    assert f"--to {second['position']}" in refused("--to", second["commit_lsn"], "--yes")
    assert third["position"] in refused("--to", "FF/0", "--yes")
    assert "could not" in refused("--all", "--yes", "--save", tmp_path / "missing" / "saved")
    assert "2 transactions" in run("advance", *source, "--all", "--dry-run", "--read-only").stdout
    assert "temporary" in run("advance", "-d", db.conninfo, "--temporary", "--all", "--yes", status=1).stderr
    assert slot_state(db, source) == (first["position"],)


def test_slot_in_use_names_its_holder(db, tmp_path):
    source, _ = three_transactions(db, "test_decoding")
    with recvlogical(db, source, tmp_path / "out"):
        pid, = slot_state(db, source, "active_pid")
        assert f"in use by PID {pid} (pg_recvlogical" in run("advance", *source, "--all", "--yes", status=1).stderr


def test_two_phase_slot_needs_force(db):
    source, commits = three_transactions(db, "test_decoding", two_phase=True)
    stderr = run("advance", *source, "--all", "--yes", status=1).stderr
    assert "two_phase" in stderr and "--force" in stderr
    assert "two_phase" in run("advance", *source, "--to", commits[0]["position"], "--yes", "--force").stdout
    assert delivered(db, source) == [2, 3]


@pytest.fixture
def asked(background):
    """Starts an advance at a terminal. Gives a function that answers its question, once it is asked."""
    keyboard, terminal = pty.openpty()

    def start(*arguments):
        command = background("advance", *arguments, stdin=terminal)
        wait_until(lambda: "Type yes" in command.stderr(), command.stderr)

        def answer(text):
            os.write(keyboard, text.encode() + b"\n")
            return command.process.wait(60), command.stderr()
        return answer
    yield start
    os.close(keyboard)
    os.close(terminal)


@each_plugin
def test_all_goes_as_far_as_the_preview_and_only_after_yes(db, plugin, asked):
    source, _ = three_transactions(db, plugin)
    assert asked(*source, "--all")("y")[0] == 1
    assert delivered(db, source) == [1, 2, 3]
    other = db.connect()
    other.cursor().execute("BEGIN; INSERT INTO items VALUES (4)")
    answer = asked(*source, "--all")
    assert db.copies() == []
    other.cursor().execute("COMMIT")
    insert(db, 5)
    assert answer("yes")[0] == 0
    assert delivered(db, source) == [4, 5]


def test_slot_that_moved_since_the_preview(db, asked):
    source, commits = three_transactions(db)
    answer = asked(*source, "--all")
    db.sql(f"SELECT pg_replication_slot_advance('{source[-1]}', '{commits[0]['position']}')")
    status, stderr = answer("yes")
    assert status == 1 and "has moved since the preview" in stderr
    assert delivered(db, source) == [2, 3]


def test_all_frees_an_idle_slot(db):
    db.sql(ITEMS)
    source = db.slot(publication="FOR TABLE items")
    restart, = slot_state(db, source, "restart_lsn")
    burn_wal(db, 4)
    end = db.value("SELECT pg_current_wal_lsn()")
    assert "0 changes" in run("advance", *source, "--all", "--yes").stdout
    assert lsn(slot_state(db, source)[0]) >= lsn(end)
    assert lsn(slot_state(db, source, "restart_lsn")[0]) > lsn(end) - (16 << 20) > lsn(restart)


@each_plugin
def test_save_keeps_what_is_discarded_from_a_large_backlog(db, plugin, tmp_path):
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert_backlog(db, 40, 1000)
    position = of_type(dump(*source), "commit")[29]["position"]
    assert "30,000 changes" in run("advance", *source, "--to", position, "--yes", "--save", tmp_path / "saved").stdout
    assert ids(dump(tmp_path / "saved")) + delivered(db, source) == list(range(1, 40001))


@each_plugin
@pytest.mark.parametrize("seed", [1, 2])
def test_random_boundaries_among_interleaved_transactions(db, plugin, seed):
    chance = random.Random(seed)
    db.sql(ITEMS)
    source = db.slot(plugin)
    sessions = [(db.connect().cursor(), []) for _ in range(4)]
    committed = []  # what each transaction or lone message holds, in commit order
    for number in range(150):
        cursor, pending = chance.choice(sessions)
        roll = chance.random()
        if roll < 0.05:
            cursor.execute(f"SELECT pg_logical_emit_message(false, 'p', '{number}')")
            committed.append([number])
        elif roll < 0.55 or not pending:
            cursor.execute(f"{'' if pending else 'BEGIN;'} INSERT INTO items VALUES ({number})")
            pending.append(number)
        else:
            cursor.execute("COMMIT" if roll < 0.9 else "ROLLBACK")
            committed += [pending[:]] if roll < 0.9 else []
            pending.clear()
    for cursor, _ in sessions:
        cursor.connection.close()
    positions = [event["position"] for event in dump(*source) if "position" in event]
    assert len(positions) == len(committed)
    for boundary in sorted(chance.sample(range(len(committed)), 6)):
        run("advance", *source, "--to", positions[boundary], "--yes")
        assert delivered(db, source) == sum(committed[boundary + 1:], [])
