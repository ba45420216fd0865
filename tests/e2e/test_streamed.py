"""Streamed and two-phase captures come out as the same work does without either."""

import os
import re
import resource
import subprocess

import pytest

from interleaving import interleave
from program import BINARY, TESTS, changes, dump, environment, of_type, run
from slot_tools import ITEMS, ids, received

FORMATS = ["text", "json", "debezium", "sql"]
STREAMING = ["proto_version=2", "streaming=on"]
FIRST = int(os.environ.get("FIRST_SEED", 0))


def outputs(capture):
    done = [run("dump", "-", "--format", name, input=capture, status=None) for name in FORMATS]
    # Debezium's own ts_ms is the time of writing.
    return [(each.returncode, re.sub(r'("op":".","ts_ms":)\d+', r"\1", each.stdout).split("\n")) for each in done]


def without_empty(lines):
    """PostgreSQL 14 sends a transaction that wrote nothing, unless it streams it."""
    return re.sub(rb"(?s)(?<![^\n])B\0.{19}\nC\0.{24}\n", b"", lines)


@pytest.fixture
def db(db):
    db.sql(ITEMS, f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '64kB'")
    yield db
    for gid, in db.sql("SELECT quote_literal(gid) FROM pg_prepared_xacts WHERE database = current_database()"):
        db.sql(f"ROLLBACK PREPARED {gid}")


@pytest.mark.parametrize("seed", range(FIRST, FIRST + int(os.environ.get("SEEDS", 3))))
def test_interleaved_transactions(db, seed):
    ways = [(14, False, STREAMING), (15, True, ["proto_version=3", "two_phase=on"]),
            (15, True, ["proto_version=3", "two_phase=on", "streaming=on"]),
            (16, True, ["proto_version=4", "two_phase=on", "streaming=parallel"])]
    work = interleave(db, seed)
    next(work)

    def slot(name, plugin="pgoutput", two_phase=False):
        return db.slot(plugin, name=f"{db.name}_{name}_{plugin}", two_phase=two_phase)
    plain, plain_text, text = slot("plain"), slot("plain", "test_decoding"), slot("two", "test_decoding", True)
    others = [(slot(number, two_phase=two_phase), options)
              for number, (since, two_phase, options) in enumerate(ways) if db.server.version >= since]
    next(work)
    expected = outputs(without_empty(received(db, plain)))
    for source, options in others:
        capture = received(db, source, *options)
        assert b"\nE\n" in capture or "streaming" not in options[-1]
        assert outputs(without_empty(capture)) == expected, options
    assert outputs(received(db, text, "include-timestamp=on")) == outputs(
        received(db, plain_text, "include-timestamp=on"))


def big_insert(first):
    return f"INSERT INTO items SELECT generate_series({first}, {first + 1499})"


def test_an_undecided_transaction_is_reported_and_not_exported(db, tmp_path, viewer):
    source, other = db.slot(), db.server.database(db.name)
    other.sql("BEGIN", big_insert(1000))
    xid = other.value("SELECT txid_current()")
    db.sql("INSERT INTO items VALUES (1)")
    (tmp_path / "capture").write_bytes(received(db, source, *STREAMING))
    other.sql("ROLLBACK")
    done = run("record", tmp_path / "capture", "-o", tmp_path / "kept.cdc")
    assert f"transaction {xid} has neither committed nor rolled back" in done.stderr
    for path in tmp_path / "capture", tmp_path / "kept.cdc":
        assert ids(dump(path)) == [1]
        for name in FORMATS:
            done = run("dump", path, "--format", name)
            assert "left out 1 uncommitted transaction" in done.stderr and "1001" not in re.findall(r"\w+", done.stdout)
    viewer(tmp_path / "capture").wait_for("1 txn uncommitted")
    screen = viewer(tmp_path / "kept.cdc")
    screen.wait_for("all read")
    screen.wait_for(f"{xid}  OPEN, NOT COMMITTED", "1 txn · 1 change")
    screen.press("G", "Space")
    screen.wait_for("? + INSERT")


def test_a_prepared_transaction_waits_for_its_outcome(db):
    source = db.slot("test_decoding", two_phase=True)
    db.sql("BEGIN", "INSERT INTO items VALUES (2)", "PREPARE TRANSACTION E'p\\x1b'", "INSERT INTO items VALUES (1)")
    assert ids(dump(*source, "--direct")) == [1]
    first = received(db, source, "include-xids=off")
    done = run("dump", "-", input=first)
    assert "prepared as 'p" in done.stderr and "\x1b" not in done.stderr
    db.sql("COMMIT PREPARED E'p\\x1b'")
    second = received(db, source, "include-xids=off")
    assert ids(dump("-", input=first + second)) == [1, 2]
    assert "NOT REPLAYED" in run("dump", "-", "--format", "sql", input=second, status=1).stdout


def test_a_transaction_whose_start_is_missing_is_marked(db):
    source = db.slot()
    db.sql(big_insert(1))
    capture = received(db, source, *STREAMING)
    events = dump("-", input=capture[capture.index(b"\nE\nS") + 3:])
    assert any("lacks changes" in event["reason"] for event in of_type(events, "undecodable"))


def test_test_decoding_prints_no_streamed_rows(db):
    source = db.slot("test_decoding")
    db.sql(big_insert(1), "BEGIN", big_insert(2000), "ROLLBACK", "INSERT INTO items VALUES (0)")
    events = dump("-", input=received(db, source, "stream-changes=on"))
    assert [event["type"] for event in events] == ["begin", "undecodable", "commit", "begin", "change", "commit"]


def test_a_message_whose_savepoint_is_unknown_is_reported(db):
    source = db.slot()
    db.sql("BEGIN", big_insert(1), "SAVEPOINT s", "SELECT pg_logical_emit_message(true, 'p', 'x')", big_insert(2000),
           "ROLLBACK TO s", "COMMIT")
    assert "may show a message that was rolled back" in run("dump", "-", input=received(db, source, *STREAMING)).stderr


def test_many_pending_transactions_share_few_descriptors():
    count, value = 300, "x" * 300_000
    capture = "".join(f"BEGIN {n}\ntable public.t: INSERT: id[integer]:{n} v[text]:'{value}'\n"
                      f"PREPARE TRANSACTION 'g{n}', txid {n}\n" for n in range(1, count + 1))
    capture += "".join(f"{'COMMIT' if n % 50 == 0 else 'ROLLBACK'} PREPARED 'g{n}', txid {n}\n"
                       for n in range(count, 0, -1))
    done = subprocess.run([BINARY, "dump", "-", "--format", "json"], input=capture, capture_output=True, text=True,
                          env=environment(), preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40)))
    assert done.returncode == 0, done.stderr
    rows = changes(dump("-", input=done.stdout))
    assert [(row["xid"], row["after"]["v"]) for row in rows] == [(n, value) for n in range(count, 0, -50)]


