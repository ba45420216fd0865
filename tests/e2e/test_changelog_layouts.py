"""Changelogs of other tools: each is read right, or refused with its cause."""

import pytest

from program import TESTS, changes, dump, of_type, run
from sqlite_files import query, shell

PENS = "CREATE TABLE pens (id INTEGER PRIMARY KEY, price, tags);"


def from_case(directory, name, more=""):
    shell(directory / "log.db", (TESTS / "cases" / "sqlite" / f"{name}.sql").read_text() + more)
    return directory / "log.db"


def images(events):
    return [(change["op"], change["before"], change["after"]) for change in changes(events)]


def record(*values):
    """In SQLite's record format, as an SQL literal. For small integers and short text only."""
    types = [0 if value is None else 1 if isinstance(value, int) else 13 + 2 * len(value) for value in values]
    header = b"".join(bytes([kind]) if kind < 128 else bytes([128 | kind >> 7, kind & 127]) for kind in types)
    body = b"".join(bytes([value]) if isinstance(value, int) else (value or "").encode() for value in values)
    return f"x'{(bytes([len(header) + 1]) + header + body).hex()}'"


def test_an_id_that_is_not_the_logs_key_is_not_its_sequence(tmp_path):
    path = from_case(tmp_path, "id-not-unique")
    assert [(change["seq"], change["op"]) for change in changes(dump(path))] == list(enumerate("ccuud", 1))
    run("advance", path, "--to", 3, "--yes")
    assert query(path, "SELECT processed FROM audit") == [(1,), (1,), (1,), (0,), (0,)]
    assert "DELETE" not in run("doctor", path).stdout


def test_a_sequence_that_repeats_is_refused(tmp_path):
    shell(tmp_path / "a.db", """CREATE TABLE log (seq INT, op, after);
        INSERT INTO log VALUES (1, 'c', '{"a":1}'), (1, 'c', '{"a":2}')""")
    error = run("dump", tmp_path / "a.db", status=1).stderr
    assert "a number of its own" in error and "--temporary" in error
    assert len(changes(dump(tmp_path / "a.db", "--columns", "seq=rowid"))) == 2


def test_pairs_are_old_and_new_values(tmp_path):
    path = from_case(tmp_path, "old-new-pairs", """ALTER TABLE pens ADD ink; INSERT INTO change_log VALUES
        (3, NULL, 'INSERT', 'pens', 8, '{"price":[null,1],"ink":[null,"red"]}'),
        (4, NULL, 'DELETE', 'pens', 7, '{"price":[11,null]}')""")
    events = dump(path)
    assert images(events) == [
        ("c", None, {"id": 7, "price": 10}), ("u", {"price": 10}, {"id": 7, "price": 11}),
        ("c", None, {"id": 8, "price": 1, "ink": "red"}), ("d", {"id": 7, "price": 11}, None)]
    assert not of_type(events, "schema")


@pytest.mark.parametrize("column, op, logged, expected", [
    ("diff", "u", '{"price":{"old":1,"new":2}}', ({"price": 1}, {"price": 2})),
    ("changes", "u", '{"price": {"to": 2, "from": 1}}', ({"price": 1}, {"price": 2})),
    ("payload", "u", '{"before":{"price":1},"after":{"price":2}}', ({"price": 1}, {"price": 2})),
    ("data", "u", '{"id":1,"tags":[1,2]}', (None, {"id": 1, "tags": [1, 2]})),
    ("data", "c", '{"tags":[1,2]}', (None, {"tags": [1, 2]})),
    ("new_values", "u", '{"tags":[1,2]}', (None, {"tags": [1, 2]})),
])
def test_what_is_a_pair_and_what_is_a_value(tmp_path, column, op, logged, expected):
    shell(tmp_path / "a.db", f"{PENS} CREATE TABLE pens_log (op, {column}); "
                             f"INSERT INTO pens_log VALUES ('{op}', '{logged}')")
    assert images(dump(tmp_path / "a.db")) == [(op, *expected)]


def test_a_marked_null_is_null(tmp_path):
    assert images(dump(from_case(tmp_path, "null-marker"))) == [("c", None, {"id": 1, "colour": None})]


def test_tursos_records_are_read_by_the_definition_of_their_time(tmp_path):
    old, new = (record("table", "pens", "pens", 2, f"CREATE TABLE pens(id INTEGER PRIMARY KEY, {name} TEXT)")
                for name in ("name", "ink"))
    path = from_case(tmp_path, "turso", f"""DROP TABLE pens; CREATE TABLE pens (id INTEGER PRIMARY KEY, ink TEXT);
        INSERT INTO turso_cdc (change_txn_id, change_type, table_name, id, before, after) VALUES
            (3, 0, 'pens', 1, {record(None, "pen")}, {record(None, "nib")}), (3, 0, 'sqlite_schema', 1, {old}, {new}),
            (3, 2, NULL, NULL, NULL, NULL), (6, 1, 'pens', 2, NULL, {record(None, "red")}),
            (6, -1, 'pens', 2, NULL, NULL), (6, 1, 'pens', 3, NULL, {record(None, "one", "too many")})""")
    events = dump(path, "--filter", "table:pens")
    assert images(events) == [
        ("c", None, {"id": 1, "name": "pen"}), ("u", {"id": 1, "name": "pen"}, {"id": 1, "name": "nib"}),
        ("c", None, {"id": 2, "ink": "red"}), ("d", {"id": 2}, None)]
    assert [begin["xid"] for begin in of_type(events, "begin")] == [1, 3, 6]
    assert [event["seq"] for event in of_type(events, "undecodable")] == [8]


