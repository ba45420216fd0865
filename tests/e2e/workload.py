"""Random tables and statements. The same seed gives the same ones."""

import random

PIECES = ["'", '"', "\\", " ", "\n", "\r\n", "\t", "null", "]:", "[text]:", " new-tuple: ", ": INSERT: ", "%", "x",
          "Ёж", "漢字", "🦉", "\x1b[2J", "\u202e", "--", ";", "$$", ":name", "unchanged-toast-datum", "B'", ","]
TYPES = {
    "smallint": ["-32768", "0", "7"], "bigint": ["9223372036854775807", "-1"], "oid": ["4294967295", "0"],
    "numeric": ["1.0", "1.00", "NaN", "-Infinity", "1e-40", "1" * 60], "numeric(10,2)": ["1500", "-0.5"],
    "real": ["-0", "0", "NaN", "1e38"], "double precision": ["0.1", "5e-324", "Infinity"], "money": ["-12.30", "5"],
    "boolean": ["t", "f"], "bit(4)": ["0011", "1111"], "varbit": ["", "101"], '"char"': ["a", "'", ""],
    "char(5)": ["", "a", "a b"], "bytea": ["\\x", "\\x00ff27"], "date": ["0044-03-15 BC", "infinity", "2020-02-29"],
    "timestamptz": ["2020-01-01 00:00+05:30", "-infinity"], "interval": ["-1 mon 2 days", "24:00", "1 day"],
    "timetz": ["24:00+14", "01:02:03.000004-08"], "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
    "json": ['{"a":  1e2, "a": null}', "null"], "jsonb": ['["it\'s", 1.10]', '"\\n"'], "inet": ["::1", "10.0.0.0/8"],
    "integer[]": ["{}", "{{1,NULL},{3,4}}", "[0:1]={5,6}"], "text[]": ['{"a b","\'",NULL,"null"}'],
    "point": ["(1,2)", "(0.1,-0)"], "int4range": ["empty", "[1,)"], "tsvector": ["it''s:1 a", ""],
    "mood": ["calm", "it's ]: odd"], '"ty]:\'p""e"': ["(,)", '(1,"a b")'], "flag": ["t", "f"],
    "text": None, "varchar": None,
}
IDENTITIES = ["default", "index", "full", "full without a key"]


def name(text):
    return '"' + text.replace('"', '""') + '"'


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


class Table:
    def __init__(self, chance, number, identity):
        self.chance, self.identity = chance, identity
        self.name = f"t{number}{self.text(2)}"
        self.columns = {f"c{n}{self.text(2)}": chance.choice(list(TYPES)) for n in range(chance.randint(0, 8))}
        self.columns["body"] = "text"
        self.key = ["id", "part"][:chance.randint(1, 2)]
        self.live = []

    def text(self, most):
        return "".join(self.chance.choices(PIECES, k=self.chance.randint(0, most)))

    def value(self, column):
        roll, samples = self.chance.random(), TYPES[self.columns[column]]
        if roll < 0.2:
            return "NULL"
        if column == "body" and roll < 0.6:
            return literal(self.text(3) + self.chance.randbytes(1500).hex())  # stored out of line
        return literal(self.chance.choice(samples) if samples else self.text(5))

    def definition(self):
        table, key = name(self.name), ", ".join(self.key)
        columns = ", ".join(f"{name(column)} {kind}" for column, kind in self.columns.items())
        return [f"CREATE TABLE {table} (id integer NOT NULL, {columns}, part text NOT NULL DEFAULT 'it''s')", {
            "default": f"ALTER TABLE {table} ADD PRIMARY KEY ({key})",
            "index": f"CREATE UNIQUE INDEX {name('i' + self.name)} ON {table} ({key}); "
                     f"ALTER TABLE {table} REPLICA IDENTITY USING INDEX {name('i' + self.name)}",
            "full": f"ALTER TABLE {table} ADD PRIMARY KEY ({key}), REPLICA IDENTITY FULL",
            "full without a key": f"ALTER TABLE {table} REPLICA IDENTITY FULL"}[self.identity]]

    def statement(self):
        chance, table = self.chance, name(self.name)
        free, roll = chance.choice([n for n in range(12) if n not in self.live]), chance.random()
        if not self.live or (roll < 0.3 and len(self.live) < 10):
            copies = chance.randint(1, 2) if self.identity == "full without a key" else 1
            self.live += [free] * copies
            row = f"({free}, {', '.join(map(self.value, self.columns))})"
            return f"INSERT INTO {table} VALUES {', '.join([row] * copies)}"
        if roll > 0.99:
            self.live.clear()
            return f"TRUNCATE {table}"
        old = self.live.pop(chance.randrange(len(self.live)))
        one_row = f"WHERE ctid = (SELECT min(ctid) FROM {table} WHERE id = {old})"
        if roll > 0.85:
            return f"DELETE FROM {table} {one_row}"
        self.live.append(free if roll > 0.7 else old)
        assigned = "".join(f", {name(c)} = {self.value(c)}" for c in self.columns if chance.random() < 0.3)
        return f"UPDATE {table} SET id = {self.live[-1]}{assigned} {one_row}"

    def contents(self, db):
        """Each value in its type's output form."""
        columns = ["id", *self.columns, "part"]
        values = ", ".join(f"CASE WHEN num_nulls({name(c)}) = 0 THEN concat({name(c)}) END" for c in columns)
        rows = db.sql("SET TimeZone = UTC", f"SELECT {values} FROM {name(self.name)}")
        return in_order([dict(zip(columns, row)) for row in rows])


def in_order(rows):
    return sorted(rows, key=lambda row: repr(sorted(row.items())))


class Workload:
    def __init__(self, seed, identities=IDENTITIES):
        self.chance = random.Random(seed)
        self.tables = [Table(self.chance, number, identity) for number, identity in enumerate(identities * 2)]
        self.setup = ["CREATE TYPE mood AS ENUM ('calm', 'it''s ]: odd')", "CREATE DOMAIN flag AS boolean",
                      'CREATE TYPE "ty]:\'p""e" AS (n integer, t text)',
                      *(statement for table in self.tables for statement in table.definition())]

    def transactions(self, count):
        return [";".join(self.chance.choice(self.tables).statement() for _ in range(self.chance.randint(1, 6)))
                for _ in range(count)]
