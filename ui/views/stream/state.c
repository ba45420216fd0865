#include "ui/views/stream/state.h"

void stream_state_draw_filter(View *view, const Matches *matches, Rect *area)
{
    if (!matches)
        return;
    MatchProgress progress = matches_progress(matches);
    Line counts = line_start(area->width * 2 / 3);
    line_add(&counts, STYLE_PLAIN, "  %s shown · %s hidden",
             label_count(progress.shown_changes).text, label_count(progress.hidden_changes).text);
    if (progress.unjudged)
        line_add(&counts, STYLE_WARNING, " · %s not judged", label_count(progress.unjudged).text);
    Line line = line_start(area->width);
    int limit = line_open_field(&line, area->width - counts.width - 1);
    line_add(&line, STYLE_UPDATE, " filter ");
    line_add_data(&line, STYLE_TITLE, slice_of(view->attachment->filter));
    line_close_field(&line, limit);
    line_add_line(&line, &counts);
    line_free(&counts);
    screen_put(&view->app->screen, rect_take_top(area, 1), 0, &line, BACKDROP_NONE);
    if (!progress.unjudged)
        return;
    line = line_start(area->width);
    line_add(&line, STYLE_QUIET,
             " Not judged: the stream does not have the value that the filter asks about.");
    screen_put(&view->app->screen, rect_take_top(area, 1), 0, &line, BACKDROP_NONE);
}

static void describe_no_match(const Attachment *attachment, Report *report)
{
    report_add(report, TONE_TEXT, "Nothing matches%s. f changes the filter, and Esc clears it.",
               attachment_is_loading(attachment) ? " so far" : "");
    Error error = {0};
    Filter *filter = filter_parse(attachment->filter, NULL, &error);
    StringList unknown = {0};
    if (filter)
        filter_find_unknown_names(filter, store_relations(attachment->store), &unknown);
    for (size_t i = 0; i < unknown.count; i++)
        report_add(report, TONE_WARNING, "The stream has shown %s.", unknown.items[i]);
    string_list_free(&unknown);
    report_gap(report);
    report_add(report, TONE_NOTE,
               "A bare word is looked for in values. Name a table and its columns as in "
               "table:products id=7 changed:price");
    filter_free(filter);
    error_clear(&error);
}

static void describe_idle(const Attachment *attachment, Report *report)
{
    const SourceStatus *source = &attachment->status.source;
    bool is_postgres = attachment->info->engine == ENGINE_POSTGRES;
    if (attachment->info->is_archive || !attachment->has_position) {
        report_add(report, TONE_HEADING, "There are no changes%s.",
                   attachment->status.state == STREAM_LIVE ? " yet; new ones will appear here"
                                                           : "");
        return;
    }
    bool is_pinned = false;
    for (size_t i = 0; i < source->open.count; i++)
        is_pinned |= source->open.items[i].has_lasted && !source->open.items[i].is_rolled_back;
    report_add(report, TONE_HEADING,
               is_pinned ? "Nothing that has committed is pending." : "Nothing is pending.");
    report_add(report, TONE_TEXT,
               "The %s is at %s. %s New changes will appear here as they commit.",
               attachment_consumer(attachment),
               position_label(attachment->info->positions, source->confirmed).text,
               is_postgres ? "Consumed changes are gone, and cannot be read again."
                           : "Press c to see the consumed rows that the changelog still has.");
    report_gap(report);
    report_add(report, TONE_NOTE, "Missing a change? D asks the doctor.%s",
               is_postgres && source->retained && !is_pinned
                   ? " If the idle slot holds WAL, a frees it."
                   : "");
}

void stream_state_draw_empty(View *view, bool is_filtering, Rect area)
{
    const Attachment *attachment = view->attachment;
    Prose prose = {0};
    Report *report = &prose.report;
    if (attachment->extent.end > attachment->extent.first && attachment->filter) {
        if (!is_filtering)
            describe_no_match(attachment, report);
    } else if (attachment->status.error.message) {
        attachment_describe_trouble(attachment, report);
    } else if (attachment->status.source.activity) {
        report_add(report, TONE_TEXT, "%s", attachment->status.source.activity);
        report_add(report, TONE_NOTE, "q gives up, and leaves nothing behind.");
    } else if (attachment_is_loading(attachment)) {
        report_add(report, TONE_NOTE, "Waiting for the first transaction…");
    } else if (attachment->extent.first) {
        report_add(
            report, TONE_TEXT,
            "All that was read has been dropped, to make room. A larger --max-store holds more.");
    } else {
        describe_idle(attachment, report);
    }
    rect_take_top(&area, area.height > 8);
    prose_draw(&prose, &view->app->screen, area, BACKDROP_NONE);
    prose_free(&prose);
}

static Line *next_part(App *app)
{
    line_add(&app->status, STYLE_QUIET, app->status.width ? " · " : "");
    return &app->status;
}

void stream_state_add_status(View *view, uint64_t seen_changes)
{
    const Attachment *attachment = view->attachment;
    App *app = view->app;
    seen_changes = MAX(seen_changes, attachment->loaded_changes);
    if (attachment->follows)
        line_add(next_part(app), STYLE_GOOD, "following");
    else if (attachment->extent.changes > seen_changes && !attachment->filter)
        line_add(next_part(app), STYLE_UPDATE, "↓ %s new",
                 label_count(attachment->extent.changes - seen_changes).text);
    if (attachment->rate)
        line_add(next_part(app), STYLE_QUIET, "%s/s", label_count(attachment->rate).text);
    if (attachment->extent.first)
        line_add(next_part(app), STYLE_UPDATE, "%s dropped",
                 label_plural(attachment->extent.dropped_transactions, "txn").text);
    if (attachment->status.undecided && !attachment->source->kind->is_server)
        line_add(next_part(app), STYLE_WARNING, "%s uncommitted",
                 label_plural(attachment->status.undecided, "txn").text);
    if (app->options.read_only)
        line_add(next_part(app), STYLE_QUIET, "read-only");
}

void stream_state_show_progress(View *view, int64_t since, const char *doing, StoreOffset offset)
{
    const StoreExtent *extent = &view->attachment->extent;
    bool is_inside = offset >= extent->start_offset && offset < extent->end_offset;
    Label at = label_format("%s, at %u%%", doing,
                            is_inside ? (unsigned)((offset - extent->start_offset) * 100 /
                                                   (extent->end_offset - extent->start_offset))
                                      : 0);
    app_show_progress(view->app, since, is_inside ? at.text : doing);
}
