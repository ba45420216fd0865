"""cdcscope in a real terminal: a shell inside a private tmux server."""

import re
import shlex
import shutil
import subprocess
import tempfile

from program import BINARY, environment, wait_until


class Terminal:
    def __init__(self, arguments, width=120, height=30, env=None, command=None):
        self.directory = tempfile.mkdtemp(prefix="cdcscope-tmux-")
        self.env = environment(**{"PS1": "shell$ ", "HISTFILE": "/dev/null", "CDCSCOPE": BINARY, **(env or {})})
        self.tmux("-f", "/dev/null", "start-server", ";", "set", "-s", "escape-time", "0", ";",
                  "set", "-s", "set-clipboard", "on", ";", "set", "-g", "status", "off", ";",
                  "set", "-g", "default-terminal", "tmux-256color", ";",
                  "new-session", "-d", "-x", width, "-y", height, "bash", "--norc", "--noprofile")
        self.wait_for("shell$")
        self.enter((command or shlex.join([BINARY, *map(str, arguments)])) + '; echo "status=$?"')

    def tmux(self, *arguments, input=None):
        command = ["tmux", "-u", "-S", self.directory + "/socket", *map(str, arguments)]
        return subprocess.run(command, env=self.env, input=input, capture_output=True, text=True, check=True).stdout

    def screen(self, styled=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if styled else []))

    def line_with(self, text):
        self.wait_for(text)
        return next(line for line in self.screen().split("\n") if text in line)

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", key)

    def type(self, text):
        # tmux takes a final semicolon for the end of its own command.
        self.tmux("send-keys", "-l", "--", text + " " if text.endswith(";") else text)

    def enter(self, text):
        self.type(text)
        self.press("Enter")

    def paste(self, text):
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-p", "-d")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def wait_for(self, *texts):
        """Gives the first screen that shows all the texts."""
        def look():
            screen = self.screen()
            return all(text in screen for text in texts) and screen
        return wait_until(look, lambda: f"{texts} in\n{self.screen()}")

    def wait_until_gone(self, text):
        wait_until(lambda: text not in self.screen(), lambda: f"no {text!r} in\n{self.screen()}")

    def pid(self):
        """Of the program that the shell is running."""
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        return int(wait_until(lambda: subprocess.run(["pgrep", "-n", "-P", shell], capture_output=True).stdout))

    def selected(self):
        """The row under the cursor, which the dark theme lays on colour 24."""
        rows = [row for row in self.screen(styled=True).split("\n") if "48;5;24m" in row]
        return re.sub(r"\x1b\[[\d;]*m", "", rows[0]) if rows else ""

    def wait_for_selected(self, text):
        wait_until(lambda: text in self.selected(), lambda: f"{text!r} selected in\n{self.screen()}")

    def wait_for_row(self, pattern):
        return wait_until(lambda: re.search(pattern, self.screen(), re.M), lambda: f"{pattern} in\n{self.screen()}")

    def ask(self, key, text):
        """Opens a prompt, and answers it in place of what it offers."""
        self.press(key, "C-u")
        self.enter(text)

    def clipboard(self):
        self.wait_for("Copied")
        return wait_until(lambda: self.tmux("list-buffers") and self.tmux("show-buffer"))

    def quit(self):
        """Status 0 also says that the sanitizers found nothing."""
        self.press("C-g", "Q")
        self.wait_for("status=0")

    def close(self):
        self.tmux("kill-server")
        shutil.rmtree(self.directory)
