"""Where values, keys and histories are not what they seem: a copy is equal, or its command fails."""

import re
import shlex
import shutil
import subprocess

import pytest

from copies import contents, replica_contents, with_rows
from postgres import bindir
from program import environment, run
from slot_tools import each_plugin
from sqlite_files import query, shell, tracked

LARGE = "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 300) g)"
SCHEMAS = "CREATE SCHEMA a; CREATE SCHEMA b; CREATE TABLE a.t (id int PRIMARY KEY); CREATE TABLE b.t (LIKE a.t)"


def apply_with_resyncs(*command):
    done = run("apply", *command, status=None)
    if done.returncode:
        run("apply", *command, *shlex.split(re.search("--resync .*", done.stderr)[0]))


def replays(source, copy):
    done = run("dump", *source, "--format", "sql", status=None)
    return not done.returncode and not subprocess.run(
        [bindir() / "psql", "-X", "-v", "ON_ERROR_STOP=1", copy.conninfo], input=done.stdout, capture_output=True,
        text=True, env=environment()).returncode


def with_copy(db, setup):
    copy = db.server.create_database()
    db.sql(setup)
    copy.sql(setup)
    return copy


@each_plugin
@pytest.mark.parametrize("setup, work", [
    ("CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, v e)",
     ["ALTER TYPE e ADD VALUE 'shiped'", "INSERT INTO t VALUES (1, 'shiped')",
      "ALTER TYPE e RENAME VALUE 'shiped' TO 'shipped'"]),
    ("CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY)",
     ["ALTER TABLE t ADD v e", "INSERT INTO t VALUES (1, 'a')", "ALTER TYPE e RENAME VALUE 'a' TO 'x'"]),
    ("CREATE TYPE c AS (a int); CREATE TABLE t (id int PRIMARY KEY)",
     ["ALTER TABLE t ADD v c", "INSERT INTO t VALUES (1, row(1))", "ALTER TYPE c ADD ATTRIBUTE b int"]),
    ("CREATE TABLE t (id int PRIMARY KEY, v int NOT NULL); INSERT INTO t VALUES (2, 2)",
     ["UPDATE t SET id = 3, v = 1", "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (v)"]),
    ("CREATE TYPE c AS (a int, b int); CREATE TABLE t (v c, w int); ALTER TABLE t REPLICA IDENTITY FULL;"
     "INSERT INTO t VALUES (row(1, NULL), 1), (NULL, 1)", ["DELETE FROM t WHERE num_nulls(v) = 1"]),
    ("CREATE COLLATION ci (provider = icu, locale = 'und-u-ks-level2', deterministic = false);"
     "CREATE TABLE t (v text COLLATE ci); ALTER TABLE t REPLICA IDENTITY FULL; INSERT INTO t VALUES ('a'), ('A')",
     ["DELETE FROM t WHERE v COLLATE \"C\" = 'A'"]),
], ids=["new label", "new enum column", "new composite column", "key moved", "composite null", "collation"])
def test_values_that_read_otherwise_later(db, plugin, setup, work, tmp_path):
    if "icu" in setup and not db.sql("SELECT FROM pg_collation WHERE collprovider = 'i'"):
        setup = setup.replace("provider = icu, locale = 'und-u-ks-level2', deterministic = false", "locale = 'C'")
    copy = with_copy(db, setup)
    source = db.slot(plugin)
    run("apply", *source, "--target", tmp_path / "r", "--snapshot")
    db.sql(*work)
    apply_with_resyncs(*source, "--target", tmp_path / "r")
    assert replica_contents(tmp_path / "r") == contents(db)
    assert not replays(source, copy) or contents(copy) == contents(db)


@each_plugin
def test_a_type_that_changed_before_the_first_row_is_not_replayed_into_the_old(db, plugin):
    copy = with_copy(db, "CREATE TABLE t (id int PRIMARY KEY, v numeric(8,0))")
    source = db.slot(plugin)
    db.sql("ALTER TABLE t ALTER v TYPE numeric(8,2)", "TRUNCATE t", "INSERT INTO t VALUES (1, 0.25)")
    assert not replays(source, copy) or contents(copy) == contents(db)


@each_plugin
def test_a_column_that_was_added_and_granted_is_replayed(db, plugin):
    copy = with_copy(db, "CREATE TABLE t (id int PRIMARY KEY)")
    source = db.slot(plugin)
    db.sql("TRUNCATE t", "INSERT INTO t VALUES (1)", "ALTER TABLE t ADD u int, ADD v int",
           "GRANT UPDATE (v) ON t TO PUBLIC", "INSERT INTO t VALUES (2, 2)")
    assert replays(source, copy) and contents(copy) == contents(db)


