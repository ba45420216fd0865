#include "diagnose/explain/repair.h"

#include "base/map.h"
#include "base/sql_text.h"
#include "model/change.h"

typedef struct Repair {
    Incident *incident;
    Exporter exporter;
    Remedy touched; /* only its tables */
    Map left_out;   /* the key hashes of rows whose key is a local row's */
    Map taken;      /* those that a local row has for good */
} Repair;

static bool is_identity(const Subscriber *subscriber, const Relation *relation, size_t column)
{
    char *name = xformat("%s.%s.%s", relation->schema.data, relation->name.data,
                         relation->columns[column].name.data);
    bool is_listed = map_get(&subscriber->identities, slice_of(name));
    free(name);
    return is_listed;
}

/* What the publisher generates is a value like any other on the subscriber. */
void repair_add_change(const Subscriber *subscriber, Exporter *exporter,
                       const Transaction *transaction, const Event *event)
{
    Arena arena = {0};
    Event change = *event;
    if (event->kind == EVENT_TRUNCATE) {
        change.truncate.cascade = false;
    } else {
        Relation *plain = relation_copy(&arena, event->relation);
        for (size_t i = 0; i < plain->column_count; i++) {
            if (subscriber->connection)
                plain->columns[i].always_identity = is_identity(subscriber, plain, i);
            plain->columns[i].generated = GENERATED_NO;
        }
        change.relation = plain;
    }
    export_sql(exporter, transaction, &change);
    arena_free(&arena);
}

static void touch(Repair *repair, const Relation *relation)
{
    char *name = relation_name(relation);
    remedy_add(&repair->touched, name, NULL);
    free(name);
}

static Slice hash_key(const uint64_t *hash)
{
    return (Slice){(const char *)hash, sizeof *hash};
}

static bool has_every_value(const Event *event)
{
    for (size_t i = 0; event->after && i < event->relation->column_count; i++)
        if (!value_is_known(event->after[i]))
            return false;
    return event->after;
}

/* The row was left out, so its key would find the local one. If the change gives it values that
 * nothing is in the way of, it comes in as a new row. */
static void add_revival(Repair *repair, const Transaction *transaction, const Event *event)
{
    Buffer *out = &repair->exporter.out;
    Event insert = *event;
    insert.kind = EVENT_INSERT;
    insert.before = NULL;
    repair_add_change(&repair->incident->subscriber, &repair->exporter, transaction, &insert);
    out->length -= strlen(";\n");
    buffer_add(out, " ON CONFLICT DO NOTHING;\n");
    touch(repair, event->relation);
}

static bool is_continued(Cursor *cursor, const Transaction *transaction, uint64_t hash)
{
    StoreOffset start = cursor->offset;
    bool found = false;
    while (!found && cursor->next < transaction->end && cursor_seek(cursor, cursor->next))
        found = (cursor->event.kind == EVENT_UPDATE || cursor->event.kind == EVENT_DELETE) &&
                change_key_hash(cursor_event(cursor), SIDE_BEFORE) == hash;
    cursor_seek(cursor, start);
    return found;
}

/* In a table without a key, a row is known by all its values. */
static uint64_t row_hash(const Event *event, Side side)
{
    const Value *image = side == SIDE_BEFORE ? event->before : event->after;
    if (relation_has_key(event->relation) || !image)
        return change_key_hash(event, side);
    uint64_t hash = event->relation->table;
    for (size_t i = 0; i < event->relation->column_count; i++)
        hash = slice_hash(image[i].text, hash + image[i].state);
    return hash;
}

static void add_row_change(Repair *repair, Walk *walk)
{
    const Event *event = cursor_event(walk->cursor);
    uint64_t before = event->kind == EVENT_INSERT ? 0 : row_hash(event, SIDE_BEFORE);
    uint64_t after = event->after ? row_hash(event, SIDE_AFTER) : 0;
    bool follows = before && map_get(&repair->left_out, hash_key(&before));
    const Obstacle *obstacle = incident_obstacle_at(repair->incident, walk->cursor->offset);
    if (obstacle && !obstacle->has_other_key && after != before)
        map_put(&repair->taken, hash_key(&after), repair);
    bool fails = obstacle || (after != before && map_get(&repair->taken, hash_key(&after)));
    if (!follows && !fails) {
        touch(repair, event->relation);
        repair_add_change(&repair->incident->subscriber, &repair->exporter, &walk->transaction,
                          event);
        return;
    }
    buffer_add(&repair->exporter.out, "-- left out:");
    export_text(&repair->exporter, &walk->transaction, event);
    map_remove(&repair->left_out, hash_key(&before));
    if (after && (follows || after != before))
        map_put(&repair->left_out, hash_key(&after), repair);
    bool may_revive =
        follows && has_every_value(event) && relation_has_key(event->relation) && !fails;
    if (may_revive && !is_continued(walk->cursor, &walk->transaction, after))
        add_revival(repair, &walk->transaction, cursor_event(walk->cursor));
}

