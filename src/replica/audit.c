/* For a changelog. Triggers log no DDL, and SQLite keeps no trace of it but a counter. So when that
 * has moved, or a table's log may mislead, the replica is compared with the tables themselves. */
#include "replica/apply_private.h"

enum {
    SHORTEST_PAUSE_MS = 1000,
    PAUSE_PER_COST = 20,
    ATTEMPTS = 5
};

static bool is_active(const Apply *apply)
{
    return apply->source->ops->check_logging && !filter_picks_events(apply->filter);
}

static const LoggedTable *find_logged(const Audit *audit, const char *name)
{
    for (size_t i = 0; i < audit->logging.tables.count; i++)
        if (sqlite3_stricmp(audit->logging.tables.items[i].name.data, name) == 0)
            return &audit->logging.tables.items[i];
    return NULL;
}

static char *fresh_name(const char *name)
{
    return xformat("cdcscope_fresh_%s", name);
}

static bool mark_checked(Apply *apply, int64_t version, Error *error)
{
    apply->audit.checked_version = version;
    return database_run(
        apply->replica->database, error,
        "REPLACE INTO cdcscope_replica_checked (rowid, schema_version) VALUES (1, %lld)",
        (long long)apply->audit.checked_version);
}

static bool refuse_blind(Apply *apply, const char *name, Error *error)
{
    const LoggedTable *logged = find_logged(&apply->audit, name);
    if (logged)
        error_set(error, ERROR_FAILED, "cannot keep the replica equal: table \"%s\" %s", name,
                  logged->fault.data);
    else
        error_set(error, ERROR_FAILED,
                  "cannot keep the replica equal: table \"%s\" was dropped or renamed, or has lost "
                  "its triggers",
                  name);
    error_detail(error,
                 "If it is to be followed, it needs its triggers first; see \"cdcscope doctor\".");
    return replica_refuse_table(apply->replica, name, error);
}

static bool is_blind(const Audit *audit, const char *name)
{
    const LoggedTable *logged = find_logged(audit, name);
    return logged ? logged->missing_operations.length > 0 : audit->logging.is_own;
}

static bool check_none_blind(Apply *apply, Error *error)
{
    const Logging *logging = &apply->audit.logging;
    for (size_t i = 0; logging->is_own && is_active(apply) && i < logging->tables.count; i++) {
        Slice name = logging->tables.items[i].name;
        if (is_blind(&apply->audit, name.data) &&
            filter_admits_table(apply->filter, slice_of(""), name))
            return refuse_blind(apply, name.data, error);
    }
    return true;
}

bool audit_start(Apply *apply, Error *error)
{
    Audit *audit = &apply->audit;
    Source *source = apply->source;
    if (!source->ops->check_logging)
        return true;
    audit->checked_version = audit->logging.schema_version = -1;
    sqlite3 *database = apply->replica->database;
    sqlite3_stmt *row =
        database_prepare(database, error, "SELECT name, joins_at FROM cdcscope_replica_checks");
    while (sqlite3_step(row) == SQLITE_ROW)
        replica_table(apply->replica, database_text(row, 0).data)->joins_at =
            (Position)sqlite3_column_int64(row, 1);
    if (!database_finish(row, error) ||
        !database_number(database, &audit->checked_version, error,
                         "SELECT schema_version FROM cdcscope_replica_checked") ||
        !source->ops->check_logging(source, &audit->logging, error))
        return false;
    bool takes_snapshot = source->options.snapshot && !apply->has_position;
    if (takes_snapshot && !check_none_blind(apply, error))
        return false;
    audit->is_owed = !takes_snapshot;
    /* Triggers written by hand may log other values than the table has, on purpose. */
    bool trusts_start = audit->checked_version < 0 && !audit->logging.is_own;
    return !(takes_snapshot || trusts_start) ||
           mark_checked(apply, audit->logging.schema_version, error);
}

static bool keep_fresh_row(Apply *apply, const Event *row, Error *error)
{
    if (apply->row_filter &&
        filter_judge_row(apply->row_filter, row->relation, row->after) != MATCH_YES)
        return true;
    char *name = fresh_name(row->relation->name.data);
    ReplicaTable *table = replica_table(apply->replica, name);
    bool kept = replica_write_temporary(apply->replica, name, row, !table->fitted, error);
    table->fitted = row->relation;
    free(name);
    return kept;
}

