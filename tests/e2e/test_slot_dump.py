"""Reading a slot with dump."""

import re

import pytest

from postgres import bindir
from program import changes, dump, of_type, run, wait_until
from slot_tools import (ITEMS, each_plugin, follow, ids, insert, insert_backlog, recvlogical, slot_state,
                        wait_until_streaming, walsenders)


def images(events):
    return [(change["op"], change["before"], change["after"]) for change in changes(events)]


@each_plugin
def test_orders_under_default_and_then_full_identity(db, plugin):
    db.sql("CREATE TABLE orders (id integer PRIMARY KEY, customer text, status text, amount numeric(10,2))")
    source = db.slot(plugin)
    steps = ["INSERT INTO orders VALUES (1, 'АО Василёк', 'new', 990)", "UPDATE orders SET status = 'paid'",
             "DELETE FROM orders"]
    new = {"id": "1", "customer": "АО Василёк", "status": "new", "amount": "990.00"}
    paid = {**new, "status": "paid"}
    db.sql(*steps)
    events = dump(*source)
    assert [event["type"] for event in events] == ["begin", "change", "commit"] * 3
    assert images(events) == [("c", None, new), ("u", None, paid), ("d", {"id": "1"}, None)]
    assert {(c["schema"], c["table"], *c["key"]) for c in changes(events)} == {("public", "orders", "id")}
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z", events[2]["time"])
    assert "DELETE public.orders  id=1, customer=≈'АО Василёк', status=≈paid" in run("dump", *source).stdout

    db.sql("ALTER TABLE orders REPLICA IDENTITY FULL", *steps)
    assert images(dump(*source)) == images(events) + [("c", None, new), ("u", new, paid), ("d", paid, None)]
    assert "status=new → paid" in run("dump", *source).stdout


@each_plugin
def test_looking_leaves_the_slot_as_it_was(db, plugin):
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert_backlog(db, 40, 1000)
    statistics = f"SELECT * FROM pg_stat_replication_slots WHERE slot_name = '{source[-1]}'"
    before = slot_state(db, source, "to_jsonb(pg_replication_slots)"), db.sql(statistics)
    assert ids(dump(*source)) == list(range(1, 40001))
    run("schema", *source)
    run("advance", *source, "--all", "--dry-run")
    assert (slot_state(db, source, "to_jsonb(pg_replication_slots)"), db.sql(statistics)) == before
    assert db.copies() == []


@each_plugin
def test_follow_and_limit(db, plugin, background):
    db.sql(ITEMS)
    source = db.slot(plugin)
    insert(db, 1, 2)
    assert ids(dump(*source, "--limit", 1)) == [1]
    assert dump(*source, "--limit", 0) == []
    assert ids(dump(*source, "--limit", 1, "--filter", "id=2")) == [2]
    reader = follow(background, source, "--limit", 3)
    reader.wait_for_changes(2)
    insert(db, 3, 4)
    assert reader.process.wait(60) == 0
    assert ids(reader.events()) == [1, 2, 3]


@each_plugin
def test_dump_ends_with_the_last_asynchronous_commit_and_without_an_open_transaction(db, plugin):
    db.sql(ITEMS)
    source = db.slot(plugin)
    db.sql("SET synchronous_commit = off")
    other = db.connect()
    for count in (1, 2):
        insert(db, count)
        other.cursor().execute(f"BEGIN; INSERT INTO items VALUES (-{count})")
        assert ids(dump(*source)) == list(range(1, count + 1))
    other.close()


def test_publication_is_the_only_one_or_the_named_or_the_consumers(db, tmp_path):
    db.sql(ITEMS, "CREATE TABLE others (id integer PRIMARY KEY)")
    source = db.slot(publication="FOR TABLE items")
    insert(db, 1)
    assert ids(dump(*source)) == [1]
    db.sql("""CREATE PUBLICATION "It's, Odd" FOR TABLE others""")
    source = db.slot(name="later")
    db.sql("INSERT INTO items VALUES (2)", "INSERT INTO others VALUES (3)")
    refusal = run("dump", *source, status=1).stderr
    assert "It's, Odd" in refusal and "pub" in refusal and "--publication" in refusal
    assert 'publication "nope" does not exist' in run("dump", *source, "--publication", "nope", status=1).stderr
    assert ids(dump(*source, "--publication", "PUB")) == [2]
    assert ids(dump(*source, "--publication", 'pub, "It\'s, Odd"')) == [2, 3]
    assert ids(dump(*source, "--plugin", "test_decoding")) == [2, 3]
    with recvlogical(db, source, tmp_path / "out", "-F", "0", "-o", "proto_version=1", "-o", "publication_names=pub"):
        wait_until(lambda: (tmp_path / "out").exists())
        db.sql("INSERT INTO items VALUES (4)", "INSERT INTO others VALUES (5)")
        assert ids(dump(*source)) == [2, 4]


