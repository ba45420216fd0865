"""Reading a slot in blocks: the same committed stream, no spill, and a sight of what has not committed."""

import os
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from interleaving import interleave
from postgres import major_version
from program import changes, dump, json_lines, of_type, run, wait_until
from slot_tools import (ITEMS, burn_wal, each_plugin, follow, ids, insert, insert_backlog, received, slot_state,
                        wait_until_streaming, walsenders)

FIRST = int(os.environ.get("FIRST_SEED", 0))


@pytest.fixture
def db(db):
    db.sql(ITEMS)
    yield db
    for gid, in db.sql("SELECT quote_literal(gid) FROM pg_prepared_xacts WHERE database = current_database()"):
        db.sql(f"ROLLBACK PREPARED {gid}")


@pytest.fixture
def other(db):
    session = db.server.database(db.name)
    session.sql("SET application_name = importer")
    yield session
    session.connection.close()


def rows(first, count):
    return f"INSERT INTO items SELECT n, 'row ' || n FROM generate_series({first}, {first + count - 1}) n"


def begin(session, *statements):
    return session.sql("BEGIN", *statements, "SELECT txid_current()")[0][0]


def essence(events):
    """A capture has no positions for rows, and no catalog to take a key or DDL from."""
    return [{name: value for name, value in event.items() if name not in ("lsn", "key")}
            for event in events if event["type"] != "schema"]


