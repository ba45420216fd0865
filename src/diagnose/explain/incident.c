#include "diagnose/explain/incident.h"

#include "base/sql_text.h"
#include "diagnose/backlog/stats.h"
#include "model/change.h"
#include "pg/catalog.h"
#include "source/kinds.h"

#include <inttypes.h>

const StreamInfo *incident_info(const Incident *incident)
{
    return store_info(incident->walk.cursor->store);
}

bool incident_is_inferred(const Incident *incident)
{
    return !incident->logged.has_xid && !incident->logged.commit_lsn;
}

bool incident_check_read(const Incident *incident, Error *error)
{
    if (incident->walk.error.message)
        error_copy(error, &incident->walk.error);
    return !incident->walk.error.message;
}

static ColumnDiff key_column(const Incident *incident, const Event *change, size_t index)
{
    size_t column =
        relation_find_column(change->relation, slice_of(incident->key_columns.items[index]), 0);
    return column == SIZE_MAX ? (ColumnDiff){0} : change_column(change, column);
}

Value incident_key_value(const Incident *incident, const Event *change, size_t index)
{
    return key_column(incident, change, index).after;
}

static bool is_logged_table(const SubscriberError *logged, const Relation *relation)
{
    char *name = relation_name(relation);
    bool same = !logged->table || strcmp(name, logged->table) == 0;
    free(name);
    return same;
}

/* The log joins the values without quoting them, so the change's are joined in the same way. */
static bool takes_logged_key(const Incident *incident, const Event *change)
{
    Buffer key = {0};
    bool known = true;
    bool is_new = false;
    for (size_t i = 0; i < incident->key_columns.count; i++) {
        ColumnDiff column = key_column(incident, change, i);
        known &= value_is_known(column.after);
        is_new |= column.difference != DIFFERENCE_NONE;
        buffer_add(&key, i ? ", " : "(");
        subscriber_error_add_value(&key, column.after.state == VALUE_NULL ? slice_of("null")
                                                                          : column.after.text);
    }
    buffer_add_char(&key, ')');
    Slice rest = slice_of(incident->logged.key_values);
    bool takes = known && is_new && slice_skip(&rest, buffer_string(&key)) &&
                 (slice_starts(rest, " already") || slice_starts(rest, ";") ||
                  slice_starts(rest, ", local") || slice_starts(rest, "."));
    buffer_free(&key);
    return takes;
}

static bool find_conflict(Incident *incident)
{
    const SubscriberError *logged = &incident->logged;
    Walk *walk = &incident->walk;
    while (incident->key_columns.count && walk_next_event(walk)) {
        const Event *event = &walk->cursor->event;
        if ((event->kind == EVENT_INSERT || event->kind == EVENT_UPDATE) &&
            (!logged->operation || strcmp(logged->operation, event_name(event->kind)) == 0) &&
            is_logged_table(logged, event->relation) && cursor_event(walk->cursor)->after &&
            takes_logged_key(incident, event)) {
            incident->conflict = walk->cursor->offset;
            return true;
        }
    }
    return false;
}

static bool is_logged_transaction(Incident *incident)
{
    const SubscriberError *logged = &incident->logged;
    const Transaction *transaction = &incident->walk.transaction;
    if (incident_is_inferred(incident))
        return find_conflict(incident);
    bool by_lsn = logged->commit_lsn && transaction->commit_lsn;
    bool by_xid = logged->has_xid && transaction->has_xid;
    if ((!by_lsn && !by_xid) || (by_lsn && logged->commit_lsn != transaction->commit_lsn) ||
        (by_xid && logged->xid != transaction->xid))
        return false;
    find_conflict(incident);
    return true;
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
    if (logged->has_xid)
        error_set(error, ERROR_FAILED, "transaction %" PRIu64 " is not among the pending ones",
                  logged->xid);
    else if (logged->commit_lsn)
        error_set(error, ERROR_FAILED, "no pending transaction commits at %s",
                  lsn_label(logged->commit_lsn).text);
    else
        error_set(error, ERROR_FAILED, "no pending change has the key that the error names");
    error_hint(
        error,
        "The last error in the text was used. It may be over, or belong to another subscription.");
    return false;
}

bool incident_trace(const SourceOptions *options, const char *log_text, Observer *observer,
                    Incident *incident, Error *error)
{
    SubscriberError *logged = &incident->logged;
    if (!subscriber_error_parse(slice_of(log_text), logged)) {
        error_set(error, ERROR_FAILED, "found no subscriber's error in the text");
        error_detail(error, "It must name a transaction, as subscribers do from version 15 on, or "
                            "a duplicate key.");
        error_hint(error,
                   "Give the ERROR, DETAIL and CONTEXT lines from the subscriber's log, in "
                   "English. The last ends like \"in transaction 755, finished at 0/17BAAD0\".");
        return false;
    }
    publications_parse(&incident->key_columns, slice_of(logged->key_columns), false);
    incident->conflict = OFFSET_NONE;
    SourceOptions pending = options_for_pending(options);
    Source *source = source_open(&pending, observer->cancel, error);
    if (!source)
        return false;
    if (!(source->info.engine == ENGINE_POSTGRES ||
          FAIL(error, "cannot explain a subscriber's error from a SQLite changelog")) ||
        !infer_table(options, &source->info, observer->cancel, logged, error)) {
        source_close(source);
        return false;
    }
    Walk *walk = &incident->walk;
    *walk = walk_start(source, (StreamOptions){0}, observer);
    while (walk_next_transaction(walk))
        if (is_logged_transaction(incident)) {
            stream_halt(walk->stream);
            return true;
        }
    return incident_check_read(incident, error) && refuse_absent(logged, error);
}

void incident_free(Incident *incident)
{
    Error ignored = {0};
    if (incident->walk.stream)
        walk_finish(&incident->walk, &ignored);
    error_clear(&ignored);
    subscriber_error_clear(&incident->logged);
    string_list_free(&incident->key_columns);
}
