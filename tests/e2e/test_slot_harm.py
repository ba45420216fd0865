"""An attached cdcscope harms neither the server nor the slot's consumer."""

import contextlib
import os
import random
import re
import signal
import subprocess
import threading

import pytest

from program import run, wait_until
from slot_tools import (ITEMS, burn_wal, each_plugin, follow, ids, insert, insert_backlog, lsn, recvlogical,
                        slot_state, wait_until_streaming, walsenders)

MB = 1 << 20


def in_call(db):
    return db.sql("SELECT wait_event_type FROM pg_stat_activity WHERE query LIKE 'COPY (%' AND state = 'active' "
                  f"AND datname = '{db.name}'")


def test_never_a_synchronous_standby(new_server, background, tmp_path):
    db = new_server(synchronous_standby_names="*", synchronous_commit="local").create_database()
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    reader = follow(background, source)
    wait_until_streaming(db)
    writer = db.connect().cursor()
    writer.execute("SET synchronous_commit = remote_write")
    commit = threading.Thread(target=writer.execute, args=["INSERT INTO items VALUES (1)"], daemon=True)
    commit.start()
    reader.wait_for_changes(1)
    position = reader.events()[-1]["position"]
    wait_until(lambda: db.sql(f"SELECT FROM pg_stat_replication WHERE write_lsn >= '{position}'"))
    assert db.sql("SELECT sync_state, flush_lsn, replay_lsn FROM pg_stat_replication") == [("async", None, None)]
    assert db.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'") and commit.is_alive()

    # With a real standby there, commits go through even while cdcscope is stopped.
    with recvlogical(db, source, tmp_path / "out"):
        reader.process.send_signal(signal.SIGSTOP)
        commit.join(60)
        assert not commit.is_alive()
        assert db.sql("SELECT application_name FROM pg_stat_replication WHERE sync_state = 'sync'") == [
            ("pg_recvlogical",)]


@pytest.mark.parametrize("state", ["idle", "busy", "unread pipe", "stopped"])
def test_fast_shutdown_completes(new_server, background, state):
    # With no timeout of the server's own, only cdcscope can let the shutdown end.
    db = new_server(wal_sender_timeout=0).create_database()
    db.sql(ITEMS)
    reader = follow(background, db.slot(), **({"stdout": subprocess.PIPE} if state == "unread pipe" else {}))
    wait_until_streaming(db)
    if state == "stopped":
        reader.process.send_signal(signal.SIGSTOP)
    if state != "idle":
        insert_backlog(db, 4, 10000)
    db.server.stop("fast", timeout=30)
    assert reader.process.poll() is None


def test_fast_shutdown_ends_a_catch_up_call_whose_reader_is_stopped(new_server, background):
    db = new_server(wal_sender_timeout=0).create_database()
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 1, 200000)
    reader = follow(background, source)
    wait_until(lambda: in_call(db))
    reader.process.send_signal(signal.SIGSTOP)
    db.server.stop("fast", timeout=30)


def held_by_copy(db):
    return db.value("SELECT max(pg_current_wal_lsn() - restart_lsn) FROM pg_replication_slots WHERE temporary") or 0


@each_plugin
def test_copy_is_renewed_without_a_loss_a_repeat_or_a_schema_event(db, plugin, background):
    db.sql(ITEMS)
    reader = follow(background, db.slot(plugin))
    wait_until_streaming(db)
    first_copy = db.copies()
    burn_wal(db, 5)
    count = 0

    def renewed():
        nonlocal count
        count += 1
        insert(db, count)
        return first_copy[0] not in db.copies() and held_by_copy(db) < 64 * MB
    wait_until(renewed, reader.stderr)
    renewed()
    reader.wait_for_changes(count)
    assert ids(reader.events()) == list(range(1, count + 1))
    assert {event["type"] for event in reader.events()} == {"begin", "change", "commit"}
    assert reader.stderr() == ""