@each_plugin
def test_a_default_that_only_an_old_row_gives_away(db, plugin, tmp_path):
    db.sql("CREATE TABLE t (id int)", "ALTER TABLE t REPLICA IDENTITY FULL")
    source = db.slot(plugin)
    db.sql("INSERT INTO t VALUES (1)", "ALTER TABLE t ADD v int DEFAULT 7; ALTER TABLE t ALTER v DROP DEFAULT",
           "VACUUM FULL t", "UPDATE t SET id = 2")
    apply_with_resyncs(*source, "--target", tmp_path / "r")
    assert replica_contents(tmp_path / "r") == contents(db)


def test_a_rewrite_under_a_former_name(db, tmp_path):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, note text)")
    source = db.slot()
    db.sql("INSERT INTO t VALUES (1)", "ALTER TABLE t ALTER id TYPE int USING id + 1", "ALTER TABLE t RENAME TO u")
    apply_with_resyncs(*source, "--target", tmp_path / "r")
    assert replica_contents(tmp_path / "r") == contents(db)


@each_plugin
def test_a_new_label_stops_no_replica(db, plugin, tmp_path):
    db.sql("CREATE TYPE e AS ENUM ('a'); CREATE TABLE t (id int PRIMARY KEY, v e)")
    command = ["apply", *db.slot(plugin), "--target", tmp_path / "r", "--snapshot"]
    run(*command)
    db.sql("INSERT INTO t VALUES (1, 'a')", "ALTER TYPE e ADD VALUE 'b'", "INSERT INTO t VALUES (2, 'b')")
    run(*command)
    assert replica_contents(tmp_path / "r") == contents(db)


def test_a_row_that_enters_a_publication_without_its_large_value(db, tmp_path):
    db.sql("CREATE TABLE t (id int, s text, v text, PRIMARY KEY (id, s))", f"INSERT INTO t VALUES (1, 'new', {LARGE})")
    source = db.slot(publication="FOR TABLE t" + " WHERE (s = 'paid')" * (db.server.version > 14))
    run("apply", *source, "--target", tmp_path / "r", "--snapshot")
    db.sql("UPDATE t SET s = 'paid'")
    apply_with_resyncs(*source, "--target", tmp_path / "r")
    assert replica_contents(tmp_path / "r") == contents(db)
    run("dump", *source, "--format", "sql", status=int(db.server.version > 14))


@each_plugin
def test_swapped_schemas_are_not_replayed(db, plugin):
    copy = with_copy(db, SCHEMAS)
    source = db.slot(plugin)
    db.sql("ALTER SCHEMA a RENAME TO x; ALTER SCHEMA b RENAME TO a; ALTER SCHEMA x RENAME TO b",
           "INSERT INTO a.t VALUES (3)")
    assert not replays(source, copy)


@each_plugin
@pytest.mark.parametrize("there, back", [
    ("ALTER SCHEMA a RENAME TO x; ALTER SCHEMA b RENAME TO a; INSERT INTO a.t VALUES (3)",
     "ALTER SCHEMA a RENAME TO b; ALTER SCHEMA x RENAME TO a"),
    ("GRANT USAGE ON SCHEMA b TO PUBLIC; ALTER SCHEMA b RENAME TO x; INSERT INTO x.t VALUES (3)",
     "ALTER SCHEMA x RENAME TO b"),
])
def test_a_schema_that_had_another_name_for_a_while(db, plugin, there, back, tmp_path):
    db.sql(SCHEMAS)
    source = db.slot(plugin)
    run("apply", *source, "--target", tmp_path / "r", "--snapshot")
    db.sql(there, back)
    apply_with_resyncs(*source, "--target", tmp_path / "r")
    assert [query(tmp_path / "r", f"SELECT * FROM {name}") for name in ("a_t", "b_t")] == [[], [(3,)]]


def test_a_table_that_was_a_partition_for_a_while(db, tmp_path):
    db.sql("CREATE TABLE t (id int PRIMARY KEY) PARTITION BY RANGE (id)", "CREATE TABLE t1 (LIKE t INCLUDING ALL)")
    source = db.slot(publication="FOR ALL TABLES WITH (publish_via_partition_root)")
    run("apply", *source, "--target", tmp_path / "r", "--snapshot")
    db.sql("ALTER TABLE t ATTACH PARTITION t1 FOR VALUES FROM (0) TO (10)", "INSERT INTO t VALUES (2)",
           "ALTER TABLE t DETACH PARTITION t1")
    for _ in range(2):
        apply_with_resyncs(*source, "--target", tmp_path / "r")
    assert with_rows(replica_contents(tmp_path / "r")) == with_rows(contents(db, by_root=True))


