"""Random damage under pgbench, which verify must report exactly, and repair.

SEEDS=200 runs more of them, and FIRST_SEED says where they start."""

import contextlib
import os
import random
import subprocess

import pytest

from postgres import bindir, major_version
from program import environment, run, wait_until
from sqlite_files import query, shell
from subscriptions import paste
from verifying import Verified, repair_script

FIRST = int(os.environ.get("FIRST_SEED", 0))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SEEDS", 2)))
HOT, WARM, COLD = range(1, 4), range(4, 100), range(100, 300)
# Each has the key of row n, as columns and as SQL.
KEYS = {"accounts": ("n int", ["n"], ["{}"]), "lines": ("n int, tag text", ["n", "tag"], ["{}", "'é' || {}"]),
        "codes": ("code text, n int", ["code"], ["'k ' || {}"]),
        "mails": ("mail citext, n int", ["mail"], ["'Ab' || {}"])}
STICKY = """CREATE TABLE sticky (name text, n int);
    CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF (TG_TABLE_NAME, NEW.n) IN (TABLE public.sticky) THEN NEW.v = -abs(NEW.v) - 1; END IF; RETURN NEW; END $$;
    CREATE TRIGGER spoil BEFORE UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION spoil();
    ALTER TABLE accounts ENABLE ALWAYS TRIGGER spoil"""
TABLES = "CREATE EXTENSION citext; CREATE TABLE log (n int, v int);" + "".join(
    f"CREATE TABLE {name} ({columns}, v int, secret int, PRIMARY KEY ({', '.join(key)}));"
    for name, (columns, key, _) in KEYS.items())


def insert(table, n, v=0):
    columns = dict(zip(KEYS[table][1], KEYS[table][2]), n="{}")
    return (f"INSERT INTO {table} ({', '.join(columns)}, v) "
            f"VALUES ({', '.join(value.format(n) for value in columns.values())}, {v})")


def fill(db):
    db.sql(";".join(insert(table, n) for table in KEYS for n in [*HOT, *WARM, *COLD]),
           f"INSERT INTO log SELECT n, -1 FROM generate_series({COLD[0]}, {COLD[-1]}) n")


@contextlib.contextmanager
def load(db, directory):
    """Each hot row changes every few milliseconds. Warm ones change, come and go, and get other keys."""
    script = directory / "load.sql"
    script.write_text("\n".join([
        f"\\set hot random({HOT[0]}, {HOT[-1]})", f"\\set warm random({WARM[0]}, {WARM[-1]})",
        "\\set v random(0, 1000000)", "\\set way random(1, 3)", "BEGIN;",
        *(f"UPDATE {table} SET v = :v, secret = :v WHERE n IN (:hot, :warm);" for table in KEYS),
        "INSERT INTO log VALUES (:warm, :way);", "\\if :way = 1", "DELETE FROM accounts WHERE abs(n) = :warm;",
        "\\elif :way = 2", "INSERT INTO accounts (n, v) SELECT :warm, :v WHERE NOT EXISTS "
        "(SELECT FROM accounts WHERE abs(n) = :warm);", "\\else", "UPDATE accounts SET n = -n WHERE abs(n) = :warm;",
        "\\endif", "END;\n"]))
    process = subprocess.Popen([bindir() / "pgbench", "-n", "-f", script, "-R", "300", "-T", "3600", db.conninfo],
                               env=environment(), stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: db.value("SELECT count(*) FROM log") > len(COLD) + 50)
        yield
        assert process.poll() is None
    finally:
        process.kill()
        process.wait()


def plan_damage(seed, hot_kinds):
    """Gives statements for either kind of target, and the differences that they make."""
    chance = random.Random(seed)
    statements, expected = [], []
    for table in [*KEYS, "log"]:
        rows = [(n, chance.choice(["missing", "different", "extra"])) for n in chance.sample(COLD, chance.randrange(4))]
        if table == "accounts" and hot_kinds:
            rows += [(n, chance.choice(hot_kinds)) for n in chance.sample(HOT, chance.randrange(3))]
        for n, kind in rows:
            if kind == "missing":
                statements.append(f"DELETE FROM {table} WHERE n = {n}")
            elif kind == "extra" and table == "log":
                statements.append(f"INSERT INTO log VALUES ({n}, -1)")
            elif kind == "extra":
                n += 1000
                statements.append(insert(table, n))
            elif n in HOT:
                statements.append(f"INSERT INTO sticky VALUES ('{table}', {n}); UPDATE {table} SET v = 0 WHERE n = {n}")
            else:
                statements.append(f"UPDATE {table} SET v = {chance.choice(['NULL', '7'])} WHERE n = {n}")
            kinds = ["missing", "extra"] if (table, kind) == ("log", "different") else [kind]
            expected += [(table, each, n) for each in kinds]
    return statements, sorted(expected)


