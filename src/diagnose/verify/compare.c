#include "diagnose/verify/compare.h"

#include "diagnose/verify/review.h"
#include "diagnose/verify/scan.h"

enum {
    FIRST_PAUSE_MS = 25,
    LONGEST_PAUSE_MS = 400,
    /* With no exact position, a difference counts once nothing has arrived for this long. */
    QUIET_MS = 2000,
    AWAIT_MS = 3000,
    RESTLESS_MS = 6000,
    LONGEST_MS = 30000,
    FEWEST_LOOKS = 3
};

typedef struct Work {
    Readers readers;
    Comparer *comparer;
    Error *error;
    Review *reviews;
    uint64_t *guesses; /* of each table's rows */
    Reviewer reviewer;

    /* For the progress. */
    const TablePair *current;
    const Scan *scan; /* NULL once all are scanned */
    int64_t started;
    uint64_t rows_done;
    uint64_t rows_left; /* with the current table's */
} Work;

static void show(const Work *work, char *text)
{
    Observer *observer = work->comparer->observer;
    if (observer->waiting)
        observer->waiting(observer, text);
    free(text);
}

static char *describe_scan(const Work *work, const char *table, double share)
{
    if (work->scan->is_fetching)
        return xformat("%s: reading the rows that may differ, %.0f%%", table, 100 * share);
    double read = share * (double)work->guesses[work->current->number];
    double done = (double)work->rows_done + read;
    double left = (double)work->rows_left - read;
    double rate = 1000 * done / (double)MAX(clock_ms() - work->started, 1);
    if (rate < 1)
        return xformat("%s: starting", table);
    return xformat("%s: %.0f%% of all rows, %s a second, about %s left", table,
                   100 * done / (done + left), label_count((uint64_t)rate).text,
                   label_duration((int64_t)(left / rate) + 1).text);
}

static void show_progress(Readers *readers, double share)
{
    const Work *work = (Work *)readers;
    char *table = pair_name(work->current);
    if (work->scan)
        show(work, describe_scan(work, table, share));
    else
        show(work, xformat("%s: reading %s again", table,
                           label_plural(
                               (uint64_t)work->reviews[work->current->number].suspects.count, "row")
                               .text));
    free(table);
}

static void show_judging(const Reviewer *reviewer, double share)
{
    const Work *work = CONTAINER_OF(reviewer, Work, reviewer);
    char *table = pair_name(work->current);
    show(work, xformat("%s: matching the rows that were read, %.0f%%", table, 100 * share));
    free(table);
}

/* What goes wrong with one table does not end the others. */
static bool blame_table(Work *work, Review *review)
{
    if (work->error->kind == ERROR_CANCELLED || work->error->kind == ERROR_TRANSIENT)
        return false;
    pair_fail(review->pair, work->error);
    review->rows = review->suspects = (EntrySpan){0};
    return true;
}

static bool mark(Work *work, Review *review)
{
    Comparer *comparer = work->comparer;
    work->current = review->pair;
    if (comparer->lag && !lag_mark(comparer->lag, &comparer->marks, work->error))
        return false;
    review->marks = review->pair->is_streamed ? comparer->marks : (Marks){0};
    return true;
}

static bool guess_rows(Work *work, Review *review)
{
    Extent extents[ENDS] = {0};
    bool measured = scan_measure(&work->readers, review->pair, extents, work->error);
    work->guesses[review->pair->number] = extents[END_SOURCE].rows;
    work->rows_left += extents[END_SOURCE].rows;
    extents_free(extents);
    return measured || blame_table(work, review);
}

static bool suspect_only_row(Work *work, Review *review)
{
    const VerifyOptions *options = work->comparer->options;
    const TablePair *pair = review->pair;
    Arena arena = {0};
    SourceRow row = {arena_alloc(&arena, pair->column_count * sizeof(Value))};
    bool sound = true;
    for (size_t i = 0; sound && i < pair->key_count; i++) {
        Slice name = pair_column(pair, END_SOURCE, pair->key[i])->name;
        size_t place = relation_find_column(options->row_relation, name, 0);
        if (place != SIZE_MAX)
            row.values[pair->key[i]] =
                stream_value(&arena, pair, pair->key[i], options->row[place]);
        if (!value_is_known(row.values[pair->key[i]]))
            sound = FAIL(work->error, "the change does not say which row it is for");
    }
    sound = sound && converter_read(work->readers.converter, pair, &arena, &row, 1, work->error) &&
            review_add_suspect(&work->reviewer, review, row, true, work->error);
    arena_free(&arena);
    return sound;
}

static bool scan_pair(Work *work, Review *review)
{
    const VerifyOptions *options = work->comparer->options;
    TablePair *pair = review->pair;
    if (!mark(work, review))
        return false;
    review->began_at = review->marks.source;
    if (options->row)
        return suspect_only_row(work, review) || blame_table(work, review);
    uint64_t guess = work->guesses[pair->number];
    Scan scan = {.wants_all = options->kept_equal > 0};
    work->scan = &scan;
    bool scanned = scan_table(&work->readers, pair, &scan, work->error);
    work->scan = NULL;
    work->rows_done += pair->outcome.rows;
    work->rows_left -= guess;
    review->rows = scan.rows;
    review->is_piecewise = scan.is_piecewise;
    review->has_all = scan.has_all;
    return scanned || blame_table(work, review);
}

static bool suspect_key(void *argument, SourceRow row, bool may_have_slipped, Error *error)
{
    Work *work = argument;
    return review_add_suspect(&work->reviewer, &work->reviews[work->current->number], row,
                              may_have_slipped, error);
}

