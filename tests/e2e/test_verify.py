"""What verify compares, what it calls a difference, and its repairs, with both ends at rest."""

import re
import shlex
import signal

import pytest

from postgres import PLUGINS
from program import run, wait_until
from sqlite_files import query, shell, tracked
from subscriptions import paste
from tables import ROOT
from verifying import Verified, found, mend, repair_script

ITEMS = "CREATE TABLE items (id int PRIMARY KEY, price numeric, note text)"
TEN = "INSERT INTO items SELECT n, n * 0.10, 'item ' || n FROM generate_series(1, 10) n"


@pytest.fixture
def sink(db):
    return db.server.create_database()


@pytest.fixture
def ends(db, sink):
    return ["-d", db.conninfo, "--target", sink.conninfo]


def stop(feed):
    feed.subscriber.sql("ALTER SUBSCRIPTION feed DISABLE")
    wait_until(lambda: not feed.publisher.sql(
        f"SELECT FROM pg_replication_slots WHERE active AND slot_name = '{feed.slot[-1]}'"))


def subscribed(subscribe, tables, rows, **options):
    feed = subscribe(tables, **options)
    feed.publisher.sql(rows)
    feed.wait_until_flowing()
    return feed


def test_each_kind_is_shown_in_each_format_and_repaired(subscribe):
    feed = subscribed(subscribe, ITEMS, TEN)
    assert "agree: 12 rows in 2 tables" in run("verify", *feed.arguments).stdout
    feed.subscriber.sql("UPDATE items SET price = 30.00 WHERE id = 3", "DELETE FROM items WHERE id = 4",
                        "INSERT INTO items VALUES (77, NULL, E'\\033[2J''; DROP TABLE items; --')")
    text = run("verify", *feed.arguments, status=3).stdout
    assert re.search(r"^public.items +10 +1 +1 +1 +0 +0$", text, re.M) and "\x1b" not in text
    assert re.search(r"public.items id=3: different\n +Column +Source +Target\n +price +0.30 +30.00\n\n", text)
    assert Verified(*feed.arguments, "items").differences[:2] == [
        {"type": "difference", "schema": "public", "table": "items", "key": {"id": "3"}, "kind": "different",
         "source": {"id": "3", "price": "0.30", "note": "item 3"},
         "target": {"id": "3", "price": "30.00", "note": "item 3"}},
        {"type": "difference", "schema": "public", "table": "items", "key": {"id": "4"}, "kind": "missing",
         "source": {"id": "4", "price": "0.40", "note": "item 4"}, "target": None}]
    mend(feed.subscriber, *feed.arguments)
    assert feed.subscriber.sql("TABLE items ORDER BY id") == feed.publisher.sql("TABLE items ORDER BY id")


def test_a_repair_leaves_rows_alone_that_have_changed_since(subscribe):
    feed = subscribed(subscribe, ITEMS, TEN)
    feed.subscriber.sql("UPDATE items SET price = 9 WHERE id = 3", "DELETE FROM items WHERE id = 4",
                        "INSERT INTO items VALUES (77, 1.0, '')")
    script = repair_script(*feed.arguments)
    feed.subscriber.sql("UPDATE items SET price = 9.0 WHERE id = 3", "INSERT INTO items VALUES (4, 1, 'newer')",
                        "UPDATE items SET note = NULL WHERE id = 77")
    before = feed.subscriber.sql("SELECT items::text FROM items ORDER BY id")
    assert "ERROR" not in paste(feed.subscriber, script)
    assert feed.subscriber.sql("SELECT items::text FROM items ORDER BY id") == before


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_values_that_only_look_alike_differ(db, sink, ends, key):
    pairs = [("text", "NULL", "''"), ("text", "'a'", "'a '"), ("text", "NULL", "'NULL'"), ("numeric", "1.0", "1.00"),
             ("float8", "0.1", "0.10000000000000002"), ("float8", "0", "'-0'"), ("interval", "'1 day'", "'24 hours'"),
             ("json", "'{\"a\":1}'", "'{\"a\": 1}'"), ("citext", "'a'", "'A'"), ("int[]", "'{1}'", "'[2:2]={1}'"),
             ("pair", "NULL", "'(,)'"), ("bytea", "'\\x00'", "''"), ("point", "'(1,2)'", "'(2,1)'"),
             ("text", "E'a\\tb\\\\N\\n'", "E'a\\tb\\\\n\\n'"), ("bigint", "4294967297", "0")]
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(pairs))
    for side, end in enumerate((db, sink), 1):
        end.sql("CREATE EXTENSION citext", "CREATE TYPE pair AS (a int, b int)",
                f"CREATE TABLE t (id int {key}, {columns})",
                *(f"INSERT INTO t (id, c{n}) VALUES ({n}, {pair[side]})" for n, pair in enumerate(pairs)))
    table = Verified(*ends).tables["t"]
    assert [table["different"], table["missing"], table["extra"]] == \
        ([len(pairs), 0, 0] if key else [0, len(pairs), len(pairs)])
    mend(sink, *ends)
    assert sink.sql("SELECT t::text FROM t ORDER BY id") == db.sql("SELECT t::text FROM t ORDER BY id")


