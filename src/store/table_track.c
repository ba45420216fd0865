/* Notices when a table's definition changes, and when what is remembered of its rows goes stale. */
#include "store/store_private.h"

#include "base/text.h"
#include "diff/schema_diff.h"

#include <ctype.h>

enum {
    KEPT_STATEMENTS = 200,
    MAX_STATEMENT_LENGTH = 16 << 10
};

static TableTrack *track_of(Intake *intake, uint32_t table)
{
    while (intake->tables.count <= table)
        ARRAY_PUSH(intake->tables, (TableTrack){0});
    return &intake->tables.items[table];
}

static void add_sighting(Store *store, const Relation *relation, bool is_schema_event)
{
    pthread_mutex_lock(&store->lock);
    ARRAY_PUSH(store->sightings, (Sighting){store->intake.extent.end_place,
                                            store->intake.open.number, relation, is_schema_event});
    pthread_mutex_unlock(&store->lock);
}

static void note_statement(Intake *intake, const Event *message)
{
    Slice text = message->message.content;
    if (!slice_is(message->message.prefix, DDL_MESSAGE_PREFIX) &&
        !slice_is(message->message.prefix, "ddl"))
        return;
    if (intake->statements.count == KEPT_STATEMENTS) {
        free(intake->statements.items[0].text);
        memmove(intake->statements.items, intake->statements.items + 1,
                --intake->statements.count * sizeof(Statement));
    }
    ARRAY_PUSH(intake->statements, (Statement){intake->extent.end_place,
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
static char *statements_for(const Intake *intake, const TableTrack *track, const Relation *relation)
{
    StringList found = {0};
    for (size_t i = 0; i < intake->statements.count; i++) {
        const Statement *statement = &intake->statements.items[i];
        if (statement->place > track->last_change && !string_list_has(&found, statement->text) &&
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
        char *statements = statements_for(&store->intake, track, relation);
        Event event = {.kind = EVENT_SCHEMA,
                       .position = position,
                       .relation = relation,
                       .previous_relation = track->proven,
                       .raw = relation->message,
                       .text = slice_of(statements)};
        Frame frame = frame_of(&event, relation->message.length ? FORMAT_PGOUTPUT : FORMAT_NONE,
                               &store->intake.context);
        add_sighting(store, relation, true);
        intake_append(store, &frame, &event);
        free(statements);
    }
    schema_diff_free(&diff);
}

static void see_relation(Store *store, const Frame *frame, const Relation *relation)
{
    Intake *intake = &store->intake;
    TableTrack *track = track_of(intake, relation->table);
    if (track->seen != relation) {
        ARRAY_PUSH(intake->undo, (TrackUndo){relation->table, *track});
        if (relation->columns_proven && track->proven && store->options.detect_schema &&
            frame->format != FORMAT_OWN_JSON)
            detect_change(store, track, relation, frame->position);
        if (track->seen && !rows_carry_over(track->seen, relation))
            store_add_barrier(store, relation->table, intake->extent.end_place);
        add_sighting(store, relation, false);
        track->seen = relation;
        track->proven = relation->columns_proven ? relation : track->proven;
    }
    track->last_change = intake->extent.end_place;
}

void intake_track_tables(Store *store, const Frame *frame, const Event *event)
{
    Intake *intake = &store->intake;
    if (event_is_row_change(event->kind)) {
        see_relation(store, frame, event->relation);
    } else if (event->kind == EVENT_TRUNCATE) {
        for (size_t i = 0; i < event->truncate.count; i++) {
            if (event->truncate.tables[i]->columns_proven)
                see_relation(store, frame, event->truncate.tables[i]);
            store_add_barrier(store, event->truncate.tables[i]->table, intake->extent.end_place);
        }
    } else if (event->kind == EVENT_SCHEMA) {
        track_of(intake, event->relation->table)->announced = event->relation;
        add_sighting(store, event->relation, true);
        if (!same_columns(event->previous_relation, event->relation))
            store_add_barrier(store, event->relation->table, intake->extent.end_place);
    } else if (event->kind == EVENT_MESSAGE) {
        note_statement(intake, event);
    } else if (event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE ||
               event->kind == EVENT_CONTROL) {
        store_add_barrier(store, 0, intake->extent.end_place);
    }
}

void intake_undo_tracking(Store *store, Place cut)
{
    Intake *intake = &store->intake;
    for (; intake->undo.count; intake->undo.count--)
        intake->tables.items[ARRAY_LAST(intake->undo).table] = ARRAY_LAST(intake->undo).track;
    for (; intake->statements.count && ARRAY_LAST(intake->statements).place >= cut;
         intake->statements.count--)
        free(ARRAY_LAST(intake->statements).text);

    pthread_mutex_lock(&store->lock);
    while (store->sightings.count && ARRAY_LAST(store->sightings).place >= cut)
        store->sightings.count--;
    for (size_t i = 0; i < store->barriers.count; i++)
        while (store->barriers.items[i].count && ARRAY_LAST(store->barriers.items[i]) > cut)
            store->barriers.items[i].count--;
    pthread_mutex_unlock(&store->lock);
}
