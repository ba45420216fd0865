#include "report/finding.h"

#include "base/map.h"
#include "report/json_line.h"

Finding *findings_add(Findings *findings, Severity severity, const char *id, const char *object,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = xvformat(format, arguments);
    va_end(arguments);
    ARRAY_PUSH(*findings, (Finding){id, severity, xstrdup(object), message});
    return &ARRAY_LAST(*findings);
}

Fix *finding_add_fix(Finding *finding, char *sql, const char *hint_format, ...)
{
    va_list arguments;
    va_start(arguments, hint_format);
    char *hint = xvformat(hint_format, arguments);
    va_end(arguments);
    ARRAY_PUSH(finding->fixes, (Fix){.hint = hint});
    Fix *fix = &ARRAY_LAST(finding->fixes);
    fix->sql = sql;
    return fix;
}

void findings_move(Findings *to, Findings *from)
{
    for (size_t i = 0; i < from->count; i++)
        ARRAY_PUSH(*to, from->items[i]);
    free(from->items);
    *from = (Findings){0};
}

size_t findings_count(const Findings *findings, Severity severity)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += findings->items[i].severity == severity;
    return count;
}

static void finding_free(Finding *finding)
{
    for (size_t i = 0; i < finding->fixes.count; i++) {
        free(finding->fixes.items[i].title);
        free(finding->fixes.items[i].hint);
        free(finding->fixes.items[i].sql);
        free(finding->fixes.items[i].touches);
    }
    free(finding->link);
    free(finding->fixes.items);
    report_free(&finding->evidence);
    free(finding->object);
    free(finding->message);
}

void findings_truncate(Findings *findings, size_t count)
{
    while (findings->count > count)
        finding_free(&findings->items[--findings->count]);
}

void findings_free(Findings *findings)
{
    findings_truncate(findings, 0);
    free(findings->items);
    *findings = (Findings){0};
}

static void render_sql(const Fix *fix, Report *report)
{
    if (fix->sql && fix->run_on == RUN_ON_SUBSCRIBER)
        report_add(report, TONE_NOTE, "Run on the subscriber. It touches %s.",
                   fix->touches ? fix->touches : "no table");
    else if (fix->sql && fix->run_on == RUN_ON_PUBLISHER)
        report_add(report, TONE_NOTE, "Run on the source server.");
    report_add_code(report, fix->sql);
}

void finding_render_body(const Finding *finding, Report *report)
{
    report_add_all(report, &finding->evidence);
    for (size_t i = 0; i < finding->fixes.count; i++) {
        const Fix *fix = &finding->fixes.items[i];
        if (fix->title) {
            report_gap(report);
            report_add(report, TONE_HEADING, "%s", fix->title);
        }
        report_add(report, TONE_TEXT, "%s", fix->hint);
        render_sql(fix, report);
    }
}

static bool share_a_fix(const Finding *a, const Finding *b)
{
    if (a->fixes.count != 1 || b->fixes.count != 1 || b->evidence.count)
        return false;
    if (a->fixes.items[0].touches || b->fixes.items[0].touches)
        return false;
    return strcmp(a->fixes.items[0].hint, b->fixes.items[0].hint) == 0;
}

/* Gives the index after the last of the group that starts at `first`. */
static size_t render_group(const Findings *findings, size_t first, Report *report)
{
    const Finding *leader = &findings->items[first];
    size_t end = first + 1;
    while (end < findings->count && share_a_fix(leader, &findings->items[end]))
        end++;
    report_gap(report);
    for (size_t i = first; i < end; i++) {
        ReportLine *line = report_add(report, TONE_WARNING, "%s", findings->items[i].message);
        line->link = xstrdup(findings->items[i].link);
    }
    finding_render_body(leader, report);
    Map shown = {0};
    for (size_t i = first; i < end && leader->fixes.count; i++) {
        char *sql = findings->items[i].fixes.items[0].sql;
        if (i > first && !map_get(&shown, slice_of(sql)))
            report_add_code(report, sql);
        map_put(&shown, slice_of(sql), sql);
    }
    map_free(&shown, NULL);
    return end;
}

void findings_render(const Findings *findings, Report *report)
{
    for (size_t i = 0; i < findings->count;) {
        if (findings->items[i].severity == SEVERITY_PROBLEM)
            i = render_group(findings, i, report);
        else
            i++;
    }
    report_gap(report);
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].severity == SEVERITY_NOTE)
            report_add(report, TONE_NOTE, "%s", findings->items[i].message);
    for (size_t i = 0; i < findings->count; i++)
        if (findings->items[i].severity == SEVERITY_OK)
            report_add(report, TONE_TEXT, "%s", findings->items[i].message);
}

void findings_add_json(const Findings *findings, Buffer *out)
{
    static const char *const severities[] = {"ok", "note", "problem"};
    static const char *const servers[] = {"source", "source", "subscriber"};
    for (size_t i = 0; i < findings->count; i++) {
        const Finding *finding = &findings->items[i];
        if (finding->severity == SEVERITY_OK)
            continue;
        Fix fix = finding->fixes.count ? finding->fixes.items[0] : (Fix){0};
        json_t *object = json_object();
        json_object_set_new(object, "type", json_string("finding"));
        json_object_set_new(object, "id", json_string(finding->id));
        json_object_set_new(object, "severity", json_string(severities[finding->severity]));
        json_object_set_new(object, "object", json_of_text(finding->object));
        json_object_set_new(object, "message", json_of_text(finding->message));
        json_object_set_new(object, "sql", json_of_text(fix.sql));
        json_object_set_new(object, "run_on", json_of_text(fix.sql ? servers[fix.run_on] : NULL));
        json_object_set_new(object, "hint", json_of_text(fix.hint));
        json_line_add(out, object);
    }
}
