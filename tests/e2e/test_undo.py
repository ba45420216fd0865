"""undo's scripts, judged by running them."""

import os
import random
import sqlite3
import subprocess

import pytest

from program import dump, of_type, run, wait_until
from slot_tools import ITEMS, each_plugin
from sqlite_files import query, shell
from subscriptions import paste
from watching import Workload as SqliteWorkload, connect, contents, state_of
from workload import Workload

SEEDS = range(int(os.environ.get("SEEDS", 2)))
FULL = "ALTER TABLE items REPLICA IDENTITY FULL"


def commit(db, statement):
    return db.value(f"{statement}; SELECT txid_current()")


def undo(source, *options, **expectations):
    return run("undo", *source, *options, **expectations)


def undo_in_full(source, xid):
    """To test_decoding, an old row whose other columns are NULL looks like a key."""
    done = undo(source, "--xid", xid, status=None)
    return undo(source, "--xid", xid, "--recall") if "only left out NULLs" in done.stderr else done


def carelessly(db, script):
    """As a psql that takes back only the statement that fails."""
    return paste(db, "\\set ON_ERROR_ROLLBACK on\n" + script)


def rows_of(db, *tables):
    return [sorted(db.sql(f"SELECT t::text FROM {table} t")) for table in tables]


@each_plugin
@pytest.mark.parametrize("seed", SEEDS)
def test_random_transactions_are_taken_back_exactly(db, plugin, seed):
    work = Workload(seed, ["full", "full without a key"])
    db.sql(*work.setup, *work.transactions(30))
    source = db.slot(plugin)
    states, xids = [], []
    while len(xids) < 8:
        transaction = ";".join(work.transactions(3))
        states.append([table.contents(db) for table in work.tables])
        xids.append(commit(db, transaction))
        if "TRUNCATE" in transaction:
            assert "TRUNCATE" in undo(source, "--xid", xids[-1], status=1).stderr
            states, xids = [], []
    for xid, state in reversed(list(zip(xids, states))):
        done = undo_in_full(source, xid)
        db.psql(input=done.stdout.encode())
        assert [table.contents(db) for table in work.tables] == state, done.stderr


SHOP = """
    CREATE TABLE parent (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, rank integer UNIQUE DEFERRABLE,
        code text UNIQUE, twice integer GENERATED ALWAYS AS (rank * 2) STORED, body text);
    CREATE TABLE child (id integer PRIMARY KEY, parent integer REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE,
        code text REFERENCES parent (code) ON UPDATE SET NULL ON DELETE SET NULL);
    CREATE TABLE log (what text);
    CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (TG_OP); RETURN NULL; END';
    CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON child FOR EACH ROW EXECUTE FUNCTION note();
    ALTER TABLE parent REPLICA IDENTITY FULL; ALTER TABLE child REPLICA IDENTITY FULL;
    ALTER TABLE log REPLICA IDENTITY FULL;
    INSERT INTO parent (rank, code, body) SELECT n, 'c' || n, (SELECT string_agg(md5(n || '' || m), '')
    FROM generate_series(1, 300) m)
        FROM generate_series(1, 3) n;
    INSERT INTO child VALUES (1, 1, 'c2'), (2, 1, 'c1'), (3, 2, NULL)"""
TABLES = "parent", "child", "log"


def open_shop(db, plugin="pgoutput"):
    db.sql(SHOP)
    return db.slot(plugin, publication="FOR ALL TABLES" + " WITH (publish_generated_columns = stored)" * (
        db.server.version >= 18))


@each_plugin
def test_cascades_swaps_identities_and_twins(db, plugin):
    source = open_shop(db, plugin)
    before = rows_of(db, *TABLES)
    for statement in ["DELETE FROM parent WHERE id = 1", "UPDATE parent SET id = DEFAULT",
                      "UPDATE parent SET rank = 4 - rank",
                      "UPDATE parent SET code = '' WHERE id = 1; UPDATE parent SET code = 'c1' WHERE id = 2; "
                      "UPDATE parent SET code = 'c2' WHERE id = 1",
                      "DELETE FROM log WHERE ctid = (SELECT min(ctid) FROM log)",
                      "INSERT INTO parent (rank) VALUES (9); INSERT INTO child SELECT 9, max(id) FROM parent"]:
        db.psql(input=undo_in_full(source, commit(db, statement)).stdout.encode())
        assert rows_of(db, *TABLES) == before, statement


