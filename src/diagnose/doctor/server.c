/* The server's settings, the slot, and whether its publications were there in time. */
#include "diagnose/doctor/doctor_private.h"

#include "base/sql_text.h"
#include "format/formats.h"
#include "pg/catalog.h"
#include "source/slot/slot.h"

#include <inttypes.h>

typedef struct ServerCheck {
    Doctor *doctor;
    Connection *connection;
    SlotList list;
    const SlotInfo *slot;    /* NULL unless it is there and valid */
    StringList publications; /* those that exist */
    bool can_copy;
    bool is_standby;
    bool has_young_publication;
} ServerCheck;

static void check_capacity(Doctor *doctor, const char *what, const char *setting, uint64_t used,
                           uint64_t limit)
{
    if (used < limit)
        return;
    Finding *finding = findings_add(doctor->findings, SEVERITY_PROBLEM, "none_free", setting,
                                    "No %s is free: %" PRIu64 " in use, and %s is %" PRIu64 ".",
                                    what, used, setting, limit);
    finding_add_fix(finding, xformat("ALTER SYSTEM SET %s = %" PRIu64 ";", setting, limit + 10),
                    "A new consumer, a table's first copy and cdcscope each need one. Free one, or "
                    "run this and restart the server:");
}

static bool check_settings(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    size_t known = doctor->findings->count;
    /* Amazon RDS grants the right through a role. */
    PGresult *result = connection_query(
        check->connection, doctor->error,
        "SELECT current_setting('wal_level'), rolname, rolsuper OR rolreplication OR "
        "coalesce(pg_has_role(to_regrole('rds_replication'), 'member'), false), (SELECT count(*) "
        "FROM pg_replication_slots), current_setting('max_replication_slots'), (SELECT count(*) "
        "FROM pg_stat_replication), current_setting('max_wal_senders'), pg_is_in_recovery(), CASE "
        "WHEN pg_is_in_recovery() THEN pg_is_wal_replay_paused() END FROM pg_roles WHERE rolname = "
        "session_user");
    if (!result)
        return false;
    if (strcmp(PQgetvalue(result, 0, 0), "logical") != 0) {
        Finding *finding =
            findings_add(doctor->findings, SEVERITY_PROBLEM, "wal_level", "wal_level",
                         "wal_level is \"%s\", so the WAL has no row changes to decode.",
                         PQgetvalue(result, 0, 0));
        finding_add_fix(finding, xstrdup("ALTER SYSTEM SET wal_level = logical;"),
                        "Run this and restart the server:");
    }
    if (!cell_is_true(result, 0, 2)) {
        char *role = sql_name(PQgetvalue(result, 0, 1));
        Finding *finding = findings_add(
            doctor->findings, SEVERITY_PROBLEM, "no_replication_right", PQgetvalue(result, 0, 1),
            "Role %s lacks the REPLICATION right, so it cannot read a slot.", role);
        finding_add_fix(finding, xformat("ALTER ROLE %s REPLICATION;", role),
                        "The right lets it see the changes of every table:");
        free(role);
    }
    check_capacity(doctor, "replication slot", "max_replication_slots", cell_number(result, 0, 3),
                   cell_number(result, 0, 4));
    check_capacity(doctor, "WAL sender", "max_wal_senders", cell_number(result, 0, 5),
                   cell_number(result, 0, 6));
    check->can_copy = doctor->findings->count == known;
    check->is_standby = cell_is_true(result, 0, 7);
    if (check->is_standby)
        findings_add(doctor->findings, SEVERITY_NOTE, "standby", NULL,
                     "The server is a standby, so only what it has replayed was checked. Settings, "
                     "roles and publications are changed on its primary.");
    if (cell_is_true(result, 0, 8)) {
        Finding *finding = findings_add(doctor->findings, SEVERITY_PROBLEM, "replay_paused", NULL,
                                        "Changes do not arrive: replay is paused on this standby.");
        finding_add_fix(finding, xstrdup("SELECT pg_wal_replay_resume();"),
                        "Unless that is on purpose, resume it:");
    }
    PQclear(result);
    return true;
}

static void advise_new_slot(const SourceOptions *options, const SlotInfo *lost, Finding *finding)
{
    const char *usual_plugin = options->plugin ? options->plugin : "pgoutput";
    char *name = sql_literal(options->slot);
    char *plugin = sql_literal(lost ? lost->plugin : usual_plugin);
    Buffer sql = {0};
    if (lost)
        buffer_printf(&sql, "SELECT pg_drop_replication_slot(%s);\n", name);
    buffer_printf(&sql, "SELECT pg_create_logical_replication_slot(%s, %s%s);", name, plugin,
                  lost && lost->two_phase ? ", false, true" : "");
    finding_add_fix(finding, buffer_take(&sql),
                    "A new slot has only the changes that follow it, so its consumer needs a new "
                    "snapshot. Create any publication first.");
    free(name);
    free(plugin);
}

