"""Schema events that rows alone reveal, as in a capture, and the verdicts on a backlog."""

import pytest

from program import dump, json_lines, of_type, run, wait_until
from slot_tools import ITEMS, each_plugin, follow, insert, received, walsenders

# Each step, and what pgoutput and test_decoding can tell of it: (kind, from, to[, inferred]).
SAME = object()
MIGRATION = [
    ("RENAME TO things", [("rename_table", "items", "things")], []),
    ("ADD email varchar(20)", [("add_column", None, "character varying(20)")],
     [("add_column", None, "character varying")]),
    ("ADD score integer DEFAULT 0", [("add_column", None, "integer")], SAME),
    ("ALTER email TYPE varchar(40)", [("alter_type", "character varying(20)", "character varying(40)")], []),
    ("ALTER score TYPE bigint", [("alter_type", "integer", "bigint")], SAME),
    ("RENAME note TO remark", [("rename_column", "note", "remark", True)], SAME),
    ("DROP email", [("drop_column", "character varying(40)", None)], [("drop_column", "character varying", None)]),
    ("ALTER score SET DEFAULT 1", [], []),
    ("ADD tags text[], ADD seen timestamptz",
     [("add_column", None, "text[]"), ("add_column", None, "timestamp with time zone")], SAME),
    ("REPLICA IDENTITY FULL", [("replica_identity", "default", "full")], []),
    ("DROP tags, ADD tags text[]", [("drop_column", "text[]", None), ("add_column", None, "text[]")], []),
    ("REPLICA IDENTITY DEFAULT", [("replica_identity", "full", "default")], []),
    ("DROP tags, ADD done boolean", [("drop_column", "text[]", None, True), ("add_column", None, "boolean", True)],
     SAME),
    ("RENAME id TO number", [("rename_column", "id", "number", True)], SAME),
    ("DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (number, score)",
     [("replica_identity", "default (number)", "default (number, score)")], []),

]


def schema(source):
    return json_lines(run("schema", *source, "--format", "json").stdout)


def summary(event):
    return [(change["kind"], change.get("from"), change.get("to"), *[True] * change.get("inferred", False))
            for change in event["changes"]]


@each_plugin
@pytest.mark.parametrize("one_transaction", [False, True])
def test_migration(db, plugin, one_transaction, tmp_path):
    db.sql(ITEMS)
    source = db.slot(plugin)
    statements = ["INSERT INTO items VALUES (0)", "UPDATE items SET note = note"]
    column = "note"
    for number, (step, *_) in enumerate(MIGRATION, 1):
        table = "items" if number == 1 else "things"
        column = "remark" if "remark" in step else column
        statements += [f"ALTER TABLE {table} {step}", f"UPDATE things SET {column} = 'step {number}'"]
    db.sql(*([";".join(statements)] if one_transaction else statements))
    expected = [exact if plugin == "pgoutput" or textual is SAME else textual for _, exact, textual in MIGRATION]
    (tmp_path / "capture").write_bytes(received(db, source))
    source = [tmp_path / "capture"]
    events = schema(source)
    found = [summary(event) for event in events]
    assert found == [changes for changes in expected if changes]
    assert events == of_type(dump(*source), "schema")
    text = run("schema", *source).stdout
    assert "rename column note to remark (inferred)" in text and "silently wrong" in text
    assert ("column list" in text) == (plugin == "pgoutput")


@each_plugin
@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_what_changes_no_definition_gives_no_event(db, plugin, background, identity):
    db.sql(ITEMS, f"ALTER TABLE items REPLICA IDENTITY {identity}")
    source = db.slot(plugin)
    reader = follow(background, source)
    steps = ["SELECT", "ANALYZE items", "GRANT SELECT ON items TO PUBLIC",
             "TRUNCATE items", "VACUUM FULL items", "COMMENT ON TABLE items IS 'stock'", "reconnect"]
    for number, step in enumerate(steps):
        db.sql(f"SELECT pg_terminate_backend({walsenders(db)[0]})" if step == "reconnect" else step,
               f"INSERT INTO items VALUES ({number})", "UPDATE items SET note = 'x'", "DELETE FROM items")
        reader.wait_for_changes(3 * number + 3)
    assert of_type(reader.events(), "schema") == [] == schema(source)


