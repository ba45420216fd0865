"""A real subscription that a duplicate key has stopped: cdcscope explain, and --subscription."""

import re
import textwrap

import pytest

from postgres import Server
from program import dump, run, wait_until
from slot_tools import ids, slot_state
from subscriptions import paste

TABLES = ("CREATE TABLE customers (id integer PRIMARY KEY, email text UNIQUE);"
          "CREATE TABLE orders (id integer PRIMARY KEY, customer integer REFERENCES customers ON DELETE CASCADE,"
          " note text)")
NOTE = "it''s \\ $guard$ :name\n\\q"


@pytest.fixture(scope="module")
def logging_server():
    server = Server(wal_retrieve_retry_interval="500ms", logging_collector="on", log_filename="server.log",
                    log_destination="stderr,csvlog")
    if server.version >= 15:
        server.stop()
        server.configure(log_destination="stderr,csvlog,jsonlog")
        server.start()
    yield server
    server.destroy()


class Pair:
    """A publisher's database and its subscriber's."""

    def __init__(self, publisher, subscribers):
        self.publisher, self.subscriber = publisher, subscribers.create_database()
        self.logs = {path.suffix: (path, path.stat().st_size) for path in (subscribers.data / "log").iterdir()}
        publisher.sql(TABLES)
        self.slot = publisher.slot(name="feed")
        self.subscriber.sql(
            TABLES, f"CREATE SUBSCRIPTION \"My sub\" CONNECTION '{publisher.conninfo} password=hunter2' "
            "PUBLICATION pub WITH (create_slot = false, slot_name = feed, copy_data = false)")
        self.subscription = ["-d", self.subscriber.conninfo, "--subscription", "My sub"]

    def log(self, suffix=".log", error="_pkey"):
        path, start = self.logs[suffix]
        return wait_until(lambda: (text := path.read_bytes()[start:].decode()).endswith("\n") and error in text
                          and text)

    def collide(self):
        self.subscriber.sql("INSERT INTO customers VALUES (7, 'local@x')", "INSERT INTO orders VALUES (70, 7, 'local')")
        self.publisher.sql(
            "INSERT INTO customers VALUES (1, 'one@x'), (2, 'two@x')",
            "INSERT INTO customers VALUES (6, 'six@x'), (7, 'remote@x'), (8, 'eight@x');"
            f"INSERT INTO orders VALUES (1, 6, '{NOTE}'); UPDATE customers SET email = 'uno@x' WHERE id = 1;"
            "DELETE FROM customers WHERE id = 2",
            "UPDATE customers SET email = 'later@x' WHERE id = 8", "INSERT INTO customers VALUES (9, 'nine@x')")
        self.xid = self.publisher.value("SELECT xmin FROM customers WHERE id = 7")

    def paste(self, script):
        return paste(self.subscriber, script)

    def wait_for_customer(self, number):
        wait_until(lambda: self.subscriber.sql(f"SELECT FROM customers WHERE id = {number}"),
                   lambda: self.log(error=""))

    def differences(self):
        """The rows that only the publisher has, and those that only the subscriber has."""
        sent, got = ({*db.sql("TABLE customers"), *db.sql("TABLE orders")} for db in (self.publisher, self.subscriber))
        return sent - got, got - sent

    def is_enabled(self):
        return self.subscriber.value("SELECT subenabled FROM pg_subscription")


@pytest.fixture
def pair(db, logging_server):
    made = Pair(db, logging_server)
    yield made
    made.subscriber.sql('ALTER SUBSCRIPTION "My sub" DISABLE', 'ALTER SUBSCRIPTION "My sub" SET (slot_name = NONE)',
                        'DROP SUBSCRIPTION "My sub"')


def ways_out(report):
    return [textwrap.dedent("".join(re.findall("(?m)^    .*\n", way))) for way in re.split(r"(?m)^\d\. ", report)[1:]]


@pytest.mark.parametrize("width", [60, 150])
def test_an_error_pasted_into_the_viewer_leads_to_the_transaction(pair, viewer, width):
    pair.collide()
    log = pair.log()
    screen = viewer(*pair.subscription, width=width, height=60)
    screen.wait_for("nine@x" if width > 80 else "id=9")
    screen.press(":")
    screen.paste(log)
    screen.press("Enter")
    assert "hunter2" not in screen.wait_for("What stopped the subscriber", "conflict", "DELETE FROM")
    screen.wait_for_selected(f"Transaction {pair.xid}")
    screen.press("Enter")
    screen.wait_for(f"filter xid:{pair.xid}", "6 shown")


