/* Notices when a table's definition changes, and when what is remembered of its rows goes stale. */
#include "store/store_private.h"

#include "base/text.h"
#include "diff/schema_diff.h"
#include "format/formats.h"

#include <ctype.h>

enum {
    KEPT_STATEMENTS = 200,
    MAX_STATEMENT_LENGTH = 16 << 10
};

/* What it held before this transaction is kept, in case that is taken back. */
static TableTrack *track_of(StoreWriter *writer, uint32_t table)
{
    while (writer->tables.count <= table)
        ARRAY_PUSH(writer->tables, (TableTrack){0});
    TableTrack *track = &writer->tables.items[table];
    if (track->saved_in != writer->serial)
        ARRAY_PUSH(writer->undo, (TrackUndo){table, *track});
    track->saved_in = writer->serial;
    return track;
}

void writer_forget_rows(StoreWriter *writer, uint32_t table)
{
    track_of(writer, table)->epoch++;
}

uint32_t writer_epoch_of(StoreWriter *writer, uint32_t table)
{
    return writer->epoch + track_of(writer, table)->epoch;
}

static void add_version(Store *store, const Relation *relation, bool is_schema_event)
{
    StoreWriter *writer = &store->writer;
    RelationVersion version = {writer->extent.end_offset, writer->open.number, relation,
                               is_schema_event};
    spool_append(store->versions, &(Slice){(const char *)&version, sizeof version}, 1);
    writer->extent.version_end++;
}

static void note_statement(StoreWriter *writer, const Event *message)
{
    Slice text = message->message.content;
    if (!slice_is(message->message.prefix, DDL_MESSAGE_PREFIX) &&
        !slice_is(message->message.prefix, "ddl"))
        return;
    if (writer->statements.count == KEPT_STATEMENTS) {
        free(writer->statements.items[0].text);
        memmove(writer->statements.items, writer->statements.items + 1,
                --writer->statements.count * sizeof(Statement));
    }
    ARRAY_PUSH(writer->statements, (Statement){writer->extent.end_offset,
                                               slice_dup(utf8_head(text, MAX_STATEMENT_LENGTH))});
}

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

/* The captured DDL that names the table and came after its last change. The caller frees it. */
static char *statements_for(const StoreWriter *writer, const TableTrack *track,
                            const Relation *relation)
{
    StringList found = {0};
    for (size_t i = 0; i < writer->statements.count; i++) {
        const Statement *statement = &writer->statements.items[i];
        if (statement->offset > track->last_change && !string_list_has(&found, statement->text) &&
            (mentions(statement->text, relation->name) ||
             mentions(statement->text, track->proven->name)))
            string_list_add(&found, xstrdup(statement->text));
    }
    char *joined = string_list_join(&found, "\n");
    string_list_free(&found);
    return joined;
}

static bool same_columns(const Relation *a, const Relation *b)
{
    SchemaDiff diff = schema_diff(a, b);
    bool same = schema_diff_keeps_columns(&diff);
    schema_diff_free(&diff);
    return same;
}

static bool rows_carry_over(const Relation *old, const Relation *new)
{
    if ((old->oid && new->oid && old->oid != new->oid) || old->identity == IDENTITY_NOTHING ||
        !same_columns(old, new))
        return false;
    for (size_t i = 0; i < new->column_count; i++) {
        size_t column = relation_find_column(old, new->columns[i].name, i);
        if (column == SIZE_MAX || old->columns[column].key != new->columns[i].key)
            return false;
    }
    return true;
}

static void detect_change(Store *store, const TableTrack *track, const Relation *relation,
                          Position position)
{
    SchemaDiff diff = schema_diff(track->proven, relation);
    if (diff.changes.count && !(track->announced && same_columns(track->announced, relation))) {
        char *statements = statements_for(&store->writer, track, relation);
        Event event = {.kind = EVENT_SCHEMA,
                       .position = position,
                       .relation = relation,
                       .previous_relation = track->proven,
                       .raw = relation->message,
                       .text = slice_of(statements)};
        Frame frame = frame_of(&event, relation->message.length ? FORMAT_PGOUTPUT : FORMAT_NONE,
                               &store->writer.context);
        add_version(store, relation, true);
        writer_append(store, &frame, &event);
        free(statements);
    }
    schema_diff_free(&diff);
}

static void see_relation(Store *store, const Frame *frame, const Relation *relation)
{
    StoreWriter *writer = &store->writer;
    TableTrack *track = track_of(writer, relation->table);
    if (track->seen != relation) {
        const WireFormat *format = wire_format_of(frame->format);
        bool detects = store->options.detect_schema && !(format && format->has_schema_events);
        if (detects && relation->columns_proven && track->proven)
            detect_change(store, track, relation, frame->position);
        if (track->seen && !rows_carry_over(track->seen, relation))
            writer_forget_rows(writer, relation->table);
        add_version(store, relation, false);
        track->seen = relation;
        track->proven = relation->columns_proven ? relation : track->proven;
    }
    track->last_change = writer->extent.end_offset;
}

void writer_track_tables(Store *store, const Frame *frame, const Event *event)
{
    StoreWriter *writer = &store->writer;
    if (event_is_row_change(event->kind)) {
        see_relation(store, frame, event->relation);
    } else if (event->kind == EVENT_TRUNCATE) {
        for (size_t i = 0; i < event->truncate.count; i++) {
            if (event->truncate.tables[i]->columns_proven)
                see_relation(store, frame, event->truncate.tables[i]);
            writer_forget_rows(writer, event->truncate.tables[i]->table);
        }
    } else if (event->kind == EVENT_SCHEMA) {
        track_of(writer, event->relation->table)->announced = event->relation;
        add_version(store, event->relation, true);
        if (!same_columns(event->previous_relation, event->relation))
            writer_forget_rows(writer, event->relation->table);
    } else if (event->kind == EVENT_MESSAGE) {
        note_statement(writer, event);
    } else if (event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE ||
               event->kind == EVENT_CONTROL) {
        writer->epoch++;
    }
}

void writer_undo_tracking(Store *store, StoreOffset cut)
{
    StoreWriter *writer = &store->writer;
    for (; writer->undo.count; writer->undo.count--)
        writer->tables.items[ARRAY_LAST(writer->undo).table] = ARRAY_LAST(writer->undo).track;
    for (; writer->statements.count && ARRAY_LAST(writer->statements).offset >= cut;
         writer->statements.count--)
        free(ARRAY_LAST(writer->statements).text);
}