def reported(*arguments):
    result = Verified(*arguments)
    assert result.total("unsettled") == 0, result.done.stderr
    return sorted((each["table"], each["kind"], int((each["source"] or each["target"])["n"]))
                  for each in result.differences)


def publication(is_narrow):
    if not is_narrow or major_version() < 15:
        return "FOR ALL TABLES"
    return "FOR TABLE marks, log, codes, accounts (n, v) WHERE (n > -50), lines WHERE (n <> 50), mails (mail, n, v)"


@pytest.mark.parametrize("is_stopped, is_narrow", [(False, False), (False, True), (True, False), (True, True)])
def test_a_subscriber(db, subscribe, tmp_path, is_stopped, is_narrow):
    feed = subscribe(TABLES, before_copy=[STICKY], publication=publication(is_narrow))
    fill(db)
    with load(db, tmp_path):
        for seed in SEEDS:
            feed.wait_until_flowing()
            if is_stopped:
                feed.subscriber.sql("ALTER SUBSCRIPTION feed DISABLE")
                wait_until(lambda: not db.sql("SELECT FROM pg_replication_slots WHERE active AND NOT temporary"))
            statements, expected = plan_damage(seed, ["missing"] if is_stopped else ["missing", "different"])
            feed.subscriber.sql("SELECT", *statements)
            assert reported(*feed.arguments) == expected, seed
            if expected:
                script = repair_script(*feed.arguments)
                feed.subscriber.sql("DELETE FROM sticky")
                assert "ERROR" not in paste(feed.subscriber, script), seed
                if not is_stopped:
                    wait_until(lambda: not feed.subscriber.sql("SELECT FROM accounts WHERE v < 0"))
            Verified(*feed.arguments, status=0)
            feed.subscriber.sql("ALTER SUBSCRIPTION feed ENABLE")
    feed.wait_until_flowing()
    for table in KEYS:
        rows = f"SELECT n, v FROM {table} WHERE n > -50 AND n <> 50 ORDER BY n"
        assert feed.subscriber.sql(rows) == db.sql(rows)


def test_a_sink_whose_position_is_not_known(db, subscribe, tmp_path):
    """With no slot named, it is any other consumer's. A row that keeps changing can then be missed, but not spoilt."""
    feed = subscribe(TABLES)
    fill(db)
    with load(db, tmp_path):
        for seed in SEEDS:
            feed.wait_until_flowing()
            statements, expected = plan_damage(seed, ["missing"])
            feed.subscriber.sql("SELECT", *statements)
            stream = ["--temporary"] if seed % 2 else []
            assert reported("-d", db.conninfo, *stream, "--target", feed.subscriber.conninfo) == expected, seed
            if expected:
                assert "ERROR" not in paste(feed.subscriber, repair_script(*feed.arguments))


def test_a_replica(db, background, tmp_path):
    db.sql(TABLES)
    fill(db)
    ends = [*db.slot(), "--target", tmp_path / "replica"]
    run("apply", *ends, "--snapshot")
    follower = background("apply", *ends, "--follow", "--consume", "--yes")
    with load(db, tmp_path):
        for seed in SEEDS:
            statements, expected = plan_damage(seed, [])
            shell(ends[-1], ";".join(statements))
            assert reported(*ends) == expected, seed
            if expected:
                shell(ends[-1], repair_script(*ends))
            Verified(*ends, status=0)
    assert follower.process.poll() is None, follower.stderr()
    wait_until(lambda: query(ends[-1], "SELECT count(*) FROM log") == db.sql("SELECT count(*) FROM log"))
