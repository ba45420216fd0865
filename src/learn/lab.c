#include "learn/lab.h"

#include "admin/advance.h"
#include "admin/track.h"
#include "base/sql_text.h"
#include "base/text.h"
#include "diagnose/verify/output.h"
#include "export/dump.h"
#include "learn/sandbox.h"
#include "learn/server.h"
#include "learn/session.h"
#include "replica/apply.h"
#include "source/kinds.h"

#include <unistd.h>

#define SOURCE_NAME "shop"

struct Lab {
    Engine engine;
    Sandbox *sandbox;
    char *source_path;
    char *sink_path;
    char *replica_path;
    char *client_command;
    Session *sessions[SEAT_COUNT];
    bool is_capturing;
    size_t table_count; /* of PostgreSQL, when the capture started */
    Observer observer;
};

static const char sink_tables[] =
    "CREATE TEMP TABLE stream (event TEXT);"
    "CREATE TEMP VIEW pending AS SELECT rowid AS n, json_extract(event, '$.xid') AS xid,"
    " json_extract(event, '$.op') AS op, json_extract(event, '$.table') AS table_name,"
    " json_extract(event, '$.before') AS before, json_extract(event, '$.after') AS after"
    " FROM stream WHERE json_extract(event, '$.type') = 'change'";

static ConnectionOptions connection_to(const Lab *lab, const char *database)
{
    return (ConnectionOptions){database, lab->sandbox->socket_directory, SERVER_PORT, SERVER_USER};
}

Engine lab_engine(const Lab *lab)
{
    return lab->engine;
}

SourceOptions lab_source(const Lab *lab)
{
    return lab->engine == ENGINE_SQLITE
               ? (SourceOptions){.path = lab->source_path}
               : (SourceOptions){.connection = connection_to(lab, SOURCE_NAME),
                                 .slot = SOURCE_NAME,
                                 .publications = SOURCE_NAME};
}

SourceOptions lab_subscription(const Lab *lab)
{
    SourceOptions options = lab_source(lab);
    options.subscription = SOURCE_NAME;
    options.subscriber = connection_to(lab, "subscriber");
    return options;
}

const char *lab_replica(const Lab *lab)
{
    return lab->replica_path;
}

const char *lab_client_command(const Lab *lab)
{
    return lab->client_command;
}

static bool run_in(Session *session, const char *sql, Rows *rows, Error *error)
{
    Rows ignored = {0};
    bool done = session->run(session, sql, rows ? rows : &ignored, error);
    rows_free(&ignored);
    return done;
}

static Session *open_database(const Lab *lab, const char *name, Error *error)
{
    ConnectionOptions options = connection_to(lab, name);
    return session_open_postgres(&options, error);
}

static bool create_database(const Lab *lab, const char *name, Error *error)
{
    Session *admin = open_database(lab, "postgres", error);
    if (!admin)
        return false;
    bool created = run_in(admin, label_format("CREATE DATABASE %s", name).text, NULL, error);
    admin->close(admin);
    return created;
}

static Session *open_seat(Lab *lab, Seat seat, Error *error)
{
    if (seat == SEAT_SUBSCRIBER)
        return create_database(lab, "subscriber", error) ? open_database(lab, "subscriber", error)
                                                         : NULL;
    if (seat == SEAT_REPLICA)
        return session_open_sqlite(lab->replica_path, error);
    if (seat != SEAT_SINK)
        return lab->engine == ENGINE_SQLITE ? session_open_sqlite(lab->source_path, error)
                                            : open_database(lab, SOURCE_NAME, error);
    Session *sink = session_open_sqlite(lab->sink_path, error);
    if (!sink || run_in(sink, sink_tables, NULL, error))
        return sink;
    sink->close(sink);
    return NULL;
}

static void close_seat(Lab *lab, Seat seat)
{
    if (lab->sessions[seat])
        lab->sessions[seat]->close(lab->sessions[seat]);
    lab->sessions[seat] = NULL;
}

static bool start_walk(Lab *lab, Walk *walk, Error *error)
{
    SourceOptions options = lab_source(lab);
    Source *source = source_open(&options, lab->observer.cancel, error);
    if (source)
        *walk = walk_start(source, (StreamOptions){0}, &lab->observer);
    return source;
}