def test_no_setting_collation_or_encoding_makes_a_difference(db):
    sink = db.server.create_database("ENCODING LATIN1")
    table = ('CREATE TABLE "T é" (k text COLLATE {} PRIMARY KEY, at timestamptz, d date, i interval, f float8, '
             "b bytea, m money, r regclass)")
    rows = """INSERT INTO "T é" SELECT k, '2026-03-04 05:06+00', '2026-03-04', '-1 day +2 hours', 1 / 3.0, 'é',
              1234.5, 'pg_class' FROM unnest('{a,B,é,Z,_,"a b"}'::text[]) k"""
    db.sql(table.format('"C"'), rows)
    sink.sql(table.format('"und-x-icu"'), rows.replace("'é',", "'\\xc3a9',"))
    for setting in ["TimeZone = 'Asia/Tokyo'", "DateStyle = 'German, DMY'", "IntervalStyle = sql_standard",
                    "extra_float_digits = -3", "bytea_output = escape", "standard_conforming_strings = off",
                    "quote_all_identifiers = on"]:
        sink.sql(f"ALTER DATABASE {sink.name} SET {setting}")
    ends = ["-d", db.conninfo, "--target", sink.conninfo]
    assert Verified(*ends, status=0).tables["T é"]["rows"] == 6
    sink.sql("""UPDATE "T é" SET f = 0.3, d = '2026-04-03', i = '-1 day -2 hours' WHERE k = 'é'""")
    db.sql("""INSERT INTO "T é" (k) VALUES ('€')""")
    assert found(*ends) == [("T é", "different", "é"), ("T é", "missing", "€")]
    db.sql("""DELETE FROM "T é" WHERE k = '€'""")
    mend(sink, *ends)


def test_other_types_are_compared_as_the_subscriber_reads_them(db, subscribe):
    kinds = [("int", "bigint", "1"), ("numeric(10,3)", "numeric(10,1)", "1.249"), ("int", "numeric(8,2)", "5"),
             ("json", "jsonb", "'{\"b\":1,  \"a\":2}'"), ("boolean", "text", "true"), ("text", "char(6)", "'ab'"),
             ("real", "float8", "0.1"), ("timestamptz", "timestamp", "now()"), ("timestamp", "timestamptz", "now()"),
             ("timestamptz", "text", "now()"), ("timestamptz", "date", "'2026-01-01 23:00+00'"),
             ("text", "uuid", "'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'"), ("text", "varchar(3)", "'abc'")]
    table = "CREATE TABLE t (id {} PRIMARY KEY, {})"
    db.sql(f"ALTER DATABASE {db.name} SET TimeZone = 'Asia/Tokyo'")
    feed = subscribe(table.format("int", ", ".join(f"c{n} {kind[0]}" for n, kind in enumerate(kinds))), before_copy=[
        "DROP TABLE t", table.format("numeric(6,1)", ", ".join(f"c{n} {kind[1]}" for n, kind in enumerate(kinds))),
        "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET TimeZone = %L', "
        "current_database(), 'America/Lima'); END $$"])
    db.sql(f"INSERT INTO t SELECT n, {', '.join(kind[2] for kind in kinds)} FROM generate_series(1, 5) n")
    feed.wait_until_flowing()
    Verified(*feed.arguments, status=0)
    stop(feed)
    db.sql("UPDATE t SET c1 = 7.77 WHERE id = 1", "DELETE FROM t WHERE id = 2")
    feed.subscriber.sql("UPDATE t SET c1 = 1.3 WHERE id = 3", "INSERT INTO t (id) VALUES (3.5)")
    assert found(*feed.arguments) == [("t", "different", "3"), ("t", "extra", "3.5")]
    assert mend(feed.subscriber, *feed.arguments).total("behind") == 2