static bool list_suspects(Apply *apply, bool all, Error *error)
{
    Audit *audit = &apply->audit;
    string_list_free(&audit->tables);
    for (size_t i = 0; i < audit->logging.tables.count; i++) {
        const LoggedTable *table = &audit->logging.tables.items[i];
        if ((all || table->may_mislead) &&
            filter_admits_table(apply->filter, slice_of(""), table->name))
            string_list_add(&audit->tables, slice_dup(table->name));
    }
    /* An application may write its log without triggers, and then about anything. */
    if (!all || !(audit->logging.is_own || audit->logging.tables.count))
        return true;
    StringList held = {0};
    bool listed = database_list(apply->replica->database, &held, error,
                                "SELECT name FROM cdcscope_replica_tables");
    for (size_t i = 0; i < held.count; i++)
        if (!find_logged(audit, held.items[i]))
            string_list_add(&audit->tables, xstrdup(held.items[i]));
    string_list_free(&held);
    return listed;
}

static bool read_suspects(Apply *apply, Error *error)
{
    Audit *audit = &apply->audit;
    for (int attempt = 1;; attempt++) {
        if (apply_read_tables(apply, &audit->tables, keep_fresh_row, &audit->position, error))
            return true;
        if (error->kind != ERROR_TRANSIENT || attempt == ATTEMPTS)
            return false;
        error_clear(error);
    }
}

bool audit_consider(Apply *apply, Error *error)
{
    Audit *audit = &apply->audit;
    Source *source = apply->source;
    if (!is_active(apply) || audit->is_pending)
        return true;
    int64_t start = clock_ms();
    /* Between two transactions of a backlog, the schema can wait a moment. */
    bool is_hurried = apply->walk.stream && start < audit->next_look && walk_has_more(&apply->walk);
    if (is_hurried)
        return true;
    audit->next_look = start + SHORTEST_PAUSE_MS / 4;
    if (!source->ops->check_logging(source, &audit->logging, error)) {
        if (error->kind == ERROR_TRANSIENT && source->options.follow)
            error_clear(error);
        return !error->message;
    }
    bool is_new_schema = audit->logging.schema_version != audit->checked_version;
    bool is_due = audit->is_owed && (start >= audit->not_before) &&
                  (source->options.follow || !apply->walk.stream);
    if (!is_new_schema && !is_due)
        return true;
    audit->is_owed = false;
    if (!list_suspects(apply, is_new_schema, error))
        return false;
    if (!audit->tables.count)
        return !is_new_schema || mark_checked(apply, audit->logging.schema_version, error);
    audit->pending_version = audit->logging.schema_version;
    audit->is_pending = read_suspects(apply, error);
    audit->not_before =
        clock_ms() + MAX((clock_ms() - start) * PAUSE_PER_COST, (int64_t)SHORTEST_PAUSE_MS);
    return audit->is_pending;
}

/* A trigger written by hand rounds a real to 15 digits. A column that a side lacks is NULL. */
static void add_values(const Audit *audit, Buffer *sql, const StringList *compared,
                       const StringList *present)
{
    for (size_t i = 0; i < compared->count; i++) {
        char *column = string_list_has(present, compared->items[i])
                           ? sqlite3_mprintf("\"%w\"", compared->items[i])
                           : sqlite3_mprintf("NULL");
        if (audit->logging.is_own)
            buffer_printf(sql, "%s AS c%zu, ", column, i);
        else
            buffer_printf(sql, "iif(typeof(%s) = 'real', printf('%%.12g', %s), %s) AS c%zu, ",
                          column, column, column, i);
        sqlite3_free(column);
    }
}

typedef struct Sides {
    const char *name;
    char *fresh_name;
    StringList held;
    StringList fresh;
} Sides;

