#include "learn/guide.h"

#include "base/thread.h"
#include "base/timestamp.h"
#include "learn/shop.h"

#include <pthread.h>

enum {
    TRADE_INTERVAL_MS = 1200,
    POLL_INTERVAL_MS = 250
};

typedef struct Order {
    GuideRequest request;
    char *text;
} Order;

struct Guide {
    Thread *thread;
    Wakeup asked;
    Wakeup *news;
    uint64_t requests_made; /* the screen's alone */

    pthread_mutex_t lock; /* for these three */
    ARRAY(Order) orders;
    GuideView view;
    bool view_is_new;

    /* The rest is the thread's alone. */
    Lab *lab;
    Player player; /* without a lesson in the demo */
    Report answer;
    uint64_t requests_done;
    uint64_t trades;
    int64_t next_trade;
    char *story;
    bool is_paused;
};

static void trade(Guide *guide)
{
    const char *story = NULL;
    Error error = {0};
    guide->next_trade = clock_ms() + TRADE_INTERVAL_MS;
    if (lab_engine(guide->lab) == ENGINE_SQLITE && lab_in_transaction(guide->lab, SEAT_SOURCE))
        replace_string(&guide->story, xstrdup("waiting for your COMMIT or ROLLBACK"));
    else if (shop_trade(guide->lab, guide->trades++, &story, &error))
        replace_string(&guide->story, xstrdup(story));
    else
        replace_string(&guide->story, xformat("a transaction failed: %s", error.message));
    error_clear(&error);
}

static void answer(Guide *guide, const Task *task)
{
    Error error = {0};
    task_describe(task, &guide->answer);
    size_t described = guide->answer.count;
    if (!lab_perform(guide->lab, task, &guide->answer, &error))
        report_add_error(&guide->answer, &error);
    else if (guide->answer.count == described)
        report_add(&guide->answer, TONE_NOTE, "done");
    error_clear(&error);
}

static Seat seat_of(const Guide *guide)
{
    return guide->player.lesson ? player_seat(&guide->player) : SEAT_SOURCE;
}

static void carry_out(Guide *guide, const Order *order, Wakeup *cancel)
{
    report_free(&guide->answer);
    switch (order->request) {
    case GUIDE_NEXT:
        guide->is_paused = true;
        if (guide->player.lesson)
            player_next(&guide->player, cancel);
        else
            trade(guide);
        break;
    case GUIDE_HINT:
        player_hint(&guide->player);
        break;
    case GUIDE_ANSWER:
        player_answer(&guide->player, (size_t)(order->text[0] - 'a'), cancel);
        break;
    case GUIDE_SUBSCRIBER_SQL:
        answer(guide, &(Task){TASK_SQL, SEAT_SUBSCRIBER, order->text});
        break;
    case GUIDE_PAUSE:
        guide->is_paused = !guide->is_paused;
        break;
    case GUIDE_SQL:
        answer(guide, &(Task){TASK_SQL, seat_of(guide), order->text});
        break;
    case GUIDE_APPLY:
    case GUIDE_SNAPSHOT:
        answer(guide, &(Task){order->request == GUIDE_APPLY ? TASK_APPLY : TASK_SNAPSHOT});
        break;
    }
    guide->requests_done++;
}

static bool take_order(Guide *guide, Order *order)
{
    pthread_mutex_lock(&guide->lock);
    bool found = guide->orders.count;
    if (found) {
        *order = guide->orders.items[0];
        memmove(guide->orders.items, guide->orders.items + 1,
                --guide->orders.count * sizeof *order);
    }
    pthread_mutex_unlock(&guide->lock);
    return found;
}