def test_a_value_that_the_target_could_not_hold_is_a_difference(db, sink, ends):
    db.sql("CREATE TABLE t (id text PRIMARY KEY, v text, n numeric)",
           "INSERT INTO t VALUES ('1', 'abcdef', 1), ('2', 'abc', 1e9), ('x', 'a', 1), ('4', 'a', 1)")
    sink.sql("CREATE TABLE t (id int PRIMARY KEY, v varchar(3), n numeric(3))",
             "INSERT INTO t VALUES (1, 'abc', 1), (2, 'abc', 999), (4, 'a', 1)")
    assert found(*ends) == [("t", "different", "1"), ("t", "different", "2"), ("t", "missing", "x")]


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_rows_that_repeat_are_counted(db, sink, ends, key):
    db.sql(f"CREATE TABLE t (id int {key}, v json)", "INSERT INTO t VALUES (1, '1'), (2, NULL), (3, '3')",
           *([] if key else ["INSERT INTO t VALUES (3, '3'), (3, '3')"]))
    sink.sql("CREATE TABLE t (id int, v json)",
             "INSERT INTO t VALUES (1, '1'), (1, '1'), (1, '1'), (2, NULL), (2, '2'), (3, '3')")
    assert [each[1:3] for each in found(*ends)] == \
        [("extra", "1"), ("extra", "1"), ("extra", "2")] + ([] if key else [("missing", "3")] * 2)
    mend(sink, *ends)
    assert sink.sql("SELECT t::text FROM t ORDER BY 1") == db.sql("SELECT t::text FROM t ORDER BY 1")


def test_names_are_matched_mapped_and_ignored(db, sink, ends):
    db.sql(ITEMS, TEN, "CREATE TABLE gone (id int)", "CREATE TABLE narrow (a int, b int)")
    sink.sql("CREATE SCHEMA dw", 'CREATE TABLE dw.goods (loaded date, "NOTE" text, price numeric, id int)',
             "INSERT INTO dw.goods SELECT now(), 'item ' || n, 0, n FROM generate_series(1, 10) n",
             "CREATE TABLE narrow (a int)")
    mapped = [*ends, "--map", "public.items=dw.goods"]
    tables = Verified(*mapped, "--ignore", "items.price", status=3).tables
    assert {name: (table["result"], table["findings"]) for name, table in tables.items()} == {
        "items": ("agree", []), "gone": ("differ", ["the target has no such table"]),
        "narrow": ("differ", ['the target has no column "b"'])}
    assert list(Verified(*mapped, "--ignore", "price", "--ignore", "b", "ITEMS", "public.narrow", status=0).tables) == \
        ["items", "narrow"]
    assert "is not among" in run("verify", *ends, "item", status=1).stderr
    assert "is not among" in run("verify", *ends, "--map", "item=goods", status=1).stderr
    assert "both be compared" in run("verify", *ends, "--map", "gone=narrow", status=1).stderr
    assert "itself" in run("verify", "-d", db.conninfo, "--target", db.conninfo, status=1).stderr
    assert "dbname=shop" in run("verify", "-d", db.conninfo, "--target", "shop", status=1).stderr
    for wrong in [["--map", "items"], ["--jobs", "0"], ["--subscription", "feed"]]:
        run("verify", *ends, *wrong, status=2)


PARTITIONED = """CREATE TABLE m (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
    CREATE TABLE m1 PARTITION OF m FOR VALUES FROM (0) TO (5);
    CREATE TABLE m2 (v text, id int NOT NULL); ALTER TABLE m ATTACH PARTITION m2 FOR VALUES FROM (5) TO (99)"""
LAYOUTS = {"partitioned": PARTITIONED, "one": "CREATE TABLE m (id int PRIMARY KEY, v text)",
           "apart": "CREATE TABLE m1 (id int PRIMARY KEY, v text); CREATE TABLE m2 (LIKE m1)"}


