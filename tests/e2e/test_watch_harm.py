"""The application must not notice that it is watched, whatever it does to its files."""

import os
import random
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from program import BINARY, changes, environment, run, wait_until
from sqlite_files import query, shell
from watching import connect, groups, wait_for_groups, watch

JOURNALS = pytest.mark.parametrize("journal", ["wal", "delete"])


def counter(path, journal, value=0, megabytes=0):
    shell(path, f"""PRAGMA journal_mode = {journal}; PRAGMA synchronous = OFF;
        CREATE TABLE t (id INTEGER PRIMARY KEY, n);
        INSERT INTO t VALUES (1, {value}); CREATE TABLE bulk (id INTEGER PRIMARY KEY, v);
        INSERT INTO bulk SELECT value, zeroblob(1000) FROM generate_series(1, 200000) LIMIT {megabytes * 1000}""")
    return path


def wait_for_value(watcher, value):
    wait_until(lambda: [(change["after"] or {}).get("n") for change in changes(watcher.events()[-3:])][-1:] == [value],
               watcher.stderr)


def status_of(process, field):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(field))


@JOURNALS
def test_no_write_fails_without_a_busy_timeout(tmp_path, background, journal):
    path = counter(tmp_path / "app.db", journal, megabytes=20)
    writer = connect(path)
    watcher = background("dump", path, "--follow", "--format", "json")
    for number in range(1, 3000):
        writer.execute("UPDATE t SET n = ?", [number])
    wait_until(lambda: "from now on" in watcher.stderr(), watcher.stderr)
    for number in range(3000, 6001):
        writer.execute("UPDATE t SET n = ?", [number])
    wait_for_value(watcher, 6000)
    seen = groups(watcher.events())
    for begin, (change,) in seen:
        assert change["after"]["n"] - change["before"]["n"] == begin.get("commits", 1) or "commits" not in begin
        assert begin["grouping"] == "net_change" or change["after"]["n"] - change["before"]["n"] == 1
    assert all(earlier[1][0]["after"] == later[1][0]["before"] for earlier, later in zip(seen, seen[1:]))


@JOURNALS
def test_an_application_that_connects_for_each_write_leaves_no_side_files(tmp_path, background, journal):
    (tmp_path / "data").mkdir()
    path = counter(tmp_path / "data" / "app.db", journal)
    watcher = watch(background, path)
    for number in range(1, 301):
        writer = connect(path)
        writer.execute("UPDATE t SET n = ?", [number])
        writer.close()
        assert os.listdir(path.parent) == ["app.db"]
    wait_for_value(watcher, 300)


@pytest.mark.parametrize("is_suspended", [False, True])
def test_the_wal_stays_bounded(tmp_path, background, is_suspended):
    path = counter(tmp_path / "app.db", "wal")
    writer = connect(path)
    watcher = watch(background, path, start_new_session=False, preexec_fn=os.setpgrp)
    writer.execute("UPDATE t SET n = -1")
    wait_for_value(watcher, -1)
    if is_suspended:
        watcher.process.send_signal(signal.SIGTSTP)
        wait_until(lambda: status_of(watcher.process, "State") == "T")
    for number in range(1, 30001):
        writer.execute("UPDATE t SET n = ?", [number])
    assert os.path.getsize(f"{path}-wal") < 40 << 20
    watcher.process.send_signal(signal.SIGCONT)
    wait_for_value(watcher, 30000)


@JOURNALS
@pytest.mark.parametrize("how", ["cp", "mv", "rm"])
def test_a_file_that_is_replaced_is_announced_and_followed(tmp_path, background, journal, how):
    path, other = counter(tmp_path / "app.db", journal), counter(tmp_path / "other.db", journal, 50)
    watcher = watch(background, path)
    shell(path, "UPDATE t SET n = 1; UPDATE t SET n = 2")
    wait_for_value(watcher, 2)
    if how == "rm":
        path.unlink()
        wait_until(lambda: "missing" in watcher.stderr())
        counter(path, journal, 50)
    else:
        (shutil.copy if how == "cp" else os.rename)(other, path)
    wait_until(lambda: 50 in [(change["after"] or {}).get("n") for change in changes(watcher.events())], watcher.stderr)
    wait_until(lambda: "replaced" in watcher.stderr() or "copied over" in watcher.stderr(), watcher.stderr)
    shell(path, "UPDATE t SET n = 51")
    wait_for_value(watcher, 51)
    assert query(path, "PRAGMA integrity_check") == [("ok",)]


