#include "format/json/debezium.h"

#include "format/json/row.h"

enum {
    OP,
    BEFORE,
    AFTER,
    SOURCE,
    TRANSACTION,
    TS_MS,
    MESSAGE,
    UPDATE_DESCRIPTION,
    STATUS,
    DDL,
    ID,
    PAYLOAD,
    SCHEMA,
    KEY,
    ENVELOPE_MEMBERS
};
enum {
    CONNECTOR,
    SOURCE_NAME,
    DB,
    SOURCE_SCHEMA,
    TABLE,
    COLLECTION,
    TX_ID,
    LSN,
    GTID,
    COMMIT_LSN,
    SESSION,
    TXN_NUMBER,
    SOURCE_TS_MS,
    SOURCE_TS_US,
    SOURCE_MEMBERS
};

typedef struct Envelope {
    Slice members[ENVELOPE_MEMBERS];
    Slice source[SOURCE_MEMBERS];
    Slice schema; /* of the wrapper */
    Slice key;    /* the message key, where kcat -K put it first */
} Envelope;

/* kcat -K puts the message key and a delimiter before the value. */
static bool skip_key(Slice *line, Slice *key)
{
    if (!slice_starts(*line, "{") && !slice_starts(*line, "null") && !slice_starts(*line, "NULL"))
        *key = slice_of("");
    else if (!slice_skip(line, "NULL") && !json_take_value(line, key))
        return false;
    *line = slice_from(*line, 1);
    return true;
}

/* The envelope lives in `line` and `arena`. */
static bool read_envelope(Arena *arena, Slice line, Envelope *envelope)
{
    static const char *const names[] = {"op",          "before", "after",   "source",
                                        "transaction", "ts_ms",  "message", "updateDescription",
                                        "status",      "ddl",    "id",      "payload",
                                        "schema",      "key"};
    static const char *const source_names[] = {
        "connector", "name", "db",         "schema", "table",     "collection", "txId",
        "lsn",       "gtid", "commit_lsn", "lsid",   "txnNumber", "ts_ms",      "ts_us"};
    envelope->key = slice_of("");
    if (!json_pick(line, names, envelope->members, ENVELOPE_MEMBERS) &&
        !(skip_key(&line, &envelope->key) &&
          json_pick(line, names, envelope->members, ENVELOPE_MEMBERS)))
        return false;
    /* kcat -J has both as strings. */
    if (slice_starts(envelope->members[PAYLOAD], "\"")) {
        envelope->key = json_text_of(arena, envelope->members[KEY]);
        if (!json_pick(json_text_of(arena, envelope->members[PAYLOAD]), names, envelope->members,
                       ENVELOPE_MEMBERS))
            return false;
    }
    envelope->schema = envelope->members[SCHEMA];
    if (envelope->members[PAYLOAD].length &&
        !json_pick(envelope->members[PAYLOAD], names, envelope->members, ENVELOPE_MEMBERS))
        return false;
    json_pick(envelope->members[SOURCE], source_names, envelope->source, SOURCE_MEMBERS);
    return true;
}

static bool is_event(const Slice *members)
{
    return (members[OP].length &&
            (members[SOURCE].length || members[BEFORE].length || members[AFTER].length)) ||
           (members[DDL].length && members[SOURCE].length) ||
           (members[ID].length &&
            (slice_is(members[STATUS], "\"BEGIN\"") || slice_is(members[STATUS], "\"END\"")));
}

bool debezium_recognises(Slice line)
{
    Arena arena = {0};
    Envelope envelope;
    bool recognised = read_envelope(&arena, line, &envelope) && is_event(envelope.members);
    arena_free(&arena);
    return recognised;
}

/* A tombstone has no value: null, a null payload, or nothing after the key. */
static bool is_tombstone(Slice line)
{
    Slice first;
    Slice payload;
    if (!json_take_value(&line, &first))
        return slice_is(slice_trim(line), "NULL");
    if (line.length)
        return line.length == 1 || slice_is(slice_trim(slice_from(line, 1)), "null") ||
               slice_is(slice_trim(slice_from(line, 1)), "NULL");
    return slice_is(first, "null") ||
           (slice_find(first, slice_of("\"payload\"")) != SIZE_MAX &&
            json_pick(first, (const char *const[]){"payload"}, &payload, 1) && !payload.length);
}

/* MongoDB's connector sends a document as a string. */
static bool parse_image(Codec *codec, Slice json, Fields *fields)
{
    return json_row_parse(
        codec, slice_starts(json, "\"") ? json_unquote(&codec->arena, json) : json, fields);
}

