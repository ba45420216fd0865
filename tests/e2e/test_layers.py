"""Includes point one way, and each library stays on its own side of the program."""

import graphlib
import re

import pytest

from program import TESTS

ROOT = TESTS.parent
LAYERS = ["src/base", "src/report", "src/model", "src/diff", "src/filter", "src/format", "src/pg", "src/sqlite",
          "src/store", "src/source", "src/guard", "src/export", "src/diagnose", "src/admin", "src/replica",
          "src/learn", "ui/term", "ui/keys", "ui/widgets", "ui/event", "ui/app", "ui/views", "ui", "src/cli"]
SOURCES = sorted(path for top in ("src", "ui") for path in (ROOT / top).rglob("*.[ch]"))


def layer_of(path):
    ranks = [rank for rank, layer in enumerate(LAYERS) if path.is_relative_to(ROOT / layer)]
    assert ranks, f"{path} is in no layer"
    return ranks[0]


def includes(path, opener):
    return re.findall(rf'^\s*#\s*include\s*{opener}([^">]+)', path.read_text(), re.M)


def own_headers(path):
    for name in includes(path, '"'):
        found = [base / name for base in (path.parent, ROOT / "src", ROOT) if (base / name).exists()]
        assert found, f"{path} includes {name}, which is not ours"
        yield found[0].resolve()


def system_headers(path, seen):
    """All that the file includes, through our own headers too."""
    seen.add(path)
    return set(includes(path, "<")).union(
        *(system_headers(header, seen) for header in own_headers(path) if header not in seen))


def test_a_folder_includes_only_the_folders_before_it():
    pairs = [(path, header) for path in SOURCES for header in own_headers(path)]
    assert pairs
    assert [(path, header) for path, header in pairs if layer_of(header) > layer_of(path)] == []


def module_of(path):
    """A source file counts as one with its header and its private header."""
    return path.with_name(path.stem.removesuffix("_private"))


def test_no_files_include_each_other_in_a_circle():
    needs = {}
    for path in SOURCES:
        module = module_of(path)
        needs.setdefault(module, set()).update(set(map(module_of, own_headers(path))) - {module})
    assert len(list(graphlib.TopologicalSorter(needs).static_order())) == len(needs)


@pytest.mark.parametrize("folders, forbidden", [
    (["src"], r"curses|^(term|panel|form|menu)\.h"),
    (["ui"], r"libpq|sqlite3"),
    (["src/base", "src/model"], r"libpq|sqlite3|jansson"),
    (["src/format"], r"libpq|sqlite3"),
    (["src/store"], r"libpq"),
])
def test_a_library_stays_out_of(folders, forbidden):
    paths = [path for path in SOURCES if any(path.is_relative_to(ROOT / folder) for folder in folders)]
    assert [(path, name) for path in paths for name in system_headers(path, set()) if re.search(forbidden, name)] == []
