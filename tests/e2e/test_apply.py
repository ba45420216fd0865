"""Snapshots, and the replica that apply keeps."""

import contextlib
import json
import random
import shutil
import sqlite3
import threading

import pytest

from postgres import PLUGINS
from program import TESTS, changes, dump, run, wait_until

PRODUCTS = """
CREATE TABLE produk (id INTEGER PRIMARY KEY, nama TEXT, harga INTEGER);
CREATE TABLE produk_changelog (seq INTEGER PRIMARY KEY AUTOINCREMENT, op TEXT, sebelum TEXT, sesudah TEXT,
                               dipakai INTEGER DEFAULT 0);
CREATE TRIGGER i AFTER INSERT ON produk BEGIN INSERT INTO produk_changelog (op, sesudah)
  VALUES ('c', json_object('id', new.id, 'nama', new.nama, 'harga', new.harga)); END;
CREATE TRIGGER u AFTER UPDATE ON produk BEGIN INSERT INTO produk_changelog (op, sebelum, sesudah)
  VALUES ('u', json_object('id', old.id, 'nama', old.nama, 'harga', old.harga),
               json_object('id', new.id, 'nama', new.nama, 'harga', new.harga)); END;
CREATE TRIGGER d AFTER DELETE ON produk BEGIN INSERT INTO produk_changelog (op, sebelum)
  VALUES ('d', json_object('id', old.id, 'nama', old.nama, 'harga', old.harga)); END;
INSERT INTO produk VALUES (1, 'Keyboard', 750000), (2, 'Mouse', 150000);
UPDATE produk SET harga = 690000 WHERE id = 1;
DELETE FROM produk WHERE id = 2;
"""
TOASTED = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"


def script(path, sql):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
        connection.executescript(sql)


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
        return connection.execute(sql).fetchall()


def position(path):
    with contextlib.suppress(sqlite3.OperationalError):
        return query(path, "SELECT position FROM cdcscope_replica")


@pytest.fixture
def replica(tmp_path):
    return tmp_path / "replica.db"


@pytest.fixture
def products(tmp_path):
    script(tmp_path / "toko.db", PRODUCTS)
    return tmp_path / "toko.db"


def test_four_events_leave_one_product_and_a_rerun_adds_nothing(products, replica):
    assert "4 changes" in run("apply", products, "--target", replica).stdout
    assert "0 changes" in run("apply", products, "--target", replica).stdout
    assert query(replica, "SELECT * FROM produk") == [(1, "Keyboard", 690000)]
    assert len(changes(dump(products))) == 4


def test_a_replica_of_format_1_goes_on(products, replica):
    shutil.copyfile(TESTS / "fixtures/replica-v1.db", replica)
    script(replica, f"UPDATE cdcscope_replica SET source = replace(source, '/data/toko.db', '{products}')")
    script(products, "UPDATE produk SET harga = 1")
    assert "1 change" in run("apply", products, "--target", replica).stdout
    assert query(replica, "SELECT * FROM produk") == [(1, "Keyboard", 1)]


def test_consume_is_explicit(products, replica):
    command = ["apply", products, "--target", replica, "--consume"]
    assert "--yes" in run(*command, status=2).stderr
    assert "filter" in run(*command, "--yes", "--filter", "op:c", status=2).stderr
    assert "--read-only" in run(*command, "--yes", "--read-only", status=1).stderr
    assert len(changes(dump(products))) == 4 and not replica.exists()
    run(*command, "--yes")
    assert dump(products) == []


