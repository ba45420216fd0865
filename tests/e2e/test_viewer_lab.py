"""The demo and the lessons, as a learner sees them."""

import re
import subprocess
from pathlib import Path

import pytest

from postgres import bindir
from program import environment, wait_until


@pytest.mark.parametrize("options, width, height", [([], 80, 24), (["--postgres"], 160, 40)])
def test_the_demo_pauses_steps_runs_sql_and_keeps_a_replica(viewer, tmp_path, options, width, height):
    screen = viewer("demo", *options, width=width, height=height, env={"PG_BINDIR": str(bindir())})
    screen.wait_for("Demo shop", "running", "following")
    screen.press("p")
    client = screen.wait_for("paused") and screen.wait_for_row(r"^ +(\S*(sqlite3|psql) .*)").group(1)
    assert "keyboard" in subprocess.run(client, shell=True, input="SELECT name FROM products;", text=True,
                                        capture_output=True, env=environment()).stdout
    screen.ask("s", "UPDATE products SET name = 'trackball' WHERE id = 2")
    screen.wait_for_selected("trackball")
    screen.press(".")
    wait_until(lambda: "trackball" not in screen.selected())
    screen.ask("s", "SELEKT")
    screen.wait_for("syntax error")
    screen.press("2")
    screen.wait_for("add column carrier")
    screen.press("5")
    screen.wait_for_row(r"they agree: \d+ behind")
    screen.press("A")
    screen.wait_for("they agree · ")
    screen.ask("s", "UPDATE products SET name = 'joystick' WHERE id = 2")
    screen.wait_for("they agree: 1 behind")
    screen.quit()
    assert not Path(re.search(r"/\S*cdcscope-demo-\w+", client).group()).exists()


def test_the_panel_can_be_read_whole_and_lessons_can_be_changed(viewer):
    screen = viewer("learn", 4, width=140, height=30)
    screen.wait_for("step 1/4", ". runs it")
    screen.press(".")
    screen.wait_for(". goes on")
    screen.press("o")
    screen.wait_for_row(r"^─── Lesson 4")
    screen.press("C-r")
    screen.wait_for("Lesson 4, step 1/4", "Nothing is pending")
    screen.press("<")
    screen.wait_for("Lesson 3, step 1")


def test_a_lesson_that_needs_a_server_says_how_to_get_one_and_can_be_skipped(viewer):
    screen = viewer("learn", 4, env={"PG_BINDIR": "/nonexistent"})
    screen.wait_for("Lesson 4")
    screen.press(">")
    screen.wait_for("Lesson 7", "needs PostgreSQL")
    viewer("learn", 5, env={"PG_BINDIR": "/nonexistent"}).wait_for("PostgreSQL", "status=1")
