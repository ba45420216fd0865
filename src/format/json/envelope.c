#include "format/json/envelope.h"

#include "format/json/row.h"

static const char *const names[ENVELOPE_MEMBERS] = {
    "op",          "before",   "after",        "source",
    "transaction", "ts_ms",    "message",      "updateDescription",
    "status",      "ddl",      "id",           "payload",
    "schema",      "key",      "iodebeziumop", "data",
    "__op",        "__deleted"};

static Slice sole_member(Slice json, Slice *name)
{
    JsonMembers members = json_members(json);
    Slice value;
    Slice unused;
    bool has_one = slice_starts(json, "{") && json_next_member(&members, name, &value) &&
                   !json_next_member(&members, &unused, &unused);
    return has_one ? value : slice_of("");
}

Slice avro_unwrap(Slice json)
{
    Slice name;
    Slice inner = sole_member(json, &name);
    return inner.length ? inner : json;
}

static bool is_avro_row(Slice image)
{
    Slice name;
    if (!slice_starts(sole_member(image, &name), "{"))
        return false;
    return slice_is(name, "\"Value\"") ||
           slice_is(slice_from(name, name.length - MIN(name.length, strlen(".Value\""))),
                    ".Value\"");
}

static void read_source(Envelope *envelope)
{
    static const char *const source_names[] = {
        "connector", "name", "db",         "schema", "table",     "collection", "txId",
        "lsn",       "gtid", "commit_lsn", "lsid",   "txnNumber", "ts_ms",      "ts_us"};
    Slice *members = envelope->members;
    json_pick(members[SOURCE], source_names, envelope->source, SOURCE_MEMBERS);
    for (size_t i = 0; i < SOURCE_MEMBERS; i++)
        envelope->source[i] = avro_unwrap(envelope->source[i]);
    envelope->is_avro = is_avro_row(members[AFTER]) || is_avro_row(members[BEFORE]);
    static const int unions[] = {BEFORE, AFTER, TRANSACTION, TS_MS};
    for (size_t i = 0; envelope->is_avro && i < COUNT_OF(unions); i++)
        members[unions[i]] = avro_unwrap(members[unions[i]]);
}

static void read_cloud_event(Slice event, Envelope *envelope)
{
    static const char *const source_names[] = {
        "iodebeziumconnector", "iodebeziumname",       "iodebeziumdb",   "iodebeziumschema",
        "iodebeziumtable",     "iodebeziumcollection", "iodebeziumtxId", "iodebeziumlsn",
        "iodebeziumgtid",      "iodebeziumcommitlsn",  "iodebeziumlsid", "iodebeziumtxnNumber",
        "iodebeziumtsms",      "iodebeziumtsus"};
    Slice *members = envelope->members;
    Slice op = members[CLOUD_OP];
    json_pick(event, source_names, envelope->source, SOURCE_MEMBERS);
    json_pick(members[DATA], names, members, ENVELOPE_MEMBERS);
    envelope->schema = members[SCHEMA];
    if (members[PAYLOAD].length)
        json_pick(members[PAYLOAD], names, members, ENVELOPE_MEMBERS);
    members[OP] = op;
}

/* As ExtractNewRecordState leaves it, with what its add.fields names. */
static void read_flat_event(Slice row, Envelope *envelope)
{
    static const char *const source_names[][SOURCE_MEMBERS] = {
        {"__connector", "__name", "__db", "__schema", "__table", "__collection", "__txId", "__lsn",
         "__gtid", "__commit_lsn", "__lsid", "__txnNumber", "__ts_ms", "__ts_us"},
        {"__source_connector", "__source_name", "__source_db", "__source_schema", "__source_table",
         "__source_collection", "__source_txId", "__source_lsn", "__source_gtid",
         "__source_commit_lsn", "__source_lsid", "__source_txnNumber", "__source_ts_ms",
         "__source_ts_us"}};
    Slice op = envelope->members[FLAT_OP];
    Slice qualified[SOURCE_MEMBERS];
    json_pick(row, source_names[0], envelope->source, SOURCE_MEMBERS);
    json_pick(row, source_names[1], qualified, SOURCE_MEMBERS);
    for (size_t i = 0; i < SOURCE_MEMBERS; i++)
        envelope->source[i] = qualified[i].length ? qualified[i] : envelope->source[i];
    for (size_t i = 0; i < ENVELOPE_MEMBERS; i++)
        envelope->members[i] = slice_of("");
    envelope->members[OP] = op;
    envelope->members[slice_is(op, "\"d\"") ? BEFORE : AFTER] = row;
    envelope->is_flat = true;
}

