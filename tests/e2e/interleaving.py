"""Random writers whose transactions overlap, with savepoints, rollbacks, prepares and DDL."""

import random


class Session:
    """Writes to a table of its own, and to its own rows of a shared one, so that it never waits."""

    def __init__(self, db, number, chance, is_hard):
        self.is_hard = is_hard
        self.db, self.number, self.chance = db.server.database(db.name), number, chance
        self.savepoints, self.is_open, self.gid, self.last = 0, False, None, number * 10 ** 6
        self.db.sql(f"CREATE TABLE own{number} (id int PRIMARY KEY, note text)")

    def insert(self, table):
        first = self.last + 1
        self.last += self.chance.choice([1, 3, 40, 300])
        return f"INSERT INTO {table} (id, note) SELECT g, repeat('x', 200) FROM generate_series({first}, {self.last}) g"

    def hard_writes(self, table):
        """What blocks alone cannot tell right: a message in a savepoint, and a key that only the catalog knows."""
        fresh = f"fresh{self.chance.randrange(10 ** 9)}"
        return [f"SELECT pg_logical_emit_message(true, 'p', '{self.chance.random()}'); {self.insert(table)}",
                f"CREATE TABLE {fresh} (id int PRIMARY KEY, note text); ALTER TABLE {fresh} REPLICA IDENTITY FULL;"
                + self.insert(fresh),
                self.insert(table).replace("repeat('x', 200)", "CASE WHEN g % 50 = 0 THEN (SELECT string_agg("
                                           "md5(n::text || g), '') FROM generate_series(1, 300) n) END")]

    def write(self):
        chance, own = self.chance, f"own{self.number}"
        table = chance.choice(["items", own])
        mine = f"id BETWEEN {max(self.last - 400, self.number * 10 ** 6)} AND {self.last} AND id % 3 = 0"
        return chance.choice([self.insert(table)] * 5 + [
            *(self.hard_writes(table) if self.is_hard else []),
            f"UPDATE {table} SET note = '{chance.random()}' WHERE {mine}", f"DELETE FROM {table} WHERE {mine}",
            chance.choice([f"TRUNCATE {own}", f"ALTER TABLE {own} ADD c{chance.randrange(10 ** 9)} int"]),
            f"{self.insert(table)}; SELECT pg_logical_emit_message(true, 'p', '{chance.random()}')"
            if self.savepoints == 0 else "SELECT pg_logical_emit_message(false, 'lone', 'x')"])

    def end(self):
        self.is_open, self.savepoints = False, 0
        gid = f"'it''s {self.db.name} {self.last}'"
        statement = self.chance.choice(["COMMIT", "COMMIT", "ROLLBACK", *[f"PREPARE TRANSACTION {gid}"] * 2])
        self.gid = gid if gid in statement else None
        return statement

    def statement(self, is_last):
        roll = self.chance.random()
        if self.gid:
            gid, self.gid = self.gid, None
            return f"{'COMMIT' if roll < 0.7 else 'ROLLBACK'} PREPARED {gid}"
        if not self.is_open:
            self.is_open = True
            return f"BEGIN; {self.insert('items')}"
        if is_last or roll < 0.1:
            return self.end()
        if roll < 0.3:
            self.savepoints += 1
            return f"SAVEPOINT s{self.savepoints}"
        if roll < 0.5 and self.savepoints:
            name = self.chance.randint(1, self.savepoints)
            self.savepoints = name - (roll < 0.37)
            return f"{'RELEASE' if roll < 0.37 else 'ROLLBACK TO'} s{name}"
        return self.write()


def interleave(db, seed, is_hard=False, between=lambda chance: None):
    """Yields once the tables are there, and again when the work is done."""
    chance = random.Random(seed)
    sessions = [Session(db, number, chance, is_hard) for number in range(1, 4)]
    yield
    for _ in range(150):
        session = chance.choice(sessions)
        session.db.sql(session.statement(is_last=False))
        between(chance)
    for session in sessions:
        while session.is_open or session.gid:
            session.db.sql(session.statement(is_last=True))
        session.db.connection.close()
    db.sql("INSERT INTO items VALUES (0)")
    yield
