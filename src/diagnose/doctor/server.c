/* The server's settings, the slot, and whether its publications were there in time. */
#include "diagnose/doctor/doctor_private.h"

#include "base/sql_text.h"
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
} ServerCheck;

static void check_capacity(Doctor *doctor, const char *what, const char *setting, uint64_t used,
                           uint64_t limit)
{
    if (used < limit)
        return;
    doctor_find(doctor, "No %s is free: %" PRIu64 " in use, and %s is %" PRIu64 ".", what, used,
                setting, limit);
    report_add(doctor->report, TONE_TEXT,
               "A new consumer, a table's first copy and cdcscope each need one. Free one, or run "
               "this and restart the server:");
    report_add(doctor->report, TONE_CODE, "ALTER SYSTEM SET %s = %" PRIu64 ";", setting,
               limit + 10);
}

static bool check_settings(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    /* Amazon RDS grants the right through a role. */
    PGresult *result = connection_query(
        check->connection, doctor->error,
        "SELECT current_setting('wal_level'), rolname, rolsuper OR rolreplication OR "
        "coalesce(pg_has_role(to_regrole('rds_replication'), 'member'), false),"
        " (SELECT count(*) FROM pg_replication_slots), current_setting('max_replication_slots'), "
        "(SELECT count(*) FROM pg_stat_replication), current_setting('max_wal_senders') FROM "
        "pg_roles WHERE rolname = session_user");
    if (!result)
        return false;
    if (strcmp(PQgetvalue(result, 0, 0), "logical") != 0) {
        doctor_find(doctor, "wal_level is \"%s\", so the WAL has no row changes to decode.",
                    PQgetvalue(result, 0, 0));
        report_add(doctor->report, TONE_TEXT, "Run this and restart the server:");
        report_add(doctor->report, TONE_CODE, "ALTER SYSTEM SET wal_level = logical;");
    }
    if (!cell_is_true(result, 0, 2)) {
        char *role = sql_name(PQgetvalue(result, 0, 1));
        doctor_find(doctor, "Role %s lacks the REPLICATION right, so it cannot read a slot.", role);
        report_add(doctor->report, TONE_TEXT, "The right lets it see the changes of every table:");
        report_add(doctor->report, TONE_CODE, "ALTER ROLE %s REPLICATION;", role);
        free(role);
    }
    check_capacity(doctor, "replication slot", "max_replication_slots", cell_number(result, 0, 3),
                   cell_number(result, 0, 4));
    check_capacity(doctor, "WAL sender", "max_wal_senders", cell_number(result, 0, 5),
                   cell_number(result, 0, 6));
    check->can_copy = !doctor->findings;
    PQclear(result);
    return true;
}

static void advise_new_slot(Doctor *doctor, const SlotInfo *lost)
{
    char *name = sql_literal(doctor->options->slot);
    char *plugin = sql_literal(lost                      ? lost->plugin
                               : doctor->options->plugin ? doctor->options->plugin
                                                         : "pgoutput");
    report_add(doctor->report, TONE_TEXT,
               "A new slot has only the changes that follow it, so its consumer needs a new "
               "snapshot. Create any publication first.");
    if (lost)
        report_add(doctor->report, TONE_CODE, "SELECT pg_drop_replication_slot(%s);", name);
    report_add(doctor->report, TONE_CODE, "SELECT pg_create_logical_replication_slot(%s, %s%s);",
               name, plugin, lost && lost->two_phase ? ", false, true" : "");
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
        return true;
    }
    doctor_find(doctor, "Replication slot \"%s\" %s.", name,
                slot ? "has been invalidated, and its changes are lost" : "does not exist");
    advise_new_slot(doctor, slot);
    return true;
}

static void advise_publication(Doctor *doctor, const char *publication)
{
    char *name = sql_name(publication);
    report_add(doctor->report, TONE_TEXT,
               "pgoutput sends nothing without it. A new one covers only later changes, so run the "
               "doctor again afterwards. It makes "
               "UPDATE and DELETE fail on its tables that have no replica identity; name tables "
               "with FOR TABLE to narrow it:");
    report_add(doctor->report, TONE_CODE, "CREATE PUBLICATION %s FOR ALL TABLES;", name);
    free(name);
}

static bool uses_publications(const ServerCheck *check)
{
    const SourceOptions *options = check->doctor->options;
    return options->publications || !check->slot || strcmp(check->slot->plugin, "pgoutput") == 0;
}

