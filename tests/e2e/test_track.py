"""track and untrack: triggers that never fail a write and lose nothing."""

import random
import shutil
import sqlite3
import struct

import pytest

from program import TESTS, changes, dump, of_type, run
from sqlite_files import marked, query, shell, tracked

ODD = '''"odd ""name"" 'x' %s; --"'''
TABLES = {
    "plain": "(id INTEGER PRIMARY KEY, a, b TEXT, c REAL)",
    "pair": "(id INTEGER, a, b BLOB, c NUMERIC, k TEXT DEFAULT 'k', PRIMARY KEY (k, id)) WITHOUT ROWID",
    "keyless": "(id, a, b TEXT COLLATE NOCASE, c)",
    "derived": "(id INTEGER PRIMARY KEY, a, b, c, s AS (typeof(a)) STORED, v AS (length(b)))",
    "nullable": "(id, a TEXT PRIMARY KEY, b, c)",
    "strict": "(id INT PRIMARY KEY, a ANY, b ANY, c ANY) STRICT",
    "alternate": "(id INTEGER PRIMARY KEY, a UNIQUE, b, c)",
    ODD: '''(id INT PRIMARY KEY, a, b, c, "it's ""@"" \\ имя" DEFAULT 1, "select" DEFAULT 2)''',
}
VALUES = [
    "NULL", "''", "x''", "x'00ff'", "0", "1", "1.0", "'1'", "0.1 + 0.2", "9e999", "-9e999", "1e100", "'Inf'",
    "9223372036854775807", "-9223372036854775808", "9007199254740993", "'null'", "'A'", "'a'", "'a\"b\\c''d'",
    """json('{"hex": "00"}')""", """'{"text_hex":"41"}'""", "'a' || char(0) || 'b'", "char(27, 91, 50, 74)",
    "char(10, 13, 9)", "'x' || char(13, 10) || '.quit' || char(10)", "CAST(x'ff80c3' AS TEXT)", "'Василёк 日本 🙂'",
]


def random_value(rng):
    if rng.random() < 0.2:
        return repr(rng.uniform(-1, 1) * 10 ** rng.randint(-20, 20))
    return rng.choice(VALUES)


def random_statement(rng):
    table, key, other = rng.choice(list(TABLES)), rng.randrange(8), rng.randrange(8)
    a, b, c = (random_value(rng) for _ in range(3))
    conflict = rng.choice(["IGNORE", "REPLACE"])
    rows = f"({key}, {a}, {b}, {c}), ({other}, {a}, {b}, {c})"
    return rng.choice([
        *[f"INSERT OR {conflict} INTO {table} (id, a, b, c) VALUES {rows}"] * 3,
        f"UPDATE OR {conflict} {table} SET a = {a}, c = {c} WHERE id <= {key}",
        f"UPDATE OR {conflict} {table} SET id = {other}, b = {b} WHERE id = {key}",
        f"DELETE FROM {table} WHERE id = {key}",
        f"SAVEPOINT s; DELETE FROM {table}; ROLLBACK TO s; RELEASE s",
    ])


def contents(path, table):
    return sorted(repr(row) for row in query(path, f"SELECT * FROM {table}"))


def schema_of(path):
    return query(path, "SELECT name, sql FROM sqlite_master WHERE name <> 'sqlite_sequence' ORDER BY 1")


@pytest.mark.parametrize("seed", range(4))
def test_a_random_workload_replays_to_identical_tables(tmp_path, seed):
    rng = random.Random(seed)
    schema = "".join(f"CREATE TABLE {name} {columns};" for name, columns in TABLES.items())
    source, replica = tracked(tmp_path, schema), tmp_path / "replica.db"
    script = f"PRAGMA synchronous = OFF; PRAGMA trusted_schema = OFF; PRAGMA recursive_triggers = {seed % 2};\n"
    for _ in range(150):
        statements = ";\n".join(random_statement(rng) for _ in range(rng.randint(1, 4)))
        script += marked(statements) if rng.random() < 0.5 else statements + ";\n"
    shell(source, script)
    shell(replica, "PRAGMA synchronous = OFF;" + schema + run("dump", source, "--format", "sql").stdout)
    for table in TABLES:
        assert contents(replica, table) == contents(source, table) != []


