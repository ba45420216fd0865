"""The viewer in a terminal that is watched closely enough to time it."""

import re
import select
import shlex
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from program import BINARY
from terminal import Terminal

PATIENCE = 120
SIZE = 160, 48


class Screen:
    """Talks to tmux in control mode, which tells of output at once and needs no process for a look."""

    def __init__(self, terminal: Terminal) -> None:
        self.terminal = terminal
        self.client = subprocess.Popen(["tmux", "-u", "-S", terminal.directory + "/socket", "-C", "attach"],
                                       env=terminal.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        assert self.client.stdin and self.client.stdout
        self.commands, self.replies = self.client.stdin, self.client.stdout
        self.unread = b""
        self.text = ""
        self.is_stale = True
        self.pressed_at = time.monotonic()
        self.read_reply()

    def read_line(self) -> bytes:
        while b"\n" not in self.unread:
            assert select.select([self.replies], [], [], PATIENCE)[0], f"the screen stays at\n{self.text}"
            self.unread += (more := self.replies.read(1 << 16))
            assert more, "tmux ended"
        line, _, self.unread = self.unread.partition(b"\n")
        self.is_stale |= line.startswith(b"%output")
        return line

    def read_reply(self) -> str:
        while not self.read_line().startswith(b"%begin"):
            pass
        lines = []
        while not (line := self.read_line()).startswith((b"%end", b"%error")):
            lines.append(line)
        assert line.startswith(b"%end"), lines
        return b"\n".join(lines).decode(errors="replace")

    def ask(self, *command: str) -> str:
        self.commands.write(shlex.join(command).encode() + b"\n")
        return self.read_reply()

    def press(self, *keys: str) -> None:
        self.pressed_at = time.monotonic()
        self.ask("send-keys", *keys)

    def look(self) -> None:
        """Waits until something has been drawn since the last look."""
        while not self.is_stale:
            self.read_line()
        self.is_stale = False
        self.text = self.ask("capture-pane", "-p")
        assert not self.find(r"(status=\d|· stopped|· full)"), self.text

    def until(self, condition: Callable[[], object]) -> float:
        """Gives the seconds since the last key."""
        while not condition():
            assert time.monotonic() < self.pressed_at + PATIENCE, f"gave up waiting at\n{self.text}"
            self.look()
        return time.monotonic() - self.pressed_at

    def find(self, pattern: str) -> str:
        match = re.search(pattern, self.text)
        return match[1] if match else ""

    def count(self, pattern: str) -> int:
        return int(self.find(pattern).replace(",", "") or 0)

    def selection(self) -> str:
        """What the lower pane's title names."""
        return self.find(r"─ ((?:INSERT|UPDATE|transaction|batch|LOADING).*?) ─")

    def changes(self) -> int:
        return self.count(r"PEEK.* ([\d,]+) changes?")

    def is_loaded(self) -> bool:
        return "PEEK · live" in self.text

    def close(self) -> None:
        """Reads to the end, as tmux holds on to a client until its output has gone."""
        self.client.communicate(b"detach-client\n", timeout=PATIENCE)


def viewer_command(source: Sequence[str], program: str = BINARY) -> str:
    return shlex.join([program, *source, "--max-store", "8GB"])


@contextmanager
def watched_viewer(source: Sequence[str], program: str = BINARY) -> Iterator[Screen]:
    """The key that starts it is the last one pressed."""
    command = "clear; echo ready$$; read; " + viewer_command(source, program)
    with closing(Terminal([], *SIZE, command=command)) as terminal:
        with closing(Screen(terminal)) as screen:
            screen.until(lambda: screen.find(r"ready(\d)"))
            screen.press("Enter")
            yield screen
        terminal.quit()
