#include "diagnose/verify/verify.h"

#include "diagnose/verify/address.h"
#include "diagnose/verify/compare.h"
#include "diagnose/verify/encoding.h"
#include "diagnose/verify/postgres/postgres.h"
#include "pg/slots.h"
#include "source/kinds.h"
#include "source/slot/slot.h"

#include <unistd.h>

/* All that a run holds open. */
typedef struct Run {
    const VerifyOptions *options;
    Observer *observer;
    Verification *result;
    Error *error;
    SourceOptions source_options;
    Source *source; /* until the lag has it; NULL where there is no stream */
    char *database; /* the slot's, where the options name none */
    Address addresses[ENDS];
    Consumer consumer;
    Comparer comparer;
} Run;

static void add_note(Run *run, const char *text)
{
    string_list_add(&run->result->plan.notes, xstrdup(text));
}

static bool locate_target(Run *run)
{
    const char *target = run->options->target;
    Address *address = &run->addresses[END_TARGET];
    if (!target) {
        address->connection = run->options->source->subscriber;
        return true;
    }
    if (access(target, F_OK) == 0) {
        address->path = target;
        return true;
    }
    address->connection.database = target;
    if (strchr(target, '=') || strstr(target, "://"))
        return true;
    error_set(run->error, ERROR_FAILED, "file \"%s\" does not exist", target);
    error_hint(run->error,
               "Name a PostgreSQL target with a connection string, as in \"dbname=%s\".", target);
    return false;
}

/* A slot that has lost its WAL holds nothing that could still arrive. */
static bool slot_is_readable(Run *run, bool *is_readable)
{
    const SourceOptions *options = &run->source_options;
    Connection *connection = slot_source_connect(options, run->observer->cancel, run->error);
    if (!connection)
        return false;
    SlotList list = {0};
    bool listed = slot_list_fetch(connection, false, &list, run->error);
    const SlotInfo *slot = slot_list_find(&list, options->slot);
    *is_readable = slot ? !slot_is_lost(slot) : !options->subscription;
    run->database = xstrdup(PQdb(connection->handle));
    if (listed && !*is_readable)
        string_list_add(&run->result->plan.notes,
                        xformat("Slot \"%s\" %s, so no change can arrive through it.",
                                options->slot, slot ? "is invalidated" : "does not exist"));
    slot_list_free(&list);
    connection_close(connection);
    return listed;
}

static bool open_stream(Run *run)
{
    const SourceOptions *options = &run->source_options;
    const SourceKind *kind = source_kind_of(options, run->error);
    if (!kind)
        return false;
    if (!kind->has_tables)
        return FAIL(run->error, "cannot verify %s, because it has no tables", kind->noun);
    /* A temporary slot shows what is written meanwhile. A watched file is only looked at again. */
    bool has_stream = kind->is_server ? options->temporary : !kind->starts_now;
    if (options->slot && !slot_is_readable(run, &has_stream))
        return false;
    if (has_stream)
        run->source = source_open(options, run->observer->cancel, run->error);
    return !run->error->message;
}

static bool open_end(Run *run, End end)
{
    Readers *readers = &run->comparer.readers;
    const Address *address = &run->addresses[end];
    size_t count = address->path ? 1 : MAX(run->options->jobs, 1);
    readers->endpoints[end] = xcalloc(count, sizeof(Endpoint *));
    for (; readers->counts[end] < count; readers->counts[end]++) {
        Endpoint *endpoint = endpoint_open(address, run->observer->cancel, run->error);
        if (!endpoint)
            return false;
        readers->endpoints[end][readers->counts[end]] = endpoint;
    }
    return true;
}

static bool open_ends(Run *run)
{
    Address *source = &run->addresses[END_SOURCE];
    *source = (Address){run->source_options.path, run->source_options.connection, run->database};
    if (!open_end(run, END_SOURCE))
        return false;
    if (open_end(run, END_TARGET))
        return true;
    if (run->options->target && run->error->kind != ERROR_CANCELLED)
        replace_string(&run->error->message, xformat("target: %s", run->error->message));
    /* A prompt would ask for the source's. */
    if (run->error->kind == ERROR_NEEDS_PASSWORD) {
        run->error->kind = ERROR_FAILED;
        error_hint(run->error,
                   "Put the target's password in ~/.pgpass, or in its connection string.");
    }
    return false;
}

