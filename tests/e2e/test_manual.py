"""The manual page, as groff prints it, against the program's tables."""

import re
import shlex
import subprocess

import pytest

from program import run
from tables import COMMANDS, KEYS, OPTIONS, ROOT, USAGES, view_keys

SHARED = {"GROUP_CONNECTION": "CONNECTION OPTIONS", "GROUP_SOURCE": "SOURCE OPTIONS",
          "GROUP_VIEWER": "VIEWER OPTIONS", "GROUP_EVERY": "GENERAL OPTIONS"}


@pytest.fixture(scope="module")
def sections():
    """The text under each heading and subheading."""
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n", ROOT / "docs/cdcscope.1"],
                          capture_output=True, text=True, check=True)
    assert done.stderr == ""
    parts = re.split(r"^(?:   )?(\S.*)\n", done.stdout, flags=re.M)
    return dict(zip(parts[1::2], parts[2::2]))


def described(text):
    return set(re.findall(r"^ {5,7}((?:-., )?--[a-z-]+(?: [A-Z][A-Z=,.]*$)?)", text, re.M))


def spelled(groups):
    return {(f"-{letter}, " if letter else "") + f"--{name}" + (f" {value}" if value else "")
            for name, letter, value, group in OPTIONS if group in groups}


def own_groups(groups):
    """--force stands among the source's options."""
    return groups - set(SHARED) - ({"GROUP_FORCE"} if "GROUP_SOURCE" in groups else set())


def test_every_command_has_a_section_with_exactly_its_own_options(sections):
    assert {heading: described(text) for heading, text in sections.items() if re.match(r"cdcscope \S", heading)} == {
        USAGES[command]: spelled(own_groups(groups)) for command, groups in COMMANDS.items()}


def test_shared_options_have_their_sections(sections):
    for group, heading in SHARED.items():
        assert described(sections[heading]) == spelled({group, "GROUP_FORCE"} if group == "GROUP_SOURCE" else {group})
    for command, groups in COMMANDS.items():
        assert ("VIEWER OPTIONS" in sections[USAGES[command]]) == ("GROUP_VIEWER" in groups)


def test_the_keys_are_those_of_the_actions_table(sections):
    headings = list(sections)
    text = "".join(sections[name] for name in headings[headings.index("KEYS") + 1:headings.index("EXIT STATUS")])
    actions = [(" ".join(keys), meaning) for keys, _, meaning in KEYS]
    assert re.findall(r"^ +(\S.*?)  +(\S.*)", text, re.M) == actions + view_keys()


def test_the_lesson_in_the_workshop_page_plays(tmp_path):
    (tmp_path / "own").write_text(re.search("```lesson\n(.*?)```", (ROOT / "docs/workshop.md").read_text(), re.S)[1])
    assert "An insert has an after" in run("learn", tmp_path / "own").stdout


def test_the_examples_work(sections, db, tmp_path):
    db.sql("CREATE TABLE products (id int PRIMARY KEY, price int)")
    db.slot(name="billing")
    db.sql("INSERT INTO products VALUES (1, 75), (2, 15)")
    xid = db.value("UPDATE products SET price = 12 WHERE id = 2 RETURNING xmin::text")
    watch, find, skip = (
        [{"shop": db.conninfo, "741": xid}.get(word, word) for word in shlex.split(example)]
        for example in re.findall(r"^ +cdcscope (.*)", sections["EXAMPLES"], re.M))
    assert "INSERT" in run(*watch).stdout
    assert re.search("15 . 12", run(*find).stdout)
    run(*skip, "--yes", cwd=tmp_path)
    assert "products" not in run(*watch).stdout
    assert "UPDATE" in run(tmp_path / skip[-1]).stdout
