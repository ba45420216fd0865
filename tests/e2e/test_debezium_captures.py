"""Debezium's events as JSON lines, from a file and through Kafka."""

import base64
import json
import re
import subprocess

import pytest

from program import changes, dump, of_type, run, wait_until

POSTGRES = {"connector": "postgresql", "name": "shop", "db": "shop", "schema": "public", "table": "orders",
            "ts_ms": 1786716131204, "txId": 741, "lsn": 27439856}
MYSQL = {"connector": "mysql", "name": "shop", "db": "shop", "table": "orders", "file": "bin.000003", "pos": 154}
MONGO = {"connector": "mongodb", "name": "shop", "db": "shop", "collection": "orders"}


def event(op, before=None, after=None, source=POSTGRES, **more):
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1786716131999, **more}


def lines(*events):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in events)


def wrapped(payload, *fields):
    images = [{"type": "struct", "fields": fields, "optional": True, "field": side} for side in ("before", "after")]
    return {"schema": {"type": "struct", "fields": images, "name": "shop.public.orders.Envelope"}, "payload": payload}


def groups(events):
    """How many changes each has."""
    return [len(group) for group in "".join(each["type"][:2] for each in events).replace("ch", "x").replace("be", "")
            .split("co")[:-1]]


def unscaled(number):
    return base64.b64encode(number.to_bytes(number.bit_length() // 8 + 1, "big", signed=True)).decode()


def test_each_operation_is_read_and_grouped_by_its_transaction():
    later = {**POSTGRES, "txId": 742}
    events = dump("-", input=lines(
        event("r", after={"id": 1, "note": "a"}), event("r", after={"id": 2, "note": None}),
        event("c", after={"id": 3, "note": "c"}), event("u", after={"id": 1, "note": "__debezium_unavailable_value"}),
        event("d", {"id": 2, "note": None}, source=later), "null", "", {"schema": None, "payload": None},
        event("t", source=later), event("m", source=later, message={"prefix": "p", "content": "aGk="})))
    assert [(each["type"], each.get("op") or each.get("xid")) for each in events] == [
        ("begin", None), ("change", "r"), ("change", "r"), ("commit", None),
        ("begin", 741), ("change", "c"), ("change", "u"), ("commit", 741),
        ("begin", 742), ("change", "d"), ("truncate", 742), ("message", 742), ("commit", 742)]
    update, delete = changes(events)[3:]
    assert events[0]["grouping"] == "snapshot" and of_type(events, "message")[0]["content"] == "hi"
    assert (update["after"], update["unchanged"], update["lsn"]) == ({"id": 1}, ["note"], "0/1A2B2F0")
    assert delete["before"] == {"id": 2} and delete["time"] == "2026-08-14T14:02:11.204000Z"


def test_a_deletes_padding_is_not_shown_as_values_unless_the_identity_is_full():
    row = {"id": 7, "name": "", "count": 0, "note": None}
    assert changes(dump("-", input=lines(event("d", row))))[0]["before"] == {"id": 7}
    assert changes(dump("-", input=lines(event("u", row, row), event("d", row))))[1]["before"] == row
    assert changes(dump("-", input=lines(event("d", row, source=MYSQL))))[0]["before"] == row


def test_a_schema_decodes_decimals_dates_and_times():
    decimal = {"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}
    cases = [
        (decimal, unscaled(109000), "1090.00"), (decimal, unscaled(-5), "-0.05"), (decimal, unscaled(0), "0.00"),
        (decimal, unscaled(10 ** 40 + 1), "1" + "0" * 38 + ".01"), (decimal, None, None),
        ({"type": "struct", "name": "io.debezium.data.VariableScaleDecimal"},
         {"scale": 3, "value": unscaled(-128)}, "-0.128"),
        ({"type": "int32", "name": "io.debezium.time.Date"}, 20679, "2026-08-14"),
        ({"type": "int32", "name": "io.debezium.time.Date"}, -1, "1969-12-31"),
        ({"type": "int64", "name": "io.debezium.time.MicroTime"}, 3723000004, "01:02:03.000004"),
        ({"type": "int64", "name": "io.debezium.time.Timestamp"}, -1, "1969-12-31 23:59:59.999"),
        ({"type": "int64", "name": "io.debezium.time.MicroTimestamp"}, 1786716131204000, "2026-08-14 14:02:11.204"),
        ({"type": "int64", "name": "io.debezium.time.MicroTimestamp"}, 9223372036825200000, "infinity"),
        ({"type": "int64"}, 9007199254740993, 9007199254740993)]
    fields = [{**field, "field": f"c{n}"} for n, (field, _, _) in enumerate(cases)]
    row = {f"c{n}": sent for n, (_, sent, _) in enumerate(cases)}
    found = changes(dump("-", input=lines(wrapped(event("c", after=row), *fields))))[0]["after"]
    assert list(found.values()) == [shown for _, _, shown in cases]


def test_a_schemas_change_is_an_event():
    events = dump("-", input=lines(*(
        wrapped(event("c", after={field["field"]: 1 for field in fields}), *fields) for fields in [
            [{"field": "id", "type": "int32"}], [{"field": "id", "type": "int32"}], [{"field": "id", "type": "int64"}],
            [{"field": "id", "type": "int64"}, {"field": "n", "type": "int16"}]])))
    assert [[(change["kind"], change["to"]) for change in each["changes"]] for each in of_type(events, "schema")] == [
        [("alter_type", "int64")], [("add_column", "int16")]]


@pytest.mark.parametrize("name", [
    lambda n: {"source": {**MYSQL, "gtid": f"3e11fa47:{n}"}},
    lambda n: {"source": MYSQL, "transaction": {"id": f"file=bin.000003,pos={n}", "total_order": 1}},
    lambda n: {"source": {"connector": "sqlserver", "table": "orders", "commit_lsn": f"00000027:00000758:000{n}"}},
    lambda n: {"source": {"connector": "oracle", "table": "ORDERS", "txId": f"6.28.80{n}"}},
    lambda n: {"source": {**MONGO, "lsid": f"session {n}", "txnNumber": 1}},
])
def test_each_connectors_transactions_are_found(name):
    events = dump("-", input=lines(*({**event("c", after={"id": 1}), **name(n)} for n in (1, 1, 2))))
    assert groups(events) == [2, 1] and events[0].get("grouping") != "batch"


def test_events_with_no_transaction_are_a_batch_and_ddl_is_a_message():
    events = dump("-", input=lines(
        event("c", after={"id": 1}, source=MYSQL), {"source": MYSQL, "ddl": "ALTER TABLE orders ADD n INT"},
        event("c", after={"id": 2, "n": 1}, source=MYSQL)))
    assert events[0]["grouping"] == "batch" and changes(events)[0]["schema"] == "shop"
    assert of_type(events, "schema")[0]["statement"] == "ALTER TABLE orders ADD n INT"


def test_mongodbs_documents_are_opened_and_their_variety_is_no_schema_change():
    key = json.dumps({"id": '{"$oid": "5e"}'}) + "\t"
    events = dump("-", "--recall", input=lines(
        key + json.dumps(event("c", after='{"_id": {"$oid": "5e"}, "n": 1, "tags": ["a"]}', source=MONGO)),
        event("c", after='{"_id": 2, "other": true}', source=MONGO),
        key + json.dumps(event("u", source=MONGO, updateDescription={"updatedFields": '{"n": 2}'})),
        key + json.dumps(event("d", source=MONGO)), key))
    insert, _, update, delete = changes(events)
    assert insert["after"] == {"_id": {"$oid": "5e"}, "n": 1, "tags": ["a"]} and insert["key"] == ["_id"]
    assert update["after"] == {"_id": {"$oid": "5e"}, "n": 2} and delete["before"] == {"_id": {"$oid": "5e"}}
    assert {each["type"] for each in events} == {"begin", "change", "commit"}


def test_a_bad_line_stops_nothing():
    good = event("c", after={"id": 1})
    events = dump("-", input=lines(good, '{"op":"c","after":{', "% Reached end of topic", event("x"),
                                   {"a": 1}, {"b": 1}, good))
    assert len(changes(events)) == 2 and len(of_type(events, "undecodable")) == 3


def test_indented_events_are_read():
    events = [event("c", after={"id": 1, "note": "a  b"}), event("u", after={"id": 1, "note": "}"})]
    assert dump("-", input=lines(*(json.dumps(each, indent=2) for each in events))) == dump("-", input=lines(*events))


@pytest.fixture
def kafka(tmp_path):
    """The address of librdkafka's mock cluster, which lives in a kcat that waits for input."""
    log = tmp_path / "cluster.log"
    with log.open("wb") as errors:
        cluster = subprocess.Popen(["kcat", "-P", "-b", "unused", "-t", "idle", "-X", "test.mock.num.brokers=1",
                                    "-d", "mock"], stdin=subprocess.PIPE, stderr=errors)
    try:
        yield wait_until(lambda: re.search(r"replaced with (127\.0\.0\.1:\d+)", log.read_text()), log.read_text)[1]
    finally:
        cluster.kill()
        cluster.wait(60)


def produce(broker, *messages):
    """An empty value is a tombstone."""
    subprocess.run(["kcat", "-P", "-b", broker, "-t", "orders", "-p", "0", "-K", "\t", "-Z"], check=True, timeout=60,
                   input="".join(f'{{"id":{key}}}\t{json.dumps(value) if value else ""}\n' for key, value in messages),
                   text=True)


HISTORY = [(1, event("c", after={"id": 1, "status": "new"})), (1, event("u", after={"id": 1, "status": "paid"})),
           (1, event("d", {"id": 1, "status": None})), (1, None)]


def test_kcat_feeds_a_live_stream_and_commits_no_offset(kafka, background, tmp_path):
    produce(kafka, *HISTORY)
    consumer = subprocess.Popen(["kcat", "-C", "-u", "-b", kafka, "-t", "orders"], stdout=subprocess.PIPE)
    try:
        reader = background("-", stdin=consumer.stdout)
        wait_until(lambda: "COMMIT 741" in reader.output.read_text(), reader.stderr)
        produce(kafka, (2, event("c", after={"id": 2, "status": "late"}, source={**POSTGRES, "txId": 742})))
        wait_until(lambda: "late" in reader.output.read_text(), reader.stderr)
    finally:
        consumer.terminate()
        consumer.wait(60)
    assert reader.process.wait(60) == 0 and reader.stderr() == ""
    assert re.findall(r"INSERT|UPDATE|DELETE|UNDECODABLE", reader.output.read_text()) == [
        "INSERT", "UPDATE", "DELETE", "INSERT"]
    requests = (tmp_path / "cluster.log").read_text()
    assert "FetchRequest" in requests and "OffsetCommitRequest" not in requests


def test_the_message_key_gives_recall_in_each_of_kcats_formats(kafka):
    produce(kafka, *HISTORY)
    for options in ["-K", r"\t"], ["-K", ":", "-Z"], ["-J"]:
        printed = subprocess.run(["kcat", "-C", "-e", "-b", kafka, "-t", "orders", *options], check=True, timeout=60,
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
        text = run("dump", "-", input=printed).stdout
        assert "status=≈new → paid" in text and "UNDECODABLE" not in text, printed


def test_sql_finds_a_keyless_row_however_debezium_spells_it(db):
    db.sql("CREATE TABLE orders (paid boolean, total real, made timestamptz)")
    row = {"paid": True, "total": 3.0, "made": "2026-01-01T00:00:00.000000Z"}
    capture = lines(event("c", after=row), event("u", row, dict.fromkeys(row)))
    db.psql(input=run("dump", "-", "--format", "sql", input=capture).stdout.encode())
    assert db.sql("TABLE orders") == [(None, None, None)]


def test_neither_a_lone_tombstone_nor_a_header_misleads():
    flat = lines('{"id":1}\t{"id":1,"__op":"c","__table":"t"}', '{"id":1}\tnull')
    assert "tombstone alone" in of_type(dump("-", input=flat), "undecodable")[0]["reason"]
    headed = 'CreateTime:1\tcontext:{"v":"b"}\tnull\t' + lines(event("c", after={"id": 1, "v": "b"}))
    assert changes(dump("-", input=headed))[0]["key"] == []
