"""Random DML mixed with DDL, run against a database as it is made up. The same seed gives the same work."""

import random

import psycopg2

SETUP = [
    "CREATE TYPE mood AS ENUM ('calm', 'glad')",
    "CREATE TABLE a (id int PRIMARY KEY, n int, note text, price numeric(8,2))",
    "CREATE TABLE b (id int PRIMARY KEY, n int, note text, price numeric(8,2))",
    "CREATE TABLE narrow (id int PRIMARY KEY, n int, m int, feeling mood)",
    "CREATE TABLE twins (id int NOT NULL, n int, note text)", "ALTER TABLE twins REPLICA IDENTITY FULL",
    "CREATE TABLE queue (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, n int)",
    "ALTER TABLE queue REPLICA IDENTITY FULL",
    "CREATE TABLE parts (id int PRIMARY KEY, n int, note text) PARTITION BY RANGE (id)",
    "CREATE TABLE low PARTITION OF parts FOR VALUES FROM (MINVALUE) TO (5)",
    "CREATE TABLE high PARTITION OF parts FOR VALUES FROM (5) TO (100)",
]
NAMES = ["n", "m", "note", "price", "x", "y"]
TYPES = ["int", "bigint", "text", "varchar(20)", "numeric(8,2)", "numeric(8,0)"]

# {t} and {u} are tables, {c} and {d} columns of {t}, {new} a name that {t} may have already.
HARMLESS = [
    "CREATE INDEX ON {t} ({c})", "ALTER TABLE {t} ADD {fresh} {type}", "ANALYZE {t}", "GRANT SELECT ON {t} TO PUBLIC",
    "REVOKE SELECT ON {t} FROM PUBLIC", "VACUUM FULL {t}", "GRANT UPDATE ({c}) ON {t} TO PUBLIC",
]
HARMFUL = [
    "ALTER TABLE {t} ADD {new} {type}", "ALTER TABLE {t} ADD {new} {type} DEFAULT '7'",
    "ALTER TABLE {t} ADD {new} {type} NOT NULL DEFAULT '7'; ALTER TABLE {t} ALTER {new} DROP DEFAULT",
    "ALTER TABLE {t} ADD {new} {type} DEFAULT '7'; ALTER TABLE {t} ALTER {new} DROP DEFAULT",
    "ALTER TABLE {t} ADD {new} serial", "ALTER TABLE {t} ADD {new} int GENERATED ALWAYS AS (id * 2) STORED",
    "ALTER TABLE {t} DROP {c}", "ALTER TABLE {t} DROP {c}, ADD {c} {type}", "ALTER TABLE {t} RENAME {c} TO {new}",
    "ALTER TABLE {t} RENAME {c} TO z; ALTER TABLE {t} RENAME {d} TO {c}; ALTER TABLE {t} RENAME z TO {d}",
    "ALTER TABLE {t} ALTER {c} TYPE {type}", "ALTER TABLE {t} ALTER {c} TYPE {same} USING {c} + 1",
    "ALTER TABLE {t} ALTER {c} TYPE {same} USING NULL", "ALTER TABLE {t} ALTER {c} TYPE {type} USING id",
    "ALTER TABLE {t} ALTER {c} SET DEFAULT '9'", "ALTER TABLE {t} ALTER {c} DROP DEFAULT",
    "ALTER TABLE {t} ALTER {c} SET NOT NULL",
    "DELETE FROM {t} p USING {t} q WHERE p.id = q.id AND p.ctid < q.ctid; ALTER TABLE {t} ADD PRIMARY KEY (id)",
    "ALTER TABLE {t} DROP CONSTRAINT {key}", "ALTER TABLE {t} DROP CONSTRAINT {key}, ADD PRIMARY KEY ({c})",
    "ALTER TABLE {t} REPLICA IDENTITY FULL", "ALTER TABLE {t} REPLICA IDENTITY DEFAULT",
    "ALTER TABLE {t} REPLICA IDENTITY NOTHING",
    "ALTER TABLE {t} ALTER {c} SET NOT NULL; CREATE UNIQUE INDEX {fresh} ON {t} ({c}); "
    "ALTER TABLE {t} REPLICA IDENTITY USING INDEX {fresh}",
    "ALTER TABLE {t} RENAME TO {fresh}",
    "ALTER TABLE {t} RENAME TO z; ALTER TABLE {u} RENAME TO {t}; ALTER TABLE z RENAME TO {u}",
    "DROP TABLE {t}", "CREATE TABLE {fresh} (id int PRIMARY KEY, n int, note text)",
    "CREATE TABLE z (LIKE {t} INCLUDING ALL); INSERT INTO z SELECT * FROM {t} WHERE id > 2; DROP TABLE {t}; "
    "ALTER TABLE z RENAME TO {t}",
    "ALTER TABLE {t} SET UNLOGGED", "ALTER TABLE {t} SET LOGGED", "ALTER TYPE mood RENAME VALUE 'glad' TO '{fresh}'",
    "ALTER TYPE mood ADD VALUE '{fresh}'", "TRUNCATE low", "DROP TABLE low", "ALTER TABLE parts DETACH PARTITION high",
    "ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (5) TO (100)",
    "CREATE TABLE {fresh} PARTITION OF parts DEFAULT", "VACUUM FULL {t}", "CLUSTER {t} USING {key}",
]


