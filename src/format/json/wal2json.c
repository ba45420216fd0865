#include "format/json/wal2json.h"

#include "format/json/row.h"

enum {
    ACTION,
    CHANGE,
    KIND,
    XID,
    TIMESTAMP,
    LSN,
    NEXT_LSN,
    SCHEMA,
    TABLE,
    COLUMNS,
    IDENTITY,
    PK,
    COLUMN_NAMES,
    COLUMN_TYPES,
    COLUMN_VALUES,
    OLD_KEYS,
    TRANSACTIONAL,
    PREFIX,
    CONTENT,
    MEMBERS
};

typedef struct Record {
    Slice members[MEMBERS];
    char action; /* as format 2 has it; 0 for none */
} Record;

static bool read_record(Slice text, Record *record)
{
    static const char *const names[MEMBERS] = {
        "action",      "change",      "kind",         "xid",     "timestamp",     "lsn",
        "nextlsn",     "schema",      "table",        "columns", "identity",      "pk",
        "columnnames", "columntypes", "columnvalues", "oldkeys", "transactional", "prefix",
        "content"};
    static const char *const kinds[] = {"\"insert\"", "\"update\"", "\"delete\"", "\"truncate\"",
                                        "\"message\""};
    bool is_valid = json_pick(text, names, record->members, MEMBERS);
    Slice action = record->members[ACTION];
    record->action =
        (char)(action.length == 3 && action.data[1] && strchr("BCIUDTM", action.data[1])
                   ? action.data[1]
                   : '\0');
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (slice_is(record->members[KIND], kinds[i]))
            record->action = "IUDTM"[i];
    return is_valid;
}

bool wal2json_recognises(Slice line)
{
    Record record;
    return read_record(line, &record) && ((record.action && record.members[ACTION].length) ||
                                          slice_starts(record.members[CHANGE], "["));
}

/* With its type, a value is what PostgreSQL prints. */
static void add_field(Codec *codec, Fields *fields, Slice name, Slice type, Slice json)
{
    Arena *arena = &codec->arena;
    Field field = {json_text_of(arena, name), json_text_of(arena, type),
                   json.length ? json_row_value(arena, json) : (Value){.state = VALUE_NULL}};
    Value *value = &field.value;
    if (value->is_json && slice_is(field.type, "boolean"))
        value->text = slice_head(value->text, 1);
    value->is_json &= !field.type.length;
    if (value->state == VALUE_SENT && slice_is(field.type, "bytea") &&
        !slice_starts(value->text, "\\x")) {
        char *text = arena_alloc(arena, value->text.length + 2);
        text[0] = '\\';
        text[1] = 'x';
        memcpy(text + 2, value->text.data, value->text.length);
        value->text = (Slice){text, value->text.length + 2};
    }
    ARRAY_PUSH(fields->list, field);
}

static bool read_objects(Codec *codec, Slice array, Fields *fields)
{
    fields->present = array.length;
    JsonMembers members = json_members(array);
    for (Slice unused, column; array.length && json_next_member(&members, &unused, &column);) {
        Slice parts[3];
        if (!json_pick(column, (const char *const[]){"name", "type", "value"}, parts, 3) ||
            !parts[0].length || fields->list.count == MAX_COLUMNS)
            return false;
        add_field(codec, fields, parts[0], parts[1], parts[2]);
    }
    return !array.length || members.closer == ']';
}

/* The names, the types and the values, side by side. */
static bool read_lists(Codec *codec, const Slice lists[3], Fields *fields)
{
    fields->present = lists[0].length;
    JsonMembers names = json_members(lists[0]);
    JsonMembers types = json_members(lists[1]);
    JsonMembers values = json_members(lists[2]);
    Slice unused;
    Slice value;
    for (Slice name, type; fields->present && json_next_member(&names, &unused, &name);) {
        if (!json_next_member(&values, &unused, &value) || fields->list.count == MAX_COLUMNS)
            return false;
        add_field(codec, fields, name,
                  json_next_member(&types, &unused, &type) ? type : slice_of(""), value);
    }
    return !fields->present || !json_next_member(&values, &unused, &value);
}

static bool read_fields(Codec *codec, const Record *record, Event *event)
{
    const Slice *members = record->members;
    const char *letter = record->action ? strchr("IUD", record->action) : NULL;
    if (!letter)
        return false;
    event->kind = record->action == 'I' ? EVENT_INSERT : EVENT_UPDATE;
    event->kind = record->action == 'D' ? EVENT_DELETE : event->kind;
    codec->before.list.count = codec->after.list.count = 0;
    Slice old[3];
    json_pick(members[OLD_KEYS], (const char *const[]){"keynames", "keytypes", "keyvalues"}, old,
              3);
    bool is_read = members[ACTION].length
                       ? read_objects(codec, members[COLUMNS], &codec->after) &&
                             read_objects(codec, members[IDENTITY], &codec->before)
                       : read_lists(codec, &members[COLUMN_NAMES], &codec->after) &&
                             read_lists(codec, old, &codec->before);
    return is_read && codec->after.present == (event->kind != EVENT_DELETE);
}

