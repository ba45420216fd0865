"""A real subscription, broken in many ways. Each is found, explained, and mended by the printed fix."""

from dataclasses import dataclass

import pytest

from postgres import major_version
from program import run, wait_until

TABLES = """CREATE TYPE mood AS ENUM ('calm');
    CREATE TABLE t (id int PRIMARY KEY, email text, n int, feeling mood, born timestamptz)"""
ROWS = "INSERT INTO t VALUES (1, 'one', 1, 'calm', now()), (2, 'two', 2, NULL, NULL), (3, 'three', 3, NULL, NULL)"
LOCAL = "CREATE TABLE own (id int); INSERT INTO own VALUES (1); INSERT INTO t VALUES (900, 'local', 900)"
INSERT = "INSERT INTO t (id, email, n) VALUES (10, 'ten', 10), (11, 'eleven', 11)"
UPDATE = "UPDATE t SET n = 20 WHERE id = 2"
OWNER = "CREATE ROLE {db}_owner LOGIN SUPERUSER; ALTER SUBSCRIPTION feed OWNER TO {db}_owner;" \
        "ALTER TABLE marks OWNER TO {db}_owner; "
WEAK = OWNER + "ALTER TABLE t OWNER TO {db}_owner; ALTER ROLE {db}_owner NOSUPERUSER; "
TRIGGER = "CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';" \
          "CREATE TRIGGER no BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION no();" \
          "ALTER TABLE t ENABLE ALWAYS TRIGGER no"
KICK = "SELECT pg_terminate_backend(pid) FROM pg_stat_replication WHERE usename = '{db}_feeder'"


@dataclass
class Break:
    cause: str
    subscriber: str = "SELECT"
    publisher: tuple = (INSERT,)
    since: int = 14
    options: str = ""
    rounds: int = 1
    stops: bool = True
    table: str = "t"
    named: str = ""  # by explain, if not the table
    keeps_local_row: bool = True


