"""Whatever breaks, no transaction is repeated, and none is dropped in silence."""

import resource
import shutil
import signal
import subprocess
import tempfile

import pytest

from program import json_lines, of_type, run, wait_until
from slot_tools import (ITEMS, Proxy, burn_wal, each_plugin, follow, ids, insert, insert_backlog, restart,
                        slot_state, wait_until_streaming, walsenders)


@pytest.fixture
def proxy(db):
    directory = tempfile.mkdtemp(prefix="cdcscope-proxy-")
    link = Proxy(directory, db.server)
    link.reroute = lambda source: ["-d", f"{db.conninfo} host={directory}", *source[2:]]
    yield link
    link.close()
    shutil.rmtree(directory)


def assert_has_each_once(reader, count):
    wait_until(lambda: f'"id":"{count}"' in reader.output.read_text(), reader.stderr)
    events = reader.events()
    assert ids(events) == list(range(1, count + 1))
    assert {event["type"] for event in events} == {"begin", "change", "commit"}
    begun = [event["xid"] for event in of_type(events, "begin")]
    assert len(begun) == len(set(begun))


def test_server_restart_and_crash(new_server, background):
    db = new_server().create_database()
    db.sql(ITEMS)
    readers = [follow(background, db.slot(plugin)) for plugin in ("pgoutput", "test_decoding")]
    for count, mode in enumerate(["fast", "immediate", None], 1):
        insert(db, count)
        for reader in readers:
            assert_has_each_once(reader, count)
            wait_until(lambda: reader.stderr().count("reconnected") == count - 1, reader.stderr)
        if mode:
            restart(db, mode)
    assert all(reader.stderr().count("reconnecting") == 2 for reader in readers)


@each_plugin
@pytest.mark.parametrize("kind", ["walsender", "client backend"])
def test_terminated_backend(db, plugin, background, kind):
    db.sql(ITEMS)
    reader = follow(background, db.slot(plugin))
    insert(db, 1)
    reader.wait_for_changes(1)
    ours = f"FROM pg_stat_activity WHERE application_name = 'cdcscope' AND backend_type = '{kind}'"
    assert db.sql(f"SELECT pg_terminate_backend(pid, 10000) {ours}") == [(True,)]
    insert(db, 2)
    wait_until(lambda: db.sql(f"SELECT {ours}"), reader.stderr)
    insert(db, 3)
    assert_has_each_once(reader, 3)
    assert ("administrator command; reconnecting" in reader.stderr()) == (kind == "walsender")


@each_plugin
@pytest.mark.parametrize("transactions", [4, 16], ids=["streaming", "catching up"])
def test_connection_cut_inside_a_transaction(db, plugin, background, proxy, transactions):
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert_backlog(db, transactions, 2500)
    proxy.budget = 400_000
    reader = follow(background, proxy.reroute(source))
    assert_has_each_once(reader, transactions * 2500)
    assert "reconnecting" in reader.stderr()


def test_dump_without_follow_fails_on_a_cut_after_whole_transactions(db, proxy):
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 4, 2500)
    proxy.budget = 400_000
    done = run("dump", *proxy.reroute(source), "--format", "json", status=1)
    assert "lost the connection" in done.stderr or "did not answer" in done.stderr
    assert json_lines(done.stdout)[-1]["type"] == "commit"


@each_plugin
def test_gap_where_the_consumer_moved_on_meanwhile(db, plugin, background, proxy):
    db.sql(ITEMS)
    source = db.slot(plugin)
    reader = follow(background, proxy.reroute(source), "--recall")
    insert(db, 1)
    reader.wait_for_changes(1)
    proxy.down = True
    wait_until(lambda: proxy.refused >= 2)
    db.sql("UPDATE items SET note = 'unseen'",
           f"SELECT pg_replication_slot_advance('{source[-1]}', pg_current_wal_lsn())", "DELETE FROM items")
    proxy.down = False
    deletion = reader.wait_for_changes(2)[1]
    gap, = of_type(reader.events(), "gap")
    assert (gap["to"],) == slot_state(db, source) and "consumer" in gap["reason"]
    assert deletion["op"] == "d" and "recalled" not in deletion
    assert reader.stderr().count("reconnecting") == 1


