#include "ui/event/remarks.h"

#include "base/sql_text.h"
#include "diff/schema_report.h"
#include "model/change.h"

static const char *why_not_recalled(const StreamInfo *info, RecallOutcome outcome)
{
    switch (outcome) {
    case RECALL_NO_KEY:
        return "no key says which row this is";
    case RECALL_STALE:
        return "a TRUNCATE, a gap or a change of columns came since the row was seen";
    case RECALL_DISABLED:
        return info->no_recall_reason;
    case RECALL_FOUND:
        return "the row's earlier changes lack them too";
    default:
        return "this stream has not shown the row before";
    }
}

static void offer_full_identity(Report *notes, const Relation *relation)
{
    char *table = sql_table(relation->schema, relation->name);
    report_add(notes, TONE_CODE, "ALTER TABLE %s REPLICA IDENTITY FULL;", table);
    report_add(notes, TONE_NOTE,
               "That sends them from then on. It costs a brief exclusive lock, and the whole old "
               "row in WAL at each update and delete.");
    free(table);
}

void remarks_on_change(Report *notes, const StreamInfo *info, const Event *change,
                       RecallOutcome recalled)
{
    const Relation *relation = change->relation;
    bool has[2][VALUE_PROBABLY_NULL + 1] = {0};
    bool has_recalled = false;
    for (size_t i = 0; i < relation->column_count; i++) {
        ColumnDiff diff = change_column(change, i);
        has[SIDE_BEFORE][diff.before.state] |= relation->columns[i].generated != GENERATED_VIRTUAL;
        has[SIDE_AFTER][diff.after.state] = true;
        has_recalled |= diff.before.recalled;
    }
    bool is_postgres = info->engine == ENGINE_POSTGRES;
    if (change->hides_row)
        report_add(
            notes, TONE_NOTE,
            "Debezium pads a delete, and nothing here names the key. kcat -K or --key does.");
    if (change->is_from_debezium && relation->column_count && !relation->columns[0].type.length)
        report_add(notes, TONE_NOTE,
                   "The event has no schema, so decimals, bytes, dates and times are as Debezium "
                   "encodes them.");
    if (has_recalled)
        report_add(
            notes, TONE_NOTE,
            "≈ was not sent: it is the last value seen for this row, and may be out of date.");
    if (has[SIDE_BEFORE][VALUE_NOT_SENT] &&
        (change->kind == EVENT_UPDATE || change->kind == EVENT_DELETE)) {
        bool has_fix =
            is_postgres && relation->schema.length && relation->identity != IDENTITY_FULL;
        report_add(notes, TONE_NOTE, "%s. None is recalled: %s.",
                   has_fix ? "The replica identity leaves old values out"
                           : "The source left old values out",
                   why_not_recalled(info, recalled));
        if (has_fix)
            offer_full_identity(notes, relation);
    }
    if (has[SIDE_BEFORE][VALUE_PROBABLY_NULL])
        report_add(notes, TONE_NOTE,
                   "NULL? was left out of the old row. That means NULL if the replica identity was "
                   "full then, as it is today.");
    if (has[SIDE_AFTER][VALUE_UNCHANGED])
        report_add(notes, TONE_NOTE,
                   "A large (TOAST) value that an update leaves unchanged is not sent again.");
    if (has[SIDE_AFTER][VALUE_NOT_SENT] && change->kind != EVENT_DELETE)
        report_add(notes, TONE_NOTE, "The source left new values out%s.",
                   is_postgres ? ", as it does for a virtual generated column" : "");
}

void remarks_on_event(Report *notes, const StreamInfo *info, const Event *event)
{
    if (event->kind == EVENT_SCHEMA) {
        schema_event_describe(event, (Audience){info->engine}, notes);
    } else if (event_holds_ddl(event)) {
        report_add(notes, TONE_NOTE, "A captured statement (any role can send such a message):");
        report_add_sql(notes, event->message.content);
    } else if (event->kind == EVENT_TRUNCATE) {
        report_add(notes, TONE_TEXT, "Every row was removed, and none is sent%s%s:",
                   event->truncate.restart_identity ? ", with RESTART IDENTITY" : "",
                   event->truncate.cascade ? ", with CASCADE" : "");
        for (size_t i = 0; i < event->truncate.count; i++) {
            char *name = relation_name(event->truncate.tables[i]);
            report_add(notes, TONE_TEXT, "  %s", name);
            free(name);
        }
    } else if (event->kind == EVENT_MESSAGE) {
        report_add(notes, TONE_NOTE, "A logical message, sent %s.",
                   event->message.transactional ? "with its transaction"
                                                : "at once and outside any transaction");
    } else if (event->kind == EVENT_GAP) {
        report_add(notes, TONE_WARNING, "Changes from %s to %s may be missing here: %.*s",
                   position_label(info->positions, event->gap_from).text,
                   position_label(info->positions, event->position).text, SLICE_ARGS(event->text));
    } else {
        report_add(notes, event->kind == EVENT_UNDECODABLE ? TONE_WARNING : TONE_TEXT, "%s%.*s",
                   event->kind == EVENT_ORIGIN ? "The transaction was replicated here from " : "",
                   SLICE_ARGS(event->text));
    }
}

static void add_tables(Report *notes, Store *store, const Transaction *transaction)
{
    for (const TableSummary *table = transaction->tables;
         table < transaction->tables + SUMMARY_TABLES && table->relation; table++) {
        char *name = relation_name(relation_set_get(store_relations(store), table->relation));
        report_add(notes, TONE_TEXT, "  %s: %s, %s, %s", name,
                   label_plural(table->inserts,
                                transaction->grouping == GROUPING_SNAPSHOT ? "row" : "insert")
                       .text,
                   label_plural(table->updates, "update").text,
                   label_plural(table->deletes, "delete").text);
        free(name);
    }
    if (transaction->more_tables)
        report_add(notes, TONE_TEXT, "  and more tables");
}

void remarks_on_transaction(Report *notes, Store *store, const Transaction *transaction,
                            uint64_t run)
{
    const StreamInfo *info = store_info(store);
    if (transaction_is_empty(transaction))
        report_add(notes, TONE_TEXT,
                   "%s no rows. That may be DDL, or maintenance, or changes to tables that are "
                   "not sent.",
                   run > 1 ? "These transactions carry" : "This transaction carries");
    else
        report_add(notes, TONE_TEXT, "%s%s", label_plural(transaction->changes, "change").text,
                   transaction->whole ? "" : " so far");
    add_tables(notes, store, transaction);
    if (transaction->time)
        report_add(notes, TONE_NOTE, "time        %s", timestamp_iso(transaction->time).text);
    if (transaction->commit_lsn)
        report_add(notes, TONE_NOTE, "commit LSN  %s", lsn_label(transaction->commit_lsn).text);
    if (transaction->whole && transaction->position)
        report_add(notes, TONE_NOTE, "ends at     %s",
                   position_label(info->positions, transaction->position).text);
    if (transaction->grouping == GROUPING_BATCH)
        report_add(notes, TONE_NOTE,
                   "A batch is what became visible together. The source does not say which "
                   "transactions these were.");
    if (transaction->grouping == GROUPING_NET_CHANGE)
        report_add(notes, TONE_NOTE,
                   "This is how the database differs between two looks. Rows may have changed in "
                   "other ways in between.");
    if (transaction_is_undecided(transaction))
        report_add(notes, TONE_WARNING,
                   "The stream ends before it commits or rolls back, so it is never exported.");
    if (transaction->state == TRANSACTION_CUT_SHORT)
        report_add(notes, TONE_WARNING, "No COMMIT was seen, so it may be incomplete.");
}