def test_after_an_advance_the_copy_keeps_no_more_than_the_slot(db, background):
    db.sql(ITEMS)
    source = db.slot()
    follow(background, source)
    wait_until_streaming(db)
    start, = slot_state(db, source, "restart_lsn")
    burn_wal(db, 1)
    db.sql(*[f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())"] * 3)
    restart, = slot_state(db, source, "restart_lsn")
    assert lsn(restart) > lsn(start)
    wait_until(lambda: lsn(db.value("SELECT min(restart_lsn) FROM pg_replication_slots")) == lsn(restart))


@pytest.mark.parametrize("limits", [{"max_replication_slots": 2}, {"max_wal_senders": 2}], ids=["slot", "walsender"])
def test_copy_that_cannot_be_renewed_is_dropped_and_made_again(new_server, background, limits):
    db = new_server(**limits).create_database()
    db.sql(ITEMS)
    source = db.slot()
    reader = follow(background, source)
    wait_until_streaming(db)
    insert(db, 1)
    reader.wait_for_changes(1)
    burn_wal(db, 5)
    db.sql(*[f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())"] * 3)
    wait_until(lambda: 0 < held_by_copy(db) < 32 * MB, reader.stderr)
    insert(db, 2)
    reader.wait_for_changes(2)
    assert ids(reader.events()) == [1, 2]


def test_temporary_slot_in_the_last_place_is_made_again(new_server, background):
    db = new_server(max_replication_slots=1).create_database()
    reader = follow(background, ["-d", db.conninfo, "--temporary"])
    wait_until_streaming(db)
    burn_wal(db, 5)
    wait_until(lambda: 0 < held_by_copy(db) < 48 * MB, reader.stderr)
    wait_until(lambda: "gap" in [event["type"] for event in reader.events()])


def test_header_shows_what_the_copy_holds_beyond_the_slot(db, viewer):
    db.sql(ITEMS)
    source = db.slot()
    screen = viewer(*source)
    screen.wait_for("PEEK · live")
    # Our walsender cannot be replaced while it is stopped, nor tell us that it is.
    walsender, = walsenders(db)
    db.sql("CREATE TABLE filler AS SELECT generate_series(1, 1)")
    with contextlib.closing(db.connect()) as gate:
        gate.cursor().execute("SELECT pg_create_physical_replication_slot('gate' || n, false, true) FROM "
                              "generate_series(1, 18) n")
        os.kill(walsender, signal.SIGSTOP)
        try:
            burn_wal(db, 2)
            db.sql(*[f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())"] * 3)
            screen.wait_for_row(r"we hold \d+ MB")
        finally:
            os.kill(walsender, signal.SIGCONT)
    screen.wait_until_gone("we hold")


def test_no_renewal_is_tried_behind_an_open_transaction(new_server, background):
    db = new_server(log_statement="all").create_database()
    db.sql(ITEMS)
    source = db.slot()
    reader = follow(background, source)
    wait_until_streaming(db)
    first_copy = db.copies()

    def count(text):
        return db.server.log.read_text().count(text)

    def wait_for_polls(more):
        goal = count("FROM pg_replication_slots s") + more
        wait_until(lambda: count("FROM pg_replication_slots s") >= goal)
    with contextlib.closing(db.connect()) as holder:
        holder.cursor().execute("BEGIN; INSERT INTO items VALUES (1)")
        insert(db, 2)
        wait_for_polls(2)
        burn_wal(db, 5)
        wait_for_polls(8)
        assert count("pg_copy_logical_replication_slot") == 1
    burn_wal(db, 1)
    wait_until(lambda: first_copy[0] not in db.copies() and held_by_copy(db) < 64 * MB, reader.stderr)
    assert reader.stderr() == ""


def test_a_lower_temp_file_limit_stays(new_server, background):
    db = new_server(temp_file_limit="1MB", log_temp_files=0).create_database()
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 20, 10000)
    assert len(run("dump", *source).stdout.split("\n")) > 200000
    assert max(map(int, re.findall(r"temporary file: .* size (\d+)", db.server.log.read_text())), default=0) <= MB


@pytest.mark.parametrize("end", [signal.SIGKILL, signal.SIGINT, signal.SIGHUP])
def test_any_exit_leaves_no_slot_and_no_row_data(db, background, tmp_path, end):
    db.sql(ITEMS)
    spool = tmp_path / "spool"
    spool.mkdir()
    reader = follow(background, db.slot(), env={"TMPDIR": str(spool)}, stdout=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    insert_backlog(db, 10, 1000)

    def spool_files():
        links = [f"/proc/{reader.process.pid}/fd/{name}" for name in os.listdir(f"/proc/{reader.process.pid}/fd")]
        return [link for link in links if os.path.realpath(link).startswith(str(spool))]
    assert {os.stat(link).st_mode & 0o777 for link in wait_until(spool_files)} == {0o600}
    reader.process.send_signal(end)
    reader.process.wait(60)
    wait_until(lambda: not db.copies() and not walsenders(db))
    assert list(spool.iterdir()) == []


@pytest.fixture
def stuck_call(db, background):
    """Gives a reader whose catch-up call lasts until the connection given with it is closed."""
    db.sql(ITEMS, "CREATE TYPE mood AS ENUM ('calm')", "ALTER TABLE items ADD mood mood")
    source = db.slot("test_decoding")
    insert_backlog(db, 10, 500)
    db.sql("INSERT INTO items VALUES (0, '', 'calm')")
    insert_backlog(db, 70, 500, first=10)
    with contextlib.closing(db.connect()) as blocker:
        blocker.cursor().execute("BEGIN; LOCK pg_enum")
        reader = follow(background, source)
        wait_until(lambda: in_call(db) == [("Lock",)] and reader.events(), reader.stderr)
        yield reader, blocker


def test_quitting_stops_a_catch_up_call(db, stuck_call):
    stuck_call[0].kill()
    wait_until(lambda: not walsenders(db) and not db.copies(), timeout=8)  # sooner than the call's own timeout


def test_streaming_takes_over_from_a_call_that_was_ended(db, stuck_call):
    reader, blocker = stuck_call
    db.sql(f"SELECT pg_cancel_backend({walsenders(db)[0]})")
    blocker.close()
    wait_until(lambda: '"id":"40000"' in reader.output.read_text(), reader.stderr)
    assert ids(reader.events()) == [*range(1, 5001), 0, *range(5001, 40001)]


def test_temporary_says_whom_it_waits_for_and_can_be_cancelled(db, background):
    db.sql(ITEMS)
    blocker = db.connect()
    blocker.cursor().execute("SET application_name = slowpoke; BEGIN; INSERT INTO items VALUES (1)")
    reader = follow(background, ["-d", db.conninfo, "--temporary"])
    wait_until(lambda: f"PID {blocker.get_backend_pid()} (slowpoke" in reader.stderr(), reader.stderr)
    reader.process.terminate()
    wait_until(lambda: not walsenders(db) and not db.copies())
    blocker.close()


def test_catch_up_makes_no_temporary_file_above_256_mb(new_server, background):
    db = new_server(log_temp_files=0, log_statement="all").create_database()
    db.sql(ITEMS, "CREATE ROLE plain LOGIN REPLICATION")
    if db.value("SELECT 'lz4' = ANY(enumvals) FROM pg_settings WHERE name = 'default_toast_compression'"):
        db.sql("ALTER TABLE items ALTER note SET COMPRESSION lz4")
    slot = db.slot()[2:]
    # Narrow rows let the calls grow, and then come 270 MB that take up little WAL.
    insert_backlog(db, 40, 1000)
    db.sql("INSERT INTO items VALUES (0, repeat(repeat('x', 1024), 270 * 1024))")
    for role in ("postgres", "plain"):
        reader = follow(background, ["-d", f"{db.conninfo} user={role}", *slot], "--filter", "op:d")
        wait_until(lambda: db.sql("SELECT FROM pg_stat_replication WHERE state <> 'startup'"), reader.stderr)
        reader.kill()
        wait_until(lambda: not walsenders(db))
    log = db.server.log.read_text()
    assert max(map(int, re.findall(r"temporary file: .* size (\d+)", log)), default=0) <= 256 * MB
    assert "pg_logical_slot_get_binary_changes" in log


def test_consumers_get_every_row_while_readers_are_killed_at_random(db, background, viewer, tmp_path):
    chance = random.Random(7)
    subscriber = db.server.create_database()
    db.sql(ITEMS)
    sources = [db.slot("pgoutput"), db.slot("test_decoding")]
    subscriber.sql(ITEMS, f"CREATE SUBSCRIPTION sub CONNECTION '{db.conninfo}' PUBLICATION pub "
                   f"WITH (create_slot = false, copy_data = false, slot_name = '{sources[0][-1]}')")
    output = tmp_path / "received"
    try:
        with recvlogical(db, sources[1], output) as consumer:
            wait_until(lambda: slot_state(db, sources[0], "active")[0])
            holders = [slot_state(db, source, "active_pid") for source in sources]
            count = 0
            for turn in range(12):
                readers = [follow(background, source) for source in sources]
                screen = viewer(*chance.choice(sources))
                if turn % 2:
                    screen.wait_for("PEEK")
                    insert(db, count := count + 1)
                    wait_until(lambda: len(db.copies()) >= 2)
                for _ in range(chance.randrange(200)):
                    insert(db, count := count + 1)
                for reader in readers:
                    assert reader.process.poll() is None, reader.stderr()
                    reader.kill()
                os.kill(screen.pid(), signal.SIGKILL)
                screen.wait_for("status=137")
            wait_until(lambda: subscriber.value("SELECT count(*) FROM items") == count)
            wait_until(lambda: f"id[integer]:{count} " in output.read_text())
            assert re.findall(r"id\[integer\]:(\d+)", output.read_text()) == [str(n + 1) for n in range(count)]
            assert [slot_state(db, source, "active_pid") for source in sources] == holders
            assert consumer.poll() is None
    finally:
        subscriber.sql("DROP SUBSCRIPTION sub")
