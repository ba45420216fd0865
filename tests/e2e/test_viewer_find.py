"""Filter, search, go to, history, and taking things out of the viewer."""

import json
import re

import pytest

from program import changes, dump, of_type, run
from slot_tools import ITEMS, insert, insert_backlog, lsn
from sqlite_files import products


@pytest.fixture
def source(db):
    db.sql(ITEMS)
    named = db.slot()
    insert_backlog(db, 3, 40)
    db.sql("UPDATE items SET note = 'Needle' WHERE id = 50; UPDATE items SET note = 'hay' WHERE id = 51",
           "UPDATE items SET id = 500 WHERE id = 50", "DELETE FROM items WHERE id = 500")
    return named


@pytest.fixture
def screen(source, viewer):
    opened = viewer(*source)
    opened.wait_for("live", "6 txns pending")
    return opened


def test_a_filter_keeps_begin_and_commit_and_counts_what_it_hides(screen):
    screen.ask("f", "changed:note note~^N")
    shown = screen.wait_for("1 shown · 123 hidden", "2 changes  1 hidden", "≈row 50 → Needle")
    assert shown.count("BEGIN") == shown.count("COMMIT") == 1 and "hay" not in shown
    screen.ask("f", "table:absent")
    screen.wait_for("Nothing matches", "0 shown · 124 hidden")
    screen.press("Escape")
    screen.wait_for("hay")
    screen.press("f", "Up", "Up")
    screen.wait_for("Filter: changed:note note~^N")


def test_prompts_have_the_usual_editing_keys(screen):
    screen.press("f")
    screen.type("één twee drie")
    for keys, text in [(["C-w", "BSpace"], "één twee"), (["C-a", "Right", "DC"], "én twee"),
                       (["C-f", "C-k", "!"], "én!"), (["Left", "C-u", "C-e", "?"], "!?")]:
        screen.press(*keys)
        screen.wait_for_row(f"Filter: {re.escape(text)} *$")


def test_a_mistake_in_a_filter_is_pointed_at(screen):
    screen.ask("f", "table:items op:x")
    *_, arrow, prompt = screen.wait_for("↓").rstrip("\n").split("\n")
    assert prompt[arrow.index("↓"):] == "x"


def test_search_unfolds_highlights_and_goes_round(screen):
    screen.ask("/", "row 77")
    screen.wait_for_selected("id=77")
    assert "7m" in next(row for row in screen.screen(styled=True).split("\n") if "48;5;24m" in row)
    screen.ask("/", "needle")
    screen.wait_for_selected("→ Needle")
    screen.press("n")
    screen.wait_for_selected("id 50 → 500")
    screen.press("n")
    screen.wait_for("went on from the top")
    screen.ask("/", "NEEDLE")
    screen.wait_for("Not found: NEEDLE")


def test_go_to_takes_an_xid_an_lsn_in_either_base_and_a_time(screen, source):
    events = dump(*source)
    commits, rows = of_type(events, "commit"), changes(events)
    for target, wanted in [(commits[4]["xid"], f"BEGIN {commits[4]['xid']}"), (rows[9]["lsn"], "id=10 "),
                           (lsn(rows[99]["lsn"]), "id=100"), (commits[5]["commit_lsn"], f"BEGIN {commits[5]['xid']}"),
                           (commits[3]["time"], f"BEGIN {commits[3]['xid']}")]:
        screen.ask(":", str(target))
        screen.wait_for_selected(wanted)
    screen.ask(":", "5")
    screen.wait_for("Not found: 5")
    screen.ask(":", "soon")
    screen.wait_for("not an xid, position, time")


def test_go_to_a_sequence_number_clears_a_filter_that_hides_it(tmp_path, viewer):
    screen = viewer(products(tmp_path), "--filter", "op:c")
    screen.wait_for("2 shown")
    screen.ask(":", "3")
    screen.wait_for_selected("UPDATE")
    screen.wait_for("The filter hid that")


