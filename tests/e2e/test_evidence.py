"""What doctor, explain, schema and the viewer say of a real subscription, beyond single breaks."""

import os
import re
import subprocess

import pytest

from postgres import bindir, major_version
from program import dump, environment, run, wait_until
from slot_tools import ITEMS, ids
from subscriptions import paste

RUNS = int(os.environ.get("RUNS", 5))
TABLES = int(os.environ.get("TABLES", 100))


def script_in(report):
    return "".join(re.findall("(?m)^    .*\n", report))


def test_a_healthy_subscription_gives_no_finding(db, subscribe):
    feed = subscribe(ITEMS)
    text = run("doctor", *feed.arguments).stdout
    assert "2 of 2 tables are ready" in text and "Not checked: whether the rows" in text and text.count("\n") < 10
    load = subprocess.Popen([bindir() / "pgbench", "-n", "-T600", "-R300", "-f-", db.conninfo], env=environment(),
                            stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    try:
        load.stdin.write(b"INSERT INTO marks DEFAULT VALUES")
        load.stdin.close()
        wait_until(lambda: db.value("SELECT count(*) > 20 FROM marks"))
        for _ in range(RUNS):
            assert feed.findings() == []
    finally:
        load.kill()
        load.wait()
    for _ in range(RUNS):
        assert feed.findings() == []


def test_a_role_that_is_no_superuser_is_told_which_right_it_lacks(db, subscribe):
    feed = subscribe(ITEMS)
    feed.subscriber.sql(f"CREATE ROLE {db.name}_visitor LOGIN")
    feed.arguments[1] += f" user={db.name}_visitor"
    text = run("doctor", *feed.arguments).stdout
    assert "SELECT on pg_subscription" in text and "pg_read_all_stats" in text
    feed.subscriber.sql("INSERT INTO items VALUES (1)")
    db.sql("INSERT INTO items VALUES (1)")
    assert "Changes do not arrive" in run("doctor", *feed.arguments, status=3).stdout


@pytest.mark.parametrize("fault, cause", [
    ("ALTER SUBSCRIPTION feed CONNECTION 'host=/nonexistent'", "publisher_unreachable"),
    ("ALTER SUBSCRIPTION feed DISABLE; ALTER SUBSCRIPTION feed SET (slot_name = gone); ALTER SUBSCRIPTION feed ENABLE",
     "slot_missing"),
])
def test_a_publisher_or_a_slot_that_is_not_there(db, subscribe, fault, cause):
    feed = subscribe(ITEMS)
    feed.subscriber.sql(fault)
    wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots WHERE active"))
    assert cause in [each["id"] for each in feed.problems()] and feed.problems("--outcome-only")


def test_a_skip_leaves_the_local_row_alone(db, subscribe):
    feed = subscribe(ITEMS + "; CREATE UNIQUE INDEX ON items (note)")
    feed.subscriber.sql("INSERT INTO items VALUES (1, 'local'), (50, 'taken')")
    db.sql("INSERT INTO items VALUES (1, 'a'), (2, 'taken'), (3, 'c'); UPDATE items SET note = 'b' WHERE id = 1;"
           "DELETE FROM items WHERE id = 1; UPDATE items SET note = 'free' WHERE id = 2")
    assert paste(feed.subscriber, run("explain", *feed.arguments, "--script", "skip").stdout) == ""
    feed.wait_until_flowing()
    assert feed.subscriber.sql("TABLE items ORDER BY 1") == [(1, "local"), (2, "free"), (3, "c"), (50, "taken")]


def test_a_skip_cascades_no_truncate(db, subscribe):
    feed = subscribe(ITEMS)
    db.sql("INSERT INTO items VALUES (1)")
    feed.wait_until_flowing()
    feed.subscriber.sql("CREATE TABLE favourites (item int REFERENCES items)", "INSERT INTO favourites VALUES (1)")
    db.sql("TRUNCATE items CASCADE")
    assert "favourites" in run("explain", *feed.arguments).stdout
    assert paste(feed.subscriber, run("explain", *feed.arguments, "--print").stdout) == ""
    feed.wait_until_flowing()
    assert (feed.subscriber.sql("TABLE items"), feed.subscriber.sql("TABLE favourites")) == ([], [(1,)])


def test_a_removal_checks_its_premise_and_its_server(db, subscribe):
    feed = subscribe(ITEMS)
    feed.subscriber.sql("INSERT INTO items VALUES (1, 'local'), (2, 'local')")
    db.sql("INSERT INTO items VALUES (1), (2)")
    script = run("explain", *feed.arguments, "--script", "remove").stdout
    assert script.startswith("-- Run on the subscriber. It touches public.items.")
    assert "no subscription of that name" in paste(db, script) and db.value("SELECT count(*) FROM items") == 2
    feed.subscriber.sql("UPDATE items SET note = 'precious' WHERE id = 2")
    assert "things have changed" in paste(feed.subscriber, script)
    assert feed.subscriber.value("SELECT count(*) FROM items") == 2


def test_a_rehearsal_finds_every_conflict_and_changes_nothing(db, subscribe):
    feed = subscribe(ITEMS)
    db.sql("INSERT INTO items VALUES (5, 'gone')")
    feed.wait_until_flowing()
    feed.subscriber.sql("DELETE FROM items", "CREATE UNIQUE INDEX odd ON items (lower(note)) WHERE id % 2 = 1",
                        "INSERT INTO items VALUES (1, 'local'), (100, 'three'), (101, 'THREE')")
    db.sql("INSERT INTO items VALUES (1, 'a'), (2, 'b')", "INSERT INTO items VALUES (3, 'three')",
           "UPDATE items SET note = 'x' WHERE id = 5")
    before = feed.subscriber.sql("TABLE items ORDER BY 1")
    assert "Only the first failure is known" in run("explain", *feed.arguments).stdout
    assert "--yes" in run("explain", *feed.arguments, "--rehearse", status=1).stderr
    assert "read-only" in run("explain", *feed.arguments, "--rehearse", "--yes", "--read-only", status=1).stderr
    report = run("explain", *feed.arguments, "--rehearse", "--yes").stdout
    assert re.findall(r"(?m)^(fails|no row) .*id=(\d+)", report) == [("fails", "1"), ("fails", "3"), ("no row", "5")]
    assert '"odd"' in report and "In the way: (101,THREE)" in report and "(100," not in report
    assert feed.subscriber.sql("TABLE items ORDER BY 1") == before
    script = run("explain", *feed.arguments, "--rehearse", "--yes", "--script", "remove").stdout
    assert paste(feed.subscriber, script) == ""
    feed.wait_until_flowing()
    assert feed.subscriber.sql("TABLE items ORDER BY 1") == [(1, "a"), (2, "b"), (3, "three"), (100, "three")]


def test_a_rehearsal_singles_out_what_no_check_can(db, subscribe):
    feed = subscribe(ITEMS)
    feed.subscriber.sql("ALTER TABLE items ADD EXCLUDE USING hash (note WITH =)", "INSERT INTO items VALUES (9, 'x')")
    db.sql("INSERT INTO items VALUES (1, 'a'), (2, 'x')")
    assert "Nothing singles out a cause" in run("explain", *feed.arguments).stdout
    assert paste(feed.subscriber, run("explain", *feed.arguments, "--rehearse", "--yes", "--print").stdout) == ""
    feed.wait_until_flowing()
    assert feed.subscriber.sql("SELECT id FROM items ORDER BY 1") == [(1,), (9,)]


def test_schema_prints_only_the_step_that_is_due_as_the_doctor_does(db, subscribe):
    feed = subscribe(ITEMS)
    db.sql("ALTER TABLE items ADD a int", "INSERT INTO items VALUES (1, '', 1)", "ALTER TABLE items RENAME a TO b",
           "INSERT INTO items VALUES (2, '', 2)", "ALTER TABLE items DROP note", "INSERT INTO items VALUES (3, 3)")
    assert script_in(run("schema", *feed.slot).stdout) == ""
    for step in 'ADD "a"', 'RENAME "a" TO "b"':
        report = run("doctor", *feed.arguments, status=3).stdout
        script = script_in(run("schema", *feed.arguments).stdout)
        assert script == script_in(report) and step in script and "drop column note" in report
        assert paste(feed.subscriber, script) == ""
    feed.wait_until_flowing()
    assert feed.subscriber.sql("SELECT id, b FROM items ORDER BY 1") == [(1, 1), (2, 2), (3, 3)]


def test_a_name_that_passes_to_another_column(db, subscribe):
    feed = subscribe("CREATE TABLE t (id int PRIMARY KEY, a text, b text)")
    db.sql("INSERT INTO t VALUES (1, 'a', 'b')", "ALTER TABLE t RENAME b TO c", "ALTER TABLE t RENAME a TO b",
           "INSERT INTO t VALUES (2, 'x', 'y')")
    feed.mend()
    assert feed.subscriber.sql("SELECT id, b, c FROM t ORDER BY 1") == db.sql("TABLE t ORDER BY 1")


@pytest.mark.parametrize("written", ["t", "t_old"])
def test_tables_that_swap_names_get_no_guess(db, subscribe, written):
    feed = subscribe("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE u (id int PRIMARY KEY)")
    db.sql("ALTER TABLE t RENAME TO t_old; ALTER TABLE u RENAME TO t", f"INSERT INTO {written} VALUES (2)")
    problems = feed.problems()
    assert "table_renamed" in [each["id"] for each in problems] and not any(each["sql"] for each in problems)


def test_a_table_that_left_the_publication(db, subscribe):
    feed = subscribe(ITEMS, publication="FOR TABLE marks, items")
    db.sql("ALTER PUBLICATION pub DROP TABLE items")
    assert [(each["id"], each["object"]) for each in feed.problems()] == [("table_no_longer_published", "public.items")]


def test_a_slow_transaction_that_fails_at_its_end_is_no_all_clear(db, subscribe):
    feed = subscribe(ITEMS)
    feed.subscriber.sql("INSERT INTO items VALUES (400)", "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS "
                        "'BEGIN PERFORM pg_sleep(0.01); RETURN NEW; END'",
                        "CREATE TRIGGER slow BEFORE INSERT ON items FOR EACH ROW EXECUTE FUNCTION slow()",
                        "ALTER TABLE items ENABLE ALWAYS TRIGGER slow")
    db.sql("INSERT INTO items SELECT generate_series(1, 400)")
    assert feed.problems("--outcome-only")


def test_a_skip_with_a_key_that_is_used_again_and_an_identity_column(db, subscribe):
    feed = subscribe(ITEMS + "; CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY)")
    feed.subscriber.sql("INSERT INTO items VALUES (1, 'local')")
    db.sql("INSERT INTO t DEFAULT VALUES", "INSERT INTO items VALUES (1, 'a'); UPDATE items SET id = 5;"
           "INSERT INTO items VALUES (1, 'b'); DELETE FROM items WHERE id = 1; UPDATE t SET id = DEFAULT")
    assert paste(feed.subscriber, run("explain", *feed.arguments, "--print").stdout) == ""
    feed.wait_until_flowing()
    assert feed.subscriber.sql("TABLE items ORDER BY 1") == [(1, "local"), (5, "a")]
    assert feed.subscriber.sql("TABLE t") == [(2,)]


def test_many_tables_fit_a_screen(db, subscribe):
    feed = subscribe(ITEMS)
    for side in db, feed.subscriber:
        side.sql(*(f"CREATE TABLE t{n} (id int PRIMARY KEY, a text, b int)" for n in range(TABLES)))
    feed.subscriber.sql("ALTER SUBSCRIPTION feed REFRESH PUBLICATION WITH (copy_data = false)")
    feed.wait_until_flowing()
    text = run("doctor", *feed.arguments).stdout
    assert text.count("\n") < 10 and "No problem found." in text


def test_the_header_shows_the_consumer_and_the_findings_lead_to_the_fix(db, subscribe, viewer):
    feed = subscribe(ITEMS)
    screen = viewer(*feed.arguments)
    screen.wait_for("streaming", "D Findings")
    feed.subscriber.sql("INSERT INTO items VALUES (1, 'local')")
    xid = db.value("INSERT INTO items VALUES (1, 'sent') RETURNING xmin")
    screen.wait_for("failing")
    screen.press("D")
    screen.wait_for("Changes do not arrive", "In the way: (1,local)")
    screen.ask("/", "Unique index")
    screen.wait_for_selected("Unique index")
    screen.press("y")
    script = screen.clipboard()
    screen.press("Enter")
    screen.wait_for(f"filter xid:{xid}", "note=sent")
    assert paste(feed.subscriber, script) == ""
    screen.wait_for("streaming")
    feed.subscriber.sql("ALTER SUBSCRIPTION feed DISABLE")
    screen.wait_for("absent")


if major_version() >= 15:
    def test_a_prepared_transaction_is_skipped_where_it_was_prepared(db, subscribe):
        feed = subscribe(ITEMS, options=", two_phase")
        wait_until(lambda: db.sql("SELECT FROM pg_replication_slots WHERE two_phase AND active"))
        feed.subscriber.sql("INSERT INTO items VALUES (1, 'local')")
        db.sql("BEGIN", "INSERT INTO items VALUES (1), (2)", "PREPARE TRANSACTION 'x'", "COMMIT PREPARED 'x'")
        assert "log too" in run("explain", *feed.arguments, "--print", status=1).stderr
        assert paste(feed.subscriber, run("explain", *feed.arguments, "--print", input=feed.log()).stdout) == ""
        feed.wait_until_flowing()
        assert feed.subscriber.sql("TABLE items ORDER BY 1") == [(1, "local"), (2, None)]


if major_version() >= 16:
    def test_changes_from_another_origin_are_not_pending(db, subscribe):
        feed = subscribe(ITEMS, options=", origin = none")
        feed.subscriber.sql("ALTER SUBSCRIPTION feed DISABLE")
        wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots WHERE active"))
        db.sql("INSERT INTO items VALUES (1)", f"SELECT pg_replication_origin_create('{db.name}')",
               f"SELECT pg_replication_origin_session_setup('{db.name}')", "INSERT INTO items VALUES (2)",
               "SELECT pg_replication_origin_session_reset()", f"SELECT pg_replication_origin_drop('{db.name}')")
        assert ids(dump(*feed.arguments))[-1:] == [1]
        assert "origin_none" in [each["id"] for each in feed.findings()]

    def test_the_two_errors_of_a_parallel_worker_are_joined(db, subscribe):
        db.sql(f"ALTER DATABASE {db.name} SET logical_decoding_work_mem = '64kB'")
        feed = subscribe(ITEMS, options=", streaming = parallel")
        feed.subscriber.sql("INSERT INTO items VALUES (1400)")
        start = len(feed.subscriber.server.log.read_text())
        db.sql("INSERT INTO items SELECT generate_series(1, 1500)")
        wait_until(lambda: "parallel apply worker exited due to error" in feed.log())
        log = feed.subscriber.server.log.read_text()[start:]
        assert re.findall(r"(?m)^conflict .*id=(\d+)", run("explain", *feed.slot, input=log).stdout) == ["1400"]
