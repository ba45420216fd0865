#include "format/scanner.h"

#include <inttypes.h>

Scanner *scanner_create(const WireFormat *format, RelationSet *relations, const char *encoding,
                        Sink *sink, Catalog *catalog)
{
    Scanner *scanner = xcalloc(1, sizeof *scanner);
    *scanner = (Scanner){.format = format,
                         .codec = codec_open(relations, encoding),
                         .sink = sink,
                         .catalog = catalog};
    return scanner;
}

void scanner_feed(Scanner *scanner, Position position, Slice record)
{
    codec_reset(&scanner->codec);
    Event event = {.position = position, .raw = record};
    const char *failure = scanner->format->scan(scanner, &event);
    if (failure)
        scanner_put_undecodable(scanner, position, record, failure);
}

void scanner_close_group(Scanner *scanner, TransactionState state)
{
    if (!scanner->in_transaction)
        return;
    Event commit = scanner->boundary;
    commit.kind = EVENT_COMMIT;
    commit.raw = slice_of("");
    commit.boundary.state = state;
    if (state != TRANSACTION_COMMITTED)
        commit.position = commit.boundary.commit_lsn = 0;
    scanner_put(scanner, &commit);
}

void scanner_finish(Scanner *scanner)
{
    bool is_whole = scanner->format->lacks_commits;
    scanner_close_group(scanner, is_whole ? TRANSACTION_COMMITTED : TRANSACTION_CUT_SHORT);
}

static void table_free(void *memory)
{
    TableState *table = memory;
    arena_free(&table->arena);
    arena_free(&table->facts_arena);
    free(table);
}

void scanner_free(Scanner *scanner)
{
    if (!scanner)
        return;
    codec_close(&scanner->codec);
    map_free(&scanner->tables, table_free);
    map_free(&scanner->types, free);
    buffer_free(&scanner->context);
    buffer_free(&scanner->group);
    free(scanner);
}

static void hand_on(Scanner *scanner, const Event *event)
{
    Frame frame =
        frame_of(event, event->raw.length ? scanner->format->id : FORMAT_NONE, &scanner->context);
    if (scanner->streamed && event_is_row_change(event->kind))
        frame.context = slice_of("S");
    scanner->sink->put(scanner->sink, &frame, event);
}

void scanner_put(Scanner *scanner, const Event *event)
{
    scanner->announced = 0;
    if (event->kind == EVENT_BEGIN) {
        scanner->boundary = *event;
        scanner->in_transaction = true;
    } else if (event->kind == EVENT_COMMIT) {
        scanner->in_transaction = false;
    } else {
        scanner->boundary.position = event->position;
        scanner->boundary.time = event->time ? event->time : scanner->boundary.time;
    }
    hand_on(scanner, event);
}

void scanner_put_undecodable(Scanner *scanner, Position position, Slice record, const char *reason)
{
    char *located = scanner->line ? xformat("line %" PRIu64 ": %s", scanner->line, reason) : NULL;
    scanner_put(scanner, &(Event){.kind = EVENT_UNDECODABLE,
                                  .position = position,
                                  .raw = record,
                                  .text = slice_of(located ? located : reason)});
    free(located);
}

TableState *scanner_table(Scanner *scanner, uint32_t oid, Slice schema, Slice name)
{
    Buffer *key = &scanner->context;
    key->length = 0;
    buffer_add_bytes(key, &oid, sizeof oid);
    buffer_add_slice(key, schema);
    buffer_add_char(key, '\0');
    buffer_add_slice(key, name);
    TableState *table = map_get(&scanner->tables, buffer_slice(key));
    if (!table) {
        table = xcalloc(1, sizeof *table);
        table->name = (Relation){.oid = oid,
                                 .schema = arena_copy(&table->arena, schema),
                                 .name = arena_copy(&table->arena, name)};
        map_put(&scanner->tables, buffer_slice(key), table);
    }
    return table;
}

void scanner_consult(Scanner *scanner, TableState *table, bool in_doubt)
{
    Catalog *catalog = scanner->catalog;
    if (!catalog || (table->asked && !in_doubt && table->facts_generation == catalog->generation))
        return;
    Arena arena = {0};
    const Relation *facts = catalog->describe(catalog, &arena, &table->name);
    table->asked = true;
    table->facts_generation = catalog->generation;
    /* Of a table that is gone, what was last known is still the best there is. */
    if (!facts) {
        arena_free(&arena);
        return;
    }
    arena_free(&table->facts_arena);
    table->facts_arena = arena;
    table->facts = facts;
    table->facts_are_new = true;
}

Relation scanner_draft(Scanner *scanner, const TableState *table, size_t column_count)
{
    Relation draft = table->name;
    draft.columns = arena_alloc(&scanner->codec.arena, column_count * sizeof *draft.columns);
    return draft;
}

void draft_take_key(Relation *draft, const Relation *facts)
{
    for (size_t i = 0; facts && i < facts->column_count; i++)
        if (facts->columns[i].key &&
            relation_find_column(draft, facts->columns[i].name, i) == SIZE_MAX)
            return;
    for (size_t i = 0; facts && i < facts->column_count; i++)
        if (facts->columns[i].key)
            draft->columns[relation_find_column(draft, facts->columns[i].name, i)].key = true;
}

/* What no stream says of a table, and writing to one needs. */
static void draft_take_details(Relation *draft, const Relation *facts)
{
    draft->has_children = facts->has_children;
    for (size_t i = 0; i < draft->column_count; i++) {
        Column *column = &draft->columns[i];
        size_t known = relation_find_column(facts, column->name, i);
        if (known == SIZE_MAX)
            continue;
        column->generated = facts->columns[known].generated;
        column->not_null = facts->columns[known].not_null;
        column->always_identity = facts->columns[known].always_identity;
    }
}

const Relation *scanner_adopt(Scanner *scanner, TableState *table, Relation *draft)
{
    if (table->facts && draft->schema.length)
        draft_take_details(draft, table->facts);
    draft->table = relation_set_table(scanner->codec.relations, draft);
    table->relation = relation_set_intern(scanner->codec.relations, draft);
    table->facts_are_new = false;
    return table->relation;
}

const Relation *scanner_named_relation(Scanner *scanner, Slice schema, Slice name)
{
    TableState *table = scanner_table(scanner, 0, schema, name);
    if (table->relation)
        return table->relation;
    Relation draft = table->name;
    draft.has_children = table->facts && table->facts->has_children;
    draft.table = relation_set_table(scanner->codec.relations, &draft);
    return relation_set_intern(scanner->codec.relations, &draft);
}