/* The sink reads the stream as any consumer of "dump --format json" would. */
static bool deliver_stream(Lab *lab, Session *sink, Error *error)
{
    Walk walk;
    if (!start_walk(lab, &walk, error))
        return false;
    char *text = NULL;
    size_t length = 0;
    FILE *file = open_memstream(&text, &length);
    if (!file)
        out_of_memory();
    bool delivered =
        dump_text(&walk, &(DumpOptions){export_format_named("json"), .only = OFFSET_NONE}, file,
                  &(DumpCounts){0}, error);
    delivered = walk_finish(&walk, error) && delivered;
    fclose(file);
    Buffer sql = {0};
    buffer_add(&sql, "DELETE FROM stream;");
    for (Slice rest = {text, length}; rest.length;) {
        buffer_add(&sql, "INSERT INTO stream VALUES (");
        sqlite_add_literal(&sql, slice_split(&rest, '\n'));
        buffer_add(&sql, ");");
    }
    delivered = delivered && run_in(sink, buffer_string(&sql), NULL, error);
    buffer_free(&sql);
    free(text);
    return delivered;
}

bool lab_sql(Lab *lab, Seat seat, const char *sql, Rows *rows, Error *error)
{
    if (!lab->sessions[seat])
        lab->sessions[seat] = open_seat(lab, seat, error);
    Session *session = lab->sessions[seat];
    if (!session)
        return false;
    session->cancel = lab->observer.cancel;
    session->is_tracked = lab->is_capturing && seat <= SEAT_SECOND;
    return (seat != SEAT_SINK || !lab->is_capturing || deliver_stream(lab, session, error)) &&
           run_in(session, sql, rows, error);
}

bool lab_in_transaction(const Lab *lab, Seat seat)
{
    return lab->sessions[seat] && lab->sessions[seat]->in_transaction(lab->sessions[seat]);
}

static void discard_replica(Lab *lab)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    close_seat(lab, SEAT_REPLICA);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *path = xformat("%s%s", lab->replica_path, endings[i]);
        unlink(path);
        free(path);
    }
}

static bool apply(Lab *lab, bool afresh, Report *report, Error *error)
{
    if (afresh)
        discard_replica(lab);
    SourceOptions options = lab_source(lab);
    options.snapshot = afresh;
    ApplyOutcome outcome = {0};
    Source *source = source_open(&options, lab->observer.cancel, error);
    bool applied = source && apply_run(source, &(ApplyOptions){.target = lab->replica_path},
                                       &lab->observer, &outcome, error);
    source_close(source);
    if (applied)
        report_add(report, TONE_NOTE, "applied %s with %s",
                   label_plural(outcome.transactions, "transaction").text,
                   label_plural(outcome.changes, "change").text);
    return applied;
}

static bool aim_at_first(Lab *lab, AdvanceRequest *request, Error *error)
{
    Walk walk;
    if (!start_walk(lab, &walk, error))
        return false;
    if (walk_next_transaction(&walk))
        *request = (AdvanceRequest){TARGET_POSITION, walk.transaction.position};
    return walk_finish(&walk, error);
}

static bool advance(Lab *lab, bool all, Report *report, Error *error)
{
    SourceOptions options = lab_source(lab);
    AdvanceRequest request = {TARGET_ALL};
    AdvancePlan plan = {0};
    bool moved = (all || aim_at_first(lab, &request, error)) &&
                 advance_plan(&options, &request, NULL, &lab->observer, &plan, error) &&
                 (advance_plan_is_empty(&plan) || advance_execute(&plan, &lab->observer, error));
    if (moved) {
        char *outcome = advance_describe_outcome(&plan);
        report_add(report, TONE_NOTE, "%s", outcome);
        free(outcome);
    }
    advance_plan_free(&plan);
    return moved;
}

bool lab_verify(Lab *lab, Error *error)
{
    SourceOptions source = lab_subscription(lab);
    Verification verification = {0};
    bool agrees = verify_run(&(VerifyOptions){&source}, &lab->observer, &verification, error);
    Outcome totals = verification_totals(&verification);
    if (agrees && (verification_agreement(&verification) != AGREEMENT_PROVEN || totals.behind)) {
        char *rows = outcome_describe(&totals);
        agrees = FAIL(error, "after some new writes the two sides do not agree%s%s",
                      *rows ? ": " : "", rows);
        free(rows);
    } else if (agrees && verification.plan.pairs.count < lab->table_count) {
        agrees = FAIL(error, "a table is no longer replicated");
    }
    verification_free(&verification);
    return agrees;
}