@pytest.mark.parametrize("seed", range(FIRST, FIRST + int(os.environ.get("SEEDS", 3))))
def test_the_committed_stream_is_the_same_as_without_blocks(db, background, viewer, tmp_path, seed):
    db.sql(f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '64kB'")

    def disturb(chance):
        """A lost connection; and a slot that moves on, for which the copy is renewed."""
        roll = chance.random()
        if roll < 0.015:
            db.sql(*(f"SELECT pg_terminate_backend({pid})" for pid in walsenders(db)), "SELECT")
        elif roll < 0.022:
            db.sql("INSERT INTO items SELECT min(id) - 1 FROM (SELECT id FROM items UNION SELECT 0) all_ids")
            last = db.value("SELECT min(id) FROM items")
            wait_until(lambda: last in ids(follower.events()), follower.stderr)
            position = of_type(follower.events(), "commit")[-1]["position"]
            db.sql("SELECT pg_switch_wal()", f"SELECT pg_replication_slot_advance('{moving[-1]}', '{position}')")
    work = interleave(db, seed, is_hard=True, between=disturb)
    next(work)
    plain, moving, still = db.slot(), db.slot(name=f"{db.name}_moving"), db.slot(name=f"{db.name}_still")
    follower = follow(background, moving)
    screen = viewer(*still, *["--uncommitted"] * (seed % 2))
    screen.wait_for("live")
    wait_until_streaming(db, readers=2)
    next(work)
    expected = json_lines(run("dump", "-", "--format", "json", input=received(db, plain)).stdout)
    wait_until(lambda: 0 in ids(follower.events()) and essence(follower.events())[-1]["type"] == "commit",
               follower.stderr)
    screen.wait_for("live", f"{len(of_type(expected, 'commit'))} txns pending")
    screen.press("g")
    screen.ask("w", str(tmp_path / "viewed.json"))
    screen.wait_for("Wrote")
    for events in follower.events(), dump(*still), json_lines((tmp_path / "viewed.json").read_text()):
        assert essence(events) == essence(expected)
        assert [change for change in changes(events) if change.get("key") != ["id"]] == []


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_the_server_spills_nothing(db, other, viewer, ending):
    db.sql(f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '1MB'")
    source = db.slot()
    xid = begin(other, rows(1, 60000))
    insert(db, 0)
    screen = viewer(*source)
    screen.wait_for("live", f"OPEN {xid}", "1 txn pending")
    screen.wait_for_row(r"5\d,\d\d\d changes|60,000 changes")
    other.sql(ending)
    screen.wait_for("2 txns pending" if ending == "COMMIT" else f"ROLLED BACK {xid}")
    (copy,), = db.copies()
    statistics = f"SELECT spill_count, stream_count > 0 FROM pg_stat_replication_slots WHERE slot_name = '{copy}'"
    assert wait_until(lambda: [row for row in db.sql(statistics) if row[1]]) == [(0, True)]
    assert len(changes(dump(*source))) == (60001 if ending == "COMMIT" else 1)


def test_transactions_that_a_call_ends_in_are_whole(db, other):
    source = db.slot()
    begin(other, rows(10 ** 6, 50000))
    insert_backlog(db, 3, 100)
    insert_backlog(db, 1, 40000, first=1)
    other.sql(rows(2 * 10 ** 6, 10), "COMMIT")
    begin(other, rows(3 * 10 ** 6, 40000))
    insert(db, 0)
    assert ids(dump(*source)) == [*range(1, 301), *range(40001, 80001), *range(10 ** 6, 10 ** 6 + 50000),
                                  *range(2 * 10 ** 6, 2 * 10 ** 6 + 10), 0]


def test_an_open_transaction_grows_rolls_back_and_commits_on_the_screen(db, other, viewer):
    source = db.slot()
    screen = viewer(*source, width=100)
    screen.wait_for("Nothing is pending")
    xid = begin(other, rows(1, 10000))
    first = screen.wait_for_row(rf"OPEN {xid} .*PID \d+ importer +pins \d.* ([\d,]+) changes +items")[1]
    assert "0 txns pending" in screen.wait_for(" ? + INSERT", "Nothing that has committed")
    other.sql(rows(10001, 10000))
    screen.wait_for_row(r"1\d,\d\d\d changes")
    assert int(first.replace(",", "")) <= 10000
    other.sql("ROLLBACK")
    screen.wait_for(f"ROLLED BACK {xid}", " x + INSERT")

    xid = begin(other, rows(1, 10000))
    screen.wait_for(f"OPEN {xid}")
    screen.press("Space", "Down", "Down")
    screen.wait_for(f"OPEN {xid} · INSERT public.items · id=2")
    wait_until(lambda: db.sql("SELECT FROM pg_stat_activity WHERE now() - xact_start > '0.5 s'"))
    screen.press("a")
    screen.wait_for("Advance", "No WAL since")
    screen.press("Escape")
    screen.wait_for("Nothing was consumed")
    other.sql("COMMIT")
    screen.wait_for("1 txn pending", "2 of 10,000", "ROLLED BACK")
    screen.wait_for_selected("id=2 ")
    assert "OPEN" not in screen.screen()


@each_plugin
def test_a_transaction_without_rows_shows_and_says_why(db, other, viewer, plugin):
    source = db.slot(plugin)
    xid = begin(other, rows(1, 1))
    screen = viewer(*source, width=160)
    screen.wait_for(f"OPEN {xid}", "pins up to", "public.items", "No row shows",
                    "--uncommitted" if plugin == "pgoutput" else "test_decoding sends")
    assert "frees it" not in screen.screen()
    other.sql("ROLLBACK")
    screen.wait_for(f"ROLLED BACK {xid}")


def test_dump_adds_them_only_on_request_and_nothing_takes_them_for_committed(db, other, tmp_path):
    source = db.slot()
    insert(db, 1)
    db.sql(f"BEGIN; {rows(2, 1)}; PREPARE TRANSACTION 'waits'")
    xid = begin(other, rows(1000, 1 if db.server.version >= 16 else 2000))
    plain = run("dump", *source, "--format", "json")
    assert ids(json_lines(plain.stdout)) == [1] and plain.stderr == ""

    text = run("dump", *source, "--uncommitted", "--format", "json").stdout
    events = json_lines(text)
    assert text.startswith(plain.stdout) and len(of_type(events, "commit")) == 1
    assert {(begin["xid"], begin["state"], begin.get("gid")) for begin in of_type(events, "begin")[1:]} == {
        (xid, "open", None), (xid - 1, "prepared", "waits")}
    assert 1000 in ids(events) and (2 in ids(events)) == (db.server.version >= 15)
    assert "OPEN, NOT COMMITTED" in run("dump", *source, "--uncommitted").stdout

    for name in "sql", "debezium":
        run("dump", *source, "--uncommitted", "--format", name, status=2)
        assert "1000" not in re.findall(r"\w+", run("dump", "-", "--format", name, input=text).stdout)
    assert "1 change" in run("apply", "-", "--target", tmp_path / "replica.db", input=text).stdout
    run("record", *source, "-o", tmp_path / "kept.cdc")
    assert ids(dump(tmp_path / "kept.cdc", "--uncommitted")) == [1]
    assert "with 1 change" in run("advance", *source, "--all", "--yes").stdout
    other.sql("COMMIT")
    assert 1000 in ids(dump(*source))


def test_slots_and_backlog_name_them(db, other):
    source = db.slot()
    xid = begin(other, rows(1, 1))
    for command in ["slots", *source[:2]], ["backlog", *source]:
        assert re.search(rf"Transaction {xid}, of PID \d+ \(importer", run(*command).stdout)
        listed = json_lines(run(*command, "--format", "json").stdout)[0]["open_transactions"]
        assert [(each["xid"], each["state"], each["application"]) for each in listed] == [(xid, "open", "importer")]


def test_a_two_phase_slots_preview_has_the_prepared_transactions(db, viewer):
    source = db.slot(two_phase=True)
    insert(db, 1)
    db.sql(f"BEGIN; {rows(2, 3)}; PREPARE TRANSACTION 'waits'")
    insert(db, 9)
    early, late = (commit["position"] for commit in of_type(dump(*source), "commit"))
    if db.server.version < 15:
        assert "--force" in run("advance", *source, "--to", early, "--yes", status=1).stderr
        return
    viewer(*source).wait_for("PREPARED", "waits", "3 changes", "? + INSERT")
    assert "Its 3 changes would be lost" in run("advance", *source, "--to", late, "--dry-run").stdout
    run("advance", *source, "--to", early, "--yes")
    db.sql("COMMIT PREPARED 'waits'")
    refusal = run("advance", *source, "--to", late, "--yes", status=1)
    assert "commits after it" in refusal.stdout and "--force" in refusal.stderr and slot_state(db, source) == (early,)
    assert "5 changes" not in run("advance", *source, "--all", "--yes").stdout


def test_rows_come_back_after_a_renewal_and_a_lost_connection(db, other, viewer):
    source = db.slot()
    screen = viewer(*source)
    screen.wait_for("Nothing is pending")
    burn_wal(db, 1)
    xid = begin(other, rows(1, 10000))
    insert(db, 0)
    screen.wait_for(f"OPEN {xid}", "? + INSERT", "1 txn pending")
    os.kill(walsenders(db)[0], signal.SIGTERM)
    screen.wait_for("reconnected")
    other.sql(rows(20001, 3000))
    screen.wait_for_row(r"1[12],\d\d\d changes")
    other.sql("COMMIT")
    screen.wait_for("2 txns pending", "13,000 changes")


def test_an_open_transaction_that_outgrows_the_store_is_left_to_the_server(db, other, viewer):
    source = db.slot()
    screen = viewer(*source, "--max-store", "1MB")
    screen.wait_for("Nothing is pending")
    xid = begin(other, rows(1, 50000))
    insert(db, 0)
    screen.wait_for("outgrown --max-store", "1 txn pending", f"OPEN {xid}")
    screen.wait_until_gone("? + INSERT")


def test_temporary_uses_a_publication_that_covers_everything(db, viewer):
    db.sql("CREATE PUBLICATION part FOR TABLE items",
           "CREATE PUBLICATION adds FOR ALL TABLES WITH (publish = 'insert')")
    viewer("-d", db.conninfo, "--temporary").wait_for("temporary slot · test_decoding")
    db.sql("CREATE PUBLICATION whole FOR ALL TABLES")
    viewer("-d", db.conninfo, "--temporary").wait_for("temporary slot · pgoutput")


@each_plugin
@pytest.mark.parametrize("options", [[], ["--direct"], ["--format", "sql"]])
def test_a_large_rollback_with_a_savepoint_does_not_crash_the_server(db, plugin, options):
    """It makes test_decoding crash on PostgreSQL 18."""
    db.sql(f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '64kB'")
    source = db.slot(plugin)
    db.sql("BEGIN", rows(1, 50), "SAVEPOINT inner_one", rows(100, 20), "RELEASE inner_one", rows(1000, 5000),
           "ROLLBACK")
    db.sql("INSERT INTO items VALUES (7, 'kept')")
    text = run("dump", *source, *options).stdout
    assert "kept" in text and "row " not in text
    assert "with 1 change" in run("advance", *source, "--all", "--yes").stdout


def test_blocks_that_the_server_fails_on_are_read_again_whole(db):
    """This work makes PostgreSQL 14 fail with "could not open relation"."""
    db.sql(f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '64kB'")
    work = interleave(db, 39)
    next(work)
    plain, source = db.slot(), db.slot(name=f"{db.name}_read")
    next(work)
    expected = json_lines(run("dump", "-", "--format", "json", input=received(db, plain)).stdout)
    assert essence(dump(*source)) == essence(expected)


@pytest.mark.parametrize("role", ["postgres", "watcher"])
def test_a_commit_that_waits_for_a_standby_is_not_open(new_server, viewer, role):
    db = new_server(synchronous_standby_names="absent", synchronous_commit="local").create_database()
    db.sql(ITEMS, "CREATE ROLE watcher LOGIN REPLICATION")
    source = db.slot()
    waiter, later = db.server.database(db.name), db.server.database(db.name)
    waiter.sql("SET synchronous_commit = on")
    with ThreadPoolExecutor() as pool:
        pool.submit(waiter.sql, rows(1, 1))
        try:
            wait_until(lambda: db.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep'"))
            xid = begin(later, rows(2, 1))
            viewer("-d", f"{db.conninfo} user={role}", *source[2:]).wait_for(
                "row 1", f"OPEN {xid}", "not in the stream · 1 txn ")
            listed = json_lines(run("slots", *source[:2], "--format", "json").stdout)[0]["open_transactions"]
            assert [each["xid"] for each in listed] == [xid]
        finally:
            db.sql("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")


if major_version() >= 16:
    def test_a_standby_tells_open_transactions_from_loading_ones(new_server, viewer):
        db, standby = new_server().create_database(), new_server()
        db.sql(ITEMS, "CREATE PUBLICATION pub FOR ALL TABLES")
        standby.stop()
        shutil.rmtree(standby.data)
        standby.tool("pg_basebackup", "-h", db.server.host, "-U", "postgres", "-D", standby.data, "-RN", "-c", "fast")
        standby.configure(unix_socket_directories=standby.host, hot_standby_feedback="on")
        standby.start()
        with ThreadPoolExecutor() as pool:
            made = pool.submit(standby.database(db.name).slot)
            wait_until(lambda: db.sql("SELECT pg_log_standby_snapshot()") and made.done())
        writer = db.server.database(db.name)
        xid = begin(writer, rows(1, 1))
        insert(db, 9)
        screen = viewer(*made.result(), "--uncommitted")
        screen.wait_for(f"OPEN {xid}", "row 1")
        writer.sql("ROLLBACK")
        insert(db, 10)
        screen.wait_for(f"ROLLED BACK {xid}")
