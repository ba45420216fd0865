#include "report/report.h"

#include "base/text.h"

ReportLine *report_add(Report *report, Tone tone, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    Buffer visible = {0};
    text_add_visible(&visible, slice_of(text));
    free(text);
    ARRAY_PUSH(*report, (ReportLine){.tone = tone, .text = buffer_take(&visible)});
    return &ARRAY_LAST(*report);
}

void report_gap(Report *report)
{
    if (report->count && *ARRAY_LAST(*report).text)
        report_add(report, TONE_TEXT, "%s", "");
}

static void add_lines(Report *report, Tone tone, const char *text)
{
    for (Slice rest = slice_of(text); rest.length;) {
        Slice line = slice_split(&rest, '\n');
        report_add(report, tone, "%.*s", SLICE_ARGS(line));
    }
}

void report_add_code(Report *report, const char *code)
{
    add_lines(report, TONE_CODE, code);
}

void report_add_all(Report *report, const Report *from)
{
    for (size_t i = 0; i < from->count; i++)
        report_add(report, from->items[i].tone, "%s", from->items[i].text);
}

void report_add_error(Report *report, const Error *error)
{
    add_lines(report, TONE_WARNING, error->message);
    add_lines(report, TONE_TEXT, error->detail);
    add_lines(report, TONE_TEXT, error->hint);
}

void report_free(Report *report)
{
    for (size_t i = 0; i < report->count; i++) {
        free(report->items[i].text);
        free(report->items[i].link);
    }
    free(report->items);
    *report = (Report){0};
}