def test_reals_keep_every_bit(tmp_path):
    rng = random.Random(1)
    reals = [struct.unpack("d", struct.pack("Q", rng.getrandbits(64)))[0] for _ in range(2000)]
    reals = [real for real in reals if real == real] + [5e-324, 1.7976931348623157e308, 0.1, 0.1 + 0.2]
    reals += [rng.uniform(-1, 1) * 10 ** rng.randint(-25, 25) for _ in range(40000)]
    path = tracked(tmp_path)
    with sqlite3.connect(path) as writer:
        writer.executemany("INSERT INTO t (v) VALUES (?)", [(real,) for real in reals])
    assert [change["after"]["v"] for change in changes(dump(path))] == reals


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le"])
def test_text_survives_in_each_encoding(tmp_path, encoding):
    path = tracked(tmp_path, f"PRAGMA encoding = '{encoding}'; CREATE TABLE t (v);")
    shell(path, """INSERT INTO t VALUES ('é"\\' || char(1, 10, 128578)), (x'0a0b')""")
    assert [change["after"]["v"] for change in changes(dump(path))] == ['é"\\\x01\n🙂', {"hex": "0A0B"}]


def test_the_widest_table_is_logged(tmp_path):
    path = tracked(tmp_path, f"CREATE TABLE wide ({', '.join(f'c{i}' for i in range(2000))});")
    shell(path, "INSERT INTO wide (c0) VALUES (1); UPDATE wide SET c1999 = 'last'")
    update = changes(dump(path))[1]
    assert (len(update["before"]), update["before"]["c1999"], update["after"]["c1999"]) == (2000, None, "last")


def test_a_value_too_large_for_the_log_is_a_marked_hole(tmp_path):
    path = tracked(tmp_path)
    shell(path, "PRAGMA synchronous = OFF; INSERT INTO t VALUES (1, zeroblob(100000001)), (2, 0)")
    events = dump(path)
    path.unlink()
    assert "too large" in of_type(events, "undecodable")[0]["reason"] and len(changes(events)) == 1


def test_the_writer_sees_its_own_rowid_and_count(tmp_path):
    path = tracked(tmp_path)
    assert shell(path, "INSERT INTO t VALUES (41, 0), (42, 0); SELECT last_insert_rowid(), changes()") == "42|2\n"


def test_a_cooperating_writer_gets_exact_transactions(tmp_path):
    path = tracked(tmp_path)
    shell(path, marked("INSERT INTO t VALUES (1, 0); UPDATE t SET v = 1") + marked("INSERT INTO t VALUES (2, 0)")
          + "DELETE FROM t WHERE id = 1; DELETE FROM t")
    events = dump(path)
    assert [(begin.get("xid"), begin["grouping"]) for begin in of_type(events, "begin")] == [
        (1, "transaction"), (2, "transaction"), (None, "batch")]
    assert [commit["position"] for commit in of_type(events, "commit")] == ["2", "3", "5"]


def test_a_change_made_by_the_applications_trigger_comes_second(tmp_path):
    path = tracked(tmp_path, """CREATE TABLE t (id INTEGER PRIMARY KEY, v);
        CREATE TRIGGER stamp AFTER INSERT ON t BEGIN UPDATE t SET v = 'stamped' WHERE id = new.id; END;""")
    shell(path, "INSERT INTO t VALUES (1, NULL)")
    assert [(change["op"], change["after"]["v"]) for change in changes(dump(path))] == [("c", None), ("u", "stamped")]


def test_tracking_again_follows_a_new_column_and_a_reused_name(tmp_path):
    path = tracked(tmp_path)
    shell(path, "ALTER TABLE t ADD w; ALTER TABLE t RENAME TO old; CREATE TABLE t (x); CREATE TABLE other (y)")
    assert "w not logged" in run("dump", path).stderr
    assert "2 tables: old, t" in run("track", path, "T").stdout
    shell(path, "INSERT INTO old VALUES (1, 2, 3); INSERT INTO t VALUES (4); INSERT INTO other VALUES (5)")
    assert [(change["table"], change["after"]) for change in changes(dump(path))] == [
        ("old", {"id": 1, "v": 2, "w": 3}), ("t", {"x": 4})]


