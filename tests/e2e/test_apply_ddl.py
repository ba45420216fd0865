"""What apply and SQL do about DDL, filters and keys, one cause at a time."""

import json
import re
import shutil

import pytest

from copies import contents, replica_contents, with_rows
from program import TESTS, changes, dump, run, wait_until
from slot_tools import ITEMS, each_plugin, insert, restart, wait_until_streaming
from sqlite_files import products, query, shell, tracked

TABLES = ["CREATE TABLE t (id int PRIMARY KEY, n int, price numeric(8,2))", "CREATE TABLE u (LIKE t INCLUDING ALL)",
          "CREATE TABLE steps (n int PRIMARY KEY)"]
ROWS = ["INSERT INTO t VALUES (1, 10, 1.25), (2, 20, 2.75)", "INSERT INTO u VALUES (7, 70, 7.00)"]


@pytest.fixture
def replica(tmp_path):
    return tmp_path / "replica.db"


def assert_equal(db, replica, by_root=False):
    assert with_rows(replica_contents(replica)) == with_rows(contents(db, by_root))


@each_plugin
@pytest.mark.parametrize("case", sorted((TESTS / "cases/replay").glob("*.sql")), ids=lambda path: path.stem)
def test_cases_replay_right(new_server, plugin, case, replica):
    db = new_server().database("postgres")
    db.psql("-f", case)
    source = ["-d", db.conninfo, "-S", plugin]
    copy = db.server.database("copy")
    copy.psql(input=run("dump", *source, "--format", "sql").stdout.encode())
    assert contents(copy) == contents(db)
    if case.stem != "inherited-rows":
        run("apply", *source, "--target", replica)
        assert with_rows(replica_contents(replica)) == contents(db, with_generated=plugin != "pgoutput")


@each_plugin
@pytest.mark.parametrize("start", ["first run", "resumed", "snapshot"])
@pytest.mark.parametrize("statement", [
    "ALTER TABLE t ALTER price TYPE numeric(8,0)",
    "ALTER TABLE t ALTER n TYPE int USING n * 2",
    "SAVEPOINT s; ALTER TABLE t ALTER n TYPE int USING n * 2; RELEASE s",
    "ALTER TABLE t ADD luck float DEFAULT random()",
    "ALTER TABLE t DROP n, ADD n int",
    "ALTER TABLE t SET UNLOGGED; DELETE FROM t WHERE id = 1; ALTER TABLE t SET LOGGED",
])
def test_stops_before_ddl_that_changes_rows_until_resynced(db, replica, plugin, start, statement):
    db.sql(*TABLES)
    command = ["apply", *db.slot(plugin), "--target", replica]
    db.sql(*ROWS)
    if start != "first run":
        run(*command, *["--snapshot"] * (start == "snapshot"))
    db.sql("INSERT INTO steps VALUES (1)", f"BEGIN; INSERT INTO steps VALUES (2); {statement}; COMMIT",
           "INSERT INTO steps VALUES (3)")
    for _ in range(2):
        assert run(*command, status=1).stderr.rstrip().endswith("--resync t")
        assert query(replica, "SELECT * FROM steps") == [(1,)]
    run(*command, "--resync", "t")
    db.sql("UPDATE t SET id = id + 10")
    run(*command)
    assert_equal(db, replica)


@each_plugin
@pytest.mark.parametrize("statements", [
    ["ALTER TABLE t ADD plan text NOT NULL DEFAULT 'old'", "ALTER TABLE t ALTER plan SET DEFAULT 'new'",
     "INSERT INTO t VALUES (3)"],
    ["ALTER TABLE t ADD tags int[] DEFAULT '{1,2}'"],
    ["ALTER TABLE t RENAME n TO m", "UPDATE t SET m = 5 WHERE id = 1"],
    ["ALTER TABLE t DROP n"],
    ["ALTER TABLE t REPLICA IDENTITY FULL, DROP CONSTRAINT t_pkey", "INSERT INTO t VALUES (1, 11), (1, 11)",
     "DELETE FROM t WHERE n = 11", "ALTER TABLE t ADD PRIMARY KEY (id)"],
    ["ALTER TABLE t ADD note text", "VACUUM FULL t", "CREATE INDEX ON t (n)", "ANALYZE", "GRANT ALL ON t TO PUBLIC",
     "UPDATE t SET note = 'x' WHERE id = 1"],
    ["CREATE TABLE staging (id int PRIMARY KEY)", "INSERT INTO staging VALUES (1)", "DROP TABLE staging"],
], ids=["default", "default and no row", "rename", "drop", "key added later", "harmless", "short-lived table"])
def test_follows_ddl_whose_effect_the_catalog_proves(db, replica, plugin, statements, tmp_path):
    db.sql(*TABLES)
    command = ["apply", *db.slot(plugin), "--target", replica]
    db.sql(*ROWS)
    run(*command)
    db.sql(*statements)
    run(*command)
    assert_equal(db, replica)
    if "RENAME" not in statements[0]:
        run(*command, "--target", tmp_path / "late.db")
        assert_equal(db, tmp_path / "late.db")


