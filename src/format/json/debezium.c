#include "format/json/debezium.h"

#include "base/base64.h"
#include "format/json/connect_types.h"
#include "format/json/envelope.h"
#include "format/json/row.h"

bool debezium_recognises(Slice line)
{
    Arena arena = {0};
    Envelope envelope;
    bool recognised = envelope_read(&arena, line, &envelope) == LINE_EVENT;
    arena_free(&arena);
    return recognised;
}

bool debezium_may_be_key(Slice line)
{
    if (slice_starts(line, "Struct{"))
        return slice_find(line, slice_of("\t")) == SIZE_MAX &&
               slice_find(line, slice_of("{\"")) == SIZE_MAX && line.data[line.length - 1] == '}';
    /* A quick test first, since this is asked of every line. */
    if (!slice_starts(line, "{") || slice_find(line, slice_of("\"op\"")) != SIZE_MAX)
        return false;
    Arena arena = {0};
    Envelope envelope;
    bool is_key = envelope_read(&arena, line, &envelope) == LINE_OTHER_JSON && !envelope.key.length;
    arena_free(&arena);
    return is_key;
}

Slice debezium_plain_envelope(Arena *arena, Slice record)
{
    Envelope envelope;
    return envelope_read(arena, record, &envelope) == LINE_EVENT ? envelope.whole : slice_of("");
}

Slice debezium_plain_image(Arena *arena, Slice record, bool is_after)
{
    Envelope envelope;
    bool has_one = envelope_read(arena, record, &envelope) == LINE_EVENT && !envelope.is_flat &&
                   !envelope.is_avro;
    return has_one ? envelope.members[is_after ? AFTER : BEFORE] : slice_of("");
}

/* CloudEvents has its numbers as strings. */
static bool read_number(Slice json, uint64_t *number)
{
    if (json.length > 1 && slice_skip(&json, "\""))
        json.length--;
    return slice_to_number(json, number);
}

/* MongoDB's connector sends a document as a string. */
static bool parse_image(Codec *codec, const Envelope *envelope, Slice json, Fields *fields)
{
    if (!json_row_parse(codec, slice_starts(json, "\"") ? json_unquote(&codec->arena, json) : json,
                        fields))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < fields->list.count; i++) {
        Field field = fields->list.items[i];
        if (envelope->is_avro && field.value.is_json)
            field.value = json_row_value(&codec->arena, avro_unwrap(field.value.text));
        if (!envelope->is_flat || !slice_starts(field.name, "__"))
            fields->list.items[kept++] = field;
    }
    fields->list.count = kept;
    return true;
}

/* A stream can only say of a document's field that it is NULL, and not that it is gone. */
static void add_removed_fields(Codec *codec, const Envelope *envelope)
{
    Slice removed;
    json_pick(envelope->members[UPDATE_DESCRIPTION], (const char *const[]){"removedFields"},
              &removed, 1);
    JsonMembers members = json_members(removed);
    for (Slice unused, name;
         codec->after.list.count < MAX_COLUMNS && json_next_member(&members, &unused, &name);) {
        codec->after.present = true;
        ARRAY_PUSH(codec->after.list,
                   (Field){.name = json_text_of(&codec->arena, name), .value.state = VALUE_NULL});
    }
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
    if (!parse_image(codec, envelope, envelope->members[BEFORE], &codec->before) ||
        !parse_image(codec, envelope, after, &codec->after))
        return false;
    add_removed_fields(codec, envelope);
    if (is_from(envelope, "\"mongodb\""))
        add_document_id(codec, envelope,
                        event->kind == EVENT_DELETE ? &codec->before : &codec->after);
    return true;
}

