"""The backlogs and the live traffic that are measured."""

import sqlite3
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from measure import Command
from postgres import PLUGINS, Database, Server, bindir
from program import environment, run

ORDERS = """CREATE TABLE orders (
    id bigint PRIMARY KEY, customer text, status text, amount numeric(10, 2), placed timestamptz DEFAULT now())"""
DOCUMENTS = "CREATE TABLE documents (id bigint PRIMARY KEY, title text, body jsonb)"


@dataclass
class Slot:
    db: Database
    plugin: str

    @property
    def name(self) -> str:
        return f"{self.db.name}_{self.plugin}"

    @property
    def arguments(self) -> list[str]:
        return ["-d", self.db.conninfo, "-S", self.name]


@dataclass
class Workload:
    title: str
    transactions: int
    rows: int  # changed by each transaction
    prepare: Callable[[Database], object]
    body: str  # of transaction number t, in PL/pgSQL

    @property
    def changes(self) -> int:
        return self.transactions * self.rows


def pgbench(db: Database, *options: object) -> Command:
    return [bindir() / "pgbench", *map(str, options), db.conninfo]


def prepare_pgbench(db: Database) -> None:
    subprocess.run(pgbench(db, "-i", "-s", 4), env=environment(), check=True, capture_output=True)


@contextmanager
def steady_inserts(db: Database, rate: int) -> Iterator[Command]:
    """Adds rows to `orders` in the order of their keys, one a transaction, until it is stopped."""
    db.sql("CREATE SEQUENCE IF NOT EXISTS ids")
    with tempfile.NamedTemporaryFile("w", prefix="cdcscope-bench-") as script:
        print("INSERT INTO orders VALUES (nextval('ids'), 'customer', 'new', 9.90)", file=script, flush=True)
        yield pgbench(db, "-n", "-f", script.name, "-R", rate, "-T", 3600)


def consume(db: Database) -> None:
    db.sql("SELECT pg_replication_slot_advance(slot_name, pg_current_wal_flush_lsn()) "
           "FROM pg_replication_slots WHERE NOT temporary")


def orders(transactions: int, rows: int) -> Workload:
    where = "one transaction" if transactions == 1 else f"{transactions:,} transactions"
    return Workload(f"{transactions * rows:,} inserts in {where}", transactions, rows, lambda db: db.sql(ORDERS), f"""
        INSERT INTO orders SELECT n, 'customer ' || n % 5000, 'new', n % 100000 / 100.0
        FROM generate_series(t * {rows} + 1, (t + 1) * {rows}) n;""")


def small_transactions(count: int) -> Workload:
    return Workload(f"{count:,} pgbench-style transactions", count, 4, prepare_pgbench, """
        UPDATE pgbench_accounts SET abalance = abalance + 7 WHERE aid = t::bigint * 7919 % 400000 + 1;
        UPDATE pgbench_tellers SET tbalance = tbalance + 7 WHERE tid = t % 40 + 1;
        UPDATE pgbench_branches SET bbalance = bbalance + 7 WHERE bid = t % 4 + 1;
        INSERT INTO pgbench_history VALUES (t % 40 + 1, t % 4 + 1, t, 7, now());""")


def wide_rows(transactions: int) -> Workload:
    title = f"{transactions * 10:,} rows of 20 kB TOASTed JSON"
    return Workload(title, transactions, 10, lambda db: db.sql(DOCUMENTS), """
        INSERT INTO documents SELECT n, 'document ' || n, body FROM generate_series(t * 10 + 1, t * 10 + 10) n,
        (SELECT jsonb_object_agg('field_' || f, md5(t || '.' || f)) FROM generate_series(1, 410) f) AS made (body);""")


def scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def backlogs(scale: float) -> dict[str, Workload]:
    return {
        "inserts": orders(scaled(10_000, scale), 100),
        "large": orders(1, scaled(1_000_000, scale)),
        "small": small_transactions(scaled(200_000, scale)),
        "wide": wide_rows(scaled(1_000, scale)),
        "huge": orders(scaled(100_000, scale), 100),
    }


@contextmanager
def database(server: Server, prepare: Callable[[Database], object]) -> Iterator[Database]:
    """A database with an empty slot for each plugin. It is dropped afterwards, which frees its WAL."""
    db = server.create_database()
    prepare(db)
    for plugin in PLUGINS:
        db.slot(plugin)
    yield db
    db.connection.close()
    Database(server, "postgres").sql(f"DROP DATABASE {db.name}")


@contextmanager
def backlog(server: Server, workload: Workload) -> Iterator[Database]:
    with database(server, workload.prepare) as db:
        db.sql(f"DO $$ BEGIN FOR t IN 0..{workload.transactions - 1} LOOP {workload.body} COMMIT; END LOOP; END $$",
               "CHECKPOINT")
        subprocess.run(["sync", "-f", server.data], check=True)
        yield db


def write_changelog(path: Path, rows: int) -> None:
    """Inserts, and an update for every fourth, logged by the triggers of `cdcscope track`."""
    with closing(sqlite3.connect(path)) as file:
        file.execute("CREATE TABLE orders (id INTEGER PRIMARY KEY, customer TEXT, status TEXT, amount REAL)")
        run("track", path)
        file.executescript(f"""
            WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {rows - rows // 5})
            INSERT INTO orders SELECT n, 'customer ' || (n % 5000), 'new', n % 100000 / 100.0 FROM numbers;
            UPDATE orders SET status = 'paid' WHERE id <= {rows // 5}""")
