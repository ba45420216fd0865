/* test_decoding describes no table, so each version is pieced together from the rows and from
 * today's catalog. */
#include "format/test_decoding/test_decoding.h"

static const char malformed[] = "malformed test_decoding record";

static bool is_control(Slice record)
{
    return test_decoding_read_marker(record).kind != MARKER_NONE;
}

static bool parse_boundary(Slice rest, Event *event)
{
    event->kind = slice_starts(rest, "BEGIN") ? EVENT_BEGIN : EVENT_COMMIT;
    if (!slice_skip(&rest, event_name(event->kind)))
        return false;
    if (!slice_starts(rest, " (") && slice_skip(&rest, " ")) {
        event->boundary.has_xid = slice_take_number(&rest, &event->boundary.xid);
        if (!event->boundary.has_xid)
            return false;
    }
    if (slice_skip(&rest, " (at "))
        timestamp_parse(slice_split(&rest, ')'), ZONE_UTC, &event->time);
    return rest.length == 0;
}

bool test_decoding_starts_record(Slice line)
{
    Event event = {0};
    return (slice_starts(line, "table ") &&
            (memchr(line.data, ':', line.length) || memchr(line.data, '"', line.length))) ||
           slice_starts(line, "message: transactional: ") || is_control(line) ||
           parse_boundary(line, &event);
}

/* The prefix is not quoted: it ends where the stated size is all that is left. */
static bool parse_message(Codec *codec, Slice rest, Event *event)
{
    event->kind = EVENT_MESSAGE;
    event->message.transactional = slice_skip(&rest, "1");
    if ((!event->message.transactional && !slice_skip(&rest, "0")) ||
        !slice_skip(&rest, " prefix: "))
        return false;
    for (size_t at = 0; at < rest.length; at++) {
        Slice tail = slice_from(rest, at);
        uint64_t size;
        if (slice_skip(&tail, ", sz: ") && slice_take_number(&tail, &size) &&
            slice_skip(&tail, " content:") && size == tail.length) {
            event->message.prefix =
                charset_convert(codec->charset, &codec->arena, slice_head(rest, at));
            event->message.content = tail;
            return true;
        }
    }
    return false;
}

/* A table that no row has shown yet is known only from the catalog. */
static const Relation *truncated_relation(Scanner *scanner, Slice schema, Slice name)
{
    TableState *table = scanner_table(scanner, 0, schema, name);
    scanner_consult(scanner, table, false);
    return scanner_named_relation(scanner, schema, name);
}

static bool parse_truncate(Scanner *scanner, Slice rest, Event *event)
{
    ARRAY(const Relation *) tables = {0};
    Slice schema;
    Slice name;
    while ((!tables.count || slice_skip(&rest, ", ")) &&
           test_decoding_take_table(&scanner->codec, &rest, &schema, &name)) {
        const Relation *relation = truncated_relation(scanner, schema, name);
        ARRAY_PUSH(tables, relation);
    }
    event->kind = EVENT_TRUNCATE;
    event->truncate.count = tables.count;
    event->truncate.tables = arena_alloc(&scanner->codec.arena, tables.count * sizeof(Relation *));
    for (size_t i = 0; i < tables.count; i++)
        event->truncate.tables[i] = tables.items[i];
    free(tables.items);
    if (!tables.count || !slice_skip(&rest, ": TRUNCATE:"))
        return false;
    event->truncate.restart_identity = slice_skip(&rest, " restart_seqs");
    event->truncate.cascade = slice_skip(&rest, " cascade");
    return rest.length == 0 || slice_is(rest, " (no-flags)");
}

/* Whether the fields are columns of the relation, in its order; or, if `whole`, all of them. */
static bool fields_fit(const Fields *fields, const Relation *relation, bool whole)
{
    if (!relation ||
        (whole && (!relation->columns_proven || fields->list.count != relation->column_count)))
        return false;
    for (size_t i = 0, column = 0; i < fields->list.count; i++, column++) {
        const Field *field = &fields->list.items[i];
        while (column < relation->column_count &&
               !slice_equal(relation->columns[column].name, field->name))
            column++;
        if (column == relation->column_count ||
            !slice_equal(relation->columns[column].type, field->type))
            return false;
    }
    return true;
}

static bool old_row_is_key(const Codec *codec, const Relation *facts)
{
    for (size_t i = 0; i < codec->before.list.count; i++) {
        size_t column = relation_find_column(facts, codec->before.list.items[i].name, 0);
        if (column != SIZE_MAX && !facts->columns[column].key)
            return false;
    }
    return true;
}

/* As a full old row does, and the old key of a table with other columns does not. */
static bool old_row_has_every_value(const Codec *codec)
{
    size_t values = 0;
    for (size_t i = 0; i < codec->after.list.count; i++)
        values += codec->after.list.items[i].value.state != VALUE_NULL;
    return codec->before.list.count >= values;
}

