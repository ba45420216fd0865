"""Watching a SQLite database, and holding what is shown against the writer's own states."""

import collections
import random
import sqlite3

from program import changes, wait_until


def connect(path):
    """A writer with no busy timeout, which any lock of ours would fail."""
    connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    connection.execute("PRAGMA synchronous = OFF")
    connection.create_function("shout", 1, str, deterministic=True)
    connection.create_collation("backwards", lambda a, b: (a < b) - (a > b))
    return connection


def watch(background, path, *options, **popen):
    watcher = background("dump", path, "--follow", "--format", "json", *options, **popen)
    wait_until(lambda: "from now on" in watcher.stderr(), watcher.stderr)
    return watcher


def groups(events):
    """Each BEGIN with the events up to its COMMIT."""
    whole = []
    for event in events:
        if event["type"] == "begin":
            group = event, []
        elif event["type"] == "commit":
            whole.append(group)
        else:
            group[1].append(event)
    return whole


def wait_for_groups(watcher, count):
    wait_until(lambda: len(groups(watcher.events())) >= count, lambda: (watcher.stderr(), watcher.events()[-5:]))
    return groups(watcher.events())


def spelled(value):
    """So that 1, 1.0 and '1' differ."""
    if isinstance(value, bytes):
        return repr({"hex": value.hex().upper()})
    return repr(value + 0.0 if isinstance(value, float) else value)


def stored_columns(connection, table):
    return [name for name, in connection.execute("SELECT name FROM pragma_table_xinfo(?) WHERE hidden <> 2", [table])]


def state_of(connection):
    state = {}
    listing = ("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table' "
               "AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'cdcscope_*'")
    for table, in connection.execute(listing).fetchall():
        columns = stored_columns(connection, table)
        names = ", ".join(f'"{column}"' for column in columns)
        rows = connection.execute(f'SELECT {names} FROM "{table}"')
        state[table] = columns, [dict(zip(columns, map(spelled, row))) for row in rows]
    return state


def bag(rows, columns):
    return collections.Counter(tuple(row[column] for column in columns) for row in rows)


def contents(state):
    return {table: (sorted(columns), bag(rows, sorted(columns))) for table, (columns, rows) in state.items()}


def check_group(events, before, after):
    """The events must lead from the one state to the other. What a new column holds in old rows is not shown."""
    tables = dict(before)
    for event in events:
        if event["type"] == "schema" and any("name" not in change for change in event["changes"]):
            old, new = (event["definitions"][side] for side in ("before", "after"))
            rows = tables.pop(old["table"])[1] if old["columns"] else []
            kept = [column["name"] for column in old["columns"] or new["columns"]]
            if new["columns"]:
                assert [column["name"] for column in new["columns"]] == after[new["table"]][0]
                tables[new["table"]] = [column for column in after[new["table"]][0] if column in kept], rows
    assert tables.keys() == after.keys()
    bags = {table: bag(rows, columns) for table, (columns, rows) in tables.items()}
    for change in changes(events):
        assert repr(change["before"]) != repr(change["after"])
        for image, step in (change["before"], -1), (change["after"], 1):
            if image is not None:
                row = tuple(repr(image[column]) for column in tables[change["table"]][0])
                bags[change["table"]][row] += step
                assert bags[change["table"]][row] >= 0, change
    for table, (columns, _) in tables.items():
        expected = bag(after[table][1], columns)
        assert +bags[table] == expected, (table, columns, bags[table] - expected, expected - bags[table])


SHAPES = [
    "(id INTEGER PRIMARY KEY, a, b TEXT, c REAL)",
    "(id INTEGER PRIMARY KEY AUTOINCREMENT, a UNIQUE, b BLOB, c NUMERIC)",
    "(a, id INT, b, c REAL, PRIMARY KEY (c DESC, id)) WITHOUT ROWID",
    "(id, a, b TEXT COLLATE backwards, c)",
    "(id TEXT PRIMARY KEY, a, b, c)",
    "(id INTEGER PRIMARY KEY DESC, a, b, c)",
    "(b TEXT COLLATE NOCASE PRIMARY KEY, id, a, c) WITHOUT ROWID",
    "(id INTEGER PRIMARY KEY, v AS (typeof(a)), a, s AS (shout(id)) STORED, b, c CHECK (shout(c) <> 'x'))",
    "(id INT PRIMARY KEY, a ANY, b ANY, c ANY) STRICT",
]
DEFAULTS = ["", "DEFAULT 5", "REAL DEFAULT 5", "TEXT DEFAULT 1.50", "DEFAULT 'it''s'", "DEFAULT x'00ff'",
            "INT DEFAULT '7'", "DEFAULT -0.25", "DEFAULT TRUE", "DEFAULT (3)"]