@pytest.mark.parametrize("via_root", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_partitions_are_found_under_either_name(db, sink, via_root, layout):
    db.sql(PARTITIONED, "INSERT INTO m SELECT n, 'v' FROM generate_series(1, 9) n")
    slot = db.slot(publication=f"FOR TABLE m WITH (publish_via_partition_root = {via_root})")
    db.sql("INSERT INTO m VALUES (10, 'on its way')")
    low, high = ("m1", "m2") if layout == "apart" else ("m", "m")
    sink.sql(LAYOUTS[layout], f"INSERT INTO {low} (id, v) SELECT n, 'v' FROM generate_series(1, 4) n",
             f"INSERT INTO {high} (id, v) VALUES (5, 'v'), (6, 'v'), (7, 'wrong'), (8, 'v'), (9, 'v')")
    result = Verified(*slot, "--target", sink.conninfo, "m")
    assert [each[1:] for each in result.found] == [("different", "7")]
    assert (result.total("rows"), result.total("behind")) == (10, 1)


def test_children_and_generated_columns_are_not_the_tables_own(subscribe):
    feed = subscribed(subscribe, """CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v int,
                                    twice int GENERATED ALWAYS AS (v * 2) STORED); CREATE TABLE kid () INHERITS (t)""",
                      "INSERT INTO t (v) VALUES (1), (2); INSERT INTO kid (id, v) VALUES (1, 1), (2, 2)")
    feed.subscriber.sql("DELETE FROM ONLY t WHERE id = 1", "UPDATE ONLY t SET v = 5")
    assert found(*feed.arguments) == [("t", "different", "2"), ("t", "missing", "1")]
    mend(feed.subscriber, *feed.arguments)


@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_a_stopped_subscriber_is_behind_and_its_damage_still_shows(subscribe, identity):
    feed = subscribed(subscribe, f"{ITEMS}; ALTER TABLE items REPLICA IDENTITY {identity}, ADD big text,"
                      "ALTER big SET STORAGE EXTERNAL", f"{TEN}; UPDATE items SET big = repeat('x', 5000)")
    stop(feed)
    feed.publisher.sql("UPDATE items SET price = price + 1 WHERE id <= 5", "UPDATE items SET price = 0 WHERE id = 1",
                       "DELETE FROM items WHERE id = 6", "UPDATE items SET id = 70 WHERE id = 7",
                       "INSERT INTO items VALUES (11), (12), (13)", "DELETE FROM items WHERE id = 13")
    assert Verified(*feed.arguments, status=0).total("behind") == 10
    feed.subscriber.sql("DELETE FROM items WHERE id = 2", "UPDATE items SET big = 'short' WHERE id = 3",
                        "UPDATE items SET note = 'wrong' WHERE id IN (4, 8)",
                        "INSERT INTO items VALUES (12, 1), (13, 1)")
    overwritten = [("items", "different", "4")] if identity == "FULL" else []
    assert found(*feed.arguments) == sorted(overwritten + [
        ("items", "missing", "2"), ("items", "different", "3"), ("items", "different", "8"), ("items", "extra", "12"),
        ("items", "extra", "13")])
    mend(feed.subscriber, *feed.arguments)
    feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    feed.wait_until_flowing()
    assert feed.subscriber.sql("TABLE items ORDER BY id") == feed.publisher.sql("TABLE items ORDER BY id")
    stop(feed)
    feed.publisher.sql("TRUNCATE items")
    assert Verified(*feed.arguments, status=0).total("behind") == 11


def test_rows_that_agree_for_now_and_will_stop_or_lose_a_pending_change(subscribe):
    feed = subscribed(subscribe, ITEMS, TEN)
    stop(feed)
    for end in feed.publisher, feed.subscriber:
        end.sql("INSERT INTO items VALUES (11, 1, 'copied by hand')")
    assert found(*feed.arguments) == [("items", "extra", "11")]
    feed.subscriber.sql("DELETE FROM items WHERE id = 1")
    feed.publisher.sql("UPDATE items SET note = 'first' WHERE id = 1", "UPDATE items SET id = -id WHERE id < 3")
    assert found(*feed.arguments) == [("items", "extra", "11"), ("items", "missing", "1")]
    assert "is not running" in mend(feed.subscriber, *feed.arguments).done.stderr
    feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    feed.wait_until_flowing()
    assert feed.subscriber.sql("TABLE items ORDER BY id") == feed.publisher.sql("TABLE items ORDER BY id")


def test_a_repair_puts_no_value_in_the_way_of_the_backlog(subscribe):
    feed = subscribed(subscribe, "CREATE TABLE t (id int PRIMARY KEY, e text UNIQUE)", "INSERT INTO t VALUES (1), (2)")
    stop(feed)
    feed.subscriber.sql("DELETE FROM t WHERE id = 1")
    feed.publisher.sql(*(f"UPDATE t SET e = '{e}' WHERE id = {id}" for id, e in ["2x", "2y", "1x"]))
    assert "ERROR" not in paste(feed.subscriber, repair_script(*feed.arguments))
    feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    feed.wait_until_flowing()
    mend(feed.subscriber, *feed.arguments)


def test_a_repair_follows_foreign_keys_and_cascades_to_no_row(db, sink, ends):
    for end in db, sink:
        end.sql("CREATE TABLE z (id int PRIMARY KEY)",
                "CREATE TABLE y (id int PRIMARY KEY, z int REFERENCES z ON DELETE CASCADE)",
                "CREATE TABLE x (id int PRIMARY KEY, y int REFERENCES y ON DELETE CASCADE)")
    db.sql("INSERT INTO z VALUES (1); INSERT INTO y VALUES (1, 1), (2, 1); INSERT INTO x VALUES (1, 1), (2, 2)")
    sink.sql("INSERT INTO z VALUES (2); INSERT INTO y VALUES (1, 2), (3, 2); INSERT INTO x VALUES (1, 1), (3, 3)")
    assert "ERROR" not in paste(sink, repair_script(*ends))
    Verified(*ends, status=0)


def test_partitions_with_other_bounds_or_of_the_targets_own(db, subscribe):
    feed = subscribed(subscribe, PARTITIONED, "INSERT INTO m VALUES (1, 'a'), (7, 'b')")
    sink = db.server.create_database()
    sink.sql(PARTITIONED.replace("(5)", "(9)"), "INSERT INTO m VALUES (1, 'a'), (7, 'b')")
    Verified("-d", db.conninfo, "--target", sink.conninfo, "m", status=0)
    Verified(*feed.arguments, status=0)
    db.sql("DROP TABLE m2")
    assert found(*feed.arguments) == [("m", "extra", "7")]
    Verified(*feed.arguments, "m1", status=0)


def test_keys_that_the_target_reads_as_one(db, sink, ends):
    db.sql("CREATE TABLE t (id text PRIMARY KEY)", "INSERT INTO t VALUES ('1'), ('01')")
    sink.sql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)")
    result = Verified(*ends, status=3)
    assert result.total("missing") == 1 and "id as integer" in result.tables["t"]["notes"][0]