/* TRUNCATE fails on a table that another refers to, and with CASCADE would empty that one too. */
static void add_truncate(Repair *repair, const Event *event)
{
    for (size_t i = 0; i < event->truncate.count; i++) {
        const Relation *table = event->truncate.tables[i];
        if (!subscriber_follows(&repair->incident->subscriber, table))
            continue;
        buffer_printf(&repair->exporter.out, "DELETE FROM %s", table->has_children ? "ONLY " : "");
        sql_add_table(&repair->exporter.out, table->schema, table->name);
        buffer_add(&repair->exporter.out, ";\n");
        touch(repair, table);
    }
}

/* The subscriber skips a prepared transaction by where it was prepared, which only its log has. */
static Position finish_lsn(const Incident *incident)
{
    const Subscriber *subscriber = &incident->subscriber;
    const SlotInfo *slot = slot_list_find(&subscriber->slots, subscriber->state.slot);
    if (slot && slot->two_phase)
        return incident->logged ? incident->logged->commit_lsn : 0;
    return subscriber->walk.transaction.commit_lsn;
}

/* To move the origin cannot be rolled back, so it comes last. */
static void add_skip(Buffer *out, const Incident *incident)
{
    const Transaction *transaction = &incident->subscriber.walk.transaction;
    ScriptTarget target = incident_script_target(incident);
    script_add_alter(out, &target, "ENABLE");
    if (incident_can_skip(incident)) {
        script_add_alter(
            out, &target,
            label_format("SKIP (lsn = '%s')", lsn_label(finish_lsn(incident)).text).text);
    } else {
        buffer_printf(out, "SELECT pg_replication_origin_advance('pg_' || s.oid, '%s') FROM ",
                      lsn_label(transaction->position).text);
        script_add_subscription(out, &target);
        buffer_add(out, ";\n");
    }
    buffer_add(out, "COMMIT;\n");
}

static bool check_stream(const Incident *incident, Error *error)
{
    if (incident->subscriber.walk.transaction.commit_lsn && !finish_lsn(incident)) {
        error_set(error, ERROR_FAILED, "cannot tell where to skip in a two-phase subscription");
        error_hint(error, "Give explain the subscriber's log too.");
        return false;
    }
    if (!incident->subscriber.walk.transaction.commit_lsn)
        error_set(error, ERROR_FAILED,
                  "cannot write a script from a stream that was not read with pgoutput");
    else if (incident->may_have_foreign_rows)
        error_set(error, ERROR_FAILED,
                  "cannot write a script without knowing the subscription's publications");
    else
        return true;
    error_detail(error, "It may have rows that the subscriber was never meant to get.");
    error_hint(error, "Attach with --subscription, and without --plugin.");
    return false;
}

static void add_changes(Repair *repair, Walk *walk)
{
    for (walk_rewind(walk); walk_next_event(walk);) {
        const Event *event = cursor_event(walk->cursor);
        if (event_is_row_change(event->kind) &&
            subscriber_follows(&repair->incident->subscriber, event->relation))
            add_row_change(repair, walk);
        else if (event->kind == EVENT_TRUNCATE)
            add_truncate(repair, event);
        repair->exporter.unreplayable += event->kind == EVENT_UNDECODABLE;
    }
}

/* The rows go in with the skip, or later changes to them would be dropped. */
char *repair_skip_script(Incident *incident, char **tables, Error *error)
{
    if (!check_stream(incident, error))
        return NULL;
    Repair repair = {incident, {.info = incident_info(incident)}};
    Buffer *out = &repair.exporter.out;
    ScriptTarget target = incident_script_target(incident);
    script_begin(out, &target, NULL);
    buffer_add(out, AS_THE_WORKER " SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres; "
                                  "SET LOCAL TimeZone = UTC;\n");
    add_changes(&repair, &incident->subscriber.walk);
    add_skip(out, incident);
    if (incident_check_read(incident, error) && repair.exporter.unreplayable)
        error_set(error, ERROR_FAILED,
                  "cannot write a script that keeps every other row, because SQL cannot express %s",
                  label_plural(repair.exporter.unreplayable, "change").text);
    char *script = error->message ? NULL : buffer_take(out);
    *tables = remedy_list_tables(&repair.touched);
    remedy_free(&repair.touched);
    map_free(&repair.left_out, NULL);
    map_free(&repair.taken, NULL);
    exporter_free(&repair.exporter);
    return script;
}
