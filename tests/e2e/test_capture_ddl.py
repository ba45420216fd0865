"""The event trigger that puts the text of DDL into the stream."""

import pytest

from postgres import Database
from program import dump, json_lines, of_type, run
from slot_tools import ITEMS, each_plugin, insert, received


def capture(db, *options, **expectations):
    return run("capture-ddl", "-d", db.conninfo, *options, **expectations)


def is_installed(db):
    return bool(db.sql("SELECT FROM pg_event_trigger UNION ALL SELECT FROM pg_namespace WHERE nspname ~ 'cdcscope'"))


def statements(source):
    return [message["content"] for message in of_type(dump(*source), "message")]


@each_plugin
def test_a_schema_event_shows_its_statement(db, plugin):
    db.sql(ITEMS, f"CREATE ROLE {db.name}_owner", f"ALTER TABLE items OWNER TO {db.name}_owner")
    source = db.slot(plugin)
    for _ in range(2):
        said = capture(db, "--install", "--yes").stdout
        assert "Every slot in the database" in said and source[-1] in said
    statement = "ALTER TABLE items ADD price numeric DEFAULT 9.50"
    insert(db, 1)
    db.sql("CREATE TABLE other_items (id integer)", "BEGIN", "ALTER TABLE items ADD undone text", "ROLLBACK")
    Database(db.server, db.name).sql(f"SET ROLE {db.name}_owner", statement)
    insert(db, 2)
    other, event = json_lines(run("schema", *source, "--format", "json").stdout)
    assert event["statement"] == statement and of_type(dump(*source), "schema") == [other, event]
    assert f"    {statement}\n" in run("schema", *source).stdout
    assert statement in next(line for line in run("dump", *source).stdout.split("\n") if "add column" in line)

    capture(db, "--remove", "--yes")
    db.sql("ALTER TABLE items DROP price")
    assert not is_installed(db) and statements(source) == ["CREATE TABLE other_items (id integer)", statement]


def test_secrets_and_temporary_tables_stay_out(db):
    db.psql(input=run("capture-ddl", "--print").stdout.encode())
    source = db.slot("test_decoding")
    db.sql("CREATE TEMPORARY TABLE scratch (a text)", "ALTER TABLE scratch ADD b text", "DROP TABLE scratch",
           f"CREATE ROLE {db.name}_app PASSWORD 'hunter2'; CREATE TABLE a ()",
           "CREATE TABLE b (link text DEFAULT 'postgres://app:hunter2@db/shop')", "DROP TABLE b")
    assert statements(source) == [f"CREATE TABLE public.{name} (text withheld: it may hold a secret)" for name in "ab"
                                  ] + ["DROP TABLE b"]


def test_nothing_is_changed_unasked(db):
    db.sql(f"CREATE ROLE {db.name}_guest LOGIN", f"GRANT CREATE ON DATABASE {db.name} TO {db.name}_guest")
    refused = capture(db, "--install", status=1)
    assert "Every slot" in refused.stdout and "--yes" in refused.stderr
    capture(db, status=2)
    capture(db, "--install", "--remove", "--yes", status=2)
    capture(db, "--install", "--print")
    assert "superuser" in run("capture-ddl", f"{db.conninfo} user={db.name}_guest", "--install", "--yes",
                              status=1).stderr
    assert not is_installed(db)


def test_removal_spares_what_is_not_ours(db):
    capture(db, "--install", "--yes")
    db.sql("CREATE TABLE cdcscope_ddl.mine ()")
    assert "Nothing was changed" in capture(db, "--remove", "--yes", status=1).stderr
    assert db.sql("SELECT FROM pg_event_trigger") and db.sql("TABLE cdcscope_ddl.mine") == []


@each_plugin
def test_statements_overrule_what_rows_suggest_and_never_become_sql(db, plugin, tmp_path):
    db.sql(ITEMS, "ALTER TABLE items ADD fax text")
    capture(db, "--install", "--yes")
    source = db.slot(plugin)
    db.sql("INSERT INTO items VALUES (1)", "ALTER TABLE items ADD phone text NOT NULL DEFAULT 'none'",
           "ALTER TABLE items DROP fax", "INSERT INTO items VALUES (2)",
           "CREATE TABLE gone (id integer CHECK (id > 0))",
           "DROP TABLE gone")
    expected = [["add_column"], ["drop_column"], ["create_table"], ["drop_table"]]
    assert [[change["kind"] for change in event["changes"]] for event in of_type(dump(*source), "schema")] == expected
    (tmp_path / "capture").write_bytes(received(db, source))
    events = of_type(dump(tmp_path / "capture"), "schema")
    assert [[change["kind"] for change in event["changes"]] for event in events] == expected
    assert {(event["source"], *event["subscriber"]["sql"]) for event in events} == {("statement",)}
    assert events[0]["definitions"]["after"]["columns"][-1]["default"] == "DEFAULT 'none'"
    assert events[2]["definitions"]["after"]["parts"][0]["definition"] == "CHECK (id > 0)"


def test_the_viewer_draws_a_statement_as_sql(db, viewer):
    capture(db, "--install", "--yes")
    source = db.slot()
    db.sql("CREATE TABLE t (id integer PRIMARY KEY,\n  state text NOT NULL DEFAULT 'new' CHECK (state <> ''), "
           "created timestamptz NOT NULL DEFAULT now())")
    screen = viewer(*source, width=80)
    screen.wait_for_row(r"# DDL +CREATE TABLE t \(id integer PRIMARY KEY, state")
    screen.press("g", "j")
    screen.wait_for_row(r"^ +state text NOT NULL DEFAULT 'new' CHECK \(state <> ''\),$")


@pytest.mark.parametrize("query", [
    "BEGIN; SAVEPOINT s; ALTER TABLE items DROP note; ROLLBACK TO s; {}; COMMIT",
    "CREATE TEMP TABLE items (id integer); ALTER TABLE items ADD x integer; {}",
    "ALTER TABLE items ADD IF NOT EXISTS note text; {}"])
def test_a_statement_that_did_nothing_to_the_table_gives_no_event(db, query):
    db.sql(ITEMS)
    capture(db, "--install", "--yes")
    source = db.slot()
    db.sql(query.format("CREATE INDEX ON public.items (id)"))
    assert [change["kind"] for event in of_type(dump(*source), "schema")
            for change in event["changes"]] == ["add_index"]
