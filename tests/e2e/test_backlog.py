"""cdcscope backlog: the counts, and each verdict with its fault staged."""

import contextlib
import json
import re
import threading

import psycopg2.extras
import pytest

from postgres import Database
from program import dump, run, wait_until
from slot_tools import ITEMS, each_plugin, insert, insert_backlog, lsn, recvlogical, slot_state

MB = 1 << 20


def backlog(source):
    done = run("backlog", *source, "--format", "json", status=(0, 3))
    return {**json.loads(done.stdout), "status": done.returncode}


def judge(source, verdict):
    """Gives the reasons."""
    found = backlog(source)
    assert found["verdict"] == verdict, found["reasons"]
    assert found["status"] == (0 if verdict in ("healthy", "no_consumer") else 3)
    return "\n".join(found["reasons"])


def commit_earlier(db, seconds, *statements):
    """A replication origin lets a transaction state its commit time, which saves waiting for it to age."""
    db.sql(f"SELECT pg_replication_origin_create('{db.name}')",
           f"SELECT pg_replication_origin_session_setup('{db.name}')",
           *(f"SELECT pg_replication_origin_xact_setup('0/1', now() - interval '{seconds} s'); {statement}"
             for statement in statements),
           "SELECT pg_replication_origin_session_reset()", f"SELECT pg_replication_origin_drop('{db.name}')")


@contextlib.contextmanager
def consumer(db, source, **options):
    """Holds the slot, and reads or confirms only when told to."""
    connection = psycopg2.connect(db.conninfo, application_name="sink",
                                  connection_factory=psycopg2.extras.LogicalReplicationConnection)
    with contextlib.closing(connection):
        cursor = connection.cursor()
        cursor.start_replication(source[-1], status_interval=3600, options=options)
        yield cursor
    wait_until(lambda: not slot_state(db, source, "active")[0])


def read_transaction(cursor):
    """Gives where it ends."""
    while not (message := wait_until(cursor.read_message)).payload.startswith(b"COMMIT"):
        pass
    return message.data_start


@contextlib.contextmanager
def repeating(action):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.1):
            action()
    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def write_elsewhere(db, megabytes):
    db.sql("CREATE TABLE IF NOT EXISTS ballast (filler text)", "ALTER TABLE ballast ALTER filler SET STORAGE EXTERNAL",
           f"INSERT INTO ballast SELECT repeat('x', {MB}) FROM generate_series(1, {megabytes})")


@each_plugin
def test_counts(db, plugin):
    db.sql(ITEMS, 'CREATE SCHEMA "Odd one"', 'CREATE TABLE "Odd one"."t\x1b[2J" (id integer PRIMARY KEY)')
    source = db.slot(plugin)
    commit_earlier(db, 7200, "INSERT INTO items SELECT generate_series(1, 30)")
    db.sql("UPDATE items SET note = 'x' WHERE id <= 5; DELETE FROM items WHERE id > 28",
           'INSERT INTO "Odd one"."t\x1b[2J" VALUES (1); TRUNCATE items')
    before = slot_state(db, source)
    found = backlog(source)
    assert found["changes"] == 38
    assert [[table[key] for key in ("schema", "table", "inserts", "updates", "deletes", "truncates")]
            for table in found["tables"]] == [["public", "items", 30, 5, 2, 1], ["Odd one", "t\x1b[2J", 1, 0, 0, 0]]
    assert [largest["changes"] for largest in found["largest"]] == [30, 7, 1]
    periods = [period["changes"] for period in found["histogram"]]
    assert periods[0] == 30 and sum(periods) == 38 and 0 in periods
    text = run("backlog", *source).stdout
    assert "2 h ago" in text and "\x1b" not in text and re.search(r"public.items +30 +5 +2 +1 .* #+\n", text)
    assert slot_state(db, source) == before