@each_plugin
def test_while_attached_the_catalog_reveals_a_new_key_and_a_new_name(db, plugin, background):
    db.sql(ITEMS)
    reader = follow(background, db.slot(plugin))
    insert(db, 1)
    reader.wait_for_changes(1)
    db.sql("UPDATE items SET note = ''", "ALTER TABLE items DROP CONSTRAINT items_pkey, ADD PRIMARY KEY (id, note)",
           "INSERT INTO items VALUES (2, '')")
    reader.wait_for_changes(3)
    db.sql("ALTER TABLE items RENAME TO things", "INSERT INTO things VALUES (3, '')")
    assert reader.wait_for_changes(4)[2]["key"] == ["id", "note"]
    assert [summary(event)[-1][:3] for event in of_type(reader.events(), "schema")] == [
        ("alter_constraint", "PRIMARY KEY (id)", "PRIMARY KEY (id, note)"), ("rename_table", "items", "things")]


@pytest.mark.parametrize("step, subscriber, registry", [
    ("ADD extra text", "stops", "both"), ("DROP label", "may stop", "depends"),
    ("RENAME label TO title", "stops", "breaking"), ("RENAME TO u", "stops", "breaking"),
    ("ALTER n TYPE bigint", "may stop", "backward"), ("ALTER big TYPE integer", "continues", "forward"),
    ("ALTER memo TYPE jsonb USING NULL", "continues", "both"), ("ALTER label TYPE varchar(20)", "may stop", "both"),
    ("ALTER n TYPE text", "may stop", "breaking"), ("ALTER label TYPE bytea USING NULL", "may stop", "both"),
    ("ALTER price TYPE numeric(10,3)", "may stop", "breaking"), ("REPLICA IDENTITY FULL", "continues", "both"),
    ("ALTER n TYPE bigint, ALTER big TYPE integer", "may stop", "breaking")])
def test_verdicts(db, step, subscriber, registry):
    db.sql("CREATE TABLE t (id integer PRIMARY KEY, n integer, big bigint, label varchar(9), memo text, "
           "price numeric(10,2))")
    source = db.slot()
    db.sql("INSERT INTO t VALUES (1)", f"ALTER TABLE t {step}",
           f"INSERT INTO {'u' if 'TO u' in step else 't'} VALUES (2)")
    event, = schema(source)
    assert (event["subscriber"]["verdict"], event["registry"]["verdict"]) == (subscriber, registry)


def test_real_subscriber_stops_as_told_and_goes_on_after_the_statements(new_server):
    server = new_server(wal_retrieve_retry_interval="50ms")
    db, subscriber = server.create_database(), server.create_database()
    db.sql(ITEMS)
    source = db.slot()
    db.slot(name="sub")
    subscriber.sql(ITEMS, f"CREATE SUBSCRIPTION sub CONNECTION '{db.conninfo}' PUBLICATION pub "
                   "WITH (create_slot = false, copy_data = false)")
    insert(db, 0)
    steps = [("ADD \"Odd name\" numeric(4,1)", "items", "missing replicated column"),
             ("RENAME note TO remark", "items", '"remark"'), ("RENAME TO things", "things", '"public.things" does not')]
    for number, (step, table, complaint) in enumerate(steps, 1):
        db.sql(f"ALTER TABLE items {step}", f"INSERT INTO {table} VALUES ({number})")
        verdict = schema(source)[-1]["subscriber"]
        assert verdict["verdict"] == "stops"
        wait_until(lambda: complaint in server.log.read_text())
        subscriber.sql(*verdict["sql"])
        wait_until(lambda: subscriber.sql(f"SELECT FROM {table} WHERE id = {number}"))


def test_a_column_that_may_have_been_renamed_and_retyped_is_never_dropped(db, tmp_path):
    db.sql("CREATE TABLE t (id integer PRIMARY KEY, price integer)")
    source = db.slot()
    db.sql("INSERT INTO t VALUES (1, 5)", "ALTER TABLE t RENAME price TO cost", "ALTER TABLE t ALTER cost TYPE bigint",
           "ALTER TABLE t ADD sku text", "INSERT INTO t VALUES (2, 6)")
    assert not any("DROP" in statement for statement in schema(source)[0]["subscriber"]["sql"])
    (tmp_path / "capture").write_bytes(received(db, source))
    event, = schema([tmp_path / "capture"])
    assert (event["source"], event["subscriber"]["sql"]) == ("inference", [])