static Timestamp time_of(const Envelope *envelope)
{
    uint64_t count;
    if (read_number(envelope->source[SOURCE_TS_US], &count))
        return (Timestamp)count;
    bool found = read_number(envelope->source[SOURCE_TS_MS], &count) ||
                 read_number(envelope->members[TS_MS], &count);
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
        "[\"b68a35a7-17ad-35b3-af2a-ae46edb4545a\"]",
        "[\"X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==\"]",
        "5f5f646562657a69756d5f756e617661696c61626c655f76616c7565",
        "[\"5f5f646562657a69756d5f756e617661696c61626c655f76616c7565\"]",
        as_bytes,
    };
    if (!value.is_json || !strchr("[{", value.text.data[0]) ||
        value.text.length > 4 * sizeof as_bytes)
        return is_one_of(value.text, forms, COUNT_OF(forms));
    Buffer compact = {0};
    json_add_compact(&compact, value.text);
    bool is_one = is_one_of(buffer_slice(&compact), forms, COUNT_OF(forms));
    buffer_free(&compact);
    return is_one;
}

/* What the connector puts in a NOT NULL column that has no default, and that was not sent. */
static bool is_filler(Value value)
{
    static const char *const texts[] = {
        "", "AA==", "0.00", "1970-01-01Z", "1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z"};
    static const char *const others[] = {"0", "0.0", "false", "[]"};
    return value.is_json ? is_one_of(value.text, others, COUNT_OF(others))
                         : is_one_of(value.text, texts, COUNT_OF(texts));
}

/* Without a full identity PostgreSQL sends a deleted row's key alone. The connector pads that with
 * nulls, fillers and the columns' defaults, which nothing tells from values. */
static void doubt_padding(Event *event)
{
    const Relation *relation = event->relation;
    bool has_key = relation_has_key(relation);
    size_t values = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        values += event->before[i].state == VALUE_SENT;
    event->hides_row = !has_key && values > 1;
    for (size_t i = 0; i < relation->column_count; i++) {
        Value *value = &event->before[i];
        bool is_doubtful = has_key
                               ? !relation->columns[i].key
                               : value->state == VALUE_NULL || (values > 1 && is_filler(*value));
        if (!is_doubtful)
            continue;
        value->may_be_padding =
            value->state == VALUE_SENT && !(has_key && relation->identity == IDENTITY_NOT_FULL);
        value->state = VALUE_NOT_SENT;
    }
}

static bool is_from_postgres(const Envelope *envelope)
{
    return is_from(envelope, "\"postgresql\"") ||
           (!envelope->source[CONNECTOR].length && !envelope->whole.length);
}

static bool fill_row(Codec *codec, const Envelope *envelope, Event *event)
{
    if (!codec_fill_images(codec, event))
        return false;
    if (event->kind == EVENT_DELETE && event->before && is_from_postgres(envelope) &&
        event->relation->identity != IDENTITY_FULL)
        doubt_padding(event);
    Value *const images[] = {event->before, event->after};
    for (size_t side = 0; side < COUNT_OF(images); side++)
        for (size_t i = 0; images[side] && i < event->relation->column_count; i++) {
            Value *value = &images[side][i];
            if (is_placeholder(*value)) {
                *value = (Value){.state = side ? VALUE_UNCHANGED : VALUE_NOT_SENT};
            } else if (value->state == VALUE_SENT || value->may_be_padding) {
                Value decoded = connect_value(&codec->arena, &event->relation->columns[i], *value);
                value->text = decoded.text;
                value->is_json = decoded.is_json;
            } else if (value->state == VALUE_NOT_SENT) {
                *value = (Value){0};
            }
        }
    event->time = time_of(envelope);
    return true;
}

bool debezium_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Envelope envelope;
    return envelope_read(&codec->arena, event->raw, &envelope) == LINE_EVENT &&
           parse_row(codec, &envelope, event) && fill_row(codec, &envelope, event);
}

