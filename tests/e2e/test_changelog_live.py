"""Following a SQLite file while it is written, locked, pruned, altered and replaced."""

import os
import shutil
import signal
import sqlite3

import pytest

from program import changes, of_type, run, wait_until
from sqlite_files import PRODUCTS, products, shell, tracked

JOURNALS = ["delete", "wal"]


def add(*ids):
    return "".join(f"INSERT INTO produk VALUES ({id}, 'n', 1);" for id in ids)


@pytest.fixture
def follow(background):
    def start(path, count):
        reader = background("dump", path, "--follow", "--format", "json")
        reader.wait_for_changes(count)
        return reader
    return start


def ids(reader, count):
    return [change["after"]["id"] for change in reader.wait_for_changes(count)]


def unseen(reader, path, action):
    """Does something between two of the reader's looks."""
    guard = sqlite3.connect(path, isolation_level=None, timeout=30)
    # With the lock ours, the reader cannot be stopped while it holds one.
    guard.execute("BEGIN EXCLUSIVE")
    reader.process.send_signal(signal.SIGSTOP)
    os.waitpid(reader.process.pid, os.WUNTRACED)
    guard.close()
    action()
    reader.process.send_signal(signal.SIGCONT)


def test_a_wal_writer_with_no_timeout_is_never_blocked_and_no_commit_is_split(tmp_path, follow):
    path = products(tmp_path, "wal", add(0))
    reader = follow(path, 1)
    writer = sqlite3.connect(path, timeout=0)
    writer.execute("PRAGMA synchronous = OFF")
    for first in range(1, 9001, 3):
        with writer:
            writer.executemany("INSERT INTO produk VALUES (?, 'n', 1)", [(first + i,) for i in range(3)])
    assert ids(reader, 9001) == list(range(9001))
    assert all(int(commit["position"]) % 3 == 1 for commit in of_type(reader.events(), "commit"))
    assert reader.stderr() == ""
    wait_until(lambda: writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0)


def test_a_rollback_journal_is_followed_with_a_word_on_timeouts(tmp_path, follow):
    path = products(tmp_path, rows=add(0))
    reader = follow(path, 1)
    shell(path, "PRAGMA synchronous = OFF;" + add(*range(1, 300)))
    assert ids(reader, 300) == list(range(300)) and "busy timeout" in reader.stderr()


def test_a_lock_is_reported_and_waited_out(tmp_path, follow):
    path = products(tmp_path, rows=add(1))
    reader = follow(path, 1)
    holder = sqlite3.connect(path, isolation_level=None, timeout=30)
    holder.executescript("PRAGMA locking_mode = EXCLUSIVE;" + add(2))
    wait_until(lambda: "locked" in reader.stderr())
    holder.close()
    assert ids(reader, 2) == [1, 2]


@pytest.mark.parametrize("journal", JOURNALS)
@pytest.mark.parametrize("upkeep", [
    "VACUUM", "DELETE FROM produk_changelog", "DELETE FROM produk_changelog WHERE seq = 1; VACUUM",
    "UPDATE produk_changelog SET dipakai = 1", "ALTER TABLE produk_changelog ADD note"])
def test_upkeep_of_rows_that_were_read_leaves_no_mark(tmp_path, follow, journal, upkeep):
    path = products(tmp_path, journal, add(1, 2))
    reader = follow(path, 2)
    shell(path, f"{upkeep}; {add(3)}")
    assert ids(reader, 3) == [1, 2, 3]
    assert {event["type"] for event in reader.events()} == {"begin", "change", "commit"}


@pytest.mark.parametrize("journal", JOURNALS)
def test_rows_pruned_before_they_were_read_are_a_gap(tmp_path, follow, journal):
    path = products(tmp_path, journal, add(1))
    reader = follow(path, 1)
    shell(path, f"BEGIN; {add(2, 3)} DELETE FROM produk_changelog; {add(4)} COMMIT")
    assert ids(reader, 2) == [1, 4]
    assert [(gap["from"], gap["to"]) for gap in of_type(reader.events(), "gap")] == [("1", "3")]


@pytest.mark.parametrize("journal", JOURNALS)
@pytest.mark.parametrize("later", [[7], [7, 8], [7, 8, 9]])
def test_a_sequence_that_restarts_is_reported_and_followed(tmp_path, follow, journal, later):
    path = tmp_path / "a.db"
    shell(path, f"PRAGMA journal_mode = {journal};" + PRODUCTS.replace("AUTOINCREMENT", "") + add(1, 2))
    reader = follow(path, 2)
    shell(path, f"BEGIN; DELETE FROM produk_changelog; {add(*later)} COMMIT")
    assert ids(reader, 2 + len(later)) == [1, 2, *later]
    assert "started again" in of_type(reader.events(), "gap")[0]["reason"]


