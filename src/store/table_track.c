/* Notices when a table's definition changes, and when what is remembered of its rows goes stale. */
#include "store/store_private.h"

#include "diff/schema_diff.h"
#include "diff/shape.h"
#include "format/formats.h"

/* What it held before this transaction is kept, in case that is taken back. */
TableTrack *writer_track(StoreWriter *writer, uint32_t table)
{
    while (writer->tables.count <= table)
        ARRAY_PUSH(writer->tables, (TableTrack){0});
    TableTrack *track = &writer->tables.items[table];
    if (track->saved_in != writer->serial)
        ARRAY_PUSH(writer->undo, (TrackUndo){table, *track});
    track->saved_in = writer->serial;
    return track;
}

const Relation *track_latest(const TableTrack *track)
{
    return track->defined ? track->defined : track->proven;
}

void writer_forget_rows(StoreWriter *writer, uint32_t table)
{
    writer_track(writer, table)->epoch++;
}

uint32_t writer_epoch_of(StoreWriter *writer, uint32_t table)
{
    return writer->epoch + writer_track(writer, table)->epoch;
}

static void add_version(Store *store, const Relation *relation, bool is_schema_event)
{
    StoreWriter *writer = &store->writer;
    RelationVersion version = {writer->extent.end_offset, writer->open.number, relation,
                               is_schema_event};
    spool_append(store->versions, &(Slice){(const char *)&version, sizeof version}, 1);
    writer->extent.version_end++;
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

/* test_decoding takes the identity from the catalog, which then has an event of its own. */
static bool is_news(const TableTrack *track, const SchemaDiff *diff)
{
    const SchemaChange *change = diff->changes.items;
    if (diff->changes.count != 1 || change->kind != SCHEMA_REPLICA_IDENTITY || !track->is_watched)
        return diff->changes.count;
    return !change->inferred && diff->new_relation->message.length;
}

/* What the rows would look like if nothing had changed since the latest event. */
static Relation expected_shape(Arena *arena, const TableTrack *track, const Relation *shape)
{
    const Relation *proven = track->proven;
    if (!proven)
        return shape_of(arena, track->defined, shape);
    bool is_as_before = slice_equal(proven->name, shape->name) && same_columns(proven, shape);
    /* A step that is shown where its transaction began can have old rows after it. */
    if (!track->defined || relation_is_absent(track->defined) ||
        (is_as_before && !shape_fits(track->defined, shape)))
        return *proven;
    Relation expected = shape_of(arena, track->defined, shape);
    if (!shape->message.length && track->defined->columns_proven) {
        expected.identity = proven->identity;
        expected.identity_proven = proven->identity_proven;
        expected.catalog_identity = proven->catalog_identity;
    }
    return expected;
}

static void detect_change(Store *store, const Relation *relation, Position position)
{
    TableTrack *track = writer_track(&store->writer, relation->table);
    bool is_unforeseen = track->defined && !shape_fits(track->defined, relation);
    bool is_watched = track->is_watched && position >= store->writer.watched_from;
    if (!track->proven && !(is_unforeseen && is_watched && !relation_is_absent(track->defined))) {
        /* The first row knows better than a definition with holes. */
        track->defined = is_unforeseen ? NULL : track->defined;
        return;
    }
    Arena arena = {0};
    Relation expected = expected_shape(&arena, track, relation);
    SchemaDiff diff = schema_diff(&expected, relation);
    if (is_news(track, &diff) && !(track->announced && same_columns(track->announced, relation))) {
        Event event = {.kind = EVENT_SCHEMA,
                       .position = position,
                       .relation = relation,
                       .previous_relation = relation_set_intern(store->relations, &expected),
                       .raw = relation->message};
        char *statements = statements_about(&store->writer, &event, track->last_change + 1);
        event.text = slice_of(statements);
        track->defined = NULL;
        track->is_ahead_of_steps = true;
        writer_put_schema_event(store, &event);
        free(statements);
    }
    schema_diff_free(&diff);
    arena_free(&arena);
}

void writer_track_schema_event(Store *store, const Event *event)
{
    StoreWriter *writer = &store->writer;
    add_version(store, event->relation, true);
    writer_track(writer, event->relation->table)->last_change = writer->extent.end_offset;
    if (event->provenance.rewrites_rows || !same_columns(event->previous_relation, event->relation))
        writer_forget_rows(writer, event->relation->table);
}

static void see_relation(Store *store, const Frame *frame, const Relation *relation)
{
    StoreWriter *writer = &store->writer;
    TableTrack *track = writer_track(writer, relation->table);
    if (track->seen != relation) {
        const WireFormat *format = wire_format_of(frame->format);
        bool detects = store->options.detect_schema && !(format && format->has_schema_events);
        if (detects && relation->columns_proven) {
            steps_place_for_row(store, relation, frame->position);
            detect_change(store, relation, frame->position);
        }
        track = writer_track(writer, relation->table);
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
        writer_track(writer, event->relation->table)->announced = event->relation;
        writer_track_schema_event(store, event);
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
