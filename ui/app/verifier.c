#include "ui/app/verifier.h"

#include "diagnose/verify/encoding.h"
#include "diagnose/verify/output.h"

enum {
    ROWS_OF_TABLE = 1000,
    LISTED_BYTES = 16 << 20
};

typedef struct Collector {
    Verified *verified;
    size_t table; /* its place among the items */
    size_t bytes;
    Buffer scratch;
} Collector;

static bool list_row(void *argument, const TablePair *pair, const RowComparison *row)
{
    Collector *collector = argument;
    Verified *verified = collector->verified;
    buffer_clear(&collector->scratch);
    encode_comparison(&collector->scratch, pair, row);
    Slice copy = arena_copy(&verified->arena, buffer_slice(&collector->scratch));
    collector->bytes += copy.length + 3 * pair->column_count * sizeof(Value);
    ARRAY_PUSH(verified->items,
               (VerifiedItem){pair, true, decode_comparison(&verified->arena, &copy, pair)});
    size_t listed = ++verified->items.items[collector->table].row_count;
    return listed < ROWS_OF_TABLE && collector->bytes < LISTED_BYTES;
}

static bool list_items(Verified *verified, Error *error)
{
    static const Agreement order[] = {AGREEMENT_REFUTED, AGREEMENT_UNKNOWN, AGREEMENT_PROVEN};
    const Plan *plan = &verified->verification.plan;
    for (size_t rank = 0; rank < COUNT_OF(order); rank++)
        for (size_t i = 0; i < plan->pairs.count; i++)
            if (outcome_agreement(&plan->pairs.items[i].outcome) == order[rank])
                ARRAY_PUSH(verified->items, (VerifiedItem){&plan->pairs.items[i]});
    Collector collector = {verified};
    bool sound = true;
    for (; sound && collector.table < plan->pairs.count; collector.table++) {
        VerifiedItem *table = &verified->items.items[collector.table];
        table->first_row = verified->items.count;
        sound = verification_visit(&verified->verification, table->pair, ROW_ANY, list_row,
                                   &collector, error);
    }
    buffer_free(&collector.scratch);
    return sound;
}

static void note_activity(Observer *observer, const char *activity)
{
    Verifier *verifier = CONTAINER_OF(observer, Verifier, task.observer);
    pthread_mutex_lock(&verifier->lock);
    replace_string(&verifier->activity, xstrdup(activity));
    pthread_mutex_unlock(&verifier->lock);
}

static bool verify(ViewTask *task)
{
    Verifier *verifier = (Verifier *)task;
    Verified *fresh = &verifier->fresh;
    task->observer.waiting = note_activity;
    bool done =
        verify_run(&verifier->options, &task->observer, &fresh->verification, &task->error) &&
        list_items(fresh, &task->error);
    verification_drop_rows(&fresh->verification);
    if (done) {
        verification_add_remarks(&fresh->verification, &fresh->remarks);
    } else {
        fresh->items.count = 0;
        report_add_error(&fresh->remarks, &task->error);
    }
    fresh->time = timestamp_now();
    return done;
}

static void verified_free(Verified *verified)
{
    verification_free(&verified->verification);
    free(verified->items.items);
    arena_free(&verified->arena);
    report_free(&verified->remarks);
    *verified = (Verified){0};
}

Verifier *verifier_create(void)
{
    Verifier *verifier = xcalloc(1, sizeof *verifier);
    pthread_mutex_init(&verifier->lock, NULL);
    return verifier;
}

void verifier_stop(Verifier *verifier)
{
    task_cancel(&verifier->task);
    verified_free(&verifier->fresh);
}

void verifier_free(Verifier *verifier)
{
    if (!verifier)
        return;
    verifier_stop(verifier);
    verified_free(&verifier->result);
    pthread_mutex_destroy(&verifier->lock);
    free(verifier->activity);
    free(verifier);
}

void verifier_start(Verifier *verifier, const VerifyOptions *options, Wakeup *done)
{
    if (verifier->task.thread)
        return;
    verifier->options = *options;
    verifier->source = *options->source;
    verifier->options.source = &verifier->source;
    replace_string(&verifier->activity, xstrdup("connecting"));
    task_start(&verifier->task, verify, done);
}

bool verifier_collect(Verifier *verifier)
{
    if (!task_collect(&verifier->task))
        return false;
    verified_free(&verifier->result);
    verifier->result = verifier->fresh;
    verifier->fresh = (Verified){0};
    verifier->results++;
    return true;
}

char *verifier_activity(Verifier *verifier)
{
    pthread_mutex_lock(&verifier->lock);
    char *activity = verifier->task.thread ? xstrdup(verifier->activity) : NULL;
    pthread_mutex_unlock(&verifier->lock);
    return activity;
}
