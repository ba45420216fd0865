"""./bootstrap where there is Homebrew and no apt, with stand-ins for the tools that it calls."""

import shutil
import subprocess

from program import TESTS


def test_homebrew_installs_what_is_missing(tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in "dirname", "getconf":
        (tools / name).symlink_to(shutil.which(name))
    brew = 'case $1 in list) [ "$3" != jansson ] && [ "$3" != postgresql@18 ];; --prefix) echo /brew;; ' \
           '*) echo "brew $*";; esac'
    for path, body in [(tools / "brew", brew), (tools / "make", ":"), (tmp_path / "configure", ":"),
                       (tmp_path / "cdcscope", 'echo "$* with $PG_BINDIR"')]:
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
    shutil.copy(TESTS.parent / "bootstrap", tmp_path)
    done = subprocess.run([tmp_path / "bootstrap", "demo", "--postgres"], env={"PATH": str(tools)}, text=True,
                          capture_output=True, check=True)
    assert [line for line in done.stderr.splitlines() if line.startswith("brew")] == [
        "brew install jansson", "brew install postgresql@18"]
    assert done.stdout == "demo --postgres with /brew/opt/postgresql@18/bin\n"
