"""What watching a SQLite database shows, and the commands that work on it."""

import signal
import sqlite3

import pytest

from program import changes, dump, json_lines, of_type, run, wait_until
from sqlite_files import query, shell, tracked
from watching import connect, groups, wait_for_groups, watch

NOTES = """CREATE TABLE notes (id INTEGER PRIMARY KEY, title TEXT UNIQUE, body TEXT);
    INSERT INTO notes VALUES (1, 'a', 'first'), (2, 'b', 'second');"""


@pytest.fixture
def app(tmp_path):
    """The path of a database in WAL mode, and a writer that keeps it open."""
    writer = connect(tmp_path / "app.db")
    writer.executescript("PRAGMA journal_mode = wal;" + NOTES)
    yield tmp_path / "app.db", writer
    writer.close()


def brief(events):
    return [(event["table"], event.get("op") or [change["kind"] for change in event["changes"]]) for event in events]


def test_each_commit_is_a_transaction_with_whole_rows(app, background):
    path, writer = app
    watcher = watch(background, path)
    writer.executescript("""UPDATE notes SET body = 'changed' WHERE id = 1; BEGIN; DELETE FROM notes; ROLLBACK;
        UPDATE notes SET body = body; REPLACE INTO notes VALUES (3, 'b', x'00')""")
    (first, (update,)), (second, (removed, added)) = wait_for_groups(watcher, 2)
    assert first == second == {"type": "begin", "grouping": "transaction"}
    assert (update["before"], update["after"]["body"]) == ({"id": 1, "title": "a", "body": "first"}, "changed")
    assert (removed["op"], removed["before"]["id"], added["after"]["body"]) == ("d", 2, {"hex": "00"})


def test_ddl_shows_as_schema_events_and_not_as_rows(app, background):
    path, writer = app
    writer.executescript("CREATE TABLE loose (v); INSERT INTO loose VALUES (1), (2), (3);"
                         "DELETE FROM loose WHERE v = 1")
    watcher = watch(background, path)
    steps = [
        ("ALTER TABLE notes ADD stars INT DEFAULT 3", [("notes", ["add_column"])]),
        ("VACUUM; ANALYZE; ALTER TABLE notes DROP body", [("notes", ["drop_column"])]),
        ("ALTER TABLE notes RENAME stars TO rating", [("notes", ["rename_column"])]),
        ("""BEGIN; CREATE TABLE new (title TEXT NOT NULL, id INTEGER PRIMARY KEY, rating INT, seen);
            INSERT INTO new SELECT title, id, rating + (id = 2), 0 FROM notes; DROP TABLE notes;
            ALTER TABLE new RENAME TO notes; COMMIT""",
         [("notes", ["set_not_null", "drop_default", "add_column"]), ("notes", "u")]),
        ("CREATE INDEX by_title ON notes (title)", [("notes", ["add_index"])]),
        ("ALTER TABLE loose RENAME TO free", [("free", ["rename_table"])]),
        ("CREATE VIRTUAL TABLE words USING fts5(body)", [("words", [])]),
        ("INSERT INTO words VALUES ('hidden'); CREATE TABLE tags (name)", [("tags", ["create_table"])]),
        ("DROP TABLE notes", [("notes", ["drop_table"])]),
    ]
    for script, _ in steps:
        writer.executescript(script)
    assert [brief(events) for _, events in wait_for_groups(watcher, len(steps))] == [shown for _, shown in steps]
    assert of_type(watcher.events(), "schema")[4]["statement"] == "CREATE INDEX by_title ON notes (title)"
    assert "words_content" in run("dump", path, "--snapshot", "--all-tables").stdout


def test_commits_that_merge_are_counted_and_never_called_a_transaction(tmp_path, background):
    path = tmp_path / "app.db"
    shell(path, NOTES)
    watcher = watch(background, path)
    text = background("dump", path, "--follow")
    wait_until(lambda: "from now on" in text.stderr())
    for number in 1, 2:
        for process in watcher.process, text.process:
            process.send_signal(signal.SIGSTOP)
        shell(path, f"UPDATE notes SET body = 'x' WHERE id = {number};" + "UPDATE notes SET body = body || 'y';" * 2)
        for process in watcher.process, text.process:
            process.send_signal(signal.SIGCONT)
        assert wait_for_groups(watcher, number)[-1][0] == {"type": "begin", "grouping": "net_change", "commits": 3}
        wait_until(lambda: text.output.read_text().count("3 commits, net change") == number)
    assert watcher.stderr().count("journal_mode = WAL") == 1 and "BEGIN" not in text.output.read_text()
    assert "3 commits, net change" in run("dump", watcher.output).stdout


def test_there_is_no_backlog_and_each_command_says_what_to_run(app):
    path, _ = app
    for command in "dump", "backlog", "schema":
        error = run(command, path, status=1).stderr
        assert "no changelog" in error and "--follow" in error and "cdcscope track" in error
    assert "cdcscope track" in run("advance", path, "--all", "--yes", status=1).stderr
    assert [change["after"]["id"] for change in changes(dump(path, "--snapshot"))] == [1, 2]


def test_temporary_watches_a_tracked_database_and_hides_its_log(tmp_path, background):
    path = tracked(tmp_path)
    shell(path, "INSERT INTO t VALUES (1, 'pending')")
    watcher = watch(background, path, "--temporary")
    shell(path, "INSERT INTO t VALUES (2, 'new')")
    assert brief(wait_for_groups(watcher, 1)[0][1]) == [("t", "c")]