def test_unconsumed_inserts_hold_wal_until_an_advance(db):
    db.sql("CREATE TABLE orders (id bigint PRIMARY KEY, customer text, status text, amount numeric(10,2))")
    source = db.slot("test_decoding")
    db.sql("INSERT INTO orders SELECT n, 'клиент ' || n, 'new', n * 1.5 FROM generate_series(3, 200000) n")
    text = run("backlog", *source).stdout
    assert "199,998 changes in 1 transaction" in text and re.search("has 3[012] MB of lag", text)
    assert "Verdict: the slot has no consumer" in text and "one huge transaction" in text
    assert re.search(rf"{source[-1]} +{db.name} +3[012] MB", run("slots", db.conninfo).stdout)
    done = run("advance", *source, "--all", "--yes")
    assert "Debezium" in done.stdout + done.stderr
    found = backlog(source)
    assert found["changes"] == 0 and found["lag_bytes"] < 10_000


@pytest.mark.parametrize("pending", [0, 1])
def test_no_consumer(db, pending):
    db.sql(ITEMS)
    source = db.slot()
    insert(db, *range(pending))
    assert "pg_drop" not in judge(source, "no_consumer") + run("slots", db.conninfo).stdout
    done = run("doctor", *source, status=3 if pending else 0)
    assert ("Changes do not arrive" if pending else "no change was seen to arrive") in done.stdout


def test_an_abandoned_slot_is_dropped_only_if_it_has_not_moved(db):
    db.sql(ITEMS)
    source = db.slot()
    commit_earlier(db, 600, "INSERT INTO items VALUES (1)", "INSERT INTO items VALUES (2)")
    drop = re.search("SELECT pg_drop.*;", judge(source, "no_consumer"))
    if db.server.version >= 17:  # which knows that the slot is only seconds old
        assert not drop
        return
    run("advance", *source, "--through-xid", db.value("SELECT xmin FROM items WHERE id = 1"), "--yes")
    assert db.sql(drop[0]) == []
    db.sql(re.search("SELECT pg_drop.*;", judge(source, "no_consumer"))[0])
    assert not db.sql("SELECT FROM pg_replication_slots WHERE NOT temporary")


def test_healthy(db, tmp_path):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    writer = Database(db.server, db.name)
    with recvlogical(db, source, tmp_path / "out"):
        assert "Also" not in judge(source, "healthy")
        with repeating(lambda: writer.sql("INSERT INTO items SELECT count(*) FROM items")):
            wait_until(lambda: db.value("SELECT count(*) FROM items"))
            assert "Also" not in judge(source, "healthy")


def test_a_consumer_that_does_not_confirm(db):
    db.sql(ITEMS, f"CREATE ROLE {db.name}_reader LOGIN REPLICATION")
    source = db.slot("test_decoding")
    commit_earlier(db, 600, "INSERT INTO items VALUES (1)")
    end = lsn(dump(*source)[-1]["position"])
    with consumer(db, source) as cursor:
        while read_transaction(cursor) < end:
            pass
        reasons = judge(source, "not_confirming")
        assert "sink" in reasons and f"transaction {db.value('SELECT xmin FROM items')}, committed 10 min" in reasons
        unprivileged = ["-d", f"{db.conninfo} user={db.name}_reader", *source[2:]]
        assert "pg_read_all_stats" in judge(unprivileged, "not_confirming")


