"""The process and its files: modes, syncs, limits, a full disk, and what ps shows."""

import os
import re
import resource
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from program import BINARY, environment, run, wait_until
from slot_tools import ITEMS, follow, insert, wait_until_streaming
from sqlite_files import products, shell, tracked

IS_SANITIZED = re.search(rb"__[at]san_init", Path(BINARY).read_bytes())


def capture_of(rows):
    return "".join(f"BEGIN {n}\ntable public.t: INSERT: id[integer]:{n} v[text]:'{value}'\nCOMMIT {n}\n"
                   for n, value in enumerate(rows, 1))


def test_a_full_standard_output_is_a_failure(db):
    db.sql(ITEMS, "CREATE TABLE keyless (n int)")
    source = db.slot()
    insert(db, 1)
    for command in (["slots", *source[:2]], ["backlog", *source], ["backlog", *source, "--format", "json"],
                    ["doctor", *source], ["advance", *source, "--all", "--dry-run"],
                    ["advance", *source, "--all", "--yes"]):
        with open("/dev/full", "w") as full:
            done = subprocess.run([BINARY, *command], stdout=full, stderr=subprocess.PIPE, env=environment())
        assert done.returncode == 1 and b"could not write the output" in done.stderr, command
    assert "id=1" in run("dump", *source).stdout


def test_files_with_rows_are_private(tmp_path, viewer, background):
    path = products(tmp_path)
    replica, written = tmp_path / "out" / "replica.db", tmp_path / "out" / "rows.json"
    replica.parent.mkdir()
    background("apply", path, "--target", replica, "--follow", umask=0)
    screen = viewer(command=f"umask 0; {BINARY} {path}")
    screen.wait_for("- DELETE")
    screen.ask("w", str(written))
    screen.wait_for("Wrote")
    wait_until(Path(f"{replica}-shm").exists)
    assert {file.name: file.stat().st_mode & 0o777 for file in replica.parent.iterdir()} == dict.fromkeys(
        ["replica.db", "replica.db-wal", "replica.db-shm", "rows.json"], 0o600)


@pytest.mark.parametrize("form", ["-d|{conninfo} password=hush", "--dbname={conninfo} password = 'hush'",
                                  "postgresql://postgres:hush@/{name}?host={host}"])
def test_ps_shows_no_password(db, background, form):
    slot = db.slot()[2:]
    words = form.format(conninfo=db.conninfo, name=db.name, host=db.server.host).split("|")
    reader = follow(background, [*words, *slot])
    wait_until_streaming(db)
    shown = Path(f"/proc/{reader.process.pid}/cmdline").read_text()
    assert "hush" not in shown and slot[-1] in shown


@pytest.mark.parametrize("command, file", [(["advance", "--all", "--yes", "--save"], "kept"),
                                           (["apply", "--consume", "--yes", "--target"], "kept-wal")])
def test_what_is_consumed_is_on_the_disk_first(tmp_path, command, file):
    path, trace = products(tmp_path), tmp_path / "trace"
    subprocess.run(["strace", "-f", "-y", "-o", trace, "-e", "trace=pwrite64,write,fsync,fdatasync",
                    BINARY, command[0], path, *command[1:], tmp_path / "kept"],
                   env=environment(ASAN_OPTIONS="detect_leaks=0"), check=True, capture_output=True)
    calls = re.findall(r"(write|sync)\w*\(\d+<([^>]*)>", trace.read_text())
    before = calls[:calls.index(("write", str(path)))]
    assert [kind for kind, name in before if name == str(tmp_path / file)][-2:] == ["write", "sync"]


def test_running_out_of_memory_in_the_viewer_leaves_a_message(tmp_path, viewer):
    limit = "export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64:detect_leaks=0" \
            " TSAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64" \
            if IS_SANITIZED else "ulimit -v 400000"
    endless = f"(printf %s {shlex.quote(capture_of(['x']) * 2 + 'BEGIN 3')}; echo; " \
              "printf 'table public.t: INSERT: v[text]:'; tr '\\0' x </dev/zero)"
    (tmp_path / "script").write_text(f"{limit}\n{endless} | {BINARY} -")
    screen = viewer(command=f"clear; sh {tmp_path}/script")
    screen.wait_for("status=1", "cdcscope: error: out of memory")


def test_a_thread_that_cannot_start_is_called_that():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        done = subprocess.run([shutil.copy(BINARY, name), "dump", "-"], input=b"", capture_output=True,
                              env=environment(ASAN_OPTIONS="detect_leaks=0"),
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NPROC, (1, 1)),
                              **({"user": "nobody"} if os.geteuid() == 0 else {}))
    assert done.returncode == 1 and b"could not start a thread" in done.stderr


@pytest.mark.parametrize("missing", [1, 700, 4000])
def test_a_recording_cut_inside_its_last_page_is_refused(tmp_path, missing):
    recording = tmp_path / "recording"
    run("record", "-", "-o", recording, input=capture_of(["x" * 50] * 400))
    os.truncate(recording, recording.stat().st_size - missing)
    with open(tmp_path / "out", "w") as out:
        done = subprocess.run([BINARY, "dump", recording], stdout=out, stderr=subprocess.PIPE, env=environment(),
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    assert done.returncode == 1 and b"cut short" in done.stderr


def test_a_pattern_on_a_huge_value_leaves_the_keys_working(tmp_path, viewer):
    """Matching takes many seconds even in linear time, and would take days in quadratic."""
    (tmp_path / "capture").write_text(capture_of(["lorem " * 5000000]))
    screen = viewer(tmp_path / "capture")
    screen.wait_for("COMMIT 1")
    screen.ask("f", "v~(lorem.*){50}error")
    screen.wait_for("0 shown · 0 hidden")
    screen.press("Escape")
    screen.wait_until_gone("0 shown")
    assert "id=1" in run("dump", "-", "--filter", "!v~lorem.*error", input=capture_of(["lorem " * 500000])).stdout


def test_a_filter_names_what_the_source_never_had(db, tmp_path):
    db.sql("CREATE TABLE products (id int PRIMARY KEY, price int)", "CREATE TABLE quiet (id int PRIMARY KEY, hush int)")
    source = db.slot()
    db.sql("INSERT INTO products VALUES (1, 5)", "DELETE FROM products")
    for command in ["dump"], ["record", "-o", tmp_path / "recording"], ["apply", "--target", tmp_path / "replica"]:
        said = run(*command, *source, "--filter", "table:product changed:prize").stderr
        assert 'no table "product"; the nearest is "products"' in said
        assert 'no column "prize"; the nearest is "price"' in said
    assert run("dump", *source, "--filter", "table:quiet hush=1").stderr == ""
    assert "could not judge 1 row" in run("dump", *source, "--filter", "price=5").stderr
    for mistake in "price>>5", "price=>5", "price===5":
        assert "unrecognized operator" in run("dump", *source, "--filter", mistake, status=2).stderr
    path = tracked(tmp_path)
    shell(path, "INSERT INTO t VALUES (1, '>5')")
    assert 'the nearest is "t"' in run("dump", path, "--filter", "table:tt").stderr
    assert "id=1" in run("dump", path, "--filter", 'v=">5"').stdout
