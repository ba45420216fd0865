"""Running the cdcscope binary, and waiting for things to become true."""

import json
import os
import subprocess
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
BINARY = str(Path(os.environ.get("CDCSCOPE", TESTS.parent / "cdcscope")).resolve())
PATIENCE = int(os.environ.get("PATIENCE", 60))


def environment(**extra):
    """Ours, without anything that could lead to a server that the tests did not start."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "LC_", "TMUX", "NO_COLOR"))}
    fixed = {"PGHOST": "/nonexistent", "PGPASSFILE": "/nonexistent", "TZ": "UTC", "LANG": "C.UTF-8"}
    # A sanitizer's report must not pass for the status 1 of a refusal.
    sanitizers = {name + "SAN_OPTIONS": "exitcode=99:halt_on_error=1" for name in ("A", "UB", "T")}
    return {**sanitizers, **kept, **fixed, **extra}


def run(*arguments, status=0, input="", env=None, cwd=None):
    """Runs cdcscope to its end, with no terminal, and checks its exit status, or that it is one of several.
    None allows 0 and 1."""
    done = subprocess.run(
        [BINARY, *map(str, arguments)], input=input.encode() if isinstance(input, str) else input,
        capture_output=True, env=environment(**(env or {})), cwd=cwd, timeout=PATIENCE * 2,
        start_new_session=True)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    allowed = (status,) if isinstance(status, int) else status or (0, 1)
    assert done.returncode in allowed, \
        f"{arguments}: status {done.returncode}\n{done.stderr}"
    return done


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def dump(*arguments, **options):
    return json_lines(run("dump", *arguments, "--format", "json", **options).stdout)


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def changes(events):
    return of_type(events, "change")


def wait_until(condition, what=lambda: "", timeout=PATIENCE):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting: {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


class Background:
    """A cdcscope that goes on running, with its output in files."""

    def __init__(self, directory, arguments, env=None, **popen):
        directory.mkdir()
        self.output, self.errors = directory / "output", directory / "errors"
        with self.output.open("wb") as output, self.errors.open("wb") as errors:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": errors, "start_new_session": True}
            self.process = subprocess.Popen(
                [BINARY, *map(str, arguments)], env=environment(**(env or {})), **{**streams, **popen})

    def events(self):
        return json_lines(self.output.read_bytes().rpartition(b"\n")[0].decode())

    def stderr(self):
        return self.errors.read_text()

    def wait_for_changes(self, count):
        wait_until(lambda: len(changes(self.events())) >= count, self.stderr)
        return changes(self.events())

    def kill(self):
        self.process.kill()
        self.process.wait()