static bool check_slot(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    const char *name = doctor->options->slot;
    if (!name)
        return true;
    if (!slot_list_fetch(check->connection, true, &check->list, doctor->error))
        return false;
    const SlotInfo *slot = slot_list_find(&check->list, name);
    if (slot && !slot->plugin)
        return slot_list_require(&check->list, name, doctor->error);
    if (slot && strcmp(slot->database, PQdb(check->connection->handle)) != 0) {
        error_set(doctor->error, ERROR_FAILED,
                  "replication slot \"%s\" belongs to database \"%s\", not to \"%s\"", name,
                  slot->database, PQdb(check->connection->handle));
        error_hint(doctor->error, "A slot has the changes of its own database only. Connect to "
                                  "that one, or leave -d out.");
        return false;
    }
    if (slot && !slot_is_lost(slot)) {
        check->slot = slot;
        check->can_copy &= !slot->synced;
        if (slot->synced)
            findings_add(doctor->findings, SEVERITY_NOTE, "slot_synced", name,
                         "Slot \"%s\" is a copy of the primary's, for use after a failover. Its "
                         "consumer reads from the primary.",
                         name);
        return true;
    }
    Finding *finding =
        findings_add(doctor->findings, SEVERITY_PROBLEM, slot ? "slot_invalidated" : "slot_missing",
                     name, "Replication slot \"%s\" %s.", name,
                     slot ? "has been invalidated, and its changes are lost" : "does not exist");
    if (check->is_standby)
        finding_add_fix(finding, NULL,
                        "Look at the primary first. If the slot is there, it comes here by itself "
                        "once it has failover set and sync_replication_slots is on.");
    else
        advise_new_slot(doctor->options, slot, finding);
    return true;
}

static void advise_publication(Finding *finding)
{
    char *name = sql_name(finding->object);
    finding_add_fix(
        finding, xformat("CREATE PUBLICATION %s FOR ALL TABLES;", name),
        "pgoutput sends nothing without it. A new one covers only later changes, so run the doctor "
        "again afterwards. It makes UPDATE and DELETE fail on its tables that have no replica "
        "identity; name tables with FOR TABLE to narrow it:");
    free(name);
}

static bool uses_publications(const ServerCheck *check)
{
    const SourceOptions *options = check->doctor->options;
    if (options->publications || !check->slot)
        return true;
    const WireFormat *format = wire_format_named(check->slot->plugin);
    return format && format->uses_publications;
}

static bool check_publications(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    const SourceOptions *options = doctor->options;
    Error *error = doctor->error;
    if (!uses_publications(check))
        return true;
    const char *named = options->publications ? options->publications : options->usual_publication;
    if (publications_choose(check->connection, named, check->slot, &check->publications, error))
        return true;
    bool is_undecided = error_asks_for(error, "publication");
    bool is_missing = error->kind == ERROR_FAILED && !error->code;
    if (!is_undecided && !is_missing)
        return false;
    if (is_undecided && check->slot && error->choices.count)
        findings_add(doctor->findings, SEVERITY_NOTE, "publications_assumed", NULL,
                     "Nothing says which publications the consumer uses, so all were checked "
                     "together. --publication names them.");
    StringList wanted = check->publications;
    check->publications = (StringList){0};
    if (is_undecided)
        string_list_add_all(&check->publications, &error->choices);
    if (is_undecided && check->slot && !error->choices.count)
        advise_publication(findings_add(doctor->findings, SEVERITY_PROBLEM, "publication_missing",
                                        check->slot->name, "The database has no publication."));
    for (size_t i = 0; i < wanted.count; i++)
        if (string_list_has(&error->choices, wanted.items[i])) {
            string_list_add(&check->publications, xstrdup(wanted.items[i]));
        } else {
            advise_publication(findings_add(doctor->findings, SEVERITY_PROBLEM,
                                            "publication_missing", wanted.items[i],
                                            "Publication \"%s\" does not exist.", wanted.items[i]));
        }
    string_list_free(&wanted);
    error_clear(error);
    return true;
}

typedef struct Listener {
    Observer observer;
    bool skipped;
} Listener;

static void hear_notice(Observer *observer, const char *text)
{
    CONTAINER_OF(observer, Listener, observer)->skipped |=
        strstr(text, "skipped loading publication") != NULL;
}

/* The catalog cannot tell a late CREATE from a later ALTER, so pgoutput is asked. Older servers
 * fail at a change from before the publication; newer ones warn and leave it out. */
static bool misses_changes(Doctor *doctor, const char *publication, bool *misses)
{
    char *quoted = publications_as_list(&(StringList){(char *[]){(char *)publication}, 1});
    SourceOptions options = *doctor->options;
    options.plugin = "pgoutput";
    options.publications = quoted;
    Listener listener = {.observer = {.notice = hear_notice, .cancel = doctor->observer->cancel}};
    BacklogStats stats = {.time_limit_ms = DOCTOR_READ_MS};
    bool read = backlog_stats_gather(&options, NULL, &listener.observer, &stats, doctor->error);
    backlog_stats_free(&stats);
    free(quoted);
    *misses = listener.skipped || error_has_code(doctor->error, "42704");
    if (*misses)
        error_clear(doctor->error);
    return read || *misses;
}