@pytest.mark.parametrize("change, later, named, is_listed", [
    ("UPDATE parent SET rank = rank + 10", "UPDATE parent SET body = 'x' WHERE id = 2", "parent id=2", True),
    ("UPDATE parent SET rank = rank + 10", "DELETE FROM parent WHERE id = 3", "parent id=3", True),
    ("DELETE FROM child", "INSERT INTO child VALUES (2)", "(id)=(2)", True),
    ("INSERT INTO parent (rank) VALUES (9)", "INSERT INTO child VALUES (9, 4)", "(parent)=(4)", False),
    ("DELETE FROM child WHERE id = 3", "DELETE FROM parent WHERE id = 2", "(parent)=(2)", False),
    ("UPDATE parent SET rank = 9 WHERE id = 1", "UPDATE parent SET rank = 1 WHERE id = 3", "(rank)=(1)", False)])
def test_a_later_conflicting_write_makes_it_change_nothing(db, change, later, named, is_listed):
    source = open_shop(db)
    xid = commit(db, change)
    later_xid = commit(db, later)
    before = rows_of(db, *TABLES)
    script = undo(source, "--xid", xid).stdout
    assert (f"--   {later_xid}  " in script.partition("BEGIN;")[0]) == is_listed
    assert named in carelessly(db, script)
    assert rows_of(db, *TABLES) == before


