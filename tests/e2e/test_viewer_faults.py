"""What the screen says when the source is in trouble."""


from program import wait_until
from slot_tools import ITEMS, Proxy, insert, insert_backlog


def test_it_keeps_what_it_has_through_a_restart(new_server, viewer):
    db = new_server().create_database()
    db.sql(ITEMS)
    source = db.slot()
    insert(db, 1)
    screen = viewer(*source)
    screen.wait_for("live", "id=1")
    db.server.stop(timeout=20)
    screen.wait_for("reconnecting", "what was read stays", "id=1")
    db.connection.close()
    db.server.start()
    insert(db, 2)
    assert screen.wait_for("PEEK · live", "id=2").count("BEGIN") == 2
    screen.press("L")
    screen.wait_for("Notices", "reconnected")


def test_a_gap_is_drawn_where_the_consumer_moved_on(db, viewer, tmp_path):
    db.sql(ITEMS)
    source = db.slot()
    insert(db, 1)
    proxy = Proxy(tmp_path, db.server)
    try:
        screen = viewer("-d", db.conninfo.replace(db.server.host, proxy.host), "-S", source[-1])
        screen.wait_for("live", "id=1")
        proxy.down = True
        screen.wait_for("reconnecting")
        insert(db, 2)
        db.sql(f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())")
        insert(db, 3)
        proxy.down = False
        assert "id=2" not in screen.wait_for("! GAP", "id=3")
        screen.press("]")
        screen.wait_for("may be missing here")
    finally:
        proxy.close()


def test_a_cut_inside_a_transaction_repeats_nothing(db, viewer, tmp_path):
    db.sql(ITEMS)
    source = db.slot()
    proxy = Proxy(tmp_path, db.server)
    try:
        screen = viewer("-d", db.conninfo.replace(db.server.host, proxy.host), "-S", source[-1], "--filter", "note~9")
        screen.wait_for("Nothing is pending")
        proxy.budget = 300000
        insert_backlog(db, 1, 10000)
        screen.wait_for("PEEK · live", "1 txn pending", "3,439 shown · 6,561 hidden")
        assert proxy.budget is None
    finally:
        proxy.close()


def test_a_dropped_slot_stops_it_with_the_reason(db, viewer):
    db.sql(ITEMS)
    source = db.slot()
    insert(db, 1)
    screen = viewer(*source)
    screen.wait_for("live", "id=1")
    db.sql(f"SELECT pg_drop_replication_slot('{source[-1]}')")
    screen.wait_for("stopped", "dropped", "R tries again", "id=1")


def test_temporary_names_whom_it_waits_for(db, viewer):
    db.sql(ITEMS)
    blocker = db.connect()
    blocker.cursor().execute("BEGIN; INSERT INTO items VALUES (1)")
    screen = viewer("-d", db.conninfo, "--temporary")
    screen.wait_for(str(blocker.get_backend_pid()), "q gives up")
    screen.quit()
    wait_until(lambda: not db.copies())
    blocker.close()


def test_a_suspended_viewer_does_not_hold_up_a_shutdown(new_server, viewer):
    db = new_server().create_database()
    db.sql(ITEMS)
    screen = viewer(*db.slot())
    screen.wait_for("Nothing is pending")
    screen.press("C-z")
    screen.wait_for("Stopped")
    insert(db, 1)
    db.server.stop(timeout=40)
    db.server.start()
    screen.enter('clear; fg; echo "status=$?"')
    screen.wait_for("PEEK · live", "id=1")
