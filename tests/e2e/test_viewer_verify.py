"""The Verify tab, and the key that asks whether a change has arrived."""

from program import run
from sqlite_files import query, shell, tracked
from subscriptions import paste


def test_the_tab_lists_tables_and_rows_and_copies_a_repair_that_works(subscribe, viewer):
    feed = subscribe("CREATE TABLE items (id int PRIMARY KEY, price numeric)")
    feed.publisher.sql("INSERT INTO items VALUES (1, 0.10), (2, 0.20)")
    feed.wait_until_flowing()
    screen = viewer(*feed.arguments)
    screen.wait_for("live", "5 Verify")
    feed.publisher.sql("INSERT INTO items VALUES (3, 0.25)", "UPDATE items SET price = 0.30 WHERE id = 3")
    feed.wait_until_flowing()
    feed.subscriber.sql("UPDATE items SET price = 30.00 WHERE id = 3", "DELETE FROM items WHERE id = 1")
    screen.press("5", "1")
    screen.wait_for("Source and target differ", "5 shows it")
    screen.press("5")
    screen.wait_for_selected("1 missing, 1 different")
    screen.press("Enter")
    screen.wait_for("The target lacks this row")
    screen.press("j")
    screen.wait_for_row(r"~ price +numeric +0.30 +│ 30.00")
    screen.press("h")
    screen.wait_for("History of public.items", "2 versions")
    screen.press("q", "g", "y")
    assert "ERROR" not in paste(feed.subscriber, screen.clipboard())
    screen.press("R")
    screen.wait_for("they agree")


def test_one_key_says_whether_a_change_has_arrived(viewer, tmp_path):
    source, replica = tracked(tmp_path), tmp_path / "replica"
    shell(source, "INSERT INTO t VALUES (1, 'one'), (2, 'two'), (3, 'three'), (4, 'four'); DELETE FROM t WHERE id = 4")
    run("apply", source, "--target", replica)
    shell(source, "UPDATE t SET v = 'later' WHERE id = 3")
    shell(replica, "UPDATE t SET v = 'spoilt' WHERE id = 2")
    screen = viewer(source, "--target", replica, width=80, height=24)
    screen.wait_for("three")
    screen.press("g")
    for answer in ["yes: the target has the source's row", "no: the target's row is wrong", "yes, and a later change",
                   "yes: neither has the row", "yes: neither has the row", "not yet"]:
        screen.press("J", "v")
        screen.wait_for(answer)
        screen.press("q")
    assert query(replica, "SELECT v FROM t WHERE id = 2") == [("spoilt",)]


def test_without_a_target_the_keys_say_how_to_name_one(viewer, tmp_path):
    screen = viewer(tracked(tmp_path))
    assert "Verify" not in screen.wait_for("1 Stream")
    screen.press("5")
    screen.wait_for("--target or --subscription")