def test_with_no_key_pending_rows_are_counted_and_a_lost_one_is_not_called_equal(subscribe):
    feed = subscribed(subscribe, "CREATE TABLE t (v int); ALTER TABLE t REPLICA IDENTITY FULL",
                      "INSERT INTO t VALUES (1), (1), (1), (2), (3)")
    stop(feed)
    feed.publisher.sql("INSERT INTO t VALUES (1), (4)", "UPDATE t SET v = 20 WHERE v = 2",
                       "UPDATE t SET v = 21 WHERE v = 20", "UPDATE t SET v = 40 WHERE v = 4")
    Verified(*feed.arguments, status=0)
    feed.subscriber.sql("DELETE FROM t WHERE ctid = (SELECT min(ctid) FROM t WHERE v = 1)")
    assert found(*feed.arguments) == [("t", "missing", "1")]
    mend(feed.subscriber, *feed.arguments)
    feed.publisher.sql("DELETE FROM t WHERE v = 40", "UPDATE t SET v = 30 WHERE v = 3")
    feed.subscriber.sql("DELETE FROM t WHERE v > 1")
    assert Verified(*feed.arguments, status=(1, 3)).tables["t"]["result"] != "agree"


def test_what_a_publication_leaves_out_is_not_repaired(subscribe):
    feed = subscribed(subscribe, ITEMS, TEN + "; DELETE FROM items WHERE id = 1",
                      publication="FOR ALL TABLES WITH (publish = 'insert, update')")
    result = Verified(*feed.arguments, status=1)
    assert result.total("unsettled") == 1 and "leaves out deletes" in result.done.stderr
    assert run("verify", *feed.arguments, "--format", "sql", status=1).stdout == ""


