"""DDL as the catalog tells of it, with nothing installed and no row after it."""

import os

import pytest

from program import dump, json_lines, of_type, run, wait_until
from random_ddl import SETUP, Migrator
from slot_tools import ITEMS, each_plugin, follow, insert, wait_until_streaming

SEEDS = range(int(os.environ.get("SEEDS", 1)))


def steps(reader, count=0):
    wait_until(lambda: len(of_type(reader.events(), "schema")) >= count,
               lambda: reader.stderr() + str([brief(each) for each in of_type(reader.events(), "schema")][-3:]))
    return of_type(reader.events(), "schema")


def brief(event):
    return event["table"], [change["kind"] for change in event["changes"]]


def commit(db, statement):
    """Gives the transaction's xid."""
    return db.value(f"{statement}; SELECT txid_current()")


def attach(db, background, plugin):
    """As a role that may do no more than replicate."""
    db.sql(f"CREATE ROLE {db.name}_reader LOGIN REPLICATION")
    source = db.slot(plugin)
    source[1] += f" user={db.name}_reader"
    reader = follow(background, source, *["--publication", "pub"] * (plugin == "pgoutput"))
    wait_until_streaming(db)
    return reader


def backlog(source, *options, **expectations):
    return json_lines(run("schema", *source, "--format", "json", *options, **expectations).stdout)


@each_plugin
@pytest.mark.parametrize("seed", SEEDS)
def test_each_statement_shows_once_at_its_xid(db, background, plugin, seed):
    db.sql("CREATE PUBLICATION pub FOR ALL TABLES", *SETUP)
    reader = attach(db, background, plugin)
    migrator = Migrator(f"{seed} {plugin}", db.server.version)
    for count in range(1, 61):
        statement, table, kinds = migrator.step()
        xid = commit(db, statement)
        event, = steps(reader, count)[count - 1:]
        assert (brief(event), event["xid"], event["source"]) == ((table, kinds), xid, "catalog"), statement


def definitions(db):
    """By the server's own account."""
    found = {}
    for oid, schema, table, column, kind, not_null, default in db.sql(
            "SELECT c.oid, relnamespace::regnamespace::text, relname, attname, format_type(atttypid, atttypmod), "
            "attnotnull, 'DEFAULT ' || pg_get_expr(adbin, adrelid) FROM pg_class c "
            "JOIN pg_attribute ON attrelid = c.oid "
            "LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) WHERE c.oid >= 16384 AND relkind = 'r' "
            "AND NOT relispartition AND relname ~ '^t' AND attnum > 0 AND NOT attisdropped ORDER BY attnum"):
        rules = db.sql(f"SELECT conname FROM pg_constraint WHERE conrelid = {oid} AND contype <> 'n' UNION "
                       f"SELECT relname FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE indrelid = {oid}")
        found.setdefault(oid, (schema, table, {name for name, in rules}, []))[3].append(
            (column, kind, not_null, default if column != "id" else None))
    return found


def stated(definition):
    return (definition["schema"], definition["table"],
            {part["name"] for part in definition["parts"] if part["kind"] in ("constraint", "index")},
            [(each["name"], each["type"], each.get("not_null", False), each.get("default") if each["name"] != "id"
              else None)
             for each in definition["columns"]])


