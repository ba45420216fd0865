"""Seeded workloads, checked against what the server itself holds or sends."""

import pytest

from postgres import PLUGINS
from program import changes, dump, of_type, run
from slot_tools import each_plugin
from workload import Workload, in_order, name

seeds = pytest.mark.parametrize("seed", range(3))


def replay(events, tables):
    for event in events:
        for table in event["tables"] if event["type"] == "truncate" else []:
            tables[table["table"]].clear()
        if event["type"] != "change":
            continue
        rows, old = tables[event["table"]], {}
        if event["op"] != "c":
            sought = {**(event["before"] or {column: event["after"][column] for column in event["key"]}),
                      **dict.fromkeys(event.get("probably_null", []))}
            old = next(row for row in rows if sought.items() <= row.items())
            rows.remove(old)
        if event["op"] != "d":
            rows.append({**{column: old[column] for column in event.get("unchanged", [])}, **event["after"]})
    return {table: in_order(rows) for table, rows in tables.items()}


@seeds
def test_plugins_agree_and_the_json_rebuilds_the_tables(db, seed):
    workload = Workload(seed)
    db.sql(*workload.setup)
    sources = [db.slot(plugin) for plugin in PLUGINS]
    db.sql(*workload.transactions(150))
    streams = [dump(*source) for source in sources]
    assert any("unchanged" in change for change in changes(streams[0]))
    for exact, textual in zip(*map(changes, streams), strict=True):
        for column in textual.pop("probably_null", []):
            assert exact["before"].pop(column) is None
        assert exact == textual
    for source in sources:
        events = dump(*source)
        assert not of_type(events, "schema") and not of_type(events, "undecodable")
        assert replay(events, {table.name: [] for table in workload.tables}) == {
            table.name: table.contents(db) for table in workload.tables}


@seeds
@each_plugin
def test_sql_replayed_into_a_copy_gives_identical_tables(db, plugin, seed):
    workload = Workload(10 + seed)
    copy, start = db.server.create_database(), workload.setup + workload.transactions(30)
    db.sql(*start)
    copy.sql(*start)
    source = db.slot(plugin)
    db.sql(*workload.transactions(150))
    script = run("dump", *source, "--format", "sql").stdout
    assert "\x1b" not in script
    copy.psql(input=script.encode())
    assert [table.contents(copy) for table in workload.tables] == [table.contents(db) for table in workload.tables]


@seeds
@each_plugin
def test_every_recalled_value_is_what_full_identity_sent(db, plugin, seed):
    workload = Workload(20 + seed, ["default", "index"])
    full, start = db.server.create_database(), workload.setup + workload.transactions(10)
    db.sql(*start)
    full.sql(*start, *(f"ALTER TABLE {name(table.name)} REPLICA IDENTITY FULL" for table in workload.tables))
    source, full_source, statements = db.slot(plugin), full.slot(), workload.transactions(200)
    db.sql(*statements)
    full.sql(*statements)
    known = wanted = 0
    for change, truth in zip(changes(dump(*source, "--recall")), changes(dump(*full_source)), strict=True):
        old = {**(change["before"] or {}), **change.get("recalled", {})}
        assert old.items() <= (truth["before"] or {}).items()
        known += len(old)
        wanted += len(truth["before"] or {})
    assert known > wanted * 0.9
