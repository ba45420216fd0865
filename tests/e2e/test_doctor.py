"""cdcscope doctor: each fault is staged, found alone, and gone after the printed fix."""

import contextlib
import json
import re
import sqlite3

import pytest

from postgres import major_version
from program import TESTS, dump, json_lines, run
from slot_tools import ITEMS, each_plugin, ids, insert, recvlogical, restart, slot_state

PARTITIONED = ("CREATE TABLE events (id integer PRIMARY KEY) PARTITION BY RANGE (id);"
               "CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (100)")


def diagnose(source, *findings):
    """Requires exactly these problems, apart from a slot that nobody reads, and gives the statements that fix them."""
    done = run("doctor", *source, status=(0, 3))
    found = json_lines(run("doctor", *source, "--format", "json", status=done.returncode).stdout)
    problems = [each for each in found if each["severity"] == "problem"]
    assert done.stdout.split("\n")[-2].startswith(f"{len(problems) or 'No'} problem")
    assert done.returncode == (3 if problems else 0) and all(each["type"] == "finding" for each in found)
    problems = [each for each in problems if "the slot has no consumer" not in each["message"]]
    assert len(problems) == len(findings) and all(finding in done.stdout for finding in findings), done.stdout
    statements = [line.strip() for line in done.stdout.split("\n") if line.startswith("    ")]
    sql = {line.strip() for each in problems for line in (each["sql"] or "").splitlines()}
    assert sql - {""} == set(statements) - {""}
    return statements


def fix(db, source, *findings):
    db.sql(*diagnose(source, *findings))
    diagnose(source)


@each_plugin
def test_healthy(db, plugin):
    db.sql(ITEMS, PARTITIONED, "CREATE TABLE whole (a text)", "ALTER TABLE whole REPLICA IDENTITY FULL",
           "CREATE TABLE indexed (a text NOT NULL UNIQUE)",
           "ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_a_key",
           "CREATE TEMPORARY TABLE scratch (a text)", "CREATE MATERIALIZED VIEW totals AS SELECT 1 AS one",
           "CREATE UNIQUE INDEX ON totals (one)")
    source = db.slot(plugin, publication="FOR ALL TABLES WITH (publish_via_partition_root)")
    db.sql("INSERT INTO items VALUES (1); INSERT INTO events VALUES (1); INSERT INTO whole VALUES ('a')",
           "CREATE TABLE gone (id integer PRIMARY KEY); INSERT INTO gone VALUES (1)", "DROP TABLE gone",
           "REFRESH MATERIALIZED VIEW CONCURRENTLY totals")
    if plugin == "pgoutput":
        db.sql("ALTER PUBLICATION pub SET (publish_via_partition_root = true)")
    before = slot_state(db, source)
    assert diagnose(source) == []
    assert slot_state(db, source) == before


def test_server_settings(new_server, tmp_path):
    db = new_server(wal_level="replica", max_replication_slots=1, max_wal_senders=1).create_database()
    db.sql(*diagnose(["-d", db.conninfo], 'wal_level is "replica"'))
    restart(db)
    source = db.slot("test_decoding")
    with recvlogical(db, source, tmp_path / "out"):
        db.sql(*diagnose(source, "No replication slot is free", "No WAL sender is free"))
    restart(db)
    with recvlogical(db, source, tmp_path / "out"):
        diagnose(source)


def test_rights(db):
    db.sql(ITEMS, f'CREATE ROLE "{db.name}-App" LOGIN')
    source = ["-d", f"{db.conninfo} user={db.name}-App", *db.slot()[2:]]
    insert(db, 1)
    fix(db, source, "lacks the REPLICATION right")


def test_missing_slot(db):
    db.sql("CREATE PUBLICATION pub FOR ALL TABLES")
    fix(db, ["-d", db.conninfo, "-S", "absent"], 'slot "absent" does not exist')


def test_slot_of_another_database(db):
    slot = db.slot()[2:]
    assert db.name in run("doctor", "-d", db.server.create_database().conninfo, *slot, status=1).stderr


