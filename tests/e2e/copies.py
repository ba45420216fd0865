"""The contents of a source and of its copies, in a form that compares."""

import contextlib
import sqlite3
from collections import Counter


def contents(db, by_root=False, with_generated=False):
    """For each table, its columns and a multiset of its rows."""
    kinds = "NOT relispartition AND relkind IN ('r', 'p')" if by_root else "relkind = 'r'"
    tables = {}
    for name, columns in db.sql(
            "SELECT relname, array_agg(attname::text ORDER BY attname) FROM pg_class c JOIN pg_attribute "
            f"ON attrelid = c.oid WHERE relnamespace = 'public'::regnamespace AND {kinds} AND relpersistence = 'p' "
            f"AND attnum > 0 AND NOT attisdropped AND (attgenerated = '' OR {with_generated}) GROUP BY 1"):
        tables[name] = columns, Counter(db.sql(f"SELECT {', '.join(c + '::text' for c in columns)} FROM {name}"))
    return tables


def replica_contents(path):
    tables = {}
    with contextlib.closing(sqlite3.connect(path)) as file:
        for name, in file.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall():
            columns = sorted(c for c, in file.execute("SELECT name FROM pragma_table_info(?)", [name]))
            if not name.startswith("cdcscope_replica") and columns != ["cdcscope_no_columns"]:
                values = ", ".join(f"CAST({column} AS TEXT)" for column in columns)
                tables[name] = columns, Counter(file.execute(f"SELECT {values} FROM {name}"))
    return tables


def with_rows(tables, also=()):
    return {name: table for name, table in tables.items() if table[1] or name in also}