def test_a_plain_role_can_undo_unless_triggers_would_fire(db):
    db.sql(SHOP, ITEMS, FULL, "ALTER TABLE items ADD other integer REFERENCES items", f"CREATE ROLE {db.name}_plain",
           f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {db.name}_plain")
    source = db.slot()
    for statement, is_refused in ("INSERT INTO items VALUES (1, 'a', 1)", False), ("DELETE FROM child", True):
        script = undo(source, "--xid", commit(db, statement)).stdout
        assert ("would fire again" in paste(db, f"SET ROLE {db.name}_plain;\n{script}")) == is_refused
    assert db.sql("TABLE items") == [] == db.sql("TABLE child")


@each_plugin
def test_without_old_values_there_is_no_script(db, plugin):
    db.sql(ITEMS, "INSERT INTO items VALUES (1, 'unseen')")
    source = db.slot(plugin)
    db.sql("INSERT INTO items VALUES (2, 'seen')")
    xid = commit(db, "UPDATE items SET note = 'bad'; INSERT INTO items VALUES (3), (4); UPDATE items SET note = '' "
                     "WHERE id = 4")
    refused = undo(source, "--xid", xid, status=1)
    assert refused.stdout == "" and "3 of 5 changes" in refused.stderr and "REPLICA IDENTITY FULL" in refused.stderr
    assert "1 of 5" in undo(source, "--xid", xid, "--recall", status=1).stderr
    assert "4 changes" in undo(source, "--xid", xid, "--partial").stderr
    script = undo(source, "--xid", xid, "--recall", "--partial").stdout
    db.psql(input=script.encode())
    assert script.count("-- RECALLED") == 2 and db.sql("TABLE items ORDER BY 1") == [(1, "bad"), (2, "seen")]
    assert "no such change" in undo(source, "--xid", 1, status=1).stderr


def test_a_publication_that_hides_changes_does_not_mislead(db, tmp_path):
    db.sql(ITEMS, FULL, "INSERT INTO items VALUES (1, 'out')", "CREATE TABLE hidden (n integer)")
    source = db.slot(publication="FOR TABLE items" + " WHERE (note = 'in')" * (db.server.version >= 15))
    xid = commit(db, "UPDATE items SET note = 'in'; INSERT INTO hidden VALUES (1)")
    run("record", *source, "-o", tmp_path / "kept.cdc")
    if db.server.version >= 15:
        assert "leaves out rows" in paste(db, undo([tmp_path / "kept.cdc"], "--xid", xid).stdout)
    db.psql(input=undo(source, "--xid", xid).stdout.encode())
    assert db.sql("TABLE items") == [(1, "out")] and db.sql("TABLE hidden") == []


def test_what_an_advance_saved_can_be_undone_by_a_filter(db, tmp_path):
    db.sql(ITEMS, FULL, "INSERT INTO items VALUES (1, 'a'), (2, 'b')")
    source = db.slot()
    db.sql("UPDATE items SET note = 'x'", "INSERT INTO items VALUES (3)", "UPDATE items SET note = 'y' WHERE id = 1")
    run("advance", *source, "--all", "--yes", "--save", tmp_path / "kept.cdc")
    db.psql(input=undo([tmp_path / "kept.cdc"], "--filter", "op:u").stdout.encode())
    assert db.sql("TABLE items ORDER BY 1") == [(1, "a"), (2, "b"), (3, None)]


@pytest.mark.parametrize("is_tracked", [False, True], ids=["watched", "tracked"])
@pytest.mark.parametrize("seed", range(2 * len(SEEDS)))
def test_random_sqlite_commits_are_taken_back_exactly(tmp_path, background, seed, is_tracked):
    path = tmp_path / "app.db"
    work = SqliteWorkload(path, seed, "wal")
    writer = work.writers[0]
    if is_tracked:
        writer.execute("PRAGMA recursive_triggers = ON")
        run("track", path)
    else:
        recorder = background("record", path, "--follow", "-o", tmp_path / "watched.cdc")
        wait_until(lambda: "from now on" in recorder.stderr())
    source = [path if is_tracked else tmp_path / "watched.cdc"]
    for _ in range(6):
        writer.execute("BEGIN")
        for _ in range(random.Random(seed).randint(1, 6)):
            work.attempt(work.write, writer)
        writer.execute("UPDATE clock SET tick = tick + 1")
        writer.execute("COMMIT")
    wait_until(lambda: is_tracked or len(of_type(dump(*source), "commit")) == 6)
    writer.executescript(undo(source, "--filter", "table:*").stdout)
    assert contents(state_of(writer)) == contents(work.states[0])
    work.close()


@pytest.mark.parametrize("later, conflict", [
    ("", None), ("UPDATE parent SET code = 'z' WHERE id = 2", "parent id=2"),
    ("INSERT INTO child VALUES (7, 4)", "child rowid=7"),
    ("INSERT INTO parent VALUES (8, 'c')", "parent id=3"), ("ALTER TABLE parent RENAME code TO name", "parent id=")])
def test_sqlites_swaps_and_cascades_and_its_shell_that_goes_on(tmp_path, later, conflict):
    path, recording = tmp_path / "app.db", tmp_path / "change.cdc"
    shell(path, "CREATE TABLE parent (id INTEGER PRIMARY KEY, code TEXT UNIQUE ON CONFLICT REPLACE);"
          "CREATE TABLE child (id INTEGER PRIMARY KEY, parent REFERENCES parent ON DELETE CASCADE);"
          "INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c'); INSERT INTO child VALUES (1, 1), (3, 3)")
    original = contents(state_of(connect(path)))
    run("run", path, "-o", recording, "--", "sqlite3", path, """PRAGMA foreign_keys = ON; BEGIN;
        UPDATE parent SET code = NULL WHERE id = 1; UPDATE parent SET code = 'a' WHERE id = 2;
        UPDATE parent SET code = 'b' WHERE id = 1; DELETE FROM parent WHERE id = 3; INSERT INTO parent VALUES (4,
        'd'); COMMIT""")
    shell(path, later or "SELECT 1")
    before = contents(state_of(connect(path)))
    done = subprocess.run(["sqlite3", path], input=undo([recording], "--filter", "table:*").stdout, text=True,
                          capture_output=True)
    assert contents(state_of(sqlite3.connect(path))) == (before if conflict else original)
    assert f"conflict: {conflict}" in done.stdout if conflict else done.stdout + done.stderr == ""
    assert query(path, "SELECT count(*) FROM sqlite_schema WHERE name GLOB 'cdcscope*'") == [(0,)]


def test_the_viewer_previews_each_scope_and_runs_nothing(db, viewer, tmp_path):
    db.sql(ITEMS, FULL, "INSERT INTO items VALUES (1, 'a'), (2, 'b')")
    source = db.slot()
    db.sql("UPDATE items SET note = 'bad'", "INSERT INTO items VALUES (3)")
    screen = viewer(*source)
    screen.wait_for("live", "id=3")
    screen.press("g", "J", "U")
    screen.wait_for("Undo the change", "Takes back 1 change", "SET \"note\" = 'a'")
    screen.press("Tab", "Tab")
    screen.wait_for("Undo the whole stream", "Takes back 3 changes")
    screen.press("Tab", "Tab")
    screen.wait_for("Undo the transaction", "Takes back 2 changes")
    screen.ask("w", str(tmp_path / "undo.sql"))
    screen.wait_for("Wrote the script")
    screen.press("y")
    assert screen.clipboard() == (tmp_path / "undo.sql").read_text() and db.value("SELECT min(note) "
                                                                                  "FROM items") == "bad"
    db.psql("-f", tmp_path / "undo.sql")
    assert db.sql("TABLE items ORDER BY 1") == [(1, "a"), (2, "b"), (3, None)]


KEYED = "CREATE TABLE p (k integer PRIMARY KEY); INSERT INTO p VALUES (1); CREATE TABLE t (id integer PRIMARY KEY, v "
COUNTING = """integer); INSERT INTO t VALUES (1, 1);
    CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = NEW.v + 1; RETURN NEW; END';
    CREATE TRIGGER f BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f(); ALTER TABLE t ENABLE ALWAYS TRIGGER f"""
UNCHECKED = "integer); INSERT INTO t VALUES (1, 1), (2, 7); ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES p NOT VALID"
APART = "int4range, EXCLUDE USING gist ((v + v) WITH &&) WHERE (id < 5) DEFERRABLE); INSERT INTO t VALUES (1, '[1,5)')"
DELETE = "DELETE FROM t WHERE id = 1"


@pytest.mark.parametrize("since, setup, change, later, refusal", [
    (14, APART, DELETE, "INSERT INTO t VALUES (2, '[2,3)')", "would violate"),
    (14, APART, DELETE, "INSERT INTO t VALUES (2, '[5,6)'), (7, '[2,3)')", None),
    (15, "integer UNIQUE NULLS NOT DISTINCT DEFERRABLE, n integer); INSERT INTO t VALUES (1, NULL, 1)", DELETE,
     "INSERT INTO t VALUES (2)", "would violate"),
    (14, UNCHECKED, DELETE, "DELETE FROM p", "(v)=(1)"),
    (14, UNCHECKED, DELETE, "", None),
    (14, COUNTING, DELETE, "", "would fire"),
    (14, "regclass); INSERT INTO t VALUES (1, 'p')", "UPDATE t SET id = 2", "", None),
    (14, "text); ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id) DEFERRABLE; "
     "INSERT INTO t VALUES (1, 'a'), (2, 'a')", "UPDATE t SET id = id + 1", "", None),
    (14, "text); ALTER TABLE p ALTER k TYPE char(5); ALTER TABLE t ADD FOREIGN KEY (v) REFERENCES p; "
     "INSERT INTO t VALUES (1, '1'), (2, '1 ')", DELETE, "", None)])
def test_what_triggers_would_check_is_checked_without_them(db, since, setup, change, later, refusal):
    if db.server.version < since:
        setup = setup.replace("UNIQUE NULLS NOT DISTINCT DEFERRABLE", "")
        refusal = None
    db.sql(KEYED + setup, "ALTER TABLE t REPLICA IDENTITY FULL")
    source = db.slot()
    original = rows_of(db, "t")[0]
    xid = commit(db, change)
    db.sql(later or "SELECT")
    before = rows_of(db, "t")[0]
    said = carelessly(db, undo_in_full(source, xid).stdout)
    assert refusal in said if refusal else "ERROR" not in said
    assert rows_of(db, "t")[0] == before if refusal else set(original) <= set(rows_of(db, "t")[0])


@pytest.mark.parametrize("action, tables, is_refused", [
    ("SELECT raise(ROLLBACK, 'append only')", "*", True), ("INSERT INTO log VALUES (NULL)", "*", True),
    ("INSERT INTO log VALUES (NULL)", "t", False)])
def test_sqlites_triggers_cannot_spoil_it(tmp_path, action, tables, is_refused):
    path = tmp_path / "app.db"
    shell(path, "CREATE TABLE t (id INTEGER PRIMARY KEY); CREATE TABLE log (id INTEGER PRIMARY KEY);"
          f"INSERT INTO log VALUES (1), (7); CREATE TRIGGER x BEFORE DELETE ON t BEGIN {action}; END")
    run("track", path)
    shell(path, "DELETE FROM log WHERE id = 7; INSERT INTO t VALUES (1); DELETE FROM log")
    subprocess.run(["sqlite3", path], input=undo([path], "--filter", f"table:{tables}").stdout.encode(),
                   capture_output=True)
    assert query(path, "SELECT (SELECT count(*) FROM t), count(*) FROM log") == [(1, 0) if is_refused else (0, 1)]