def test_refuses_a_replica_that_does_not_fit(products, replica, tmp_path):
    def refusal(*more, source=products, target=replica):
        return run("apply", source, "--target", target, *more, status=1).stderr
    before = products.read_bytes()
    assert "is not a replica" in refusal(target=products)
    assert products.read_bytes() == before
    run("apply", products, "--target", replica)
    script(tmp_path / "other.db", PRODUCTS)
    assert "follows another source" in refusal(source=tmp_path / "other.db")
    assert "another filter" in refusal("--filter", "op:c")
    assert "without a snapshot" in refusal("--snapshot")
    script(products, "UPDATE produk SET harga = 1; DELETE FROM produk_changelog")
    assert "has moved past" in refusal()
    script(replica, "UPDATE cdcscope_replica SET format = 2")
    assert "has format 2" in refusal()
    assert query(replica, "SELECT harga FROM produk") == [(690000,)]


def test_sqlite_snapshot_needs_wal_or_force(products):
    assert "--force" in run("dump", products, "--snapshot", status=1).stderr
    rows = changes(dump(products, "--snapshot", "--force"))
    assert [(row["op"], row["after"]["harga"]) for row in rows] == [("r", 690000)]


def test_sqlite_values_keep_their_types(tmp_path, replica):
    source = tmp_path / "source.db"
    values = "(9007199254740993), (0.1 + 0.2), (1.0), ('007'), (x'00ff'), (x''), (NULL), ('{\"hex\":\"00\"}'), (9e999)"
    script(source, f"PRAGMA journal_mode = WAL; CREATE TABLE t (v); INSERT INTO t VALUES {values}")
    run("track", source)
    run("apply", source, "--target", replica, "--snapshot")
    script(source, f"INSERT INTO t VALUES {values}; DELETE FROM t WHERE rowid IN (2, 5, 7)")
    run("apply", source, "--target", replica)
    listing = "SELECT v, typeof(v) FROM t ORDER BY 1, 2"
    assert query(replica, listing) == query(source, listing)


@pytest.mark.parametrize("plugin", PLUGINS)
def test_follows_keys_toast_truncate_and_columns(db, replica, plugin):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, amount numeric, body text, old text)", "CREATE SCHEMA s",
           "CREATE TABLE s.u (a int, b text)", "ALTER TABLE s.u REPLICA IDENTITY FULL", "CREATE TABLE gone (id int)")
    command = ["apply", *db.slot(plugin), "--target", replica]
    db.sql(f"INSERT INTO t VALUES (1, 12345678901234567890.10, {TOASTED}), (2, 1.50, '007')",
           "INSERT INTO s.u VALUES (1, NULL), (1, NULL), (1, 'x')", "INSERT INTO gone VALUES (1)")
    run(*command)
    db.sql("UPDATE t SET id = 7 WHERE id = 1", "TRUNCATE gone", "ALTER TABLE t ADD note text",
           "UPDATE t SET note = 'n' WHERE id = 7", "ALTER TABLE t DROP old", "UPDATE t SET amount = 1.500 WHERE id = 2",
           "DELETE FROM s.u WHERE ctid = '(0,2)'")
    assert 'added column "note"' in run(*command).stderr
    assert query(replica, "SELECT * FROM t ORDER BY 1") == db.sql(
        "SELECT id, amount::text, body, note FROM t ORDER BY 1")
    assert query(replica, "SELECT * FROM s_u ORDER BY b") == [(1, None), (1, "x")]
    assert query(replica, "SELECT * FROM gone") == []


@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("statement, message", [
    ("ALTER TABLE t RENAME v TO w; INSERT INTO t VALUES (3, 3)", 'lost column "v" and gained column "w"'),
    ("ALTER TABLE t ALTER v TYPE numeric(5,2); INSERT INTO t VALUES (3, 3)", "changed from integer to numeric"),
    ("UPDATE t SET v = 5 WHERE id = 0", 'does not carry column "body"'),
])
def test_stops_before_what_it_cannot_apply(db, replica, plugin, statement, message):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v int, body text)", f"INSERT INTO t VALUES (0, 0, {TOASTED})")
    slot = db.slot(plugin)
    db.sql("INSERT INTO t VALUES (1, 1)", "INSERT INTO t VALUES (2, 2); " + statement)
    assert message in run("apply", *slot, "--target", replica, "--consume", "--yes", status=1).stderr
    assert query(replica, "SELECT id FROM t") == [(1,)]
    assert changes(dump(*slot))[0]["after"]["id"] == "2"


