"""Reading and advancing the changelog tables that people write themselves."""

import sqlite3

import pytest

from program import changes, dump, json_lines, of_type, run
from sqlite_files import marked, products, query, shell, tracked


def log(directory, columns, *rows, name="log", extra=""):
    path = directory / "log.db"
    shell(path, f"{extra} CREATE TABLE {name} ({columns});"
          + "".join(f"INSERT INTO {name} VALUES ({row});" for row in rows))
    return path


def flagged(path):
    return [seq for seq, in query(path, "SELECT seq FROM produk_changelog WHERE dipakai")]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_hand_written_changelog_is_read_with_no_flags_and_left_as_it_was(tmp_path, journal):
    path = products(tmp_path, journal)
    before = path.read_bytes()
    events = dump(path)
    assert events[0] == {"type": "begin", "grouping": "batch"} and events[-1] == {"type": "commit", "position": "4"}
    assert [(change["seq"], change["op"], change["table"], change["key"]) for change in changes(events)] == [
        (seq, op, "produk", ["id"]) for seq, op in enumerate("ccud", 1)]
    assert "750000 → 690000" in run("dump", path).stdout
    assert path.read_bytes() == before and query(path, "PRAGMA journal_mode") == [(journal,)]


def test_pending_means_not_flagged(tmp_path):
    path = products(tmp_path)
    shell(path, "UPDATE produk_changelog SET dipakai = 1 WHERE seq IN (1, 3)")
    assert [change["seq"] for change in changes(dump(path))] == [2, 4]


def test_a_page_does_not_end_a_batch_or_a_transaction(tmp_path):
    path = tracked(tmp_path)
    fill = "INSERT INTO t (v) SELECT value FROM generate_series(1, 4500)"
    shell(path, marked(fill) + fill)
    assert [commit["position"] for commit in of_type(dump(path), "commit")] == ["4500", "9000"]


@pytest.mark.parametrize("columns, row", [
    ("id INTEGER PRIMARY KEY, timestamp, tablename, operation, before, after",
     """1, '2026-08-14 14:02:11', 't', 'UPDATE', '{"a":1}', '{"a":2}'"""),
    ("ID INTEGER PRIMARY KEY, Table_Name, Action, OLD_VALUES, NEW_VALUES, Changed_At, user_id",
     """1, 't', 'Update', '{"a":1}', '{"a":2}', 1786716131, 7"""),
    ("tbl, optype, newRow, oldRow, ts", """'t', 'U', '{"a":2}', '{"a":1}', 1786716131000"""),
    ("change_id INT, entity, op, old, new, created_at",
     """1, 't', ' u ', '{"a":1}', '{"a":2}', '2026-08-14T16:02:11+02:00'"""),
    ("seq INTEGER PRIMARY KEY, tbl, op, old, new, at", """1, 't', 'u', '{"a":1}', '{"a":2}', 1786716131000000"""),
    ("seq INTEGER PRIMARY KEY, tbl, op, old, new, at",
     """1, 't', 'u', '{"a":1}', CAST('{"a":2}' AS BLOB), julianday('2026-08-14 14:02:11')"""),
])
def test_the_usual_layouts_are_recognised(tmp_path, columns, row):
    assert changes(dump(log(tmp_path, columns, row))) == [{
        "type": "change", "op": "u", "seq": 1, "table": "t", "key": [], "before": {"a": 1}, "after": {"a": 2},
        "time": "2026-08-14T14:02:11.000000Z"}]


def test_partial_updates_are_no_schema_change_and_their_old_values_are_recalled(tmp_path):
    path = log(tmp_path, "id INTEGER PRIMARY KEY, operation, pk_id, updated_values",
               """1, 'insert', 7, '{"name":"a","price":1}'""", """2, 'update', 7, '{"price":2}'""",
               """3, 'update', 7, '{"name":"b"}'""", "4, 'delete', 7, NULL",
               name="_history_json_items", extra="CREATE TABLE items (id INTEGER PRIMARY KEY, name, price);")
    events = dump(path, "--recall")
    found = changes(events)
    assert not of_type(events, "schema") and {change["table"] for change in found} == {"items"}
    assert found[1]["after"] == {"id": 7, "price": 2} and found[1]["recalled"]["price"] == 1
    assert found[3]["before"] == {"id": 7} and found[3]["recalled"] == {"name": "b", "price": 2}


