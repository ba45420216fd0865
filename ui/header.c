#include "ui/header.h"

enum {
    BANNER_ROWS = 4,
    NOTICEABLE_WAL = 1 << 20
};

/* Each level leaves out more, until the header fits. */
typedef enum Brevity {
    IN_FULL,
    WITHOUT_CHANGES,
    WITHOUT_PROGRAM,
    WITHOUT_SERVER,
    WITHOUT_PLUGIN,
    WITHOUT_HELD,
    ONLY_NAME,
} Brevity;

/* Of a socket's directory or a file's path, only the end tells anything. */
static const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

static void add_plugin(Line *line, const StreamInfo *info, Brevity brevity)
{
    bool is_other = info->slot_plugin && strcmp(info->slot_plugin, info->plugin) != 0;
    if (is_other && brevity < ONLY_NAME)
        line_add(line, STYLE_UPDATE, " · %s%s as %s", info->slot_plugin,
                 brevity < WITHOUT_PLUGIN ? ", read" : "", info->plugin);
    else if (brevity < WITHOUT_PLUGIN)
        line_add(line, STYLE_QUIET, " · %s", info->plugin);
}

static void add_source(Line *line, const App *app, Brevity brevity)
{
    const StreamInfo *info = app->attachment ? app->attachment->info : NULL;
    line_add(line, STYLE_TITLE, brevity < WITHOUT_PROGRAM || !info ? " cdcscope  " : " ");
    if (!info)
        return;
    if (brevity < WITHOUT_HELD || !info->name) {
        line_add_data(line, STYLE_PLAIN, slice_of(info->database ? last_part(info->database) : ""));
        if (info->server && brevity < WITHOUT_SERVER)
            line_add(line, STYLE_QUIET, "@%s", info->server);
        line_pad(line, line->width + 2);
    }
    const char *name = info->name;
    if (app->attachment->source->kind->starts_now)
        name = info->server ? "temporary slot" : "watching";
    line_add_data(line, STYLE_NAME, slice_of(name));
    if (info->plugin)
        add_plugin(line, info, brevity);
}

/* Most consumers confirm every ten seconds. */
static void add_consumer(Line *line, const Attachment *attachment, Brevity brevity)
{
    enum {
        BEHIND_S = 15
    };
    ConsumerActivity consumer = attachment->status.source.consumer;
    if (consumer == CONSUMER_UNKNOWN)
        return;
    line_add(line, STYLE_QUIET, brevity < WITHOUT_PLUGIN ? " · consumer " : " · ");
    int64_t waited_s = attachment->pending_since
                           ? (timestamp_now() - attachment->pending_since) / MICROSECONDS
                           : 0;
    if (consumer == CONSUMER_FAILING)
        line_add(line, STYLE_WARNING, "failing");
    else if (consumer == CONSUMER_ABSENT)
        line_add(line, attachment->pending_transactions ? STYLE_WARNING : STYLE_UPDATE, "absent");
    else if (waited_s >= BEHIND_S)
        line_add(line, STYLE_UPDATE, "behind %s", label_duration(waited_s).text);
    else
        line_add(line, STYLE_GOOD, "streaming");
}

static void add_state(Line *line, const Attachment *attachment, Brevity brevity)
{
    static const struct {
        const char *word;
        Style style;
    } states[] = {[STREAM_CONNECTING] = {"connecting", STYLE_UPDATE},
                  [STREAM_CATCHING_UP] = {"reading", STYLE_UPDATE},
                  [STREAM_LIVE] = {"live", STYLE_GOOD},
                  [STREAM_RECONNECTING] = {"reconnecting", STYLE_WARNING},
                  [STREAM_FULL] = {"full", STYLE_WARNING},
                  [STREAM_DISK_FULL] = {"full", STYLE_WARNING},
                  [STREAM_FINISHED] = {"all read", STYLE_PLAIN},
                  [STREAM_FAILED] = {"stopped", STYLE_WARNING}};
    const StreamStatus *status = &attachment->status;
    bool is_partial =
        attachment->has_more_pending || attachment_is_full(attachment) || status->source.is_partial;
    line_add(line, STYLE_TITLE, "  %s", attachment->info->is_archive ? "FILE" : "PEEK");
    line_add(line, STYLE_UPDATE, attachment->info->is_masked ? " · masked" : "");
    line_add(line, STYLE_QUIET, " · ");
    /* Green is for the consumer to earn, where there is one. */
    bool is_plain = status->state == STREAM_LIVE && status->source.consumer != CONSUMER_UNKNOWN;
    line_add(line, is_plain ? STYLE_PLAIN : states[status->state].style, "%s",
             states[status->state].word);
    add_consumer(line, attachment, brevity);
    /* How many transactions a batch holds is not known. */
    bool counts_transactions = attachment->extent.inexact_end <= attachment->first_pending;
    Label changes = label_plural(attachment->pending_changes, "change");
    line_add(line, STYLE_PLAIN, "%s%s%s%s", brevity < WITHOUT_SERVER ? "   " : "  ",
             is_partial ? "at least " : "",
             counts_transactions ? label_plural(attachment->pending_transactions, "txn").text
                                 : changes.text,
             attachment->has_position && brevity < ONLY_NAME ? " pending" : "");
    if (counts_transactions &&
        (brevity < WITHOUT_CHANGES || (!status->source.retained && brevity < WITHOUT_HELD)))
        line_add(line, STYLE_PLAIN, " · %s", changes.text);
    if (status->source.retained && brevity < WITHOUT_HELD)
        line_add(line, STYLE_PLAIN, " · %s held", label_size(status->source.retained).text);
    /* Our copy costs the server something only where it holds more than the slot does. */
    if (status->source.held > status->source.retained + NOTICEABLE_WAL)
        line_add(line, STYLE_WARNING, " · we hold %s", label_size(status->source.held).text);
    line_pad(line, line->width + 1);
}

void header_draw(const App *app, Rect area)
{
    for (Brevity brevity = IN_FULL;; brevity++) {
        Line state = line_start(area.width);
        if (app->attachment)
            add_state(&state, app->attachment, brevity);
        Line line = line_start(area.width);
        int limit = line_open_field(&line, area.width - state.width);
        add_source(&line, app, brevity);
        bool fits = !line.is_cut || brevity == ONLY_NAME;
        line_close_field(&line, limit);
        line_end_with(&line, &state);
        if (fits) {
            screen_put(&app->screen, area, 0, &line, BACKDROP_BAR);
            return;
        }
        line_free(&line);
    }
}

void header_draw_banner(const App *app, Rect *area)
{
    const Attachment *attachment = app->attachment;
    if (!attachment)
        return;
    Prose banner = {0};
    /* An empty stream says these in its own place. */
    if (attachment->extent.end > attachment->extent.first) {
        attachment_describe_trouble(attachment, &banner.report);
        if (attachment->status.source.activity)
            report_add(&banner.report, TONE_TEXT, "%s", attachment->status.source.activity);
    }
    if (attachment->status.source.warning)
        report_add(&banner.report, TONE_WARNING, "%s", attachment->status.source.warning);
    int rows = MIN(prose_wrap(&banner, area->width), MIN(BANNER_ROWS, (area->height + 1) / 3));
    prose_draw(&banner, &app->screen, rect_take_top(area, rows), BACKDROP_NONE);
    prose_free(&banner);
}
