#include "diagnose/explain/log_trace.h"

#include "base/sql_text.h"
#include "diagnose/backlog/stats.h"
#include "export/export.h"
#include "model/change.h"
#include "pg/catalog.h"
#include "source/kinds.h"

#include <inttypes.h>

static ColumnDiff key_column(const LogTrace *trace, const Event *change, size_t index)
{
    size_t column =
        relation_find_column(change->relation, slice_of(trace->key_columns.items[index]), 0);
    return column == SIZE_MAX ? (ColumnDiff){0} : change_column(change, column);
}

static bool is_logged_table(const SubscriberError *logged, const Relation *relation)
{
    char *name = relation_name(relation);
    bool same = !logged->table || strcmp(name, logged->table) == 0;
    free(name);
    return same;
}

/* The log joins the values without quoting them, so the change's are joined in the same way. */
static bool takes_logged_key(const LogTrace *trace, const Event *change)
{
    Buffer key = {0};
    bool known = true;
    bool is_new = false;
    for (size_t i = 0; i < trace->key_columns.count; i++) {
        ColumnDiff column = key_column(trace, change, i);
        known &= value_is_known(column.after);
        is_new |= column.difference != DIFFERENCE_NONE;
        buffer_add(&key, i ? ", " : "(");
        subscriber_error_add_value(&key, column.after.state == VALUE_NULL ? slice_of("null")
                                                                          : column.after.text);
    }
    buffer_add_char(&key, ')');
    Slice rest = slice_of(trace->logged->key_values);
    bool takes = known && is_new && slice_skip(&rest, buffer_string(&key)) &&
                 (slice_starts(rest, " already") || slice_starts(rest, ";") ||
                  slice_starts(rest, ", local") || slice_starts(rest, "."));
    buffer_free(&key);
    return takes;
}

/* The subquery fails if several rows have the key, as they can under a partial index. */
static void add_removal(const LogTrace *trace, const Event *change, Remedy *remedy)
{
    Buffer sql = {0};
    char *table = sql_table(change->relation->schema, change->relation->name);
    buffer_printf(&sql, "DELETE FROM %s WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM %s",
                  table, table);
    for (size_t i = 0; i < trace->key_columns.count; i++) {
        Value value = key_column(trace, change, i).after;
        buffer_add(&sql, i ? " AND " : " WHERE ");
        sql_add_name(&sql, slice_of(trace->key_columns.items[i]));
        buffer_add(&sql, value.state == VALUE_NULL ? " IS " : " = ");
        export_sql_value(&sql, ENGINE_POSTGRES, value);
    }
    buffer_add(&sql, ") RETURNING *;");
    char *name = relation_name(change->relation);
    remedy_add(remedy, name, xstrdup(AS_THE_WORKER));
    remedy_add(remedy, name, buffer_take(&sql));
    free(name);
    free(table);
}

static bool is_logged_change(const LogTrace *trace, Cursor *cursor)
{
    const SubscriberError *logged = trace->logged;
    const Event *event = &cursor->event;
    if (event->kind != EVENT_INSERT && event->kind != EVENT_UPDATE)
        return false;
    if (logged->operation && strcmp(logged->operation, event_name(event->kind)) != 0)
        return false;
    return is_logged_table(logged, event->relation) && cursor_event(cursor)->after &&
           takes_logged_key(trace, event);
}

/* Gives how many changes have the key. Under a partial index several can, and the log does not say
 * which of them failed. */
static size_t find_conflict(LogTrace *trace)
{
    Walk *walk = &trace->subscriber->walk;
    Causes *causes = &trace->subscriber->causes;
    string_list_free(&trace->key_columns);
    publications_parse(&trace->key_columns, slice_of(trace->logged->key_columns), false);
    size_t count = 0;
    StoreOffset conflict = OFFSET_NONE;
    while (trace->key_columns.count && walk_next_event(walk))
        if (is_logged_change(trace, walk->cursor) && count++ == 0)
            conflict = walk->cursor->offset;
    if (count == 1 && cursor_seek(walk->cursor, conflict)) {
        ARRAY_PUSH(causes->obstacles, (Obstacle){conflict});
        add_removal(trace, cursor_event(walk->cursor), &causes->remedy);
    }
    return count;
}

static bool names_transaction(const SubscriberError *logged)
{
    return logged->has_xid || logged->commit_lsn;
}

static bool is_about(const SubscriberError *logged, const Transaction *transaction)
{
    bool by_lsn = logged->commit_lsn && transaction->commit_lsn;
    bool by_xid = logged->has_xid && transaction->has_xid;
    if ((by_lsn && logged->commit_lsn != transaction->commit_lsn) ||
        (by_xid && logged->xid != transaction->xid))
        return false;
    return by_lsn || by_xid;
}

