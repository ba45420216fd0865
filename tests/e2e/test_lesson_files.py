"""learn with no terminal: the lessons that are built in, and a teacher's own."""

import re

import pytest

from program import TESTS, run

BUILT_IN = sorted((TESTS.parent / "src/learn/lessons").glob("*.lesson"))
OWN = """\
title: Prices in €
# The shop opens.
sql: CREATE TABLE prices (id integer PRIMARY KEY, amount integer)

step: Add a price,
    any price.
sql: INSERT INTO prices
    VALUES (1, 75)
check sink: SELECT count(*) = 1 FROM pending
then: One event.

step: Your turn.
wait: SELECT count(*) = 0 FROM prices
hint: Delete it.
sql: DELETE FROM prices
"""
TRANSCRIPT = """\
Prices in €

Add a price, any price.
    INSERT INTO prices
    VALUES (1, 75)
1 row changed
One event.
"""


@pytest.fixture
def teach(tmp_path):
    def play(content, **options):
        (tmp_path / "own.lesson").write_bytes(content.encode() if isinstance(content, str) else content)
        return run("learn", "own.lesson", cwd=tmp_path, **options)
    return play


@pytest.mark.parametrize("engine", [[], ["--postgres"]], ids=["sqlite", "postgres"])
def test_every_lesson_plays_to_its_end(engine, tmp_path):
    titles = [re.search(r"^title: (.*)", path.read_text(), re.M)[1] for path in BUILT_IN]
    done = run("learn", *engine, cwd=tmp_path)
    assert titles and re.findall(r"^Lesson \d+: (.*)", done.stdout, re.M) == titles
    assert done.stderr == ""


def test_lessons_that_lack_a_server_say_so_and_the_others_play():
    needy = [str(number) for number, path in enumerate(BUILT_IN, 1) if "needs: postgres" in path.read_text()]
    done = run("learn", env={"PG_BINDIR": "/nonexistent"}, status=1)
    assert "Install the package postgresql" in done.stderr
    assert f"did not run to their end: {', '.join(needy)}\n" in done.stderr


@pytest.mark.parametrize("saved", [
    OWN.replace("\n", "\r\n"),
    OWN.replace("\n", "\r"),
    "\ufeff" + OWN.replace("\n", "\r\n"),
    "\n\n" + OWN.replace("\n", " \n\n"),
    OWN.replace("    ", "\t").rstrip(),
    re.sub(r"^[a-z ]+:", lambda key: key[0].upper(), OWN, flags=re.M),
], ids=["crlf", "cr", "bom", "blank lines", "tabs", "capitals"])
def test_a_file_plays_the_same_however_it_was_saved(teach, saved):
    clean = teach(OWN).stdout
    assert clean.startswith(TRANSCRIPT)
    assert teach(saved).stdout == clean


@pytest.mark.parametrize("right, wrong, message", [
    ("then:", "than:", 'line 10: unrecognized "than"'),
    ("    any price", "any price", 'line 6: unrecognized "any"'),
    ("check sink", "check sank", 'line 9: unrecognized "sank"'),
    ("check sink", "check subscriber", 'line 9: a subscriber takes "needs: postgres"'),
    (" One event.", "", "line 10: nothing follows the colon"),
    ("hint: Delete it.", "", "line 12: a step that waits needs a hint:"),
    ("hint:", "wait:", 'line 14: one "wait:" too many'),
    ("then: One", "ask: One", "line 5: a question needs"),
    ("title:", "#", 'a lesson needs a "title:"'),
    ("sql: DELETE", "run: DELETE", "A lesson can run apply, snapshot"),
    ("CREATE TABLE", "CREATE TABEL", 'could not set the lesson up: near "TABEL"'),
    ("INTO prices", "INTO prizes", "line 5: no such table: prizes"),
    ("count(*) = 1", "count(*) = 2", "line 5: the result is not what this step expects"),
    ("count(*) = 0", "count(*) = 1", "line 12: the step waits for what is true already"),
])
def test_a_mistake_is_named_with_its_line(teach, right, wrong, message):
    assert message in teach("\ufeff" + OWN.replace(right, wrong).replace("\n", "\r\n"), status=1).stderr


@pytest.mark.parametrize("content, message", [
    (OWN.encode("utf-16"), "Save the file as UTF-8"),
    (OWN.encode("cp1252"), "Save the file as UTF-8"),
    (b"", 'a lesson needs a "title:"'),
    (OWN + "#" * 2 ** 20, "at most 1 MB"),
], ids=["utf-16", "code page", "empty", "huge"])
def test_a_file_that_is_no_lesson_is_refused(teach, content, message):
    assert message in teach(content, status=1).stderr


def test_a_missing_lesson_points_to_the_list(tmp_path):
    assert "learn list" in run("learn", tmp_path / "absent", status=1).stderr
    assert f"from 1 to {len(BUILT_IN)}" in run("learn", len(BUILT_IN) + 1, status=2).stderr


def test_a_lesson_cannot_send_the_terminal_an_escape(teach):
    done = teach(OWN.replace("Prices", "\x1b[2JPrices").replace("One event", "\x1b[2J"))
    assert "\x1b" not in done.stdout
    assert "\x1b" not in teach("\x1b[2J: text", status=1).stderr
