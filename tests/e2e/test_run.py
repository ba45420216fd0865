"""run: what a command wrote, its net change, and expectations of it."""

import os
import re
import signal
import subprocess
import sys

import pytest

from postgres import bindir
from program import BINARY, TESTS, changes, dump, environment, json_lines, of_type, run, wait_until
from slot_tools import ITEMS, each_plugin, ids
from sqlite_files import shell
from workload import Workload, in_order

RUNS = int(os.environ.get("RUNS", 6))


def psql(db, *statements):
    return [bindir() / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", db.conninfo, "-o", "/dev/null",
            *(f"-c{statement}" for statement in statements)]


def watched(*arguments, **options):
    return json_lines(run("run", "--format", "json", *arguments, **options).stdout)


def source_for(db, plugin):
    if plugin == "pgoutput":
        db.sql("CREATE PUBLICATION pub FOR ALL TABLES")
    return ["-d", db.conninfo]


@each_plugin
def test_no_write_is_missed_and_no_slot_is_left(db, plugin):
    db.sql(ITEMS)
    source = source_for(db, plugin)
    for number in range(RUNS):
        setting = f"SET synchronous_commit = {'off' if number % 3 == 2 else 'on'}"
        events = watched(*source, "--", *psql(db, setting, f"INSERT INTO items VALUES ({number})",
                                              f"CREATE TABLE t{number} ()"))
        assert ids(events) == [number] and [each["table"] for each in of_type(events, "schema")] == [f"t{number}"]
        wait_until(lambda: not db.copies())


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_a_sqlite_file_that_the_command_creates(tmp_path, journal):
    path = tmp_path / "app.db"
    events = watched(path, "--", "sqlite3", path, ".output /dev/null", f"PRAGMA journal_mode = {journal}; {ITEMS}",
                     "INSERT INTO items VALUES (0, 'a')")
    assert ids(events) == [0] and of_type(events, "schema")[0]["changes"] == [{"kind": "create_table"}]
    for number in range(1, RUNS):
        assert ids(watched(path, "--", "sqlite3", path, f"INSERT INTO items VALUES ({number}, 'a')")) == [number]
    assert "did not create" in run("run", tmp_path / "typo.db", "--", "true", status=1).stderr


