"""A snapshot has each published row and column once, whatever the key and the publications."""

import pytest

from program import changes, dump, run
from slot_tools import each_plugin


@each_plugin
@pytest.mark.parametrize("kind", ["citext", "ltree"])
def test_key_of_an_extensions_type(db, plugin, kind):
    keys = [letter * 2 if number % 2 else letter.upper() * 2 for number, letter in enumerate("abcdefghijklmnopqr")]
    db.sql(f"CREATE EXTENSION {kind}", f"CREATE TABLE t (k {kind} PRIMARY KEY)",
           f"INSERT INTO t SELECT unnest(ARRAY{keys})::{kind}")
    assert sorted(row["after"]["k"] for row in changes(dump(*db.slot(plugin), "--snapshot"))) == sorted(keys)


def test_generated_columns_are_those_that_the_stream_has(db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED)",
           "INSERT INTO t VALUES (1)")
    is_published = db.server.version >= 18
    source = db.slot(publication="FOR ALL TABLES" + " WITH (publish_generated_columns = stored)" * is_published)
    db.sql("UPDATE t SET id = 1")
    row, = changes(dump(*source, "--snapshot"))
    assert row["after"] == changes(dump(*source))[0]["after"] and ("twice" in row["after"]) == is_published


def test_publications_that_disagree_on_the_root(db):
    db.sql("CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id)", "CREATE TABLE leaf PARTITION OF p DEFAULT",
           "CREATE PUBLICATION by_root FOR TABLE p WITH (publish_via_partition_root)",
           "CREATE PUBLICATION by_leaf FOR TABLE p")
    source = [*db.slot(), "--publication", "by_leaf,by_root"]
    db.sql("INSERT INTO p VALUES (1)")
    for options in [], ["--snapshot"]:
        assert [(row["table"], row["after"]) for row in changes(dump(*source, *options))] == [("p", {"id": "1"})]


def test_rows_hidden_by_a_policy_fail_it(db):
    db.sql("CREATE TABLE t (id int PRIMARY KEY)", "INSERT INTO t VALUES (1)", "ALTER TABLE t ENABLE ROW LEVEL SECURITY",
           f"CREATE ROLE {db.name} LOGIN REPLICATION", f"GRANT SELECT ON t TO {db.name}")
    slot = db.slot()[2:]
    refused = run("dump", "-d", f"{db.conninfo} user={db.name}", *slot, "--snapshot", status=1)
    assert "row-level security" in refused.stderr
