"""Running verify, and reading what it says."""

from program import json_lines, of_type, run
from subscriptions import paste


class Verified:
    def __init__(self, *arguments, status=(0, 3), **options):
        self.done = run("verify", *arguments, "--format", "json", status=status, **options)
        lines = json_lines(self.done.stdout)
        self.differences = of_type(lines, "difference")
        self.tables = {line["table"]: line for line in of_type(lines, "table")}
        self.found = sorted((each["table"], each["kind"], *map(str, each["key"].values())) for each in self.differences)
        differs = self.differences or any(table["findings"] for table in self.tables.values())
        assert self.done.returncode == 1 or (self.done.returncode == 3) == bool(differs)

    def total(self, count):
        return sum(table[count] or 0 for table in self.tables.values())


def found(*arguments):
    return Verified(*arguments).found


def repair_script(*arguments):
    return run("verify", *arguments, "--format", "sql", status=3).stdout


def mend(target, *arguments):
    """Runs the repair twice, as it must bear."""
    script = repair_script(*arguments)
    assert "ERROR" not in (errors := paste(target, script + script)), script + errors
    return Verified(*arguments, status=0)
