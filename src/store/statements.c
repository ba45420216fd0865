/* The DDL that capture-ddl's trigger sent. It goes with the schema events that it explains, and
 * makes one itself where the catalog cannot. */
#include "store/store_private.h"

#include "base/text.h"
#include "diff/ddl.h"
#include "diff/schema_diff.h"

#include <ctype.h>

enum {
    KEPT_STATEMENTS = 200,
    MAX_STATEMENT_LENGTH = 16 << 10
};

static bool is_name_part(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_';
}

static bool mentions(const char *text, Slice name)
{
    for (size_t at = 0, found;
         name.length && (found = text_search(slice_of(text + at), name)) != SIZE_MAX;
         at += found + 1)
        if ((at + found == 0 || !is_name_part(text[at + found - 1])) &&
            !is_name_part(text[at + found + name.length]))
            return true;
    return false;
}

char *statements_about(const StoreWriter *writer, const Event *event, StoreOffset from)
{
    StringList found = {0};
    for (size_t i = 0; i < writer->statements.count; i++) {
        const Statement *statement = &writer->statements.items[i];
        bool is_timely =
            statement->offset >= from || xid_in(event->provenance.xids, statement->xid);
        if (is_timely && !string_list_has(&found, statement->text) &&
            (mentions(statement->text, event->relation->name) ||
             mentions(statement->text, event->previous_relation->name)))
            string_list_add(&found, xstrdup(statement->text));
    }
    char *joined = string_list_join(&found, ";\n");
    string_list_free(&found);
    return joined;
}

static void keep(StoreWriter *writer, Statement statement)
{
    if (writer->statements.items && writer->statements.count == KEPT_STATEMENTS) {
        free(writer->statements.items[0].text);
        memmove(writer->statements.items, writer->statements.items + 1,
                --writer->statements.count * sizeof(Statement));
    }
    ARRAY_PUSH(writer->statements, statement);
}

/* A name without a schema is that of the one such table that is known. */
static void consider(const Relation *relation, const Ddl *ddl, const Relation **found,
                     size_t *count)
{
    if (!relation || relation->kind != RELATION_TABLE || !slice_equal(relation->name, ddl->name) ||
        (ddl->schema.length && !slice_equal(relation->schema, ddl->schema)) ||
        (*found && (*found)->table == relation->table))
        return;
    *found = relation;
    ++*count;
}

/* It has no name if there are several. */
static Relation find_table(Store *store, const Ddl *ddl)
{
    const StoreWriter *writer = &store->writer;
    const Relation *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < writer->tables.count; i++)
        consider(track_latest(&writer->tables.items[i]), ddl, &found, &count);
    for (size_t i = 0; i < writer->steps.count; i++)
        consider(writer->steps.items[i].step.after, ddl, &found, &count);
    if (count == 1)
        return (Relation){.table = found->table, .schema = found->schema, .name = found->name};
    if (count)
        return (Relation){0};
    Relation table = {.schema = ddl->schema, .name = ddl->name};
    table.table = relation_set_table(store->relations, &table);
    /* A recording has a relation for every table number. */
    return *relation_set_intern(store->relations, &table);
}

static void put_event(Store *store, const Ddl *ddl, Arena *arena, Position position)
{
    Relation table = find_table(store, ddl);
    if (!table.name.length)
        return;
    TableTrack *track = writer_track(&store->writer, table.table);
    const Relation *known = track_latest(track);
    bool is_whole = known && !relation_is_absent(known);
    Relation before;
    Relation after;
    if (!ddl_apply(arena, ddl, is_whole ? known : &table, &before, &after))
        return;
    SchemaDiff diff = schema_diff(&before, &after);
    bool has_changes = diff.changes.count;
    schema_diff_free(&diff);
    if (!has_changes || steps_cover_statement(store, &before, &after))
        return;
    Event event = {EVENT_SCHEMA,
                   position,
                   .raw = {"", 0},
                   .text = ddl->text,
                   .relation = relation_set_intern(store->relations, &after),
                   .previous_relation = relation_set_intern(store->relations, &before),
                   .provenance.evidence = EVIDENCE_STATEMENT};
    if (is_whole || before.is_absent || after.is_absent)
        track->defined = event.relation;
    writer_put_schema_event(store, &event);
}

/* The trigger sends the client's whole query once for each statement of DDL in it. */
void statements_take(Store *store, const Event *message, bool makes_events)
{
    StoreWriter *writer = &store->writer;
    Slice query = message->message.content;
    Statement statement = {writer->open.last, (Xid)writer->open.xid, .query = slice_hash(query, 0)};
    const Statement *last = writer->statements.count ? &ARRAY_LAST(writer->statements) : NULL;
    Arena arena = {0};
    Tokens tokens = sql_tokenize(query);
    Ddl ddl;
    statement.ordinal = last && last->query == statement.query ? last->ordinal + 1 : 0;
    bool is_found = ddl_find(&arena, &tokens, statement.ordinal, &ddl);
    if (!is_found && statement.ordinal && last->xid != statement.xid) {
        statement.ordinal = 0;
        is_found = ddl_find(&arena, &tokens, 0, &ddl);
    }
    statement.text = slice_dup(utf8_head(is_found ? ddl.text : query, MAX_STATEMENT_LENGTH));
    keep(writer, statement);
    bool is_watched = writer->watched_from && message->position >= writer->watched_from;
    if (is_found && ddl.name.length && makes_events && !is_watched &&
        message->message.transactional)
        put_event(store, &ddl, &arena, message->position);
    free(tokens.items);
    arena_free(&arena);
}
