"""--help and the completions against the program's tables, in real shells."""

import os
import re
import shlex

import pytest

from program import BINARY, run, wait_until
from tables import COMMANDS, ROOT, options_of
from terminal import Terminal

SCRIPTS = ROOT / "docs/completions"


@pytest.mark.parametrize("command", COMMANDS)
def test_help_lists_exactly_the_options_that_a_command_takes(command):
    text = run(*command.split(), "--help").stdout
    assert set(re.findall(r"^  ... (--[a-z-]+) ", text, re.M)) == options_of(command)


def test_help_lists_every_command():
    assert set(re.findall(r"^  cdcscope ([a-z-]+) ", run("--help").stdout, re.M)) == set(COMMANDS) - {""}


@pytest.fixture(params=["bash", "zsh", "fish"])
def shell(request, tmp_path):
    script = shlex.quote(str(SCRIPTS / f"cdcscope.{request.param}"))
    (tmp_path / "_cdcscope").write_text((SCRIPTS / "cdcscope.zsh").read_text())
    # With that folder, fish does not start to make completions from every manual page.
    (tmp_path / "fish/generated_completions").mkdir(parents=True)
    start, load = {
        "bash": ("bash --norc", f"bind 'set show-all-if-ambiguous on'; . {script}; PS1=read'y> '"),
        "zsh": ("zsh -f", "fpath+=($PWD); autoload compinit; compinit -u -D; unsetopt automenu; PS1=read'y> '"),
        "fish": ("fish -N", f"set fish_autosuggestion_enabled 0; source {script}; "
                            "function fish_prompt; echo read'y> '; end"),
    }[request.param]
    env = {"PATH": os.path.dirname(BINARY) + ":" + os.environ["PATH"], "HOME": str(tmp_path),
           "XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    terminal = Terminal([], command=f"cd; PS1=start'ed> ' {start} #", env=env, width=250, height=80)
    request.addfinalizer(terminal.close)
    terminal.wait_for("> " if request.param == "fish" else "started>")
    terminal.enter(load)
    terminal.wait_for("ready>")
    return terminal


def press_tab(shell, typed):
    shell.press("C-e", "C-u")
    shell.enter("clear")
    wait_until(lambda: shell.screen().strip() == "ready>", shell.screen)
    shell.type(typed)
    shell.press("Tab")


def assert_completes(shell, typed, rest):
    press_tab(shell, typed)
    shell.wait_for(typed + rest)


def test_commands_options_values_and_files_complete(shell, tmp_path):
    (tmp_path / "shop.db").touch()
    assert_completes(shell, "cdcscope adv", "ance")
    assert_completes(shell, "cdcscope sho", "p.db")
    assert_completes(shell, "cdcscope dump sho", "p.db")
    assert_completes(shell, "cdcscope dump --format de", "bezium")
    assert_completes(shell, "cdcscope --plugin=te", "st_decoding")
    assert_completes(shell, "cdcscope advance --thr", "ough-xid")

    press_tab(shell, "cdcscope advance --")
    wait_until(lambda: set(re.findall(r"--[a-z][a-z-]+", shell.screen())) == options_of("advance"), shell.screen)


def test_the_values_offered_are_those_in_the_help(shell):
    listed = dict(re.findall(r"(--[a-z-]+) .*{(.*)}$", run("--help").stdout, re.M))
    assert set(listed) == {"--format", "--input-format", "--plugin", "--theme", "--open"}
    for option, choices in listed.items():
        values = set(choices.split(","))
        assert set(re.findall(r"\w+", run(option, "?", status=2).stderr.split("hint: ")[1])) >= values
        press_tab(shell, f"cdcscope {option} ")
        wait_until(lambda: set(shell.screen().split()) - {"ready>", "cdcscope", option} == values, shell.screen)


def test_slot_names_come_from_the_server_that_was_typed(shell, db):
    db.slot(name="billing_feed")
    assert_completes(shell, f"cdcscope -d '{db.conninfo}' -S bil", "ling_feed")
    assert_completes(shell, f"cdcscope dump --dbname=postgresql:///{db.name} -h{db.server.host} -U postgres --slot=bil",
                     "ling_feed")
