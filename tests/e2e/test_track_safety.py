"""A tracked database under migrations, and a log that grows."""

import os
import shlex
import sqlite3
import subprocess

import pytest

from program import BINARY, TESTS, changes, dump, environment, json_lines, of_type, run, wait_until
from sqlite_files import products, query, shell, tracked

THREE = "".join(f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, v);" for name in "abc")


def rebuild(name):
    return (f"CREATE TABLE new (id INTEGER PRIMARY KEY, v); INSERT INTO new SELECT id, v FROM {name}; "
            f"DROP TABLE {name}; ALTER TABLE new RENAME TO {name};")


def findings(path, status):
    return json_lines(run("doctor", path, "--format", "json", status=status).stdout)


def run_advice(finding):
    command = shlex.split(finding["hint"].partition("run: cdcscope ")[2])
    run(*command)


def test_the_triggers_of_a_large_schema_stay_small(tmp_path):
    columns = ", ".join(f"attribute_{number} TEXT" for number in range(15))
    path = tracked(tmp_path, "".join(f"CREATE TABLE application_table_{number} ({columns});" for number in range(60)))
    assert query(path, "SELECT sum(length(sql)) FROM sqlite_master")[0][0] < 500_000


def test_an_update_of_a_huge_value_is_a_marked_hole_and_takes_no_room(tmp_path):
    path = tmp_path / "a.db"
    shell(path, "PRAGMA synchronous = OFF; CREATE TABLE t (n, v); INSERT INTO t VALUES (1, zeroblob(100000001))")
    run("track", path)
    shell(path, "PRAGMA synchronous = OFF; UPDATE t SET n = 2")
    events, (logged,) = dump(path), query(path, "SELECT length(v2) + length(v4) FROM cdcscope_changelog")
    path.unlink()
    assert "too large" in of_type(events, "undecodable")[0]["reason"] and logged < (100,)


def test_a_follower_goes_on_when_track_widens_the_log(tmp_path, background):
    path = tracked(tmp_path, "PRAGMA journal_mode = wal; CREATE TABLE t (id INTEGER PRIMARY KEY, v);")
    follower = background("dump", path, "--follow", "--format", "json")
    shell(path, "INSERT INTO t VALUES (1, 2)")
    follower.wait_for_changes(1)
    shell(path, "ALTER TABLE t ADD w DEFAULT 3")
    run("track", path)
    shell(path, "UPDATE t SET w = 4")
    assert follower.wait_for_changes(2)[1]["after"] == {"id": 1, "v": 2, "w": 4}
    assert not of_type(follower.events(), "gap")


@pytest.mark.parametrize("ledger", ["alembic_version", "django_migrations", "schema_migrations", "_prisma_migrations",
                                    "__EFMigrationsHistory", "flyway_schema_history"])
def test_a_database_that_a_migration_tool_manages_needs_force(tmp_path, ledger):
    path = tmp_path / "a.db"
    shell(path, f"CREATE TABLE {ledger} (version); CREATE TABLE t (v)")
    before = path.read_bytes()
    error = run("track", path, status=1).stderr
    assert ledger in error and "every write" in error and "watches" in error and path.read_bytes() == before
    run("track", path, "--force")
    run("track", path)


@pytest.mark.parametrize("lost", ["cdcscope_changelog", "cdcscope_transaction"])
def test_the_doctor_finds_triggers_whose_log_is_gone(tmp_path, lost):
    path = tracked(tmp_path, name="my app.db")
    shell(path, f"DROP TABLE {lost}; DROP TABLE cdcscope_tracked")
    with pytest.raises(sqlite3.OperationalError):
        query(path, "INSERT INTO t VALUES (1, 1)")
    finding = findings(path, 3)[0]
    assert finding["id"] == "broken_trigger" and "untrack" in finding["hint"]
    run_advice(finding)
    shell(path, "INSERT INTO t VALUES (1, 1)")
    assert [finding["id"] for finding in findings(path, 0)] == ["no_changelog"]


def test_every_reader_says_which_tables_a_rebuild_has_left_blind(tmp_path, viewer):
    path, replica = tracked(tmp_path, THREE), tmp_path / "replica.db"
    run("apply", path, "--target", replica, "--snapshot", "--force")
    shell(path, rebuild("a") + rebuild("b") + "ALTER TABLE c ADD w; INSERT INTO a VALUES (1, 'unseen')")
    for command in ["dump"], ["schema"], ["record", "-o", tmp_path / "a.cdc"], ["advance", "--all", "--dry-run"]:
        said = run(command[0], path, *command[1:]).stderr
        assert 'tables "a" and "b" have no triggers' in said and "w not logged" in said
    viewer(path, width=200).wait_for('tables "a" and "b" have no', "w not logged")
    report = run("backlog", path, status=3).stdout
    assert "healthy" not in report and 'Table "b" has no triggers' in report
    assert 'table "a" has no' in run("dump", path, "--format", "sql", status=1).stdout
    for target in [replica], [tmp_path / "new.db", "--snapshot", "--force"]:
        assert 'table "a" has no triggers' in run("apply", path, "--target", *target, status=1).stderr
    assert len(run("doctor", path, status=3).stdout) < 2000

    run_advice(findings(path, 3)[0])
    assert ["missing or stale" in event["reason"] for event in of_type(dump(path), "undecodable")] == [True] * 2
    assert "--resync a" in run("apply", path, "--target", replica, status=1).stderr
    run("apply", path, "--target", replica, "--resync", "a", "--force")
    assert query(replica, "SELECT * FROM a") == [(1, "unseen")]
    run("advance", path, "--all", "--yes")
    assert "healthy" in run("backlog", path).stdout