static bool check_publications(ServerCheck *check)
{
    Doctor *doctor = check->doctor;
    const SourceOptions *options = doctor->options;
    Error *error = doctor->error;
    if (!uses_publications(check) ||
        publications_choose(check->connection,
                            options->publications ? options->publications
                                                  : options->usual_publication,
                            check->slot, &check->publications, error))
        return true;
    bool is_undecided = error->kind == ERROR_CHOOSE_PUBLICATION;
    if (is_undecided ? check->slot && error->choices.count
                     : error->kind != ERROR_FAILED || error->code)
        return false;
    StringList wanted = check->publications;
    check->publications = (StringList){0};
    if (is_undecided)
        string_list_add_all(&check->publications, &error->choices);
    if (is_undecided && check->slot) {
        doctor_find(doctor, "The database has no publication.");
        advise_publication(doctor, check->slot->name);
    }
    for (size_t i = 0; i < wanted.count; i++)
        if (string_list_has(&error->choices, wanted.items[i])) {
            string_list_add(&check->publications, xstrdup(wanted.items[i]));
        } else {
            doctor_find(doctor, "Publication \"%s\" does not exist.", wanted.items[i]);
            advise_publication(doctor, wanted.items[i]);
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
    Buffer quoted = {0};
    buffer_add_quoted(&quoted, slice_of(publication), '"');
    SourceOptions options = *doctor->options;
    options.plugin = "pgoutput";
    options.publications = buffer_string(&quoted);
    Listener listener = {.observer = {.notice = hear_notice, .cancel = doctor->observer->cancel}};
    BacklogStats stats = {0};
    bool read = backlog_stats_gather(&options, NULL, &listener.observer, &stats, doctor->error);
    backlog_stats_free(&stats);
    buffer_free(&quoted);
    *misses = listener.skipped || error_has_code(doctor->error, "42704");
    if (*misses)
        error_clear(doctor->error);
    return read || *misses;
}

static void advise_young_publication(ServerCheck *check, const char *publication,
                                     const BacklogStats *stats)
{
    Doctor *doctor = check->doctor;
    doctor_find(
        doctor,
        "Publication \"%s\" is younger than the slot, which has changes from before it existed.",
        publication);
    report_add(doctor->report, TONE_TEXT,
               "pgoutput cannot send those: it fails at the first with \"publication does not "
               "exist\", or on newer servers skips them. To keep them, run \"cdcscope record "
               "--plugin test_decoding\" first.");
    if (!stats->landmark) {
        advise_new_slot(doctor, check->slot);
        return;
    }
    report_add(doctor->report, TONE_TEXT, "With the consumer stopped, this discards %s:",
               label_plural(stats->changes_to_landmark, "change").text);
    report_add(doctor->report, TONE_CODE, "SELECT pg_replication_slot_advance('%s', '%s');",
               check->slot->name, lsn_label(stats->landmark).text);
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
        report_add(&doctor->notes, TONE_NOTE,
                   "The backlog was not compared with the publications, because %s.",
                   check->slot ? "the slot cannot be copied" : "there is no slot to read");
        return true;
    }
    SourceOptions options = *doctor->options;
    options.plugin = "test_decoding";
    BacklogStats stats = {0};
    char *young = NULL;
    bool probed = find_young_publication(check, &young, &stats.landmark_xid);
    bool read =
        probed && backlog_stats_gather(&options, NULL, doctor->observer, &stats, doctor->error);
    if (young)
        advise_young_publication(check, young, &stats);
    bool checked = read && doctor_find_unpublished(doctor, check->connection, &check->publications,
                                                   &stats.tally);
    if (!read && doctor->error->kind != ERROR_CANCELLED) {
        report_add(&doctor->notes, TONE_NOTE,
                   "The backlog was not compared with the publications: %s.",
                   doctor->error->message);
        /* A server may well lack test_decoding; one that cannot run pgoutput has a fault. */
        if (!probed)
            doctor_find(doctor, "The slot cannot be read: %s.", doctor->error->message);
        error_clear(doctor->error);
        checked = true;
    }
    backlog_stats_free(&stats);
    free(young);
    return checked;
}

bool doctor_examine_server(Doctor *doctor)
{
    ServerCheck check = {.doctor = doctor,
                         .connection = slot_source_connect(
                             doctor->options, doctor->observer->cancel, doctor->error)};
    bool examined = check.connection && check_settings(&check) && check_slot(&check) &&
                    check_publications(&check) && check_backlog(&check) &&
                    doctor_examine_tables(doctor, check.connection, &check.publications) &&
                    (!doctor->options->subscription ||
                     doctor_examine_subscriber(doctor, check.connection, &check.publications));
    connection_close(check.connection);
    slot_list_free(&check.list);
    string_list_free(&check.publications);
    return examined;
}
