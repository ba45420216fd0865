"""A SQLite database in WAL mode is left with the files that its application would have left."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import pytest

from program import BINARY, environment, run, wait_until
from sqlite_files import query, shell, tracked

SCHEMA = "PRAGMA journal_mode = WAL; CREATE TABLE t (id INTEGER PRIMARY KEY, v);"


def beside(path):
    return sorted(other.name for other in path.parent.glob(path.name + "-*"))


@pytest.mark.parametrize("command", [["dump"], ["dump", "--snapshot"], ["backlog"], ["doctor"], ["track", "--print"],
                                     ["advance", "--all", "--dry-run"], ["schema"]], ids=" ".join)
def test_looking_leaves_no_file(tmp_path, command):
    path = tracked(tmp_path, SCHEMA)
    shell(path, "INSERT INTO t VALUES (1, 1)")
    before = path.read_bytes()
    run(command[0], path, *command[1:], status=3 if command == ["doctor"] else 0)
    assert beside(path) == [] and path.read_bytes() == before


@pytest.mark.parametrize("replace", [shutil.copyfile, os.replace], ids=["cp", "mv"])
def test_the_applications_last_close_checkpoints_while_we_follow(tmp_path, background, replace):
    path, other = tracked(tmp_path, SCHEMA), tracked(tmp_path, SCHEMA, "other.db")
    shell(other, "INSERT INTO t VALUES (7, 'other'), (8, 'other'), (9, 'other')")
    reader = background("dump", path, "--follow", "--format", "json")
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as application:
        for number in range(1, 3):
            application.execute("INSERT INTO t VALUES (?, zeroblob(50000))", [number])
            reader.wait_for_changes(number)
    wait_until(lambda: beside(path) == [], timeout=5)
    shutil.copyfile(path, tmp_path / "backup.db")
    assert query(tmp_path / "backup.db", "SELECT count(*) FROM t") == [(2,)]
    replace(other, path)
    assert reader.wait_for_changes(5)[-1]["after"] == {"id": 9, "v": "other"}
    reader.process.terminate()
    reader.process.wait()
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert query(path, "SELECT id FROM t") == [(7,), (8,), (9,)]


def test_one_who_cannot_tidy_up_reads_only_beside_the_application():
    """Root looks as another user. Anyone else lacks the right to write the file, which comes to the same."""
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        directory.chmod(0o777)
        binary = shutil.copy(BINARY, directory)
        path = tracked(directory, SCHEMA)
        shell(path, "INSERT INTO t VALUES (1, 'seen')")

        def look():
            path.chmod(0o666 if os.geteuid() == 0 else 0o444)
            done = subprocess.run([binary, "dump", path], capture_output=True, text=True, env=environment(),
                                  **({"user": "nobody"} if os.geteuid() == 0 else {}))
            path.chmod(0o666)
            return done
        refusal = look()
        assert refusal.returncode == 1 and "-wal and -shm" in refusal.stderr and beside(path) == []
        with contextlib.closing(sqlite3.connect(path)) as application:
            application.execute("SELECT * FROM t").fetchall()
            assert "seen" in look().stdout
        assert beside(path) == []
