#include "ui/tutor.h"

#include "learn/guide.h"
#include "source/kinds.h"
#include "ui/app/app.h"
#include "ui/views/pager.h"

#include <ctype.h>

enum {
    BESIDE_FROM_WIDTH = 130,
    PANEL_WIDTH = 48,
    ROWS_LEFT_TO_VIEW = 7
};

typedef struct Tutor {
    Panel side_panel;
    Tutorial *tutorial;
    App *app;
    Guide *guide;
    GuideView state;
    bool is_on_subscriber; /* the prompt, in an incident */
} Tutor;

static bool is_incident(const Tutorial *tutorial)
{
    return tutorial->lesson && tutorial->lesson->steps.items[0].probe;
}

static void start(Panel *side_panel, App *app)
{
    Tutor *tutor = (Tutor *)side_panel;
    tutor->app = app;
    if (tutor->tutorial->greeting)
        app_say(app, TONE_WARNING, "%s", tutor->tutorial->greeting);
    tutor->guide = guide_start(tutor->tutorial->lab, tutor->tutorial->lesson,
                               tutor->tutorial->first_step, &app->wakeup);
}

static void stop(Panel *side_panel)
{
    Tutor *tutor = (Tutor *)side_panel;
    guide_stop(tutor->guide);
    guide_view_free(&tutor->state);
}

static const char *what_next(const Tutor *tutor)
{
    const GuideView *state = &tutor->state;
    if (guide_is_busy(tutor->guide, state))
        return "running…";
    if (!tutor->tutorial->lesson)
        return state->is_paused ? "paused" : "running";
    if (state->is_finished)
        return tutor->tutorial->number && tutor->tutorial->number < tutor->tutorial->count
                   ? "done · > next lesson"
                   : "done · q quits";
    if (state->state == STEP_ASKING)
        return ". answers";
    if (is_incident(tutor->tutorial))
        return ". checks your repair · H hint";
    if (state->state == STEP_WAITING)
        return state->shows_solution ? "your turn · . solves it" : "your turn · H hint";
    return state->state == STEP_READY ? ". runs it" : ". goes on";
}

static Label title_of(const Tutor *tutor)
{
    const Tutorial *tutorial = tutor->tutorial;
    if (!tutorial->lesson)
        return (Label){"Demo shop"};
    if (is_incident(tutorial))
        return (Label){"Incident"};
    return label_format("%s %zu/%zu",
                        tutorial->number ? label_format("Lesson %zu, step", tutorial->number).text
                                         : "Step",
                        tutor->state.step + 1, tutorial->lesson->steps.count);
}

static Report panel_text(const Tutor *tutor, bool in_full)
{
    Report text = {0};
    if (in_full && tutor->tutorial->lesson) {
        report_add(&text, TONE_HEADING, "%s", tutor->tutorial->lesson->title);
        report_gap(&text);
        report_add_all(&text, &tutor->state.recap);
    }
    bool is_demo = !tutor->tutorial->lesson;
    report_add_all(&text, &tutor->state.text);
    if (is_demo && !text.count)
        report_add(&text, TONE_TEXT, "a throwaway database; nothing here can do harm");
    if (is_demo && !tutor->state.answer.count)
        report_add(&text, TONE_CODE, "%s", lab_client_command(tutor->tutorial->lab));
    report_add_all(&text, &tutor->state.answer);
    /* What the learner has just asked for matters most. */
    if (!in_full && is_incident(tutor->tutorial) && tutor->state.answer.count) {
        report_free(&text);
        report_add_all(&text, &tutor->state.answer);
    }
    return text;
}

static Rect take_room(const Tutor *tutor, Prose *prose, Rect *area, bool is_beside)
{
    if (is_beside) {
        area->width -= PANEL_WIDTH + 1;
        return (Rect){area->y, area->x + area->width + 1, area->height, PANEL_WIDTH};
    }
    int most =
        MAX(area->height - ROWS_LEFT_TO_VIEW, tutor->tutorial->lesson ? area->height / 2 : 1);
    return rect_take_bottom(area, MIN(1 + prose_wrap(prose, area->width), most));
}

static void draw(Panel *side_panel, Rect *area)
{
    Tutor *tutor = (Tutor *)side_panel;
    const Screen *screen = &tutor->app->screen;
    guide_take_view(tutor->guide, &tutor->state);
    if (ARRAY_LAST(tutor->app->views)->context & (IN_TEXT | IN_DIALOG))
        return;
    const Lesson *lesson = tutor->tutorial->lesson;
    bool is_beside = lesson && area->width >= BESIDE_FROM_WIDTH;
    Prose prose = {panel_text(tutor, is_beside)};
    if (is_beside && prose_wrap(&prose, PANEL_WIDTH) >= area->height) {
        report_free(&prose.report);
        prose.report = panel_text(tutor, false);
    }
    Rect panel = take_room(tutor, &prose, area, is_beside);
    Rect title_area = rect_take_top(&panel, 1);
    bool is_cut = prose_wrap(&prose, panel.width) > panel.height && panel.height;
    Line title = line_start(panel.width);
    line_add(&title, STYLE_TITLE, "%s", title_of(tutor).text);
    if (lesson && !is_beside)
        line_add(&title, STYLE_TITLE, " · %s", lesson->title);
    screen_put_title(screen, title_area, &title,
                     label_format("%s%s", is_cut ? "o shows all · " : "", what_next(tutor)).text,
                     true);
    prose_draw(&prose, screen, panel, BACKDROP_NONE);
    prose_free(&prose);
}

static void request(Tutor *tutor, GuideRequest wanted, const char *sql)
{
    guide_ask(tutor->guide, wanted, sql);
    if (wanted == GUIDE_NEXT || wanted == GUIDE_ANSWER || wanted == GUIDE_SQL)
        tutor->app->attachment->follows = true;
}