def test_the_script_keeps_every_other_row(pair):
    pair.collide()
    log = pair.log()
    assert "keeps failing" in run("backlog", *pair.subscription, status=3).stdout
    report = run("explain", *pair.subscription, input=log).stdout
    assert f"Transaction {pair.xid} " in report and "6 changes" in report and "hunter2" not in report
    assert re.findall(r"(?m)^conflict .*email=(\S+)", report) == ["remote@x"]
    script = ways_out(report)[1]
    assert script == run("explain", *pair.subscription, "--print", input=log).stdout.split("\n", 1)[1]
    assert ("SKIP" in script) == (pair.publisher.server.version >= 15)
    assert pair.paste(script) == ""
    pair.wait_for_customer(9)
    assert pair.differences() == ({(7, "remote@x")}, {(7, "local@x"), (70, 7, "local")})
    assert pair.subscriber.value("SELECT email FROM customers WHERE id = 8") == "later@x"

    assert "past this transaction" in pair.paste(script)
    assert pair.is_enabled()
    wait_until(lambda: not ids(dump(*pair.subscription)))
    assert "may be over" in run("explain", *pair.subscription, input=log, status=1).stderr


def test_removing_the_local_row_loses_nothing(pair, tmp_path):
    pair.collide()
    (tmp_path / "log").write_text(pair.log())
    script = ways_out(run("explain", *pair.slot, tmp_path / "log").stdout)[0]
    assert pair.paste(script) == ""
    pair.wait_for_customer(9)
    assert "past this transaction" in pair.paste(script)
    assert pair.differences() == (set(), {(70, 7, "local")})


def test_removal_takes_no_more_than_one_row(pair):
    pair.subscriber.sql("CREATE UNIQUE INDEX one_open ON orders (customer) WHERE note = 'open'",
                        "INSERT INTO customers VALUES (1); INSERT INTO orders VALUES (1, 1, 'open'), (2, 1, 'paid')")
    pair.publisher.sql("SET session_replication_role = replica", "INSERT INTO orders VALUES (3, 1, 'open')")
    script = ways_out(run("explain", *pair.slot, input=pair.log(error="one_open")).stdout)[0]
    assert "more than one row" in pair.paste(script)
    assert pair.subscriber.value("SELECT count(*) FROM orders") == 2


def test_a_script_needs_the_right_stream_and_subscription(pair):
    pair.collide()
    log = pair.log()
    assert "pgoutput" in run("explain", *pair.slot, "--plugin", "test_decoding", "--print", input=log, status=1).stderr
    script = run("explain", *pair.slot, "--print", input=log[log.index("ERROR"):].split("LOG:")[0]).stdout
    assert "no subscription of that name" in pair.paste(script)
    assert pair.is_enabled() and not pair.subscriber.sql("SELECT FROM customers WHERE id = 6")


def test_a_conflict_that_stops_nothing_is_no_incident(pair):
    """Version 18 logs it, with the context that an error has."""
    pair.publisher.sql("INSERT INTO customers VALUES (1)")
    pair.wait_for_customer(1)
    pair.subscriber.sql("DELETE FROM customers")
    pair.publisher.sql("DELETE FROM customers", "INSERT INTO customers VALUES (2)")
    pair.wait_for_customer(2)
    for suffix in pair.logs:
        log = pair.log(suffix, "delete_missing" if pair.subscriber.server.version >= 18 else "")
        assert "found no subscriber's error" in run("explain", *pair.slot, input=log, status=1).stderr


def test_a_second_conflict_changes_nothing(pair):
    pair.subscriber.sql("INSERT INTO customers VALUES (8, 'also local')")
    pair.collide()
    script = run("explain", *pair.slot, "--print", input=pair.log()).stdout
    assert "duplicate key" in pair.paste(script)
    assert pair.subscriber.sql("SELECT id FROM customers ORDER BY 1") == [(1,), (2,), (7,), (8,)]
    assert pair.is_enabled()
    assert pair.paste(run("explain", *pair.subscription, "--script", "skip").stdout) == ""
    pair.wait_for_customer(9)
    assert pair.differences()[0] == {(7, "remote@x")}


def test_an_update_that_takes_a_unique_value(pair):
    email = "a, (b) \"c\"; LOG:\u00a0d"
    pair.subscriber.sql(f"INSERT INTO customers VALUES (50, '{email}')")
    pair.publisher.sql("INSERT INTO customers VALUES (1, 'one@x')",
                       f"INSERT INTO customers VALUES (2, 'a'); UPDATE customers SET email = '{email}' WHERE id = 1")
    reports = [run("explain", *pair.subscription, input=pair.log(suffix, "email_key")).stdout for suffix in pair.logs]
    reports += [run("explain", *pair.slot, input=pair.log(suffix, "email_key")).stdout for suffix in pair.logs]
    assert all(re.search("(?m)^conflict .*UPDATE", report) for report in reports)
    assert pair.paste(ways_out(reports[0])[0]) == ""
    pair.wait_for_customer(2)
    assert pair.differences() == (set(), set())


