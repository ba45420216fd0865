"""What the tests of slots share: a real consumer, a link that can be cut, and ways to look at the server."""

import contextlib
import select
import socket
import subprocess
import threading

import pytest

from postgres import PLUGINS, bindir
from program import changes, environment, wait_until

each_plugin = pytest.mark.parametrize("plugin", PLUGINS)
ITEMS = "CREATE TABLE items (id integer PRIMARY KEY, note text)"


def lsn(text):
    high, low = text.split("/")
    return int(high, 16) << 32 | int(low, 16)


def ids(events):
    return [int((change["after"] or change["before"])["id"]) for change in changes(events)]


def insert(db, *numbers):
    """One transaction each."""
    db.sql(*(f"INSERT INTO items VALUES ({number})" for number in numbers))


def insert_backlog(db, transactions, rows, first=0):
    """From about 30,000 rows on, it is read by SQL calls rather than streamed."""
    db.sql(f"""DO $$ BEGIN FOR t IN {first}..{first + transactions - 1} LOOP
        INSERT INTO items SELECT n, 'row ' || n FROM generate_series(t * {rows} + 1, (t + 1) * {rows}) n; COMMIT;
        END LOOP; END $$""")


def slot_state(db, source, columns="confirmed_flush_lsn"):
    return db.sql(f"SELECT {columns} FROM pg_replication_slots WHERE slot_name = '{source[-1]}'")[0]


def walsenders(db):
    return [pid for pid, in db.sql(
        f"SELECT pid FROM pg_stat_activity WHERE backend_type = 'walsender' AND application_name = 'cdcscope' "
        f"AND datname = '{db.name}'")]


def wait_until_streaming(db, readers=1):
    """Until a cdcscope has told the server what it has read."""
    wait_until(lambda: readers <= len(db.sql(
        "SELECT FROM pg_stat_replication JOIN pg_stat_activity a USING (pid) "
        f"WHERE a.application_name = 'cdcscope' AND datname = '{db.name}' AND write_lsn IS NOT NULL")))


def follow(background, source, *options, **popen):
    return background("dump", *source, "--follow", "--format", "json", *options, **popen)


def restart(db, mode="fast"):
    db.server.stop(mode)
    db.connection.close()
    db.server.start()


def burn_wal(db, segments):
    """Moves on by whole segments. A slot's restart position can only stop where a checkpoint has been."""
    for _ in range(segments):
        db.sql("SELECT txid_current()", "SELECT pg_switch_wal()", "CHECKPOINT", "SELECT txid_current()", "CHECKPOINT")


@contextlib.contextmanager
def recvlogical(db, source, output, *options):
    """The slot's real consumer, which gives up at the first error."""
    process = subprocess.Popen(
        [bindir() / "pg_recvlogical", "-d", db.conninfo, "-S", source[-1], "--start", "--no-loop", "-F", "1",
         "-s", "1", "-f", output, *options], env=environment())
    try:
        wait_until(lambda: slot_state(db, source, "active")[0])
        yield process
    finally:
        process.kill()
        process.wait()


class Proxy:
    """Stands between cdcscope and a server's socket. While it is down, it refuses connections."""

    def __init__(self, directory, server):
        self.host, self.target = str(directory), f"{server.host}/.s.PGSQL.5432"
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(f"{self.host}/.s.PGSQL.5432")
        self.listener.listen()
        self.peers = {}
        self.down = self.closed = False
        self.refused = 0
        self.budget = None  # bytes from the server until every link is cut, once
        self.frozen = set()  # links that pass nothing, not even their end
        self.catalog_delay = 0  # seconds for each query about a table
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def freeze(self):
        self.frozen = set(self.peers.copy())

    def cut(self, *ends):
        for end in ends:
            self.peers.pop(end, None)
            end.close()

    def accept(self):
        client, _ = self.listener.accept()
        if self.down:
            self.refused += 1
            return client.close()
        upstream = socket.socket(socket.AF_UNIX)
        upstream.connect(self.target)
        self.peers.update({client: upstream, upstream: client})

    def relay(self, end):
        with contextlib.suppress(OSError):
            if data := end.recv(16384):
                if self.catalog_delay and b"pg_attribute" in data and b"inventory" not in data:
                    return threading.Timer(self.catalog_delay, self.peers[end].sendall, [data]).start()
                self.peers[end].sendall(data)
                if self.budget is not None:
                    self.budget -= len(data)
                return
        self.cut(end, self.peers[end])

    def serve(self):
        while not self.closed:
            spent = self.budget is not None and self.budget < 0
            if self.down or spent:
                self.cut(*self.peers)
            if spent:
                self.budget = None
            # A send that blocked would stop the other links too, and cdcscope may be waiting on one of those.
            takers = select.select([], list(self.peers), [], 0)[1]
            sources = {self.peers[taker] for taker in takers} - self.frozen
            for end in select.select([self.listener, *sources], [], [], 0.005)[0]:
                if end is self.listener:
                    self.accept()
                elif end in self.peers and end not in self.frozen:
                    self.relay(end)
        self.cut(self.listener, *self.peers)

    def close(self):
        self.closed = True
        self.thread.join()


PGOUTPUT = ["proto_version=1", "publication_names=pub", "messages=true"]


def received(db, source, *options):
    """Consumes the slot with pg_recvlogical."""
    named = dict(option.split("=") for option in [*PGOUTPUT * source[-1].endswith("pgoutput"), *options])
    command = [bindir() / "pg_recvlogical", "-d", db.conninfo, "-S", source[-1], "--start", "--no-loop", "-f", "-",
               "-E", db.value("SELECT pg_current_wal_lsn()"), *(f"-o{name}={value}" for name, value in named.items())]
    # Without this, test_decoding can crash PostgreSQL 18.
    spills = db.server.version >= 18 and source[-1].endswith("test_decoding") and "stream-changes" not in named
    env = environment(PGTZ="UTC", PGOPTIONS="-c debug_logical_replication_streaming=immediate" * spills)
    return subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout
