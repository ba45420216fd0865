#include "diagnose/backlog/verdict.h"

#include "diagnose/open_report.h"
#include "diagnose/standby.h"
#include "pg/open_transactions.h"

#include <inttypes.h>
#include <strings.h>

enum {
    HUGE_CHANGES = 100000,
    HUGE_BYTES = 64 << 20,
    /* More than a change costs in WAL, with its indexes and full-page images. */
    WAL_PER_CHANGE = 64 << 10,
    SUSPECT_S = 60,
    SLOW_CONFIRMER_S = 70,
    OLD_S = 300,
    NEGLECTED_S = 3600,
};

typedef struct Evidence {
    const BacklogStats *stats;
    const SlotWatch *watch;
    const SlotInfo *slot;
} Evidence;

static int64_t age_of(Timestamp time)
{
    return time ? MAX(timestamp_now() - time, 0) / MICROSECONDS : 0;
}

static Label first_label(const Evidence *evidence)
{
    const Transaction *first = &evidence->stats->first;
    if (evidence->slot->confirmed >= first->position)
        return (Label){"the next transaction"};
    return first->has_xid ? label_format("transaction %" PRIu64, first->xid)
                          : label_format("the message at %s", lsn_label(first->position).text);
}

static bool is_waiting(const Evidence *evidence)
{
    return evidence->stats->has_first && !evidence->watch->moved && !evidence->watch->retried;
}

static bool is_failing(const Evidence *evidence)
{
    return evidence->watch->retried;
}

static void explain_failing(const Evidence *evidence, Finding *finding)
{
    report_add(&finding->evidence, TONE_TEXT,
               "While we watched, a consumer took the slot and let go of it again without "
               "confirming %s. The slot stays at %s.",
               first_label(evidence).text, lsn_label(evidence->slot->confirmed).text);
    finding_add_fix(finding, NULL,
                    "The consumer's log has the error. For a subscriber, give that to \"cdcscope "
                    "explain\", which shows the rows and the ways out.");
}

static bool is_unread(const Evidence *evidence)
{
    return !evidence->slot->holder_pid && !evidence->watch->moved && !evidence->watch->retried;
}

static bool is_unread_with_changes(const Evidence *evidence)
{
    return is_unread(evidence) && evidence->stats->has_first;
}

static void explain_unread(const Evidence *evidence, Finding *finding)
{
    report_add(
        &finding->evidence, TONE_TEXT,
        "Nothing is connected to the slot, which holds %s of WAL and will hold all that follows.",
        label_size(slot_retained(evidence->slot)).text);
    const BacklogStats *stats = evidence->stats;
    if (!stats->has_first)
        finding->severity = SEVERITY_NOTE;
    if (slot_looks_abandoned(evidence->slot, age_of(stats->oldest)))
        finding_add_fix(finding, slot_drop_statement(evidence->slot),
                        "Start its consumer, or enable its subscription. If that is gone for good, "
                        "drop the slot, and what is pending with it:");
    else
        finding_add_fix(
            finding, NULL,
            "Start its consumer, or enable its subscription. It may have been there moments ago.");
}

static bool is_huge(const Evidence *evidence)
{
    const BacklogStats *stats = evidence->stats;
    const TransactionSize *largest = &stats->largest[0];
    return (largest->changes >= HUGE_CHANGES || largest->bytes >= HUGE_BYTES) &&
           largest->bytes >= stats->bytes / 2 &&
           largest->transaction.position > evidence->slot->confirmed;
}

static void explain_huge(const Evidence *evidence, Finding *finding)
{
    const TransactionSize *largest = &evidence->stats->largest[0];
    report_add(&finding->evidence, TONE_TEXT,
               "Transaction %" PRIu64 " has %s in %s. The slot cannot pass it until the consumer "
               "has taken all of it, and a reconnect starts it again.",
               largest->transaction.xid, label_plural(largest->changes, "change").text,
               label_size(largest->bytes).text);
    finding_add_fix(finding, NULL,
                    "Let the consumer finish, and commit bulk work in batches from now on. If the "
                    "connection times out on the way, raise wal_sender_timeout.");
}

static bool is_held_for_standby(const Evidence *evidence)
{
    return is_waiting(evidence) && slot_awaits_standby(evidence->slot);
}

static void explain_held_for_standby(const Evidence *evidence, Finding *finding)
{
    standby_explain(evidence->slot, finding);
}

static bool is_blocked(const SlotInfo *slot)
{
    return slot->holder_wait && strcasecmp(slot->holder_wait, "WalSenderWriteData") == 0;
}

static bool is_stalled(const Evidence *evidence)
{
    const SlotInfo *slot = evidence->slot;
    return is_waiting(evidence) && slot->holder_pid && !slot_awaits_standby(slot) &&
           (is_blocked(slot) || (slot->sent && slot->sent < evidence->stats->first.position));
}

static void explain_stalled(const Evidence *evidence, Finding *finding)
{
    char *holder = slot_describe_holder(evidence->slot);
    report_add(&finding->evidence, TONE_TEXT,
               "%s holds the slot, and has not confirmed %s. The server %s.", holder,
               first_label(evidence).text,
               is_blocked(evidence->slot) ? "is waiting for it to take what has been sent"
                                          : "has not come to that yet");
    finding_add_fix(
        finding, NULL,
        "Look for what blocks the consumer, such as a lock or a full queue. One that has "
        "just connected must first wait for the server to read the retained WAL again.");
    free(holder);
}

/* It confirms a transaction only once it has delivered the next, or a heartbeat. */
static bool is_debezium(const SlotInfo *slot)
{
    return slice_starts(slice_of(slot->holder_application), "Debezium");
}

static bool trails_by_one(const BacklogStats *stats, const SlotInfo *slot)
{
    return is_debezium(slot) && stats->has_first && !stats->partial &&
           stats->last == stats->first.position;
}

static bool is_unconfirmed(const Evidence *evidence)
{
    return is_waiting(evidence) && evidence->slot->holder_pid && !is_stalled(evidence) &&
           !is_held_for_standby(evidence) && !trails_by_one(evidence->stats, evidence->slot);
}

static void explain_unconfirmed(const Evidence *evidence, Finding *finding)
{
    const SlotInfo *slot = evidence->slot;
    int64_t age = age_of(evidence->stats->first.time);
    char *holder = slot_describe_holder(slot);
    report_add(
        &finding->evidence, TONE_TEXT,
        "%s holds the slot, but has not confirmed %s, committed %s ago. The slot stays at %s.",
        holder, first_label(evidence).text, label_duration(age).text,
        lsn_label(slot->confirmed).text);
    if (slot->sent)
        report_add(&finding->evidence, TONE_TEXT, "The server has sent everything up to %s.",
                   lsn_label(slot->sent).text);
    else
        report_add(&finding->evidence, TONE_NOTE,
                   "How far it has read shows only to a role with pg_read_all_stats.");
    finding_add_fix(finding, NULL, "%s",
                    is_debezium(slot)
                        ? "A connector that is paused looks like this, and so does one that cannot "
                          "write to Kafka. Ask Kafka Connect for its status."
                        : "The consumer must report a flush position for what it has stored.");
    if ((is_debezium(slot) ? age_of(evidence->stats->second_time) : age) < SLOW_CONFIRMER_S) {
        finding->severity = SEVERITY_NOTE;
        report_add(&finding->evidence, TONE_NOTE,
                   "Some consumers confirm only once a minute, so look again before you act.");
    }
    free(holder);
}

static bool is_held_open(const Evidence *evidence)
{
    if (!evidence->watch->open.count)
        return false;
    const OpenTransaction *open = &evidence->watch->open.items[0];
    const SlotInfo *slot = evidence->slot;
    int64_t age_s = open_transaction_age_s(open);
    /* A busy server always has some that are open, and a restart position that trails. */
    bool is_forgotten = open->is_idle && open->xid_age > 1;
    bool is_suspect = age_s >= SUSPECT_S || (evidence->watch->oldest_has_stayed &&
                                             (is_forgotten || open->xid_age >= slot->xmin_age));
    return age_s >= OLD_S ||
           (is_suspect && position_distance(slot->restart, slot->confirmed) >= MUCH_WAL);
}

