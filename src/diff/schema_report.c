#include "diff/schema_report.h"

#include "base/sql_tokens.h"
#include "diff/schema_summary.h"

static bool has_change(const SchemaDiff *diff, SchemaChangeKind kind)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].kind == kind)
            return true;
    return false;
}

static void describe_subscriber(const SchemaImpact *impact, Audience audience, Report *report)
{
    const Judgement *judgement = audience.judgement;
    Verdict verdict = impact->subscriber;
    if (judgement) {
        report_add(report, TONE_TEXT,
                   "Subscriber, as its table is now: %s: %s. It has %s this step.",
                   outlook_name(judgement->outlook), judgement->reason,
                   judgement->has_reached ? "reached" : "not yet reached");
    } else if (audience.is_early && impact->statements.count) {
        report_add(report, TONE_TEXT,
                   "Subscriber: %s: %s. Change nothing there until it has come this far; "
                   "\"cdcscope doctor --subscription\" then prints the step.",
                   verdict.word, verdict.reason);
    } else {
        report_add(report, TONE_TEXT, "Subscriber: %s: %s.%s", verdict.word, verdict.reason,
                   impact->statements.count ? " To match, once it has come this far:" : "");
        for (size_t i = 0; i < impact->statements.count; i++)
            report_add_code(report, impact->statements.items[i]);
    }
}

static void describe_verdicts(const SchemaDiff *diff, Audience audience, Report *report)
{
    SchemaImpact impact = schema_impact(diff);
    if (audience.engine == ENGINE_POSTGRES)
        describe_subscriber(&impact, audience, report);
    report_add(report, TONE_TEXT, "Schema registry: %s: %s.", impact.registry.word,
               impact.registry.reason);
    schema_impact_free(&impact);
}

static void warn_of_rows(const char *cause, Engine engine, Report *report)
{
    report_add(report, TONE_WARNING, "%s, so old rows in a copy can be silently wrong. %s", cause,
               engine == ENGINE_POSTGRES ? "\"cdcscope verify\" finds them, and prints the repair."
                                         : "To resync, take a new snapshot.");
}

static void describe_doubts(const SchemaDiff *diff, Engine engine, Report *report)
{
    bool adds = has_change(diff, SCHEMA_ADD_COLUMN);
    bool drops = has_change(diff, SCHEMA_DROP_COLUMN);
    bool renames = has_change(diff, SCHEMA_RENAME_COLUMN);
    if (adds || has_change(diff, SCHEMA_ALTER_TYPE))
        warn_of_rows("A rewrite or a new default sends no rows", engine, report);
    if (diff->new_relation->is_defined && engine == ENGINE_POSTGRES)
        return;
    if ((adds && drops) || (renames && schema_diff_is_inferred(diff)))
        report_add(report, TONE_NOTE,
                   "Inferred: the stream cannot tell a rename from a drop and an add.");
    if ((adds || drops) && diff->new_relation->message.length)
        report_add(report, TONE_NOTE, "A change to the publication's column list looks the same.");
}

void schema_diff_describe(const SchemaDiff *diff, Audience audience, Report *report)
{
    describe_verdicts(diff, audience, report);
    describe_doubts(diff, audience.engine, report);
}

void report_add_sql(Report *report, Slice sql)
{
    Buffer text = {0};
    sql_lay_out(&text, sql);
    report_add_code(report, buffer_string(&text));
    buffer_free(&text);
}

static void describe_provenance(const Provenance *provenance, Report *report)
{
    Label when = schema_xids_label(provenance->xids);
    bool is_net = provenance->xids.end - provenance->xids.first > 1;
    if (provenance->evidence == EVIDENCE_STREAM)
        report_add(report, TONE_NOTE, "From the stream: it came at some time before this row.");
    else if (provenance->evidence == EVIDENCE_LATE_CATALOG)
        report_add(report, TONE_NOTE, "From the catalog, read afterwards: last written %s.",
                   when.text);
    else if (provenance->evidence == EVIDENCE_CATALOG && when.text[0])
        report_add(report, TONE_NOTE, "From the catalog: %s%s.", is_net ? "the net change " : "",
                   when.text);
    if (provenance->is_confirmed || provenance->may_be_confirmed)
        report_add(report, TONE_NOTE, "The slot %s past that transaction.",
                   provenance->is_confirmed ? "is" : "may be");
}

void schema_event_describe(const Event *event, Audience audience, Report *report)
{
    const Provenance *provenance = &event->provenance;
    describe_provenance(provenance, report);
    if (event->text.length) {
        const char *heading = "DDL captured for this table (any role can send such a message):";
        if (audience.engine == ENGINE_SQLITE)
            heading = "In the schema, that is:";
        else if (provenance->evidence == EVIDENCE_STATEMENT)
            heading = "From a captured statement (any role can send such a message):";
        report_add(report, TONE_NOTE, "%s", heading);
        report_add_sql(report, event->text);
    }
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    if (diff.changes.count || provenance->rewrites_rows)
        describe_verdicts(&diff, audience, report);
    if (provenance->rewrites_rows)
        warn_of_rows("Its rows were rewritten without passing through the stream", audience.engine,
                     report);
    else if (provenance->fills_rows)
        warn_of_rows("Its rows were filled without passing through the stream", audience.engine,
                     report);
    else if (provenance->evidence != EVIDENCE_CATALOG || audience.engine == ENGINE_SQLITE)
        describe_doubts(&diff, audience.engine, report);
    schema_diff_free(&diff);
}

bool schema_event_is_breaking(const Event *event, Audience audience)
{
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    SchemaImpact impact = schema_impact(&diff);
    Outlook outlook = audience.judgement ? audience.judgement->outlook : impact.outlook;
    bool stops = outlook == OUTLOOK_STOPS && audience.engine == ENGINE_POSTGRES;
    bool is_breaking = !event->provenance.is_confirmed && (stops || !impact.is_backward);
    schema_impact_free(&impact);
    schema_diff_free(&diff);
    return is_breaking || (stops && audience.judgement);
}
