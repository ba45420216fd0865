"""The viewer as a citizen of the terminal: sizes, signals, themes, the mouse and random keys."""

import os
import random
import re
import signal
from pathlib import Path

import pytest

from postgres import Database
from program import BINARY, wait_until
from slot_tools import ITEMS, insert_backlog
from sqlite_files import products


@pytest.fixture
def shop(tmp_path):
    return products(tmp_path, journal="wal")


def modes(screen):
    return screen.tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}").split()


@pytest.mark.parametrize("end, status", [("q", 0), ("C-c", 0), (signal.SIGTERM, 143), (signal.SIGHUP, 129)])
def test_every_exit_restores_the_terminal(shop, viewer, tmp_path, end, status):
    screen = viewer(command=f"stty -g >{tmp_path}/before; $CDCSCOPE {shop}")
    screen.wait_for("- DELETE")
    assert modes(screen) == ["1", "1", "0"]
    screen.press(end) if isinstance(end, str) else os.kill(screen.pid(), end)
    screen.wait_for(f"status={status}")
    assert modes(screen) == ["0", "0", "1"]
    screen.enter(f"stty -g | cmp - {tmp_path}/before && echo same$((1 + 1))")
    screen.wait_for("same2")


def test_ctrl_z_gives_the_terminal_back_until_fg(shop, viewer):
    screen = viewer(shop)
    screen.wait_for("- DELETE")
    screen.press("C-z")
    screen.wait_for("Stopped")
    assert modes(screen) == ["0", "0", "1"]
    screen.resize(70, 20)
    screen.enter('clear; fg; echo "status=$?"')
    screen.wait_for_row(r"1 of 4 ──$")
    screen.press("J", "J")
    screen.wait_for("+ 690000")


def test_resizing_keeps_the_selection(shop, viewer):
    screen = viewer(shop)
    screen.wait_for("- DELETE")
    screen.press("J", "J")
    for width, height in [(40, 10), (300, 80), (10, 3), (80, 24)]:
        screen.resize(width, height)
        if width == 10:
            screen.wait_for("Window to")
            continue
        screen.wait_for_row(rf"^(?=.{{{width}}}$)(.*│)?─── UPDATE produk.* 3 of 4 ──$")
        assert "harga 750000 → 6" in screen.selected() and "q quit" in screen.screen()


@pytest.mark.parametrize("options, env", [(["--ascii"], {}), ([], {"LC_ALL": "C"})])
def test_ascii_fallback(shop, viewer, options, env):
    screen = viewer(shop, *options, env=env)
    assert screen.wait_for("750000 > 690000", "| - DELETE").isascii()


def test_double_width_text_keeps_the_divider_straight(db, viewer):
    db.sql(ITEMS, "ALTER TABLE items REPLICA IDENTITY FULL", "INSERT INTO items VALUES (1, '青空商店')")
    source = db.slot()
    db.sql("UPDATE items SET note = 'Василёк'")
    screen = viewer(*source, env={"LANG": ""})
    wide, plain = screen.line_with("│ Василёк"), screen.line_with("│ after")
    assert wide.index("│") + 4 == plain.index("│")


def test_the_light_theme_has_its_own_colours(shop, viewer):
    screen = viewer(shop, env={"COLORFGBG": "0;15"})
    screen.wait_for("- DELETE")
    assert "48;5;153m" in screen.screen(styled=True) and not screen.selected()
    viewer(shop, "--theme", "sepia").wait_for("The values are dark, light and mono", "status=2")


def test_the_mouse_selects_scrolls_and_can_be_switched_off(shop, viewer):
    def mouse(button, x, y):
        screen.type(f"\x1b[<{button};{x};{y}M" + (f"\x1b[<0;{x};{y}m" if button == 0 else ""))
    screen = viewer(command=f"TERM=xterm-256color $CDCSCOPE {shop}")
    rows = screen.wait_for("- DELETE").split("\n")
    mouse(0, 9, 1 + next(n for n, row in enumerate(rows) if "- DELETE" in row))
    screen.wait_for_selected("DELETE")
    mouse(64, 9, 5)
    screen.wait_for_selected("Keyboard")
    mouse(0, rows[1].index("Schema") + 1, 2)
    screen.wait_for("v1")
    screen.press("m")
    wait_until(lambda: modes(screen)[1] == "0")
    other = viewer(shop, "--no-mouse")
    other.wait_for("- DELETE")
    assert modes(other)[1] == "0"


def test_an_unbound_key_points_to_the_help(shop, viewer):
    screen = viewer(shop)
    screen.wait_for("- DELETE")
    screen.press("~")
    screen.wait_for("Press ? for help")
    screen.type("\x1b[2;99a")
    screen.press("j")
    screen.wait_for_selected("Mouse")


def test_a_source_that_cannot_be_opened_never_takes_the_screen(db, viewer):
    db.slot(name="real")
    viewer("-d", db.conninfo, "-S", "typo").wait_for('"typo" does not exist', "real", "status=1")


def test_a_typed_password_is_never_shown(new_server, viewer):
    server = new_server()
    db = server.create_database()
    db.sql(ITEMS, "CREATE ROLE reader LOGIN REPLICATION PASSWORD 'hunter2'")
    db.slot(name="feed")
    rules = server.data / "pg_hba.conf"
    rules.write_text("local all reader scram-sha-256\n" + rules.read_text())
    db.sql("SELECT pg_reload_conf()")
    wait_until(lambda: Database(server, db.name).value("SELECT pg_conf_load_time() > pg_postmaster_start_time()"))
    screen = viewer("-h", server.host, "-U", "reader", "-d", db.name, "-S", "feed")
    screen.wait_for("Password:")
    screen.enter("hunter2")
    screen.wait_for("Nothing is pending")
    screen.press("4")
    screen.wait_for("ours")
    assert b"hunter2" not in Path(f"/proc/{screen.pid()}/cmdline").read_bytes()
    screen.quit()
    assert "hunter2" not in screen.screen()


@pytest.mark.parametrize("seed", [1, 2])
def test_random_keys_break_nothing(db, viewer, seed):
    db.sql(ITEMS)
    source = db.slot("test_decoding")
    insert_backlog(db, 3, 30)
    db.sql("CREATE TABLE a ()", "CREATE TABLE b ()", "ALTER TABLE items ADD j jsonb",
           """UPDATE items SET j = '{"a": [1]}' WHERE id < 4""", "DELETE FROM items WHERE id = 2",
           "SELECT pg_logical_emit_message(false, 'p', 'm')", "UPDATE items SET j = '[2]' WHERE id = 1",
           "TRUNCATE items")
    screen = viewer(command=f"{BINARY} -d '{db.conninfo}' -S {source[-1]} --read-only")
    screen.wait_for("live")
    keys = [*"jjkkJJKKgG[]zuhrxnNFyY112234?LRXca", "Space", "Enter", "Enter", "Tab", "NPage", "PPage", "Left", "Right"]
    chance = random.Random(seed)
    for _ in range(12):
        screen.press("1", "f", "C-u")
        screen.enter(chance.choice(["", "", "op:u", "id=2", "!op:c", "is:schema", "changed:j", "absent"]))
        screen.ask("/", chance.choice(["row 1", "a", "zzz"]))
        screen.tmux("send-keys", *chance.choices(keys, k=60))
        screen.resize(chance.randint(20, 140), chance.randint(6, 40))
    screen.resize(100, 30)
    screen.press("1", "?")
    assert not re.search(r"status=\d", screen.wait_for("Help", "down a page"))