static void advise_young_publication(ServerCheck *check, const char *publication,
                                     const BacklogStats *stats)
{
    Doctor *doctor = check->doctor;
    Finding *finding = findings_add(
        doctor->findings, SEVERITY_PROBLEM, "publication_too_young", publication,
        "Publication \"%s\" is younger than the slot, which has changes from before it existed.",
        publication);
    report_add(&finding->evidence, TONE_TEXT,
               "pgoutput cannot send those: it fails at the first with \"publication does not "
               "exist\", or on newer servers skips them. To keep them, run \"cdcscope record "
               "--plugin test_decoding\" first.");
    if (!stats->landmark) {
        advise_new_slot(doctor->options, check->slot, finding);
        return;
    }
    char *sql = xformat("SELECT pg_replication_slot_advance('%s', '%s');", check->slot->name,
                        lsn_label(stats->landmark).text);
    finding_add_fix(finding, sql, "With the consumer stopped, this discards %s:",
                    label_plural(stats->changes_to_landmark, "change").text);
}

/* Gives the youngest publication that pgoutput cannot use for the whole backlog, if there is one.
 */
static bool find_young_publication(ServerCheck *check, char **young, uint64_t *xid)
{
    char *names = publications_as_array(&check->publications);
    PGresult *result = connection_query(
        check->connection, check->doctor->error,
        "SELECT pubname, p.xmin FROM pg_publication p, pg_replication_slots WHERE pubname = ANY "
        "(%s) AND slot_name = '%s' AND age(p.xmin) <= age(catalog_xmin) ORDER BY age(p.xmin)",
        names, check->slot->name);
    free(names);
    bool read = result != NULL;
    for (int row = 0; read && !*young && row < PQntuples(result); row++) {
        bool misses = false;
        read = misses_changes(check->doctor, PQgetvalue(result, row, 0), &misses);
        if (misses) {
            *young = xstrdup(PQgetvalue(result, row, 0));
            *xid = cell_number(result, row, 1);
        }
    }
    PQclear(result);
    return read;
}

/* test_decoding ignores publications, so it shows what they leave out. */
static bool check_backlog(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    if (!check->publications.count)
        return true;
    if (!check->slot || !check->can_copy) {
        findings_add(doctor->findings, SEVERITY_NOTE, "backlog_not_checked", doctor->options->slot,
                     "The backlog was not compared with the publications, because %s.",
                     check->slot ? "the slot cannot be copied" : "there is no slot to read");
        return true;
    }
    SourceOptions options = *doctor->options;
    options.plugin = "test_decoding";
    BacklogStats stats = {.time_limit_ms = DOCTOR_READ_MS};
    char *young = NULL;
    bool probed = find_young_publication(check, &young, &stats.landmark_xid);
    if (young)
        stats.time_limit_ms = 0;
    bool read =
        probed && backlog_stats_gather(&options, NULL, doctor->observer, &stats, doctor->error);
    check->has_young_publication = young || !probed;
    if (young)
        advise_young_publication(check, young, &stats);
    bool checked = read && doctor_find_unpublished(doctor, check->connection, &check->publications,
                                                   &stats.tally);
    if (!read && doctor->error->kind != ERROR_CANCELLED) {
        findings_add(doctor->findings, SEVERITY_NOTE, "backlog_not_checked", doctor->options->slot,
                     "The backlog was not compared with the publications: %s.",
                     doctor->error->message);
        /* A server may well lack test_decoding; one that cannot run pgoutput has a fault. */
        if (!probed)
            findings_add(doctor->findings, SEVERITY_PROBLEM, "slot_unreadable",
                         doctor->options->slot, "The slot cannot be read: %s.",
                         doctor->error->message);
        error_clear(doctor->error);
        checked = true;
    }
    backlog_stats_free(&stats);
    free(young);
    return checked;
}

static bool check_consumer(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    if (!check->slot || doctor->options->subscription)
        return true;
    bool lacks_publication = uses_publications(check) && !check->publications.count;
    return doctor_watch_consumer(
        doctor, check->slot, check->can_copy && !lacks_publication && !check->has_young_publication,
        &check->publications);
}

static bool run_checks(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    if (!check_settings(check) || !check_slot(check) || !check_publications(check))
        return false;
    if (!doctor->seeks_causes)
        return check_consumer(check);
    return check_backlog(check) && check_consumer(check) &&
           doctor_examine_tables(doctor, check->connection, &check->publications);
}

bool doctor_examine_server(Doctor *doctor)
{
    ServerCheck check = {.doctor = doctor,
                         .connection = slot_source_connect(
                             doctor->options, doctor->observer->cancel, doctor->error)};
    bool examined = check.connection && run_checks(&check);
    connection_close(check.connection);
    slot_list_free(&check.list);
    string_list_free(&check.publications);
    return examined;
}