def test_an_error_that_names_no_row(pair):
    pair.subscriber.sql("ALTER TABLE customers ADD CONSTRAINT small_id CHECK (id < 5)")
    pair.publisher.sql("INSERT INTO customers VALUES (1, 'a'), (6, 'b')")
    log = pair.log(error="small_id")
    if pair.subscriber.server.version < 15:  # whose log names no transaction
        assert "from version 15 on" in run("explain", *pair.slot, input=log, status=1).stderr
        return
    report = run("explain", *pair.slot, input=log).stdout
    assert "Nothing singles out a cause" in report and not re.search("(?m)^conflict", report)
    assert pair.paste(re.sub(".*'6'.*", "", ways_out(report)[1])) == ""
    pair.wait_for_customer(1)


def test_the_log_as_people_pass_it_on(pair):
    pair.collide()
    log = pair.log()
    expected = run("explain", *pair.slot, "--print", input=log).stdout
    lines = log.split("\n")
    stale = log.replace("finished at 0/", "finished at 9/").replace(f"transaction {pair.xid}", "transaction 5")
    forms = [pair.log(suffix) for suffix in pair.logs] + [
        log + stale * (pair.subscriber.server.version >= 15), "\ufeff" + log.replace("\n", "\r\n"),
        "From the night shift:\n\n" + "\n\n".join(lines),
        "\n".join("db-1  | " + line for line in lines), " ".join(lines[:-1]),
        "\n".join(textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in lines),
        log.replace(" transaction ", "\u00a0transaction\u00a0"), log + "ERROR:  syntax error at or near \"selct\"\n"]
    for form in forms:
        assert run("explain", *pair.slot, "--print", input=form).stdout == expected, form
    assert "UTF-8" in run("explain", *pair.slot, input=log.encode("utf-16"), status=1).stderr
    assert "found no subscriber's error" in run("explain", *pair.slot, input="hello", status=1).stderr


def test_attaching_through_a_subscription(pair):
    pair.subscriber.sql('ALTER SUBSCRIPTION "My sub" DISABLE', "CREATE ROLE visitor LOGIN")
    wait_until(lambda: not pair.subscriber.sql("SELECT FROM pg_stat_subscription WHERE pid IS NOT NULL"))
    pair.publisher.sql("CREATE PUBLICATION other", "INSERT INTO customers VALUES (1, 'a')")
    before = slot_state(pair.publisher, pair.slot)
    assert ids(dump(*pair.subscription)) == [1]
    assert "is disabled" in run("doctor", *pair.subscription, status=3).stdout
    assert slot_state(pair.publisher, pair.slot) == before
    assert "My sub" in run("dump", *pair.subscription[:3], "other", status=1).stderr
    assert "superuser" in run("dump", *pair.subscription, "-d", pair.subscriber.conninfo + " user=visitor",
                              status=1).stderr


def test_the_doctor_mends_a_subscriber_that_a_migration_stopped(pair):
    pair.publisher.sql("INSERT INTO customers VALUES (1, 'old@x')")
    pair.wait_for_customer(1)
    pair.publisher.sql("ALTER TABLE customers ADD \"Tier\" text NOT NULL DEFAULT 'it''s'",
                       "ALTER TABLE orders ALTER customer TYPE bigint",
                       "INSERT INTO customers VALUES (2, 'new@x', 'b')")
    pair.log(error="missing replicated column")
    report = run("doctor", *pair.subscription, status=3).stdout
    assert '"public"."customers" lacks column "Tier"' in report and "keeps failing" in report
    assert '"customer" of "public"."orders" is bigint on the publisher and integer on the subscriber' in report
    assert pair.paste("".join(re.findall("(?m)^    .*\n", report))) == ""
    pair.wait_for_customer(2)
    assert pair.differences() == (set(), set())
    run("doctor", *pair.subscription)


def test_the_doctor_finds_a_table_that_the_subscriber_lacks_or_ignores(pair):
    table = "CREATE TABLE stock (id integer PRIMARY KEY)"
    pair.publisher.sql(table)
    assert "the subscriber has no such table" in run("doctor", *pair.subscription, status=3).stdout
    pair.subscriber.sql(table)
    pair.publisher.sql("INSERT INTO stock VALUES (1)", "INSERT INTO customers VALUES (1, 'a')")
    pair.wait_for_customer(1)
    assert pair.subscriber.sql("TABLE stock") == []
    report = run("doctor", *pair.subscription, status=3).stdout
    assert "the subscription does not know of it" in report
    assert pair.paste("".join(re.findall("(?m)^    .*\n", report))) == ""
    wait_until(lambda: pair.subscriber.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))
    assert pair.subscriber.sql("TABLE stock") == [(1,)]
    run("doctor", *pair.subscription)


def test_an_advance_past_a_subscriber_points_to_explain(pair):
    pair.subscriber.sql('ALTER SUBSCRIPTION "My sub" DISABLE')
    wait_until(lambda: not pair.publisher.sql("SELECT FROM pg_replication_slots WHERE active"))
    pair.publisher.sql("INSERT INTO customers VALUES (1, 'a')")
    preview = run("advance", *pair.subscription, "--all", "--dry-run").stdout
    assert "cdcscope explain" in preview and "Debezium" not in preview