def test_key_gives_recall_to_a_log_whose_table_is_elsewhere(tmp_path):
    path = log(tmp_path, "seq INTEGER PRIMARY KEY, tbl, op, data",
               """1, 't', 'c', '{"k":1,"v":"a"}'""", """2, 't', 'u', '{"k":1,"v":"b"}'""",
               """3, 't', 'd', '{"k":1,"v":"b"}'""")
    assert "recalled" not in changes(dump(path, "--recall"))[1]
    found = changes(dump(path, "--recall", "--key", "k"))
    assert found[1]["recalled"]["v"] == "a" and (found[2]["before"], found[2]["after"]) == ({"k": 1, "v": "b"}, None)


def test_several_changelogs_are_listed(tmp_path):
    path = products(tmp_path)
    shell(path, """CREATE TABLE stock_log (op, old, new); INSERT INTO stock_log VALUES ('c', NULL, '{"a":1}')""")
    assert "produk_changelog, stock_log" in run("dump", path, status=1).stderr
    assert changes(dump(path, "--changelog", "STOCK_LOG"))[0]["table"] == "stock"


def test_an_unknown_layout_shows_its_columns_and_the_option_to_pass(tmp_path):
    path = log(tmp_path, "n INTEGER, wie, vorher, nachher", """5, 'c', NULL, '{"a":1}'""", name="spur")
    assert "--changelog" in run("dump", path, status=1).stderr
    error = run("dump", path, "--changelog", "spur", status=1).stderr
    assert "spur(n, wie, vorher, nachher)" in error and "--columns" in error and "--temporary" in error
    assert changes(dump(path, "--columns", "seq=n, op=WIE,before=vorher,after=nachher"))[0]["seq"] == 5
    assert 'column "typo"' in run("dump", path, "--columns", "op=wie,after=typo", status=1).stderr
    run("dump", path, "--columns", "colour=wie", status=2)


def test_a_bad_row_stops_nothing(tmp_path):
    path = log(tmp_path, "op, before, after", """'c', NULL, '{"a":'""", "'merge', NULL, '{}'", "NULL, NULL, NULL",
               "'c', NULL, '[1]'", """'c', NULL, '{"a":1}'""")
    events = dump(path)
    assert [event["seq"] for event in of_type(events, "undecodable")] == [1, 2, 3, 4]
    assert bytes.fromhex(events[1]["raw_hex"]) == b'op=c table=log after={"a":'
    assert changes(events)[0]["after"] == {"a": 1}


def test_the_infinity_that_older_sqlite_writes_does_not_spoil_its_row(tmp_path):
    path = log(tmp_path, "op, after", """'c', '{"a":Inf,"b":-Inf,"c":"Inf"}'""")
    assert changes(dump(path))[0]["after"] == {"a": float("inf"), "b": float("-inf"), "c": "Inf"}


def test_digits_are_kept(tmp_path):
    row = '{"a":9007199254740993,"b":1.10,"c":123456789012345678901234567890.5}'
    assert row in run("dump", log(tmp_path, "op, after", f"'c', '{row}'"), "--format", "json").stdout


def test_advance_flags_exactly_the_previewed_rows(tmp_path):
    path = products(tmp_path)
    preview = run("advance", path, "--to", 3, "--dry-run").stdout
    assert "produk: 2 inserts, 1 update" in preview and "may split" in preview and flagged(path) == []
    run("advance", path, "--to", 3, "--yes")
    assert flagged(path) == [1, 2, 3] and [change["seq"] for change in changes(dump(path))] == [4]
    run("advance", path, "--to", 3, "--yes")
    run("advance", path, "--all", "--yes")
    assert flagged(path) == [1, 2, 3, 4] and dump(path) == []


def test_advance_refusals_flag_nothing(tmp_path):
    path = products(tmp_path)
    run("advance", path, "--to", 2, "--yes")
    for arguments, cause in [(["--to", 1, "--yes"], "consumed already"), (["--to", 9, "--yes"], "boundary is 4"),
                             (["--all"], "--yes"), (["--all", "--yes", "--read-only"], "--read-only"),
                             (["--through-xid", 3, "--yes"], "not among"),
                             (["--all", "--yes", "--columns", "consumed="], "no column that flags")]:
        assert cause in run("advance", path, *arguments, status=1).stderr
    assert flagged(path) == [1, 2]