def test_the_journal_mode_and_the_page_size_can_change(tmp_path, background):
    path = counter(tmp_path / "app.db", "delete")
    watcher = watch(background, path)
    writer = connect(path)
    steps = ["PRAGMA journal_mode = wal", "PRAGMA journal_mode = delete", "PRAGMA page_size = 1024; VACUUM",
             "PRAGMA journal_mode = off", "PRAGMA journal_mode = delete; PRAGMA locking_mode = exclusive"]
    for number, step in enumerate(steps, 1):
        writer.executescript(f"{step}; UPDATE t SET n = {number}")
        if "exclusive" in step:
            writer.close()
        wait_for_value(watcher, number)
    assert len(changes(watcher.events())) == len(steps)


def test_a_new_file_is_watched_from_its_first_table(tmp_path, background):
    (tmp_path / "new.db").touch()
    watcher = watch(background, tmp_path / "new.db")
    counter(tmp_path / "new.db", "wal", 7)
    assert watcher.wait_for_changes(1)[0]["after"]["n"] == 7


def test_what_a_crashed_writer_left_is_never_shown(tmp_path, background):
    path = counter(tmp_path / "app.db", "delete", megabytes=1)
    watcher = watch(background, path)
    with subprocess.Popen(["sqlite3", path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdin.write(b"PRAGMA cache_size = 5; BEGIN; UPDATE bulk SET v = 1; SELECT 'spilled';\n")
        writer.stdin.flush()
        writer.stdout.readline()
        wait_until(lambda: "in the middle of a commit" in watcher.stderr(), watcher.stderr)
        writer.kill()
    wait_until(lambda: "unfinished" in watcher.stderr(), watcher.stderr)
    shell(path, "UPDATE t SET n = 1")
    assert [change["table"] for change in wait_for_groups(watcher, 1)[0][1]] == ["t"]


def test_a_corrupt_or_encrypted_file_gets_a_clear_error(tmp_path):
    path = counter(tmp_path / "app.db", "delete", megabytes=1)
    with path.open("r+b") as file:
        file.seek(4096 * 20)
        file.write(b"\xff" * 4096)
    assert "is corrupt: page 21" in run("dump", path, "--follow", status=1).stderr
    path.write_bytes(random.Random(1).randbytes(8192))
    assert "or is encrypted" in run("dump", path, status=1).stderr


def test_no_room_for_the_copy_gets_a_clear_error(tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))
    done = subprocess.run([BINARY, "dump", counter(tmp_path / "app.db", "delete", megabytes=1), "--follow"],
                          env=environment(), preexec_fn=limit_files, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "private copy" in done.stderr and "TMPDIR" in done.stderr


def test_the_copy_is_private_and_has_no_name(tmp_path, background):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    watcher = watch(background, counter(tmp_path / "app.db", "wal", megabytes=1), env={"TMPDIR": str(scratch)})
    copies = [link for link in Path(f"/proc/{watcher.process.pid}/fd").iterdir() if str(scratch) in os.readlink(link)]
    assert {link.stat().st_mode & 0o777 for link in copies} == {0o600} and os.listdir(scratch) == []


def test_a_link_that_is_pointed_elsewhere_is_followed(tmp_path, background):
    link = tmp_path / "app.db"
    link.symlink_to(counter(tmp_path / "first.db", "wal"))
    watcher = watch(background, link)
    (tmp_path / "next").symlink_to(counter(tmp_path / "second.db", "wal", 5))
    (tmp_path / "next").rename(link)
    wait_for_value(watcher, 5)
    shell(link, "UPDATE t SET n = 6")
    wait_for_value(watcher, 6)
    assert "replaced" in watcher.stderr()