static bool is_from(const Envelope *envelope, const char *quoted_connector)
{
    return slice_is(envelope->source[CONNECTOR], quoted_connector);
}

/* The message key, without its schema wrapper. */
static Slice key_of(const Envelope *envelope)
{
    Slice key;
    return json_pick(envelope->key, (const char *const[]){"payload"}, &key, 1) && key.length
               ? key
               : envelope->key;
}

/* MongoDB's deletes and partial updates name their document in the message key alone. */
static void add_document_id(Codec *codec, const Envelope *envelope, Fields *image)
{
    Slice id;
    json_pick(key_of(envelope), (const char *const[]){"id"}, &id, 1);
    id = slice_trim(json_text_of(&codec->arena, id));
    if (!json_is_valid(id) || json_row_find(image, slice_of("_id")))
        return;
    image->present = true;
    ARRAY_PUSH(image->list,
               (Field){.name = slice_of("_id"), .value = json_row_value(&codec->arena, id)});
}

static bool parse_row(Codec *codec, const Envelope *envelope, Event *event)
{
    static const char ops[] = "cudr";
    Slice op = json_text_of(&codec->arena, envelope->members[OP]);
    const char *found = op.length == 1 && op.data[0] ? strchr(ops, op.data[0]) : NULL;
    if (!found)
        return false;
    event->kind = (EventKind)(EVENT_INSERT + (found - ops));
    Slice after = envelope->members[AFTER];
    if (!after.length)
        json_pick(envelope->members[UPDATE_DESCRIPTION], (const char *const[]){"updatedFields"},
                  &after, 1);
    if (!parse_image(codec, envelope->members[BEFORE], &codec->before) ||
        !parse_image(codec, after, &codec->after))
        return false;
    if (is_from(envelope, "\"mongodb\""))
        add_document_id(codec, envelope,
                        event->kind == EVENT_DELETE ? &codec->before : &codec->after);
    return true;
}

static Timestamp time_of(const Envelope *envelope)
{
    uint64_t count;
    if (slice_to_number(envelope->source[SOURCE_TS_US], &count))
        return (Timestamp)count;
    bool found = slice_to_number(envelope->source[SOURCE_TS_MS], &count) ||
                 slice_to_number(envelope->members[TS_MS], &count);
    return found ? (Timestamp)(count * 1000) : TIMESTAMP_NONE;
}

static bool is_one_of(Slice text, const char *const *candidates, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (slice_is(text, candidates[i]))
            return true;
    return false;
}

/* It stands for a TOAST value, in a form that fits the column's type. */
static bool is_placeholder(Value value)
{
    static const char as_bytes[] = "[95,95,100,101,98,101,122,105,117,109,95,117,110,97,118,97,105,"
                                   "108,97,98,108,101,95,118,97,108,117,101]";
    static const char *const forms[] = {
        "__debezium_unavailable_value",
        "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==",
        "[\"__debezium_unavailable_value\"]",
        "{\"__debezium_unavailable_value\":\"__debezium_unavailable_value\"}",
        as_bytes,
    };
    return is_one_of(value.text, forms, COUNT_OF(forms));
}

/* What the connector puts in a NOT NULL column that PostgreSQL did not send. */
static bool is_filler(Value value)
{
    static const char *const texts[] = {"", "AA==", "1970-01-01T00:00:00Z",
                                        "1970-01-01T00:00:00.000000Z"};
    static const char *const others[] = {"0", "0.0", "false", "[]"};
    return value.is_json ? is_one_of(value.text, others, COUNT_OF(others))
                         : is_one_of(value.text, texts, COUNT_OF(texts));
}

/* Without a full identity PostgreSQL sends a deleted row's key alone, and the connector pads it. */
static void drop_padding(const Relation *relation, Value *before)
{
    bool has_key = relation_has_key(relation);
    bool has_real_value = has_key;
    for (size_t i = 0; i < relation->column_count; i++)
        has_real_value |= before[i].state == VALUE_SENT && !is_filler(before[i]);
    for (size_t i = 0; i < relation->column_count; i++)
        if (!relation->columns[i].key &&
            (before[i].state == VALUE_NULL || (has_real_value && is_filler(before[i])) ||
             (has_key && relation->identity == IDENTITY_NOT_FULL)))
            before[i] = (Value){.state = VALUE_NOT_SENT};
}