static bool submit_sql(App *app, void *owner, const char *text, Error *error)
{
    const Tutor *tutor = owner;
    if (slice_trim(slice_of(text)).length)
        request(owner, tutor->is_on_subscriber ? GUIDE_SUBSCRIBER_SQL : GUIDE_SQL, text);
    return true;
}

static bool submit_answer(App *app, void *owner, const char *text, Error *error)
{
    const Tutor *tutor = owner;
    size_t count = tutor->tutorial->lesson->steps.items[tutor->state.step].choices.count;
    Slice typed = slice_trim(slice_of(text));
    const char letter[] = {(char)(typed.length == 1 ? tolower((unsigned char)typed.data[0]) : 0),
                           '\0'};
    if (letter[0] < 'a' || letter[0] >= 'a' + (int)count)
        return FAIL(error, "type a letter from a to %c", (char)('a' + count - 1));
    request(owner, GUIDE_ANSWER, letter);
    return true;
}

static const char *side_label(const Tutor *tutor)
{
    return tutor->is_on_subscriber ? "SQL on the subscriber (Tab switches): "
                                   : "SQL on the publisher (Tab switches): ";
}

static void switch_side(App *app, void *owner)
{
    Tutor *tutor = owner;
    tutor->is_on_subscriber = !tutor->is_on_subscriber;
    app->prompt.label = side_label(tutor);
}

static void ask_for_sql(Tutor *tutor)
{
    static const char *const labels[SEAT_COUNT] = {[SEAT_SOURCE] = "SQL: ",
                                                   [SEAT_SECOND] = "SQL, second session: ",
                                                   [SEAT_SINK] = "SQL on the sink: ",
                                                   [SEAT_REPLICA] = "SQL on the replica: ",
                                                   [SEAT_SUBSCRIBER] = "SQL on the subscriber: "};
    Prompt prompt = {labels[tutor->state.seat], NULL, TOPIC_SQL, tutor, submit_sql};
    if (is_incident(tutor->tutorial)) {
        prompt.label = side_label(tutor);
        prompt.tab = switch_side;
    }
    app_ask(tutor->app, prompt, NULL);
}

/* A new lab needs a process with no threads, so the viewer ends and is started again. */
static void change_lesson(Tutor *tutor, int step)
{
    Tutorial *tutorial = tutor->tutorial;
    size_t wanted = tutorial->number + (size_t)step;
    if (step && (!tutorial->number || wanted < 1 || wanted > tutorial->count)) {
        app_say(tutor->app, TONE_TEXT, "There is no %s lesson.", step > 0 ? "later" : "earlier");
        return;
    }
    tutorial->number = wanted;
    tutorial->first_step = 0;
    tutorial->goes_on = tutor->app->is_quitting = true;
}

/* To the start of this step if something has happened in it, or else of the one before. */
static void step_back(Tutor *tutor)
{
    const GuideView *state = &tutor->state;
    const Step *step = &tutor->tutorial->lesson->steps.items[state->step];
    bool has_begun = state->has_objection || state->answer.count ||
                     (state->state >= STEP_PASSED && step->tasks.count);
    change_lesson(tutor, 0);
    tutor->tutorial->first_step = state->step - (!has_begun && state->step);
}

static bool act(Panel *side_panel, Action action)
{
    Tutor *tutor = (Tutor *)side_panel;
    App *app = tutor->app;
    switch (action) {
    case ACTION_STEP:
        if (tutor->tutorial->lesson && tutor->state.state == STEP_ASKING &&
            !guide_is_busy(tutor->guide, &tutor->state))
            app_ask(app, (Prompt){"Your answer: ", .owner = tutor, .submit = submit_answer}, NULL);
        else
            request(tutor, GUIDE_NEXT, NULL);
        break;
    case ACTION_STEP_BACK:
        step_back(tutor);
        break;
    case ACTION_PAUSE:
        request(tutor, GUIDE_PAUSE, NULL);
        break;
    case ACTION_HINT:
        request(tutor, GUIDE_HINT, NULL);
        break;
    case ACTION_APPLY:
    case ACTION_SNAPSHOT:
        request(tutor, action == ACTION_APPLY ? GUIDE_APPLY : GUIDE_SNAPSHOT, NULL);
        break;
    case ACTION_SQL:
        ask_for_sql(tutor);
        break;
    case ACTION_PANEL:
        app_open(app, pager_create(app, title_of(tutor).text, panel_text(tutor, true)));
        break;
    case ACTION_NEXT_LESSON:
    case ACTION_PREVIOUS_LESSON:
    case ACTION_RESET_LESSON:
        change_lesson(tutor, (action == ACTION_NEXT_LESSON) - (action == ACTION_PREVIOUS_LESSON));
        break;
    default:
        return false;
    }
    return true;
}

bool tutor_run(ViewerOptions options, Tutorial *tutorial, Error *error)
{
    Tutor tutor = {{tutorial->lesson ? IN_LESSON : IN_DEMO, start, draw, act, stop}, tutorial};
    options.source =
        is_incident(tutorial) ? lab_subscription(tutorial->lab) : lab_source(tutorial->lab);
    options.source.follow = options.follows = true;
    options.source.snapshot = tutorial->lesson && tutorial->lesson->starts_with_snapshot;
    options.verify.target = is_incident(tutorial) ? NULL : lab_replica(tutorial->lab);
    options.side_panel = &tutor.side_panel;
    tutorial->goes_on = false;
    Source *source = source_open(&options.source, NULL, error);
    return source && viewer_run(&options, source, error);
}
