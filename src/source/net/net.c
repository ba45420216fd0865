#include "source/net/net.h"

#include "diff/schema_diff.h"
#include "format/images.h"
#include "source/net/rows.h"
#include "source/slot/steps.h"

enum {
    ROWS_PER_READ = 2000
};

typedef struct TableNet {
    const Relation *first; /* these two are from schema events */
    const Relation *last;
    const Relation *truncated;
} TableNet;

typedef struct NetSource {
    Source source;
    Walk *walk;
    const CatalogEntries *start;
    NetRows *rows;
    ARRAY(TableNet) tables;          /* by Relation.table */
    ARRAY(const Relation *) adopted; /* by the id that each has in the other stream */
    ARRAY(const Relation *) written; /* likewise */
    Buffer bytes;
} NetSource;

static const Relation *adopt(NetSource *self, const Relation *relation)
{
    while (self->adopted.count <= relation->id)
        ARRAY_PUSH(self->adopted, NULL);
    if (!self->adopted.items[relation->id]) {
        Relation draft = *relation;
        draft.table = relation_set_table(self->source.relations, &draft);
        self->adopted.items[relation->id] = relation_set_intern(self->source.relations, &draft);
    }
    return self->adopted.items[relation->id];
}

static void put(NetSource *self, Event event)
{
    if (event.relation)
        event.relation = adopt(self, event.relation);
    if (event.kind == EVENT_SCHEMA)
        event.previous_relation = adopt(self, event.previous_relation);
    Frame frame = images_frame_of(&event, &self->bytes);
    event.raw = frame.raw;
    self->source.feed->sink.put(&self->source.feed->sink, &frame, &event);
}

static TableNet *net_of(NetSource *self, const Relation *relation)
{
    while (self->tables.count <= relation->table)
        ARRAY_PUSH(self->tables, (TableNet){0});
    return &self->tables.items[relation->table];
}

static bool differ(const Relation *before, const Relation *after)
{
    SchemaDiff diff = schema_diff(before, after);
    bool has_changes = diff.changes.count;
    schema_diff_free(&diff);
    return has_changes;
}

static bool take_schema_event(NetSource *self, const Event *event, Error *error)
{
    if (stream_source(self->walk->stream)->ops->define_all)
        return true;
    if (!differ(event->previous_relation, event->relation)) {
        put(self, *event);
        return true;
    }
    TableNet *table = net_of(self, event->relation);
    table->first = table->first ? table->first : event->previous_relation;
    table->last = event->relation;
    return !relation_is_absent(event->relation) ||
           net_rows_forget(self->rows, event->relation, error);
}

static bool take(NetSource *self, const Event *event, Error *error)
{
    if (event_is_row_change(event->kind)) {
        while (self->written.count <= event->relation->id)
            ARRAY_PUSH(self->written, NULL);
        self->written.items[event->relation->id] = event->relation;
        return net_rows_take(self->rows, event, error);
    }
    if (event->kind == EVENT_SCHEMA)
        return take_schema_event(self, event, error);
    for (size_t i = 0; event->kind == EVENT_TRUNCATE && i < event->truncate.count; i++) {
        const Relation *table = event->truncate.tables[i];
        net_of(self, table)->truncated = table;
        if (!net_rows_forget(self->rows, table, error))
            return false;
    }
    if (event->kind == EVENT_MESSAGE || event->kind == EVENT_GAP ||
        event->kind == EVENT_UNDECODABLE)
        put(self, *event);
    return true;
}

static void put_schema_event(NetSource *self, const Relation *before, const Relation *after,
                             Provenance provenance)
{
    provenance.evidence = EVIDENCE_CATALOG;
    put(self, (Event){EVENT_SCHEMA, .relation = after, .previous_relation = before,
                      .provenance = provenance});
}

/* By its OID if it has one, else by its name. */
static const Relation *find_table(const CatalogEntries *entries, const Relation *wanted)
{
    for (size_t i = 0; i < entries->count; i++) {
        const Relation *table = &entries->items[i]->relation;
        bool is_namesake =
            slice_equal(table->name, wanted->name) && slice_equal(table->schema, wanted->schema);
        if (table->kind == RELATION_TABLE &&
            (wanted->oid ? table->oid == wanted->oid : is_namesake))
            return table;
    }
    return NULL;
}

static bool has_new_name(const CatalogEntries *start, const CatalogEntries *end)
{
    for (size_t i = 0; i < end->count; i++) {
        const Relation *table = &end->items[i]->relation;
        const Relation *earlier =
            find_table(start, &(Relation){.schema = table->schema, .name = table->name});
        if (table->kind == RELATION_TABLE && (!earlier || earlier->oid != table->oid))
            return true;
    }
    return false;
}