@each_plugin
def test_swapped_tables(db, replica, plugin):
    db.sql(*TABLES, *ROWS)
    command = ["apply", *db.slot(plugin), "--target", replica, "--snapshot"]
    run(*command)
    db.sql("ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u",
           "INSERT INTO t VALUES (8)")
    if plugin == "test_decoding":
        assert "--resync t,u" in run(*command, status=1).stderr
        command += ["--resync", "t"]
    run(*command)
    assert_equal(db, replica)


@each_plugin
def test_key_moved_to_other_columns(db, replica, plugin):
    db.sql(*TABLES)
    command = ["apply", *db.slot(plugin), "--target", replica]
    db.sql(*ROWS, "UPDATE t SET n = 11 WHERE id = 1", "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (n)",
           "UPDATE t SET id = 2")
    if plugin == "test_decoding":
        assert "which row" in run(*command, status=1).stderr
        assert "NOT REPLAYED" in run("dump", *command[1:5], "--format", "sql", status=1).stdout
        command += ["--resync", "public.t"]
    run(*command)
    assert_equal(db, replica)


@pytest.mark.parametrize("statement", ["TRUNCATE low", "DROP TABLE low", "ALTER TABLE p DETACH PARTITION low"])
def test_partition_emptied_behind_its_root(db, replica, statement):
    db.sql("CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id)", "CREATE TABLE high PARTITION OF p DEFAULT",
           "CREATE TABLE low PARTITION OF p FOR VALUES FROM (0) TO (5)")
    source = db.slot(publication="FOR TABLE p WITH (publish_via_partition_root)")
    db.sql("INSERT INTO p VALUES (1), (9)", statement)
    assert "--resync p" in run("apply", *source, "--target", replica, status=1).stderr
    run("dump", *source, "--format", "sql", status=1)
    run("apply", *source, "--target", replica, "--resync", "p")
    assert query(replica, "SELECT * FROM p") == [(9,)]


def test_publication_that_changes_or_leaves_out_deletes(db, replica, tmp_path):
    db.sql(*TABLES, *ROWS)
    source = db.slot(publication="FOR TABLE t")
    command = ["apply", *source, "--target", replica, "--snapshot"]
    run(*command)
    db.sql("ALTER PUBLICATION pub DROP TABLE t", "DELETE FROM t WHERE id = 1",
           "ALTER PUBLICATION pub ADD TABLE t, u, steps")
    assert "--resync t,u,steps" in run(*command, status=1).stderr
    run(*command, "--resync", "t", "--resync", "u,steps")
    assert_equal(db, replica)
    db.sql("ALTER PUBLICATION pub SET (publish = 'insert')")
    assert "leaves out" in run("apply", *source, "--target", tmp_path / "new.db", "--snapshot", status=1).stderr


@each_plugin
def test_a_follower_stops_at_ddl_that_no_row_follows(db, replica, plugin, background):
    db.sql(*TABLES)
    source = db.slot(plugin)
    followers = [background("apply", *source, "--target", replica, "--follow"),
                 background("dump", *source, "--format", "sql", "--follow")]
    wait_until(lambda: len(db.copies()) == 2)
    db.sql(*ROWS)
    wait_until(lambda: "u" in replica_contents(replica))
    db.sql("ALTER TABLE u ADD note text")
    wait_until(lambda: 'added column "note"' in followers[0].stderr() and "note" in followers[1].output.read_text())
    db.sql("ALTER TABLE t ALTER n TYPE int USING -n")
    assert [follower.process.wait(60) for follower in followers] == [1, 1]
    assert "--resync t" in followers[0].stderr() and "NOT REPLAYED" in followers[1].output.read_text()


def test_sql_goes_on_once_the_ddl_has_been_consumed(db):
    db.sql(*TABLES, *ROWS)
    source = db.slot()
    db.sql("ALTER TABLE t ALTER n TYPE int USING -n", "INSERT INTO t VALUES (3)")
    done = run("dump", *source, "--format", "sql", status=1)
    assert "NOT REPLAYED" in done.stdout and "VALUES ('3'" in done.stdout
    run("advance", *source, "--all", "--yes")
    db.sql("INSERT INTO t VALUES (4)")
    assert "NOT REPLAYED" not in run("dump", *source, "--format", "sql").stdout


