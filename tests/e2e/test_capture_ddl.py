"""The event trigger that puts the text of DDL into the stream."""

from postgres import Database
from program import dump, json_lines, of_type, run
from slot_tools import ITEMS, each_plugin, insert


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
    event, = json_lines(run("schema", *source, "--format", "json").stdout)
    assert event["statement"] == statement and of_type(dump(*source), "schema") == [event]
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
