"""Values at their limits, recall, filters and the output formats, on a slot."""


import pytest

from program import changes, dump, of_type, run
from slot_tools import ITEMS, each_plugin, ids, insert


def recalled(source, *options):
    return [change.get("recalled") for change in changes(dump(*source, "--recall", *options)) if change["op"] != "c"]


@each_plugin
def test_recall_forgets_after_a_change_of_columns_and_needs_a_key(db, plugin):
    db.sql(ITEMS, "CREATE TABLE keyless (id integer, note text)")
    source = db.slot(plugin, publication="FOR TABLE items")
    db.sql("INSERT INTO items VALUES (1, 'a')", "UPDATE items SET note = 'b'",
           "ALTER TABLE items ALTER note TYPE varchar USING 'rewritten'", "UPDATE items SET note = 'c'",
           "DELETE FROM items", "INSERT INTO keyless VALUES (1, 'a')", "UPDATE keyless SET note = 'b'")
    assert recalled(source) == [{"id": "1", "note": "a"}, None, {"note": "c"}] + [None] * (plugin != "pgoutput")


def test_recall_is_off_where_the_publication_leaves_out_an_operation(db):
    db.sql(ITEMS)
    source = db.slot(publication="FOR ALL TABLES WITH (publish = 'insert, delete')")
    db.sql("INSERT INTO items VALUES (1, 'a')", "UPDATE items SET note = 'b'", "DELETE FROM items")
    assert recalled(source) == [None]


