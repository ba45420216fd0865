"""Each failure names its cause and its fix, and none shows a password."""

import pytest

from program import dump, run
from slot_tools import ITEMS, ids, insert

SECRET = "hunter2"


def refusal(*arguments, cause, fix, status=1, **options):
    done = run("dump", *arguments, status=status, **options)
    error, _, hint = done.stderr.partition("cdcscope: hint: ")
    assert cause in error and fix in hint and done.stdout == "", done.stderr
    return done.stderr


def test_no_server(tmp_path):
    refusal("-h", tmp_path, "-S", "s", cause="could not connect", fix="server is running")


def test_wrong_slots_and_databases(db):
    source = db.slot(name="orders_slot")
    db.sql("SELECT pg_create_physical_replication_slot('standby')")
    assert "orders_slot" in refusal("-d", db.conninfo, "-S", "nope", cause='"nope" does not exist', fix="--temporary")
    assert "orders_slot" in refusal("-d", db.conninfo, cause="no replication slot was given", fix="-S")
    refusal("-d", db.conninfo, "-S", "standby", cause="is a physical slot", fix="-S")
    refusal("-d", db.conninfo + " dbname=postgres", *source[2:], cause=f'belongs to database "{db.name}"',
            fix=f'Connect to "{db.name}"')
    refusal("-d", db.conninfo + " dbname=nope", *source[2:], cause='"nope" does not exist', fix="-d")
    refusal("-d", db.conninfo + " user=nope", *source[2:], cause='"nope" does not exist', fix="-U")


def test_replication_is_the_only_right_needed(db):
    db.sql(ITEMS, "CREATE ROLE visitor LOGIN")
    slot = db.slot()[2:]
    insert(db, 1)
    source = ["-d", db.conninfo + " user=visitor", *slot]
    refusal(*source, cause="could not connect", fix='ALTER ROLE "visitor" REPLICATION')
    db.sql("ALTER ROLE visitor REPLICATION")
    assert ids(dump(*source)) == [1]
    run("advance", *source, "--all", "--yes")
    assert dump(*source) == []


def test_wal_level(new_server):
    db = new_server(wal_level="replica").create_database()
    for source in (["-S", "s"], ["--temporary"]):
        refusal("-d", db.conninfo, *source, cause='wal_level is "replica"', fix="wal_level = logical")


def test_no_free_slot_or_walsender(new_server):
    db = new_server(max_replication_slots=1).create_database()
    source = db.slot()
    refusal(*source, cause="all replication slots are in use", fix="max_replication_slots")
    db.server.configure(max_replication_slots=2, max_wal_senders=0)
    db.server.stop()
    db.server.start()
    refusal(*source, cause="max_wal_senders", fix="raise max_wal_senders")


def test_password_is_asked_for_checked_and_never_shown(new_server, tmp_path):
    db = new_server().create_database()
    db.sql(ITEMS, f"CREATE ROLE reader LOGIN REPLICATION PASSWORD '{SECRET}'")
    slot = db.slot()[2:]
    insert(db, 1)
    (db.server.data / "pg_hba.conf").write_text("local all reader scram-sha-256\nlocal all postgres trust\n")
    db.server.stop()
    db.server.start()
    reader = db.conninfo + " user=reader"
    refusal("-d", reader, *slot, cause="wants a password", fix="PGPASSWORD")
    assert SECRET not in refusal("-d", f"{reader} password={SECRET}x", *slot, cause="password authentication failed",
                                 fix="-W")
    assert ids(dump("-d", reader, *slot, env={"PGPASSWORD": SECRET})) == [1]
    source = ["-d", f"postgresql://reader:{SECRET}@/{db.name}?host={db.server.host}", *slot]
    for command in (["dump", "--format", "debezium"], ["schema"], ["record", "-o", tmp_path / "all"],
                    ["advance", "--all", "--yes", "--save", tmp_path / "saved"]):
        done = run(*command, *source)
        assert SECRET not in done.stdout + done.stderr
    assert all(SECRET.encode() not in file.read_bytes() for file in [*tmp_path.iterdir(), db.server.log])


@pytest.mark.parametrize("template", [
    "host={host} password={secret} nonsense",
    "host={host} password=top {secret}",
    "postgresql://postgres:{secret}%zz@/shop?host={host}",
    "postgresql://postgres:{secret}/x==@/shop?host={host}",
    "postgresql://postgres:x@y/{secret}@/shop?host={host}",
    "postgresql+psycopg2://postgres:{secret}@/shop",
    "jdbc:postgresql:///shop?password={secret}",
])
def test_mistyped_connection_string_is_not_repeated(server, template):
    text = template.format(host=server.host, secret=SECRET)
    for arguments in (["-d", text], [text]):
        stderr = refusal(*arguments, "-S", "s", status=2, cause="invalid connection string", fix="postgresql://",
                         env={"PGHOST": server.host, "PGUSER": "postgres"})
        assert SECRET not in stderr
