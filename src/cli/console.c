#include "cli/console.h"

#include "base/text.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

static void print_labelled(const char *label, const char *text)
{
    if (!text)
        return;
    Buffer visible = {0};
    text_add_visible_lines(&visible, slice_of(text));
    fprintf(stderr, "cdcscope: %s: %s\n", label, buffer_string(&visible));
    buffer_free(&visible);
}

void console_print_error(const Error *error)
{
    print_labelled("error", error->message);
    print_labelled("detail", error->detail);
    print_labelled("hint", error->hint);
}

void console_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    print_labelled("notice", text);
    free(text);
}

void console_print_report(FILE *file, const Report *report)
{
    enum {
        BAR_WIDTH = 20
    };
    for (size_t i = 0; i < report->count; i++) {
        const ReportLine *line = &report->items[i];
        fprintf(file, "%s%s%s", line->tone == TONE_CODE ? "    " : "", line->text,
                line->bar > 0 ? "  " : "");
        for (int cell = 0; cell < line->bar * BAR_WIDTH; cell++)
            fputc('#', file);
        fputc('\n', file);
    }
    fflush(file);
}

bool console_flush(Error *error)
{
    if (fflush(stdout) != 0)
        return FAIL(error, "could not write the output: %s", strerror(errno));
    return !ferror(stdout) || FAIL(error, "could not write the output");
}

static void show_notice(Observer *observer, const char *text)
{
    print_labelled("notice", text);
}

void console_show_progress(Observer *observer, const char *activity)
{
    enum {
        INTERVAL_MS = 1000
    };
    if (!activity || clock_ms() < observer->last_shown + INTERVAL_MS)
        return;
    observer->last_shown = clock_ms();
    print_labelled("progress", activity);
}

static void show_progress(Observer *observer, const char *activity)
{
    if (slice_starts(slice_of(activity), "snapshot"))
        console_show_progress(observer, activity);
}

Observer console_observer(void)
{
    return (Observer){.notice = show_notice, .waiting = show_progress, .last_shown = clock_ms()};
}

bool console_confirm(bool yes, const char *question, Error *error)
{
    if (yes)
        return true;
    if (!isatty(STDIN_FILENO)) {
        error_set(error, ERROR_FAILED, "cannot ask for confirmation without a terminal");
        error_hint(error, "Pass --yes to go ahead.");
        return false;
    }
    fprintf(stderr, "%s Type yes to confirm: ", question);
    char *line = NULL;
    size_t capacity = 0;
    Slice answer = getline(&line, &capacity, stdin) > 0 ? slice_trim(slice_of(line)) : slice_of("");
    bool confirmed = answer.length == 3 && strncasecmp(answer.data, "yes", 3) == 0;
    free(line);
    return confirmed || FAIL(error, "not confirmed; nothing was changed");
}

static void report_unjudged(uint64_t count)
{
    if (count)
        console_notice("the filter could not judge %s, because a value that it asks about was "
                       "neither sent nor recalled",
                       label_plural(count, "row").text);
}

bool console_report_counts(const DumpOptions *options, const DumpCounts *counts, Error *error)
{
    report_unjudged(counts->unjudged);
    if (counts->unused_names)
        console_notice("no column was seen for %s in --unmask",
                       label_plural(counts->unused_names, "name").text);
    if (counts->holes && options->format && options->format->hides_holes)
        console_notice(
            "the stream has %s that this format cannot express; --format json shows where",
            label_plural(counts->holes, "hole").text);
    if (!counts->unreplayable || error->message)
        return !error->message;
    error_set(error, ERROR_FAILED, "the SQL does not replay %s",
              label_plural(counts->unreplayable, "change").text);
    error_detail(error, "A comment that starts with NOT REPLAYED stands for each, and says why.");
    error_hint(error, "Make those changes on the target yourself.");
    return false;
}

static void withhold_notice(Observer *observer, const char *text)
{
    console_notice(
        "a notice is withheld, because it may hold names or values; it shows without --mask");
}

Observer console_observer_for(const MaskOptions *mask)
{
    return mask->is_on ? (Observer){withhold_notice} : console_observer();
}