bool lab_perform(Lab *lab, const Task *task, Report *report, Error *error)
{
    if (task->kind == TASK_APPLY || task->kind == TASK_SNAPSHOT)
        return apply(lab, task->kind == TASK_SNAPSHOT, report, error);
    if (task->kind != TASK_SQL)
        return advance(lab, task->kind == TASK_ADVANCE_ALL, report, error);
    Rows rows = {0};
    bool done = lab_sql(lab, task->seat, task->sql, &rows, error);
    if (done)
        rows_describe(&rows, report);
    rows_free(&rows);
    return done;
}

void task_describe(const Task *task, Report *report)
{
    static const char *const commands[] = {
        [TASK_APPLY] = "apply SOURCE --target replica.db",
        [TASK_SNAPSHOT] = "apply SOURCE --target replica.db --snapshot",
        [TASK_ADVANCE_ONE] = "advance SOURCE --to POSITION --yes",
        [TASK_ADVANCE_ALL] = "advance SOURCE --all --yes"};
    char *text;
    if (task->kind != TASK_SQL)
        text = xformat("$ cdcscope %s", commands[task->kind]);
    else if (task->seat != SEAT_SOURCE)
        text = xformat("%s> %s", seat_name(task->seat), task->sql);
    else
        text = xstrdup(task->sql);
    report_add_code(report, text);
    free(text);
}

bool lab_capture(Lab *lab, Error *error)
{
    Report ignored = {0};
    lab->is_capturing =
        lab->engine == ENGINE_SQLITE
            ? track_install(lab->source_path, &(StringList){0}, true, &ignored, error)
            : lab_sql(lab, SEAT_SOURCE, "CREATE PUBLICATION " SOURCE_NAME " FOR ALL TABLES", NULL,
                      error) &&
                  lab_sql(lab, SEAT_SOURCE,
                          "SELECT pg_create_logical_replication_slot('" SOURCE_NAME
                          "', 'pgoutput')",
                          NULL, error);
    report_free(&ignored);
    Rows tables = {0};
    if (lab->is_capturing && lab->engine == ENGINE_POSTGRES)
        lab->is_capturing =
            lab_sql(lab, SEAT_SOURCE, "TABLE pg_publication_tables", &tables, error);
    lab->table_count = tables.count;
    rows_free(&tables);
    return lab->is_capturing;
}

void lab_set_cancel(Lab *lab, Wakeup *cancel)
{
    lab->observer.cancel = cancel;
}

Lab *lab_open(Engine engine, Error *error)
{
    Sandbox *sandbox = sandbox_open(engine == ENGINE_POSTGRES, error);
    if (!sandbox)
        return NULL;
    Lab *lab = xcalloc(1, sizeof *lab);
    *lab = (Lab){engine, sandbox, xformat("%s/" SOURCE_NAME ".db", sandbox->directory),
                 xformat("%s/sink.db", sandbox->directory),
                 xformat("%s/replica.db", sandbox->directory)};
    char *location =
        shell_word(engine == ENGINE_SQLITE ? lab->source_path : sandbox->socket_directory);
    lab->client_command =
        engine == ENGINE_SQLITE
            ? xformat("sqlite3 %s", location)
            : xformat("psql -h %s -p " SERVER_PORT " -U " SERVER_USER " " SOURCE_NAME, location);
    free(location);
    if (engine == ENGINE_SQLITE || create_database(lab, SOURCE_NAME, error))
        return lab;
    lab_close(lab);
    return NULL;
}

void lab_close(Lab *lab)
{
    if (!lab)
        return;
    for (Seat seat = 0; seat < SEAT_COUNT; seat++)
        close_seat(lab, seat);
    sandbox_close(lab->sandbox);
    free(lab->source_path);
    free(lab->sink_path);
    free(lab->replica_path);
    free(lab->client_command);
    free(lab);
}
