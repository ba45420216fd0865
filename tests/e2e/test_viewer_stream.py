"""The stream on the screen: rows, folds, the diff pane and the consumer's position."""

import re

import pytest

from program import run, wait_until
from slot_tools import ITEMS, each_plugin, insert, insert_backlog, recvlogical, slot_state
from sqlite_files import products, shell

ORDERS = "CREATE TABLE orders (id bigint PRIMARY KEY, customer text, status text, amount numeric(10,2))"


@each_plugin
def test_a_delete_shows_its_key_alone_until_the_identity_is_full(db, plugin, viewer):
    db.sql(ORDERS, "INSERT INTO orders VALUES (1, 'Old', 'new', 5)")
    source = db.slot(plugin)
    db.sql("INSERT INTO orders VALUES (2, 'АО Василёк', 'new', 990)",
           "UPDATE orders SET status = 'paid' WHERE id = 2", "DELETE FROM orders WHERE id = 1")
    before = slot_state(db, source, "*")
    screen = viewer(*source, height=34)
    shown = screen.wait_for("PEEK · live", "3 txns pending", "held", "everything below is unconsumed", "- DELETE")
    assert shown.count("BEGIN") == shown.count("COMMIT") == 3
    screen.press("J")
    screen.wait_for_row(r"~ status +text +≈new +│ paid")
    screen.press("J")
    screen.wait_for_row(r"\* id +bigint +1$")
    shown = screen.wait_for('ALTER TABLE "public"."orders" REPLICA IDENTITY FULL;', "has not shown the row before")
    assert shown.count("· not sent") == 3
    db.sql("ALTER TABLE orders REPLICA IDENTITY FULL", "UPDATE orders SET amount = 1090 WHERE id = 2")
    screen.press("F")
    screen.wait_for_row(r"~ amount +numeric\S* +990.00 +│ 1090.00")
    screen.wait_for_row(r"customer +text +АО Василёк +│ АО Василёк")
    screen.quit()
    # On 17 and later the row also says how long ago the WAL's end was looked at.
    assert slot_state(db, source, "*")[:12] == before[:12]


@pytest.mark.parametrize("width, rows", [(80, [r"~ harga +INTEGER +750000 +│ 690000"]),
                                         (79, [r"~ harga +- 750000\n +\+ 690000", r"nama +Keyboard Mekanik"])])
def test_a_changelog_shows_its_events_side_by_side_or_stacked(tmp_path, viewer, width, rows):
    screen = viewer(products(tmp_path), width=width, height=24)
    shown = screen.wait_for("produk_changelog", "batch", "- DELETE")
    assert re.findall(r"│ . (\w+) +produk", shown) == ["INSERT", "INSERT", "UPDATE", "DELETE"]
    screen.press("J", "J")
    for row in rows:
        screen.wait_for_row(row)


def test_value_states_differ_without_colour(db, viewer):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, a text, b text, c text, d text, e text, big text)",
           "ALTER TABLE t ALTER big SET STORAGE EXTERNAL", "INSERT INTO t (id, big) VALUES (1, repeat('x', 9000))")
    source = db.slot()
    db.sql(r"UPDATE t SET a = NULL, b = 'NULL', c = '', d = '· not sent', e = E'\x1b[2J青空\n'")
    screen = viewer(*source, env={"NO_COLOR": "1"}, height=34)
    shown = screen.wait_for("TOAST")
    assert re.findall(r"^ +\w+ +text +· not sent +│ (.*)", shown, re.M) == [
        "NULL", "'NULL'", "''", "'· not sent'", r"\x1b[2J青空\n", "· unchanged"]
    assert not re.search(r"\x1b\[[\d;]*(3[0-8]|4[0-8])[;m]", screen.screen(styled=True))


def test_an_old_row_of_test_decoding_is_only_probably_null(db, viewer):
    db.sql(ITEMS, "ALTER TABLE items REPLICA IDENTITY FULL", "INSERT INTO items VALUES (1)")
    source = db.slot("test_decoding")
    db.sql("DELETE FROM items")
    viewer(*source).wait_for_row(r"note +text +NULL\?$")


def test_what_is_no_row_is_drawn_as_what_it_is(db, viewer):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    db.sql(*(f"CREATE VIEW {name} AS SELECT" for name in "abc"), "TRUNCATE items",
           "SELECT pg_logical_emit_message(false, 'app', 'hello')", "CREATE VIEW d AS SELECT")
    screen = viewer(*source)
    screen.wait_for("3 empty transactions · may be DDL", "! TRUNCATE public.items", "MESSAGE app", "empty · may be DDL")
    screen.press("j", "j")
    screen.wait_for("Every row was removed")
    screen.press("j", "j")
    screen.wait_for("at once and outside any transaction")