@pytest.mark.parametrize("setup, statement, message", [
    ("CREATE TABLE u (v int)", "INSERT INTO u VALUES (1); DELETE FROM u", 'which row of "u"'),
    ("CREATE TABLE u (id int PRIMARY KEY)", 'CREATE TABLE "U" (id int); INSERT INTO u VALUES (1); '
     'INSERT INTO "U" VALUES (1)', "two tables would both be named"),
], ids=["no key", "names that differ in case"])
def test_stops_where_it_would_have_to_guess_the_row_or_table(db, replica, setup, statement, message):
    db.sql("CREATE TABLE t (id int PRIMARY KEY)", setup)
    # Only test_decoding passes a delete with no key.
    slot = db.slot("test_decoding" if "DELETE" in statement else "pgoutput")
    db.sql("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2); " + statement)
    refusal = run("apply", *slot, "--target", replica, status=1).stderr
    assert message in refusal and "hint" in refusal
    assert query(replica, "SELECT id FROM t") == [(1,)]


def test_a_table_replaced_by_another_of_its_name(db, replica):
    db.sql("CREATE TABLE u (id int PRIMARY KEY)")
    slot = db.slot()
    db.sql("INSERT INTO u VALUES (1); DROP TABLE u; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (2)")
    run("apply", *slot, "--target", replica)
    assert query(replica, "SELECT id FROM u") == [(2,)]


@pytest.mark.parametrize("hole, message", [
    ({"type": "gap", "from": "0/10", "to": "0/20", "reason": "consumed"}, "past a gap in the stream: consumed"),
    ({"type": "undecodable", "reason": "torn", "raw_hex": "00"}, "an undecodable record: torn"),
    ({"type": "control", "text": "PREPARE TRANSACTION 'p'"}, "a two-phase record: PREPARE"),
], ids=["gap", "undecodable", "control"])
def test_never_applies_past_a_hole(db, replica, hole, message):
    db.sql("CREATE TABLE t (id int PRIMARY KEY)")
    slot = db.slot()
    db.sql("INSERT INTO t VALUES (1)", "INSERT INTO t VALUES (2)")
    events = dump(*slot)
    events.insert(3, hole)
    capture = "".join(json.dumps(event) + "\n" for event in events)
    assert message in run("apply", "-", "--target", replica, input=capture, status=1).stderr
    assert query(replica, "SELECT id FROM t") == [("1",)]


def test_fails_once_the_slot_has_moved_past(db, replica):
    db.sql("CREATE TABLE t (id int PRIMARY KEY)")
    slot = db.slot()
    run("apply", *slot, "--target", replica)
    db.sql("INSERT INTO t VALUES (1)")
    run("advance", *slot, "--all", "--yes")
    assert "has moved past" in run("apply", *slot, "--target", replica, status=1).stderr


def test_snapshot_through_a_temporary_slot_feeds_recall(db, background):
    db.sql("CREATE TABLE t (a text, b int, v int, PRIMARY KEY (b, a))",
           "INSERT INTO t SELECT 'it''s ' || n % 7, n / 7, n FROM generate_series(1, 100) n")
    reader = background("dump", "-d", db.conninfo, "--temporary", "--snapshot", "--follow", "--recall",
                        "--format", "json")
    assert sorted(int(row["after"]["v"]) for row in reader.wait_for_changes(100)) == list(range(1, 101))
    db.sql("UPDATE t SET v = 0 WHERE v = 50")
    assert reader.wait_for_changes(101)[100]["recalled"]["v"] == "50"


def test_a_snapshot_of_many_pages_has_each_row_once(db):
    db.sql("CREATE TABLE t (a text, b int, PRIMARY KEY (a, b))",
           "INSERT INTO t SELECT 'it''s \\' || n % 7, n FROM generate_series(1, 60000) n")
    rows = changes(dump(*db.slot(), "--snapshot"))
    assert sorted(int(row["after"]["b"]) for row in rows) == list(range(1, 60001))