def test_a_recording_and_the_json_keep_everything_and_fill_a_replica(app, background, tmp_path):
    path, writer = app
    recording = tmp_path / "app.cdc"
    recorder = background("record", path, "--snapshot", "--follow", "-o", recording)
    wait_until(lambda: "from now on" in recorder.stderr())
    watcher = watch(background, path, "--snapshot")
    writer.executescript("""CREATE TABLE gone (v); INSERT INTO gone VALUES (1); DROP TABLE gone;
        ALTER TABLE notes DROP body; ALTER TABLE notes RENAME TO memos; UPDATE memos SET title = 'z' WHERE id = 1""")
    wait_for_groups(watcher, 7)
    wait_until(lambda: len(groups(json_lines(run("dump", recording, "--format", "json", status=None).stdout))) == 7)
    for number, saved in enumerate([recording, watcher.output]):
        assert [brief(events) for _, events in groups(dump(saved))] == [
            brief(events) for _, events in groups(watcher.events())]
        replica = tmp_path / f"replica{number}.db"
        run("apply", saved, "--target", replica)
        assert query(replica, "SELECT * FROM memos") == [(1, "z"), (2, "b")]
        assert query(replica, "SELECT name FROM sqlite_master WHERE name IN ('gone', 'notes')") == []
    writer.execute("ALTER TABLE memos ADD stars DEFAULT 5")
    wait_for_groups(watcher, 8)
    assert '"stars"' in run("apply", watcher.output, "--target", tmp_path / "late.db", status=1).stderr


def test_the_sql_replays_and_stops_at_ddl_that_changes_rows(app, background, tmp_path):
    path, writer = app
    follower = background("dump", path, "--follow", "--format", "sql")
    wait_until(lambda: "from now on" in follower.stderr())
    writer.executescript("REPLACE INTO notes VALUES (3, 'a', 'it''s'); UPDATE notes SET id = 9 WHERE id = 2")
    rows = query(path, "SELECT * FROM notes")
    writer.execute("ALTER TABLE notes ADD stars DEFAULT 5")
    assert follower.process.wait() == 1 and "NOT REPLAYED" in follower.output.read_text()
    shell(tmp_path / "copy.db", NOTES + follower.output.read_text())
    assert query(tmp_path / "copy.db", "SELECT * FROM notes") == rows


def test_the_viewer_has_filters_history_and_the_schema_view(app, viewer):
    path, writer = app
    terminal = viewer(path)
    terminal.wait_for("watching", "new ones will appear here")
    writer.executescript("""UPDATE notes SET body = 'edited' WHERE id = 1; CREATE TABLE tags (name TEXT);
        INSERT INTO tags VALUES ('urgent'); ALTER TABLE tags ADD colour;
        UPDATE notes SET body = 'again' WHERE id = 1""")
    terminal.wait_for("5 txns", "create table (name)", "urgent", "again")
    terminal.press("2")
    terminal.wait_for("v2", "add column colour")
    terminal.press("1")
    terminal.ask("f", "table:notes")
    terminal.wait_until_gone("urgent")
    terminal.ask("/", "again")
    terminal.wait_for_selected("again")
    terminal.press("h")
    terminal.wait_for("History", "first", "edited")


def test_values_written_during_a_migration_show(app, background):
    path, writer = app
    watcher = watch(background, path)
    writer.executescript("""BEGIN; ALTER TABLE notes RENAME body TO text;
        UPDATE notes SET text = 'x' WHERE id = 1; COMMIT;
        BEGIN; ALTER TABLE notes ADD stars DEFAULT 0; UPDATE notes SET stars = 5 WHERE id = 2; COMMIT""")
    (_, (_, renamed)), (_, (_, filled)) = wait_for_groups(watcher, 2)
    assert (renamed["before"]["text"], renamed["after"]["text"]) == ("first", "x")
    assert (filled["before"]["stars"], filled["after"]["stars"]) == (0, 5)


def test_an_applications_table_is_not_taken_for_part_of_an_fts_table(tmp_path):
    path = tmp_path / "app.db"
    shell(path, """CREATE TABLE docs_content (body); CREATE TABLE docs_stat (n); INSERT INTO docs_content VALUES (1);
        INSERT INTO docs_stat VALUES (2); CREATE VIRTUAL TABLE docs USING fts5(body, content = 'docs_content')""")
    assert {change["table"] for change in changes(dump(path, "--snapshot"))} == {"docs_content", "docs_stat"}
    assert "docs_content" in run("track", path, "docs_content").stdout


def test_the_sql_sets_off_no_cascade_and_no_conflict_clause(app, background, tmp_path):
    path, writer = app
    schema = """CREATE TABLE parent (id INTEGER PRIMARY KEY, rank UNIQUE ON CONFLICT REPLACE);
        CREATE TABLE child (id INTEGER PRIMARY KEY, parent REFERENCES parent ON DELETE CASCADE);
        INSERT INTO parent VALUES (1, 1), (2, 2), (3, 3); INSERT INTO child VALUES (1, 1); PRAGMA foreign_keys = ON;"""
    writer.executescript(schema)
    follower = background("dump", path, "--follow", "--format", "sql", "--limit", 2)
    wait_until(lambda: "from now on" in follower.stderr())
    writer.executescript("""BEGIN; UPDATE child SET parent = 2; DELETE FROM parent WHERE id = 1; COMMIT;
        BEGIN; UPDATE parent SET rank = -rank; UPDATE parent SET rank = 5 + rank; COMMIT""")
    assert follower.process.wait() == 0
    copy = connect(tmp_path / "copy.db")
    with pytest.raises(sqlite3.IntegrityError):
        copy.executescript(schema + follower.output.read_text())
    assert copy.execute("SELECT * FROM child").fetchall() == [(1, 2)]
