"""Ctrl-Z, SIGSTOP and Ctrl-C in the middle of work that holds something on the source."""

import contextlib
import os
import signal
import sqlite3
from pathlib import Path

import pytest

from program import changes, dump, run, wait_until
from slot_tools import ITEMS, follow, ids, insert, slot_state, walsenders
from sqlite_files import shell, tracked

# A process that has a session of its own is not stopped by SIGTSTP.
AS_A_JOB = {"start_new_session": False, "preexec_fn": os.setpgrp}


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


def sessions_in_transaction(db):
    return db.sql(f"SELECT FROM pg_stat_activity WHERE application_name = 'cdcscope' AND datname = '{db.name}' "
                  "AND backend_xmin IS NOT NULL AND query ~ 'FETCH|DECLARE'")


def locks_on_items(db):
    return db.sql("SELECT FROM pg_locks WHERE relation = 'items'::regclass "
                  "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())")


@pytest.fixture
def large(db):
    db.sql(ITEMS, "INSERT INTO items SELECT generate_series(1, 300000)")
    return db.slot()


def stop_in_snapshot(db, pid, number):
    wait_until(lambda: sessions_in_transaction(db))
    os.kill(pid, number)
    wait_until(lambda: is_stopped(pid))


def test_ctrl_z_lets_go_of_a_snapshot_and_takes_it_again(db, large, background):
    reader = background("dump", *large, "--snapshot", "--format", "json", **AS_A_JOB)
    stop_in_snapshot(db, reader.process.pid, signal.SIGTSTP)
    # Sooner than the server's own timeout.
    wait_until(lambda: not locks_on_items(db) and not db.copies() and not walsenders(db), timeout=5)
    db.sql("SET lock_timeout = '1s'", "ALTER TABLE items ADD extra int", "DELETE FROM items WHERE id > 3")
    reader.process.send_signal(signal.SIGCONT)
    assert reader.process.wait(60) == 0, reader.stderr()
    assert ids(reader.events()) == [1, 2, 3]


def test_ctrl_z_in_the_viewer_lets_go_of_a_snapshot(db, large, viewer):
    screen = viewer(*large, "--snapshot")
    wait_until(lambda: sessions_in_transaction(db))
    screen.press("C-z")
    screen.wait_for("Stopped")
    wait_until(lambda: not locks_on_items(db) and not db.copies(), timeout=5)
    db.sql("DELETE FROM items WHERE id > 3")
    screen.enter('clear; fg; echo "status=$?"')
    screen.wait_for("PEEK · live", "3 changes")


def test_the_server_ends_a_snapshot_whose_reader_cannot_let_go(db, large, background):
    reader = follow(background, large, "--snapshot")
    stop_in_snapshot(db, reader.process.pid, signal.SIGSTOP)
    wait_until(lambda: not locks_on_items(db) and not db.copies())
    db.sql("DELETE FROM items WHERE id > 3")
    reader.process.send_signal(signal.SIGCONT)
    assert [int(row["after"]["id"]) for row in reader.wait_for_changes(3)] == [1, 2, 3]


def test_ctrl_z_lets_the_writers_of_a_rollback_journal_in(tmp_path, background):
    path = tracked(tmp_path, "CREATE TABLE t (id INTEGER PRIMARY KEY, v); WITH RECURSIVE s (n) AS "
                             "(SELECT 1 UNION ALL SELECT n + 1 FROM s LIMIT 500000) INSERT INTO t SELECT n, n FROM s;")
    reader = background("dump", path, "--snapshot", "--force", "--format", "json", **AS_A_JOB)

    def holds_lock():
        return [line for line in Path("/proc/locks").read_text().split("\n") if f" {reader.process.pid} " in line]
    wait_until(lambda: holds_lock() and len(os.listdir(f"/proc/{reader.process.pid}/task")) > 3)
    reader.process.send_signal(signal.SIGTSTP)
    wait_until(lambda: is_stopped(reader.process.pid))
    with contextlib.closing(sqlite3.connect(path, timeout=0)) as writer:
        writer.executescript("DROP TRIGGER cdcscope_t_delete; DELETE FROM t WHERE id > 3")
    reader.process.send_signal(signal.SIGCONT)
    assert reader.process.wait(60) == 0, reader.stderr()
    assert ids(reader.events()) == [1, 2, 3]


@pytest.fixture
def held_advance(db):
    """Gives an advance whose statement waits until the connection given with it is closed."""
    db.sql(ITEMS)
    source = db.slot()
    insert(db, 1, 2)
    # Only the statement that moves the slot uses this function, and it is put behind a lock.
    db.sql("ALTER FUNCTION pg_replication_slot_advance RENAME TO really_advance",
           "SET allow_system_table_mods = on",
           "CREATE FUNCTION pg_catalog.pg_replication_slot_advance(name, pg_lsn) RETURNS text LANGUAGE sql AS "
           "'SELECT pg_advisory_xact_lock(1); SELECT really_advance($1, $2)::text' SET lock_timeout = 0")
    with contextlib.closing(db.connect()) as blocker:
        blocker.cursor().execute("SELECT pg_advisory_lock(1)")
        yield source, blocker


def is_advancing(db):
    return db.sql(f"SELECT FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = '{db.name}'")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_advance_is_cancelled_and_says_where_the_slot_is(db, held_advance, background, tmp_path, number):
    source, blocker = held_advance
    before, = slot_state(db, source)
    command = background("advance", *source, "--all", "--yes", "--save", tmp_path / "saved.cdc")
    wait_until(lambda: "the advance is waiting for" in command.stderr(), command.stderr)
    command.process.send_signal(number)
    assert command.process.wait(60) == 1
    assert not is_advancing(db)
    blocker.close()
    assert "cancelled" in command.stderr() and f"still at {before}" in command.stderr()
    assert slot_state(db, source) == (before,) and not (tmp_path / "saved.cdc").exists()


def test_leaving_an_advance_in_the_viewer_cancels_it(db, held_advance, viewer):
    source, _ = held_advance
    before, = slot_state(db, source)
    screen = viewer(*source)
    screen.wait_for("id=2")
    screen.press("a")
    screen.wait_for("Type yes")
    screen.enter("yes")
    screen.wait_for("the advance is waiting for")
    screen.press("Escape")
    screen.wait_for("cancelled", f"still at {before}")
    assert not is_advancing(db)


def test_a_refused_advance_leaves_no_recording(tmp_path):
    path = tracked(tmp_path)
    shell(path, "INSERT INTO t VALUES (1, 1); CREATE TRIGGER no BEFORE UPDATE ON cdcscope_changelog "
                "BEGIN SELECT RAISE(ABORT, 'not now'); END")
    assert "not now" in run("advance", path, "--all", "--yes", "--save", tmp_path / "saved.cdc", status=1).stderr
    assert not (tmp_path / "saved.cdc").exists() and len(changes(dump(path))) == 1
