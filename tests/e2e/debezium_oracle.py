"""Holds what cdcscope makes of every_type's workload against what Debezium's connector made of it."""

import base64
import gzip
import json
import re
from decimal import Decimal

import every_type
from program import changes, of_type

KEPT = ["defaults", "strings", "bare_defaults", "flattened", "cloudevents"]
ABSENT = object()
KINDS = {**every_type.COLUMNS, **{name: kind for name, (kind, _) in every_type.LARGE.items()},
         "price": "numeric", "made": "timestamptz", "due": "date"}


def write_fixtures(folder, topics):
    for name, printed in topics.items():
        (folder / f"{name}.txt.gz").write_bytes(gzip.compress(printed, mtime=0))


def as_the_connector_would(events):
    """It sends a new key as a delete and a create."""
    for change in changes(events):
        old = change["before"] or {}
        if change["op"] == "u" and any(name in old and old[name] != change["after"][name] for name in change["key"]):
            yield {**change, "op": "d", "after": None}
            yield {**change, "op": "c", "before": None}
        else:
            yield change


def text_of(value):
    if isinstance(value, bool):
        return "t" if value else "f"
    return value if value is None or isinstance(value, str) else json.dumps(value)


def same_numbers(real, read, kind=Decimal):
    def numbers(text):
        return [kind(each) for each in re.sub("[{}$]" if "{" in text else "[$,]", "", text).split(",")]
    return numbers(real) == numbers(read)


def is_recoded(real, read, encode):
    """The schema calls it a string, so nothing says that it is one of bytes."""
    return [encode(bytes.fromhex(each)) for each in re.findall(r"\\x(\w*)", real)] == read.strip("{}").split(",")


def connector_lost_it(mode, kind, real, read):
    """Whether the event holds less than PostgreSQL sent, so that no reader could do better."""
    codes = {"strings": bytes.hex, "doubles": lambda raw: base64.b64encode(raw).decode(),
             "iso": lambda raw: base64.urlsafe_b64encode(raw).decode()}
    if kind.startswith("bytea") and mode in codes:
        return read is None if real is ABSENT else is_recoded(real, read, codes[mode])
    if kind.startswith(("numeric", "money", "real", "double")):
        return same_numbers(real, read, float if mode == "doubles" else Decimal)
    if kind.startswith("time"):
        return {"strings": read and real.startswith(read), "iso": (real, read) == ("24:00:00", "00:00:00"),
                "nanoseconds": read is None and not 1677 < int(real.split("-")[0].split(":")[0]) < 2262}.get(mode)
    return (kind, real, read) in [("bit(1)", "0", "f"), ("bit(1)", "1", "t"), ("varbit", "00101", "101")] or (
        mode != "strings" and read
        == {"1 day 02:03:04.5": "26:03:04.5", "1 year 2 mons 3 days": "10299:00:00"}.get(real))


def differences(topic, slot):
    assert not of_type(topic, "undecodable")
    for theirs, ours in zip(changes(topic), as_the_connector_would(slot), strict=True):
        assert (theirs["op"], theirs["table"]) == (ours["op"], ours["table"])
        for side in "before", "after":
            read, real = theirs[side] or {}, ours[side] or {}
            for name in read.keys() | real.keys():
                pair = [text_of(image[name]) if name in image else ABSENT for image in (real, read)]
                if pair[0] != pair[1]:
                    yield side, KINDS.get(name, "text"), *pair


def check_values(topic, slot, mode):
    wrong = [each for each in differences(topic, slot) if not connector_lost_it(mode, *each[1:])]
    assert not wrong, str(wrong)[:2000]


def check_plain_values(topic, slot, has_old_rows=True):
    """Without a schema, only what JSON has a type for can agree."""
    plain = ["smallint", "integer", "bigint", "boolean", "text", "varchar(9)", "uuid", "json", "jsonb", "mood", "inet"]
    wrong = [each for each in differences(topic, slot) if each[1] in plain and (has_old_rows or each[0] == "after")]
    assert not wrong, str(wrong)[:2000]


def check_events(ours, printed, varying=()):
    """All but the time of processing, which is also all that a message outside a transaction has."""
    def steady(event):
        is_lone = event["source"]["txId"] is None
        source = {name: value for name, value in event["source"].items()
                  if name not in ("version", "name", *varying) and not (is_lone and name.startswith("ts_"))}
        return {name: value for name, value in event.items() if not name.startswith("ts_")} | {"source": source}
    values = [line.split(b"\t")[1] for line in printed.splitlines()]
    for one, other in zip(ours, (json.loads(value) for value in values if value), strict=True):
        assert steady(one) == steady(other), (steady(one), steady(other))