static bool fill_row(Codec *codec, const Envelope *envelope, Event *event)
{
    if (!codec_fill_images(codec, event))
        return false;
    if (event->kind == EVENT_DELETE && event->before && is_from(envelope, "\"postgresql\"") &&
        !slice_is(envelope->source[SOURCE_NAME], "\"cdcscope\"") &&
        event->relation->identity != IDENTITY_FULL)
        drop_padding(event->relation, event->before);
    Value *const images[] = {event->before, event->after};
    for (size_t side = 0; side < COUNT_OF(images); side++)
        for (size_t i = 0; images[side] && i < event->relation->column_count; i++) {
            Value *value = &images[side][i];
            if (is_placeholder(*value))
                *value = (Value){.state = side ? VALUE_UNCHANGED : VALUE_NOT_SENT};

            else if (value->state == VALUE_SENT)
                *value =
                    debezium_logical_value(&codec->arena, &event->relation->columns[i], *value);
        }
    event->time = time_of(envelope);
    return true;
}

bool debezium_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Envelope envelope;
    return read_envelope(&codec->arena, event->raw, &envelope) &&
           parse_row(codec, &envelope, event) && fill_row(codec, &envelope, event);
}

/* The fields of the struct that the envelope's schema gives for "after". */
static Slice row_schema(Slice schema)
{
    Slice parts[2];
    json_pick(schema, (const char *const[]){"fields"}, parts, 1);
    JsonMembers members = json_members(parts[0]);
    for (Slice unused, field; json_next_member(&members, &unused, &field);)
        if (json_pick(field, (const char *const[]){"fields", "field"}, parts, 2) &&
            slice_is(parts[1], "\"after\""))
            return parts[0];
    return slice_of("");
}

static void mark_key(Relation *facts, Slice name)
{
    size_t column = relation_find_column(facts, name, 0);
    if (column == SIZE_MAX) {
        column = facts->column_count++;
        facts->columns[column].name = name;
    }
    facts->columns[column].key = true;
}

/* The user's choice, else what the message key holds. The result lives in `arena`. */
static const Relation *key_columns(Scanner *scanner, Arena *arena, const TableState *table,
                                   const Envelope *envelope)
{
    const Relation *chosen =
        scanner->catalog ? scanner->catalog->describe(scanner->catalog, arena, &table->name) : NULL;
    if (chosen)
        return chosen;
    Slice key = is_from(envelope, "\"mongodb\"") ? slice_of("{\"_id\":0}")
                                                 : arena_copy(arena, key_of(envelope));
    size_t count = MIN(json_count_members(key), (size_t)MAX_COLUMNS);
    Relation *named = arena_alloc(arena, sizeof *named);
    named->columns = arena_alloc(arena, count * sizeof *named->columns);
    JsonMembers members = json_members(key);
    for (Slice name, value;
         named->column_count < count && json_next_member(&members, &name, &value);)
        named->columns[named->column_count++].name = json_text_of(arena, name);
    return named;
}

/* The schema wrapper and the message key stand in for a catalog. */
static void learn_facts(Scanner *scanner, TableState *table, const Envelope *envelope)
{
    Slice fields = row_schema(envelope->schema);
    if (table->facts && slice_equal(table->facts->message, fields))
        return;
    Arena *arena = &table->facts_arena;
    arena_reset(arena);
    const Relation *key = key_columns(scanner, arena, table, envelope);
    Relation *facts = arena_alloc(arena, sizeof *facts);
    facts->message = arena_copy(arena, fields);
    size_t typed = MIN(json_count_members(fields), (size_t)MAX_COLUMNS);
    facts->columns = arena_alloc(arena, (typed + key->column_count) * sizeof *facts->columns);
    JsonMembers members = json_members(facts->message);
    for (Slice unused, field;
         facts->column_count < typed && json_next_member(&members, &unused, &field);)
        facts->columns[facts->column_count++] = debezium_column(arena, field);
    for (size_t i = 0; i < key->column_count; i++)
        mark_key(facts, key->columns[i].name);
    table->facts = facts;
    table->facts_are_new = true;
}

static TableState *table_of(Scanner *scanner, const Envelope *envelope)
{
    Arena *arena = &scanner->codec.arena;
    const Slice *source = envelope->source;
    Slice schema = json_text_of(arena, source[source[SOURCE_SCHEMA].length ? SOURCE_SCHEMA : DB]);
    Slice name = json_text_of(arena, source[source[TABLE].length ? TABLE : COLLECTION]);
    return scanner_table(scanner, 0, schema, name.length ? name : slice_of("unnamed"));
}