@each_plugin
@pytest.mark.parametrize("together", [False, True], ids=["quickly", "in one transaction"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_steps_add_up_to_the_net_change(db, background, plugin, together, seed):
    db.sql("CREATE PUBLICATION pub FOR ALL TABLES", *SETUP)
    migrator = Migrator(seed, db.server.version)
    db.sql(*(migrator.step()[0] for _ in range(30)))
    tables = definitions(db)
    reader = attach(db, background, plugin)
    statements = [migrator.step()[0] for _ in range(80)]
    first = db.value("SELECT txid_current()")
    db.sql(*([";".join(statements)] if together else statements))
    last = commit(db, "CREATE TABLE finish ()")
    wait_until(lambda: ("finish", ["create_table"]) in map(brief, steps(reader)))
    for event in steps(reader):
        before, after = event["definitions"].values()
        assert first <= event["first_xid"] <= event["last_xid"] <= last, brief(event)
        if event["table"].startswith("t"):
            assert tables.pop(after["oid"], None) == (None if before.get("absent") else stated(before))
            tables.update({} if after.get("absent") else {after["oid"]: stated(after)})
    assert tables == definitions(db)


@each_plugin
def test_maintenance_gives_no_event(db, background, plugin):
    db.sql(ITEMS, "CREATE INDEX ON items (note)", "ALTER TABLE items ADD filled integer DEFAULT 1")
    reader = attach(db, background, plugin)
    for count, statement in enumerate(
            ["ANALYZE", "VACUUM FULL items", "GRANT ALL ON items TO PUBLIC", "GRANT SELECT (note) ON items TO PUBLIC",
             "TRUNCATE items", "CREATE TEMPORARY TABLE scratch (id integer PRIMARY KEY)", "REINDEX TABLE items",
             "REINDEX TABLE CONCURRENTLY items", "CLUSTER items USING items_pkey", "COMMENT ON TABLE items IS 'x'"], 1):
        db.sql(statement, f"CREATE TABLE mark{count} ()")
        assert brief(steps(reader, count)[count - 1]) == (f"mark{count}", ["create_table"]), statement
    assert len(steps(reader)) == count


@each_plugin
def test_rows_that_change_without_being_sent_are_told_of(db, background, plugin):
    db.sql(ITEMS, "INSERT INTO items VALUES (1, 'a')")
    reader = attach(db, background, plugin)
    for count, (statement, rewrites, fills) in enumerate([
            ("ADD plain integer", False, False), ("ADD constant integer DEFAULT 1", False, True),
            ("ADD varying float DEFAULT random()", False, True), ("ALTER plain TYPE bigint", True, False),
            ("ALTER note TYPE text USING upper(note)", True, False), ("ALTER note TYPE varchar", False, False),
            ("ALTER plain SET DEFAULT 7; CLUSTER items USING items_pkey", False, False)], 1):
        db.sql(f"ALTER TABLE items {statement}")
        event = steps(reader, count)[-1]
        assert (event.get("rewrites_rows", False), event.get("fills_rows", False)) == (rewrites, fills), statement


@each_plugin
def test_a_step_and_the_row_after_it_give_one_event_before_that_row(db, background, plugin):
    db.sql(ITEMS)
    reader = attach(db, background, plugin)
    insert(db, 1)
    xid = commit(db, "INSERT INTO items VALUES (2); ALTER TABLE items ADD phone text, DROP note; "
                 "INSERT INTO items VALUES (3)")
    db.sql("CREATE TABLE finish ()")
    event, _ = steps(reader, 2)
    assert (sorted(brief(event)[1]), event["xid"], event["source"]) == (["add_column", "drop_column"], xid, "catalog")
    assert [each["type"] for each in reader.events() if each.get("xid") == xid] == [
        "begin", "change", "schema", "change", "commit"]


def test_looking_neither_waits_for_a_lock_nor_holds_one_up(db, background):
    db.sql(ITEMS, "CREATE TABLE busy (n integer DEFAULT 1 CHECK (n > 0))", "CREATE INDEX ON busy ((n + 1)) WHERE n > 2")
    source = db.slot()
    with db.connect().cursor() as migration:
        migration.execute("BEGIN; LOCK busy")
        reader = follow(background, source)
        wait_until_streaming(db)
        db.sql("SET lock_timeout = '1ms'", "ALTER TABLE items ADD price numeric CHECK (price > 0)")
        assert brief(steps(reader, 1)[0]) == ("items", ["add_column", "add_constraint"])
        migration.execute("ALTER TABLE busy ADD m integer; COMMIT")
    assert brief(steps(reader, 2)[1]) == ("busy", ["add_column"])


@each_plugin
def test_a_backlog_shows_what_the_catalog_proves(db, plugin):
    db.sql(ITEMS, "ALTER TABLE items ADD fax text")
    source = db.slot(plugin)
    insert(db, 1)
    expected = [(commit(db, statement), (table, kinds)) for statement, table, kinds in [
        ("ALTER TABLE items DROP fax", "items", ["drop_column"]),
        ("ALTER TABLE items ADD phone text", "items", ["add_column"]),
        ("ALTER TABLE items RENAME note TO remark", "items", ["rename_column"]),
        ("CREATE INDEX by_id ON items (id DESC)", "items", ["add_index"]),
        ("CREATE TABLE more (id integer)", "more", ["create_table"])]]
    insert(db, 2)
    events = backlog(source)
    assert [(event["xid"], brief(event)) for event in events] == expected
    assert {event["source"] for event in events} == {"catalog"}


def test_the_column_that_stopped_a_consumer_shows_though_the_last_old_row_is_confirmed(db):
    db.sql(ITEMS)
    source = db.slot()
    insert(db, 1)
    xid = commit(db, "ALTER TABLE items ADD price numeric")
    db.sql(f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())")
    insert(db, 2)
    event, = backlog(source)
    assert (brief(event), event["last_xid"]) == (("items", ["add_column"]), xid)


@each_plugin
def test_recordings_and_json_keep_the_events(db, background, plugin, tmp_path):
    db.sql("CREATE PUBLICATION pub FOR ALL TABLES", *SETUP)
    reader = attach(db, background, plugin)
    recorder = background("record", "-d", db.conninfo, "--temporary", "--plugin", plugin, "--follow", "-o",
                          tmp_path / "steps.cdc", *["--publication", "pub"] * (plugin == "pgoutput"))
    wait_until_streaming(db, 2)
    migrator = Migrator(plugin, db.server.version)

    def recorded():
        return [{**each, "lsn": None} for each in of_type(dump(tmp_path / "steps.cdc"), "schema")]
    for count in range(1, 16):
        db.sql(migrator.step()[0])
        steps(reader, count)
        wait_until(lambda: len(recorded()) == count, recorder.stderr)
    assert recorded() == [{**each, "lsn": None} for each in steps(reader)]
    assert of_type(dump(reader.output), "schema") == steps(reader)


@pytest.mark.parametrize("statement, status", [
    ("ALTER TABLE items ADD price numeric", 3), ("ALTER TABLE items ALTER note SET NOT NULL", 3),
    ("ALTER TABLE items RENAME note TO remark", 3), ("CREATE INDEX ON items (note)", 0), ("ANALYZE", 0)])
def test_fail_on_breaking(db, statement, status):
    db.sql(ITEMS)
    source = db.slot()
    db.sql(statement)
    run("schema", *source, "--fail-on", "breaking", status=status)
    run("schema", *source)


# The step, a write that shows what it does, and the verdicts without and with the subscriber's table.
VERDICTS = [
    ("ALTER TABLE t ADD extra text", "INSERT INTO t (id, needed) VALUES (2, 1)", "stops", True),
    ("ALTER TABLE t DROP mood", "INSERT INTO t (id, needed) VALUES (2, 1)", "continues", False),
    ("ALTER TABLE t DROP needed", "INSERT INTO t (id) VALUES (2)", "stops", True),
    ("ALTER TABLE t RENAME label TO title", "UPDATE t SET n = 2", "stops", True),
    ("ALTER TABLE t RENAME TO u", "UPDATE u SET n = 2", "stops", True),
    ("CREATE SCHEMA annex; ALTER TABLE t SET SCHEMA annex", "UPDATE annex.t SET n = 2", "stops", True),
    ("ALTER TABLE t ALTER n TYPE bigint", "UPDATE t SET n = 5000000000", "may stop", True),
    ("ALTER TABLE t ALTER n TYPE smallint", "UPDATE t SET n = 32767", "continues", False),
    ("ALTER TABLE t ALTER label TYPE varchar(20)", "UPDATE t SET label = repeat('x', 20)", "may stop", True),
    ("ALTER TABLE t ALTER n SET DEFAULT 3", "INSERT INTO t (id, needed) VALUES (2, 1)", "continues", False),
    ("ALTER TABLE t ALTER n SET NOT NULL", "UPDATE t SET n = 2", "continues", False),
    ("ALTER TABLE t ALTER needed DROP NOT NULL", "UPDATE t SET needed = NULL", "may stop", True),
    ("ALTER TABLE t ADD CHECK (n < 9)", "UPDATE t SET n = 2", "continues", False),
    ("ALTER TABLE t DROP CONSTRAINT positive", "UPDATE t SET n = -1", "may stop", True),
    ("ALTER TABLE t DROP CONSTRAINT to_marks", "UPDATE t SET mark = 99", "continues", False),
    ("CREATE INDEX ON t (n)", "UPDATE t SET n = 2", "continues", False),
    ("DROP INDEX one_label", "INSERT INTO t (id, needed, label) VALUES (2, 1, 'a')", "may stop", True),
    ("ALTER TYPE mood ADD VALUE 'sad'", "UPDATE t SET mood = 'sad'", "may stop", True),
    ("ALTER TABLE p1 REPLICA IDENTITY FULL", "INSERT INTO p VALUES (1); DELETE FROM p", "continues", False),
    ("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (needed)", "UPDATE t SET n = 2", "may stop", True),
    ("CREATE TABLE u (id integer)", "INSERT INTO u VALUES (1)", "stops", True),
    ("ALTER TABLE t ALTER twice DROP EXPRESSION", "UPDATE t SET n = 2", "stops", True),
    ("DROP TABLE t", "SELECT", "continues", False),
    ("CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)", "INSERT INTO p VALUES (2)", "may stop", True),
    ("ALTER TABLE p DETACH PARTITION p1", "INSERT INTO p1 VALUES (1)", "continues", False),
]


@pytest.mark.parametrize("statement, write, verdict, stops", VERDICTS, ids=[each[0] for each in VERDICTS])
def test_verdicts_hold_for_a_real_subscriber(db, subscribe, background, statement, write, verdict, stops):
    feed = subscribe(
        "CREATE TYPE mood AS ENUM ('fine'); CREATE TABLE t (id integer PRIMARY KEY, needed integer NOT NULL, "
        "n integer CONSTRAINT positive CHECK (n > 0), label varchar(9), mood mood, "
        "twice integer GENERATED ALWAYS AS (id * 2) STORED, "
        "mark integer CONSTRAINT to_marks REFERENCES marks); CREATE UNIQUE INDEX one_label ON t (label); "
        "CREATE TABLE p (id integer) PARTITION BY LIST (id); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1)")
    db.sql("INSERT INTO t VALUES (1, 1, 1, 'a')")
    feed.wait_until_flowing()
    reader = follow(background, db.slot(name=f"{db.name}_own"))
    wait_until_streaming(db)
    log = feed.subscriber.server.log
    start = len(log.read_text())
    db.sql(statement)
    assert steps(reader, 1)[0]["subscriber"]["verdict"] == verdict
    db.sql(write)
    mark = db.value("INSERT INTO marks DEFAULT VALUES RETURNING id")
    wait_until(lambda: "ERROR" in log.read_text()[start:]
               or feed.subscriber.sql(f"SELECT FROM marks WHERE id = {mark}"))
    assert ("ERROR" in log.read_text()[start:]) == stops


def test_with_a_subscription_its_real_table_is_judged(db, subscribe):
    feed = subscribe(ITEMS)
    feed.subscriber.sql("ALTER SUBSCRIPTION feed DISABLE", "ALTER TABLE items ADD early text")
    wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots WHERE active"))
    db.sql("INSERT INTO items VALUES (0)", "ALTER TABLE items ADD early text", "INSERT INTO items VALUES (1)",
           "ALTER TABLE items ADD late text", "INSERT INTO items VALUES (2)")

    def verdicts(status):
        events = backlog(feed.arguments, "--fail-on", "breaking", status=status)
        return [(each["subscriber"]["verdict"], each["subscriber"]["reached"]) for each in events]
    assert verdicts(3) == [("continues", False), ("stops", False)]
    feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    wait_until(lambda: feed.subscriber.sql("SELECT FROM items WHERE id = 1"))
    feed.subscriber.sql("ALTER SUBSCRIPTION feed DISABLE")
    assert verdicts(3)[-1] == ("stops", True)
    feed.subscriber.sql("ALTER TABLE items ADD late text")
    assert verdicts(0)[-1] == ("continues", True)
    feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    feed.wait_until_flowing()


@each_plugin
def test_what_came_before_the_slot_is_not_pending(db, plugin):
    """A new slot takes over the catalog_xmin of an older one."""
    db.slot(name=f"{db.name}_older")
    db.sql(ITEMS, "ALTER TABLE items RENAME note TO remark")
    source = db.slot(plugin)
    assert backlog(source, "--fail-on", "breaking") == [] == dump(*source)
    db.sql("CREATE INDEX ON items (remark)")
    assert list(map(brief, backlog(source, "--fail-on", "breaking"))) == [("items", ["add_index"])]
    assert db.copies() == []


@each_plugin
def test_a_column_that_comes_and_goes_between_two_looks_shows_by_its_rows(db, background, plugin):
    db.sql(ITEMS)
    reader = attach(db, background, plugin)
    db.sql("CREATE TABLE start ()")
    steps(reader, 1)
    db.sql("ALTER TABLE items ADD brief integer; INSERT INTO items VALUES (1); ALTER TABLE items DROP brief; "
           "INSERT INTO items VALUES (2)")
    assert list(map(brief, steps(reader, 3)))[1:] == [("items", ["add_column"]), ("items", ["drop_column"])]


def test_a_subscriber_that_a_step_has_stopped_fails_the_check(db, subscribe):
    feed = subscribe(ITEMS + "; ALTER TABLE items ADD twice integer GENERATED ALWAYS AS (id * 2) STORED")
    db.sql("ALTER TABLE items ALTER twice DROP EXPRESSION")
    feed.wait_until_flowing()
    insert(db, 1)
    backlog(feed.arguments, "--fail-on", "breaking", status=3)
