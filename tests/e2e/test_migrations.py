"""Whatever DDL comes, a replica and replayed SQL equal their source or the command fails.

SEEDS=2000 runs more of them, and FIRST_SEED says where they start."""

import os
import re
import shlex
import subprocess

import pytest

from copies import contents, replica_contents, with_rows
from migrations import HARMFUL, HARMLESS, SETUP, Migrations
from postgres import bindir
from program import BINARY, environment
from slot_tools import each_plugin

FIRST = int(os.environ.get("FIRST_SEED", 0))
seeds = pytest.mark.parametrize("seed", range(FIRST, FIRST + int(os.environ.get("SEEDS", 12))))


def attempt(*arguments):
    done = subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True, env=environment(),
                          timeout=120)
    assert done.returncode in (0, 1), done.stderr
    return done


class Trial:
    def __init__(self, db, plugin, seed, ddl, directory):
        self.db, self.plugin, self.may_stop = db, plugin, ddl is not HARMLESS
        self.work = Migrations(seed, db, ddl)
        chance = self.work.chance
        self.by_root = plugin == "pgoutput" and chance.random() < 0.5
        db.sql(*SETUP)
        starts_empty = chance.random() < 0.5
        self.work.fill(0 if starts_empty else 30)
        self.copy = db.server.create_database()
        self.copy.sql(*SETUP, *self.work.log)
        self.source = db.slot(plugin, publication=f"FOR ALL TABLES WITH (publish_via_partition_root = {self.by_root})")
        self.replicas = [(directory / "whole.db", ["--snapshot"])] + [(directory / "late.db", [])] * starts_empty

    def story(self, *more):
        return "\n".join([*self.work.log, *more])

    def check_replica(self, path, options):
        command = ["apply", *self.source, "--target", path, *options]
        done, said = attempt(*command), []
        while done.returncode:
            said.append(done.stderr)
            assert self.may_stop and len(said) < 8 and "--resync " in done.stderr, self.story(*said)
            done = attempt(*command, *shlex.split(re.search("--resync .*", done.stderr)[0]))
        source, replica = contents(self.db, self.by_root, self.plugin != "pgoutput"), replica_contents(path)
        # Without a snapshot it has only the rows that the stream showed, and an unlogged table shows none.
        if not options and any("SET LOGGED" in statement for statement in self.work.log):
            return
        assert replica == (source if options else with_rows(source, also=replica)), self.story(path.name, *said)
        self.work.log.append(f"-- applied to {path.name} after {len(said)} stops")

    def check_sql(self):
        done = attempt("dump", *self.source, "--format", "sql")
        if not done.returncode:
            done = subprocess.run([bindir() / "psql", "-X", "-q", "-v", "ON_ERROR_STOP=1", self.copy.conninfo],
                                  input=done.stdout, capture_output=True, text=True, env=environment())
        if done.returncode:
            assert self.may_stop, self.story(done.stderr)
            return
        # A table that was dropped with no pending change leaves no trace, and so stays in the copy.
        generated = self.plugin != "pgoutput"
        source = contents(self.db, False, generated)
        copy = {**contents(self.copy, True, generated), **contents(self.copy, False, generated)}
        assert {name: copy.get(name) for name in with_rows(source, also=copy)} == with_rows(source, also=copy), \
            self.story("SQL")

    def run(self):
        chance = self.work.chance
        self.check_replica(*self.replicas[0])
        for turn in range(chance.randint(1, 3), 0, -1):
            self.work.run(chance.choice([4, 10, 25]))
            for replica in self.replicas:
                if turn == 1 or chance.random() < 0.5:
                    self.check_replica(*replica)
        self.check_sql()


@seeds
@each_plugin
def test_harmless_ddl_stops_nothing(db, plugin, seed, tmp_path):
    Trial(db, plugin, seed, HARMLESS, tmp_path).run()


@seeds
@each_plugin
def test_any_ddl_gives_an_equal_copy_or_a_failure(db, plugin, seed, tmp_path):
    Trial(db, plugin, seed, HARMFUL + HARMLESS, tmp_path).run()