@each_plugin
@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
@pytest.mark.parametrize("key", ["no", "seat"])
def test_sql_replays_a_new_identity_value(db, plugin, identity, key):
    setup = [f"CREATE TABLE t (no int GENERATED ALWAYS AS IDENTITY, seat text, PRIMARY KEY ({key}))",
             f"ALTER TABLE t REPLICA IDENTITY {identity}", "INSERT INTO t (seat) VALUES ('a'), ('b')"]
    copy = db.server.create_database()
    db.sql(*setup)
    copy.sql(*setup)
    source = db.slot(plugin)
    db.sql("SELECT nextval('t_no_seq')", "UPDATE t SET no = DEFAULT WHERE seat = 'a'",
           "UPDATE t SET no = DEFAULT, seat = 'c' WHERE seat = 'b'")
    copy.psql(input=run("dump", *source, "--format", "sql").stdout.encode())
    assert contents(copy) == contents(db)
    assert copy.value("SELECT attidentity FROM pg_attribute WHERE attname = 'no' AND attrelid = 't'::regclass") == "a"


@each_plugin
def test_a_value_filter_keeps_the_rows_that_match_now(db, replica, plugin):
    db.sql("CREATE TABLE orders (id int PRIMARY KEY, status text)")
    command = ["apply", *db.slot(plugin), "--target", replica, "--filter", "status=paid"]
    db.sql("INSERT INTO orders VALUES (1, 'paid'), (2, 'paid'), (3, 'paid'), (4, 'new'), (5, 'new')",
           "UPDATE orders SET status = 'refunded' WHERE id = 1", "DELETE FROM orders WHERE id IN (2, 5)",
           "UPDATE orders SET status = 'paid' WHERE id = 4")
    run(*command)
    assert query(replica, "SELECT id FROM orders ORDER BY 1") == [(3,), (4,)]
    db.sql("TRUNCATE orders")
    run(*command)
    assert query(replica, "SELECT id FROM orders") == []


@each_plugin
def test_a_replica_without_definitions_goes_on_and_is_guarded(db, replica, plugin):
    """As version 0.1.0 left it: no record of definitions, a unique index, and no empty table."""
    db.sql(*TABLES, *ROWS)
    command = ["apply", *db.slot(plugin, publication="FOR TABLE t, u, steps"), "--target", replica, "--snapshot"]
    run(*command)
    shell(replica, "DROP TABLE cdcscope_replica_checks; DROP TABLE cdcscope_replica_checked; DROP TABLE steps;"
                   "DELETE FROM cdcscope_replica_tables WHERE name = 'steps';"
                   "DROP INDEX cdcscope_key_t; CREATE UNIQUE INDEX cdcscope_key_t ON t (id)")
    older = shutil.copy(replica, replica.with_name("older.db"))
    db.sql("UPDATE t SET n = 0", "INSERT INTO steps VALUES (1)")
    run(*command)
    assert_equal(db, replica)
    db.sql("ALTER TABLE u ALTER n TYPE int USING -n")
    assert "--resync u" in run(*command, "--target", older, status=1).stderr


def test_a_consuming_follower_outlasts_restarts(new_server, replica, background):
    db = new_server().create_database()
    db.sql(ITEMS)
    source = db.slot()
    follower = background("apply", *source, "--target", replica, "--follow", "--consume", "--yes")
    wait_until_streaming(db)
    for turn in range(4):
        insert(db, *range(turn * 300, turn * 300 + 300))
        restart(db)
    insert(db, -1)
    wait_until(lambda: follower.process.poll() is not None or not changes(dump(*source)), follower.stderr)
    assert follower.process.poll() is None, follower.stderr()
    assert query(replica, "SELECT count(*) FROM items") == [(1201,)]


def test_a_file_does_not_prove_what_a_new_column_holds(db, replica, tmp_path):
    db.sql(*TABLES)
    source = db.slot()
    db.sql(*ROWS, "ALTER TABLE t ADD plan text DEFAULT 'free'", "INSERT INTO t VALUES (3)")
    run("record", *source, "-o", tmp_path / "recording")
    assert "--force" in run("apply", tmp_path / "recording", "--target", replica, status=1).stderr
    run("apply", tmp_path / "recording", "--target", tmp_path / "forced.db", "--force")
    assert "NOT REPLAYED" in run("dump", tmp_path / "recording", "--format", "sql", status=1).stdout