def test_old_key_is_not_taken_for_a_full_row_because_of_todays_catalog(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    db.sql("INSERT INTO items VALUES (1, 'a')", "DELETE FROM items", "ALTER TABLE items REPLICA IDENTITY FULL")
    deletion = changes(dump(*source))[1]
    assert (deletion["before"], deletion["probably_null"]) == ({"id": "1"}, ["note"])


@each_plugin
def test_generated_columns_are_never_a_false_null_and_never_written(db, plugin):
    kind = "VIRTUAL" if db.server.version >= 18 else "STORED"
    table = ("CREATE TABLE t (id integer PRIMARY KEY, serial integer GENERATED ALWAYS AS IDENTITY, n integer, "
             f"twice integer GENERATED ALWAYS AS (n * 2) {kind})")
    copy = db.server.create_database()
    db.sql(table)
    copy.sql(table)
    source = db.slot(plugin)
    db.sql("INSERT INTO t (id, n) VALUES (1, 2)", "UPDATE t SET n = 3")
    sent = plugin == "test_decoding" and kind == "STORED"
    assert changes(dump(*source))[0]["after"].get("twice", "absent") == ("4" if sent else "absent")
    copy.psql(input=run("dump", *source, "--format", "sql").stdout.encode())
    assert copy.sql("TABLE t") == [(1, 1, 3, 6)]


@each_plugin
@pytest.mark.parametrize("setup, steps", [
    (["CREATE TABLE t (id integer)", "ALTER TABLE t REPLICA IDENTITY FULL", "INSERT INTO t VALUES (1), (1)"],
     ["INSERT INTO t VALUES (2)", "DELETE FROM t WHERE ctid = '(0,1)'", "ALTER TABLE t ADD PRIMARY KEY (id)"]),
    (["CREATE TABLE t (id integer PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, n integer)",
      "ALTER TABLE t REPLICA IDENTITY FULL", "INSERT INTO t VALUES (1, 10), (2, 20)"], ["UPDATE t SET id = id + 1"]),
    (["CREATE TABLE t (id integer PRIMARY KEY, n integer)", "CREATE TABLE child (PRIMARY KEY (id)) INHERITS (t)",
      "INSERT INTO t VALUES (1, 1), (2, 2)", "INSERT INTO child VALUES (1, 1), (2, 2)"],
     ["UPDATE ONLY t SET n = 5 WHERE id = 1", "DELETE FROM ONLY t WHERE id = 2", "TRUNCATE ONLY t"]),
    (["CREATE TABLE t (id integer PRIMARY KEY, n integer) PARTITION BY RANGE (id)",
      "CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5)", "CREATE TABLE high PARTITION OF t DEFAULT"],
     ["INSERT INTO t VALUES (9, 9)", "TRUNCATE t", "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)",
      "UPDATE t SET id = id * 2, n = 0 WHERE id > 1", "DELETE FROM t WHERE id = 1"]),
], ids=["key added later", "deferred key", "inheritance", "partitions"])
def test_sql_touches_only_the_row_that_changed(db, plugin, setup, steps, tmp_path):
    copy = db.server.create_database()
    db.sql(*setup)
    copy.sql(*setup)
    source = db.slot(plugin, publication="FOR ALL TABLES WITH (publish_via_partition_root)")
    db.sql(*steps)
    run("record", *source, "-o", tmp_path / "recording")
    copy.psql(input=run("dump", tmp_path / "recording", "--format", "sql").stdout.encode())
    assert sorted(copy.sql("TABLE t")) == sorted(db.sql("TABLE t")) != []


@each_plugin
def test_widest_table_large_value_and_deep_json(db, plugin):
    db.sql(f"CREATE TABLE wide ({', '.join(f'c{n} boolean' for n in range(1600))})", "CREATE TABLE empty ()",
           "CREATE TABLE docs (body text, doc json)")
    source = db.slot(plugin)
    nested = "[" * 5000 + "]" * 5000
    db.sql("INSERT INTO wide (c1599) VALUES (true)", "INSERT INTO empty DEFAULT VALUES",
           f"INSERT INTO docs VALUES (repeat('0123456789', 5000000), '{nested}')")
    wide, empty, large = (change["after"] for change in changes(dump(*source)))
    assert (len(wide), wide["c1599"], empty) == (1600, "t", {})
    assert large == {"body": "0123456789" * 5000000, "doc": nested}


@each_plugin
def test_bytes_that_are_not_utf8_are_kept_and_send_no_escape(db, plugin):
    raw = db.server.create_database("ENCODING SQL_ASCII")
    raw.sql(ITEMS)
    source = raw.slot(plugin)
    raw.sql(r"INSERT INTO items VALUES (1, E'caf\xe9\x1b[2J')")
    assert changes(dump(*source))[0]["invalid_utf8"]["after"] == {"note": b"caf\xe9\x1b[2J".hex()}
    assert "\x1b" not in run("dump", *source).stdout


def test_name_that_the_catalog_cannot_be_asked_for_does_not_end_the_stream(db):
    raw = db.server.create_database("ENCODING SQL_ASCII")
    source = raw.slot("test_decoding")
    raw.psql("-c", "SET client_encoding = SQL_ASCII", "-f", "-",
             input=b'CREATE TABLE "caf\xe9" (id integer PRIMARY KEY); INSERT INTO "caf\xe9" VALUES (1);')
    assert changes(dump(*source))[0]["key"] == ["id"]


@each_plugin
def test_origin_of_a_replicated_transaction(db, plugin):
    db.sql(ITEMS, f"SELECT pg_replication_origin_create('{db.name}')")
    source = db.slot(plugin)
    db.sql(f"SELECT pg_replication_origin_session_setup('{db.name}')")
    insert(db, 1)
    db.sql("SELECT pg_replication_origin_session_reset()", f"SELECT pg_replication_origin_drop('{db.name}')")
    events = dump(*source)
    assert ids(events) == [1]
    assert [event["name"] for event in of_type(events, "origin")] == [db.name] * (plugin == "pgoutput")


@each_plugin
def test_filter(db, plugin):
    db.sql("CREATE TABLE orders (id integer PRIMARY KEY, status text, amount numeric)", ITEMS,
           "INSERT INTO orders VALUES (9, 'old', 1)")
    source = db.slot(plugin)
    db.sql("INSERT INTO orders VALUES (1, 'new', 1000), (2, 'on hold', 1000.000000000000000001)",
           "UPDATE orders SET status = 'paid' WHERE id = 1; INSERT INTO items VALUES (3, 'Ёжик')",
           "UPDATE orders SET amount = 5 WHERE id = 2", "UPDATE orders SET amount = 2 WHERE id = 9",
           "DELETE FROM orders WHERE id = 1", "TRUNCATE items")
    rows = changes(dump(*source))
    for expression, expected in {
        "table:orders op:u,d": [1, 2, 9, 1], "table:public.it*": [3], "!table:orders": [3], "amount>1000": [2],
        'status="on hold"': [2, 2], "status=new,paid": [1, 1], "status~^p.*d$": [1], "ёжик": [3], "changed:status": [1],
        f"xid:{rows[2]['xid']}": [1, 3], f"lsn>{rows[5]['lsn']}": [1], "since:10m op:d": [1], "until:10m": [],
    }.items():
        assert ids(dump(*source, "--filter", expression)) == expected, expression
    assert [event["type"] for event in dump(*source, "--filter", "is:truncate")] == ["begin", "truncate", "commit"]
    assert "could not judge 1 row" in run("dump", *source, "--filter", "changed:status").stderr
    assert "    op:u,x\n         ^" in run("dump", *source, "--filter", "op:u,x", status=2).stderr
