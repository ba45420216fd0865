"""What pg_recvlogical, psql and cdcscope itself wrote, read back from a file or a pipe."""

import random
import signal
import subprocess

import pytest

import every_type
from program import changes, dump, json_lines, of_type, run, wait_until
from slot_tools import ITEMS, PGOUTPUT, each_plugin, ids, insert, received, recvlogical
from sqlite_files import FOUR_EVENTS, marked, products, shell, tracked
from workload import Workload

ORDERS = [
    "INSERT INTO items VALUES (1, E'two\\nlines +\\n\\nCOMMIT 1\\n(2 rows)\\n 0/1 | 5 | BEGIN 5\\n'), (2, 'a | b ''+')",
    "UPDATE items SET note = 'Ёж 漢字' WHERE id = 2; SELECT pg_logical_emit_message(true, 'p', E'it''s\\nhere')",
    "SELECT pg_logical_emit_message(false, 'lone', 'x')", "DELETE FROM items WHERE id = 1", "TRUNCATE items",
    "INSERT INTO items VALUES (3, NULL)"]


def peek(source, columns="*"):
    return f"SELECT {columns} FROM pg_logical_slot_peek_changes('{source[-1]}', NULL, NULL)"


def essence(events, *more):
    """What a capture knows as well as the slot does."""
    kept = ["type", "xid", "op", "schema", "table", "before", "after", "unchanged", "tables", "prefix", "content"]
    return [{name: event[name] for name in [*kept, *more] if name in event} for event in events]


@pytest.fixture(scope="module")
def samples(server):
    """The same few transactions in each text format."""
    db = server.create_database()
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    db.sql(*ORDERS)
    made = {"aligned": db.psql("-c", peek(source)), "unaligned": db.psql("-A", "-c", peek(source)),
            "json": run("dump", *source, "--format", "json").stdout.encode(),
            "debezium": run("dump", *source, "--format", "debezium").stdout.encode(),
            "pg_recvlogical": received(db, source)}
    wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots WHERE active"))
    db.sql(f"SELECT pg_drop_replication_slot('{source[-1]}')")
    db.connection.close()
    return made


each_text = pytest.mark.parametrize("kind", ["aligned", "unaligned", "json", "debezium", "pg_recvlogical"])


@each_plugin
def test_pg_recvlogicals_file_holds_what_the_slot_held(db, plugin):
    workload = Workload(7, ["default", "index"] + ["full"] * (plugin == "pgoutput"))
    db.sql(*workload.setup, ITEMS)
    source = db.slot(plugin)
    db.sql(*workload.transactions(60), *ORDERS)
    expected = dump(*source)
    more = ["position", "commit_lsn", "time"] if plugin == "pgoutput" else []
    found = dump("-", input=received(db, source, *["include-timestamp=on"] * (plugin == "test_decoding")))
    assert len(changes(found)) > 100 and essence(found, *more) == essence(expected, *more)
    assert [commit["time"] for commit in of_type(found, "commit")] == [
        commit["time"] for commit in of_type(expected, "commit")]


@pytest.mark.parametrize("layout", ["-At", "--csv"])
def test_psqls_unaligned_output_keeps_every_value(db, layout):
    workload = Workload(8, ["default", "index"])
    db.sql(*workload.setup)
    source = db.slot("test_decoding")
    db.sql(*workload.transactions(60))
    printed = db.psql("-q", layout, "-c", "SET TimeZone = UTC", "-c", peek(source))
    assert essence(dump("-", input=printed), "lsn", "position") == essence(dump(*source), "lsn", "position")


