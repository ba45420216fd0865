/* Finds the replica's table for a change, and the rules by which it is written. */
#include "replica/apply_private.h"

static bool truncate_table(Apply *apply, const ReplicaTable *table, Error *error)
{
    return database_run(apply->replica->database, error, "DELETE FROM \"%w\"", table->name);
}

/* A slot sends each change once, in order. A capture may repeat some, and SQLite's REPLACE logs no
 * delete. */
static bool takes_upserts(const Apply *apply)
{
    const StreamInfo *info = &apply->source->info;
    return info->engine == ENGINE_SQLITE || !info->server || apply->store_filter.filter;
}

static bool write_guarded(Apply *apply, const Route *route, const Event *event, Error *error)
{
    GuardedTable *table = route->table;
    Event change = *event;
    change.relation = route->relation;
    if (!guard_check_values(apply->guard, route, event, error))
        return false;
    bool is_uncertain = table->baseline->is_touched;
    /* Where the identity may have been another, a row that is missing may be there all the same. */
    bool names_key = change.relation->message.length && change.relation->identity != IDENTITY_FULL;
    bool may_be_padded = guard_strip_padding(route, &change);
    bool expects_row = table->is_complete || may_be_padded ||
                       (table->baseline->may_have_new_identity && !names_key && !table->lacks_rows);
    RowRules rules = {.filter = apply->row_filter,
                      .upserts = takes_upserts(apply),
                      .needs_row = expects_row && !apply->row_filter && !apply->store_filter.filter,
                      .is_uncertain = is_uncertain};
    if (!replica_write(apply->replica, table->kept, &change, &rules, error))
        return false;
    if (rules.lacked_row && !guard_check_missing_row(apply->guard, route, event, error))
        return false;
    if (!rules.lacked_row || table->lacks_rows)
        return true;
    table->lacks_rows = true;
    return keeper_save(apply, table, error);
}

static bool apply_guarded(Apply *apply, const Event *event, const Relation *relation,
                          bool *is_applied, Error *error)
{
    Route route;
    if (!guard_route(apply->guard, relation, event->kind, &route, error))
        return false;
    if (!route.relation)
        return true;
    *is_applied = true;
    if (event->kind == EVENT_TRUNCATE)
        return truncate_table(apply, route.table->kept, error);
    return write_guarded(apply, &route, event, error);
}

static bool apply_unguarded(Apply *apply, const Event *event, const Relation *relation,
                            bool *is_applied, Error *error)
{
    Replica *replica = apply->replica;
    const ReplicaTable *last = replica->last_table;
    if (!last || last->fitted != relation) {
        if (!filter_admits_table(apply->filter, relation->schema, relation->name))
            return true;
        last = replica_table_for(replica, relation->schema, relation->name);
    }
    if (last->joins_at && event->position <= last->joins_at)
        return true;
    if (event->kind != EVENT_READ && !audit_admit(apply, last, error))
        return false;
    bool truncates = event->kind == EVENT_TRUNCATE;
    ReplicaTable *table = replica_fit_table(replica, relation, truncates ? NULL : event, error);
    if (!table)
        return !error->message;
    *is_applied = true;
    RowRules rules = {
        .filter = apply->row_filter, .upserts = takes_upserts(apply), .is_uncertain = true};
    return truncates ? truncate_table(apply, table, error)
                     : replica_write(replica, table, event, &rules, error);
}

bool apply_change(Apply *apply, const Event *event, bool *is_applied, Error *error)
{
    bool truncates = event->kind == EVENT_TRUNCATE;
    for (size_t i = 0; i < (truncates ? event->truncate.count : 1); i++) {
        const Relation *relation = truncates ? event->truncate.tables[i] : event->relation;
        if (!(apply->guard ? apply_guarded : apply_unguarded)(apply, event, relation, is_applied,
                                                              error))
            return false;
    }
    return true;
}
