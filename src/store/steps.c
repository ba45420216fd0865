/* Puts each step that the catalog has told of into the stream, as a schema event: before the first
 * row that shows it, or else at the end of its transaction. A transaction that sends nothing has no
 * place among the commits, so its steps stand alone, about where it began. */
#include "store/store_private.h"

#include "diff/past_version.h"
#include "diff/schema_diff.h"
#include "diff/shape.h"

static void note_lowest(StoreWriter *writer, const SchemaStep *step)
{
    Xid xid = schema_step_xid(step);
    if (!step->waits_for_row && (!writer->lowest_step || xid_precedes(xid, writer->lowest_step)))
        writer->lowest_step = xid;
}

void store_expect(Store *store, SchemaStep step)
{
    ARRAY_PUSH(store->writer.steps, (WaitingStep){step});
    note_lowest(&store->writer, &step);
}

void store_define(Store *store, const Relation *table)
{
    StoreWriter *writer = &store->writer;
    for (size_t i = 0; i < writer->steps.count; i++)
        if (writer->steps.items[i].step.after->table == table->table)
            return;
    TableTrack *track = writer_track(writer, table->table);
    if (!track_latest(track)) {
        track->defined = table;
        track->is_watched = true;
    }
}

void store_watch_catalog(Store *store, Position from)
{
    store->writer.watched_from = from;
}

void steps_settle(StoreWriter *writer, bool is_kept)
{
    if (!writer->has_placed_steps || writer->is_placing)
        return;
    size_t count = 0;
    writer->lowest_step = 0;
    for (size_t i = 0; i < writer->steps.count; i++) {
        WaitingStep *waiting = &writer->steps.items[i];
        if (is_kept && waiting->is_placed) {
            catalog_entry_free(waiting->step.today);
            continue;
        }
        note_lowest(writer, &waiting->step);
        writer->steps.items[count++] = (WaitingStep){waiting->step};
    }
    writer->steps.count = count;
    writer->has_placed_steps = false;
}

static bool is_creation(const SchemaStep *step)
{
    return step->today ? step->today->created_xid == schema_step_xid(step)
                       : step->before->is_absent;
}

/* `row` is the shape of one that is about to be appended, or NULL. */
static PastVersions versions_of(Arena *arena, const SchemaStep *step, const TableTrack *track,
                                const Relation *row)
{
    if (!step->today) {
        PastVersions versions = {*step->before, *step->after};
        if (track->is_ahead_of_steps && !is_creation(step))
            versions.before = shape_between(arena, step->before, step->after, track->proven);
        return versions;
    }
    const Relation *known = is_creation(step) ? row : track_latest(track);
    if (known && (relation_is_absent(known) || (known->oid && known->oid != step->after->oid)))
        known = NULL;
    return past_versions(arena, step->today, step->pending, known);
}

static void mark_placed(StoreWriter *writer, WaitingStep *waiting)
{
    waiting->is_placed = writer->has_placed_steps = true;
}

static void place(Store *store, WaitingStep *waiting, const Relation *row, Position position)
{
    StoreWriter *writer = &store->writer;
    const SchemaStep *step = &waiting->step;
    mark_placed(writer, waiting);
    Arena arena = {0};
    TableTrack *track = writer_track(writer, step->after->table);
    PastVersions versions = versions_of(&arena, step, track, row);
    SchemaDiff diff = schema_diff(&versions.before, &versions.after);
    Event event = {EVENT_SCHEMA, position, .raw = {"", 0}, .provenance = step->provenance};
    event.provenance.fills_rows |= versions.fills_rows;
    bool has_changes = diff.changes.count || event.provenance.rewrites_rows;
    if (has_changes || !step->today) {
        versions.before.table = versions.after.table = step->after->table;
        event.previous_relation = relation_set_intern(store->relations, &versions.before);
        event.relation = relation_set_intern(store->relations, &versions.after);
        track->defined = event.relation;
        track->is_ahead_of_steps = false;
        track->is_watched |= !step->today;
    }
    if (has_changes && !step->is_silent) {
        char *statements = statements_about(writer, &event, OFFSET_NONE);
        event.text = slice_of(statements);
        writer_put_schema_event(store, &event);
        free(statements);
    }
    schema_diff_free(&diff);
    arena_free(&arena);
}