@pytest.mark.parametrize("options, finding", [
    ([], "The database has no publication"), (["--publication", "Mine"], 'Publication "Mine" does not exist')])
def test_missing_publication(db, options, finding):
    db.sql(ITEMS)
    fix(db, db.slot(publication=None) + options, finding)


def test_publication_younger_than_the_slot(db):
    db.sql(ITEMS)
    source = db.slot(publication=None)
    insert(db, 1, 2)
    db.sql("CREATE PUBLICATION late FOR ALL TABLES")
    insert(db, 3)
    assert "discards 2 changes" in run("doctor", *source, status=3).stdout
    fix(db, source, '"late" is younger than the slot')
    assert ids(dump(*source)) == [3]


def test_unpublished_table(db):
    db.sql(ITEMS, 'CREATE TABLE "Bob\'s $t" (id integer PRIMARY KEY)', "CREATE TABLE quiet (id integer PRIMARY KEY)")
    source = db.slot(publication="FOR TABLE items")
    db.sql('INSERT INTO "Bob\'s $t" VALUES (1), (2)', "INSERT INTO items VALUES (1)")
    db.sql(*diagnose(source, '"Bob\'s $t" has 2 pending changes, but is in no publication'))
    db.sql('INSERT INTO "Bob\'s $t" VALUES (3)')
    assert ids(dump(*source)) == [1, 3]
    diagnose(source)


def test_operations_left_out(db):
    db.sql(ITEMS, "CREATE PUBLICATION rest FOR TABLE items WITH (publish = 'delete, truncate')",
           "CREATE PUBLICATION pub FOR TABLE items WITH (publish = 'insert, update')")
    source = db.slot()
    diagnose([*source, "--publication", "pub,rest"])
    fix(db, [*source, "--publication", "pub"], "leaves out DELETE, TRUNCATE")


def test_rows_and_columns_left_out(db):
    db.sql(ITEMS, "CREATE TABLE people (id integer PRIMARY KEY, name text, born date)")
    if db.server.version < 15:  # which has neither row filters nor column lists
        diagnose(db.slot(publication="FOR TABLE items, people"))
    else:
        fix(db, db.slot(publication="FOR TABLE items WHERE (id > 10), people (id, name)"),
            "where (id > 10)", 'columns of "public"."people": born')


def test_partitions_under_their_own_names(db):
    db.sql(PARTITIONED)
    source = db.slot(publication="FOR TABLE events")
    db.sql("INSERT INTO events VALUES (1)")
    fix(db, source, "under the names of its partitions, such as events_low")


@pytest.mark.parametrize("table", [
    "CREATE TABLE t (id integer)", "CREATE TABLE t (id integer PRIMARY KEY DEFERRABLE)",
    "CREATE TABLE t (id integer PRIMARY KEY); ALTER TABLE t REPLICA IDENTITY NOTHING"])
def test_no_replica_identity(db, table):
    db.sql(table, "INSERT INTO t VALUES (1)")
    fix(db, db.slot(), '"t" is published but has no replica identity')
    db.sql("DELETE FROM t")


@each_plugin
def test_unlogged_table(db, plugin):
    db.sql("CREATE UNLOGGED TABLE cache (id integer PRIMARY KEY)")
    fix(db, db.slot(plugin), '"cache" is unlogged')


def test_a_row_filter_outside_the_identity(db):
    db.sql(ITEMS, "INSERT INTO items VALUES (1, 'a')")
    if db.server.version >= 15:
        source = db.slot(publication="FOR TABLE items WHERE (note <> '')")
        statements = diagnose(source, "has only the rows", "reads note, which its replica identity lacks")
        db.sql(*(each for each in statements if "IDENTITY" in each))
    db.sql("UPDATE items SET note = 'b'")


def test_a_truncated_partition_that_the_consumer_never_hears_of(new_server):
    db = new_server().database("postgres")
    db.psql("-f", TESTS / "cases/doctor/partition-emptied.sql")
    assert '"visits_a" was truncated' in run("doctor", "-d", db.conninfo, "-S", "pgoutput", status=3).stdout