def test_publication_younger_than_the_backlog_is_not_passed_over_in_silence(db):
    db.sql(ITEMS)
    source = db.slot(publication=None)
    insert(db, 1)
    assert "--plugin test_decoding" in run("dump", *source, status=1).stderr
    db.sql("CREATE PUBLICATION late FOR ALL TABLES")
    if db.server.version >= 18:
        assert 'skipped loading publication "late"' in run("dump", *source).stderr
    else:
        assert "--plugin test_decoding" in run("dump", *source, status=1).stderr


def test_plugin_option_reads_a_test_decoding_slot_with_pgoutput(db):
    db.sql(ITEMS, "CREATE PUBLICATION pub FOR ALL TABLES")
    source = db.slot("test_decoding")
    insert(db, 1)
    assert "commit_lsn" not in dump(*source)[-1]
    assert "commit_lsn" in dump(*source, "--plugin", "pgoutput")[-1]
    assert "and wal2json" in run("dump", *source, "--plugin", "decoderbufs", status=2).stderr


def test_slot_of_another_plugin_is_read_through_test_decoding(db):
    # A server without wal2json takes a second name for test_decoding as a plugin of its own.
    plugin = "wal2json" if list(bindir().parent.glob("lib/wal2json.*")) else "test_decoding.so"
    db.sql(ITEMS, f"SELECT set_config(name, '{plugin}', false) FROM pg_settings WHERE name = 'output_plugin_libraries'")
    source = db.slot(plugin, name="other")
    insert(db, 1, 2)
    done = run("dump", *source)
    assert "id=2" in done.stdout and plugin in done.stderr and "through test_decoding" in done.stderr
    run("advance", *source, "--to", of_type(dump(*source), "commit")[0]["position"], "--yes")
    assert ids(dump(*source)) == [2]


@pytest.mark.parametrize("options", [[], ["--plugin", "test_decoding"]])
def test_temporary_watches_from_now_on(db, background, options):
    db.sql(ITEMS, "CREATE PUBLICATION pub FOR ALL TABLES")
    insert(db, 1)
    source = ["-d", db.conninfo, "--temporary", *options]
    assert "--follow" in run("dump", *source).stderr
    wait_until(lambda: not walsenders(db))  # or that one could pass for the next
    reader = follow(background, source, "--limit", 1)
    wait_until_streaming(db)
    insert(db, 2)
    assert reader.process.wait(60) == 0
    assert ids(reader.events()) == [2]
    assert ("commit_lsn" in reader.events()[-1]) != bool(options)
    assert db.sql("SELECT FROM pg_replication_slots") == []


def test_connection_is_given_as_in_psql_and_the_slot_finds_its_database(db, tmp_path):
    db.sql(ITEMS)
    slot, host = db.slot()[2:], db.server.host
    insert(db, 1)
    (tmp_path / "services").write_text(f"[shop]\nhost={host}\nuser=postgres\ndbname={db.name}\n")
    assert ids(dump(*slot, "-h", host, "-p", 5432, "-U", "postgres")) == [1]
    assert ids(dump(*slot, "-d", f"postgresql://postgres@/{db.name}?host={host}")) == [1]
    assert ids(dump(*slot, env={"PGHOST": host, "PGUSER": "postgres"})) == [1]
    assert ids(dump(*slot, "-d", "service=shop", env={"PGSERVICEFILE": str(tmp_path / "services")})) == [1]


@each_plugin
def test_settings_of_the_database_change_no_value(db, plugin):
    db.sql("CREATE TABLE t (d date, z timestamptz, i interval, b bytea, f float8)")
    for setting in ("DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Tokyo'", "IntervalStyle = iso_8601",
                    "bytea_output = escape", "extra_float_digits = -5", "quote_all_identifiers = on",
                    "standard_conforming_strings = off", "default_transaction_read_only = on",
                    "default_transaction_isolation = serializable"):
        db.sql(f"ALTER DATABASE {db.name} SET {setting}")
    source = db.slot(plugin)
    db.sql(r"INSERT INTO t VALUES ('2020-01-02', '2020-01-02 03:04+00', '1 day', '\x00ff', 0.1::float8 + 0.2)")
    assert changes(dump(*source))[0]["after"] == {
        "d": "2020-01-02", "z": "2020-01-02 03:04:00+00", "i": "1 day", "b": r"\x00ff", "f": "0.30000000000000004"}
