"""--mask: nothing leaks, and what is left is still of use."""

import base64
import json
import re

import pytest

from program import changes, dump, run, wait_until
from slot_tools import ITEMS, each_plugin, wait_until_streaming

FORMATS = ["text", "json", "debezium", "sql"]
MARKER = "zqxjkv"
NUMBER = "987654321"


def assert_clean(*outputs):
    for output in outputs:
        text = (output if isinstance(output, bytes) else output.encode()).lower()
        spellings = [MARKER.encode(), MARKER.encode().hex().encode(), base64.b64encode(MARKER.encode()).lower(),
                     NUMBER.encode()]
        assert text and [each for each in spellings if each in text] == []


def outputs_of(source, tmp_path, *options):
    done = [run("dump", *source, "--mask", "--recall", "--format", each, *options, status=None) for each in FORMATS]
    done.append(run("record", *source, "--mask", "-o", tmp_path / "masked.cdc", *options))
    return [*(each.stdout + each.stderr for each in done), (tmp_path / "masked.cdc").read_bytes()]


@each_plugin
def test_a_marker_in_every_place_is_in_no_output(new_server, background, plugin, tmp_path):
    server = new_server()
    server.database("postgres").sql(f"CREATE DATABASE {MARKER}", f"CREATE ROLE {MARKER} LOGIN SUPERUSER")
    db = server.database(MARKER)
    db.conninfo += f" user={MARKER}"
    run("capture-ddl", db.conninfo, "--install", "--yes")
    db.sql(f"CREATE PUBLICATION {MARKER} FOR ALL TABLES",
           f"CREATE TABLE left_out_{MARKER} ({MARKER} integer PRIMARY KEY)")
    source = db.slot(plugin)
    live = background("record", *source, "--follow", "--mask", "--filter", "!table:left_out*", "-o",
                      tmp_path / "live.cdc")
    wait_until_streaming(db)
    db.sql(f"CREATE TYPE mood AS ENUM ('{MARKER}')",
           f"""CREATE TABLE t (id text PRIMARY KEY, n bigint DEFAULT {NUMBER}, amount numeric, doc jsonb, raw bytea,
               tags text[],
               mood mood, page xml, words tsvector, other integer REFERENCES left_out_{MARKER},
               CHECK (id <> '-{MARKER}'))
               PARTITION BY LIST (id)""", f"CREATE TABLE part PARTITION OF t FOR VALUES IN ('{MARKER}')",
           f"CREATE INDEX ON t (n) WHERE id = '{MARKER}'", f"INSERT INTO left_out_{MARKER} VALUES (1)",
           f"""INSERT INTO t VALUES ('{MARKER}', DEFAULT, {NUMBER}.5,
               '{{"a": ["{MARKER}", {NUMBER}], "{MARKER}@example.org": 1}}',
               '{MARKER}', '{{{MARKER},"a {MARKER}"}}', '{MARKER}', '<{MARKER}/>', '{MARKER}')""", "UPDATE t SET n = 1",
           f"SELECT pg_logical_emit_message(true, '{MARKER}', '{MARKER}'), pg_logical_emit_message(false, 'p', "
           f"'{MARKER}')",
           f"SELECT pg_replication_origin_create('{MARKER}'), pg_replication_origin_session_setup('{MARKER}')",
           f"TRUNCATE left_out_{MARKER} CASCADE", "SELECT pg_replication_origin_session_reset()",
           "BEGIN", f"INSERT INTO t VALUES ('{MARKER}')", f"PREPARE TRANSACTION '{MARKER}'")
    assert MARKER in run("dump", *source).stdout
    wait_until(lambda: "outside any" in run("dump", tmp_path / "live.cdc").stdout, live.stderr)
    assert_clean(*outputs_of(source, tmp_path, "--filter", "!table:left_out*"))
    assert_clean((tmp_path / "live.cdc").read_bytes() + live.stderr().encode())
    rest = run("dump", *source, "--mask", "--uncommitted", "--filter", "table:part").stdout
    assert "TRUNCATE public.part" in rest
    assert_clean(rest)


def test_captures_and_sqlite_leak_nothing(tmp_path):
    capture, path = tmp_path / "capture", tmp_path / "app.db"
    capture.write_text(f"BEGIN 1\ntable public.t: INSERT: v[text]:'{MARKER}'\ntable public.t: INSERT: "
                       f"{MARKER}\nCOMMIT 1\n")
    assert "UNDECODABLE" in run("dump", capture, "--mask").stdout
    assert_clean(*outputs_of([capture], tmp_path))
    run("run", path, "-o", tmp_path / f"{MARKER}.cdc", "--", "sqlite3", path,
        f"CREATE TABLE t (a DEFAULT '{MARKER}', b, c, d); CREATE VIEW v AS SELECT '{MARKER}';"
        f"INSERT INTO t VALUES ('{MARKER}', CAST('{MARKER}' AS BLOB), {NUMBER}, json_object('k', "
        f"'{MARKER}' || char(1)))")
    (tmp_path / "masked.cdc").unlink()
    assert_clean(*outputs_of([(tmp_path / f"{MARKER}.cdc").rename(tmp_path / "plain.cdc")], tmp_path))
    assert json.loads(changes(dump(tmp_path / "masked.cdc"))[0]["after"]["d"]).keys() == {"k"}


