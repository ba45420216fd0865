"""Random DDL that is valid in its order, with the schema event that each statement must give."""

import itertools
import random

SETUP = ["CREATE SCHEMA annex", "CREATE PUBLICATION side",
         "CREATE TABLE anchor (id integer PRIMARY KEY)",
         "CREATE TABLE parted (id integer PRIMARY KEY) PARTITION BY LIST (id)", "CREATE TYPE mood AS ENUM ('fine')"]


class Table:
    def __init__(self, name):
        self.schema, self.name = "public", name
        self.columns = {}  # name: a set of what it has
        self.is_full = self.is_listed = False

    def __str__(self):
        return f"{self.schema}.{self.name}"


class Migrator:
    """Each step is (statement, the object's new name, the kinds of change)."""

    def __init__(self, seed, version):
        self.random, self.version = random.Random(seed), version
        self.names = itertools.count(1)
        self.tables, self.partitions = [], {}

    def step(self):
        while True:
            table = self.random.choice(self.tables) if self.tables else None
            make = self.random.choice([self.create, self.label, self.partition]
                                      + [self.table_step, self.column_step, self.column_step] * 3 * bool(table))
            if made := make(table):
                return made

    def name(self, letter):
        return f"{letter}{next(self.names)}"

    def create(self, _):
        table = Table(self.name("t"))
        self.tables.append(table)
        return f"CREATE TABLE {table} (id serial PRIMARY KEY)", table.name, ["create_table"]

    def label(self, _):
        return f"ALTER TYPE mood ADD VALUE '{self.name('l')}'", "mood", ["add_label"]

    def partition(self, _):
        if not self.partitions or self.random.random() < 0.3:
            name = self.name("p")
            self.partitions[name] = True
            return f"CREATE TABLE {name} PARTITION OF parted FOR VALUES IN ({name[1:]})", name, ["create_table"]
        name = self.random.choice(list(self.partitions))
        self.partitions[name] ^= True
        if self.partitions[name]:
            return f"ALTER TABLE parted ATTACH PARTITION {name} FOR VALUES IN ({name[1:]})", name, ["attach_partition"]
        return f"ALTER TABLE parted DETACH PARTITION {name}", name, ["detach_partition"]

    def table_step(self, table):
        start = f"ALTER TABLE {table}"
        choice = self.random.choice(["drop", "rename", "move", "identity", "publish", "add", "add", "add"])
        if choice == "drop":
            self.tables.remove(table)
            return f"DROP TABLE {table}", table.name, ["drop_table"]
        if choice == "rename":
            table.name = self.name("t")
            return f"{start} RENAME TO {table.name}", table.name, ["rename_table"]
        if choice == "move":
            table.schema = "annex" if table.schema == "public" else "public"
            return f"{start} SET SCHEMA {table.schema}", table.name, ["rename_table"]
        if choice == "identity":
            table.is_full ^= True
            identity = "FULL" if table.is_full else "DEFAULT"
            return f"{start} REPLICA IDENTITY {identity}", table.name, ["replica_identity"]
        if choice == "publish":
            table.is_listed ^= True
            rest = " WHERE (id > 0)" * (table.is_listed and self.version >= 15 and self.random.random() < 0.5)
            return (f"ALTER PUBLICATION side {'ADD' if table.is_listed else 'DROP'} TABLE {table}{rest}", table.name,
                    ["publish" if table.is_listed else "unpublish"])
        column = self.name("c")
        table.columns[column] = set()
        return f"{start} ADD {column} integer", table.name, ["add_column"]

    def column_step(self, table):
        if not table.columns:
            return None
        column = self.random.choice(list(table.columns))
        has, start = table.columns[column], f"ALTER TABLE {table}"
        choice = self.random.choice(["drop", "rename", "type", "default", "null", "check", "unique", "foreign",
                                     "index"])
        if choice in ("drop", "rename", "type") and has - {"wide"}:
            return None
        if choice == "drop":
            del table.columns[column]
            return f"{start} DROP {column}", table.name, ["drop_column"]
        if choice == "rename":
            table.columns[name := self.name("c")] = table.columns.pop(column)
            return f"{start} RENAME {column} TO {name}", table.name, ["rename_column"]
        has ^= {"wide" if choice == "type" else choice}
        if choice == "type":
            return f"{start} ALTER {column} TYPE {'bigint' if 'wide' in has else 'integer'}", table.name, ["alter_type"]
        verb, rule = "SET" if choice in has else "DROP", f"{column}_{choice}"
        if choice == "default":
            value = " 7" * (choice in has)
            return f"{start} ALTER {column} {verb} DEFAULT{value}", table.name, [f"{verb.lower()}_default"]
        if choice == "null":
            return f"{start} ALTER {column} {verb} NOT NULL", table.name, [f"{verb.lower()}_not_null"]
        if choice == "index":
            sql = f"CREATE INDEX {rule} ON {table} ({column})" if choice in has else f"DROP INDEX {table.schema}.{rule}"
            return sql, table.name, ["add_index" if choice in has else "drop_index"]
        if choice not in has:
            return f"{start} DROP CONSTRAINT {rule}", table.name, ["drop_constraint"]
        text = {"check": f"CHECK ({column} > 0)", "unique": f"UNIQUE ({column})",
                "foreign": f"FOREIGN KEY ({column}) REFERENCES anchor"}[choice]
        return f"{start} ADD CONSTRAINT {rule} {text}", table.name, ["add_constraint"]
