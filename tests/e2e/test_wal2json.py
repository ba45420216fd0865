"""wal2json, held against pgoutput on the same work."""

import os

import pytest

from program import changes, dump, json_lines, of_type, run
from slot_tools import ITEMS, received
from sqlite_files import query
from workload import Workload


@pytest.fixture
def db(db):
    """Recent minor releases load only the plugins on a list, which older ones do not have."""
    if not db.sql("SELECT FROM pg_config WHERE name = 'PKGLIBDIR' AND pg_stat_file(setting || '/wal2json.so', true) "
                  "IS DISTINCT FROM NULL") and "PG_BINDIR" in os.environ:
        pytest.skip("the server that PG_BINDIR names was built without wal2json")
    if db.sql("SELECT FROM pg_settings WHERE name = 'output_plugin_libraries'"):
        db.sql(f"ALTER DATABASE {db.name} SET output_plugin_libraries = pgoutput, test_decoding, wal2json",
               "SET output_plugin_libraries = pgoutput, test_decoding, wal2json")
    return db


@pytest.mark.parametrize("options", [["format-version=1"], ["format-version=2"], ["pretty-print=on"],
                                     ["write-in-chunks=on"], None], ids=str)
def test_random_work_reads_as_it_does_through_pgoutput(db, options):
    work = Workload(len(str(options)))
    db.sql(*work.setup)
    source, reference = db.slot("wal2json"), db.slot()
    db.sql(*work.transactions(80))
    found = dump("-", input=received(db, source, "include-xids=on", *options)) if options else dump(
        *source, "--plugin", "wal2json")
    assert not of_type(found, "undecodable")
    for ours, real in zip(changes(found), changes(dump(*reference)), strict=True):
        assert [ours[name] for name in ("op", "table", "xid")] == [real[name] for name in ("op", "table", "xid")]
        for side in "before", "after":
            for name, value in (real[side] or {}).items():
                read = (ours[side] or {}).get(name, "(absent)")
                # wal2json writes a number that JSON lacks as null, and leaves the NULLs out of an old row.
                is_lost = value in ("NaN", "Infinity", "-Infinity") or (side == "before" and value is None)
                assert read == value or is_lost, (ours, real)
        assert set(ours["after"] or ()) <= set(real["after"] or ())


def test_its_slot_shows_what_its_consumer_gets(db, viewer):
    db.sql(ITEMS)
    source = db.slot("wal2json")
    db.sql("INSERT INTO items VALUES (1, 'a')")
    screen = viewer(*source)
    screen.wait_for("note=a")
    screen.press("r")
    screen.wait_for('{"action":"I"')


def test_psqls_output_after_an_empty_result_and_a_bad_line(db):
    db.sql(ITEMS)
    peek = f"SELECT data FROM pg_logical_slot_peek_changes('{db.slot('wal2json')[-1]}', NULL, NULL)"
    empty = db.psql("-c", peek)
    db.sql("INSERT INTO items VALUES (1, 'a')")
    assert changes(dump("-", input=empty + db.psql("-c", peek)))[0]["after"] == {"id": "1", "note": "a"}
    assert "line 2" in run("dump", "-", input=db.psql("-At", "-c", peek) + b'{"change":[{"kind":7}]}\n').stdout


@pytest.mark.parametrize("options", [[], ["include-pk=on"]], ids=str)
def test_a_replica_follows_an_identity_that_is_not_the_primary_key(db, options, tmp_path):
    db.sql("CREATE TABLE t (id integer PRIMARY KEY, u integer NOT NULL UNIQUE, note text)",
           "ALTER TABLE t REPLICA IDENTITY USING INDEX t_u_key")
    source = db.slot("wal2json")
    db.sql("INSERT INTO t VALUES (2, 2, 'a')", "UPDATE t SET id = 7")
    capture = received(db, source, "format-version=2", *options)
    run("apply", "-", "--target", tmp_path / "copy.db", input=capture)
    assert query(tmp_path / "copy.db", "SELECT id, u FROM t") == [(7, 2)]
    assert json_lines(run("dump", "-", "--format", "debezium", input=capture).stdout)[1]["before"] is None