/* A log may hold the errors of other subscriptions, and old ones. */
static bool is_at_fault(LogTrace *trace, const SubscriberError *last)
{
    for (size_t i = trace->errors->count; i-- > 0;) {
        trace->logged = &trace->errors->items[i];
        if (is_about(trace->logged, &trace->subscriber->walk.transaction)) {
            find_conflict(trace);
            return true;
        }
    }
    trace->logged = last;
    return !names_transaction(last) && !last->is_of_copy && find_conflict(trace) > 0;
}

/* Version 14 logs an index but no table. The publisher most likely has an index of that name. */
static bool infer_table(const SourceOptions *options, const StreamInfo *info, Wakeup *cancel,
                        SubscriberError *logged, Error *error)
{
    if (logged->table || !logged->index || !source_kind_is_server(options))
        return true;
    Connection *connection =
        connection_open(&options->connection, &(ResolvedTarget){.database = info->database},
                        ROLE_CATALOG, cancel, error);
    char *index = sql_literal(logged->index);
    PGresult *result =
        connection
            ? connection_query(
                  connection, error,
                  "SELECT nspname || '.' || t.relname FROM pg_class i JOIN pg_index ON indexrelid "
                  "= i.oid JOIN pg_class t ON t.oid = indrelid JOIN pg_namespace n ON n.oid = "
                  "t.relnamespace WHERE i.relname = %s AND NOT t.relispartition",
                  index)
            : NULL;
    bool asked = result != NULL;
    if (asked && PQntuples(result) == 1)
        logged->table = xstrdup(cell_text(result, 0, 0));
    PQclear(result);
    free(index);
    connection_close(connection);
    return asked;
}

static bool refuse_absent(const SubscriberError *logged, Error *error)
{
    if (logged->is_of_copy) {
        error_set(
            error, ERROR_FAILED,
            "the error is about the first copy of table \"%s\", and no transaction is at fault",
            logged->table);
        error_detail(error, "%s", logged->message ? logged->message : "");
        error_hint(error,
                   "With -d SUBSCRIBER --subscription NAME, cdcscope finds what is in its way.");
        return false;
    }
    if (logged->has_xid)
        error_set(error, ERROR_FAILED, "transaction %" PRIu64 " is not among the pending ones",
                  logged->xid);
    else if (logged->commit_lsn)
        error_set(error, ERROR_FAILED, "no pending transaction commits at %s",
                  lsn_label(logged->commit_lsn).text);
    else
        error_set(error, ERROR_FAILED, "no pending change has the key that the error names");
    error_hint(error, "The error may be over, or belong to another subscription.");
    return false;
}

static bool refuse_text(Error *error)
{
    error_set(error, ERROR_FAILED, "found no subscriber's error in the text");
    error_detail(error, "It must be in English, and name a transaction, as subscribers do from "
                        "version 15 on, or a duplicate key.");
    error_hint(error, "With -d SUBSCRIBER --subscription NAME, no log is needed.");
    return false;
}

static Source *open_pending(LogTrace *trace)
{
    Subscriber *subscriber = trace->subscriber;
    Error *error = subscriber->error;
    SourceOptions pending = options_for_pending(subscriber->options);
    Source *source = source_open(&pending, subscriber->observer->cancel, error);
    if (source || !error_asks_for(error, "publication") || !error->choices.count)
        return source;
    pending.publications = trace->all_publications = publications_as_list(&error->choices);
    error_clear(error);
    return source_open(&pending, subscriber->observer->cancel, error);
}

static SubscriberError *last_of(SubscriberErrors *errors)
{
    for (size_t i = errors->count; i-- > 0;)
        if (names_transaction(&errors->items[i]) || errors->items[i].is_of_copy)
            return &errors->items[i];
    return &ARRAY_LAST(*errors);
}

bool log_trace(LogTrace *trace)
{
    Subscriber *subscriber = trace->subscriber;
    Error *error = subscriber->error;
    if (!trace->errors->count)
        return refuse_text(error);
    SubscriberError *last = last_of(trace->errors);
    Source *source = open_pending(trace);
    if (!source)
        return false;
    if (source->info.engine != ENGINE_POSTGRES)
        error_set(error, ERROR_FAILED,
                  "cannot explain a subscriber's error from a SQLite changelog");
    if (error->message || !infer_table(subscriber->options, &source->info,
                                       subscriber->observer->cancel, last, error)) {
        source_close(source);
        return false;
    }
    Walk *walk = &subscriber->walk;
    *walk = walk_start(source, (StreamOptions){0}, subscriber->observer);
    while (!subscriber->has_transaction && walk_next_transaction(walk))
        subscriber->has_transaction = is_at_fault(trace, last);
    string_list_free(&trace->key_columns);
    stream_halt(walk->stream);
    error_copy(error, &walk->error);
    return !error->message && (subscriber->has_transaction || refuse_absent(last, error));
}