/* A table's steps keep their order. */
static void place_through(Store *store, size_t last, const Relation *row, Position position)
{
    WaitingStep *steps = store->writer.steps.items;
    for (size_t i = 0; i <= last; i++) {
        if (steps[i].is_placed || steps[i].step.after->table != steps[last].step.after->table)
            continue;
        if (steps[i].step.provenance.is_confirmed && !row)
            mark_placed(&store->writer, &steps[i]);
        else
            place(store, &steps[i], row, position);
    }
}

/* Each event is a group of its own, whose end must not disturb the list. */
static void place_alone(Store *store, bool (*is_due)(const SchemaStep *, const void *),
                        const void *argument)
{
    StoreWriter *writer = &store->writer;
    writer->is_placing = true;
    for (size_t i = 0; i < writer->steps.count; i++) {
        const WaitingStep *waiting = &writer->steps.items[i];
        if (!waiting->is_placed && !waiting->step.waits_for_row && is_due(&waiting->step, argument))
            place_through(store, i, NULL, writer->reached);
    }
    writer->is_placing = false;
    steps_settle(writer, true);
}

static bool is_before_position(const SchemaStep *step, const void *position)
{
    return step->horizon <= *(const Position *)position;
}

void store_reach(Store *store, Position position, bool has_all)
{
    StoreWriter *writer = &store->writer;
    if (writer->is_open)
        return;
    writer->reached = MAX(writer->reached, position);
    if (writer->lowest_step)
        place_alone(store, is_before_position, has_all ? &(Position){UINT64_MAX} : &position);
}

static bool began_earlier(const SchemaStep *step, const void *argument)
{
    const Event *begin = argument;
    Position commit = begin->boundary.commit_lsn;
    return !step->is_sent && (!commit || commit >= step->not_before) &&
           xid_precedes(schema_step_xid(step), (Xid)begin->boundary.xid);
}

/* The first pending transaction tells which of the backlog's steps are pending too. */
static void judge_doubtful_steps(StoreWriter *writer, Xid xid)
{
    for (size_t i = 0; i < writer->steps.count; i++) {
        SchemaStep *step = &writer->steps.items[i].step;
        if (!step->provenance.may_be_confirmed)
            continue;
        if (xid_precedes(schema_step_xid(step), xid))
            step->is_sent = false;
        else
            step->provenance.may_be_confirmed = step->waits_for_row = false;
        note_lowest(writer, step);
    }
}

void steps_place_before(Store *store, const Event *begin)
{
    StoreWriter *writer = &store->writer;
    Xid xid = (Xid)begin->boundary.xid;
    if (!begin->boundary.has_xid || begin->boundary.state != TRANSACTION_COMMITTED)
        return;
    if (!writer->has_seen_xid)
        judge_doubtful_steps(writer, xid);
    writer->has_seen_xid = true;
    if (writer->lowest_step && xid_precedes(writer->lowest_step, xid))
        place_alone(store, began_earlier, begin);
}

static bool is_in_open(const StoreWriter *writer, const SchemaStep *step)
{
    return writer->open.has_xid && schema_step_xid(step) == (Xid)writer->open.xid;
}

void steps_place_at_commit(Store *store)
{
    StoreWriter *writer = &store->writer;
    bool is_first_with_rows = writer->open.changes && !writer->open.changes_before;
    if (!is_first_with_rows &&
        (!writer->lowest_step || xid_precedes((Xid)writer->open.xid, writer->lowest_step)))
        return;
    for (size_t i = 0; i < writer->steps.count; i++) {
        WaitingStep *waiting = &writer->steps.items[i];
        if (is_first_with_rows && waiting->step.provenance.is_confirmed)
            mark_placed(writer, waiting);
        if (!waiting->is_placed && is_in_open(writer, &waiting->step))
            place_through(store, i, NULL, MAX(writer->open.position, writer->reached));
    }
}

