"""The viewer on a schema with long names, in small and in wide windows."""

import re

import pytest

from program import changes, dump
from slot_tools import ITEMS
from wide_schema import ITEM, PLAN, SETUP, WORK


@pytest.fixture
def source(db):
    db.sql(*SETUP)
    made = db.slot()
    db.sql(*WORK)
    return made


def test_at_80_by_24_what_changed_is_in_sight(viewer, source):
    screen = viewer(*source, width=80, height=24)
    screen.wait_for("live", "Enter open", "h history")
    screen.press("z", "G")
    shown = screen.wait_for("notify.sms false → true", "8 updates", "? → name=Team 👩\u200d💻")
    assert len(re.findall(r"^ ▸ \d+ [-+~] ", shown, re.M)) >= 10 and "advance" not in shown
    assert re.search(r"item .*_17_.* → Harb", shown) and re.search(r"plan +id=", shown)
    assert re.search(r"column +type +before *$", shown, re.M)
    screen.press("Tab", "O")
    assert len(set(re.findall(r"_\d\d_", screen.wait_for("_16_")))) == 17
    screen.press("O", "Tab", "?")
    screen.wait_for("next transaction")


def test_a_wide_window_has_the_detail_beside_the_list(viewer, source):
    screen = viewer(*source, width=160, height=45)
    screen.wait_for("live", "_35_", "seats")

    def divider():
        return screen.line_with("_35_").index("│   billin")
    start = divider()
    screen.press("+", "L", "q")
    screen.wait_for_row(rf"^.{{{start - 8}}}│   billin")


def test_keys_and_completion_write_the_filter(viewer, source):
    screen = viewer(*source)
    screen.wait_for("live", "13 txns")
    screen.press("=")
    screen.wait_for(f'table:"public.{ITEM}" id="cfcd2084')
    screen.press("t")
    screen.wait_until_gone('id="cfcd2084')
    screen.press("Escape")
    screen.wait_until_gone("table:")
    screen.press("g", "J", "T")
    screen.wait_for(f'!table:"public.{ITEM}"', "cents=1200")
    screen.press("f", "C-u", "t", "a", "Tab", "Tab")
    screen.wait_for("Filter: table:subscriptions_customersubscription\n", f"{ITEM}  {PLAN}")
    screen.press("i", "Tab", "Space", "c", "h", "Tab", "p", "r", "Tab", "Enter")
    screen.wait_for(f"table:{ITEM} changed:preferences", "notify.sms")


def test_the_slots_view_starts_on_the_attached_slot_and_sorts(viewer, db):
    db.sql(ITEMS)
    db.slot(name="zebra")
    db.sql("INSERT INTO items SELECT n FROM generate_series(1, 2000) n", "CHECKPOINT")
    db.slot(name="apple")
    screen = viewer("-d", db.conninfo, "-S", "zebra", "--open", "slots", width=80, height=24)
    screen.wait_for_selected("zebra")
    shown = screen.wait_for("by name", "/tmp/")
    assert shown.index(" apple ") < shown.rindex("\n zebra ") and re.search(rf"apple +{db.name} ", shown)
    screen.press("t", "t")
    screen.wait_for("by lag")
    assert re.search(r"\n zebra .*\n apple ", screen.screen(), re.S) and "zebra" in screen.selected()


def test_with_no_slot_it_offers_to_watch(viewer, db):
    db.sql(ITEMS)
    screen = viewer("-d", db.conninfo)
    screen.wait_for("Watch it from now on")
    screen.press("Enter")
    screen.wait_for("live")
    db.sql("INSERT INTO items VALUES (1, repeat('x', 40000) || 'the end')")
    screen.wait_for("id=1")
    screen.press("r")
    screen.ask("/", "the end")
    screen.wait_for("xthe end")


def test_a_row_is_told_from_those_that_look_like_it(viewer, db):
    db.sql('CREATE TABLE z (code text PRIMARY KEY); CREATE TABLE "Z" (code text PRIMARY KEY)')
    source = db.slot()
    db.sql("""INSERT INTO z VALUES ('007'), ('7'); INSERT INTO "Z" VALUES ('007')""")
    assert len(changes(dump(*source, "--filter", "code=7"))) == 1
    screen = viewer(*source)
    screen.wait_for("code=7")
    screen.press("=")
    screen.wait_for("2 hidden")
