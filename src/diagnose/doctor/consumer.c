/* The outcome for a slot whose consumer is not known: the backlog's verdict. */
#include "diagnose/doctor/doctor_private.h"

#include "diagnose/backlog/verdict.h"
#include "pg/catalog.h"

#include <inttypes.h>

static void reword(Finding *finding, const BacklogStats *stats)
{
    bool holds_wal = verdict_is_about_wal(finding);
    if (finding->severity == SEVERITY_OK) {
        replace_string(&finding->message, xstrdup(finding->evidence.items[0].text));
    } else if (finding->severity == SEVERITY_NOTE) {
        replace_string(&finding->message, xformat("Not seen to work: %s.", finding->message));
    } else {
        replace_string(&finding->message,
                       xformat("%s: %s.", holds_wal ? "WAL piles up" : "Changes do not arrive",
                               finding->message));
        if (!holds_wal && stats->first.has_xid)
            finding->link = xformat("xid:%" PRIu64, stats->first.xid);
    }
}

static void judge_unread(Doctor *doctor, const SlotInfo *slot, const char *reason)
{
    findings_add(doctor->findings, SEVERITY_NOTE, "not_checked", slot->name,
                 "Not checked: whether changes arrive, because %s.", reason);
    if (!slot->holder_pid && !slot->synced)
        findings_add(doctor->findings, SEVERITY_NOTE, "no_consumer", slot->name,
                     "The slot has no consumer now.");
}

bool doctor_watch_consumer(Doctor *doctor, const SlotInfo *slot, bool can_read,
                           const StringList *publications)
{
    if (!can_read) {
        judge_unread(doctor, slot, "the slot cannot be copied");
        return true;
    }
    SourceOptions options = *doctor->options;
    char *names = publications->count ? publications_as_list(publications) : NULL;
    options.publications = names;
    BacklogStats stats = {.time_limit_ms = DOCTOR_READ_MS};
    SlotWatch watch = {0};
    Findings verdicts = {0};
    bool watched = backlog_stats_gather(&options, NULL, doctor->observer, &stats, doctor->error) &&
                   slot_watch(&options, &stats, doctor->observer, &watch, doctor->error);
    if (watched)
        verdict_for_slot(&stats, &watch, &verdicts);
    for (size_t i = 0; i < verdicts.count; i++)
        reword(&verdicts.items[i], &stats);
    findings_move(doctor->findings, &verdicts);
    if (!watched && doctor->error->kind != ERROR_CANCELLED) {
        findings_add(doctor->findings, SEVERITY_PROBLEM, "slot_unreadable", slot->name,
                     "The slot cannot be read: %s.", doctor->error->message);
        error_clear(doctor->error);
    }
    slot_watch_free(&watch);
    backlog_stats_free(&stats);
    free(names);
    return !doctor->error->message;
}