class Workload:
    """Random commits from several connections. Each sets a clock, by which its state is found again."""

    def __init__(self, path, seed, journal):
        self.path, self.rng, self.names = path, random.Random(seed), 0
        first = connect(path)
        first.executescript(f"""
            PRAGMA page_size = {512 << seed // 2 % 8};
            PRAGMA encoding = '{self.rng.choice(["UTF-8", "UTF-8", "UTF-16le", "UTF-16be"])}';
            PRAGMA auto_vacuum = {self.rng.randrange(3)}; PRAGMA journal_mode = {journal};
            CREATE TABLE clock (tick); INSERT INTO clock VALUES (0)""")
        first.close()
        self.journal = journal
        self.writers = [self.open_writer() for _ in range(self.rng.randint(1, 3))]
        for _ in range(3):
            self.create(self.writers[0])
        for _ in range(20):
            self.attempt(self.write, self.writers[0])
        self.states = [state_of(self.writers[0])]

    def open_writer(self):
        writer = connect(self.path)
        writer.executescript(f"""PRAGMA journal_mode = {self.journal}; PRAGMA cache_size = {self.rng.choice([5, 2000])};
            PRAGMA wal_autocheckpoint = 1000; PRAGMA secure_delete = {self.rng.randrange(2)}""")
        return writer

    def name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def value(self):
        rng = self.rng
        size = rng.choice([0, 3, 3, 40, 40, 600, 5000, 5000, 90000 if rng.random() < 0.1 else 9])
        return rng.choice([None, 0, 1, 1.0, -7, 2 ** 63 - 1, -2 ** 63, rng.getrandbits(rng.randint(1, 63)), 0.1 + 0.2,
                           rng.uniform(-1, 1) * 10 ** rng.randint(-30, 30), float("inf"), "1", "a\0b", "é\"\\\n🙂",
                           rng.randbytes(size), rng.randbytes(size).hex(), "y" * size])

    def table(self, writer):
        listing = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 't*' ORDER BY 1"
        return self.rng.choice(writer.execute(listing).fetchall())[0]

    def create(self, writer):
        writer.execute(f"CREATE TABLE {self.name('t')} {self.rng.choice(SHAPES)}")

    def write(self, writer):
        rng, table = self.rng, self.table(writer)
        key, kind = rng.randrange(60), rng.randrange(9)
        if kind < 4:
            writer.executemany(f"REPLACE INTO {table} (id, a, b, c) VALUES (?, ?, ?, ?)",
                               [(rng.randrange(60), self.value(), self.value(), rng.choice([1, 2.5, 3]))
                                for _ in range(rng.choice([1, 1, 2, 30]))])
        elif kind == 4:
            writer.execute(f"UPDATE OR REPLACE {table} SET {rng.choice('abc')} = ? WHERE id BETWEEN ? AND ?",
                           [self.value(), key, key + rng.choice([0, 0, 20])])
        elif kind == 5:
            writer.execute(f"UPDATE OR REPLACE {table} SET id = ? WHERE id = ?", [rng.randrange(60), key])
        elif kind == 6:
            writer.execute(f"DELETE FROM {table}" + rng.choice(["", *[f" WHERE id % 7 = {key % 7}"] * 5]))
        elif kind == 7:
            writer.execute(f"UPDATE {table} SET b = substr(b, 1, length(b) - 1) || 'z' WHERE b GLOB 'yy*'")
        else:
            writer.execute("SAVEPOINT inner")
            self.attempt(self.write, writer)
            writer.execute(rng.choice(["ROLLBACK TO inner", "RELEASE inner"]))

    def migrate(self, writer):
        rng, table = self.rng, self.table(writer)
        extras = [column for column in stored_columns(writer, table) if column.startswith("x")]
        kind = rng.randrange(8)
        if kind == 0:
            self.create(writer)
        elif kind == 1:
            writer.execute(f"DROP TABLE {table}")
            self.create(writer)
        elif kind == 2:
            writer.execute(f"ALTER TABLE {table} RENAME TO {self.name('t')}")
        elif kind == 3 and extras:
            writer.execute(f"ALTER TABLE {table} DROP {rng.choice(extras)}")
        elif kind == 4 and extras:
            writer.execute(f"ALTER TABLE {table} RENAME {rng.choice(extras)} TO {self.name('x')}")
        elif kind == 5:
            writer.execute(f"CREATE INDEX {self.name('i')} ON {table} (a, c)")
        elif kind == 6:
            for statement in (f"CREATE TABLE rebuilt {rng.choice(SHAPES)}",
                              f"INSERT OR IGNORE INTO rebuilt (id, a, b, c) SELECT id, a, b, c FROM {table}",
                              f"DROP TABLE {table}", f"ALTER TABLE rebuilt RENAME TO {table}"):
                writer.execute(statement)
        else:
            writer.execute(f"ALTER TABLE {table} ADD {self.name('x')} {rng.choice(DEFAULTS)}")

    def attempt(self, step, writer):
        writer.execute("SAVEPOINT attempt")
        try:
            step(writer)
        except sqlite3.DatabaseError as error:
            assert "locked" not in str(error) and "malformed" not in str(error)
            writer.execute("ROLLBACK TO attempt")
        writer.execute("RELEASE attempt")

    def step(self):
        rng = self.rng
        index = rng.randrange(len(self.writers))
        writer, luck = self.writers[index], rng.random()
        if luck < 0.04:
            writer.execute("VACUUM")
        elif luck < 0.07:
            writer.executescript(rng.choice(["PRAGMA incremental_vacuum", "ANALYZE", "PRAGMA wal_checkpoint"]))
        elif luck < 0.10:
            writer.close()
            self.writers[index] = self.open_writer()
        else:
            writer.execute("BEGIN")
            for _ in range(rng.choice([1, 1, 2, 5])):
                self.attempt(self.migrate if rng.random() < 0.12 else self.write, writer)
            if luck < 0.17:
                writer.execute("ROLLBACK")
                return
            writer.execute("UPDATE clock SET tick = tick + 1")
            writer.execute("COMMIT")
            self.states.append(state_of(writer))

    def close(self):
        for writer in self.writers:
            writer.close()
