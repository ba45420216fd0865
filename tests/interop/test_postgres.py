"""Debezium's connector for PostgreSQL, as the oracle for what cdcscope reads and writes."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

import debezium_oracle as oracle
import every_type
from pipeline import Pipeline
from postgres import Database, Server
from program import changes, dump, json_lines, run, wait_until
from terminal import Terminal

JSON = "org.apache.kafka.connect.json.JsonConverter"
BARE = {"key.converter": JSON, "value.converter": JSON, "key.converter.schemas.enable": "false",
        "value.converter.schemas.enable": "false"}
SETTINGS: dict[str, dict[str, Any]] = {
    "defaults": {},
    "strings": {"decimal.handling.mode": "string", "time.precision.mode": "connect", "binary.handling.mode": "hex",
                "interval.handling.mode": "string"},
    "doubles": {"decimal.handling.mode": "double", "time.precision.mode": "adaptive_time_microseconds",
                "binary.handling.mode": "base64"},
    "iso": {"time.precision.mode": "isostring", "binary.handling.mode": "base64-url-safe"},
    "nanoseconds": {"time.precision.mode": "nanoseconds"}}
MODES: dict[str, dict[str, Any]] = {
    **SETTINGS, **{f"bare_{name}": {**settings, **BARE} for name, settings in SETTINGS.items()},
    "bare_metadata": {**BARE, "provide.transaction.metadata": "true", "heartbeat.interval.ms": 2000,
                      "key.converter": "org.apache.kafka.connect.storage.StringConverter"},
    "flattened": {**BARE, "transforms": "unwrap,gather",
                  "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
                  "transforms.unwrap.add.fields": "op,table,lsn,txId,source.ts_ms",
                  "transforms.unwrap.delete.tombstone.handling.mode": "rewrite"},
    "cloudevents": {"value.converter": "io.debezium.converters.CloudEventsConverter",
                    "value.converter.serializer.type": "json", "value.converter.data.serializer.type": "json"}}


def attach(pipeline: Pipeline, db: Database, name: str, settings: dict[str, Any]) -> dict[str, str]:
    db.slot(name=name)
    config = pipeline.connect(name, {
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector", "database.hostname": "127.0.0.1",
        "database.port": db.server.port, "database.user": "postgres", "database.dbname": db.name,
        "plugin.name": "pgoutput", "slot.name": name, "publication.name": "pub", "snapshot.mode": "no_data",
        "skipped.operations": "none", "status.update.interval.ms": 200, **settings})
    wait_until(lambda: is_active(db, name), lambda: pipeline.log()[-3000:], 120)
    return config


def is_active(db: Database, name: str) -> bool:
    return bool(db.value(f"SELECT active FROM pg_replication_slots WHERE slot_name = '{name}'"))


@pytest.fixture(scope="module")
def source(pipeline: Pipeline, server: Server) -> Iterator[list[str]]:
    """A slot of our own, beside one connector in each mode, once all have seen the workload."""
    db = server.create_database()
    db.sql(*every_type.SETUP)
    own = db.slot(name="own")
    for name, settings in MODES.items():
        attach(pipeline, db, name, settings)
    db.sql(*every_type.WORK)
    for name in MODES:
        pipeline.wait_for(name, "the end")
        pipeline.request("DELETE", name)
    if folder := os.environ.get("FIXTURES"):
        oracle.write_fixtures(Path(folder), {name: pipeline.kcat(name, "-K", "\t") for name in oracle.KEPT})
    yield own


@pytest.mark.parametrize("mode", SETTINGS)
def test_with_a_schema_the_topic_reads_as_the_slot_does(pipeline: Pipeline, source: list[str], mode: str) -> None:
    oracle.check_values(dump("-", input=pipeline.kcat(mode, "-K", "\t")), dump(*source), mode)


@pytest.mark.parametrize("mode", [name for name in MODES if name not in SETTINGS])
def test_without_one_values_are_as_sent(pipeline: Pipeline, source: list[str], mode: str) -> None:
    oracle.check_plain_values(dump("-", input=pipeline.kcat(mode, "-K", "\t")), dump(*source), mode != "flattened")


def test_our_events_are_the_connectors(pipeline: Pipeline, source: list[str]) -> None:
    ours = json_lines(run("dump", *source, "--format", "debezium").stdout)
    oracle.check_events(ours, pipeline.kcat("bare_defaults", "-K", "\t"))


@pytest.mark.parametrize("topic, options", [
    ("bare_metadata", {f"print_{each}": "true" for each in ["key", "timestamp", "partition", "offset", "headers",
                                                            "epoch", "delivery"]}),
    ("defaults", {"print_key": "true", "key_separator": " | "}),
    ("bare_defaults", {"print_key": "true", "key_separator": "\n"})])
def test_the_console_consumer_reads_as_kcat_does(pipeline: Pipeline, source: list[str], topic: str,
                                                 options: dict[str, str]) -> None:
    assert dump("-", input=pipeline.console(topic, **options)) == dump("-", input=pipeline.kcat(topic, "-K", "\t"))


class Live:
    """A connector on one small table."""

    def __init__(self, pipeline: Pipeline, server: Server, name: str) -> None:
        self.pipeline, self.name = pipeline, name
        self.db = server.create_database()
        self.db.sql("CREATE TABLE items (id integer PRIMARY KEY, note text)")
        self.config = attach(pipeline, self.db, name, BARE)
        self.source = ["-d", self.db.conninfo, "-S", name]
        self.insert(1)
        pipeline.wait_for(name, "row 1")

    def insert(self, number: int) -> None:
        self.db.sql(f"INSERT INTO items VALUES ({number}, 'row {number}')")

    def ids(self) -> list[int]:
        return [each["after"]["id"] for each in changes(dump("-", input=self.pipeline.kcat(self.name)))]

    def turn(self, action: str, state: str) -> None:
        self.pipeline.request("PUT", f"{self.name}/{action}")
        wait_until(lambda: self.pipeline.task(self.name)["state"] == state)

    def verdict(self) -> str:
        return str(run("backlog", *self.source, status=(0, 3)).stdout)


def test_looking_disturbs_no_connector(pipeline: Pipeline, server: Server, tmp_path: Path) -> None:
    live = Live(pipeline, server, "watched")
    walsender = "SELECT active_pid FROM pg_replication_slots WHERE slot_name = 'watched'"
    pid = live.db.value(walsender)
    screen = Terminal(live.source)
    screen.wait_for("live")
    live.insert(2)
    screen.wait_for("row 2")
    (tmp_path / "connector.json").write_text(json.dumps(pipeline.request("GET", "watched")))
    for path in tmp_path / "connector.json", pipeline.properties("watched", dict(live.config)):
        doctor = ["doctor", "-d", live.db.conninfo, "--connector", path]
        assert "No problem found" in run(*doctor).stdout
    assert "Verdict: healthy" in live.verdict()
    live.insert(3)
    pipeline.wait_for("watched", "row 3")
    sink = server.create_database()
    sink.sql("CREATE TABLE items (id integer PRIMARY KEY, note text)")
    sink.psql(input=run("dump", "-", "--format", "sql", input=pipeline.kcat("watched", "-K", "\t")).stdout.encode())
    assert "agree: 3 rows" in run("verify", *live.source, "--target", sink.conninfo).stdout
    assert live.ids() == [1, 2, 3] and live.db.value(walsender) == pid
    screen.quit()
    screen.close()
    live.turn("pause", "PAUSED")
    live.insert(4)
    live.insert(5)
    assert "A connector that is paused looks like this" in live.verdict()
    live.turn("resume", "RUNNING")
    pipeline.wait_for("watched", "row 5")
    # Kafka takes no record of this size.
    live.db.sql("INSERT INTO items SELECT 6, repeat('x', 2000000)")
    wait_until(lambda: pipeline.task("watched")["state"] == "FAILED" and not is_active(live.db, "watched"))
    assert "no consumer" in live.verdict() and "Changes do not arrive" in run(*doctor, status=3).stdout


def test_after_an_advance_it_does_what_the_preview_says(pipeline: Pipeline, server: Server) -> None:
    live = Live(pipeline, server, "skipping")
    live.turn("stop", "NONE")
    wait_until(lambda: not is_active(live.db, "skipping"))
    live.insert(2)
    assert "Debezium goes on from there" in run("advance", *live.source, "--all", "--yes").stdout
    live.insert(3)
    live.turn("resume", "RUNNING")
    pipeline.wait_for("skipping", "row 3")
    assert live.ids() == [1, 3]