def test_an_untracked_table_is_not_blind_and_a_renamed_one_is_named(tmp_path):
    path = tracked(tmp_path, THREE)
    shell(path, rebuild("a"))
    run("untrack", path, "a", "b")
    assert run("dump", path).stderr == ""
    shell(path, "ALTER TABLE c RENAME TO d")
    assert '"d" is logged under a former name' in run("dump", path).stderr


@pytest.mark.parametrize("case, table", [("trigger-rewrites-row", "notes"), ("replace-by-other-key", "lockers")])
def test_a_log_that_misleads_gives_the_right_copy_or_none(tmp_path, case, table):
    subprocess.run(["sh", TESTS / "cases" / "sqlite" / f"{case}.sh"], cwd=tmp_path, check=True, capture_output=True,
                   env=environment(CDCSCOPE=BINARY))
    path, replica, replayed = (tmp_path / name for name in ("app.db", "replica.db", "replayed.db"))
    rows = f"SELECT * FROM {table} ORDER BY 1"
    assert run("apply", path, "--target", replica, status=None).returncode or query(replica, rows) == query(path, rows)
    script = run("dump", path, "--format", "sql", status=None)
    shell(replayed, query(path, f"SELECT sql FROM sqlite_master WHERE name = '{table}'")[0][0] + ";" + script.stdout)
    assert script.returncode or query(replayed, rows) == query(path, rows)


def test_the_header_counts_no_transactions_in_a_batch(tmp_path, viewer):
    assert "txn" not in viewer(products(tmp_path)).line_with("4 changes pending")


def test_advance_deletes_exactly_what_it_consumes(tmp_path):
    path = tracked(tmp_path)
    shell(path, "INSERT INTO t (v) SELECT value FROM generate_series(1, 500)")
    run("advance", path, "--to", 10, "--yes")
    assert "deleted from the changelog" in run("advance", path, "--to", 350, "--delete", "--yes").stdout
    assert query(path, "SELECT seq FROM cdcscope_changelog") == [(n,) for n in [*range(1, 11), *range(351, 501)]]
    assert [event.get("seq") for event in dump(path)[1:-1]] == list(range(351, 501))
    run("advance", path, "--all", "--delete", "--yes")
    shell(path, "DELETE FROM t WHERE id = 1")
    assert [event.get("seq") for event in dump(path)] == [None, 501, None]


def test_a_log_with_no_flag_is_consumed_by_deleting(tmp_path):
    path = tmp_path / "a.db"
    shell(path, """CREATE TABLE log (op, after); INSERT INTO log VALUES ('c', '{"a":1}'), ('c', '{"a":2}')""")
    assert "--delete" in run("advance", path, "--all", "--yes", status=1).stderr
    run("advance", path, "--to", 1, "--delete", "--yes")
    assert [change["after"] for change in changes(dump(path))] == [{"a": 2}]


def test_a_long_advance_lets_writers_in_and_says_how_far_it_got_when_cancelled(tmp_path, background):
    path = tracked(tmp_path, "PRAGMA journal_mode = wal; CREATE TABLE t (id INTEGER PRIMARY KEY, v);")
    shell(path, """INSERT INTO t (v) SELECT value FROM generate_series(1, 20000);
        CREATE TRIGGER slow AFTER UPDATE ON cdcscope_changelog BEGIN SELECT hex(zeroblob(200000 + new.seq)); END""")
    advance = background("advance", path, "--all", "--yes", "--save", tmp_path / "saved.cdc")
    flagged = "SELECT sum(consumed) FROM cdcscope_changelog"
    wait_until(lambda: query(path, flagged) > [(0,)], advance.stderr)
    shell(path, "INSERT INTO t (v) VALUES (0)")
    advance.process.terminate()
    assert advance.process.wait() == 1
    (reached,), = query(path, flagged)
    assert reached < 20000 and f"in part, and is at {reached}." in advance.stderr()
    assert os.path.exists(tmp_path / "saved.cdc")


@pytest.mark.parametrize("migration, marks", [
    ("ALTER TABLE a ADD w DEFAULT 5", 0), ("ALTER TABLE a RENAME v TO w", 0), ("CREATE TABLE d (v)", 0),
    ("ALTER TABLE a ADD w; UPDATE a SET w = 6", 1), ("CREATE TABLE d AS SELECT 1", 1)])
def test_tracking_again_marks_what_the_old_triggers_missed(tmp_path, migration, marks):
    path = tracked(tmp_path, THREE + "INSERT INTO a VALUES (1, 1);")
    shell(path, migration)
    run("backlog", path, status=3)
    run("track", path)
    assert len(of_type(dump(path), "undecodable")) == marks


@pytest.mark.parametrize("migration", [
    "CREATE TRIGGER late AFTER INSERT ON a BEGIN SELECT RAISE(IGNORE) WHERE new.v = 1; END",
    "ALTER TABLE a RENAME id TO x; ALTER TABLE a RENAME v TO id; ALTER TABLE a RENAME x TO v"])
def test_triggers_that_can_be_cancelled_or_have_swapped_names_are_stale(tmp_path, migration):
    path = tracked(tmp_path, THREE)
    shell(path, migration)
    assert findings(path, 3)[0]["id"] == "stale_triggers"
    run("dump", path, "--format", "sql", status=1)