def test_an_empty_slot_explains_itself_and_then_follows(db, viewer):
    db.sql(ITEMS)
    screen = viewer(*db.slot())
    screen.wait_for("Nothing is pending", "Consumed changes are gone", "will appear")
    insert(db, *range(1, 21))
    screen.wait_for_selected("id=20")
    screen.press("g")
    screen.wait_until_gone("following")
    insert(db, 21, 22)
    screen.wait_for("↓ 2 new", "22 txns pending")
    assert "BEGIN" in screen.selected() and "id=1 " in screen.screen()


def test_the_position_line_moves_with_the_real_consumer(db, viewer, tmp_path):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    insert(db, 1)
    screen = viewer(*source)
    screen.wait_for("1 txn pending", "everything below is unconsumed")
    with recvlogical(db, source, tmp_path / "out") as consumer:
        insert(db, 2)
        shown = screen.wait_for("0 txns pending", "everything above is consumed", "id=2")
        assert len(re.findall(r"BEGIN.* consumed$", shown, re.M)) == 2
        assert consumer.poll() is None
    assert (tmp_path / "out").read_text().count("INSERT") == 2


def test_a_large_transaction_opens_folded_and_scrolls(db, viewer):
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 1, 199998)
    insert(db, 0)
    screen = viewer(*source)
    screen.wait_for("199,998 changes  items 199,998 inserts", "id=0")
    screen.press("g", "Space", "j", "j")
    screen.wait_for("2 of 199,998")
    screen.press("]", "k", "k")
    screen.wait_for("199,998 of 199,998")
    screen.press("[")
    screen.wait_for_selected("BEGIN")
    screen.press("z")
    screen.wait_until_gone("BEGIN")


def test_paging_down_and_up_passes_every_row(db, viewer):
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 12, 3)
    screen = viewer(*source, "--filter", "!id=5", width=80, height=20)
    screen.wait_for("35 shown · 1 hidden")
    for start, key, last in [("g", "NPage", "id=36"), ("G", "PPage", "id=1 ")]:
        screen.press(start)
        screen.wait_for_selected("BEGIN" if start == "g" else "COMMIT")
        seen = set()
        while True:
            rows = screen.screen().split("\n───", 1 + ("slot is at" in screen.screen()))
            rows = "".join(rows[:-1])
            seen |= set(map(int, re.findall(r"│ \+ INSERT.* id=(\d+)", rows)))
            if last in rows:
                break
            was = screen.selected()
            screen.press(key)
            wait_until(lambda: screen.selected() not in (was, ""))
        assert seen == set(range(1, 37)) - {5}


def test_another_plugin_is_read_through_test_decoding(db, viewer):
    db.sql(ITEMS)
    source = db.slot()
    insert(db, 1)
    viewer(*source, "--plugin", "test_decoding").wait_for("pgoutput, read as test_decoding", "id=1")


def test_without_a_slot_or_a_publication_it_asks(db, viewer):
    db.sql(ITEMS, "CREATE TABLE other (id int)", "CREATE PUBLICATION a FOR TABLE other",
           'CREATE PUBLICATION "b,c" FOR TABLE items')
    db.slot(name="feed")
    insert(db, 7)
    screen = viewer("-d", db.conninfo.replace(db.name, "postgres"))
    screen.wait_for_selected("feed")
    screen.press("Enter")
    screen.wait_for("Choose a publication")
    screen.press("j", "Enter")
    screen.wait_for(f"{db.name}@local", "id=7")


def test_with_several_changelogs_it_asks_and_c_shows_consumed_rows(tmp_path, viewer):
    path = products(tmp_path)
    shell(path, "CREATE TABLE a_changelog (seq INTEGER PRIMARY KEY, op, before, after, consumed);"
                "UPDATE produk_changelog SET dipakai = 1 WHERE seq < 4")
    screen = viewer(path)
    screen.wait_for("Choose a changelog")
    screen.press("j", "Enter")
    assert "INSERT" not in screen.wait_for("- DELETE", "consumer is at 3")
    screen.press("c")
    shown = screen.wait_for("+ INSERT", "- DELETE", "1 change")
    assert shown.index("UPDATE") < shown.index("consumer is at 3") < shown.index("DELETE")


def test_a_capture_comes_through_a_pipe_while_keys_come_from_the_terminal(tmp_path, viewer):
    (tmp_path / "capture").write_text(run("dump", products(tmp_path), "--format", "json").stdout + "{broken\n")
    screen = viewer(command=f"cat {tmp_path}/capture | $CDCSCOPE -")
    screen.wait_for("FILE · all read", "- DELETE", "UNDECODABLE")
    screen.press("a")
    screen.wait_for("Cannot advance")