static bool find_difference(Apply *apply, const Sides *sides, int64_t *differs, Error *error)
{
    const Audit *audit = &apply->audit;
    sqlite3 *database = apply->replica->database;
    if (!sides->fresh.count)
        return !sides->held.count ||
               database_number(database, differs, error, "SELECT 1 FROM main.\"%w\" LIMIT 1",
                               sides->name);
    *differs = apply->state.from_snapshot;
    if (!sides->held.count)
        return true;
    StringList compared = {0};
    Buffer sql[3] = {0};
    for (size_t i = 0; i < sides->fresh.count; i++)
        if (audit->logging.is_own || string_list_has(&sides->held, sides->fresh.items[i])) {
            buffer_printf(&sql[2], "c%zu, ", compared.count);
            string_list_add(&compared, xstrdup(sides->fresh.items[i]));
        }
    add_values(audit, &sql[0], &compared, &sides->held);
    add_values(audit, &sql[1], &compared, &sides->fresh);
    *differs = false;
    /* A replica that began without a snapshot has only the rows that have changed since. */
    bool sound = database_number(database, differs, error,
                                 "SELECT 1 FROM (SELECT %s 1 AS side FROM main.\"%w\" UNION ALL "
                                 "SELECT %s -1 FROM temp.\"%w\")"
                                 " GROUP BY %s NULL HAVING sum(side) %s 0 LIMIT 1",
                                 buffer_string(&sql[0]), sides->name, buffer_string(&sql[1]),
                                 sides->fresh_name, buffer_string(&sql[2]),
                                 apply->state.from_snapshot ? "<>" : ">");
    for (size_t i = 0; i < COUNT_OF(sql); i++)
        buffer_free(&sql[i]);
    string_list_free(&compared);
    return sound;
}

/* The rows agree, so a column that only one side has is NULL throughout, or gone. */
static bool align_columns(Apply *apply, const Sides *sides, Error *error)
{
    ReplicaTable *table = replica_table(apply->replica, sides->name);
    bool sound = true;
    if (!apply->audit.logging.is_own || !sides->held.count || !sides->fresh.count)
        return true;
    for (size_t i = 0; sound && i < sides->fresh.count; i++)
        if (!string_list_has(&sides->held, sides->fresh.items[i]))
            sound =
                database_run(apply->replica->database, error, "ALTER TABLE main.\"%w\" ADD \"%w\"",
                             sides->name, sides->fresh.items[i]);
    for (size_t i = 0; sound && i < sides->held.count; i++)
        if (!string_list_has(&sides->fresh, sides->held.items[i]))
            sound = replica_drop_column(apply->replica, table, sides->held.items[i], error);
    return sound;
}

static bool compare(Apply *apply, const char *name, int64_t *differs, Error *error)
{
    sqlite3 *database = apply->replica->database;
    Sides sides = {name, fresh_name(name)};
    bool is_ahead = replica_table(apply->replica, name)->joins_at > apply->audit.position;
    bool sound =
        replica_list_columns(apply->replica, name, &sides.held, error) &&
        database_list(database, &sides.fresh, error,
                      "SELECT name FROM pragma_table_info(%Q, 'temp')", sides.fresh_name) &&
        (is_ahead || find_difference(apply, &sides, differs, error)) &&
        (*differs || align_columns(apply, &sides, error)) &&
        database_run(database, error, "DROP TABLE IF EXISTS temp.\"%w\"", sides.fresh_name);
    free(sides.fresh_name);
    string_list_free(&sides.held);
    string_list_free(&sides.fresh);
    return sound;
}

bool audit_reach(Apply *apply, Position position, Error *error)
{
    Audit *audit = &apply->audit;
    if (!audit->is_pending || position < audit->position)
        return true;
    Buffer names = {0};
    for (size_t i = 0; !error->message && i < audit->tables.count; i++) {
        const char *name = audit->tables.items[i];
        int64_t differs = false;
        if (is_blind(audit, name))
            refuse_blind(apply, name, error);
        else if (compare(apply, name, &differs, error) && differs)
            resync_add_name(&names, name);
    }
    if (names.length && !error->message) {
        error_set(
            error, ERROR_FAILED,
            "cannot keep the replica equal: the changelog does not account for the rows of %s",
            buffer_string(&names));
        error_detail(error,
                     "DDL, REPLACE and other triggers can change rows that no trigger logs.");
        replica_offer_resync(apply->replica, names.data, error);
    }
    buffer_free(&names);
    audit->is_pending = error->message;
    return !error->message && mark_checked(apply, audit->pending_version, error);
}

bool audit_admit(Apply *apply, const ReplicaTable *table, Error *error)
{
    Audit *audit = &apply->audit;
    if (!is_active(apply))
        return true;
    const LoggedTable *logged = find_logged(audit, table->name);
    audit->is_owed |= logged && logged->may_mislead && !audit->is_pending;
    if (!is_blind(audit, table->name))
        return true;
    /* It may have been tracked since the last look. */
    return apply->source->ops->check_logging(apply->source, &audit->logging, error) &&
           (!is_blind(audit, table->name) || refuse_blind(apply, table->name, error));
}

void audit_free(Audit *audit)
{
    string_list_free(&audit->tables);
    logging_free(&audit->logging);
}