static bool scan_row(Scanner *scanner, const Envelope *envelope, Event *event)
{
    Codec *codec = &scanner->codec;
    if (!parse_row(codec, envelope, event))
        return false;
    TableState *table = table_of(scanner, envelope);
    learn_facts(scanner, table, envelope);
    bool is_full = codec->before.present && codec->before.list.count >= codec->after.list.count;
    Identity identity = is_full ? IDENTITY_FULL : IDENTITY_NOT_FULL;
    if (event->kind == EVENT_UPDATE && is_from(envelope, "\"postgresql\"") &&
        table->name.identity != identity) {
        table->name.identity = identity;
        table->facts_are_new = true;
    }
    /* Documents differ from one another without any change of schema. */
    event->relation = json_row_relation(
        scanner, table, envelope->members[AFTER].length && !is_from(envelope, "\"mongodb\""));
    return event->relation && fill_row(codec, envelope, event);
}

/* Each connector has its own word for it. Empty where the event names none. */
static Slice transaction_of(Arena *arena, const Envelope *envelope)
{
    const Slice *source = envelope->source;
    Slice id = source[TX_ID];
    if (!id.length)
        json_pick(envelope->members[TRANSACTION], (const char *const[]){"id"}, &id, 1);
    if (!id.length)
        id = source[source[GTID].length ? GTID : COMMIT_LSN];
    if (id.length || !source[TXN_NUMBER].length)
        return id;
    /* MongoDB numbers the transactions of each session by themselves. */
    char *both = xformat("%.*s %.*s", SLICE_ARGS(source[SESSION]), SLICE_ARGS(source[TXN_NUMBER]));
    id = arena_copy(arena, slice_of(both));
    free(both);
    return id;
}

/* Starts a new group unless the event belongs to the open one. */
static void enter_group(Scanner *scanner, const Envelope *envelope, const Event *event)
{
    Slice id = transaction_of(&scanner->codec.arena, envelope);
    Event begin = {.kind = EVENT_BEGIN, .position = event->position, .time = event->time};
    begin.boundary.grouping = GROUPING_BATCH;
    if (event->kind == EVENT_READ)
        begin.boundary.grouping = GROUPING_SNAPSHOT;
    else if (id.length)
        begin.boundary.grouping = GROUPING_TRANSACTION;
    if (event->kind == EVENT_READ)
        id = slice_of("snapshot");
    begin.boundary.has_xid = slice_to_number(id, &begin.boundary.xid);
    if (scanner->in_transaction && slice_equal(buffer_slice(&scanner->group), id))
        return;
    scanner_close_group(scanner, TRANSACTION_COMMITTED);
    buffer_clear(&scanner->group);
    buffer_add_slice(&scanner->group, id);
    scanner_put(scanner, &begin);
}

const char *debezium_scan(Scanner *scanner, Event *event)
{
    Arena *arena = &scanner->codec.arena;
    Envelope envelope;
    bool valid = read_envelope(arena, event->raw, &envelope);
    if (valid && slice_is(envelope.members[STATUS], "\"END\""))
        scanner_close_group(scanner, TRANSACTION_COMMITTED);
    if (valid && envelope.members[STATUS].length)
        return NULL;
    if (!valid || (!envelope.members[OP].length && !envelope.members[DDL].length)) {
        const char *failure = "the line is not a valid JSON object";
        if (is_tombstone(event->raw))
            failure = NULL;
        else if (valid)
            failure = "the event has no op";

        return failure;
    }

    Slice op = json_text_of(arena, envelope.members[OP]);
    if (!slice_to_number(envelope.source[LSN], &event->position))
        event->position = 0;
    event->time = time_of(&envelope);
    scanner->uses_sequence |= is_from(&envelope, "\"sqlite\"");
    if (slice_is(op, "t")) {
        const TableState *table = table_of(scanner, &envelope);
        event->kind = EVENT_TRUNCATE;
        event->truncate.count = 1;
        event->truncate.tables = arena_alloc(arena, sizeof(Relation *));
        event->truncate.tables[0] =
            scanner_named_relation(scanner, table->name.schema, table->name.name);
    } else if (slice_is(op, "m") || !op.length) {
        Slice parts[2] = {slice_of("\"ddl\""), envelope.members[DDL]};
        if (op.length)
            json_pick(envelope.members[MESSAGE], (const char *const[]){"prefix", "content"}, parts,
                      2);
        Value content = {.state = VALUE_SENT, .text = json_text_of(arena, parts[1])};
        event->kind = EVENT_MESSAGE;
        event->message.transactional = envelope.source[TX_ID].length > 0;
        event->message.prefix = json_text_of(arena, parts[0]);
        event->message.content =
            op.length ? debezium_logical_value(arena, NULL, content).text : content.text;
    } else if (!scan_row(scanner, &envelope, event)) {
        return "the event has an unrecognized op, or an image that is not a JSON object";
    }
    enter_group(scanner, &envelope, event);
    scanner_put(scanner, event);
    return NULL;
}
