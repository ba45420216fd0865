"""The advance dialog."""

from program import dump
from slot_tools import ITEMS, burn_wal, each_plugin, ids, insert, lsn, recvlogical, slot_state
from sqlite_files import products, query


def three(db, viewer, plugin="pgoutput", *options, **size):
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert(db, 1, 2, 3)
    screen = viewer(*source, *options, **size)
    screen.wait_for("live", "3 txns")
    return source, screen


@each_plugin
def test_through_the_second_of_three_after_saving_them(db, plugin, viewer, tmp_path):
    source, screen = three(db, viewer, plugin)
    screen.press("J", "a")
    screen.wait_for("discards 2 transactions with 2 changes", "public.items: 2 inserts", "Debezium", "Type yes")
    screen.enter(f"save {tmp_path}/kept.cdc")
    screen.wait_for("These changes are saved", "Type yes")
    assert ids(dump(*source)) == [1, 2, 3]
    screen.enter("yes")
    shown = screen.wait_for("Advanced", "1 txn pending")
    assert shown.index("id=2") < shown.index("slot is at") < shown.index("id=3")
    assert ids(dump(*source)) == [3] and ids(dump(tmp_path / "kept.cdc")) == [1, 2]


def test_only_yes_advances(db, viewer):
    source, screen = three(db, viewer, width=40, height=10)
    screen.press("a")
    screen.wait_for("Type yes")
    screen.press("NPage")
    screen.wait_for("1 insert")
    screen.enter("y")
    screen.wait_for("nothing was consumed")
    screen.press("Escape")
    screen.wait_for("Nothing was consumed.")
    assert ids(dump(*source)) == [1, 2, 3]


def test_the_preview_counts_what_the_filter_hides(db, viewer):
    _, screen = three(db, viewer, "pgoutput", "--filter", "id=3")
    screen.wait_for("1 shown")
    screen.press("a")
    screen.wait_for("3 transactions", "includes 2 changes hidden by the filter", "Counted with publication pub")


def test_read_only_refuses(db, viewer):
    _, screen = three(db, viewer, "pgoutput", "--read-only")
    screen.press("a")
    screen.wait_for("Cannot advance", "--read-only")


def test_a_slot_in_use_is_refused_with_its_holder(db, viewer, tmp_path):
    source, screen = three(db, viewer, "test_decoding")
    with recvlogical(db, source, tmp_path / "out"):
        screen.press("a")
        screen.wait_for("in use by", "pg_recvlogical")


def test_a_slot_that_moved_since_the_preview_is_refused(db, viewer):
    source, screen = three(db, viewer)
    screen.press("G", "a")
    screen.wait_for("Type yes")
    db.sql(f"SELECT pg_replication_slot_advance('{source[-1]}', '{dump(*source)[2]['position']}')")
    screen.enter("yes")
    screen.wait_for("moved")
    assert ids(dump(*source)) == [2, 3]


def test_an_idle_slot_can_be_freed(db, viewer):
    source = db.slot()
    burn_wal(db, 1)
    end = db.value("SELECT pg_current_wal_flush_lsn()")
    screen = viewer(*source)
    screen.wait_for("a frees it")
    screen.press("a")
    screen.wait_for("0 changes", "Type yes")
    screen.enter("yes")
    screen.wait_for("Advanced")
    assert lsn(slot_state(db, source)[0]) >= lsn(end)


def test_a_batch_can_be_split_at_a_row(tmp_path, viewer):
    path = products(tmp_path)
    screen = viewer(path)
    screen.wait_for("- DELETE")
    screen.press("J", "a")
    screen.wait_for("2 changes", "may split a transaction", "Type yes")
    screen.enter("yes")
    shown = screen.wait_for("consumer is at 2", "2 changes")
    assert shown.index("Mouse") < shown.index("consumer is at 2") < shown.index("UPDATE")
    assert query(path, "SELECT seq FROM produk_changelog WHERE dipakai") == [(1,), (2,)]
