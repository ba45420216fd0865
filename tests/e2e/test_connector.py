"""Attaching through a Debezium connector's JSON."""

import json

import pytest

from program import changes, dump, run


@pytest.fixture
def config(db):
    """Of a connector that leaves its slot and publication to Debezium's defaults."""
    db.sql("CREATE SCHEMA audit", "CREATE PUBLICATION other", "CREATE PUBLICATION dbz_publication FOR ALL TABLES")
    db.slot(name="debezium")
    db.sql(";".join(f"CREATE TABLE {table} (id integer PRIMARY KEY); INSERT INTO {table} VALUES (1)"
                    for table in ("orders", "orders_2026", "stock", "audit.orders")))
    return {"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput",
            "database.hostname": db.server.host, "database.user": "postgres", "database.dbname": db.name}


@pytest.fixture
def save(tmp_path):
    def write(content):
        text = json.dumps(content) if isinstance(content, dict) else content
        (tmp_path / "connector.json").write_bytes(text.encode() if isinstance(text, str) else text)
        return ["--connector", tmp_path / "connector.json"]
    return write


def tables(source):
    return " ".join(f"{change['schema']}.{change['table']}" for change in changes(dump(*source)))


def test_the_file_as_people_save_it(config, save):
    config = {**config, "database.port": 5432, "table.include.list": "public.stock", "database.password": "a//b"}
    wrapped = json.dumps({"name": "shop", "config": config}, indent=2)
    commented = "// коннектор\n" + wrapped.replace('\n    "database.user', '\n\t// "quoted"\n"database.user')
    for form in (config, wrapped, commented, "\ufeff" + commented.replace("\n", "\r\n"), commented.replace("\n", "\r"),
                 "\n\n" + wrapped.replace("\n", " \n\n"), {**config, "database.port": " 5432 ", "slot.name": ""}):
        assert tables(save(form)) == "public.stock", form


def test_lists_are_the_filter(config, save):
    for lists, expected in [
        ({}, "public.orders public.orders_2026 public.stock audit.orders"),
        ({"table.include.list": "public.orders"}, "public.orders"),
        ({"table.include.list": " PUBLIC.Orders , audit\\..*,"}, "public.orders audit.orders"),
        ({"table.include.list": "^public\\.orders_\\d{2,4}$,public.(?:stock|none)"}, "public.orders_2026 public.stock"),
        ({"table.exclude.list": ".*\\.orders"}, "public.orders_2026 public.stock"),
        ({"table.whitelist": "orders"}, ""),
        ({"schema.include.list": "audit"}, "audit.orders"),
        ({"schema.exclude.list": "audit,pub", "table.exclude.list": "public.orders.*"}, "public.stock"),
    ]:
        assert tables(save({**config, **lists})) == expected, lists
    source = save({**config, "table.include.list": ".*orders"})
    assert tables([*source, "--filter", "table:audit.*"]) == "audit.orders"
    assert "table lists leave out public.stock" in run("doctor", *source, status=3).stdout


def test_flags_override_the_file_and_its_placeholders(db, config, save):
    for key, flag, value in [("database.hostname", "-h", db.server.host), ("database.dbname", "-d", db.name),
                             ("slot.name", "-S", "debezium"), ("publication.name", "--publication", "dbz_publication")]:
        source = save({**config, key: "${file:/secrets:value}"})
        message = run("dump", *source, status=1).stderr
        assert key in message and "${file:/secrets:value}" in message and f"with {flag}" in message
        assert "stock" in tables([*source, flag, value])


def test_the_password_is_used_and_never_shown(new_server, save):
    db = new_server().create_database()
    db.sql("CREATE ROLE cdc LOGIN REPLICATION PASSWORD 'hunter2 ''\\'")
    db.slot("test_decoding", "debezium")
    (db.server.data / "pg_hba.conf").write_text("local all all scram-sha-256\n")
    db.server.stop()
    db.server.start()
    config = {"database.hostname": db.server.host, "database.user": "cdc", "database.dbname": db.name}
    run("dump", *save({**config, "database.password": "hunter2 '\\"}))
    placeholder = save({**config, "database.password": "${env:SECRET}"})
    assert "${env:SECRET}" in run("dump", *placeholder, status=1).stderr
    run("dump", *placeholder, env={"PGPASSWORD": "hunter2 '\\"})
    for wrong in ({**config, "database.password": "hunter2"}, '{"database.password": hunter2}',
                  '{"database.password": "hunter2\\x"}', '{"database.password": "hunter2'):
        assert "hunter" not in run("dump", *save(wrong), status=1).stderr


@pytest.mark.parametrize("content, message", [
    ("", "invalid JSON"), ("[]", "found none of"), ('{\n// note\n"a": 1,\n}', "line 4"),
    ('{"a": 1 // note\n}', "whole-line"), ("{}".encode("utf-16"), "UTF-16"), (" " * (1 << 20) + "{}", "larger than"),
    ({"connector.class": "io.debezium.connector.mysql.MySqlConnector"}, "not one for PostgreSQL"),
    ({"database.dbname": "shop"}, '"database.hostname" is missing'),
    ({"database.dbname": "shop", "Slot.Name": "s"}, 'must be spelled "slot.name"'),
    ({"database.dbname": "shop", "table.include.list": ["a"]}, "must be a string"),
    ({"database.dbname": "shop", "table.include.list": "(?!a).*"}, "Java"),
    ({"database.dbname": "shop", "table.include.list": "a["}, "table.include.list"),
    ({"database.dbname": "shop", "table.include.list": "${tables}"}, "${tables}"),
], ids=lambda value: str(value)[-20:].strip())
def test_refusals(save, content, message):
    errors = run("dump", *save(content), status=1).stderr
    assert message in errors and "connector.json" in errors