def test_the_command_keeps_its_streams_and_its_status(db):
    source = ["-d", db.conninfo]
    done = run("run", *source, "--", "sh", "-c", "cat; echo warning >&2; ls /proc/$$/fd; exit 7", input="hello\n",
               status=7)
    assert (done.stdout.split(), done.stderr) == (["hello", "0", "1", "2"], "warning\n")
    assert run("run", *source, "--", "sh", "-c", "exit 2", status=2).stderr == ""
    assert "could not run" in run("run", *source, "--", "/nonexistent", status=127).stderr
    assert re.findall(r"SigBlk:\s*(\w+)", run("run", *source, "--", "cat", "/proc/self/status").stdout) == ["0" * 16]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_no_slot(db, background, number):
    db.sql(ITEMS)
    running = background("run", "-d", db.conninfo, "--format", "json", "--",
                         *psql(db, "INSERT INTO items VALUES (1)", "SELECT pg_sleep(60)"))
    wait_until(lambda: db.sql("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
    (os.killpg if number == signal.SIGINT else os.kill)(running.process.pid, number)
    assert running.process.wait() != 0
    wait_until(lambda: not db.copies())
    assert ids(running.events()) == [1] * (number != signal.SIGKILL)
    db.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")


@each_plugin
@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_the_net_change_leads_from_the_old_rows_to_the_new(db, plugin, seed, tmp_path):
    work = Workload(seed)
    db.sql(*work.setup, *work.transactions(30))
    source = source_for(db, plugin)
    rows = {table.name: table.contents(db) for table in work.tables}
    (tmp_path / "work.sql").write_text(";".join(f"BEGIN; {each}; COMMIT" for each in work.transactions(60)), newline="")
    events = watched(*source, "--net", "--", *psql(db), "-f", tmp_path / "work.sql")
    for event in of_type(events, "truncate"):
        rows[event["tables"][0]["table"]] = []
    seen = set()
    for change in changes(events):
        table, old = rows[change["table"]], {}
        if change["op"] != "c":
            known = change["before"] or {name: change["after"][name] for name in change["key"]}
            known |= dict.fromkeys(change.get("probably_null", []))
            table.remove(old := next(row for row in table if known.items() <= row.items()))
        if change["op"] == "c" and "unchanged" in change:
            # A row that has moved to a new key took its TOAST values along, which nothing sent.
            now = next(each for each in work.tables if each.name == change["table"]).contents(db)
            old = next(row for row in now if change["after"].items() <= row.items())
        if change["op"] != "d":
            table.append({**old, **change["after"]})
        key = change["table"], *((change["after"] or change["before"])[name] for name in change["key"])
        assert key not in seen or not change["key"]
        seen.add(key)
    assert {name: in_order(each) for name, each in rows.items()} == {each.name: each.contents(db)
                                                                     for each in work.tables}


def test_net_cancels_what_is_undone_and_follows_swapped_keys(db):
    db.sql("CREATE TABLE t (id integer PRIMARY KEY DEFERRABLE, v text)", "ALTER TABLE t REPLICA IDENTITY FULL",
           "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (10, 'c')")
    events = watched("-d", db.conninfo, "--net", "--", *psql(
        db, "UPDATE t SET id = 3 - id WHERE id < 3", "INSERT INTO t VALUES (5, 'x')", "DELETE FROM t WHERE id = 5",
        "UPDATE t SET v = 'y' WHERE id = 10", "UPDATE t SET v = 'c' WHERE id = 10", "ALTER TABLE t ADD n integer",
        "ALTER TABLE t DROP n"))
    assert [(each["op"], each["before"]["v"], each["after"]) for each in changes(events)] == [
        ("u", "a", {"id": "1", "v": "b"}), ("u", "b", {"id": "2", "v": "a"})]
    assert of_type(events, "schema") == []


def test_an_expectation_is_stable_and_shows_what_differs(db, tmp_path):
    db.sql("CREATE TABLE items (id serial PRIMARY KEY, note text, made timestamptz DEFAULT now())")
    path = tmp_path / "expected"

    def check(note, *options, **expectations):
        db.sql("DROP TABLE IF EXISTS more")
        return run("run", "-d", db.conninfo, "--expect", path, "--ignore", "items.id,MADE", *options, "--", *psql(
            db, f"INSERT INTO items (note) VALUES ('{note}'), ('b')", "CREATE TABLE more ()"), **expectations)
    assert "--update" in check("a", status=1).stderr and db.sql("TABLE items") == []
    check("a", "--update")
    assert path.read_text().split("\n")[1:] == [
        "SCHEMA public.more  create table", "INSERT public.items  note=a", "INSERT public.items  note=b", ""]
    assert check("a").stdout == ""
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert check("b", status=3).stdout.split("\n")[2:] == ["-INSERT public.items  note=a",
                                                           "+INSERT public.items  note=b", ""]


def test_an_expectation_never_passes_for_want_of_sight(db, tmp_path):
    (tmp_path / "empty").touch()
    arguments = ["run", "-d", db.conninfo, "--expect", tmp_path / "empty"]
    run(*arguments, "--", "true")
    cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE backend_type = 'walsender'"
    db.sql(ITEMS)
    run(*arguments, "--", *psql(db, cut, "INSERT INTO items VALUES (1)"), status=(1, 3))
    db.sql("CREATE UNLOGGED TABLE cache (v text)")
    assert '"public.cache"' in run(*arguments, "--", "true", status=1).stderr
    run(*arguments, "--filter", "!table:cache", "--", "true")
    shell(tmp_path / "app.db", "CREATE VIRTUAL TABLE words USING fts5(body)")
    assert "virtual" in run("run", tmp_path / "app.db", "--expect", tmp_path / "empty", "--", "true", status=1).stderr


def test_the_result_goes_to_a_file_or_the_viewer(db, viewer, tmp_path):
    db.sql(ITEMS)
    for number, (name, *options) in enumerate([("a.cdc",), ("b.json",), ("c.cdc", "--net")]):
        arguments = ["run", "-d", db.conninfo, "-o", tmp_path / name, *options, "--"]
        run(*arguments, *psql(db, f"INSERT INTO items VALUES ({number})"))
        assert ids(dump(tmp_path / name)) == [number]
    assert "exists" in run(*arguments, *psql(db, "DELETE FROM items"), status=1).stderr and db.sql("TABLE items")
    screen = viewer("run", "-d", db.conninfo, "--view", "--", *psql(db, "INSERT INTO items VALUES (9, 'seen')"))
    screen.wait_for("all read", "note=seen")


def example(language, word):
    page = (TESTS.parent / "docs" / "everyday.md").read_text()
    return next(code for code in re.findall(rf"```{language}\n(.*?)```", page, re.S) if word in code)


def test_the_manuals_examples(db, tmp_path):
    env = environment(PATH=f"{os.path.dirname(BINARY)}:{bindir()}:{os.environ['PATH']}", PGHOST=db.server.host,
                      PGUSER="postgres")

    def status(*command):
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).returncode
    shell(tmp_path / "app.db", "CREATE TABLE orders (total, created_at DEFAULT (random()))")
    (tmp_path / "test_checkout.py").write_text(example("python", "--expect"))
    (tmp_path / "checkout.txt").write_text("INSERT orders  total=5\n")
    for total, expected in (5, 0), (6, 1):
        (tmp_path / "checkout").write_text(f"#!/bin/sh\nsqlite3 app.db 'INSERT INTO orders (total) VALUES ({total})'")
        (tmp_path / "checkout").chmod(0o700)
        assert status(sys.executable, "-m", "pytest") == expected
    db.sql(ITEMS, "ALTER TABLE items ADD needed integer NOT NULL")
    for migration, expected in ("CREATE INDEX ON items (note)", 0), ("ALTER TABLE items DROP needed", 3):
        (tmp_path / "migration.cdc").unlink(missing_ok=True)
        (tmp_path / "migration.sql").write_text(migration)
        assert status("sh", "-c", example("sh", "--fail-on").replace("shop", db.name)) == expected


@each_plugin
def test_net_follows_a_table_that_is_dropped_or_renamed_or_stops(db, plugin):
    db.sql(ITEMS, "CREATE TABLE gone (id integer)")
    source = source_for(db, plugin)
    assert not changes(watched(*source, "--net", "--", *psql(db, "INSERT INTO gone VALUES (1)", "DROP TABLE gone")))
    done = run("run", *source, "--net", "--format", "json", "--", *psql(
        db, "INSERT INTO items VALUES (1)", "DROP TABLE items", ITEMS, "INSERT INTO items VALUES (2)"), status=None)
    assert ids(json_lines(done.stdout)) == [2] if plugin == "pgoutput" else "or replaced" in done.stderr


def test_an_expectation_sees_a_backfill_and_a_values_type(tmp_path):
    def lines(work):
        (tmp_path / "app.db").unlink(missing_ok=True)
        shell(tmp_path / "app.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 1), (2, 2)")
        run("run", tmp_path / "app.db", "--expect", tmp_path / "expected", "--update", "--", "sqlite3",
            tmp_path / "app.db", f"BEGIN; {work}; COMMIT")
        return (tmp_path / "expected").read_text()
    assert lines("ALTER TABLE t ADD c DEFAULT 0; UPDATE t SET c = 7").count("c=0 → 7") == 2
    assert "v=1 → '1'" in lines("UPDATE t SET v = '1'")
