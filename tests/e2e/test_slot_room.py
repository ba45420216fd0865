"""Servers with a pooler in front, with no slot or walsender to spare, or that do not answer."""

import contextlib
import os
import socket
import subprocess

import psycopg2
import pytest

from program import changes, dump, environment, json_lines, run, wait_until
from slot_tools import (ITEMS, each_plugin, follow, ids, insert, insert_backlog, recvlogical, slot_state,
                        wait_until_streaming, walsenders)


@contextlib.contextmanager
def pgbouncer(db, ignored):
    """In transaction mode with one server connection, which every client therefore shares."""
    directory = db.server.directory / f"pooler-{db.name}"
    directory.mkdir(mode=0o777)
    directory.chmod(0o777)
    (directory / "users").write_text('"postgres" ""\n')
    (directory / "config").write_text(
        f"[databases]\n* = host={db.server.host}\n[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = 5432\n"
        f"auth_type = trust\nauth_file = {directory}/users\npool_mode = transaction\ndefault_pool_size = 1\n"
        f"ignore_startup_parameters = {ignored}\n")
    env = environment(PATH=os.environ["PATH"] + ":/usr/sbin")
    pooler = subprocess.Popen(["pgbouncer", "-q", directory / "config"], env=env, **db.server.owner)
    try:
        wait_until((directory / ".s.PGSQL.5432").exists)
        yield f"host={directory} user=postgres dbname={db.name}"
    finally:
        pooler.kill()
        pooler.wait()


@pytest.mark.parametrize("ignored", ["", "replication"], ids=["refuses replication", "ignores it"])
def test_nothing_is_left_on_a_pooled_connection(db, ignored):
    db.sql(ITEMS)
    slot = db.slot()[2:]
    insert(db, 1)
    with pgbouncer(db, ignored) as pooled, contextlib.closing(psycopg2.connect(pooled)) as application:
        application.autocommit = True
        cursor = application.cursor()

        def session():
            cursor.execute("SELECT pg_backend_pid(), name, setting FROM pg_settings, items")
            return cursor.fetchall()
        before = session()
        assert slot[-1] in run("slots", "-d", pooled).stdout
        assert ids(dump("-d", pooled, *slot, "--direct")) == [1]
        run("capture-ddl", "-d", pooled, "--remove", "--yes")
        for command in ["dump"], ["dump", "--snapshot"], ["backlog"], ["advance", "--all", "--yes"]:
            refusal = run(*command, "-d", pooled, *slot, status=1).stderr
            assert "pooler" in refusal and "Connect directly" in refusal
        assert session() == before
    assert not db.copies()


def test_the_last_walsender_is_left_to_a_consumer_that_is_away(new_server, background, tmp_path):
    db = new_server(max_wal_senders=2).create_database()
    db.sql(ITEMS)
    first, second = db.slot("test_decoding", "first"), db.slot("test_decoding", "second")
    reader = follow(background, first)
    wait_until_streaming(db)
    with recvlogical(db, first, tmp_path / "first"):
        wait_until(lambda: not walsenders(db) and 'consumer of slot "second"' in reader.stderr(), reader.stderr)
        refusal = run("dump", *first, status=1).stderr
        assert "last WAL sender" in refusal and "--direct" in refusal
        with recvlogical(db, second, tmp_path / "second"):
            pass
    wait_until_streaming(db)


@each_plugin
def test_direct_peeks_where_no_slot_is_free(new_server, plugin, tmp_path):
    db = new_server(max_replication_slots=1).create_database()
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert(db, 1, 2)
    before = slot_state(db, source, "confirmed_flush_lsn, restart_lsn, two_phase")
    for command, expected in [(["dump"], "id=2"), (["backlog"], "2 changes"),
                              (["advance", "--all", "--dry-run"], "2 transactions")]:
        assert "--direct" in run(*command, *source, status=1).stderr
        assert expected in run(*command, *source, "--direct").stdout
    assert slot_state(db, source, "confirmed_flush_lsn, restart_lsn, two_phase") == before
    assert "--follow" in run("dump", *source, "--direct", "--follow", status=2).stderr
    run("advance", *source, "--direct", "--through-xid", dump(*source, "--direct")[0]["xid"], "--yes")
    assert ids(dump(*source, "--direct")) == [2]

    insert_backlog(db, 15, 10000, first=1)
    done = run("dump", *source, "--direct", "--format", "json")
    assert len(changes(json_lines(done.stdout))) == 100001 and "more may be pending" in done.stderr
    assert json_lines(run("backlog", *source, "--direct", "--format", "json").stdout)[0]["partial"]


def test_direct_leaves_a_busy_slot_alone(db, tmp_path):
    source = db.slot("test_decoding")
    with recvlogical(db, source, tmp_path / "out"):
        assert "in use by PID" in run("dump", *source, "--direct", status=1).stderr
    db.sql("CREATE PUBLICATION p")
    assert "only a copy" in run("dump", *source, "--direct", "--plugin", "pgoutput", status=1).stderr


@pytest.fixture
def silent_host(tmp_path):
    """It lets a client connect, and never says a word."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{tmp_path}/.s.PGSQL.5432")
        listener.listen()
        yield tmp_path


def test_a_host_that_does_not_answer_is_passed_over(db, silent_host):
    db.sql(ITEMS)
    slot = db.slot()[2:]
    insert(db, 1)
    hosts = f"{db.conninfo} host={silent_host},{db.server.host} connect_timeout=2"
    assert ids(dump("-d", hosts, *slot)) == [1]


def test_connecting_has_a_deadline(silent_host):
    assert "timeout expired" in run("slots", "-d", f"host={silent_host} connect_timeout=1", status=1).stderr
