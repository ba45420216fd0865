"""SQLite databases of the tests' own, written through the sqlite3 shell."""

import contextlib
import sqlite3
import subprocess

from program import run

PRODUCTS = """
CREATE TABLE produk (id INTEGER PRIMARY KEY, nama TEXT NOT NULL, harga INTEGER NOT NULL);
CREATE TABLE produk_changelog (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, op TEXT NOT NULL, sebelum TEXT, sesudah TEXT, dipakai INTEGER DEFAULT 0);
""" + "".join(
    f"CREATE TRIGGER log_{op} AFTER {event} ON produk BEGIN "
    f"INSERT INTO produk_changelog (op, sebelum, sesudah) VALUES ('{op}', {before}, {after}); END;"
    for old, new in [[f"json_object('id', {row}.id, 'nama', {row}.nama, 'harga', {row}.harga)"
                      for row in ("old", "new")]]
    for op, event, before, after in [("c", "INSERT", "NULL", new), ("u", "UPDATE", old, new),
                                     ("d", "DELETE", old, "NULL")])
FOUR_EVENTS = """
INSERT INTO produk VALUES (1, 'Keyboard Mekanik', 750000), (2, 'Mouse Gaming', 350000);
UPDATE produk SET harga = 690000 WHERE id = 1;
DELETE FROM produk WHERE id = 2;
"""


def shell(path, script):
    done = subprocess.run(["sqlite3", "-init", "/dev/null", "-bail", "-cmd", ".timeout 30000", path],
                          input=script.encode(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def query(path, sql):
    with contextlib.closing(sqlite3.connect(path, timeout=30)) as connection:
        connection.text_factory = lambda raw: raw.decode(errors="surrogateescape")
        return connection.execute(sql).fetchall()


def products(directory, journal="delete", rows=FOUR_EVENTS, name="toko.db"):
    """A shop with a hand-written changelog, whose columns are named in Indonesian."""
    shell(directory / name, f"PRAGMA journal_mode = {journal}; {PRODUCTS} {rows}")
    return directory / name


def tracked(directory, schema="CREATE TABLE t (id INTEGER PRIMARY KEY, v);", name="app.db"):
    shell(directory / name, schema)
    run("track", directory / name)
    return directory / name


def marked(statements):
    """One transaction of a cooperating writer."""
    return ("BEGIN; INSERT INTO cdcscope_transaction DEFAULT VALUES;"
            f"{statements}; DELETE FROM cdcscope_transaction; COMMIT;\n")