typedef struct IdentityBelief {
    Identity identity;
    bool proven;
} IdentityBelief;

/* What the record shows outranks what earlier ones showed, and that outranks the catalog. */
static IdentityBelief weigh_identity(const Codec *codec, const TableState *table, EventKind kind)
{
    const Relation *current = table->relation;
    Identity catalog = table->facts ? table->facts->identity : IDENTITY_UNKNOWN;
    IdentityBelief belief = {catalog, false};
    if (current && current->catalog_identity == catalog)
        belief = (IdentityBelief){current->identity, current->identity_proven};
    if (kind == EVENT_INSERT)
        return belief;
    if (!codec->before.present)
        return (IdentityBelief){catalog && catalog != IDENTITY_FULL ? catalog : IDENTITY_NOT_FULL,
                                true};
    if (belief.identity == IDENTITY_FULL && belief.proven)
        return belief;
    if (test_decoding_proves_full(codec))
        return (IdentityBelief){IDENTITY_FULL, true};
    if (table->facts && !old_row_is_key(codec, table->facts) &&
        (catalog == IDENTITY_FULL || (kind == EVENT_UPDATE && old_row_has_every_value(codec))))
        return (IdentityBelief){IDENTITY_FULL, false};
    return belief;
}

static Relation draft_columns(Scanner *scanner, const TableState *table)
{
    const Codec *codec = &scanner->codec;
    const Fields *fields = codec->after.present ? &codec->after : &codec->before;
    /* An old row shows only some columns. */
    const Relation *model = NULL;
    if (codec->after.present)
        model = NULL;
    else if (fields_fit(fields, table->relation, false))
        model = table->relation;
    else if (fields_fit(fields, table->facts, false))
        model = table->facts;
    size_t count = model ? model->column_count : fields->list.count;
    Relation draft = scanner_draft(scanner, table, count);
    draft.column_count = count;
    draft.columns_proven =
        codec->after.present || (model && model == table->relation && model->columns_proven);
    for (size_t i = 0; i < count; i++) {
        Column *column = &draft.columns[i];
        column->name = model ? model->columns[i].name : fields->list.items[i].name;
        column->type = model ? model->columns[i].type : fields->list.items[i].type;
    }
    return draft;
}

static const Relation *relation_for_row(Scanner *scanner, TableState *table, EventKind kind)
{
    const Codec *codec = &scanner->codec;
    const Relation *current = table->relation;
    scanner_consult(scanner, table, false);
    bool fits = fields_fit(codec->after.present ? &codec->after : &codec->before, current,
                           codec->after.present);
    IdentityBelief belief = weigh_identity(codec, table, kind);
    if (fits && !table->facts_are_new && belief.identity == current->identity &&
        belief.proven == current->identity_proven)
        return current;

    if (current && !table->facts_are_new && (!fits || belief.identity != current->identity)) {
        scanner_consult(scanner, table, true);
        belief = weigh_identity(codec, table, kind);
    }
    Relation draft = draft_columns(scanner, table);
    draft.identity = belief.identity;
    draft.identity_proven = belief.proven;
    if (table->facts) {
        draft.oid = table->facts->oid;
        draft.catalog_identity = table->facts->identity;
        draft_take_key(&draft, table->facts);
    }
    return scanner_adopt(scanner, table, &draft);
}

static bool parse_table_record(Scanner *scanner, Event *event)
{
    Codec *codec = &scanner->codec;
    Slice body = test_decoding_body(codec, event->raw);
    Slice rest = body;
    Slice schema;
    Slice name;
    if (!test_decoding_take_table(codec, &rest, &schema, &name))
        return false;
    if (!test_decoding_parse_row(codec, rest, &event->kind))
        return parse_truncate(scanner, body, event);
    event->relation =
        relation_for_row(scanner, scanner_table(scanner, 0, schema, name), event->kind);
    return test_decoding_fill_row(codec, event);
}

const char *test_decoding_scan(Scanner *scanner, Event *event)
{
    Slice rest = event->raw;
    if (slice_starts(rest, "table ")) {
        if (!parse_table_record(scanner, event))
            return malformed;
    } else if (slice_skip(&rest, "message: transactional: ")) {
        if (!parse_message(&scanner->codec, rest, event))
            return "the message's content does not have its stated size";
    } else if (is_control(rest)) {
        *event =
            (Event){.kind = EVENT_CONTROL, .position = event->position, .raw = rest, .text = rest};
    } else if (!parse_boundary(rest, event)) {
        return "unrecognized test_decoding record";
    }
    scanner_put(scanner, event);
    if (event->kind == EVENT_CONTROL && slice_starts(rest, "PREPARE "))
        scanner_close_group(scanner, TRANSACTION_CUT_SHORT);
    return NULL;
}
