"""Each file in tests/cases gives the result that it states, under both plugins."""

import pytest

from program import TESTS, changes, dump, of_type, run
from slot_tools import each_plugin, ids

CASES = TESTS / "cases"
pytestmark = each_plugin


class Case:
    def __init__(self, db, plugin, name, **slot):
        self.source = db.slot(plugin, **slot)
        db.psql("-f", CASES / f"{name}.sql")
        self.events = dump(*self.source)
        self.rows = changes(self.events)
        self.before = [row["before"] for row in self.rows]
        self.after = [row["after"] for row in self.rows]
        self.ops = "".join(row["op"] for row in self.rows)
        assert not of_type(self.events, "undecodable") and not of_type(self.events, "gap")

    def text(self):
        return run("dump", *self.source).stdout


@pytest.fixture
def case(db, plugin, request):
    """Runs the file that the test is named after."""
    return Case(db, plugin, request.node.originalname.removeprefix("test_").replace("_", "-"))


def test_every_file_has_a_test(plugin):
    assert {"test_" + file.stem.replace("-", "_") for file in CASES.glob("*.sql")} <= set(globals())


def test_acknowledge_boundary(case):
    assert ids(case.events) == [2, 1]
    run("advance", *case.source, "--through-xid", case.rows[0]["xid"], "--yes")
    assert ids(dump(*case.source)) == [1]


def test_columns_change(case):
    assert case.after[:3] == [{"id": "1", "width": "120", "depth": "40"}, {"id": "2", "depth": "41", "height": "76"},
                              {"id": "3", "length": "42", "height": "77"}]
    assert (case.before[3]["height"], case.after[3]["height"]) == ("750", "751")


@pytest.mark.parametrize("encoding", ["UTF8", "WIN1251"])
def test_database_encoding(db, plugin, encoding):
    case = Case(db.server.create_database(f"ENCODING {encoding}"), plugin, "database-encoding")
    assert case.after == [{"id": "1", "чай": "мята"}, {"id": "1", "чай": "мята 5€"}]
    assert case.rows[0]["key"] == ["id"]


def test_exact_numbers(case):
    def row(batch, digit, price):
        return {"id": "1", "batch": batch, "trace": f"0.00000000000000000025000000000000000000{digit}",
                "mass": "7" * 38 + str(digit), "doc": f'{{"lot": {18014398509481984 + digit}}}', "price": price}
    assert (case.before[1], case.after[1]) == (row("9223372036854775806", 1, "2.5"),
                                               row("9223372036854775807", 2, "2.50"))
    assert case.text().count("→") == 5


def test_far_dates(case):
    assert [list(row.values())[1:] for row in case.after[:2]] == [
        ["0310-06-01 BC", "infinity", "24:00:00"], ["-infinity", "12000-01-01 08:00:00", "00:00:00"]]
    assert "made='0310-06-01 BC' → 0310-06-01," in case.text()


def test_generated_column(case, plugin):
    areas = [{}, {}] if plugin == "pgoutput" else [{"area": "9"}, {"area": "16"}]
    assert case.after == [{"id": "1", "side": side, "glaze": "matt", **area} for side, area in zip("34", areas)]
    assert [event["changes"] for event in of_type(case.events, "schema")] == [[{"kind": "create_table"}]]


def test_identity_full_nulls(case, plugin):
    dry, wet, blank = {"site": "ridge", "rain": None}, {"site": "ridge", "rain": "4"}, {"site": None, "rain": None}
    assert case.ops == "ccuuddcud"
    assert case.after == [dry, dry, wet, dry, None, None, blank, blank, None]
    assert [row["before"] and {**row["before"], **dict.fromkeys(row.get("probably_null", []))} for row in case.rows
            ] == [None, None, dry, wet, dry, dry, None, blank, blank]
    unproven = [index for index, row in enumerate(case.rows) if "probably_null" in row]
    assert unproven == ([] if plugin == "pgoutput" else [4, 5])


def test_large_transaction(case):
    assert ids(case.events) == [*range(1, 5001), 9999]
    assert len({row["xid"] for row in case.rows}) == 1 and {row["state"] for row in case.after} == {"kept"}