def test_advance_takes_whole_transactions_where_they_are_known(tmp_path):
    path = tracked(tmp_path)
    shell(path, marked("INSERT INTO t (v) VALUES (1), (2)") * 3)
    assert "2 before it and 4 after it" in run("advance", path, "--to", 3, "--yes", status=1).stderr
    assert "may split" not in run("advance", path, "--through-xid", 2, "--yes").stdout
    assert [change["seq"] for change in changes(dump(path))] == [5, 6]


@pytest.mark.parametrize("meanwhile, status, expected", [
    ("INSERT INTO produk VALUES (3, 'later', 1)", 0, [1, 2, 3, 4]),
    ("UPDATE produk_changelog SET dipakai = 1 WHERE seq = 1", 1, [1]),
    ("UPDATE produk_changelog SET dipakai = 1 WHERE seq = 3", 1, [3]),
])
def test_advance_holds_to_its_preview(tmp_path, viewer, meanwhile, status, expected):
    path = products(tmp_path)
    terminal = viewer("advance", path, "--all")
    terminal.wait_for("Advance?")
    shell(path, meanwhile)
    terminal.enter("yes")
    screen = terminal.wait_for(f"status={status}")
    assert flagged(path) == expected and ("moved since the preview" in screen) == bool(status)


@pytest.mark.parametrize("column, pending, consumed", [
    ("processed_at", "NULL", "processed_at > '2000'"), ("synced", "'false'", "synced = 'true'"),
    ("sent", "'N'", "sent = 'Y'"), ("done", "0", "done = 1")])
def test_advance_writes_the_flag_in_the_logs_own_style(tmp_path, column, pending, consumed):
    path = log(tmp_path, f"op, after, {column}", f"""'c', '{{"a":1}}', {pending}""")
    run("advance", path, "--all", "--yes")
    assert query(path, f"SELECT {consumed} FROM log") == [(1,)] and dump(path) == []


def test_a_lock_that_stays_is_reported(tmp_path):
    path = products(tmp_path)
    holder = sqlite3.connect(path, isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    assert "holds a lock" in run("dump", path, status=1).stderr
    holder.close()


def test_a_migration_shows_as_far_as_the_log_can_know(tmp_path):
    path = tracked(tmp_path, "CREATE TABLE t (id INTEGER PRIMARY KEY, a TEXT, b TEXT);")
    steps = [
        ("ALTER TABLE t ADD c INT", [("add_column", "c")]),
        ("CREATE INDEX by_c ON t (c)", []),
        ("ALTER TABLE t RENAME a TO name", [("rename_column", "name")]),
        ("ALTER TABLE t ADD d; ALTER TABLE t ADD e DEFAULT 5", [("add_column", "d"), ("add_column", "e")]),
        ("ANALYZE", []),
        ("ALTER TABLE t DROP b", [("drop_column", "b")]),
        ("VACUUM", []),
        ("ALTER TABLE t ADD g AS (id * 2)", [("add_column", "g")]),
        ("ALTER TABLE t RENAME id TO number; ALTER TABLE t DROP d",
         [("rename_column", "number"), ("drop_column", "d")]),
        ("DELETE FROM t", []),
        ("ALTER TABLE t DROP g", [("drop_column", "g")]),
        ("ALTER TABLE t ADD b BLOB", [("add_column", "b")]),
        ("DROP TABLE t; CREATE TABLE t (number INTEGER PRIMARY KEY, name TEXT, c INT, b BLOB)", [("drop_column", "e")]),
    ]
    shell(path, "INSERT INTO t DEFAULT VALUES")
    for statement, _ in steps:
        run("untrack", path, "t")
        shell(path, statement)
        run("track", path, "t")
        shell(path, "INSERT INTO t DEFAULT VALUES; UPDATE t SET c = random()")
    events = json_lines(run("schema", path, "--format", "json").stdout)
    assert [[(change["kind"], change["column"]) for change in event["changes"]] for event in events] == [
        expected for _, expected in steps if expected]
    assert events[1]["changes"][0]["inferred"]
    assert list(changes(dump(path))[0]["after"]) == ["id", "a", "b"]