def test_each_of_psqls_layouts_is_read(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    db.sql(*ORDERS)
    expected = dump(*source)
    for layout in ["", "-t", "-A", "-At", "-x", "-Ax", "-Plinestyle=unicode", "-Pborder=2", "-x -Pborder=2", "--csv",
                   "-Pborder=2 -Plinestyle=unicode", "-A -F,", "-A -F\t", "-Pborder=0"]:
        for columns in ["data", *["*", "lsn, data", "xid, data"] * (layout != "-Pborder=0")]:
            printed = db.psql(*filter(None, layout.split(" ")), "-c", peek(source, columns))
            typed = f"shop=# {peek(source, columns)}\nshop-# ;\n".encode() + printed + b"Time: 1.2 ms\nshop=# "
            more = ["lsn", "position"] if columns in ("*", "lsn, data") else []
            done = run("dump", "-", "--format", "json", input=typed)
            assert essence(json_lines(done.stdout), *more) == essence(expected, *more), typed.decode()
            assert "skipped" not in done.stderr and "cut off" not in done.stderr, typed.decode()


def test_what_psqls_alignment_loses_is_said(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    insert(db, 1)
    assert run("dump", "-", input=db.psql("-c", peek(source))).stderr == ""
    for value in ["a\\tb", "a\\rb", "a\\x01b", "a \\nb", "abcdefg\\tb"]:
        db.sql(f"SELECT FROM pg_logical_slot_get_changes('{source[-1]}', NULL, NULL)",
               f"UPDATE items SET note = E'{value}'")
        assert "may differ from line 4" in run("dump", "-", input=db.psql("-c", peek(source))).stderr, value


def test_psqls_empty_result_is_an_empty_stream(db):
    source = db.slot("test_decoding")
    for layout in "-q", "-A", "--csv":
        assert dump("-", input=db.psql(layout, "-c", peek(source))) == []


def test_a_column_after_the_data_is_not_taken_for_part_of_a_value(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    db.sql(*ORDERS)
    for layout in "-q", "-A", "--csv", "-Pborder=2":
        for columns in "data, lsn", "data, xid, lsn", "*, 1 AS more":
            done = run("dump", "-", input=db.psql(layout, "-c", peek(source, columns)), status=1)
            assert done.stdout == "" and "data last" in done.stderr


def test_records_without_xids_are_read(db):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    insert(db, 1, 2)
    events = dump("-", input=received(db, source, "include-xids=off"))
    assert ids(events) == [1, 2] and len(of_type(events, "commit")) == 2


def test_pgoutputs_binary_values_read_as_their_text_does(db):
    db.sql(*every_type.SETUP)
    text, binary = db.slot(), db.slot(name="binary_pgoutput")
    db.sql(*every_type.WORK)
    pairs = zip(*(changes(dump("-", input=received(db, *each))) for each in [(text,), (binary, "binary=true")]),
                strict=True)
    others = {(every_type.COLUMNS[name], other["after"][name][:2]) for one, other in pairs
              for name, value in (one["after"] or {}).items() if value != other["after"][name]}
    assert others == {(kind, "\\x") for kind in ["money", "mood", "int4range"]}


@each_plugin
def test_a_file_is_followed_as_pg_recvlogical_writes_and_rotates_it(db, plugin, tmp_path, background):
    db.sql(ITEMS)
    source, path = db.slot(plugin), tmp_path / "capture"
    path.touch()
    reader = background("dump", path, "--follow", "--format", "json")
    with recvlogical(db, source, path, *[f"-o{option}" for option in PGOUTPUT if plugin == "pgoutput"]) as writer:
        for number in 1, 2, 3:
            if number == 3:
                path.rename(tmp_path / "capture.1")
                writer.send_signal(signal.SIGHUP)
                wait_until(path.exists)
            insert(db, number)
            wait_until(lambda: len(of_type(reader.events(), "commit")) == number, reader.stderr)
    assert ids(reader.events()) == [1, 2, 3] and "replaced" in reader.stderr()
    path.write_bytes(b"")
    assert reader.process.wait(60) == 1 and "truncated" in reader.stderr()


@each_text
def test_a_pipe_is_read_as_it_fills_wherever_it_pauses(background, samples, kind):
    reader = background("dump", "-", "--format", "json", stdin=subprocess.PIPE, bufsize=0)
    for byte in samples[kind]:
        reader.process.stdin.write(bytes([byte]))
    reader.wait_for_changes(5)
    reader.process.stdin.close()
    assert reader.process.wait(60) == 0 and reader.events() == dump("-", input=samples[kind])


@each_text
def test_the_way_a_file_was_saved_changes_nothing(samples, kind):
    clean = samples[kind]
    expected = dump("-", input=clean)
    assert len(changes(expected)) == 5 and not of_type(expected, "undecodable")
    for saved in [clean.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + clean, b"\n\n" + clean + b"\n \n", clean.rstrip(),
                  b"\xef\xbb\xbf\r\n" + clean.replace(b"\n", b"\r\n"), b"Friday's capture\n\n" + clean,
                  b"```\n" + clean + b"```\n"]:
        assert dump("-", input=saved) == expected
    assert "UTF-16" in run("dump", "-", input=clean.decode().encode("utf-16"), status=1).stderr


def test_spaces_after_psqls_marks_change_nothing(samples):
    assert dump("-", input=samples["aligned"].replace(b"+\n", b"+ \n")) == dump("-", input=samples["aligned"])


def test_other_ways_of_saving_are_named(samples):
    assert "carriage return" in run("dump", "-", input=samples["json"].replace(b"\n", b"\r"), status=1).stderr
    array = b"[" + samples["debezium"].strip().replace(b"\n", b",\n") + b"]\n"
    assert dump("-", input=array) == dump("-", input=samples["debezium"])
    assert "kcat -C" in run("dump", "-", input=b"\0\0\0\0\x2a\x02\x06pen\n", status=1).stderr
    assert "is empty" in run("dump", "-").stderr


@pytest.mark.parametrize("kind", ["json", "debezium", "pg_recvlogical"])
def test_blank_lines_between_records_change_nothing(samples, kind):
    spaced = samples[kind].replace(b"\n{", b"\n\n{").replace(b"\ntable", b"\n\ntable")
    assert spaced != samples[kind] and dump("-", input=spaced) == dump("-", input=samples[kind])


def check_cuts(capture, first):
    whole = essence(changes(dump("-", input=capture)))
    for cut in random.Random(1).sample(range(first, len(capture)), 25):
        done = run("dump", "-", "--format", "json", input=capture[:cut])
        events = json_lines(done.stdout)
        found = essence(changes(events))
        assert found == whole[:len(found)], cut
        is_closed = len(of_type(events, "begin")) == len(of_type(events, "commit"))
        assert "cut off" in done.stderr or (is_closed and not of_type(events, "undecodable")), cut


@each_text
def test_a_cut_is_named_and_invents_no_value(samples, kind):
    check_cuts(samples[kind], samples[kind].index(b"\n", samples[kind].index(b"lines")))


def test_a_cut_in_a_binary_capture_is_named_and_rolled_back(db):
    db.sql(ITEMS)
    source = db.slot()
    db.sql(*ORDERS)
    capture = received(db, source)
    check_cuts(capture, 22)
    assert run("dump", "-", "--format", "sql", input=capture[:-5], status=1).stdout.endswith("ROLLBACK;\n")


@pytest.mark.parametrize("content", [
    b"id,name\n1,a\n", b'{"name": "package"}\n', b"[1, 2]", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"\x1f\x8b\x08\0\0\0\0\0",
    b"BEGIN;\nSELECT 1;\nCOMMIT;\n", b"DO $$\nBEGIN\n  PERFORM 1;\nEND $$;\n", b"x" * (2 << 20), b"\0" * 100,
    b'{\n  "name": "package"\n}\n', b"table of contents: one\n", b'{"type": "message", "text": "hello"}\n',
], ids=range(12))
def test_a_file_of_another_kind_gets_one_line(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    done = run("dump", tmp_path / "file", status=1)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and "is not a SQLite database" in done.stderr


def test_a_database_in_a_pipe_and_a_folder_are_refused(tmp_path):
    assert "by its name" in run("dump", "-", input=products(tmp_path).read_bytes(), status=1).stderr
    assert "directory" in run("dump", tmp_path, status=1).stderr


@each_plugin
def test_our_own_json_reads_back_the_same(db, plugin):
    workload = Workload(9)
    db.sql(*workload.setup, ITEMS)
    source = db.slot(plugin)
    db.sql(*workload.transactions(40), *ORDERS, "ALTER TABLE items ADD price numeric(10,2)",
           "INSERT INTO items VALUES (4)", "ALTER TABLE items RENAME note TO remark", "UPDATE items SET price = 1")
    printed = run("dump", *source, "--format", "json").stdout
    assert run("dump", "-", "--format", "json", input=printed).stdout.split("\n") == printed.split("\n")


def test_a_changelogs_json_reads_back_the_same(tmp_path):
    path = tracked(tmp_path, "CREATE TABLE produk (id INTEGER PRIMARY KEY, nama, harga)")
    shell(path, marked(FOUR_EVENTS) + "INSERT INTO produk VALUES (7, x'00', CAST(x'ff' AS TEXT))")
    printed = run("dump", path, "--format", "json").stdout
    for form in "json", "text", "sql":
        assert run("dump", "-", "--format", form, input=printed).stdout == run("dump", path, "--format", form).stdout


def test_key_gives_a_capture_recall(samples):
    update = changes(dump("-", "--recall", "--key", "id", input=samples["pg_recvlogical"]))[2]
    assert update["key"] == ["id"] and update["recalled"]["note"] == "a | b '+"


def test_a_capture_cannot_be_advanced(tmp_path, samples):
    (tmp_path / "capture").write_bytes(samples["json"])
    assert "no consumer" in run("advance", tmp_path / "capture", "--all", "--yes", status=1).stderr