def test_several_publications_are_all_checked(db):
    db.sql(ITEMS, "CREATE TABLE keyless (n int)", "CREATE PUBLICATION a FOR TABLE items",
           "CREATE PUBLICATION b FOR TABLE keyless")
    fix(db, db.slot(), '"keyless" is published but has no replica identity')


if major_version() >= 18:
    def test_generated_columns_under_the_full_identity(new_server):
        db = new_server().database("postgres")
        db.psql("-f", TESTS / "cases/doctor/generated-under-full.sql")
        fix(db, ["-d", db.conninfo, "-S", "pgoutput"], '"articles" has the replica identity FULL', '"drafts"')
        db.sql("UPDATE articles SET title = 'a'", "UPDATE drafts SET title = 'a'")

    def test_a_walsender_that_waits_for_a_standby(new_server, tmp_path):
        db = new_server().database("postgres")
        db.psql("-f", TESTS / "cases/doctor/waits-for-standby.sql")
        source = ["-d", db.conninfo, "-S", "pgoutput"]
        with recvlogical(db, source, tmp_path / "out", "-oproto_version=1", "-opublication_names=everything"):
            for command in ["doctor", *source], ["backlog", *source], ["slots", db.conninfo]:
                assert "absent_standby" in run(*command, status=3).stdout


def script(path, *statements):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.executescript(";\n".join(statements))


@pytest.fixture
def tracked(tmp_path):
    path = tmp_path / "shop.db"
    script(path, ITEMS)
    run("track", path)
    return path


def verdict(path):
    return json.loads(run("backlog", path, "--format", "json").stdout)["verdict"]


def test_changelog_that_nobody_consumes(tracked):
    diagnose([tracked])
    script(tracked, "INSERT INTO items VALUES (1, 'a'), (2, 'b')")
    assert verdict(tracked) == "no_consumer"
    script(tracked, *diagnose([tracked], "2 pending changes"))
    diagnose([tracked])
    assert verdict(tracked) == "healthy"


def test_changelog_with_a_consumer(tracked):
    script(tracked, "INSERT INTO items VALUES (1, 'a')")
    run("advance", tracked, "--all", "--yes")
    script(tracked, "INSERT INTO items VALUES (2, 'b')")
    diagnose([tracked])
    assert verdict(tracked) == "healthy"


@pytest.mark.parametrize("fault, finding", [
    ("ALTER TABLE items ADD price integer", "stale: they leave out price"),
    ("CREATE TABLE later (id integer PRIMARY KEY)", '"later" has no trigger'),
    ("DROP TRIGGER {deleting}", '"items" has no trigger that logs DELETE')])
def test_triggers(tracked, fault, finding):
    with contextlib.closing(sqlite3.connect(tracked)) as connection:
        deleting, = connection.execute("SELECT name FROM sqlite_schema WHERE sql LIKE '%AFTER DELETE%'").fetchone()
    script(tracked, fault.format(deleting=f'"{deleting}"'))
    diagnose([tracked], finding)
    advice, = re.findall(r"run: cdcscope (.*)", run("doctor", tracked, status=3).stdout)
    run(*advice.split())
    run("advance", tracked, "--all", "--yes")
    diagnose([tracked])


def test_triggers_of_another_program(tmp_path):
    path = tmp_path / "shop.db"
    script(path, ITEMS, "CREATE TABLE items_changelog (seq INTEGER PRIMARY KEY, op, before, after, consumed DEFAULT 0)",
           *(f"CREATE TRIGGER on_{event} AFTER {event} ON items BEGIN INSERT INTO items_changelog (op, after) "
             f"VALUES ('{event}', json_object('id', new.id, 'note', new.note)); END" for event in ("insert", "update")),
           "ALTER TABLE items ADD price")
    diagnose([path], "no trigger that logs DELETE", "leave out price")


def test_a_capture_has_nothing_to_examine(tmp_path):
    (tmp_path / "capture").write_text("BEGIN 1\nCOMMIT 1\n")
    assert "cannot examine" in run("doctor", tmp_path / "capture", status=1).stderr