static void explain_held_open(const Evidence *evidence, Finding *finding)
{
    const OpenTransaction *open = &evidence->watch->open.items[0];
    int64_t age_s = open_transaction_age_s(open);
    char *name = open_report_name(open);
    report_add(
        &finding->evidence, TONE_TEXT,
        "%s is still open%s%s. The slot must keep all WAL since its first write, and keeps %s that "
        "the consumer has confirmed already.",
        name, age_s ? " after " : "", age_s ? label_duration(age_s).text : "",
        label_size(position_distance(evidence->slot->restart, evidence->slot->confirmed)).text);
    finding_add_fix(
        finding, open_transaction_undo_statement(open),
        "Have its owner commit it, or undo its work%s:", open->gid ? " from that database" : "");
    free(name);
}

static uint64_t lag_read(const Evidence *evidence)
{
    return position_distance(evidence->slot->confirmed, evidence->stats->status.read_upto);
}

static bool is_foreign(const Evidence *evidence)
{
    const BacklogStats *stats = evidence->stats;
    return !stats->partial && lag_read(evidence) >= MUCH_WAL +
                                                        stats->tally.changes * WAL_PER_CHANGE +
                                                        stats->bytes * 2;
}

static void explain_foreign(const Evidence *evidence, Finding *finding)
{
    report_add(&finding->evidence, TONE_TEXT,
               "The slot is %s behind, but its own changes come to %s. The rest comes from "
               "unpublished tables, other databases or maintenance, and a consumer that confirms "
               "only the changes it gets never passes it.",
               label_size(lag_read(evidence)).text, label_size(evidence->stats->bytes).text);
    finding_add_fix(finding, NULL,
                    "Give the consumer a heartbeat: in Debezium, set heartbeat.interval.ms, and a "
                    "heartbeat.action.query that writes to a published table. With the consumer "
                    "stopped, \"cdcscope advance --all\" previews and clears the lag once.");
}

static bool is_behind(const Evidence *evidence)
{
    return evidence->watch->moved && evidence->slot->confirmed < evidence->stats->last &&
           age_of(evidence->stats->first.time) >= OLD_S;
}

static void explain_behind(const Evidence *evidence, Finding *finding)
{
    report_add(
        &finding->evidence, TONE_TEXT,
        "The slot moved while we watched, but past changes that were %s old, and %s of lag remain. "
        "If \"cdcscope slots\" shows it growing, the consumer is too slow for the load.",
        label_duration(age_of(evidence->stats->first.time)).text,
        label_size(slot_lag(evidence->slot)).text);
}

typedef struct Cause {
    const char *name;
    bool (*applies)(const Evidence *evidence);
    void (*explain)(const Evidence *evidence, Finding *finding);
    const char *headline;
} Cause;

/* The first that applies is the verdict. */
static const Cause causes[] = {
    {"failing", is_failing, explain_failing, "the consumer keeps failing at the same transaction"},
    {"waits_for_standby", is_held_for_standby, explain_held_for_standby,
     "the server holds the changes back for a standby"},
    {"no_consumer", is_unread_with_changes, explain_unread, "the slot has no consumer"},
    {"huge_transaction", is_huge, explain_huge, "one huge transaction is most of the backlog"},
    {"not_reading", is_stalled, explain_stalled,
     "the consumer is connected but has stopped reading"},
    {"not_confirming", is_unconfirmed, explain_unconfirmed,
     "the consumer reads but does not confirm"},
    {"open_transaction", is_held_open, explain_held_open, "an old open transaction holds the WAL"},
    {"foreign_wal", is_foreign, explain_foreign,
     "the lag is WAL from unpublished tables or other databases"},
    {"no_consumer", is_unread, explain_unread, "the slot has no consumer"},
    {"behind", is_behind, explain_behind, "the consumer is working, but far behind"},
};