@each_plugin
@pytest.mark.parametrize("ddl", ["ALTER TABLE t ADD z int", "GRANT SELECT ON t TO PUBLIC", "VACUUM FULL t",
                                 "REINDEX TABLE CONCURRENTLY t"])
def test_harmless_ddl_stops_no_replica_that_lacks_the_older_rows(db, plugin, ddl, tmp_path):
    copy = with_copy(db, "CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'a')")
    source = db.slot(plugin)
    db.sql("UPDATE t SET v = 'b'", ddl)
    run("apply", *source, "--target", tmp_path / "r")
    assert replica_contents(tmp_path / "r") == contents(db)
    assert replays(source, copy) and contents(copy) == contents(db)


def test_columns_that_differ_only_in_case(db, tmp_path):
    db.sql('CREATE TABLE t (v int, "V" int)')
    assert "letter case" in run("apply", *db.slot(), "--target", tmp_path / "r", "--snapshot", status=1).stderr


def test_a_server_restored_from_a_copy_of_its_disk(new_server, tmp_path):
    server = new_server()
    db = server.database("postgres")
    db.sql("CREATE TABLE t (id int PRIMARY KEY)")
    command = ["apply", *db.slot(), "--target", tmp_path / "r", "--snapshot"]

    def start_from(data):
        db.connection.close()
        subprocess.run(["cp", "-aT", *data], check=True)
        server.start()
    server.stop("immediate")
    start_from([server.data, server.directory / "backup"])
    db.sql("INSERT INTO t VALUES (2)")
    run(*command)
    server.stop("immediate")
    shutil.rmtree(server.data)
    start_from([server.directory / "backup", server.data])
    db.sql("INSERT INTO t VALUES (3)", "SELECT pg_switch_wal()", "INSERT INTO t VALUES (4)")
    assert "was restored" in run(*command, status=1).stderr


def test_a_sqlite_file_restored_from_a_copy(tmp_path):
    path = tracked(tmp_path)
    shutil.copy(path, tmp_path / "backup")
    shell(path, "INSERT INTO t VALUES (2, 'lost')")
    run("apply", path, "--target", tmp_path / "r")
    shutil.copy(tmp_path / "backup", path)
    shell(path, "INSERT INTO t VALUES (3, 'a'), (4, 'b')")
    assert "was restored" in run("apply", path, "--target", tmp_path / "r", status=1).stderr


@pytest.mark.parametrize("columns, work", [
    ("k TEXT COLLATE NOCASE PRIMARY KEY, v", "REPLACE INTO t VALUES ('A', 2)"),
    ("k TEXT PRIMARY KEY, v", "REPLACE INTO t (rowid, k, v) VALUES (1, 'b', 2)"),
])
def test_rows_that_replace_removes_unseen(tmp_path, columns, work):
    path = tracked(tmp_path, f"PRAGMA journal_mode = wal; CREATE TABLE t ({columns}); INSERT INTO t VALUES ('a', 1)")
    run("apply", path, "--target", tmp_path / "r", "--snapshot")
    shell(path, work)
    apply_with_resyncs(path, "--target", tmp_path / "r")
    assert query(tmp_path / "r", "SELECT * FROM t") == query(path, "SELECT * FROM t")


@pytest.mark.parametrize("schema, work, status", [
    ("PRAGMA encoding = 'utf-16le'; CREATE TABLE t (k, v)", "INSERT INTO t VALUES (1, 'abc' || char(27))", 0),
    ("CREATE TABLE t (k TEXT COLLATE NOCASE, v, PRIMARY KEY (k COLLATE BINARY));"
     "INSERT INTO t VALUES ('a', 1), ('A', 2)", "DELETE FROM t WHERE v = 2", 0),
    ("CREATE TABLE t (k, v)", "CREATE TRIGGER x AFTER INSERT ON t BEGIN UPDATE t SET v = upper(v); END;"
     "INSERT INTO t VALUES (2, 'b')", 1),
    ("CREATE TABLE t (k, v); INSERT INTO t VALUES (1, 1)", "ALTER TABLE t ADD x; UPDATE t SET x = 4", 1),
])
def test_sql_from_a_changelog(tmp_path, schema, work, status):
    path = tracked(tmp_path, schema)
    shell(tmp_path / "copy", schema)
    shell(path, work)
    script = run("dump", path, "--format", "sql", status=status).stdout
    assert ("NOT REPLAYED" in script) == bool(status)
    if not status:
        shell(tmp_path / "copy", script)
        assert query(tmp_path / "copy", "SELECT * FROM t") == query(path, "SELECT * FROM t")
