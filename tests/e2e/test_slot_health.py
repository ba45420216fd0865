"""cdcscope slots: what each slot holds, and the check for monitoring."""

import re
import threading

from postgres import Database
from program import json_lines, run, wait_until
from slot_tools import ITEMS, burn_wal, follow, insert, insert_backlog, recvlogical, wait_until_streaming


def slots(conninfo):
    return {slot["slot"]: slot for slot in json_lines(run("slots", "-d", conninfo, "--format", "json").stdout)}


def row_of(text, name):
    return next(line for line in text.split("\n") if line.startswith(name + " "))


def test_no_slots(db):
    assert "no replication slots" in run("slots", db.conninfo).stdout
    assert slots(db.conninfo) == {}


def test_every_kind_of_slot(db, background, tmp_path):
    db.sql(ITEMS, "SELECT pg_create_physical_replication_slot('physical', true)")
    abandoned, used = db.slot("pgoutput", "abandoned"), db.slot("test_decoding", "used")
    insert_backlog(db, 2, 1000)
    with recvlogical(db, used, tmp_path / "out"):
        follow(background, abandoned)
        wait_until_streaming(db)
        found, text = slots(db.conninfo), run("slots", "-d", db.conninfo).stdout
    (ours,), = db.copies()
    assert {name: (slot["plugin"], slot["database"], slot["active"], slot["ours"]) for name, slot in found.items()} == {
        "abandoned": ("pgoutput", db.name, False, False), "used": ("test_decoding", db.name, True, False),
        "physical": (None, None, False, False), ours: ("pgoutput", db.name, True, True)}
    slot = found["abandoned"]
    assert 200_000 < slot["lag_bytes"] <= slot["retained_bytes"]
    assert slot["wal_status"] == "reserved" and slot["xmin_age"] >= 2 and slot["safe_bytes"] is None
    assert "pg_recvlogical" in found["used"]["holder"] and "pg_recvlogical" in row_of(text, "used")
    assert " ours " in row_of(text, ours)
    assert 'Slot "abandoned" has' in text and "pg_drop" not in text


def test_max_retained(db):
    db.sql(ITEMS)
    db.slot(name="older")
    insert_backlog(db, 1, 20000)
    db.slot(name="newer")
    assert run("slots", "-d", db.conninfo, "--max-retained", "1 gb").stderr == ""
    done = run("slots", "-d", db.conninfo, "--max-retained", "1MB", "--format", "json", status=3)
    assert re.fullmatch(r'cdcscope: \w+: slot "older" retains [\d.]+ MB, more than 1(\.0)? MB\n', done.stderr)
    assert len(json_lines(done.stdout)) == 2
    assert 'invalid size "lots"' in run("slots", "-d", db.conninfo, "--max-retained", "lots", status=2).stderr
    run("slots", "-h", "/nonexistent", "--max-retained", "1MB", status=1)


def test_a_role_without_rights_sees_the_slots(db, tmp_path):
    db.sql(ITEMS, f"CREATE ROLE {db.name}_guest LOGIN")
    source = db.slot("test_decoding")
    with recvlogical(db, source, tmp_path / "out"):
        slot = slots(f"{db.conninfo} user={db.name}_guest")[source[-1]]
    assert slot["active"] and "pg_recvlogical" in slot["holder"] and slot["retained_bytes"] > 0


def test_time_left_and_a_lost_slot(new_server):
    db = new_server(max_slot_wal_keep_size="32MB", min_wal_size="32MB", max_wal_size="32MB").create_database()
    db.sql(ITEMS)
    source = db.slot(name="doomed")
    stop = threading.Event()

    def write():
        writer = Database(db.server, db.name)
        while not stop.wait(0.01):
            writer.sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 5000))")
    thread = threading.Thread(target=write)
    thread.start()
    try:
        slot = wait_until(lambda: (slot := slots(db.conninfo)["doomed"])["growth_bytes_per_second"] and slot)
    finally:
        stop.set()
        thread.join()
    assert slot["seconds_left"] == slot["safe_bytes"] // slot["growth_bytes_per_second"] > 0
    burn_wal(db, 5)
    done = run("slots", "-d", db.conninfo, "--max-retained", "1TB", status=3)
    assert " lost " in row_of(done.stdout, "doomed") and "invalidated" in done.stderr
    assert "invalidated" in run("backlog", *source, status=1).stderr
    findings = run("doctor", *source, status=3).stdout
    assert "has been invalidated" in findings
    db.sql(*re.findall("SELECT .*;", findings))
    run("doctor", *source)


def test_standby(new_server):
    db = new_server().create_database()
    db.sql(ITEMS)
    db.slot(name="logical")
    db.sql("SELECT pg_create_physical_replication_slot('cascade', true)")
    insert(db, 1)
    insert_backlog(db, 1, 1000, first=1)
    db.server.stop()
    db.connection.close()
    (db.server.data / "standby.signal").touch()
    db.server.start()
    assert db.value("SELECT pg_is_in_recovery()")
    found = slots(db.conninfo)
    assert found["cascade"]["retained_bytes"] == db.value(
        "SELECT pg_last_wal_replay_lsn() - restart_lsn FROM pg_replication_slots WHERE slot_name = 'cascade'") > 100_000
    assert found["logical"]["lag_bytes"] > 100_000
    assert " physical " in row_of(run("slots", "-d", db.conninfo).stdout, "cascade")


def test_the_doctor_on_a_standby_advises_no_new_slot(new_server):
    server = new_server()
    server.stop()
    (server.data / "standby.signal").touch()
    server.start()
    text = run("doctor", "-d", server.database("postgres").conninfo, "-S", "feed", status=3).stdout
    assert "The server is a standby" in text and "pg_create" not in text