def test_a_table_that_is_not_followed_or_not_copied_yet_is_never_called_equal(db, subscribe):
    feed = subscribe(ITEMS, waits=False)
    assert "first copy" in run("verify", *feed.arguments, status=1).stderr
    feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    feed.wait_until_flowing()
    for end in db, feed.subscriber:
        end.sql("CREATE TABLE later (id int PRIMARY KEY)")
    assert "REFRESH PUBLICATION" in run("verify", *feed.arguments, status=3).stdout


def test_a_subscription_that_has_lost_its_slot_is_compared_without_it(subscribe):
    feed = subscribed(subscribe, ITEMS, TEN)
    stop(feed)
    feed.publisher.sql(f"SELECT pg_drop_replication_slot('{feed.slot[-1]}')", "DELETE FROM items WHERE id = 1")
    result = Verified(*feed.arguments)
    assert result.found == [("items", "extra", "1")] and "does not exist" in result.done.stderr


@pytest.mark.parametrize("obstacle", ["REVOKE SELECT ON items FROM {}", "ALTER TABLE items ENABLE ROW LEVEL SECURITY"])
@pytest.mark.parametrize("side", [0, 1])
def test_rows_that_the_role_cannot_see_are_an_error(db, sink, obstacle, side):
    role = f"{db.name}_reader"
    db.sql(f"CREATE ROLE {role} LOGIN")
    for end in db, sink:
        end.sql(ITEMS, "CREATE TABLE other (id int)", f"GRANT SELECT ON items, other TO {role}")
    ends = ["-d", f"{db.conninfo} user={role}", "--target", f"{sink.conninfo} user={role}"]
    Verified(*ends, status=0)
    (db, sink)[side].sql(obstacle.format(role))
    result = Verified(*ends, status=1)
    assert 'could not verify table "public.items"' in result.done.stderr
    assert [table["result"] for table in result.tables.values()] == ["unknown", "agree"]


def test_equal_rows_stay_on_their_servers_and_each_statement_reads_a_part(db, sink, ends):
    for end in db, sink:
        end.sql("CREATE TABLE t (id int PRIMARY KEY, v text) WITH (fillfactor = 10)",
                "INSERT INTO t SELECT n, repeat('x', 900) FROM generate_series(1, 10000) n",
                f"ALTER DATABASE {end.name} SET log_statement = 'all'")
    start = db.server.log.stat().st_size
    assert Verified(*ends, "--jobs", 2, status=0).total("rows") == 10000
    log = db.server.log.read_text()[start:]
    assert "COPY" not in log and log.count("hashtextextended") >= 4 and "transaction_read_only = on" in log
    sink.sql("DELETE FROM t WHERE id IN (1, 4096, 4097, 10000)")
    assert [each[2] for each in found(*ends, "--jobs", 3)] == ["1", "10000", "4096", "4097"]


def test_ctrl_c_ends_the_work_on_both_servers(db, sink, ends, background):
    db.sql("CREATE TABLE t (id int)")
    sink.sql("CREATE VIEW t AS SELECT 1 id FROM pg_sleep(100)")
    command = background("verify", *ends)
    working = "SELECT FROM pg_stat_activity WHERE application_name = 'cdcscope'"
    wait_until(lambda: db.sql(working + " AND wait_event = 'PgSleep'"))
    wait_until(lambda: "progress: public.t" in command.stderr())
    command.process.send_signal(signal.SIGINT)
    assert command.process.wait(10) == 1
    wait_until(lambda: not db.sql(working), timeout=10)


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_replica_of_a_server(db, plugin, tmp_path):
    db.sql(ITEMS, TEN, "CREATE SCHEMA s", "CREATE TABLE s.flags (up boolean, bits bit(2), n bigint)",
           "ALTER TABLE s.flags REPLICA IDENTITY FULL", "CREATE TABLE empty (id int PRIMARY KEY)",
           "INSERT INTO s.flags VALUES (true, '01', -5), (NULL, NULL, NULL)")
    ends = [*db.slot(plugin), "--target", tmp_path / "replica"]
    run("apply", *ends, "--snapshot")
    Verified(*ends, status=0)
    db.sql("UPDATE items SET note = NULL WHERE id = 1", "UPDATE s.flags SET up = false")
    shell(ends[-1], "UPDATE items SET price = '0.2' WHERE id = 2; DELETE FROM items WHERE id = 3;"
                    "INSERT INTO s_flags VALUES ('t', NULL, 'x'); UPDATE items SET note = X'00' WHERE id = 4")
    assert found(*ends) == [("flags", "extra", "t", "None", "x"), ("items", "different", "2"),
                            ("items", "different", "4"), ("items", "missing", "3")]
    shell(ends[-1], repair_script(*ends) * 2)
    assert Verified(*ends, status=0).total("behind") == 5
    db.sql("CREATE TABLE late (id int PRIMARY KEY)", "INSERT INTO late VALUES (1)", "ALTER TABLE items ADD more int")
    assert Verified(*ends, status=0).total("behind") == 6
    run("apply", *ends)
    assert Verified(*ends, status=0).total("behind") == 0
    shell(ends[-1], "DROP TABLE late")
    assert Verified(*ends, status=3).tables["late"]["findings"] == ["the target has no such table"]