def test_a_log_that_vacuum_renumbers_loses_no_row(tmp_path, follow):
    path = tmp_path / "a.db"
    rows = [f"""INSERT INTO log VALUES ('c', '{{"id":{id}}}');""" for id in range(6)]
    shell(path, "CREATE TABLE log (op, after);" + "".join(rows[:4]))
    reader = follow(path, 4)
    unseen(reader, path, lambda: shell(path, "DELETE FROM log WHERE rowid IN (2, 3); VACUUM;" + "".join(rows[4:])))
    wait_until(lambda: 5 in ids(reader, 5))
    assert 4 in ids(reader, 5) and of_type(reader.events(), "gap")


@pytest.mark.parametrize("replace", [os.replace, shutil.copyfile])
def test_a_replaced_file_is_reported_and_followed(tmp_path, follow, replace):
    path, other = products(tmp_path, rows=add(1, 2)), products(tmp_path, rows=add(7, 8), name="other.db")
    reader = follow(path, 2)
    unseen(reader, path, lambda: replace(other, path))
    assert ids(reader, 4) == [1, 2, 7, 8] and len(of_type(reader.events(), "gap")) == 1


@pytest.mark.parametrize("journal", JOURNALS)
def test_a_removed_file_is_awaited(tmp_path, follow, journal):
    path = products(tmp_path, journal, add(1, 2))
    reader = follow(path, 2)
    for file in tmp_path.glob("toko.db*"):
        file.unlink()
    wait_until(lambda: "removed" in reader.stderr())
    path.touch()
    wait_until(lambda: "no changelog" in reader.stderr() or "no such table" in reader.stderr(), reader.stderr)
    products(tmp_path, journal, add(7))
    assert ids(reader, 3) == [1, 2, 7] and of_type(reader.events(), "gap")


def test_a_restored_backup_is_reported_and_followed(tmp_path, follow):
    path = products(tmp_path, "wal", add(1))
    shell(path, f".backup {tmp_path}/backup.db\n" + add(2, 3, 4))
    reader = follow(path, 4)
    unseen(reader, path, lambda: shell(path, f".restore {tmp_path}/backup.db\n" + add(7, 8, 9, 10)))
    wait_until(lambda: 10 in ids(reader, 5))
    assert ids(reader, 5)[-4:] == [7, 8, 9, 10] and of_type(reader.events(), "gap")


def test_a_change_of_journal_mode_is_followed(tmp_path, follow):
    path = products(tmp_path, rows=add(1))
    reader = follow(path, 1)
    shell(path, "PRAGMA journal_mode = wal;" + add(2))
    assert ids(reader, 2) == [1, 2]


def test_alter_table_shows_at_once_and_only_once(tmp_path, follow):
    path = tracked(tmp_path, "PRAGMA journal_mode = wal; CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);")
    shell(path, "INSERT INTO t DEFAULT VALUES")
    reader = follow(path, 1)

    def kinds():
        return [change["kind"] for event in of_type(reader.events(), "schema") for change in event["changes"]]
    steps = [("ALTER TABLE t ADD w INT", "t", "w not logged"),
             ("ALTER TABLE t RENAME v TO name", "t", "name not logged"),
             ("ALTER TABLE t RENAME TO u", "u", "")]
    for done, (statement, table, warning) in enumerate(steps, 1):
        shell(path, statement)
        wait_until(lambda: len(kinds()) == done and warning in reader.stderr(), reader.stderr)
        run("track", path)
        shell(path, f"CREATE INDEX i{done} ON {table} (id); ANALYZE; INSERT INTO {table} DEFAULT VALUES")
        reader.wait_for_changes(1 + done)
    assert kinds() == ["add_column", "rename_column", "rename_table"]
    assert changes(reader.events())[-1]["after"] == {"id": 4, "name": None, "w": None}


@pytest.mark.parametrize("statement, warning", [
    ("DROP TRIGGER log_d", "DELETE"), ("DROP TABLE produk", "dropped"),
    ("CREATE TABLE n (id, nama, harga); BEGIN; DROP TABLE produk; ALTER TABLE n RENAME TO produk; COMMIT",
     "has no triggers")])
def test_changes_that_are_no_longer_logged_are_warned_of(tmp_path, follow, statement, warning):
    path = products(tmp_path, "wal")
    reader = follow(path, 4)
    shell(path, statement)
    wait_until(lambda: warning in reader.stderr(), reader.stderr)
