"""Debezium's connectors for MariaDB and MongoDB, read from the topic and held against the database."""

import os
import subprocess
from pathlib import Path

import pymongo

from pipeline import Pipeline, free_port
from program import changes, dump, of_type, wait_until

COLUMNS = {"tiny": ("tinyint", "-5"), "big": ("bigint", "9007199254740993"), "price": ("decimal(10,2)", "-12.50"),
           "name": ("varchar(20)", "'it''s'"), "due": ("date", "'2026-08-14'"),
           "made": ("datetime(6)", "'2026-08-14 14:02:11.204001'"), "opens": ("time", "'-26:00:01'"),
           "size": ("enum('s','m')", "'m'"), "born": ("year", "2026"), "ratio": ("double", "0.25")}


def test_mariadb(pipeline: Pipeline, tmp_path: Path) -> None:
    port = free_port()
    (tmp_path / "data").mkdir()
    own = ["--no-defaults", f"--datadir={tmp_path}/data"]
    subprocess.run(["mariadb-install-db", *own, "--auth-root-authentication-method=normal"], check=True,
                   capture_output=True)
    pipeline.launch("mariadb", ["/usr/sbin/mariadbd", *own, f"--user={os.getuid()}", "--bind-address=127.0.0.1",
                                f"--port={port}", f"--socket={tmp_path}/s", "--log-bin=bin", "--binlog-format=row",
                                "--server-id=1"], port)

    def sql(text: str) -> list[list[str]]:
        done = subprocess.run(["mariadb", "--no-defaults", "-BN", "-uroot", f"--socket={tmp_path}/s", "-e", text],
                              check=True, capture_output=True, text=True)
        return [line.split("\t") for line in done.stdout.splitlines()]
    definition = ", ".join(f"{name} {kind}" for name, (kind, _) in COLUMNS.items())
    values = ", ".join(value for _, value in COLUMNS.values())
    sql(f"CREATE DATABASE shop; CREATE TABLE shop.t (id integer PRIMARY KEY, {definition});"
        f"INSERT INTO shop.t VALUES (1, {values})")
    pipeline.connect("maria", {
        "connector.class": "io.debezium.connector.mariadb.MariaDbConnector", "database.hostname": "127.0.0.1",
        "database.port": port, "database.user": "root", "database.server.id": 7, "database.include.list": "shop",
        "schema.history.internal.kafka.bootstrap.servers": pipeline.broker,
        "schema.history.internal.kafka.topic": "history"})
    pipeline.wait_for("maria", '"op":"r"')
    sql(f"USE shop; BEGIN; INSERT INTO t VALUES (0, {values}), (2, {values}); UPDATE t SET tiny = 0; COMMIT;"
        "DELETE FROM t WHERE id = 0; ALTER TABLE t ADD note text; UPDATE t SET note = 'the end'")
    wait_until(lambda: pipeline.kcat("maria").count(b"the end") == 2, pipeline.log, 120)
    events = dump("-", input=pipeline.kcat("maria", "-K", "\t"))
    rows = {}
    for change in changes(events):
        rows[(change["after"] or change["before"])["id"]] = change["after"]
    assert [list(map(str, row.values())) for row in rows.values() if row] == sql("SELECT * FROM shop.t")
    assert "".join(change["op"] for change in changes(events)) == "rccuuuduu" and not of_type(events, "undecodable")
    assert of_type(events, "schema")[-1]["statement"] == "ALTER TABLE t ADD note text"


def test_mongodb(pipeline: Pipeline, tmp_path: Path) -> None:
    port = free_port()
    pipeline.launch("mongod", [os.environ["MONGOD"], f"--dbpath={tmp_path}", "--bind_ip=127.0.0.1", f"--port={port}",
                               "--nounixsocket", "--replSet=one"], port)
    client: pymongo.MongoClient = pymongo.MongoClient("127.0.0.1", port, directConnection=True)
    client.admin.command("replSetInitiate", {"_id": "one", "members": [{"_id": 0, "host": f"127.0.0.1:{port}"}]})
    wait_until(lambda: client.admin.command("isMaster")["ismaster"])
    pens = client.shop.pens
    pens.insert_one({"_id": 1, "name": "pen", "tags": ["a"], "size": {"cm": 14}})
    pipeline.connect("mongo", {"connector.class": "io.debezium.connector.mongodb.MongoDbConnector",
                               "mongodb.connection.string": f"mongodb://127.0.0.1:{port}/?replicaSet=one"})
    pipeline.wait_for("mongo", '"op":"r"')
    pens.insert_many([{"_id": "two", "colour": "red", "n": 0}, {"_id": 3}])
    pens.update_one({"_id": "two"}, {"$unset": {"colour": 1}, "$inc": {"n": 2}})
    pens.delete_one({"_id": 3})
    pens.update_one({"_id": 1}, {"$set": {"name": "the end"}})
    pipeline.wait_for("mongo", "the end")
    events = dump("-", input=pipeline.kcat("mongo", "-K", "\t"))
    rows = {(change["after"] or change["before"])["_id"]: change["after"] for change in changes(events)}
    assert [{name: value for name, value in row.items() if value is not None}
            for row in rows.values() if row] == list(pens.find())
    assert "".join(change["op"] for change in changes(events)) == "rccudu" and not of_type(events, "undecodable")