def prepared(xid, rows, outcome="COMMIT"):
    inserts = "".join(f"table public.t: INSERT: id[integer]:{n} v[text]:'{'x' * 900}'\n" for n in rows)
    return f"BEGIN {xid}\n{inserts}PREPARE TRANSACTION 'g', txid {xid}\n{outcome} PREPARED 'g', txid {xid}\n"


def test_large_prepared_transactions_one_after_another(tmp_path):
    (tmp_path / "capture").write_text("".join(prepared(n + 1, range(n * 400, n * 400 + 400)) for n in range(20)))
    for _ in range(10):
        assert run("dump", tmp_path / "capture").stdout.count("INSERT") == 8000


def test_a_capture_that_was_interrupted_before_its_first_prepare():
    whole = prepared(7, [1], "ROLLBACK")
    start = whole[:whole.index("PREPARE")]
    assert run("dump", "-", input=start + whole).stdout == ""
    assert run("dump", "-", "--format", "debezium", input=start).stdout == ""


def test_a_capture_may_start_with_an_abort_and_a_torn_block_is_a_hole(db):
    source = db.slot()
    db.sql(big_insert(1))
    capture = received(db, source, *STREAMING)
    assert len(ids(dump("-", input=b"A\0\0\0\5\0\0\0\6\n" + capture))) == 1500
    run("dump", "-", "--format", "sql", input=capture[:200], status=1)
    run("dump", "-", "--input-format", "pgoutput", input="table public.t: INSERT: id[integer]:1\n", status=1)


def test_a_recording_of_the_first_release_is_put_together():
    """It has a streamed insert that was rolled back, a new column, and a prepared insert that was committed."""
    events = dump(TESTS / "fixtures/streamed-recording-v1.cdc")
    assert [event["type"] for event in events] == ["begin", "change", "commit", "begin", "schema", "change", "commit"]