class Migrations:
    def __init__(self, seed, db, ddl):
        self.chance, self.db, self.ddl, self.log = random.Random(seed), db, ddl, []

    def attempt(self, *statements):
        """In one transaction, each under a savepoint or not. What the server refuses is left out."""
        script = ";".join(statements)
        try:
            self.db.sql(script)
            self.log.append(script)
        except psycopg2.Error:
            self.db.sql("ROLLBACK")

    def tables(self):
        return [name for name, in self.db.sql(
            "SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('r', 'p') "
            "AND NOT relispartition ORDER BY oid")] or ["none"]

    def columns(self, table):
        return dict(self.db.sql(
            "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
            f"WHERE attrelid = to_regclass('{table}') "
            "AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum")) or {"id": "integer"}

    def value(self, name, kind):
        roll = self.chance.random()
        if name == "id":
            return str(self.chance.randrange(10))
        if roll < 0.2:
            return "NULL"
        if kind == "mood":
            return self.chance.choice(["enum_first(NULL::mood)", "enum_last(NULL::mood)"])
        if kind == "text" and roll > 0.9:
            return "(SELECT string_agg(md5(g::text), '') FROM generate_series(1, 100) g)"  # stored out of line
        return f"'{self.chance.randrange(30)}.25'" if kind.startswith("numeric") else f"'{self.chance.randrange(30)}'"

    def dml(self, table, columns):
        chance, roll = self.chance, self.chance.random()
        one_row = f"WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM {table} OFFSET {chance.randrange(3)} LIMIT 1)"
        if roll < 0.45:
            row = f"({', '.join(self.value(*column) for column in columns.items())})"
            rows = ", ".join([row] * chance.choice([1, 1, 1, 2]))
            return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {rows}"
        if roll < 0.8:
            name = chance.choice(list(columns))
            return f"UPDATE {table} SET {name} = {self.value(name, columns[name])} {one_row}"
        if roll < 0.84:
            return f"UPDATE {table} SET id = id + 1"
        return f"DELETE FROM {table} {one_row}" if roll < 0.98 else f"TRUNCATE {table}"

    def statement(self, table, columns):
        chance = self.chance
        name = chance.choice(list(columns))
        key = self.db.sql(
            f"SELECT conname FROM pg_constraint WHERE conrelid = to_regclass('{table}') AND contype = 'p'")
        return chance.choice(self.ddl).format(
            t=table, u=chance.choice(self.tables()), c=name, d=chance.choice(list(columns)), same=columns[name],
            new=chance.choice(NAMES), fresh=f"f{chance.randrange(10 ** 6)}", type=chance.choice(TYPES),
            key=key[0][0] if key else "none")

    def fill(self, count):
        for _ in range(count):
            table = self.chance.choice(self.tables())
            self.attempt(self.dml(table, self.columns(table)))

    def migrate(self, table):
        """One piece of DDL: alone, or among changes to its table, or under a savepoint that may be rolled back."""
        chance, columns = self.chance, self.columns(table)
        statement, roll = self.statement(table, columns), chance.random()
        if roll < 0.5 or statement.startswith("VACUUM"):
            return self.attempt(statement)
        if roll > 0.75:
            statement = f"SAVEPOINT s; {statement}; {'RELEASE' if roll < 0.95 else 'ROLLBACK TO'} s"
        self.attempt("BEGIN", self.dml(table, columns), statement, self.dml(table, columns), "COMMIT")

    def run(self, steps):
        """Most of a run's work goes to one table, so that its pieces of DDL meet."""
        favourite = self.chance.randrange(10)
        for _ in range(steps):
            tables = self.tables()
            table = tables[favourite % len(tables)] if self.chance.random() < 0.7 else self.chance.choice(tables)
            if self.chance.random() < 0.2:
                self.migrate(table)
            else:
                self.attempt(self.dml(table, self.columns(table)))