def test_pasted_text_never_acts_as_keys(screen):
    screen.paste("a\nyes\nq\n")
    screen.wait_for("Pasted text was ignored", "6 txns pending")
    screen.press("/")
    screen.paste("one\nq")
    screen.wait_for(r"/one\nq")


@pytest.mark.parametrize("width, height", [(40, 10), (200, 50)])
def test_history_follows_a_row_across_a_key_change(screen, db, width, height):
    insert(db, 50)
    screen.wait_for("7 txns pending")
    screen.resize(width, height)
    screen.ask("/", "Needle")
    screen.wait_for_selected("id=50")
    screen.press("h")
    screen.wait_for("4 versions")
    screen.press("G")
    screen.wait_for("DELETE public.items")
    screen.press("g", "Enter")
    screen.wait_for_selected("id=50")
    screen.wait_for("BEGIN" if width > 40 else "INSERT public.items")
    screen.wait_until_gone("History")


def test_y_copies_a_change_a_value_and_the_filtered_stream(screen):
    def copy(*keys):
        screen.tmux("set-buffer", "old", ";", "delete-buffer")
        screen.press(*keys)
        text = screen.clipboard()
        screen.tmux("delete-buffer")
        return text
    screen.ask("f", "op:u")
    screen.wait_for_selected("Needle")
    assert [json.loads(line)["type"] for line in copy("y").splitlines()] == ["begin", "change", "commit"]
    assert copy("Y").count('"op":"u"') == 3
    assert copy("Tab", "j", "y") == "Needle"


def test_w_writes_what_dump_would_and_replaces_nothing(screen, source, tmp_path):
    screen.ask("f", "op:u,d")
    screen.wait_for("4 shown")
    for name, form in [("a.sql", "sql"), ("a.TXT", "text"), ("a.debezium", "debezium"), ("a.cdc", "json")]:
        screen.ask("w", str(tmp_path / name))
        screen.wait_for("Wrote 3 transactions", name)
        written = (run("dump", tmp_path / name, "--format", form).stdout if name == "a.cdc"
                   else (tmp_path / name).read_text())
        assert written == run("dump", *source, "--filter", "op:u,d", "--format", form).stdout
    screen.press("w", "Tab", "Tab")
    screen.wait_for("Write the transaction to:")
    screen.enter(str(tmp_path / "a.sql"))
    screen.wait_for("already exists")
    screen.press("BSpace", "BSpace", "BSpace")
    screen.enter("json")
    screen.wait_for("Wrote the transaction as json")
    assert (tmp_path / "a.json").read_text().count('"op"') == 2
    screen.ask("w", str(tmp_path / "absent" / "a.sql"))
    screen.wait_for("could not create file")


def test_neither_copying_nor_quitting_cuts_a_file_short(db, viewer, tmp_path):
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 50, 1000)
    screen = viewer(*source)
    screen.wait_for("live", "50 txns pending")
    screen.type(f"w{tmp_path / 'all.json'}\ryq")
    screen.wait_for("status=0")
    assert (tmp_path / "all.json").read_text().count('"op"') == 50_000


def test_a_filter_that_shows_nothing_says_why(db, viewer):
    db.sql(ITEMS, "INSERT INTO items VALUES (1, 'old')")
    source = db.slot()
    db.sql("UPDATE items SET note = 'new'")
    screen = viewer(*source)
    screen.wait_for("UPDATE public.items")
    screen.ask("f", "changed:note")
    assert "has shown no" not in screen.wait_for("Nothing matches", "1 not judged", "does not have the value")
    screen.ask("f", "ID=1 changed:note,nite")
    screen.wait_for('The stream has shown no column "nite"; the nearest is "note"')


def test_a_filter_selects_a_change_so_that_h_works_at_once(screen):
    screen.ask("f", "id=100")
    screen.wait_for_selected("INSERT")
    screen.press("h")
    screen.wait_for("History of public.items · id=100")
