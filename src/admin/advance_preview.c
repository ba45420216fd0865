/* A plan, and its outcome, in words. */
#include "admin/advance.h"

#include <inttypes.h>

static void describe_tables(const Tally *tally, Report *report)
{
    enum {
        TABLES_SHOWN = 30
    };
    for (size_t i = 0; i < MIN(tally->tables.count, (size_t)TABLES_SHOWN); i++) {
        const TableTally *table = &tally->tables.items[i];
        const struct {
            uint64_t count;
            const char *noun;
        } counts[] = {{table->inserts, "insert"},
                      {table->updates, "update"},
                      {table->deletes, "delete"},
                      {table->truncates, "truncate"}};
        Buffer line = {0};
        relation_add_name(&line, table->relation);
        for (size_t j = 0, shown = 0; j < COUNT_OF(counts); j++)
            if (counts[j].count)
                buffer_printf(&line, "%s%s", shown++ ? ", " : ": ",
                              label_plural(counts[j].count, counts[j].noun).text);
        report_add(report, TONE_ROW, "  %s", buffer_string(&line));
        buffer_free(&line);
    }
    if (tally->tables.count > TABLES_SHOWN)
        report_add(report, TONE_ROW, "  and %s",
                   label_plural(tally->tables.count - TABLES_SHOWN, "more table").text);
    if (tally->messages)
        report_add(report, TONE_ROW, "  %s", label_plural(tally->messages, "message").text);
    if (tally->undecodable)
        report_add(report, TONE_ROW, "  %s",
                   label_plural(tally->undecodable, "undecodable record").text);
}

static void describe_slot_caveats(const AdvancePlan *plan, Report *report)
{
    const StreamInfo *info = &plan->source->info;
    report_add(report, TONE_TEXT, "It clears %s of lag.",
               label_size(position_distance(plan->consumer.confirmed, plan->target)).text);
    if (info->publications.count) {
        char *names = string_list_join(&info->publications, ", ");
        report_add(report, TONE_WARNING,
                   "Counted with publication%s %s. Anything outside %s goes too.",
                   info->publications.count > 1 ? "s" : "", names,
                   info->publications.count > 1 ? "them" : "it");
        free(names);
    }
    for (size_t i = 0; i < plan->prepared.count; i++) {
        const LostPrepared *lost = &plan->prepared.items[i];
        report_add(report, TONE_WARNING,
                   "Transaction %" PRIu64
                   " was prepared before the target, and %s. Its %s would be lost too.",
                   lost->xid, lost->has_committed ? "commits after it" : "has not ended",
                   label_plural(lost->changes, "change").text);
    }
    for (size_t i = 0; i < plan->open.count; i++)
        if (plan->open.items[i].has_lasted && !plan->open.items[i].is_rolled_back) {
            report_add(report, TONE_WARNING,
                       "No WAL since the first write of transaction %u is freed until that ends.",
                       (Xid)plan->open.items[i].xid);
            break;
        }
    if (plan->may_lack_prepared)
        report_add(report, TONE_WARNING,
                   "This is a two_phase slot: the rows of a transaction prepared before the target "
                   "are lost unseen.");
    bool is_subscribed = plan->source->options.subscription;
    if (plan->tally.changes && (is_subscribed || info->publications.count))
        report_add(report, is_subscribed ? TONE_WARNING : TONE_NOTE,
                   "A subscriber's tables would differ from these for good. \"cdcscope explain\" "
                   "gets one past an error and keeps the rows that do not conflict.");
    if (!is_subscribed)
        report_add(
            report, TONE_NOTE,
            "By default Debezium goes on from there without an error, and its topics lack these "
            "changes for good.");
}

void advance_plan_describe(const AdvancePlan *plan, Report *report)
{
    const StreamInfo *info = &plan->source->info;
    const Tally *tally = &plan->tally;
    report_add(
        report, TONE_HEADING, "Advance %s \"%s\" from %s to %s%s", advance_noun(plan), info->name,
        advance_label(plan, plan->consumer.confirmed).text, advance_label(plan, plan->target).text,
        plan->last.has_xid ? label_format(", through transaction %" PRIu64, plan->last.xid).text
                           : "");
    Label groups = plan->last.grouping == GROUPING_BATCH
                       ? label_format("%s %s", label_count(tally->transactions).text,
                                      tally->transactions == 1 ? "batch" : "batches")
                       : label_plural(tally->transactions, "transaction");
    report_add(report, TONE_TEXT,
               "This discards %s with %s, which the consumer will never receive%s", groups.text,
               label_plural(tally->changes, "change").text, tally->tables.count ? ":" : ".");
    describe_tables(tally, report);
    if (plan->hidden)
        report_add(report, TONE_WARNING, "That includes %s hidden by the filter.",
                   label_plural(plan->hidden, "change").text);
    if (plan->source->options.deletes)
        report_add(report, TONE_WARNING, "The rows are deleted from the changelog.");
    if (plan->may_split)
        report_add(report, TONE_WARNING,
                   "The changelog does not record these rows' transactions, so this may split a "
                   "transaction.");
    if (info->engine == ENGINE_POSTGRES)
        describe_slot_caveats(plan, report);
}

char *advance_describe_outcome(const AdvancePlan *plan)
{
    if (plan->source->options.deletes && plan->may_have_moved)
        return xformat("changelog \"%s\" is consumed through %s, and those rows are deleted",
                       plan->source->info.name, advance_label(plan, plan->target).text);
    return xformat("%s \"%s\" is now at %s", advance_noun(plan), plan->source->info.name,
                   advance_label(plan, plan->consumer.confirmed).text);
}
