"""Values on the whole screen, very wide and very large rows, and the raw bytes."""

import pytest

from sqlite_files import shell, tracked

sizes = pytest.mark.parametrize("width, height", [(50, 24), (160, 40)])


@pytest.fixture
def change(db, viewer):
    """Opens the viewer on an update from one value to another."""
    def make(kind, before, after, **size):
        db.sql(f"CREATE TABLE t (id int PRIMARY KEY, v {kind})", "ALTER TABLE t REPLICA IDENTITY FULL",
               f"INSERT INTO t VALUES (1, {before})")
        source = db.slot()
        db.sql(f"UPDATE t SET v = {after}")
        screen = viewer(*source, **size)
        screen.wait_for("UPDATE public.t")
        return screen
    return make


@sizes
def test_json_is_compared_by_path(change, width, height):
    screen = change("json", """'{"a": {"b": [1, 2]}, "z": 1}'""", """'{"z": 1, "a": {"b": [1, 3]}}'""",
                    width=width, height=height)
    screen.press("Enter")
    screen.wait_for("v · JSON", "1 changed path: $.a.b[1]")
    screen.wait_for_row(r"- +2 +│ \+ +3$" if width > 80 else r"- +2\n \+ +3$")
    screen.press("x")
    screen.wait_for("v · text", '+ {"z":')


@sizes
def test_text_is_compared_by_line_and_blanks_are_made_visible(change, width, height):
    lines = "(SELECT string_agg('line ' || n, E'\\n') FROM generate_series(1, 500) n)"
    screen = change("text", lines, "replace(replace(v, 'line 200', 'line 200 '), 'line 400', E'line\\u200b 400')",
                    width=width, height=height)
    screen.press("Enter")
    screen.wait_for("- line 200", "+ line 200␣")
    screen.press("J")
    screen.wait_for(r"+ line\u200b 400")
    screen.press("J")
    screen.wait_for("no later difference")
    screen.ask("/", "line 17")
    screen.wait_for("line 18\n" if width < 80 else "line 18 ")


@sizes
def test_bytea_is_hex(change, width, height):
    screen = change("bytea", "'ABCD'", r"'AB\000D'", width=width, height=height)
    screen.press("Enter")
    screen.wait_for("v · hex", "00000000 41 42 43 44", "41 42 00 44", "AB.D")


def test_a_blob_in_a_changelog_is_hex(tmp_path, viewer):
    path = tracked(tmp_path)
    shell(path, "INSERT INTO t VALUES (1, x'4100ff')")
    screen = viewer(path)
    screen.wait_for("INSERT t")
    screen.press("Enter")
    screen.wait_for("41 00 ff")


def test_a_value_of_50_mb_opens_at_its_difference(change):
    screen = change("text", "repeat('abcdefghi ', 5000000)", "overlay(v placing 'CHANGED!!' from 40000001)")
    screen.wait_for_row(r"~ v .*│ '….* CHANGED!!")
    screen.press("Enter")
    screen.wait_for("v · text", "(48 MB)", "CHANGED!!")
    screen.press("y")
    screen.wait_for("more than the", "Press w")
    screen.press("x")
    screen.wait_for("v · hex", "43 48 41 4e")


def test_among_1000_columns_the_changed_one_is_in_sight(db, viewer):
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'c{n} int DEFAULT {n}' for n in range(1000))})",
           "ALTER TABLE t REPLICA IDENTITY FULL", "INSERT INTO t (id) VALUES (1)")
    source = db.slot()
    db.sql("UPDATE t SET c700 = -1, c900 = -2")
    screen = viewer(*source)
    screen.wait_for_row(r"~ c700 +integer +700 +│ -1")
    screen.press("u")
    screen.wait_for("998 unchanged hidden")
    screen.wait_for_row(r"\* id .*\n ~ c700 .*\n ~ c900")
    screen.press("u", "Tab")
    screen.ask("/", "c950")
    screen.wait_for_selected("c950")


@sizes
def test_raw_labels_each_field_and_shows_the_debezium_event(db, viewer, width, height):
    db.sql("CREATE TABLE a (v text)", "CREATE TABLE b (v text)")
    source = db.slot()
    db.sql("INSERT INTO a VALUES ('x'); INSERT INTO b VALUES ('x'); INSERT INTO a VALUES ('hi')")
    screen = viewer(*source, width=width, height=height)
    screen.wait_for("v=hi")
    screen.press("J", "J", "r")
    screen.wait_for_row(r"0000  49 +message +Insert")
    screen.wait_for_row(r"68 69 +value +hi")
    screen.press("G")
    screen.wait_for('"op": "c"', '"table": "a"')