BREAKS = {
    "disabled": Break("subscription_disabled", "ALTER SUBSCRIPTION feed DISABLE"),
    "duplicate key": Break("unique_conflict", "INSERT INTO t VALUES (11, 'mine')"),
    "two duplicate keys": Break("unique_conflict", "INSERT INTO t VALUES (10, 'a'), (11, 'b')"),
    "disabled by an error": Break("unique_conflict", "INSERT INTO t VALUES (11, 'mine')", since=15,
                                  options=", disable_on_error"),
    "update takes a key": Break("unique_conflict", "INSERT INTO t VALUES (50)", ["UPDATE t SET id = 50 WHERE id = 2"]),
    "expression index": Break("unique_conflict", "CREATE UNIQUE INDEX ON t (lower(email));"
                              "INSERT INTO t VALUES (50, 'TEN')"),
    "partial index": Break("unique_conflict", "CREATE UNIQUE INDEX ON t (email) WHERE n > 0;"
                           "INSERT INTO t VALUES (50, 'local', -1), (51, 'ten', 1)",
                           [INSERT + "; DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (50, 'local', -1)"],
                           rounds=2),
    "stricter unique": Break("unique_stricter", "ALTER TABLE t ADD UNIQUE (n)", ["UPDATE t SET n = 1 WHERE id = 2"]),
    "duplicates among the new rows": Break("unique_stricter", "CREATE UNIQUE INDEX ON t (n)",
                                           ["INSERT INTO t VALUES (10, 'a', 7), (11, 'b', 7)"]),
    "after a change that finds no row": Break(
        "unique_conflict", "DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (11)",
        ["DELETE FROM t WHERE id = 3", INSERT]),
    "check": Break("check_violated", "ALTER TABLE t ADD CHECK (n <> 11)"),
    "not null": Break("null_rejected", "ALTER TABLE t ALTER email SET NOT NULL", ["INSERT INTO t VALUES (10)"]),
    "dropped column": Break("column_needs_value", "ALTER TABLE t ALTER n SET NOT NULL",
                            ["ALTER TABLE t DROP n", "INSERT INTO t VALUES (10)"]),
    "added column": Break("subscriber_lacks_column", publisher=["ALTER TABLE t ADD x int", INSERT]),
    "default changed later": Break("subscriber_lacks_column", publisher=[
        "ALTER TABLE t ADD plan text NOT NULL DEFAULT 'it''s old'", "ALTER TABLE t ALTER plan SET DEFAULT 'trial'",
        INSERT]),
    "volatile default": Break("subscriber_lacks_column", publisher=[
        "ALTER TABLE t ADD x text DEFAULT E'a\\n' || random()", INSERT]),
    "renamed column": Break("subscriber_lacks_column", publisher=["ALTER TABLE t RENAME n TO m", "UPDATE t SET id = 4"
                                                                  " WHERE id = 3"]),
    "column renamed early": Break("subscriber_lacks_column", "ALTER TABLE t RENAME n TO m",
                                  [INSERT, "ALTER TABLE t RENAME n TO m", "INSERT INTO t VALUES (12)"], rounds=2),
    "add, rename and drop": Break("subscriber_lacks_column", publisher=[
        "ALTER TABLE t ADD a int", "INSERT INTO t (id, a) VALUES (10, 1)", "ALTER TABLE t RENAME a TO b",
        "INSERT INTO t (id, b) VALUES (11, 2)", "ALTER TABLE t DROP b", "INSERT INTO t VALUES (12)"], rounds=2),
    "added with a default, then renamed": Break("subscriber_lacks_column", rounds=2, publisher=[
        "ALTER TABLE t ADD c int DEFAULT 5", "INSERT INTO t (id, c) VALUES (10, 6)", "ALTER TABLE t RENAME c TO d",
        "INSERT INTO t (id, d) VALUES (11, 7)"]),
    "a name used again": Break("subscriber_lacks_column", rounds=2, publisher=[
        "ALTER TABLE t ADD c int DEFAULT 5", "INSERT INTO t (id, c) VALUES (10, 6)", "ALTER TABLE t RENAME c TO d",
        "ALTER TABLE t ADD c int DEFAULT 77", UPDATE]),
    "a replicated row whose key moves": Break(
        "unique_stricter", "CREATE UNIQUE INDEX ON t (email)",
        ["INSERT INTO t VALUES (10, 'one')", "UPDATE t SET id = 5, email = 'z' WHERE id = 1"]),
    "many rows": Break("unique_conflict", "INSERT INTO t VALUES (21000)", [
        "INSERT INTO t SELECT generate_series(1001, 21000); UPDATE t SET n = 1 WHERE id > 1000"]),
    "wider type": Break("value_rejected", publisher=["ALTER TABLE t ALTER n TYPE bigint",
                                                     "INSERT INTO t VALUES (10, 'a', 1e10)"]),
    "type changed with USING": Break("value_rejected", publisher=[
        "ALTER TABLE t ALTER n TYPE numeric USING n / 4.0", "INSERT INTO t VALUES (10, 'a', 0.5)"]),
    "too long": Break("value_rejected", "ALTER TABLE t ALTER email TYPE varchar(5)"),
    "enum label": Break("value_rejected", publisher=["ALTER TYPE mood ADD VALUE 'glad'",
                                                     "UPDATE t SET feeling = 'glad'"]),
    "binary": Break("binary_type_differs", "ALTER TABLE t ALTER n TYPE bigint", options=", binary"),
    "generated here": Break("column_is_generated", "ALTER TABLE t ADD x int GENERATED ALWAYS AS (NULL) STORED",
                            ["ALTER TABLE t ADD x int", INSERT]),
    "published generated column": Break("subscriber_lacks_column", since=18, publisher=[
        "ALTER TABLE t ADD x int GENERATED ALWAYS AS (id * 2) STORED",
        "ALTER PUBLICATION pub SET (publish_generated_columns = stored)", INSERT]),
    "generated column arrives as NULL": Break(
        "generated_not_sent", "ALTER TABLE t ADD x int",
        ["ALTER TABLE t ADD x int GENERATED ALWAYS AS (id * 2) STORED", INSERT], stops=False),
    "no key": Break("key_differs", "ALTER TABLE t DROP CONSTRAINT t_pkey", [UPDATE]),
    "another key": Break("key_differs", "ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (email)", [UPDATE]),
    "missing table": Break("subscriber_lacks_table", table="u",
                           publisher=["CREATE TABLE u (id int PRIMARY KEY)", "INSERT INTO u VALUES (1)"]),
    "table renamed early": Break("table_renamed_early", "ALTER TABLE t RENAME TO u", table="u", rounds=2, named="t",
                                 publisher=[INSERT, "ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (12)"]),
    "renamed table": Break("table_renamed", table="u",
                           publisher=["ALTER TABLE t RENAME TO u", "INSERT INTO u VALUES (12)"]),
    "not refreshed": Break("table_not_subscribed", "CREATE TABLE u (id int PRIMARY KEY)", table="u", stops=False,
                           publisher=["CREATE TABLE u (id int PRIMARY KEY)", "INSERT INTO u VALUES (1)"]),
    "no partition": Break("partition_missing", table="u", publisher=["INSERT INTO u VALUES (1), (7)"]),
    "truncate of a referenced table": Break(
        "truncate_blocked", "ALTER TABLE own ADD FOREIGN KEY (id) REFERENCES t", ["TRUNCATE t CASCADE"],
        keeps_local_row=False),
    "trigger": Break("trigger_fires", TRIGGER),
    "no right": Break("right_missing", WEAK + "REVOKE INSERT ON t FROM {db}_owner", since=15),
    "row-level security": Break("row_security", WEAK + "ALTER TABLE t ENABLE ROW LEVEL SECURITY, "
                                "FORCE ROW LEVEL SECURITY", since=15),
    "cannot set role": Break("cannot_set_role", OWNER + "CREATE ROLE {db}_other; ALTER TABLE t OWNER TO {db}_other;"
                             "ALTER ROLE {db}_owner NOSUPERUSER", since=16),
    "owner cannot log in": Break("owner_cannot_log_in", OWNER + "ALTER ROLE {db}_owner NOLOGIN", [KICK, INSERT]),
    "no password": Break("password_required", WEAK, [KICK, INSERT], since=16),
    "lock": Break("apply_blocked", "BEGIN; LOCK t"),
    "no REPLICATION right": Break("no_replication_right", named="feed", publisher=[
        "ALTER ROLE {db}_feeder NOSUPERUSER", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC", KICK, INSERT]),
    "publisher refuses updates": Break("no_replica_identity", publisher=["ALTER TABLE t REPLICA IDENTITY NOTHING"],
                                       stops=False),
}
PARTITIONED = "CREATE TABLE u (id int PRIMARY KEY) PARTITION BY RANGE (id);" \
              "CREATE TABLE low PARTITION OF u FOR VALUES FROM (0) TO (5)"


def rows_of(feed, table):
    """The publisher's columns, on both sides."""
    columns = feed.publisher.value("SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute "
                                   f"WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped")
    return [db.sql(f"SELECT {columns} FROM {table} WHERE id <> 900 ORDER BY id")
            for db in (feed.publisher, feed.subscriber)]


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        metafunc.parametrize("name", [name for name, each in BREAKS.items() if each.since <= major_version()])


def test_a_break(db, subscribe, name):
    fault = BREAKS[name]
    is_exempt = "NOSUPERUSER" in fault.subscriber and major_version() >= 16 and fault.cause != "password_required"
    feed = subscribe(TABLES, options=fault.options + ", password_required = false" * is_exempt)
    if fault.cause == "partition_missing":
        db.sql("CREATE TABLE u (id int PRIMARY KEY)")
        feed.subscriber.sql(PARTITIONED, "ALTER SUBSCRIPTION feed REFRESH PUBLICATION")
    db.sql(ROWS)
    feed.wait_until_flowing()
    feed.subscriber.sql(LOCAL)
    breaker = feed.subscriber.server.database(feed.subscriber.name)
    breaker.sql(fault.subscriber.format(db=db.name))
    if name == "disabled":
        wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots WHERE active"))
    db.sql(*(statement.format(db=db.name) for statement in fault.publisher))

    assert fault.cause in [each["id"] for each in feed.problems()], feed.log()
    assert bool(feed.problems("--outcome-only")) == fault.stops
    explanation = run("explain", *feed.arguments).stdout
    assert (fault.named or fault.table) in explanation.replace('"', " ").replace(".", " ").replace(",", " ").split()
    feed.mend(fault.rounds)
    sent, got = rows_of(feed, fault.table)
    assert got == sent
    assert feed.subscriber.sql("TABLE own") == [(1,)]
    kept = feed.subscriber.sql(f"SELECT FROM {'u' if 'table_renamed' in fault.cause else 't'} WHERE email = 'local' "
                               "AND id = 900")
    assert bool(kept) == fault.keeps_local_row


@pytest.mark.parametrize("cause, subscriber, publisher", [
    ("unique_conflict", "INSERT INTO t VALUES (2, 'left from a trial')", "SELECT"),
    ("subscriber_lacks_column", "ALTER TABLE t DROP n", "SELECT"),
    ("check_violated", "ALTER TABLE t ADD CHECK (n <> 2)", "SELECT"),
    ("copy_refused", "SELECT", "ALTER ROLE {db}_feeder NOSUPERUSER REPLICATION; GRANT SELECT ON marks TO PUBLIC"),
])
def test_a_first_copy_that_fails(db, subscribe, cause, subscriber, publisher):
    feed = subscribe(TABLES, [subscriber], waits=False)
    db.sql(ROWS, f"SELECT pg_replication_slot_advance('{feed.slot[-1]}', pg_current_wal_lsn())",
           publisher.format(db=db.name))
    feed.subscriber.sql(LOCAL.replace(", 900)", ")"), "ALTER SUBSCRIPTION feed ENABLE")
    wait_until(lambda: feed.subscriber.sql("SELECT FROM pg_subscription_rel WHERE srsubstate = 'r'"), feed.log)
    assert {"first_copy_failing", cause} <= {each["id"] for each in feed.problems()}
    assert [each["object"] for each in feed.problems("--outcome-only")] == ["public.t"]
    explanation = run("explain", *feed.arguments, input=feed.log()).stdout
    assert "public.t: the first copy" in explanation and "Transaction" not in explanation
    feed.mend()
    sent, got = rows_of(feed, "t")
    assert got == sent and feed.subscriber.sql("SELECT FROM t WHERE id = 900")