def test_a_replica_of_a_changelog(tmp_path):
    source = tracked(tmp_path, """CREATE TABLE t (id INTEGER PRIMARY KEY, v);
                                  CREATE TABLE w (a TEXT COLLATE NOCASE, b, v, PRIMARY KEY (a, b)) WITHOUT ROWID""")
    shell(source, """INSERT INTO t VALUES (1, 1), (2, 0.1), (3, X'00ff'), (4, 'a' || char(0) || 'b'), (5, 9e999);
                     INSERT INTO w SELECT 'k', value, 1 FROM generate_series(1, 4500)""")
    ends = [source, "--target", tmp_path / "replica"]
    run("apply", *ends)
    assert Verified(*ends, status=0).total("rows") == 4505
    shell(source, "UPDATE t SET v = 1e100 WHERE id = 2; REPLACE INTO t VALUES (5, 'new'); INSERT INTO t VALUES (6, 1)")
    shell(ends[-1], "UPDATE t SET v = 1.0 WHERE id = 1; UPDATE t SET v = 'a' WHERE id = 4; DELETE FROM t WHERE id = 3;"
                    "UPDATE w SET v = '1' WHERE b = 4400")
    assert found(*ends) == [("t", "different", "1"), ("t", "different", "4"), ("t", "missing", "3"),
                            ("w", "different", "k", "4400")]
    shell(ends[-1], repair_script(*ends))
    assert Verified(*ends, status=0).total("behind") == 3
    run("apply", *ends)
    assert query(ends[-1], "SELECT id, quote(v) FROM t ORDER BY id") == query(source, "SELECT id, quote(v) FROM t")


def test_a_plain_file_and_a_server_either_way(db, tmp_path):
    file = tmp_path / "plain.db"
    shell(file, "CREATE TABLE Items (ID INTEGER PRIMARY KEY, price DECIMAL, ok BOOLEAN);"
                "INSERT INTO Items VALUES (1, 1.5, 1), (2, 2, 0)")
    db.sql("CREATE TABLE items (id int PRIMARY KEY, price numeric(5,2), ok boolean)",
           "INSERT INTO items VALUES (1, 1.5, true), (2, 2, false)")
    forth, back = ["-d", db.conninfo, "--target", file], [file, "--target", db.conninfo]
    assert "no stream" in Verified(*forth, status=0).done.stderr
    Verified(*back, status=0)
    db.sql("UPDATE items SET ok = true")
    assert found(*forth) == [("items", "different", "2")]
    mend(db, *back)


def test_from_a_stopped_subscriber_to_proven_agreement_as_the_manual_has_it(subscribe):
    feed = subscribed(subscribe, ITEMS, TEN)
    feed.subscriber.sql("INSERT INTO items VALUES (11, 30.00, 'local')", "UPDATE items SET price = 30.00 WHERE id = 3")
    feed.publisher.sql("INSERT INTO items VALUES (11, 0.30, 'remote'), (12, 1, 'with it')")
    page = (ROOT / "docs/debugging.md").read_text()
    commands = re.search(r"## From stopped to proven\n.*?```sh\n(.*?)```", page, re.S)[1].splitlines()
    assert len(commands) == 3
    for command, status in zip(commands, [0, 3, 0]):
        own, _, psql = command.partition(" | ")
        names = {"replica": feed.subscriber.conninfo, "shop_sub": "feed"}
        output = run(*(names.get(word, word) for word in shlex.split(own)[1:]), status=status).stdout
        if psql:
            feed.subscriber.psql(input=output.encode())
    assert "agree" in output
    feed.wait_until_flowing()
    assert feed.subscriber.sql("TABLE items ORDER BY id") == feed.publisher.sql("TABLE items ORDER BY id")