def test_logical_messages(case):
    messages = of_type(case.events, "message")
    assert [(m["transactional"], m["prefix"], m.get("content") or m["content_hex"]) for m in messages] == [
        (False, "kiln", "started"), (False, "kiln", "tried"), (True, "kiln, east", "it's hot\nCOMMIT 1"),
        (True, "raw", "41005a")]
    assert [message.get("xid") for message in messages] == [None, None] + [case.rows[0]["xid"]] * 2


def test_no_identity(case, plugin):
    assert [row["after"] for row in case.rows if row["table"] == "door_log"] == [{"door": "side"}] * 2
    totals = [(row["op"], row["before"], row["after"]) for row in case.rows if row["table"] == "door_totals"]
    assert totals[-2:] == ([] if plugin == "pgoutput" else [("d", None, None), ("c", None, {"door": "side", "n": "2"})])
    assert "DELETE FROM" not in run("dump", *case.source, "--format", "sql", status=int(plugin != "pgoutput")).stdout


def test_null_lookalikes(case):
    assert [(row["word"], row["doc"]) for row in case.after] == [
        (None, None), ("null", "null"), ("", '"null"'), ("nullify", "{}"), ("unchanged-toast-datum", "[null]"),
        (None, None)]
    assert "word=null → NULL, doc=null → NULL" in case.text()


def test_primary_key_update(case):
    assert case.before == [None, None, {"hall": "3", "door": "14"}, {"hall": "3", "door": "15"}]
    assert [row.get("recalled", {}).get("holder") for row in changes(dump(*case.source, "--recall"))] == [
        None, "chess club", "choir", "choir"]


def test_quoted_identifiers(case):
    assert case.ops == "cud"
    assert {(row["schema"], row["table"], *row["key"]) for row in case.rows} == {
        ("Depot.East", 'bin: INSERT: "A"', "order")}
    assert case.after[1] == {"order": "1", "qty[integer]:5": "8", 'say "hi"': "hello", "two\nlines": "x"}


def test_quotes_in_values(case):
    assert [(row["caption"], row["code"]) for row in case.after] == [
        ("the bakers'", "o'k   "), ("ends in \\", "'     "),
        ("top\nCOMMIT 5\ntable public.signs: DELETE: id[integer]:1", "a\tb   "),
        ("x' new-tuple: id[integer]:9", "plain "), ("x' new-tuple: id[integer]:9", "later ")]
    assert "\nCOMMIT 5\n" not in case.text()


def test_rows_sharing_an_lsn(case):
    assert ids(case.events) == [1, 2, 3, 4, 5]
    assert len({(row["xid"], row["lsn"]) for row in case.rows}) == 1


def test_slot_invalidated(case, plugin, new_server):
    assert ids(case.events) == [1, 2, 3]
    db = new_server(max_slot_wal_keep_size="1MB").create_database()
    source = db.slot(plugin)
    db.psql("-f", CASES / "slot-invalidated.sql")
    stderr = run("dump", *source, "--follow", status=1).stderr
    assert "changes are lost" in stderr and "max_slot_wal_keep_size" in stderr and "new snapshot" in stderr


def test_toast_default_identity(case):
    assert case.after == [{"id": "1", "body": "oil " * 1500, "revision": "1"}, {"id": "1", "revision": "2"},
                          {"id": "1", "body": None, "revision": "3"}]
    assert [row.get("unchanged") for row in case.rows] == [None, ["body"], None]


def test_toast_full_identity(case):
    update = case.rows[1]
    assert update["before"] == {"id": "1", "score": "do re " * 1000, "copies": "1"}
    assert (update["after"], update["unchanged"], update["key"]) == ({"id": "1", "copies": "2"}, ["score"], ["id"])
    assert changes(dump(*case.source, "--filter", "changed:score")) == []


def test_truncate(case):
    assert [([table["table"] for table in event["tables"]], event["restart_identity"], event["cascade"])
            for event in of_type(case.events, "truncate")] == [
        (["shelves", "jars, small"], True, True), (["jars, small"], False, False)]
    assert ids(case.events) == [1, 1, 1]


@pytest.mark.parametrize("two_phase", [False, True])
def test_two_phase(db, plugin, two_phase):
    assert ids(Case(db, plugin, "two-phase", two_phase=two_phase).events) == [3, 1]
