"""A PostgreSQL server of the tests' own, on a private socket."""

import functools
import glob
import itertools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg2

from program import environment

PLUGINS = ["pgoutput", "test_decoding"]
SETTINGS = {
    "wal_level": "logical", "fsync": "off", "listen_addresses": "", "shared_buffers": "32MB",
    "max_prepared_transactions": 10, "max_replication_slots": 20, "max_wal_senders": 20, "autovacuum": "off",
}


def bindir():
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    found = os.environ.get("PG_BINDIR") or (initdb and os.path.dirname(initdb))
    assert found, "no PostgreSQL server is installed: run ./bootstrap test, or set PG_BINDIR"
    return Path(found)


@functools.cache
def major_version():
    return int(re.search(r"\d+", subprocess.check_output([bindir() / "postgres", "--version"], text=True))[0])


class Server:
    def __init__(self, programs=None, **settings):
        self.programs = Path(programs or bindir())
        self.directory = Path(tempfile.mkdtemp(prefix="cdcscope-test-"))
        self.data = self.directory / "data"
        self.log = self.directory / "log"
        self.host = str(self.directory)
        self.port = settings.get("port")
        self.names = itertools.count()
        self.owner = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self.owner:
            shutil.chown(self.directory, "nobody")
        self.tool("initdb", "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--locale=C", "-D", self.data)
        self.configure(**{**SETTINGS, "unix_socket_directories": self.host, **settings})
        self.start()
        self.version = int(Database(self, "postgres").value("SHOW server_version_num")) // 10000

    def tool(self, name, *arguments):
        done = subprocess.run([self.programs / name, *map(str, arguments)], cwd=self.directory, env=environment(),
                              capture_output=True, text=True, **self.owner)
        assert done.returncode == 0, done.stderr + (self.log.read_text() if self.log.exists() else "")

    def configure(self, **settings):
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self):
        self.tool("pg_ctl", "start", "-w", "-D", self.data, "-l", self.log)

    def stop(self, mode="fast", timeout=60):
        self.tool("pg_ctl", "stop", "-w", "-t", timeout, "-m", mode, "-D", self.data)

    def database(self, name):
        return Database(self, name)

    def create_database(self, options=""):
        name = f"db{next(self.names)}"
        Database(self, "postgres").sql(f"CREATE DATABASE {name} TEMPLATE template0 {options}")
        return Database(self, name)

    def destroy(self):
        if (self.data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.directory)


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.conninfo = f"host={server.host} user=postgres dbname={name}" + f" port={server.port}" * bool(server.port)
        self.connection = None

    def connect(self):
        connection = psycopg2.connect(self.conninfo, client_encoding="UTF8")
        connection.autocommit = True
        return connection

    def sql(self, *statements):
        """Runs each in a transaction of its own, and gives the rows of the last."""
        if not self.connection or self.connection.closed:
            self.connection = self.connect()
        with self.connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description is not None else None

    def value(self, query):
        return self.sql(query)[0][0]

    def psql(self, *arguments, input=b""):
        command = [bindir() / "psql", "-X", "-v", "ON_ERROR_STOP=1", self.conninfo, *map(str, arguments)]
        done = subprocess.run(command, input=input, capture_output=True, env=environment())
        assert done.returncode == 0, done.stderr
        return done.stdout

    def slot(self, plugin="pgoutput", name=None, publication="FOR ALL TABLES", two_phase=False):
        """Makes a slot, and for pgoutput a publication. Gives the arguments that name it."""
        name = name or f"{self.name}_{plugin}"
        if plugin == "pgoutput" and publication is not None and not self.sql("SELECT FROM pg_publication"):
            self.sql(f"CREATE PUBLICATION pub {publication}")
        self.sql(f"SELECT pg_create_logical_replication_slot('{name}', '{plugin}', false, {two_phase})")
        return ["-d", self.conninfo, "-S", name]

    def copies(self):
        return self.sql(f"SELECT slot_name FROM pg_replication_slots WHERE temporary AND database = '{self.name}'")
