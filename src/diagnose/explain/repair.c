#include "diagnose/explain/repair.h"

#include "base/sql_text.h"
#include "export/export.h"

#define AS_THE_WORKER "SET LOCAL session_replication_role = replica;\n"

static void add_subscription_row(Buffer *out, const char *subscription)
{
    buffer_add(out, "pg_subscription s WHERE subdbid = (SELECT oid FROM pg_database WHERE datname "
                    "= current_database()) AND subname = ");
    sql_add_literal(out, slice_of(subscription));
}

static void add_alter(Buffer *out, const char *subscription, const char *action)
{
    buffer_add(out, "ALTER SUBSCRIPTION ");
    sql_add_name(out, slice_of(subscription));
    buffer_printf(out, " %s;\n", action);
}

/* Fails the transaction that it stands in, unless the subscriber is still before the incident. */
static void add_guard(Buffer *out, const Incident *incident, const char *subscription,
                      bool awaits_worker)
{
    const char *slot = incident_info(incident)->name;
    Buffer body = {0};
    buffer_add(&body, "DECLARE sub oid := (SELECT oid FROM ");
    add_subscription_row(&body, subscription);
    if (slot) {
        buffer_add(&body, " AND subslotname = ");
        sql_add_literal(&body, slice_of(slot));
    }
    buffer_add(&body, ");\nBEGIN\n  IF sub IS NULL THEN RAISE 'no subscription of that name reads "
                      "the slot'; END IF;\n");
    if (awaits_worker)
        buffer_add(&body, "  WHILE EXISTS (SELECT FROM pg_stat_subscription JOIN pg_subscription "
                          "ON oid = subid WHERE oid = sub AND pid > 0 AND NOT subenabled) LOOP "
                          "PERFORM pg_sleep(0.1); END LOOP;\n");
    buffer_printf(&body,
                  "  IF pg_replication_origin_progress('pg_' || sub, false) >= '%s' THEN RAISE "
                  "'the subscriber is past this transaction'; END IF;\nEND",
                  lsn_label(incident->walk.transaction.position).text);
    Label tag = {"$guard$"};
    for (unsigned i = 0; strstr(buffer_string(&body), tag.text); i++)
        tag = label_format("$guard%u$", i);
    buffer_printf(out, "DO %s %s %s;\n", tag.text, buffer_string(&body), tag.text);
    buffer_free(&body);
}

/* The subquery fails if several rows have the key, as they can under a partial index. */
static void add_delete(Buffer *out, const Incident *incident, const Event *change)
{
    char *table = sql_table(change->relation->schema, change->relation->name);
    buffer_printf(out, "DELETE FROM %s WHERE (tableoid, ctid) = (SELECT tableoid, ctid FROM %s",
                  table, table);
    for (size_t i = 0; i < incident->key_columns.count; i++) {
        Value value = incident_key_value(incident, change, i);
        buffer_add(out, i ? " AND " : " WHERE ");
        sql_add_name(out, slice_of(incident->key_columns.items[i]));
        buffer_add(out, value.state == VALUE_NULL ? " IS " : " = ");
        export_sql_value(out, ENGINE_POSTGRES, value);
    }
    buffer_add(out, ") RETURNING *;\n");
    free(table);
}

void repair_add_removal(Incident *incident, const char *subscription, Buffer *script)
{
    Cursor *cursor = incident->walk.cursor;
    bool removes = incident->conflict != OFFSET_NONE && cursor_seek(cursor, incident->conflict);
    if (removes) {
        buffer_add(script, "BEGIN;\n");
        add_guard(script, incident, subscription, false);
        buffer_add(script, AS_THE_WORKER);
        add_delete(script, incident, cursor_event(cursor));
    }
    add_alter(script, subscription, "ENABLE");
    buffer_add(script, removes ? "COMMIT;\n" : "");
}

/* SKIP came with version 15, as did the log line that names the transaction. */
static void add_skip(Buffer *out, const Incident *incident, const char *subscription)
{
    const Transaction *transaction = &incident->walk.transaction;
    if (incident_is_inferred(incident)) {
        buffer_printf(out, "SELECT pg_replication_origin_advance('pg_' || oid, '%s') FROM ",
                      lsn_label(transaction->position).text);
        add_subscription_row(out, subscription);
        buffer_add(out, ";\n");
    } else {
        add_alter(out, subscription,
                  label_format("SKIP (lsn = '%s')", lsn_label(transaction->commit_lsn).text).text);
    }
    add_alter(out, subscription, "ENABLE");
}

static bool refuse_plugin(Error *error)
{
    error_set(error, ERROR_FAILED,
              "cannot write a script from a stream that was not read with pgoutput");
    error_detail(error, "It may have rows that the subscriber was never meant to get.");
    error_hint(error, "Attach with --subscription, and without --plugin.");
    return false;
}

/* The rows, the skip and the restart are one transaction: a row that fails skips nothing. */
bool repair_add_skip(Incident *incident, const char *subscription, Buffer *script, Error *error)
{
    Walk *walk = &incident->walk;
    if (!walk->transaction.commit_lsn)
        return refuse_plugin(error);
    Exporter exporter = {.info = incident_info(incident)};
    Buffer *out = &exporter.out;
    buffer_add(out, "BEGIN;\n");
    add_guard(out, incident, subscription, false);
    add_alter(out, subscription, "DISABLE");
    buffer_add(out, "COMMIT;\n");
    for (walk_rewind(walk); walk_next_event(walk);) {
        const Event *event = cursor_event(walk->cursor);
        bool is_conflict = walk->cursor->offset == incident->conflict;
        if (event->kind == EVENT_COMMIT)
            add_skip(out, incident, subscription);
        buffer_add(out, is_conflict ? "-- left out:" : "");
        (is_conflict ? export_text : export_sql)(&exporter, &walk->transaction, event);
        exporter.unreplayable += event->kind == EVENT_UNDECODABLE;
        if (event->kind == EVENT_BEGIN) {
            add_guard(out, incident, subscription, true);
            buffer_add(out, AS_THE_WORKER);
        }
    }
    buffer_add_slice(script, buffer_slice(out));
    uint64_t unreplayable = exporter.unreplayable;
    exporter_free(&exporter);
    return incident_check_read(incident, error) &&
           (!unreplayable ||
            FAIL(error,
                 "cannot write a script that keeps every other row, because SQL cannot express %s",
                 label_plural(unreplayable, "change").text));
}