def test_a_consumer_that_does_not_read(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    commit_earlier(db, 600, "INSERT INTO items SELECT n, repeat('x', 1000) FROM generate_series(1, 2000) n")
    with consumer(db, source):
        wait_until(lambda: db.sql("SELECT FROM pg_stat_activity WHERE wait_event ILIKE 'WalSenderWriteData'"))
        assert "sink" in judge(source, "not_reading")


def test_a_consumer_that_keeps_failing(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    insert(db, 1)
    own = Database(db.server, db.name)

    def read_and_crash():
        with consumer(own, source) as cursor:
            read_transaction(cursor)
    read_and_crash()
    with repeating(read_and_crash):
        assert f"transaction {db.value('SELECT xmin FROM items')}" in judge(source, "failing")


def test_a_consumer_that_polls_in_batches(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    insert(db, *range(20))
    own = Database(db.server, db.name)

    def poll():
        own.sql(f"SELECT pg_logical_slot_get_changes('{source[-1]}', NULL, 1)")
    poll()
    with repeating(poll):
        judge(source, "healthy")


def test_a_slow_consumer(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    commit_earlier(db, 900, *(f"INSERT INTO items VALUES ({number})" for number in range(600)))
    with consumer(db, source) as cursor:
        with repeating(lambda: cursor.send_feedback(flush_lsn=read_transaction(cursor), force=True)):
            assert "15 min old" in judge(source, "behind")


def test_one_huge_transaction(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    commit_earlier(db, 600, "INSERT INTO items SELECT generate_series(1, 100000)")
    with consumer(db, source):
        reasons = judge(source, "huge_transaction")
    assert f"Transaction {db.value('SELECT xmin FROM items LIMIT 1')} has 100,000 changes" in reasons


@pytest.mark.parametrize("other_database", [False, True])
def test_wal_that_is_not_for_the_slot(db, other_database):
    db.sql(ITEMS)
    source = db.slot(publication="FOR TABLE items")
    write_elsewhere(db.server.create_database() if other_database else db, 10)
    with consumer(db, source, proto_version="1", publication_names="pub"):
        assert "heartbeat" in judge(source, "foreign_wal")
    run("advance", *source, "--all", "--yes")
    assert backlog(source)["lag_bytes"] < MB


@pytest.mark.parametrize("overlapped", [False, True])
@pytest.mark.parametrize("prepared", [False, True])
def test_an_open_transaction(new_server, prepared, overlapped, tmp_path):
    db = new_server().create_database()
    db.sql(ITEMS)
    source = db.slot(publication="FOR TABLE items")
    idler = Database(db.server, db.name)
    if overlapped:
        db.sql("BEGIN", "SELECT txid_current()")
    idler.sql("SET application_name = 'report'", "BEGIN", "INSERT INTO items VALUES (1)")
    xid = idler.value("SELECT txid_current()")
    if prepared:
        idler.sql("PREPARE TRANSACTION 'it''s stuck'")
    db.sql("COMMIT")
    write_elsewhere(db, 10)
    db.sql("CHECKPOINT", f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())")
    with recvlogical(db, source, tmp_path / "out", "-o", "proto_version=1", "-o", "publication_names=pub"):
        reasons = judge(source, "open_transaction")
        assert f"Transaction {xid}" in reasons and ("'it''s stuck'" if prepared else "report") in reasons
        assert f"Transaction {xid}" in run("slots", db.conninfo).stdout
        assert f"Transaction {xid}" in run("doctor", *source, status=3).stdout
        db.sql(reasons.split("\n")[-1])
        wait_until(lambda: db.value(f"SELECT txid_status({xid})") == "aborted")
        judge(source, "healthy")


def test_a_young_prepared_transaction_is_not_blamed(db, tmp_path):
    db.sql(ITEMS)
    source = db.slot(publication="FOR TABLE items")
    write_elsewhere(db, 10)
    db.sql("BEGIN", "INSERT INTO items VALUES (1)", "PREPARE TRANSACTION 'brief'")
    try:
        db.sql(f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())")
        with recvlogical(db, source, tmp_path / "out", "-o", "proto_version=1", "-o", "publication_names=pub"):
            judge(source, "healthy")
    finally:
        db.sql("ROLLBACK PREPARED 'brief'")


def test_a_recording_is_counted_but_not_judged(db, tmp_path):
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 3, 4)
    run("record", *source, "-o", tmp_path / "recording")
    found = backlog([tmp_path / "recording"])
    assert (found["transactions"], found["changes"], found["verdict"]) == (3, 12, None)
    assert lsn(found["largest"][0]["position"]) > lsn(slot_state(db, source)[0])