@pytest.mark.parametrize("row, cause", [
    ("""'login', '{"price":1}'""", "unrecognized operation"),
    ("'u', 'price: 1 -> 2'", "not a valid JSON object"),
    ("""'u', '[{"op":"replace","path":"/price","value":2}]'""", "not a valid JSON object"),
    ("""'u', '{"field":"price","was":1,"is":2}'""", "no column of their table"),
])
def test_a_log_that_is_not_understood_is_refused_and_watching_is_offered(tmp_path, row, cause):
    shell(tmp_path / "a.db", f"{PENS} CREATE TABLE pens_audit (action, data); INSERT INTO pens_audit VALUES ({row})")
    error = run("dump", tmp_path / "a.db", status=1).stderr
    assert cause in error and "--temporary" in error
    assert len(changes(dump(tmp_path / "a.db", "--temporary", "--snapshot"))) == 1


@pytest.mark.parametrize("earlier, expected", [
    ('{"tags":[1,2]}', [("u", None, {"tags": [3, 4]})]), ('{"tags":[null,3]}', [("u", {"tags": 3}, {"tags": 4})]),
    ("", [])])
def test_the_inserts_say_what_an_array_means(tmp_path, earlier, expected):
    shell(tmp_path / "a.db", f"""{PENS} CREATE TABLE pens_log (op, data);
        INSERT INTO pens_log VALUES ('c', '{earlier}'), ('u', '{{"tags":[3,4]}}')""")
    events = dump(tmp_path / "a.db")
    assert images(events)[1:] == expected and len(of_type(events, "undecodable")) == (not expected)


@pytest.mark.parametrize("inserting, updating, omission", [
    ("AFTER INSERT", "AFTER UPDATE OF price", "an UPDATE of every column"),
    ("BEFORE INSERT", "AFTER UPDATE", "the key that an INSERT is given"),
    ("AFTER INSERT", "BEFORE UPDATE", "the new values of an UPDATE"),
    ("AFTER INSERT", "AFTER UPDATE OF tags, price", None)])
def test_triggers_that_log_too_little_give_no_replica(tmp_path, inserting, updating, omission):
    path = tmp_path / "a.db"
    events = [(inserting, "c", "new"), (updating, "u", "old" if "BEFORE" in updating else "new"),
              ("AFTER DELETE", "d", "old")]
    shell(path, f"{PENS} CREATE TABLE pens_log (op, data);" + "".join(
        f"CREATE TRIGGER log_{op} {event} ON pens BEGIN INSERT INTO pens_log VALUES "
        f"('{op}', json_object('id', {row}.id, 'price', {row}.price, 'tags', {row}.tags)); END;"
        for event, op, row in events) + "INSERT INTO pens (price) VALUES (1); UPDATE pens SET tags = 2")
    for command in ["apply", "--target", tmp_path / "replica.db"], ["dump", "--format", "sql"]:
        assert (omission or "") in run(command[0], path, *command[1:], status=1 if omission else 0).stderr


def test_a_log_with_no_new_rows_is_not_replayed(tmp_path):
    shell(tmp_path / "a.db", f"""{PENS} CREATE TABLE pens_history (op, old);
        INSERT INTO pens_history VALUES ('insert', NULL), ('update', '{{"id":1,"price":2}}')""")
    assert run("dump", tmp_path / "a.db", "--format", "sql", status=1).stdout.count("NOT REPLAYED") == 2


def test_other_habits(tmp_path):
    path = tmp_path / "a.db"
    shell(path, f"""{PENS} CREATE TABLE audits (event, auditable_type, auditable_id, old_values, new_values, created_at,
            processed_at INTEGER);
        INSERT INTO audits VALUES ('updated', 'pens', 7, '{{"price":1}}', '{{"price":2}}', 20240101100000, NULL),
            ('C', 'pens', 7, '{{"price":2}}', '{{"price":3}}', NULL, NULL)""")
    events = dump(path)
    assert [(change["table"], change["after"]["id"], change["time"][:16]) for change in changes(events)] == [
        ("pens", 7, "2024-01-01T10:00")]
    assert "has old values" in of_type(events, "undecodable")[0]["reason"]
    run("advance", path, "--all", "--yes")
    assert query(path, "SELECT DISTINCT typeof(processed_at) FROM audits") == [("integer",)]