def test_sql_with_a_hole_fails():
    gap = json.dumps({"type": "gap", "from": "0/10", "to": "0/20", "reason": "consumed"})
    assert re.search("NOT REPLAYED.*consumed", run("dump", "-", "--format", "sql", input=gap + "\n", status=1).stdout)


def test_changelog_rows_that_another_consumer_took_out_of_order(tmp_path, replica):
    path = products(tmp_path)
    shell(path, "UPDATE produk_changelog SET dipakai = 1 WHERE seq = 3")
    run("apply", path, "--target", replica)
    assert query(replica, "SELECT * FROM produk") == query(path, "SELECT * FROM produk")
    shell(path, "INSERT INTO produk VALUES (5, 'a', 1), (6, 'b', 1), (7, 'c', 1);"
                "DELETE FROM produk_changelog WHERE seq = 6")
    assert "gap" in run("apply", path, "--target", replica, status=1).stderr


@pytest.mark.parametrize("journal", ["delete", "wal"])
@pytest.mark.parametrize("steps", [
    ["ALTER TABLE t ADD plan DEFAULT 'free'", "track"],
    ["untrack", "DELETE FROM t WHERE id = 1", "track"],
    ["REPLACE INTO t VALUES (9, 'a')"],
    ["CREATE TRIGGER fold AFTER INSERT ON t BEGIN UPDATE t SET v = lower(new.v) WHERE id = new.id; END",
     "INSERT INTO t VALUES (3, 'PLUMS')"],
], ids=["default", "writes while untracked", "replace by another key", "trigger rewrites the row"])
def test_a_changelog_that_does_not_account_for_the_rows(tmp_path, replica, journal, steps):
    path = tracked(tmp_path, f"PRAGMA journal_mode = {journal}; CREATE TABLE t (id INTEGER PRIMARY KEY, v UNIQUE);")
    shell(path, "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    run("apply", path, "--target", replica)
    for step in steps:
        run(step, path, "t") if step.endswith("track") else shell(path, step)
    assert "--resync t" in run("apply", path, "--target", replica, status=1).stderr
    run("apply", path, "--target", replica, "--resync", "t")
    shell(path, "UPDATE t SET v = v || '!'")
    run("apply", path, "--target", replica)
    assert query(replica, "SELECT * FROM t ORDER BY 1") == query(path, "SELECT * FROM t ORDER BY 1")


def test_harmless_ddl_under_a_changelog_follower_and_then_a_rebuild(tmp_path, replica, background):
    path = tracked(tmp_path, "PRAGMA journal_mode = WAL; CREATE TABLE t (id INTEGER PRIMARY KEY, v);")
    shell(path, "INSERT INTO t VALUES (1, 'a')")
    run("apply", path, "--target", replica)
    follower = background("apply", path, "--target", replica, "--follow")
    shell(path, "CREATE INDEX i ON t (v); ANALYZE; VACUUM; ALTER TABLE t ADD note; INSERT INTO t (id) VALUES (2)")
    wait_until(lambda: query(replica, "SELECT * FROM t") == [(1, "a", None), (2, None, None)], follower.stderr)
    shell(path, "BEGIN; CREATE TABLE n AS SELECT * FROM t; DROP TABLE t; ALTER TABLE n RENAME TO t; COMMIT")
    assert follower.process.wait(60) == 1 and "has no triggers" in follower.stderr()


@pytest.mark.parametrize("snapshot", [[], ["--snapshot"]])
def test_partitions_with_a_narrower_identity_than_their_root(db, replica, snapshot):
    setup = ["CREATE TABLE p (id int PRIMARY KEY, n int) PARTITION BY HASH (id)",
             "CREATE TABLE leaf PARTITION OF p FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
             "ALTER TABLE p REPLICA IDENTITY FULL"]
    copy = db.server.create_database()
    copy.sql(*setup)
    db.sql(*setup)
    source = db.slot(publication="FOR ALL TABLES WITH (publish_via_partition_root)")
    run("apply", *source, "--target", replica, *snapshot)
    db.sql("INSERT INTO p VALUES (1, 10), (2, 20), (3, 30)", "DELETE FROM p WHERE id = 1",
           "UPDATE p SET id = 4, n = NULL WHERE id = 2")
    run("apply", *source, "--target", replica)
    assert_equal(db, replica, by_root=True)
    copy.psql(input=run("dump", *source, "--format", "sql").stdout.encode())
    assert contents(copy) == contents(db)