def test_snapshot_keeps_to_the_publication(db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v int, secret text)", "CREATE TABLE other AS SELECT 1",
           "INSERT INTO t SELECT n, n, 's' FROM generate_series(1, 4) n")
    narrows = db.server.version >= 15
    slot = db.slot(publication="FOR TABLE t (id, v) WHERE (id > 3)" if narrows else "FOR TABLE t")
    rows = [row["after"] for row in changes(dump(*slot, "--snapshot"))]
    assert rows == ([{"id": "4", "v": "4"}] if narrows else [{"id": n, "v": n, "secret": "s"} for n in "1234"])


TABLES = ["CREATE TABLE pairs (a integer, b integer, v integer, PRIMARY KEY (a, b))",
          "CREATE TABLE log (n integer, v integer)"]
FILL = ("WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 3000) "
        "INSERT INTO {} SELECT {} FROM s")
ROWS = [FILL.format("pairs", "n % 50, n, 0"), FILL.format("log", "n % 1000, 0")]
LISTINGS = ["SELECT * FROM pairs ORDER BY 1, 2", "SELECT * FROM log ORDER BY 1, 2"]


def survive_kills(execute, source, replica, background):
    """Kills apply after random numbers of the writer's transactions, each of which keeps the sum of v at 0."""
    chance = random.Random(8)
    written = []
    stop = threading.Event()

    def write():
        rows = random.Random(1)
        while not stop.wait(0.002):
            n, b = len(written), rows.randrange(1, 3000)
            execute(f"BEGIN; INSERT INTO pairs VALUES (-1, {n}, 0); UPDATE pairs SET b = -b WHERE b = {b} AND a >= 0;"
                    f"DELETE FROM pairs WHERE b = {b + 1} AND a >= 0; DELETE FROM log WHERE n = {b} AND v = 0;"
                    f"INSERT INTO log VALUES ({n}, 5); UPDATE pairs SET v = -5 WHERE a = -1 AND b = {n}; COMMIT")
            written.append(n)
    writer = threading.Thread(target=write)
    writer.start()
    command = ["apply", *source, "--target", replica, "--snapshot"]
    try:
        for attempt in range(8):
            before = position(replica)
            applier = background(*command, "--follow")
            if attempt > 2:
                wait_until(lambda: position(replica) != before, applier.stderr)
            goal = len(written) + chance.randrange(1, 25)
            wait_until(lambda: len(written) >= goal)
            assert applier.process.poll() is None, applier.stderr()
            applier.kill()
            if position(replica):
                assert query(replica, "SELECT (SELECT sum(v) FROM pairs) + (SELECT sum(v) FROM log)") == [(0,)]
    finally:
        stop.set()
        writer.join()
    run(*command, "--consume", "--yes")
    assert changes(dump(*source)) == []


@pytest.mark.parametrize("plugin", PLUGINS)
def test_slot_replica_survives_kills(db, replica, background, plugin):
    db.sql(*TABLES, "ALTER TABLE log REPLICA IDENTITY FULL", ROWS[0])
    slot = db.slot(plugin)
    db.sql(ROWS[1])
    survive_kills(db.sql, slot, replica, background)
    assert [query(replica, listing) for listing in LISTINGS] == [db.sql(listing) for listing in LISTINGS]


def test_changelog_replica_survives_kills(tmp_path, replica, background):
    source = tmp_path / "source.db"
    script(source, ";".join(["PRAGMA journal_mode = WAL", *TABLES, ROWS[0]]))
    run("track", source)
    script(source, ROWS[1])
    survive_kills(lambda sql: script(source, sql), [source], replica, background)
    assert [query(replica, listing) for listing in LISTINGS] == [query(source, listing) for listing in LISTINGS]