static bool make_plan(Run *run)
{
    Readers *readers = &run->comparer.readers;
    Endpoint *const ends[ENDS] = {readers->endpoints[END_SOURCE][0],
                                  readers->endpoints[END_TARGET][0]};
    run->consumer.target = ends[END_TARGET];
    if (!consumer_identify(&run->consumer, &run->source_options, run->source, run->error))
        return false;
    run->result->target_engine = ends[END_TARGET]->engine;
    run->result->is_subscriber = run->consumer.subscription;
    bool is_published = run->consumer.subscription && ends[END_SOURCE]->engine == ENGINE_POSTGRES;
    const char *zone = is_published ? ((PostgresEndpoint *)ends[END_SOURCE])->zone : NULL;
    readers->converter = converter_create(&run->addresses[END_TARGET], zone, run->observer->cancel);
    readers->suspension = run->source_options.suspension;
    readers->workspace = run->result->workspace =
        workspace_create(run->observer->cancel, run->error);
    return readers->workspace && plan_make(&run->result->plan, run->options, run->source, ends,
                                           &run->consumer, run->error);
}

static bool follow_stream(Run *run)
{
    Comparer *comparer = &run->comparer;
    Plan *plan = comparer->plan;
    if (!run->source)
        return true;
    comparer->changes =
        changes_create(plan->pairs.items, plan->pairs.count, comparer->readers.converter,
                       run->observer->cancel, run->error);
    if (!comparer->changes)
        return false;
    LagSetup setup = {
        run->source,    run->options->stream, comparer->readers.endpoints[END_SOURCE][0],
        &run->consumer, comparer->changes,    run->observer};
    run->source = NULL;
    comparer->lag = lag_start(&setup, run->error);
    if (!comparer->lag && run->error->kind != ERROR_CANCELLED)
        error_hint(run->error, "Name the source with no slot, and the target with --target, to "
                               "compare without the stream.");
    return comparer->lag != NULL;
}

/* apply makes a table, or adds a column, when it comes to the table's next change. */
static bool excuse_late_schema(Run *run)
{
    const Plan *plan = &run->result->plan;
    for (size_t i = 0; run->consumer.is_replica && run->consumer.is_exact && i < plan->pairs.count;
         i++) {
        TablePair *pair = &plan->pairs.items[i];
        StringList *findings = &pair->outcome.findings;
        if (!findings->count || !pair_is_comparable(pair) ||
            outcome_count_differences(&pair->outcome))
            continue;
        if (!lag_catch_up(run->comparer.lag, run->error))
            return false;
        bool is_unused = pair->ends[END_TARGET]->is_absent && run->consumer.lacks_start;
        if (!is_unused && !changes_of_table(run->comparer.changes, pair).count)
            continue;
        for (size_t j = 0; j < findings->count; j++)
            pair_note(pair, "%s yet, which apply sees to with the table's next change",
                      findings->items[j]);
        string_list_free(findings);
    }
    return true;
}

