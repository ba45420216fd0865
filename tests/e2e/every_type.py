"""A workload with every common type, for comparing what other programs make of it."""

# Each type, and its values.
TYPES = {
    "smallint": ["-32768", "0"], "integer": ["2147483647", "0"], "bigint": ["-9223372036854775808", "9007199254740993"],
    "oid": ["4294967295"], "boolean": ["t", "f"], "real": ["1.5", "1e38", "0.1", "NaN", "3"],
    "double precision": ["0.1", "-Infinity", "1e-7", "123456789.125", "100", "1e22"],
    "numeric(10,2)": ["1090.00", "-0.05", "0.00", "1.28"], "numeric(30)": ["123456789012345678901234567890", "-128"],
    "numeric": ["1.50", "-123456789012345678901234.5678", "0", "100"], "money": ["12.30", "-1000.05"],
    "text": ["it's \"Ёж\"\n\\", "", "AP8Q"], "varchar(9)": ["a b"], "char(3)": ["a"], "bytea": ["\\x00ff10", "\\x"],
    "bit(1)": ["1", "0"], "bit(10)": ["1000000011", "0000000000"], "varbit": ["00101", "1"],
    "date": ["2026-08-14", "1969-12-31", "0044-03-15 BC", "12000-01-01", "infinity", "-infinity"],
    "time": ["01:02:03.000004", "24:00:00", "00:00:00"], "time(3)": ["23:59:59.999"],
    "timetz": ["01:02:03.5+00", "12:00:00+00"],
    "timestamp": ["2026-08-14 14:02:11.204001", "1969-12-31 23:59:59.5", "infinity", "-infinity",
                  "0310-06-01 08:00:00 BC", "12000-01-01 08:00:00"],
    "timestamp(3)": ["2026-08-14 14:02:11.204", "infinity"],
    "timestamptz": ["2026-08-14 14:02:11.204+00", "1970-01-01 00:00:00+00", "infinity", "-infinity",
                    "12000-01-01 08:00:00+00", "0310-06-01 08:00:00+00 BC"],
    "interval": ["1 day 02:03:04.5", "-00:00:01", "00:00:00", "1 year 2 mons 3 days"],
    "uuid": ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"], "json": ['{"a":  1e2}'], "jsonb": ['["x", 1.10]'],
    "xml": ["<a/>"],
    "inet": ["10.0.0.1", "::1"], "cidr": ["10.0.0.0/8"], "macaddr": ["08:00:2b:01:02:03"],
    "int4range": ["[1,5)", "empty"],
    "point": ["(1,2.5)"], "mood": ["calm"], "integer[]": ["{1,NULL,3}", "{}"], "bigint[]": ["{9007199254740993}"],
    "text[]": ['{"a b",NULL,"null","","q\\"\\\\"}'], "boolean[]": ["{t,f}"], "double precision[]": ["{0.5,100}"],
    "numeric(5,1)[]": ["{1.5,-2.0}"], "date[]": ["{2026-08-14}"], "timestamp[]": ['{"2026-08-14 14:02:11.204"}'],
    "timestamptz[]": ['{"2026-08-14 14:02:11+00"}'], "uuid[]": ["{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}"],
    "bytea[]": ['{"\\\\x00ff"}'], "jsonb[]": ['{"{\\"a\\": 1}"}'],
}
COLUMNS = {f"c{number}": kind for number, kind in enumerate(TYPES)}
LARGE = {"notes": ("text", "string_agg(md5(n::text), '')"), "scan": ("bytea", "string_agg(sha256(n::text::bytea), '')"),
         "doc": ("jsonb", "jsonb_agg(md5(n::text))"), "tags": ("text[]", "array_agg(md5(n::text))"),
         "owners": ("uuid[]", "array_agg(md5(n::text)::uuid)"),
         "scans": ("bytea[]", "array_agg(sha256(n::text::bytea))"),
         "counts": ("integer[]", "array_agg(hashtext(n::text)) || array_agg(hashint4(n)) || array_agg(hashint4(-n))")}
SETUP = [
    "CREATE TYPE mood AS ENUM ('calm', 'cross')",
    f"CREATE TABLE typed (id integer PRIMARY KEY, {', '.join(f'{name} {kind}' for name, kind in COLUMNS.items())})",
    "CREATE TABLE albums (id integer PRIMARY KEY, title text, "
    f"{', '.join(f'{name} {kind}' for name, (kind, _) in LARGE.items())})",
    "CREATE TABLE pens (tenant integer, id integer, name text NOT NULL, stock integer NOT NULL, sold boolean NOT NULL, "
    "price numeric(5,2) NOT NULL, made timestamptz NOT NULL, due date NOT NULL, tag uuid NOT NULL, note text, "
    "PRIMARY KEY (tenant, id))",
    "CREATE TABLE notes (id integer PRIMARY KEY, body text, n integer)", "ALTER TABLE notes REPLICA IDENTITY FULL"]


def literal(text):
    return "NULL" if text is None else "'" + text.replace("'", "''") + "'"


ROWS = [[values[row] if row < len(values) else None for values in TYPES.values()] for row in range(7)]
WORK = [
    ";".join(f"INSERT INTO typed VALUES ({number}, {', '.join(map(literal, row))})" for number, row in enumerate(ROWS)),
    f"INSERT INTO albums SELECT 1, 'Dawn', {', '.join(value for _, value in LARGE.values())} FROM generate_series(1, "
    "200) n",
    "UPDATE albums SET title = 'Dusk'",
    "INSERT INTO pens SELECT n, 5, 'pen', 3, true, 1.5, '2026-01-01', '2026-01-02', md5('')::uuid "
    "FROM generate_series(0, 2) n",
    "DELETE FROM pens WHERE tenant = 0", "UPDATE pens SET id = 6 WHERE tenant = 1",
    "UPDATE pens SET stock = 0 WHERE tenant = 2",
    "INSERT INTO notes VALUES (1, 'a', 0), (2, NULL, 0); UPDATE notes SET body = 'b' WHERE id = 1; "
    "UPDATE notes SET id = 3 WHERE id = 2",
    "DELETE FROM notes WHERE id = 3", "TRUNCATE notes",
    "SELECT pg_logical_emit_message(true, 'audit', 'hello')", "SELECT pg_logical_emit_message(false, 'ping', 'now')",
    "ALTER TABLE notes ADD extra text", "INSERT INTO notes VALUES (9, 'the end', 1, 'x')"]