static bool shows_identity_change(const PastVersions *versions, const Relation *row)
{
    return row->message.length && row->identity != versions->before.identity &&
           row->identity == versions->after.identity;
}

void steps_place_for_row(Store *store, const Relation *shape, Position position)
{
    StoreWriter *writer = &store->writer;
    TableTrack *track = writer_track(writer, shape->table);
    TableTrack trial = *track;
    Arena arena = {0};
    size_t due = SIZE_MAX;
    for (size_t i = 0; i < writer->steps.count; i++) {
        const SchemaStep *step = &writer->steps.items[i].step;
        if (writer->steps.items[i].is_placed || step->after->table != shape->table)
            continue;
        track->is_watched |= !step->today;
        PastVersions *versions = arena_alloc(&arena, sizeof *versions);
        *versions = versions_of(&arena, step, &trial, shape);
        bool has_begun = !xid_precedes((Xid)writer->open.xid, schema_step_xid(step));
        bool is_born = is_creation(step) &&
                       (shape->message.length ? shape->oid == step->after->oid : has_begun);
        bool is_guess = step->today && !track->proven && !has_begun;
        if (step->waits_for_row || is_born) {
            due = i;
        } else if (shape_fits(&versions->before, shape) &&
                   !shows_identity_change(versions, shape)) {
            break;
        } else if (shape_fits(&versions->after, shape) && !is_guess && !is_creation(step)) {
            due = i;
            break;
        }
        trial.defined = &versions->after;
        trial.is_ahead_of_steps = false;
    }
    arena_free(&arena);
    if (due != SIZE_MAX)
        place_through(store, due, shape, position);
}

static bool has_kind(const SchemaDiff *diff, SchemaChangeKind kind)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].kind == kind)
            return true;
    return false;
}

static bool proves(const PastVersions *versions, const Relation *before, const Relation *after)
{
    SchemaDiff proved = schema_diff(&versions->before, &versions->after);
    SchemaDiff stated = schema_diff(before, after);
    bool is_proved = !schema_diff_is_inferred(&proved) && !has_kind(&proved, SCHEMA_ALTER_COLUMN);
    for (size_t i = 0; i < proved.columns.count; i++) {
        ColumnPair pair = proved.columns.items[i];
        is_proved &=
            (pair.old_column ? pair.old_column : pair.new_column)->certainty != COLUMN_UNKNOWN;
    }
    for (size_t i = 0; i < stated.changes.count; i++)
        is_proved &= has_kind(&proved, stated.changes.items[i].kind);
    schema_diff_free(&stated);
    schema_diff_free(&proved);
    return is_proved;
}

/* No statement says what a publication sends. */
static void take_publishing(const Relation *today, Relation *version)
{
    version->is_unpublished = today->is_unpublished;
    for (size_t i = 0; i < version->column_count; i++) {
        size_t index = relation_find_column(today, version->columns[i].name, i);
        version->columns[i].is_withheld |= index != SIZE_MAX && today->columns[index].is_withheld;
    }
}

bool steps_cover_statement(Store *store, Relation *before, Relation *after)
{
    StoreWriter *writer = &store->writer;
    bool is_covered = false;
    for (size_t i = 0; i < writer->steps.count && !is_covered; i++) {
        WaitingStep *waiting = &writer->steps.items[i];
        const SchemaStep *step = &waiting->step;
        if (waiting->is_placed || step->after->table != after->table)
            continue;
        take_publishing(step->after, before);
        take_publishing(step->after, after);
        if (!step->today || !is_in_open(writer, step)) {
            is_covered = !step->today && xid_in(step->provenance.xids, (Xid)writer->open.xid);
            continue;
        }
        Arena arena = {0};
        PastVersions versions = versions_of(&arena, step, writer_track(writer, after->table), NULL);
        is_covered = proves(&versions, before, after);
        waiting->is_awaited |= is_covered;
        if (!waiting->is_awaited)
            mark_placed(writer, waiting);
        arena_free(&arena);
    }
    return is_covered;
}