/* What the answer does not prove. */
static void add_reservations(Run *run)
{
    const Plan *plan = &run->result->plan;
    bool has_differences = false;
    bool lacks_stream = false;
    for (size_t i = 0; i < plan->pairs.count; i++) {
        const TablePair *pair = &plan->pairs.items[i];
        has_differences |= pair->is_streamed && outcome_count_differences(&pair->outcome);
        lacks_stream |=
            !pair->is_streamed && pair_is_comparable(pair) && !pair->outcome.findings.count;
    }
    if (lacks_stream)
        add_note(run, "With no stream to read, rows that differed were read again until none had "
                      "arrived for 2 s. "
                      "That cannot tell damage from a consumer that has stopped, and a row that "
                      "was written during the scan may have been passed over.");
    if (has_differences && !run->consumer.is_exact)
        add_note(run, "The target does not record its position, so rows that differed were read "
                      "again until none had arrived for 2 s. "
                      "Changes that are stuck in a queue after the source has let go of them look "
                      "like damage.");
    Lag *lag = run->comparer.lag;
    if (lag && run->consumer.subscription && verification_totals(run->result).behind &&
        !lag_consumer_is_connected(lag))
        add_note(run, "The subscription is not running, so the rows that are behind stay so. "
                      "\"cdcscope doctor\" says why.");
    if (run->consumer.lacks_start && verification_totals(run->result).differences[ROW_MISSING])
        add_note(run, "The replica was made without --snapshot, so it lacks the rows that have not "
                      "changed since.");
}

static void close_run(Run *run)
{
    Comparer *comparer = &run->comparer;
    lag_stop(comparer->lag);
    source_close(run->source);
    changes_free(comparer->changes);
    converter_free(comparer->readers.converter);
    for (End end = 0; end < ENDS; end++) {
        for (size_t i = 0; i < comparer->readers.counts[end]; i++)
            endpoint_close(comparer->readers.endpoints[end][i]);
        free(comparer->readers.endpoints[end]);
    }
    consumer_free(&run->consumer);
    free(run->database);
}

bool verify_run(const VerifyOptions *options, Observer *observer, Verification *verification,
                Error *error)
{
    Run run = {options,
               observer,
               verification,
               error,
               *options->source,
               .comparer = {.options = options, .plan = &verification->plan, .observer = observer}};
    SourceOptions *source = &run.source_options;
    source->follow = true;
    source->snapshot = source->with_consumed = false;
    bool done =
        (!source->direct ||
         FAIL(error,
              "cannot verify with --direct, because the stream must be followed meanwhile")) &&
        locate_target(&run) && open_stream(&run) && open_ends(&run) && make_plan(&run) &&
        follow_stream(&run) && compare_tables(&run.comparer, error) && excuse_late_schema(&run);
    if (done)
        add_reservations(&run);
    verification->marks = run.comparer.marks;
    close_run(&run);
    return done;
}

void verification_drop_rows(Verification *verification)
{
    workspace_free(verification->workspace);
    verification->workspace = NULL;
}

void verification_free(Verification *verification)
{
    verification_drop_rows(verification);
    plan_free(&verification->plan);
    *verification = (Verification){0};
}

Outcome verification_totals(const Verification *verification)
{
    Outcome totals = {0};
    for (size_t i = 0; i < verification->plan.pairs.count; i++) {
        const Outcome *outcome = &verification->plan.pairs.items[i].outcome;
        totals.rows += outcome->error.message ? 0 : outcome->rows;
        totals.behind += outcome->behind;
        totals.unsettled += outcome->unsettled;
        for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
            totals.differences[kind] += outcome->differences[kind];
    }
    return totals;
}

Agreement verification_agreement(const Verification *verification)
{
    Agreement agreement = AGREEMENT_PROVEN;
    for (size_t i = 0; i < verification->plan.pairs.count; i++) {
        const Outcome *outcome = &verification->plan.pairs.items[i].outcome;
        if (outcome->error.message)
            return AGREEMENT_UNKNOWN;
        agreement = MAX(agreement, outcome_agreement(outcome));
    }
    return agreement;
}

bool verification_visit(Verification *verification, const TablePair *pair, RowState kind,
                        RowVisitor *visit, void *argument, Error *error)
{
    sqlite3_stmt *entries = workspace_differences(verification->workspace, pair, kind, error);
    Arena arena = {0};
    bool goes_on = true;
    for (KeyedEntry entry; goes_on && workspace_next(entries, &entry); arena_reset(&arena)) {
        RowComparison row = decode_comparison(&arena, &entry.data, pair);
        goes_on = visit(argument, pair, &row);
    }
    arena_free(&arena);
    return database_finish(entries, error);
}