static void publish(Guide *guide)
{
    const Player *player = &guide->player;
    GuideView view = {.step = player->index,
                      .state = player->state,
                      .shows_solution = player->lesson &&
                                        player->hints_shown >
                                            player->lesson->steps.items[player->index].hints.count,
                      .has_objection = player->objection,
                      .is_finished = player->lesson && player_is_finished(player),
                      .is_paused = guide->is_paused,
                      .seat = seat_of(guide),
                      .requests_done = guide->requests_done};
    if (player->lesson) {
        player_recap(player, &view.recap);
        player_describe(player, &view.text);
    } else if (guide->story) {
        report_add(&view.text, TONE_TEXT, "%s", guide->story);
    }
    report_add_all(&view.answer, &guide->answer);
    pthread_mutex_lock(&guide->lock);
    guide_view_free(&guide->view);
    guide->view = view;
    guide->view_is_new = true;
    pthread_mutex_unlock(&guide->lock);
    wakeup_raise(guide->news);
}

static int time_to_sleep(const Guide *guide)
{
    if (guide->player.state == STEP_WAITING)
        return POLL_INTERVAL_MS;
    return guide->player.lesson || guide->is_paused ? -1
                                                    : (int)MAX(guide->next_trade - clock_ms(), 0);
}

static void work(void *argument, Wakeup *cancel)
{
    Guide *guide = argument;
    lab_set_cancel(guide->lab, cancel);
    if (guide->player.lesson)
        guide->player = player_start(guide->player.lesson, guide->lab, guide->player.index, cancel);
    while (!wakeup_is_raised(cancel)) {
        wakeup_lower(&guide->asked);
        for (Order order; !wakeup_is_raised(cancel) && take_order(guide, &order); free(order.text))
            carry_out(guide, &order, cancel);
        if (guide->player.lesson)
            player_poll(&guide->player);
        else if (!guide->is_paused && clock_ms() >= guide->next_trade)
            trade(guide);
        publish(guide);
        wakeup_wait(&guide->asked, cancel, time_to_sleep(guide));
    }
    lab_set_cancel(guide->lab, NULL);
}

Guide *guide_start(Lab *lab, const Lesson *lesson, size_t first_step, Wakeup *news)
{
    Guide *guide = xcalloc(1, sizeof *guide);
    guide->lab = lab;
    guide->news = news;
    /* Getting to the first step counts as one. */
    guide->requests_made = guide->requests_done = 1;
    guide->trades = SHOP_OPENING;
    guide->next_trade = clock_ms() + TRADE_INTERVAL_MS;
    guide->player = (Player){lesson, lab, first_step};
    wakeup_init(&guide->asked);
    pthread_mutex_init(&guide->lock, NULL);
    guide->thread = thread_start(work, guide, NULL);
    return guide;
}

void guide_stop(Guide *guide)
{
    thread_finish(guide->thread);
    for (size_t i = 0; i < guide->orders.count; i++)
        free(guide->orders.items[i].text);
    free(guide->orders.items);
    guide_view_free(&guide->view);
    player_free(&guide->player);
    report_free(&guide->answer);
    free(guide->story);
    wakeup_destroy(&guide->asked);
    pthread_mutex_destroy(&guide->lock);
    free(guide);
}

void guide_ask(Guide *guide, GuideRequest request, const char *text)
{
    guide->requests_made++;
    pthread_mutex_lock(&guide->lock);
    ARRAY_PUSH(guide->orders, (Order){request, xstrdup(text)});
    pthread_mutex_unlock(&guide->lock);
    wakeup_raise(&guide->asked);
}

bool guide_take_view(Guide *guide, GuideView *view)
{
    pthread_mutex_lock(&guide->lock);
    bool is_new = guide->view_is_new;
    if (is_new) {
        guide_view_free(view);
        *view = guide->view;
        guide->view = (GuideView){0};
        guide->view_is_new = false;
    }
    pthread_mutex_unlock(&guide->lock);
    return is_new;
}

bool guide_is_busy(const Guide *guide, const GuideView *view)
{
    return view->requests_done < guide->requests_made;
}

void guide_view_free(GuideView *view)
{
    report_free(&view->recap);
    report_free(&view->text);
    report_free(&view->answer);
    *view = (GuideView){0};
}
