"""A real subscription between two servers, and ways to mend it as cdcscope says."""

import subprocess

from postgres import bindir
from program import environment, json_lines, run, wait_until

MARKS = "CREATE TABLE marks (id serial PRIMARY KEY)"


def paste(db, script):
    """As into an open psql, which goes on after an error. Gives the errors."""
    return subprocess.run([bindir() / "psql", "-X", db.conninfo], input=script, text=True, capture_output=True,
                          env=environment(), timeout=60).stderr


class Subscription:
    """It starts with its tables copied, unless `waits` is false."""

    def __init__(self, publisher, subscribers, tables, before_copy=(), options="", publication="FOR ALL TABLES",
                 waits=True):
        self.publisher, self.subscriber = publisher, subscribers.create_database()
        self.role = f"{publisher.name}_feeder"
        publisher.sql(MARKS, f"CREATE ROLE {self.role} LOGIN SUPERUSER", tables)
        self.subscriber.sql(MARKS, tables, *before_copy)
        self.slot = publisher.slot(name=f"{publisher.name}_feed", publication=publication)
        self.subscriber.sql(
            f"CREATE SUBSCRIPTION feed CONNECTION '{publisher.conninfo} user={self.role}' PUBLICATION pub "
            f"WITH (create_slot = false, slot_name = {self.slot[-1]}, enabled = {waits}{options})")
        self.arguments = ["-d", self.subscriber.conninfo, "--subscription", "feed"]
        if waits:
            self.wait_until_flowing()

    def wait_until_flowing(self):
        wait_until(lambda: self.subscriber.value("SELECT every(srsubstate = 'r') FROM pg_subscription_rel"), self.log)
        mark = self.publisher.value("INSERT INTO marks DEFAULT VALUES RETURNING id")
        wait_until(lambda: self.subscriber.sql(f"SELECT FROM marks WHERE id = {mark}"), self.log)

    def log(self):
        return self.subscriber.server.log.read_text()[-1500:]

    def findings(self, *options):
        done = run("doctor", *self.arguments, "--format", "json", *options, status=(0, 3))
        found = json_lines(done.stdout)
        assert (done.returncode == 3) == any(each["severity"] == "problem" for each in found)
        return found

    def problems(self, *options):
        return [each for each in self.findings(*options) if each["severity"] == "problem"]

    def mend(self, rounds=1):
        """Runs every fix that the doctor prints, until it finds no more."""
        for _ in range(rounds):
            fixes = [each for each in self.problems() if each["sql"]]
            assert fixes, run("doctor", *self.arguments, status=(0, 3)).stdout + self.log()
            for fix in fixes:
                errors = paste(self.subscriber if fix["run_on"] == "subscriber" else self.publisher, fix["sql"])
                assert "ERROR" not in errors or "past this transaction" in errors, fix["sql"] + errors
        assert self.problems() == [], self.log()
        self.wait_until_flowing()

    def drop(self):
        self.subscriber.sql("ROLLBACK", "RESET ALL", "ALTER SUBSCRIPTION feed DISABLE",
                            "ALTER SUBSCRIPTION feed SET (slot_name = NONE)", "DROP SUBSCRIPTION feed")
