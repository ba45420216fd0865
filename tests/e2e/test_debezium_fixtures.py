"""What a real connector made of every_type's workload, as "make check-interop" keeps it."""

import gzip
import json

import pytest

import debezium_oracle as oracle
import every_type
from program import TESTS, changes, dump, json_lines, run
from subscriptions import paste


def topic(name):
    return gzip.decompress((TESTS / "fixtures" / "debezium" / f"{name}.txt.gz").read_bytes())


def worked(db):
    db.sql(*every_type.SETUP)
    source = db.slot()
    db.sql(*every_type.WORK)
    return source


def test_the_topics_read_as_the_slot_does(db):
    slot = dump(*worked(db))
    for name in "defaults", "strings":
        oracle.check_values(dump("-", input=topic(name)), slot, name)
    for name in "bare_defaults", "flattened", "cloudevents":
        oracle.check_plain_values(dump("-", input=topic(name)), slot, name != "flattened")


def test_our_events_are_the_connectors(db):
    ours = json_lines(run("dump", *worked(db), "--format", "debezium").stdout)
    oracle.check_events(ours, topic("bare_defaults"), ["db", "txId", "lsn", "sequence", "ts_ms", "ts_us", "ts_ns"])


def test_a_captured_event_is_written_as_it_came():
    values = [line.split(b"\t")[1] for line in topic("bare_defaults").splitlines()]
    written = run("dump", "-", "--format", "debezium", input=topic("bare_defaults")).stdout
    assert json_lines(written) == [json.loads(value) for value in values if value]
    from_cloud = json_lines(run("dump", "-", "--format", "debezium", input=topic("cloudevents")).stdout)
    assert from_cloud[0]["after"] == json_lines(written)[0]["after"]


def of_tables(name, *tables):
    return b"".join(line for line in topic(name).splitlines(True)
                    if any(f'"table":"{table}"'.encode() in line for table in tables))


def test_sql_from_a_topic_is_right_or_changes_nothing(db):
    worked(db)
    contents = "SELECT t::text FROM pens t UNION ALL SELECT t::text FROM albums t ORDER BY 1"
    copy = db.server.create_database()
    copy.sql(*every_type.SETUP)
    for name in "bare_defaults", "strings":
        script = run("dump", "-", "--format", "sql", input=of_tables(name, "albums"), status=None).stdout
        assert "ERROR" in paste(copy, script) and copy.sql(contents) == []
    copy.psql(input=run("dump", "-", "--format", "sql", input=of_tables("defaults", "pens", "albums")).stdout.encode())
    assert copy.sql(contents) == db.sql(contents)


@pytest.mark.parametrize("command", [["dump", "-", "--format", "sql"], ["apply", "-", "--target", "replica.db"]])
def test_a_delete_whose_key_may_be_padding_deletes_nothing(command, tmp_path):
    keyless = b"\n".join(line.split(b"\t")[1] for line in of_tables("defaults", "pens").splitlines())
    done = run(*command, input=keyless, status=1, cwd=tmp_path)
    assert "DELETE FROM" not in done.stdout
    delete = changes(dump("-", "--key", "tenant,id", input=keyless))[3]
    assert delete["before"] == {"tenant": 0, "id": 5}