/* A dropped table's rows are gone. test_decoding gives only names, which may have changed hands. */
static bool settle_table(NetSource *self, const Relation *written, const CatalogEntries *end,
                         Error *error)
{
    bool has_oid = written->message.length;
    Relation wanted = {
        .oid = has_oid ? written->oid : 0, .schema = written->schema, .name = written->name};
    const Relation *before = find_table(self->start, &wanted);
    const Relation *after = find_table(end, &wanted);
    if (after && (!before || before->oid == after->oid))
        return true;
    if (has_oid ||
        (!after && (before ? !find_table(end, before) : !has_new_name(self->start, end))))
        return net_rows_forget(self->rows, written, error);
    error_set(error, ERROR_FAILED,
              "cannot tell the net change of table \"%.*s\", which was renamed or replaced",
              SLICE_ARGS(written->name));
    error_hint(error, "With a publication FOR ALL TABLES, changes name their table by its OID.");
    return false;
}

static bool put_catalog_changes(NetSource *self, Error *error)
{
    Source *other = stream_halt(self->walk->stream);
    CatalogEntries end = {0};
    if (!other->ops->define_all)
        return true;
    bool defined = other->ops->define_all(other, &end, error);
    for (size_t i = 0; defined && i < self->written.count; i++)
        defined =
            !self->written.items[i] || settle_table(self, self->written.items[i], &end, error);
    StepList list = {other->relations};
    if (defined)
        steps_between(&list, self->start, &end, (XidRange){0});
    for (size_t i = 0; i < list.steps.count; i++)
        if (!list.steps.items[i].is_silent)
            put_schema_event(self, list.steps.items[i].before, list.steps.items[i].after,
                             list.steps.items[i].provenance);
    free(list.steps.items);
    entries_free(&end);
    return defined;
}

static void put_table_changes(NetSource *self, const TableNet *table)
{
    if (table->first && differ(table->first, table->last))
        put_schema_event(self, table->first, table->last, (Provenance){0});
    const Relation *truncated = table->truncated ? adopt(self, table->truncated) : NULL;
    if (truncated)
        put(self, (Event){EVENT_TRUNCATE, .truncate = {&truncated, 1}});
}

static bool take_all(NetSource *self, Error *error)
{
    Walk *walk = self->walk;
    self->rows = net_rows_create(store_relations(walk->cursor->store), NULL, error);
    if (!self->rows)
        return false;
    put(self, (Event){EVENT_BEGIN, .boundary.grouping = GROUPING_NET_CHANGE});
    while (walk_next_transaction(walk))
        while (walk_next_event(walk))
            if (!take(self, cursor_event(walk->cursor), error))
                return false;
    error_copy(error, &walk->error);
    if (error->message || !put_catalog_changes(self, error))
        return false;
    for (size_t i = 0; i < self->tables.count; i++)
        put_table_changes(self, &self->tables.items[i]);
    return true;
}

static ReadResult read_on(Source *source, Error *error)
{
    NetSource *self = (NetSource *)source;
    if (!self->rows && !take_all(self, error))
        return READ_FAILED;
    Event change;
    for (int count = 0; count < ROWS_PER_READ; count++) {
        if (net_rows_next(self->rows, &change, error)) {
            put(self, change);
            continue;
        }
        if (error->message)
            return READ_FAILED;
        put(self, (Event){EVENT_COMMIT, .boundary.grouping = GROUPING_NET_CHANGE});
        return READ_END;
    }
    return READ_MORE;
}

static bool attach(Source *source, Error *error)
{
    return true;
}

static void detach(Source *source)
{
}

static void close_source(Source *source)
{
    NetSource *self = (NetSource *)source;
    net_rows_free(self->rows);
    free(self->tables.items);
    free(self->adopted.items);
    free(self->written.items);
    buffer_free(&self->bytes);
}

Source *net_source_create(Walk *walk, const CatalogEntries *start)
{
    static const SourceOps ops = {attach, read_on, detach, close_source};
    static const SourceKind kind = {.noun = "a net change", .has_schema_events = true};
    NetSource *self = source_allocate(sizeof *self, &ops, &(SourceOptions){0}, NULL);
    self->source.kind = &kind;
    self->source.never_retracts = true;
    self->walk = walk;
    self->start = start;
    stream_info_copy(&self->source.info, &stream_source(walk->stream)->info);
    return &self->source;
}