/* It leaves out the TOAST values that an update did not touch, and the NULLs of a full old row. It
 * repeats a key that has not changed. */
static bool fill_row(Codec *codec, Event *event)
{
    const Relation *relation = event->relation;
    if (!codec_fill_images(codec, event))
        return false;
    bool is_full = false;
    bool keeps_key = event->kind == EVENT_UPDATE && relation_has_key(relation);
    for (size_t i = 0; i < relation->column_count; i++) {
        if (event->kind == EVENT_UPDATE && event->after[i].state == VALUE_NOT_SENT &&
            relation->columns[i].generated != GENERATED_VIRTUAL)
            event->after[i].state = VALUE_UNCHANGED;
        if (!event->before || event->before[i].state == VALUE_NOT_SENT)
            continue;
        is_full |= !relation->columns[i].key && relation_has_key(relation);
        keeps_key =
            keeps_key && relation->columns[i].key && value_equal(event->before[i], event->after[i]);
    }
    if (keeps_key && relation->identity != IDENTITY_FULL)
        event->before = NULL;
    for (size_t i = 0;
         event->before && relation->identity == IDENTITY_FULL && i < relation->column_count; i++)
        if (event->before[i].state == VALUE_NOT_SENT &&
            relation->columns[i].generated != GENERATED_VIRTUAL)
            event->before[i].state = is_full ? VALUE_NULL : VALUE_PROBABLY_NULL;
    return true;
}

bool wal2json_decode_row(Codec *codec, const Frame *frame, Event *event)
{
    Record record;
    return read_record(charset_convert(codec->charset, &codec->arena, event->raw), &record) &&
           read_fields(codec, &record, event) && fill_row(codec, event);
}

static bool fits(const Relation *relation, const Fields *fields)
{
    for (size_t i = 0; i < fields->list.count; i++) {
        size_t column = relation_find_column(relation, fields->list.items[i].name, i);
        if (column == SIZE_MAX ||
            !slice_equal(relation->columns[column].type, fields->list.items[i].type))
            return false;
    }
    return true;
}

static void add_columns(Relation *draft, const Fields *fields)
{
    for (size_t i = 0; i < fields->list.count; i++) {
        size_t column = relation_find_column(draft, fields->list.items[i].name, i);
        column = column == SIZE_MAX ? draft->column_count++ : column;
        draft->columns[column] = (Column){fields->list.items[i].name, fields->list.items[i].type};
    }
}

static void take_primary_key(Arena *arena, Slice pk, Relation *draft)
{
    Slice names;
    JsonMembers members =
        json_members(json_pick(pk, (const char *const[]){"pknames"}, &names, 1) ? names : pk);
    for (Slice unused, name; json_next_member(&members, &unused, &name);) {
        if (slice_starts(name, "{"))
            json_pick(name, (const char *const[]){"name"}, &name, 1);
        size_t column = relation_find_column(draft, json_text_of(arena, name), 0);
        if (column != SIZE_MAX)
            draft->columns[column].key = true;
    }
}

static bool old_row_has_key(const Relation *relation, const Fields *before)
{
    for (size_t i = 0; before->present && i < relation->column_count; i++)
        if (relation->columns[i].key && !json_row_find(before, relation->columns[i].name))
            return false;
    return true;
}

/* Only an insert is sure to have every column. */
static const Relation *find_relation(Scanner *scanner, const Record *record)
{
    Codec *codec = &scanner->codec;
    TableState *table =
        scanner_table(scanner, 0, json_text_of(&codec->arena, record->members[SCHEMA]),
                      json_text_of(&codec->arena, record->members[TABLE]));
    const Relation *current = table->relation;
    bool is_whole = record->action == 'I';
    bool is_known = current && old_row_has_key(current, &codec->before) &&
                    fits(current, &codec->before) && fits(current, &codec->after) &&
                    (!is_whole ||
                     (current->columns_proven && current->column_count == codec->after.list.count));
    scanner_consult(scanner, table, !is_known);
    if (is_known && !table->facts_are_new)
        return current;
    const Relation *facts = table->facts && table->facts->oid ? table->facts : NULL;
    const Relation *model =
        facts && !is_whole && (!current || fits(facts, &codec->after)) ? facts : current;
    size_t kept = model && !is_whole ? model->column_count : 0;
    Relation draft =
        scanner_draft(scanner, table, kept + codec->before.list.count + codec->after.list.count);
    for (; draft.column_count < kept; draft.column_count++)
        draft.columns[draft.column_count] = (Column){model->columns[draft.column_count].name,
                                                     model->columns[draft.column_count].type};
    add_columns(&draft, &codec->after);
    add_columns(&draft, &codec->before);
    draft.columns_proven = is_whole || (is_known && current->columns_proven);
    draft.oid = facts ? facts->oid : 0;
    draft.identity = draft.catalog_identity = facts ? facts->identity : IDENTITY_UNKNOWN;
    draft_take_key(&draft, table->facts);
    if (!relation_has_key(&draft))
        take_primary_key(&codec->arena, record->members[PK], &draft);
    /* Then the identity is another index than the primary key. */
    bool has_other_key = !old_row_has_key(&draft, &codec->before);
    for (size_t i = 0; has_other_key && i < draft.column_count; i++)
        draft.columns[i].key = json_row_find(&codec->before, draft.columns[i].name);
    return draft.column_count > MAX_COLUMNS ? NULL : scanner_adopt(scanner, table, &draft);
}

