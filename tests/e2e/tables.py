"""The program's tables of commands, options and keys, read from its source."""

import re

from program import TESTS

ROOT = TESTS.parent


def rows(path, pattern):
    """Every row of the table in that file, which must all fit the pattern."""
    table = (ROOT / path).read_text().split("/* clang-format off */")[1].split("/* clang-format on */")[0]
    found = [re.match(pattern, line) for line in table.split("\n") if line.startswith("    {")]
    assert found and all(found), f"the table in {path} has changed its shape"
    return [row.groups() for row in found]


def groups(expression):
    """The GROUP_ names in an expression, with the enum of commands.c expanded."""
    aliases = dict(re.findall(r"(\w+) = (GROUP_[\w |]+),", (ROOT / "src/cli/commands.c").read_text()))
    return {group for name in re.findall(r"\w+", expression) for group in aliases.get(name, name).split(" | ")}


OPTIONS = rows("src/cli/options.c", r""" *\{"([a-z-]+)", (?:'(.)'|0), (?:"([^"]+)"|NULL), (\w+),""")
COMMAND_ROWS = rows("src/cli/commands.c", r' *\{"([a-z-]*)", "([^"]*)", "[^"]*", ([^,]+),')
COMMANDS = {name: groups(accepted) | {"GROUP_EVERY"} for name, _, accepted in COMMAND_ROWS}
USAGES = {name: " ".join(filter(None, ["cdcscope", name, operands])) for name, operands, _ in COMMAND_ROWS}


def key_name(key):
    names = {"' '": "Space", "PRESS_ESCAPE": "Esc", "PRESS_PAGE_UP": "PgUp", "PRESS_PAGE_DOWN": "PgDn"}
    control = re.fullmatch(r"CONTROL\('(.)'\)", key)
    return names.get(key) or (f"Ctrl-{control[1]}" if control else key[1] if key[0] == "'" else key[6:].title())


KEYS = [([key_name(key) for key in keys.split(", ")], contexts, meaning) for keys, contexts, meaning in
        rows("ui/keys/actions.c", r' *\{[^,]+, \w+, \{(.*?)\}, ([^,]+), "([^"]*)"')]


def options_of(command):
    return {f"--{name}" for name, _, _, group in OPTIONS if group in COMMANDS[command]}


def view_keys():
    source = "".join(path.read_text() for path in (ROOT / "ui").rglob("*.c"))
    kinds = {name: (key, meaning) for name, key, meaning in
             re.findall(r"""ViewKind (\w+)_view = \{\s*"\w+",\s*'(.)',\s*"([^"]*)""", source)}
    return [kinds[name] for name in re.findall(r"^ +VIEW\((\w+)\)", (ROOT / "ui/views/views.c").read_text(), re.M)]