/* A row that was written during the scan may have slipped between two of its statements. And one
 * that is equal at both ends may yet stop a pending change. */
static bool suspect_changed_keys(Work *work, Review *review)
{
    Position after = review->is_piecewise ? review->began_at : INT64_MAX;
    Position choosy_after = review->marks.reached ? review->marks.reached : INT64_MAX;
    return changes_visit_keys(work->comparer->changes, review->pair, after, choosy_after,
                              suspect_key, work, work->error);
}

static bool judge_pair(Work *work, Review *review)
{
    const Comparer *comparer = work->comparer;
    work->current = review->pair;
    review->marks.reached = review->pair->is_never_ahead ? comparer->marks.reached : 0;
    if (work->reviewer.is_first && review->pair->is_streamed && !comparer->options->row &&
        !suspect_changed_keys(work, review))
        return false;
    review->arrivals = review->restless = 0;
    if (!review->rows.count && !review->suspects.count)
        return true;
    show_judging(&work->reviewer, 0);
    return review_look(&work->reviewer, review, work->error);
}

static bool reread_pair(Work *work, Review *review)
{
    if (!review->suspects.count)
        return true;
    if (!mark(work, review))
        return false;
    return scan_suspects(&work->readers, review->pair, review->suspects, &review->rows,
                         work->error) ||
           blame_table(work, review);
}

static bool for_each_pair(Work *work, bool (*step)(Work *work, Review *review))
{
    for (size_t i = 0; i < work->comparer->plan->pairs.count; i++)
        if (pair_is_comparable(work->reviews[i].pair) && !step(work, &work->reviews[i]))
            return false;
    return true;
}

typedef struct Totals {
    uint64_t rows;
    uint64_t suspects;
    uint64_t arrivals;
    uint64_t restless;
    bool is_piecewise;
} Totals;

static Totals add_up(const Work *work)
{
    Totals sum = {0};
    for (size_t i = 0; i < work->comparer->plan->pairs.count; i++) {
        const Review *review = &work->reviews[i];
        sum.rows += (uint64_t)review->rows.count;
        sum.suspects += (uint64_t)review->suspects.count;
        sum.arrivals += review->arrivals;
        sum.restless += review->restless;
        sum.is_piecewise |= review->is_piecewise;
    }
    return sum;
}

/* The stream must be read up to now, so that it holds whatever the rows have been through. */
static bool judge_all(Work *work, bool may_await)
{
    Comparer *comparer = work->comparer;
    Totals before = add_up(work);
    bool has_backlog = comparer->marks.reached && comparer->marks.applied < comparer->marks.source;
    if (!before.rows && !before.suspects && !before.is_piecewise && !has_backlog)
        return true;
    Position applied = comparer->marks.applied;
    if (comparer->lag && !(lag_catch_up(comparer->lag, work->error) &&
                           lag_mark(comparer->lag, &comparer->marks, work->error)))
        return false;
    bool is_running = comparer->lag && (comparer->marks.applied > applied ||
                                        lag_consumer_is_connected(comparer->lag));
    work->reviewer.awaits_consumer = may_await && is_running;
    work->reviewer.applied = comparer->marks.applied;
    return for_each_pair(work, judge_pair) &&
           workspace_forget_rows(work->readers.workspace, work->error);
}

static bool settle(Work *work, bool *is_quiet)
{
    Wakeup *cancel = work->comparer->observer->cancel;
    int64_t start = clock_ms();
    int64_t last_arrival = start;
    work->reviewer.is_first = true;
    if (!judge_all(work, true))
        return false;
    work->reviewer.is_first = false;
    Totals state = add_up(work);
    int pause_ms = FIRST_PAUSE_MS;
    for (int looks = 1; state.suspects; looks++) {
        wakeup_wait(cancel, NULL, pause_ms);
        pause_ms = MIN(pause_ms * 3 / 2, LONGEST_PAUSE_MS);
        int64_t now = clock_ms();
        if (wakeup_is_raised(cancel))
            return error_cancelled(work->error);
        if (!for_each_pair(work, reread_pair) || !judge_all(work, now - start < AWAIT_MS))
            return false;
        state = add_up(work);
        if (state.arrivals)
            last_arrival = clock_ms();
        *is_quiet = now - last_arrival >= QUIET_MS;
        bool may_decide_more =
            state.restless && (now - start < RESTLESS_MS || looks < FEWEST_LOOKS);
        if (!may_decide_more && (*is_quiet || now - start > LONGEST_MS))
            break;
    }
    return true;
}

bool compare_tables(Comparer *comparer, Error *error)
{
    size_t count = comparer->plan->pairs.count;
    Work work = {comparer->readers,
                 comparer,
                 error,
                 xcalloc(count, sizeof(Review)),
                 xcalloc(count, sizeof(uint64_t)),
                 {comparer->options, comparer->readers.workspace, comparer->changes},
                 .started = clock_ms()};
    work.readers.show_progress = show_progress;
    work.reviewer.show_progress = show_judging;
    for (size_t i = 0; i < count; i++)
        work.reviews[i].pair = &comparer->plan->pairs.items[i];
    bool is_quiet = false;
    bool sound = for_each_pair(&work, guess_rows) && for_each_pair(&work, scan_pair) &&
                 settle(&work, &is_quiet);
    for (size_t i = 0; sound && i < count; i++)
        sound = !work.reviews[i].suspects.count ||
                review_finish(&work.reviewer, &work.reviews[i], is_quiet, error);
    free(work.reviews);
    free(work.guesses);
    return sound;
}