def test_suspend_and_resume(db, background):
    db.sql(ITEMS)
    reader = follow(background, db.slot())
    insert(db, 1)
    reader.wait_for_changes(1)
    reader.process.send_signal(signal.SIGSTOP)
    insert(db, 2)
    wait_until(lambda: not walsenders(db) and not db.copies(), timeout=30)
    insert(db, 3)
    reader.process.send_signal(signal.SIGCONT)
    assert_has_each_once(reader, 3)
    assert "reconnecting" in reader.stderr()


def test_link_that_falls_silent(db, background, proxy):
    db.sql(ITEMS)
    reader = follow(background, proxy.reroute(db.slot()))
    insert(db, 1)
    reader.wait_for_changes(1)
    proxy.freeze()
    insert(db, 2)
    assert_has_each_once(reader, 2)
    assert "did not answer" in reader.stderr()


@pytest.mark.parametrize("tables", [20, 1])
def test_slow_work_on_messages_does_not_time_the_stream_out(db, background, proxy, tables):
    db.sql(*(f"CREATE TABLE t{n} (id integer)" for n in range(tables)))
    source = db.slot()
    db.sql(";".join(f"INSERT INTO t{n % tables} VALUES ({n + 1})" for n in range(20)))
    proxy.catalog_delay = 6 / tables
    reader = follow(background, proxy.reroute(source))
    reader.wait_for_changes(20)
    db.sql("INSERT INTO t0 VALUES (21)")
    assert_has_each_once(reader, 21)
    assert reader.stderr() == ""


def test_dropped_slot_is_reported_once(db, background):
    source = db.slot()
    reader = follow(background, source)
    wait_until_streaming(db)
    db.sql(f"SELECT pg_drop_replication_slot('{source[-1]}')")
    assert reader.process.wait(60) == 1
    assert reader.stderr().count("does not exist") == 1 and db.copies() == []


def test_invalidated_slot_is_reported_once(new_server, background):
    db = new_server(max_slot_wal_keep_size="1MB").create_database()
    reader = follow(background, db.slot())
    wait_until_streaming(db)
    burn_wal(db, 2)
    assert reader.process.wait(60) == 1
    assert reader.stderr().count("has been invalidated") == 1


def test_another_server_at_the_same_address_is_not_taken_for_the_first(db, new_server, background, proxy):
    source = db.slot()
    reader = follow(background, proxy.reroute(source))
    other = new_server().create_database()
    if other.name != db.name:
        other.sql(f"CREATE DATABASE {db.name}")
    type(db)(other.server, db.name).slot()
    wait_until_streaming(db)
    proxy.target = f"{other.server.host}/.s.PGSQL.5432"
    proxy.budget = -1
    assert reader.process.wait(60) == 1
    assert "another server answers" in reader.stderr()


@each_plugin
def test_max_store_lets_go_of_the_copy_until_the_pipe_is_read(db, plugin, background):
    db.sql(ITEMS)
    reader = follow(background, db.slot(plugin), "--max-store", "200kB", "--limit", 30, stdout=subprocess.PIPE)
    wait_until_streaming(db)
    insert_backlog(db, 30, 1000)
    wait_until(lambda: not db.copies())
    assert ids(json_lines(reader.process.stdout.read().decode())) == list(range(1, 30001))
    assert reader.process.wait(60) == 0


def test_full_disk_stops_reading_with_a_message(db, background):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
    db.sql(ITEMS)
    source = db.slot()
    insert_backlog(db, 30, 1000)
    reader = follow(background, source, "--filter", "id=0", preexec_fn=limit_file_size)
    assert reader.process.wait(60) == 1
    assert "could not write a temporary file" in reader.stderr() and "TMPDIR" in reader.stderr()
    assert db.copies() == []