/* The fields of the struct that the envelope's schema gives for "after". */
static Slice row_schema(const Envelope *envelope)
{
    Slice parts[2];
    json_pick(envelope->schema, (const char *const[]){"fields"}, parts, 1);
    if (envelope->is_flat)
        return parts[0];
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

/* As StringConverter prints a key: Struct{a=1,b=2}. A value may hold commas. */
static const Relation *struct_columns(Arena *arena, Slice key, const Fields *row)
{
    Relation *named = arena_alloc(arena, sizeof *named);
    named->columns = arena_alloc(arena, row->list.count * sizeof *named->columns);
    for (Slice rest = slice_from(key, strlen("Struct{"));
         rest.length && named->column_count < row->list.count;) {
        Slice pair = slice_split(&rest, ',');
        Slice name = slice_split(&pair, '=');
        if (json_row_find(row, name))
            named->columns[named->column_count++].name = arena_copy(arena, name);
    }
    return named;
}

/* The user's choice, else what the message key holds. The result lives in `arena`. */
static const Relation *key_columns(Scanner *scanner, Arena *arena, const TableState *table,
                                   const Envelope *envelope)
{
    const Relation *chosen =
        scanner->catalog ? scanner->catalog->describe(scanner->catalog, arena, &table->name) : NULL;
    if (chosen)
        return chosen;
    const Codec *codec = &scanner->codec;
    if (slice_starts(envelope->key, "Struct{") && !is_from(envelope, "\"mongodb\""))
        return struct_columns(arena, envelope->key,
                              codec->after.present ? &codec->after : &codec->before);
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
    Slice fields = row_schema(envelope);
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
        facts->columns[facts->column_count++] = connect_column(arena, field);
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
    if (event->kind == EVENT_UPDATE && is_from_postgres(envelope) && !envelope->is_flat &&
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
    begin.boundary.has_xid = read_number(id, &begin.boundary.xid);
    if (scanner->in_transaction && slice_equal(buffer_slice(&scanner->group), id))
        return;
    scanner_close_group(scanner, TRANSACTION_COMMITTED);
    buffer_clear(&scanner->group);
    buffer_add_slice(&scanner->group, id);
    scanner_put(scanner, &begin);
}

/* A message's content is in another form only under a binary.handling.mode that makes it a string.
 */
static bool is_base64(const Envelope *envelope)
{
    return !envelope->schema.length ||
           slice_find(envelope->schema, slice_of("\"bytes\"")) != SIZE_MAX;
}

const char *debezium_scan(Scanner *scanner, Event *event)
{
    Arena *arena = &scanner->codec.arena;
    Envelope envelope;
    LineKind kind = envelope_read(arena, event->raw, &envelope);
    if (kind == LINE_INVALID)
        return "the line does not end in a valid JSON object";
    if (kind == LINE_OTHER_JSON)
        return "the event has no op; a flattened one needs add.fields=op,table";
    if (kind == LINE_NOTHING && !envelope.is_heartbeat && scanner->tombstone_would_delete)
        return "a delete has come as a tombstone alone; flatten with "
               "delete.tombstone.handling.mode=rewrite";
    if (kind == LINE_EVENT)
        scanner->tombstone_would_delete = envelope.is_flat && envelope.members[AFTER].length;
    if (kind == LINE_EVENT && slice_is(envelope.members[STATUS], "\"END\""))
        scanner_close_group(scanner, TRANSACTION_COMMITTED);
    if (kind == LINE_NOTHING || (!envelope.members[OP].length && !envelope.members[DDL].length))
        return NULL;

    Slice op = json_text_of(arena, envelope.members[OP]);
    if (!read_number(envelope.source[LSN], &event->position))
        event->position = 0;
    event->time = time_of(&envelope);
    scanner->is_masked |= slice_is(envelope.source[SOURCE_NAME], "\"cdcscope-masked\"");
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
        event->kind = EVENT_MESSAGE;
        event->message.transactional = envelope.source[TX_ID].length > 0;
        event->message.prefix = json_text_of(arena, parts[0]);
        event->message.content = json_text_of(arena, parts[1]);
        if (op.length && is_base64(&envelope) &&
            base64_decode(arena, event->message.content, parts))
            event->message.content = parts[0];
    } else if (!scan_row(scanner, &envelope, event)) {
        return "the event has an unrecognized op, or an image that is not a JSON object";
    }
    enter_group(scanner, &envelope, event);
    scanner_put(scanner, event);
    return NULL;
}