def test_what_triggers_miss_and_block_is_said_with_the_way_round(tmp_path):
    path = tracked(tmp_path)
    said = run("track", path).stdout
    assert "recursive_triggers = ON" in said and "DROP COLUMN: untrack" in said
    shell(path, "REPLACE INTO t VALUES (1, 0), (1, 1); PRAGMA recursive_triggers = ON; REPLACE INTO t VALUES (1, 2)")
    assert [change["op"] for change in changes(dump(path))] == ["c", "c", "d", "c"]
    with pytest.raises(sqlite3.OperationalError, match="after drop column"):
        query(path, "ALTER TABLE t DROP v")
    run("untrack", path, "t")
    shell(path, "ALTER TABLE t DROP v")


def test_print_changes_nothing_and_its_script_does_the_same(tmp_path):
    path, twin = tmp_path / "a.db", tmp_path / "b.db"
    shell(path, f"CREATE TABLE {ODD} {TABLES[ODD]}")
    shutil.copy(path, twin)
    script = run("track", path, "--print", "--read-only").stdout
    assert path.read_bytes() == twin.read_bytes()
    shell(path, script)
    run("track", twin)
    assert schema_of(path) == schema_of(twin)


def test_a_name_that_would_command_the_terminal_is_tracked_but_not_printed(tmp_path):
    path = tmp_path / "a.db"
    shell(path, 'CREATE TABLE "a\x1b[2J" (v)')
    assert "control character" in run("track", path, "--print", status=1).stderr
    assert "\x1b" not in run("track", path).stdout


def test_untrack_keeps_pending_changes_and_then_leaves_no_trace(tmp_path):
    path = tmp_path / "a.db"
    shell(path, "CREATE TABLE t (v); CREATE TRIGGER mine AFTER INSERT ON t BEGIN SELECT 1; END")
    before = schema_of(path)
    run("track", path)
    shell(path, "INSERT INTO t VALUES (1)")
    assert "1 pending change" in run("untrack", path).stdout
    shell(path, "INSERT INTO t VALUES (2)")
    assert len(changes(dump(path))) == 1
    run("advance", path, "--all", "--yes")
    run("untrack", path)
    assert schema_of(path) == before


def test_refusals_change_nothing(tmp_path):
    path = tmp_path / "a.db"
    shell(path, "CREATE TABLE t (v); CREATE VIEW w AS SELECT 1; CREATE TABLE cdcscope_changelog (mine)")
    before = path.read_bytes()
    for arguments, cause in [(["track", path, "t", "nope"], '"nope" does not exist'), (["track", path, "w"], "Views"),
                             (["track", path, "--read-only"], "--read-only"), (["track", path], "did not create"),
                             (["track", path, "--print"], "did not create"), (["untrack", path], "did not create"),
                             (["untrack", path, "t"], "not tracked"), (["track", tmp_path / "no.db"], "No such file"),
                             (["track", __file__], "not a database")]:
        assert cause in run(*arguments, status=1).stderr
    assert path.read_bytes() == before and not (tmp_path / "no.db").exists()
    run("track", status=2)


def test_virtual_tables_are_named_and_left_alone(tmp_path):
    path = tmp_path / "a.db"
    shell(path, "CREATE TABLE t (v); CREATE VIRTUAL TABLE words USING fts5(body)")
    output = run("track", path).stdout
    assert "Tracking 1 table: t" in output and "words is a virtual table" in output


def test_a_database_tracked_by_version_1_still_works(tmp_path):
    path = shutil.copy(TESTS / "fixtures" / "tracked-v1.db", tmp_path)
    shell(path, "INSERT INTO orders VALUES (3, 'old triggers', 1, NULL)")
    run("track", path)
    shell(path, "DELETE FROM orders WHERE id = 3")
    found = changes(dump(path))
    assert [(change["op"], change.get("xid")) for change in found] == [
        ("c", 1), ("c", 1), ("u", None), ("c", None), ("d", None)]
    assert found[2]["after"] == {"id": 1, "note": "a\0b", "amount": 0.1 + 0.2, "photo": {"hex": "00FF"}}
