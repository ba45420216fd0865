"""The Schema, Backlog, Slots and Doctor views, and the help."""

import re

import pytest

from program import run
from slot_tools import ITEMS, each_plugin, insert
from sqlite_files import shell, tracked
from tables import KEYS

sizes = pytest.mark.parametrize("width, height", [(60, 24), (160, 40)])


@each_plugin
@sizes
def test_schema_versions_are_compared_with_each_other(db, plugin, viewer, width, height):
    db.sql(ITEMS)
    source = db.slot(plugin)
    db.sql("INSERT INTO items VALUES (1)", "ALTER TABLE items ADD price int", "INSERT INTO items VALUES (2)",
           "ALTER TABLE items ALTER price TYPE bigint", "INSERT INTO items VALUES (3)", "ALTER TABLE items DROP note")
    screen = viewer(*source, width=width, height=height)
    screen.wait_for("live")
    screen.press("2")
    screen.wait_for("add column price", "drop column note", "v3 → v4")
    screen.press("k")
    screen.wait_for("v2 → v3")
    screen.wait_for_row(r"~ price +integer .*│ bigint" if width > 80 else r"~ price +- integer.*\n +\+ bigint")
    screen.press("t", "g", "Space", "j", "j")
    screen.wait_for("v1 → v3", "Subscriber: stops")
    screen.press("y")
    assert screen.clipboard() == 'ALTER TABLE "public"."items" ADD COLUMN "price" bigint;'
    screen.press("k", "Enter")
    screen.wait_for_selected("id=2")
    screen.press("k")
    screen.wait_for("SCHEMA public.items", "+ price")


def test_a_schema_event_shows_its_captured_statement(db, viewer):
    db.sql(ITEMS)
    run("capture-ddl", db.conninfo, "--install", "--yes")
    source = db.slot()
    db.sql("INSERT INTO items VALUES (1)", "ALTER TABLE items ADD price int DEFAULT 5", "INSERT INTO items VALUES (2)")
    screen = viewer(*source, height=40)
    screen.wait_for("id=2")
    screen.ask("f", "is:schema table:items")
    screen.wait_for("DDL captured for this table", "   ALTER TABLE items ADD price int DEFAULT 5", "silently wrong")


def test_an_alter_table_in_sqlite_shows_at_once(tmp_path, viewer):
    path = tracked(tmp_path)
    screen = viewer(path)
    screen.wait_for("Nothing is pending")
    shell(path, "ALTER TABLE t ADD extra TEXT")
    screen.wait_for("SCHEMA", "add column extra", "do not cover every column")
    screen.press("2")
    screen.wait_for("v1 → v2")
    screen.press("t")
    screen.wait_for("the catalog has the same")


@sizes
def test_the_backlog_gives_a_verdict_and_enter_filters(db, viewer, width, height):
    db.sql(ITEMS, "CREATE TABLE other (id int)")
    source = db.slot()
    insert(db, 1, 2)
    db.sql("INSERT INTO other VALUES (9)")
    screen = viewer(*source, width=width, height=height)
    screen.wait_for("live")
    screen.press("3")
    screen.wait_for("Verdict: the slot has no consumer")
    screen.wait_for_selected("public.items")
    screen.press("Enter")
    assert "id=9" not in screen.wait_for("2 shown · 1 hidden", "id=2")


@sizes
def test_slots_are_listed_and_enter_attaches(db, viewer, width, height):
    db.sql(ITEMS)
    db.slot("test_decoding", name="a_first")
    insert(db, 1)
    screen = viewer(*db.slot(name="z_second"), width=width, height=height)
    screen.wait_for("Nothing is pending")
    screen.press("4")
    screen.wait_for('Slot "a_first" has', "z_second")
    screen.press("Right", "Right", "Right")
    screen.wait_for("test_decoding")
    screen.press("g", "j", "Enter")
    screen.wait_for("a_first", "id=1")


@sizes
def test_the_doctor_prints_the_fix(db, viewer, width, height):
    db.sql("CREATE TABLE loose (v int)")
    screen = viewer(*db.slot(), width=width, height=height)
    screen.wait_for("D asks the doctor")
    screen.press("D")
    screen.wait_for("1 problem found")
    screen.press("y")
    db.sql(screen.clipboard())
    screen.press("R")
    screen.wait_until_gone("loose")
    screen.wait_for("No problem")


def test_a_recording_opens_with_every_view_and_no_server(new_server, viewer, tmp_path):
    db = new_server().create_database()
    db.sql(ITEMS)
    source = db.slot()
    db.sql("INSERT INTO items VALUES (1)", "ALTER TABLE items ADD price int", "UPDATE items SET price = 2")
    run("record", *source, "-o", tmp_path / "kept.cdc")
    db.server.stop()
    screen = viewer(tmp_path / "kept.cdc")
    screen.wait_for("FILE · all read", "SCHEMA")
    for keys, wanted in [("h", "2 versions"), ("qr", "relation OID"), ("2", "v2"), ("3", "By table"),
                         ("4", "Only a PostgreSQL server has slots"), ("D", "only a file")]:
        screen.press(*keys)
        screen.wait_for(wanted)


@pytest.mark.parametrize("command, absent", [("demo", "IN_LESSON"), ("learn", "IN_DEMO")])
def test_the_help_lists_every_key(viewer, command, absent):
    screen = viewer(command, width=110, height=160)
    screen.wait_for("? help")
    screen.press("?")
    shown = screen.wait_for("the opposite", "close the view")
    for keys, contexts, meaning in KEYS:
        assert bool(re.search(rf"^ +{re.escape(' '.join(keys))} +{re.escape(meaning)}$", shown, re.M)) == (
            contexts != absent), meaning
