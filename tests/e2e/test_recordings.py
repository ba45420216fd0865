"""record and advance --save, and reading what they wrote."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess

import pytest

from program import TESTS, changes, dump, of_type, run, wait_until
from slot_tools import ITEMS, each_plugin, ids, insert, insert_backlog, slot_state
from sqlite_files import marked, products, query, shell, tracked
from workload import Workload

FIXTURES = TESTS / "fixtures"
READINGS = [["dump", "--format", form] for form in ("text", "json", "debezium", "sql")] + [
    ["dump", "--format", "json", "--recall"], ["schema"]]


def check_recording(source, path, **options):
    run("record", *source, "-o", path, **options)
    for command, *arguments in READINGS:
        recorded = run(command, path, *arguments, status=None)
        original = run(command, *source, *arguments, status=None, **options)
        assert recorded.returncode == ("NOT REPLAYED" in recorded.stdout)
        # From a server, SQL also has what the catalog says of DDL.
        if "sql" in arguments:
            recorded.stdout, original.stdout = (re.findall(r"^(?:INSERT|DELETE|BEGIN|COMMIT).*", done.stdout, re.M)
                                                for done in (recorded, original))
        assert recorded.stdout == original.stdout


def frames_in(path):
    try:
        return query(path, "SELECT count(*) FROM frames")[0][0] if path.exists() else 0
    except sqlite3.OperationalError:
        return 0


@each_plugin
def test_a_slots_recording_dumps_as_the_slot_did(db, plugin, tmp_path):
    workload = Workload(3)
    db.sql(*workload.setup, ITEMS)
    source = db.slot(plugin)
    db.sql(*workload.transactions(40), "INSERT INTO items VALUES (1)", "ALTER TABLE items ADD n numeric(5,1)",
           "SELECT pg_logical_emit_message(true, 'ddl', 'ALTER TABLE items ADD n')", "UPDATE items SET n = 1",
           "SELECT pg_logical_emit_message(false, 'p', '\\x00ff'::bytea)", "TRUNCATE items")
    before = slot_state(db, source)
    check_recording(source, tmp_path / "a.cdc")
    assert slot_state(db, source) == before and len(of_type(dump(tmp_path / "a.cdc"), "schema")) >= 1
    check_recording([tmp_path / "a.cdc"], tmp_path / "b.cdc")
    assert "public.items" in run("backlog", tmp_path / "b.cdc").stdout


def test_another_encoding_is_kept(server, db, tmp_path):
    latin = server.create_database("ENCODING 'WIN1251'")
    latin.sql(ITEMS)
    source = latin.slot()
    latin.sql("INSERT INTO items VALUES (1, 'Ёж')")
    check_recording(source, tmp_path / "a.cdc")
    assert changes(dump(tmp_path / "a.cdc"))[0]["after"]["note"] == "Ёж"


def test_a_changelogs_recording_dumps_as_the_changelog_did(tmp_path):
    path = tracked(tmp_path)
    shell(path, marked("INSERT INTO t VALUES (1, x'00'), (2, 0.1)") + "ALTER TABLE t ADD w")
    run("track", path)
    shell(path, "UPDATE t SET w = CAST(x'ff' AS TEXT); INSERT INTO cdcscope_changelog (op) VALUES ('?')")
    check_recording([path], tmp_path / "a.cdc")


@pytest.mark.parametrize("name", sorted(os.listdir(TESTS / "fuzz" / "seeds" / "capture")))
def test_a_captures_recording_dumps_as_the_capture_did(tmp_path, name):
    capture = (TESTS / "fuzz" / "seeds" / "capture" / name).read_bytes()
    check_recording(["-"], tmp_path / "whole.cdc", input=capture)
    check_recording(["-"], tmp_path / "cut.cdc", input=capture[:-30])


def test_a_filter_keeps_other_rows_and_tables_out_of_the_file(tmp_path):
    path = tracked(tmp_path, "CREATE TABLE t (v); CREATE TABLE salaries (amount)")
    shell(path, "INSERT INTO salaries VALUES ('classified'); INSERT INTO t VALUES (1)")
    run("record", path, "--filter", "table:t", "-o", tmp_path / "a.cdc")
    assert dump(tmp_path / "a.cdc") == dump(path, "--filter", "table:t")
    assert b"classified" not in (tmp_path / "a.cdc").read_bytes()


def test_a_recording_is_one_private_file_with_no_password(db, tmp_path):
    db.sql(ITEMS)
    _, conninfo, *slot = db.slot()
    insert(db, 1)
    path = tmp_path / "a.cdc"
    run("record", "-d", conninfo + " password=hunter2", *slot, "-o", path, env={"PGPASSWORD": "hunter2"})
    assert b"hunter2" not in path.read_bytes() and os.listdir(tmp_path) == ["a.cdc"]
    assert path.stat().st_mode & 0o777 == 0o600
    assert query(path, "SELECT * FROM pragma_application_id, pragma_user_version") == [(0x43444353, 2)]


def test_no_file_is_overwritten_unasked(tmp_path):
    source, path = products(tmp_path), tmp_path / "a.cdc"
    path.write_text("precious")
    assert "--force" in run("record", source, "-o", path, status=1).stderr
    assert "exists" in run("advance", source, "--all", "--yes", "--force", "--save", path, status=1).stderr
    run("record", tmp_path / "missing.db", "-o", path, "--force", status=1)
    run("record", __file__, "-o", path, "--force", status=1)
    assert path.read_text() == "precious"
    assert "over itself" in run("record", source, "-o", source, "--force", status=1).stderr
    run("record", source, "-o", path, "--force")
    assert len(changes(dump(path))) == 4 and sorted(os.listdir(tmp_path)) == ["a.cdc", "toko.db"]


def test_a_source_that_cannot_be_read_leaves_no_file(tmp_path):
    run("record", __file__, "-o", tmp_path / "a.cdc", status=1)
    assert os.listdir(tmp_path) == []


def test_an_empty_stream_makes_an_empty_recording(tmp_path):
    run("record", tracked(tmp_path), "-o", tmp_path / "a.cdc")
    assert dump(tmp_path / "a.cdc") == []


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_recorder_that_is_ended_has_kept_what_was_whole(db, tmp_path, background, ending):
    db.sql(ITEMS)
    source, path = db.slot(), tmp_path / "a.cdc"
    recorder = background("record", *source, "--follow", "-o", path)
    insert(db, 1, 2)
    wait_until(lambda: frames_in(path) == 6, recorder.stderr)
    assert ids(dump(path)) == [1, 2]
    recorder.process.send_signal(ending)
    recorder.process.wait(60)
    assert dump(path) == dump(*source)


def test_a_kill_in_the_middle_of_a_write_leaves_whole_transactions(db, tmp_path, background):
    db.sql(ITEMS)
    source, path = db.slot(), tmp_path / "a.cdc"
    insert_backlog(db, 1, 10)
    recorder = background("record", *source, "--follow", "-o", path)
    wait_until(lambda: frames_in(path) == 12, recorder.stderr)
    size = path.stat().st_size
    db.sql("INSERT INTO items SELECT n, repeat('x', 500) FROM generate_series(11, 30000) n")
    while path.stat().st_size == size:
        assert recorder.process.poll() is None
    recorder.kill()
    assert ids(dump(path)) in (list(range(1, 11)), list(range(1, 30001)))


def test_a_reader_of_the_file_does_not_end_the_recorder(tmp_path, background):
    source, path = products(tmp_path, "wal"), tmp_path / "a.cdc"
    recorder = background("record", source, "--follow", "-o", path)
    wait_until(lambda: frames_in(path) == 6, recorder.stderr)
    reader = background("dump", path, "--follow", "--format", "json")
    reader.wait_for_changes(4)
    shell(source, "INSERT INTO produk VALUES (9, 'n', 1)")
    wait_until(lambda: frames_in(path) == 9, recorder.stderr)


def test_a_pipe_that_goes_quiet_is_on_disk(tmp_path, background):
    path = tmp_path / "a.cdc"
    recorder = background("record", "-", "-o", path, stdin=subprocess.PIPE, bufsize=0)
    recorder.process.stdin.write(b'{"op":"c","after":{"id":1},"source":{"table":"t"}}\n')
    wait_until(lambda: frames_in(path) == 3, recorder.stderr)


@each_plugin
def test_advance_saves_exactly_what_it_discards(db, plugin, tmp_path):
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert(db, 1, 2, 3)
    events = dump(*source)
    target = ["--to", events[5]["position"], "--yes", "--save"]
    assert "could not create" in run("advance", *source, *target, tmp_path / "no" / "a.cdc", status=1).stderr
    run("advance", *source, "--dry-run", *target, tmp_path / "a.cdc")
    assert dump(*source) == events and os.listdir(tmp_path) == []
    run("advance", *source, *target, tmp_path / "a.cdc")
    assert (dump(tmp_path / "a.cdc"), dump(*source)) == (events[:6], events[6:])


def test_advance_saves_part_of_a_batch(tmp_path):
    source, path = products(tmp_path), tmp_path / "a.cdc"
    events = dump(source)
    run("advance", source, "--to", 2, "--yes", "--save", path)
    assert dump(path) == [*events[:3], {"type": "commit", "position": "2"}]


def test_what_a_recording_cannot_do_is_refused(tmp_path):
    path = shutil.copy(FIXTURES / "recording-v1.cdc", tmp_path)
    assert "no consumer" in run("advance", path, "--all", "--yes", status=1).stderr
    assert "is a recording" in run("track", path, status=1).stderr
    shell(path, "PRAGMA user_version = 3; DROP TABLE frames")
    assert "version 3, which is newer" in run("dump", path, status=1).stderr


@pytest.mark.parametrize("damage, status", [
    ("DELETE FROM source", 1), ("DELETE FROM relations WHERE id = 1", 1),
    ("UPDATE frames SET raw = x'49'", 0), ("UPDATE frames SET context = x''", 0), ("UPDATE frames SET kind = -1", 0),
    ("UPDATE frames SET relation = 99", 0), ("UPDATE frames SET format = 99", 0), ("DELETE FROM columns", 0)])
def test_damage_is_named(tmp_path, damage, status):
    path = shutil.copy(FIXTURES / "recording-v1.cdc", tmp_path)
    shell(path, damage)
    done = run("dump", path, status=status)
    assert "damaged" in (done.stderr if status else done.stdout)


def test_a_recording_that_was_cut_short_is_named(tmp_path):
    (tmp_path / "a.cdc").write_bytes((FIXTURES / "recording-v1.cdc").read_bytes()[:10000])
    assert "malformed" in run("dump", tmp_path / "a.cdc", status=1).stderr


@pytest.mark.parametrize("name", ["recording-v1", "changelog-recording-v1"])
def test_version_1_is_still_read(tmp_path, name):
    path = shutil.copy(FIXTURES / f"{name}.cdc", tmp_path)
    os.chmod(path, 0o400)
    assert run("dump", path).stdout == (FIXTURES / f"{name}.txt").read_text()
    assert (tmp_path / f"{name}.cdc").read_bytes() == (FIXTURES / f"{name}.cdc").read_bytes()