static void read_position(Arena *arena, Slice json, Position *position)
{
    Position stated = 0;
    if (position_parse(json_text_of(arena, json), &stated) && stated)
        *position = stated;
}

static void put_boundary(Scanner *scanner, EventKind kind, const Record *record, Event event)
{
    Arena *arena = &scanner->codec.arena;
    event.kind = kind;
    event.boundary.has_xid = slice_to_number(record->members[XID], &event.boundary.xid);
    timestamp_parse(json_text_of(arena, record->members[TIMESTAMP]), ZONE_UTC, &event.time);
    if (kind == EVENT_COMMIT)
        read_position(arena, record->members[NEXT_LSN], &event.position);
    else
        scanner_close_group(scanner, TRANSACTION_CUT_SHORT);
    scanner_put(scanner, &event);
}

static const char *scan_change(Scanner *scanner, const Record *record, Event event)
{
    Arena *arena = &scanner->codec.arena;
    const Slice *members = record->members;
    read_position(arena, members[LSN], &event.position);
    if (record->action == 'M') {
        event.kind = EVENT_MESSAGE;
        event.message.transactional = slice_is(members[TRANSACTIONAL], "true");
        event.message.prefix = json_text_of(arena, members[PREFIX]);
        event.message.content = json_text_of(arena, members[CONTENT]);
    } else if (!members[TABLE].length) {
        return "the change has no known action, or names no table";
    } else if (record->action == 'T') {
        event.kind = EVENT_TRUNCATE;
        event.truncate.count = 1;
        event.truncate.tables = arena_alloc(arena, sizeof(Relation *));
        event.truncate.tables[0] = scanner_named_relation(
            scanner, json_text_of(arena, members[SCHEMA]), json_text_of(arena, members[TABLE]));
    } else {
        event.relation =
            read_fields(&scanner->codec, record, &event) ? find_relation(scanner, record) : NULL;
        if (!event.relation || !fill_row(&scanner->codec, &event))
            return "the change's action is not known, or its columns are malformed";
    }
    bool needs_group = !scanner->in_transaction && event.kind != EVENT_MESSAGE;
    if (needs_group)
        scanner_put(scanner,
                    &(Event){EVENT_BEGIN, event.position, .boundary.grouping = GROUPING_BATCH});
    scanner_put(scanner, &event);
    if (needs_group)
        scanner_close_group(scanner, TRANSACTION_COMMITTED);
    return NULL;
}

static void scan_transaction(Scanner *scanner, const Record *whole, Position position)
{
    JsonMembers changes = json_members(whole->members[CHANGE]);
    Slice unused;
    Slice text;
    Record record = {0};
    bool has_more = json_next_member(&changes, &unused, &text);
    bool is_lone =
        has_more && read_record(text, &record) && slice_is(record.members[TRANSACTIONAL], "false");
    if (!is_lone)
        put_boundary(scanner, EVENT_BEGIN, whole, (Event){0});
    for (; has_more; has_more = json_next_member(&changes, &unused, &text)) {
        codec_reset(&scanner->codec);
        read_record(text, &record);
        const char *failure =
            scan_change(scanner, &record, (Event){.position = is_lone ? position : 0, .raw = text});
        if (failure)
            scanner_put_undecodable(scanner, 0, text, failure);
    }
    if (!is_lone)
        put_boundary(scanner, EVENT_COMMIT, whole, (Event){.position = position});
}

const char *wal2json_scan(Scanner *scanner, Event *event)
{
    Codec *codec = &scanner->codec;
    Record record;
    if (!read_record(charset_convert(codec->charset, &codec->arena, event->raw), &record))
        return "the record is not a valid JSON object";
    if (record.action == 'B' || record.action == 'C')
        put_boundary(scanner, record.action == 'B' ? EVENT_BEGIN : EVENT_COMMIT, &record, *event);
    else if (slice_starts(record.members[CHANGE], "[") && !codec->charset)
        scan_transaction(scanner, &record, event->position);
    else
        return scan_change(scanner, &record, *event);
    return NULL;
}