static void find_health(const BacklogStats *stats, const SlotWatch *watch, Findings *findings)
{
    const SlotInfo *slot = watch->slot;
    Finding *finding = findings_add(findings, SEVERITY_OK, "healthy", slot->name, "healthy");
    report_add(&finding->evidence, TONE_TEXT, "%s, and the slot holds %s of WAL.",
               watch->moved ? "The consumer confirmed more while we watched"
                            : "The consumer is connected and has every change",
               label_size(slot_retained(slot)).text);
    if (!watch->moved && trails_by_one(stats, slot))
        report_add(&finding->evidence, TONE_NOTE,
                   "Debezium confirms its last transaction only once it has delivered the next.");
    if (position_distance(slot->restart, slot->confirmed) >= MUCH_WAL)
        report_add(&finding->evidence, TONE_NOTE,
                   "The server frees confirmed WAL in steps, as the consumer goes on confirming.");
}

static bool has_finding(const Findings *findings, const char *id)
{
    for (size_t i = 0; i < findings->count; i++)
        if (strcmp(findings->items[i].id, id) == 0)
            return true;
    return false;
}

void verdict_for_slot(const BacklogStats *stats, const SlotWatch *watch, Findings *findings)
{
    Evidence evidence = {stats, watch, watch->slot};
    for (const Cause *cause = causes; cause < causes + COUNT_OF(causes); cause++) {
        if (!cause->applies(&evidence) || has_finding(findings, cause->name))
            continue;
        Finding *finding = findings_add(findings, SEVERITY_PROBLEM, cause->name, watch->slot->name,
                                        "%s", cause->headline);
        /* The other causes may well go with the first, but an open transaction stays. */
        if (findings->count == 1 || cause->applies == is_held_open)
            cause->explain(&evidence, finding);
        else
            finding->severity = SEVERITY_NOTE;
    }
    if (!findings->count)
        find_health(stats, watch, findings);
}

bool changelog_is_neglected(const BacklogStats *stats)
{
    return stats->tally.changes && !stats->info->no_advance_reason &&
           (!stats->status.confirmed || age_of(stats->oldest) >= NEGLECTED_S);
}

static void find_neglect(const BacklogStats *stats, Findings *findings)
{
    Finding *finding = findings_add(findings, SEVERITY_PROBLEM, "no_consumer", stats->info->name,
                                    "the changelog has no consumer");
    if (stats->status.confirmed)
        report_add(&finding->evidence, TONE_TEXT, "The oldest pending row has waited for %s.",
                   label_duration(age_of(stats->oldest)).text);
    else
        report_add(&finding->evidence, TONE_TEXT, "No row has ever been consumed.");
    finding_add_fix(finding, NULL,
                    "Start its consumer, or discard the rows with \"cdcscope advance --all\".");
}

void verdict_for_changelog(const BacklogStats *stats, Findings *findings)
{
    const char *name = stats->info->name;
    if (changelog_is_neglected(stats)) {
        find_neglect(stats, findings);
        return;
    }
    if (stats->tally.changes && stats->info->no_advance_reason) {
        findings_add(findings, SEVERITY_NOTE, "consumer_not_checked", name,
                     "the changelog does not record what has been consumed");
        return;
    }
    if (findings->count)
        return;
    Finding *finding = findings_add(findings, SEVERITY_OK, "healthy", name, "healthy");
    report_add(
        &finding->evidence, TONE_TEXT, "%s",
        stats->tally.changes
            ? "Earlier rows have been consumed, and no pending row is known to be an hour old."
            : "No row is waiting.");
}

static bool is_verdict(const Finding *finding)
{
    return strcmp(finding->id, "consumer_not_checked") != 0;
}

const char *verdict_id(const Findings *findings)
{
    return findings->count && is_verdict(&findings->items[0]) ? findings->items[0].id : NULL;
}

bool verdict_is_about_wal(const Finding *finding)
{
    return strcmp(finding->id, "open_transaction") == 0 || strcmp(finding->id, "foreign_wal") == 0;
}

void verdict_render(const Findings *findings, Report *report)
{
    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        Tone tone = finding->severity == SEVERITY_OK ? TONE_GOOD : TONE_WARNING;
        if (!is_verdict(finding))
            report_add(report, TONE_NOTE, "No verdict: %s.", finding->message);
        else if (i > 0)
            report_add(report, TONE_NOTE, "Also, %s.", finding->message);
        else
            report_add(report, tone, "Verdict: %s.", finding->message);
        finding_render_body(finding, report);
    }
}