static bool is_event(const Slice *members)
{
    bool is_boundary =
        slice_is(members[STATUS], "\"BEGIN\"") || slice_is(members[STATUS], "\"END\"");
    if (members[OP].length)
        return members[SOURCE].length || members[BEFORE].length || members[AFTER].length;
    return (members[DDL].length && members[SOURCE].length) || (members[ID].length && is_boundary);
}

/* The members of `value` have been picked. */
static LineKind read_value(Slice value, Envelope *envelope)
{
    Slice *members = envelope->members;
    Slice name;
    if (members[PAYLOAD].length && !members[FLAT_OP].length) {
        envelope->schema = members[SCHEMA];
        value = members[PAYLOAD];
        if (!json_pick(value, names, members, ENVELOPE_MEMBERS))
            return LINE_OTHER_JSON;
    }
    if (members[CLOUD_OP].length) {
        read_cloud_event(value, envelope);
    } else if (members[FLAT_OP].length) {
        read_flat_event(value, envelope);
    } else if (is_event(members)) {
        read_source(envelope);
        envelope->whole = envelope->is_avro ? slice_of("") : value;
    } else {
        envelope->is_heartbeat = members[TS_MS].length && sole_member(value, &name).length;
        bool is_tombstone = !envelope->schema.length &&
                            (slice_find(value, slice_of("\"payload\":null")) != SIZE_MAX ||
                             slice_find(value, slice_of("\"payload\": null")) != SIZE_MAX);
        return envelope->is_heartbeat || is_tombstone ? LINE_NOTHING : LINE_OTHER_JSON;
    }
    return LINE_EVENT;
}

static bool starts_object(Slice text)
{
    Slice inside = slice_trim(slice_head(slice_from(text, 1), 64));
    return slice_starts(text, "{") && (slice_starts(inside, "\"") || slice_starts(inside, "}"));
}

static bool is_nothing(Slice text)
{
    Slice end = slice_from(text, text.length - MIN(text.length, strlen("null")));
    return slice_is(end, "null") || slice_is(end, "NULL");
}

/* Whatever a consumer prints comes before the value, and the key last. A tombstone has no value. */
static LineKind split_line(Slice line, Slice *key, Slice *value)
{
    for (Slice rest = line; rest.length;) {
        if (slice_starts(rest, "Struct{")) {
            size_t end = MIN(slice_find(rest, slice_of("\t")), slice_find(rest, slice_of("{\"")));
            *key = slice_head(rest, end);
            rest = slice_from(rest, key->length);
        } else if (slice_starts(rest, "null\t")) {
            /* What came before was a header. */
            *key = slice_of("");
            rest = slice_from(rest, strlen("null"));
        } else if (!starts_object(rest)) {
            rest = slice_from(rest, 1);
        } else if (!json_take_value(&rest, value)) {
            return LINE_INVALID;
        } else if (!rest.length) {
            return LINE_EVENT;
        } else {
            *key = *value;
        }
    }
    bool has_key = key->length && line.data + line.length - (key->data + key->length) <= 1;
    return has_key || is_nothing(line) ||
                   slice_is(slice_from(line, line.length - !!line.length), "\t")
               ? LINE_NOTHING
               : LINE_INVALID;
}

LineKind envelope_read(Arena *arena, Slice line, Envelope *envelope)
{
    Slice *members = envelope->members;
    Slice value = line;
    envelope->key = envelope->schema = envelope->whole = slice_of("");
    envelope->is_flat = envelope->is_avro = envelope->is_heartbeat = false;
    if (!json_pick(line, names, members, ENVELOPE_MEMBERS)) {
        LineKind kind = split_line(line, &envelope->key, &value);
        if (kind != LINE_EVENT)
            return kind;
        json_pick(value, names, members, ENVELOPE_MEMBERS);
    }
    /* kcat -J has both as strings. */
    if (slice_starts(members[PAYLOAD], "\"") && !members[FLAT_OP].length) {
        envelope->key = json_text_of(arena, members[KEY]);
        value = json_text_of(arena, members[PAYLOAD]);
        if (!json_pick(value, names, members, ENVELOPE_MEMBERS))
            return LINE_INVALID;
    }
    LineKind kind = read_value(value, envelope);
    return kind == LINE_OTHER_JSON && line.data[line.length - 1] == '\t' ? LINE_NOTHING : kind;
}