# Each gives distinct values for n from 1 to 300.
VALUES = {
    "smallint": "n * 218 - 32768", "integer": "n * 7000000", "bigint": "(n - 150) * 60000000000000000",
    "oid": "n * 14000000::bigint",
    "numeric(3,1)": "(n - 150) / 10.0", "numeric": "n * 1e30", "double precision": "n / 7.0",
    "varchar(3)": "n || ''", "char(4)": "n || '-'", "text": "repeat('é', n % 5) || n", "varchar(1)": "chr(n + 32)",
    "uuid": "md5(n::text)::uuid", "date": "'2020-01-01'::date + n",
    "timestamp(0)": "'2020-01-01'::date + n * interval '1 s'",
    "timestamptz": "'2020-01-01'::date + n * interval '1 ms'", "time": "'00:00'::time + n * interval '10 ms'",
    "interval": "n * interval '1 s'", "bytea": "int4send(n)", "inet": "'10.0.0.0'::inet + n",
    "cidr": "'10.0.0.0'::inet + n",
    "bit(9)": "n::bit(9)", "jsonb": "jsonb_build_object('a', n, 'b', ARRAY['x', NULL], 'c', true)",
    "varchar(3)[]": "ARRAY[n || '', NULL, '\", ']", "integer[]": "ARRAY[[n, 1], [2, 3]]",
    "real": "n", "date ": "'1899-06-01'::date + n", "numeric(4,2)": "n / 20.0",
}


@each_plugin
def test_pseudonyms_are_valid_distinct_and_equal_across_tables(db, plugin):
    columns = ", ".join(f"c{number} {kind} UNIQUE" for number, kind in enumerate(VALUES))
    setup = [f"CREATE TABLE a ({columns}, flag boolean, ratio real, card macaddr, opens timetz, nothing text)",
             "ALTER TABLE a REPLICA IDENTITY FULL",
             "CREATE TABLE b (number bigint REFERENCES a (c0), code text REFERENCES a (c7))"]
    copy = db.server.create_database()
    db.sql(*setup)
    copy.sql(*setup)
    source = db.slot(plugin)
    db.sql(f"INSERT INTO a SELECT {', '.join(VALUES.values())}, n % 2 = 0, n, '08:00:2b:01:02:03', '12:00+03' "
           "FROM generate_series(1, 300) n",
           "INSERT INTO b SELECT c0, c7 FROM a", "UPDATE a SET flag = NOT flag WHERE ratio < 20")
    copy.psql(input=run("dump", *source, "--mask", "--format", "sql").stdout.encode())
    counts = """SELECT count(*), count(nothing), count(DISTINCT flag), count(*) FILTER (WHERE c21->'b'->1 = 'null')
        FROM a JOIN b ON (number, code) = (c0, c7)"""
    assert copy.sql(counts) == db.sql(counts) == [(300, 0, 2, 300)]
    assert {copy.value("SELECT count(*) FROM a WHERE flag"), db.value("SELECT count(*) FROM a WHERE flag")} <= {149,
                                                                                                                151}
    for plain, masked in zip(*(zip(*(each["after"].values() for each in changes(dump(*source, *options))[:300]))
                               for options in ([], ["--mask"]))):
        assert len(set(plain)) < 3 or sum(a == b for a, b in zip(plain, masked)) < 75


def test_each_run_has_its_own_key_and_only_named_columns_stay(db):
    db.sql(ITEMS)
    source = db.slot()
    db.sql("INSERT INTO items VALUES (2000000000, 'a long enough note')")
    first, second = (changes(dump(*source, "--mask", "--unmask", "ITEMS.note"))[0]["after"] for _ in range(2))
    assert first["note"] == second["note"] == "a long enough note" and len({first["id"], second["id"],
                                                                            "2000000000"}) == 3
    assert "no column was seen" in run("dump", *source, "--mask", "--unmask", "other.note").stderr
    run("dump", *source, "--unmask", "items.note", status=2)


@pytest.mark.parametrize("name", ["masked.cdc", "masked.json"])
def test_what_is_masked_says_so_and_cannot_be_undone(db, viewer, tmp_path, name):
    db.sql(ITEMS)
    source = db.slot()
    db.sql(f"INSERT INTO items VALUES (1, '{MARKER}')", f"UPDATE items SET note = '{MARKER}2'")
    screen = viewer(*source, "--mask")
    screen.wait_for("live", f"{MARKER}2")
    screen.press("G", "K", "y")
    assert_clean(screen.clipboard())
    screen.ask("w", str(tmp_path / name))
    screen.wait_for("Wrote 2 transactions, masked,")
    screen.press("g", "J", "U")
    screen.wait_for("Takes back")
    screen.press("y")
    screen.wait_for("cannot be masked")
    assert_clean((tmp_path / name).read_bytes())
    inserted = changes(dump(tmp_path / name))[0]["after"]["note"]
    assert re.search(rf"note=≈{inserted} → \w{{7}}", run("dump", tmp_path / name).stdout)
    assert "masked" in run("undo", tmp_path / name, "--filter", "op:c", status=1).stderr
    viewer(tmp_path / name).wait_for("FILE · masked")


def test_values_that_are_equal_however_written_stay_equal(db):
    db.sql("CREATE TABLE t (a numeric, b numeric(6, 2), u uuid, v text)")
    source = db.slot()
    db.sql("INSERT INTO t SELECT n / 10.0, n / 10.0, md5(n::text)::uuid, md5(n::text)::uuid FROM generate_series(0, "
           "99) n")
    rows = [each["after"] for each in changes(dump(*source, "--mask"))]
    assert all(float(row["a"]) == float(row["b"]) and row["u"] == row["v"] for row in rows)
    assert len({row["b"] for row in rows}) == 100
