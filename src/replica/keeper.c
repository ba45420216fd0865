/* For a PostgreSQL server: keeps the replica's tables in the shape of the guard's baselines, and
 * stores those with the rows. */
#include "replica/apply_private.h"

#include <assert.h>

/* SQLite has no table without a column. */
#define PLACEHOLDER "cdcscope_no_columns"

/* The default gives the older rows their value, also those that the stream has yet to bring. */
static void add_definition(Buffer *sql, const ColumnDefinition *column)
{
    buffer_add_quoted(sql, column->column.name, '"');
    buffer_add(sql, column->is_integer ? " INTEGER" : " TEXT");
    if (column->is_new && column->has_fill) {
        buffer_add(sql, " DEFAULT ");
        buffer_add_quoted(sql, column->fill, '\'');
    }
}

static bool create_table(Apply *apply, const char *name, const TableDefinition *baseline,
                         Error *error)
{
    Buffer columns = {0};
    for (size_t i = 0; i < baseline->column_count; i++) {
        buffer_add(&columns, i ? ", " : "");
        add_definition(&columns, &baseline->columns[i]);
    }
    bool created = database_run(apply->replica->database, error, "CREATE TABLE \"%w\" (%s)", name,
                                columns.length ? buffer_string(&columns) : PLACEHOLDER);
    buffer_free(&columns);
    return created;
}

static bool add_column(Apply *apply, const char *name, const ColumnDefinition *column, Error *error)
{
    Buffer definition = {0};
    add_definition(&definition, column);
    bool added = database_run(apply->replica->database, error, "ALTER TABLE \"%w\" ADD %s", name,
                              buffer_string(&definition));
    buffer_free(&definition);
    if (added)
        observer_notice(apply->caller, "added column \"%s\" to \"%s\"%s", column->column.name.data,
                        name, column->has_fill ? ", with its default in the older rows" : "");
    return added;
}

static bool fit_column(Apply *apply, const char *name, const StringList *present,
                       const ColumnDefinition *column, Error *error)
{
    const char *column_name = column->column.name.data;
    if (string_list_has(present, column_name))
        return true;
    if (column->former_name.length && string_list_has(present, column->former_name.data)) {
        observer_notice(apply->caller, "renamed column \"%s\" of \"%s\" to \"%s\"",
                        column->former_name.data, name, column_name);
        return database_run(apply->replica->database, error,
                            "ALTER TABLE \"%w\" RENAME COLUMN \"%w\" TO \"%w\"", name,
                            column->former_name.data, column_name);
    }
    if (column->is_new)
        return add_column(apply, name, column, error);
    error_set(error, ERROR_FAILED, "table \"%s\" of the replica lacks the column \"%s\"", name,
              column_name);
    return replica_refuse_table(apply->replica, name, error);
}

static bool alter_table(Apply *apply, ReplicaTable *kept, const TableDefinition *baseline,
                        StringList *present, Error *error)
{
    bool sound = true;
    for (size_t i = 0; sound && i < baseline->column_count; i++)
        sound = fit_column(apply, kept->name, present, &baseline->columns[i], error);
    if (!baseline->column_count && !string_list_has(present, PLACEHOLDER))
        sound = database_run(apply->replica->database, error, "ALTER TABLE \"%w\" ADD " PLACEHOLDER,
                             kept->name);
    sound = sound && replica_list_columns(apply->replica, kept->name, present, error);
    for (size_t i = 0; sound && i < present->count; i++) {
        Slice name = slice_of(present->items[i]);
        bool stays = baseline->column_count ? definition_column(baseline, name) != NULL
                                            : slice_is(name, PLACEHOLDER);
        if (!stays)
            sound = replica_drop_column(apply->replica, kept, name.data, error);
    }
    return sound;
}

static bool move_table(Apply *apply, GuardedTable *table, const char *to, Error *error)
{
    const ReplicaTable *from = table->kept;
    table->kept = replica_table(apply->replica, to);
    return replica_rename_table(apply->replica, from->name, to, error);
}

static bool step_aside(Apply *apply, GuardedTable *table, Error *error)
{
    return move_table(apply, table, label_format("cdcscope_moving_%u", table->baseline->oid).text,
                      error);
}

static bool is_to_be_renamed(const GuardedTable *table)
{
    if (!table->now || table->doubt.reason)
        return false;
    char *name = replica_name_for(table->now->schema, table->now->name);
    bool differs = strcmp(name, ((const ReplicaTable *)table->kept)->name) != 0;
    free(name);
    return differs;
}

/* Tables may have swapped their names. The one that holds this name gets its own in its turn. */
static bool clear_name(Apply *apply, const GuardedTable *table, const char *name, Error *error)
{
    StringList columns = {0};
    bool sound = replica_list_columns(apply->replica, name, &columns, error);
    GuardedTable *other = NULL;
    for (size_t i = 0; sound && columns.count && (other = guard_table_at(apply->guard, i)); i++) {
        const ReplicaTable *held = other->kept;
        if (held && !other->is_removed && sqlite3_stricmp(held->name, name) == 0 &&
            (other == table || is_to_be_renamed(other)))
            sound = step_aside(apply, other, error);
    }
    string_list_free(&columns);
    return sound;
}

static bool give_name(Apply *apply, GuardedTable *table, Error *error)
{
    const TableDefinition *baseline = table->baseline;
    ReplicaTable *wanted = replica_table_for(apply->replica, baseline->schema, baseline->name);
    Relation source = {.oid = baseline->oid, .schema = baseline->schema, .name = baseline->name};
    assert(wanted);
    if (table->kept == wanted)
        return database_run(apply->replica->database, error,
                            "REPLACE INTO cdcscope_replica_tables VALUES (%Q, %Q, %Q, %u)",
                            wanted->name, source.schema.data, source.name.data, source.oid);
    if (!clear_name(apply, table, wanted->name, error) ||
        !replica_claim_name(apply->replica, wanted->name, &source, error))
        return false;
    if (table->kept)
        return move_table(apply, table, wanted->name, error);
    table->kept = wanted;
    return create_table(apply, wanted->name, baseline, error);
}

bool keeper_save(Apply *apply, const GuardedTable *table, Error *error)
{
    Buffer bytes = {0};
    definition_write(&bytes, table->baseline);
    sqlite3_stmt *insert = database_prepare(
        apply->replica->database, error,
        "REPLACE INTO cdcscope_replica_checks VALUES (%Q, %lld, ?, %d, %d, %Q, %u)",
        ((const ReplicaTable *)table->kept)->name, (long long)table->joins_at, table->is_complete,
        table->lacks_rows, table->doubt.reason, table->doubt.xid);
    database_bind_blob(insert, 1, buffer_slice(&bytes));
    sqlite3_step(insert);
    bool saved = database_finish(insert, error);
    buffer_free(&bytes);
    return saved;
}

static bool note_types(Apply *apply, const char *name, const TableDefinition *baseline,
                       Error *error)
{
    bool sound = database_run(apply->replica->database, error,
                              "DELETE FROM cdcscope_replica_types WHERE table_name = %Q", name);
    for (size_t i = 0; sound && i < baseline->column_count; i++) {
        const ColumnDefinition *column = &baseline->columns[i];
        Slice type = column->declared_type.length ? column->declared_type : column->column.type;
        sound = replica_note_type(apply->replica, name, column->column.name, type, error);
    }
    return sound;
}

/* With no deletes or no updates, no copy can be the table. A filter such as op:c asks for less. */
static bool check_publication(const Apply *apply, const GuardedTable *table, Error *error)
{
    if (!table->now || table->now->sends_rows || filter_picks_events(apply->filter))
        return true;
    error_set(error, ERROR_FAILED,
              "cannot keep a replica of table \"%s\", because its publication leaves out inserts, "
              "updates or deletes",
              table->now->name.data);
    error_hint(error, "Start a new replica with --plugin test_decoding. To keep just what is "
                      "published, start one with --filter op:c,u,d,r,t.");
    return false;
}

static bool check_column_names(const TableDefinition *table, Error *error)
{
    for (size_t i = 0; i < table->column_count; i++)
        for (size_t j = 0; j < i; j++) {
            const char *name = table->columns[i].column.name.data;
            if (sqlite3_stricmp(name, table->columns[j].column.name.data) != 0)
                continue;
            error_set(error, ERROR_FAILED,
                      "two columns of table \"%s\" would both be named \"%s\" in the replica",
                      table->name.data, name);
            error_hint(error, "SQLite ignores letter case in names. Start a new replica with a "
                              "--filter that leaves the table out.");
            return false;
        }
    return true;
}

static bool fit(Keeper *keeper, GuardedTable *table, Error *error)
{
    Apply *apply = CONTAINER_OF(keeper, Apply, keeper);
    const TableDefinition *baseline = table->baseline;
    StringList present = {0};
    bool is_new = !table->kept;
    bool fitted = check_publication(apply, table, error) && check_column_names(baseline, error) &&
                  give_name(apply, table, error);
    ReplicaTable *kept = table->kept;
    if (fitted && !is_new) {
        replica_table_reset(kept);
        fitted = replica_list_columns(apply->replica, kept->name, &present, error) &&
                 alter_table(apply, kept, baseline, &present, error);
    }
    string_list_free(&present);
    return fitted && note_types(apply, kept->name, baseline, error) &&
           keeper_save(apply, table, error);
}

static bool meet_doubt(Keeper *keeper, const GuardedTable *table, Error *error)
{
    Apply *apply = CONTAINER_OF(keeper, Apply, keeper);
    char *name = definition_name(table->baseline);
    error_set(error, ERROR_FAILED, "cannot keep the replica equal: table \"%s\" %s", name,
              table->doubt.reason);
    free(name);
    if (table->doubt.xid)
        error_detail(error, "The replica stays before transaction %u.", table->doubt.xid);
    Buffer names = {0};
    for (size_t i = 0; (table = guard_table_at(apply->guard, i)); i++) {
        if (!table->doubt.reason)
            continue;
        name = replica_name_for(table->baseline->schema, table->baseline->name);
        resync_add_name(&names, name);
        free(name);
    }
    replica_offer_resync(apply->replica, buffer_string(&names), error);
    buffer_free(&names);
    return false;
}

enum {
    STORED_NAME,
    STORED_SCHEMA,
    STORED_TABLE,
    STORED_OID,
    STORED_DEFINITION,
    STORED_JOINS_AT,
    STORED_IS_COMPLETE,
    STORED_LACKS_ROWS,
    STORED_DOUBT,
    STORED_DOUBT_XID
};

/* For a table that was stored without its definition: its columns are all that is known of it. */
static GuardedTable *assume(Apply *apply, sqlite3_stmt *row, Error *error)
{
    StringList names = {0};
    if (!replica_list_columns(apply->replica, database_text(row, STORED_NAME).data, &names,
                              error) ||
        !names.count)
        return NULL;
    Relation shown = {.oid = (uint32_t)sqlite3_column_int64(row, STORED_OID),
                      .schema = database_text(row, STORED_SCHEMA),
                      .name = database_text(row, STORED_TABLE),
                      .column_count = names.count,
                      .columns = xcalloc(names.count, sizeof(Column))};
    for (size_t i = 0; i < names.count; i++)
        shown.columns[i].name = slice_of(names.items[i]);
    GuardedTable *table = guard_assume(apply->guard, &shown, error);
    free(shown.columns);
    string_list_free(&names);
    return table;
}

static GuardedTable *restore(Apply *apply, sqlite3_stmt *row, Error *error)
{
    GuardedTable *table = guard_restore(apply->guard, database_blob(row, STORED_DEFINITION));
    if (!table) {
        error_set(error, ERROR_FAILED, "the replica's record of table \"%s\" is damaged",
                  database_text(row, STORED_NAME).data);
        error_hint(error, "Start a new replica with --snapshot.");
        return NULL;
    }
    table->joins_at = (Position)sqlite3_column_int64(row, STORED_JOINS_AT);
    table->is_complete = sqlite3_column_int(row, STORED_IS_COMPLETE);
    table->lacks_rows = sqlite3_column_int(row, STORED_LACKS_ROWS);
    table->doubt.reason = xstrdup((const char *)sqlite3_column_text(row, STORED_DOUBT));
    table->doubt.xid = (Xid)sqlite3_column_int64(row, STORED_DOUBT_XID);
    return table;
}

static bool load_tables(Apply *apply, Error *error)
{
    sqlite3_stmt *row = database_prepare(apply->replica->database, error,
                                         "SELECT name, source_schema, source_table, oid, "
                                         "definition, joins_at, is_complete, lacks_rows,"
                                         " doubt, doubt_xid FROM cdcscope_replica_tables LEFT JOIN "
                                         "cdcscope_replica_checks USING (name)");
    ARRAY(GuardedTable *) assumed = {0};
    while (!error->message && sqlite3_step(row) == SQLITE_ROW) {
        bool has_definition = sqlite3_column_type(row, STORED_DEFINITION) != SQLITE_NULL;
        GuardedTable *table =
            has_definition ? restore(apply, row, error) : assume(apply, row, error);
        if (table)
            table->kept = replica_table(apply->replica, database_text(row, STORED_NAME).data);
        if (table && !has_definition)
            ARRAY_PUSH(assumed, table);
    }
    bool loaded = database_finish(row, error) && !error->message;
    for (size_t i = 0; loaded && i < assumed.count; i++)
        loaded = check_publication(apply, assumed.items[i], error) &&
                 keeper_save(apply, assumed.items[i], error);
    free(assumed.items);
    return loaded;
}

bool keeper_mark_checked(Apply *apply, Error *error)
{
    if (apply->keeper.knows_all || !guard_is_settled(apply->guard))
        return true;
    apply->keeper.knows_all = true;
    return database_run(apply->replica->database, error,
                        "REPLACE INTO cdcscope_replica_checked (rowid) VALUES (1)");
}

bool keeper_start(Apply *apply, Error *error)
{
    int64_t is_checked = false;
    if (!database_number(apply->replica->database, &is_checked, error,
                         "SELECT 1 FROM cdcscope_replica_checked"))
        return false;
    apply->keeper = (Keeper){fit, meet_doubt, .follows_ddl = true,
                             .wants_all = apply->state.from_snapshot, .knows_all = is_checked};
    apply->guard =
        guard_create(apply->source, &apply->keeper, apply->filter, &apply->observer, error);
    if (!apply->guard)
        return false;
    guard_set_position(apply->guard, apply->state.position);
    if (apply->has_position)
        return load_tables(apply, error);
    apply->keeper.knows_all = true;
    return database_run(apply->replica->database, error,
                        "REPLACE INTO cdcscope_replica_checked (rowid) VALUES (1)") &&
           (!apply->state.from_snapshot || guard_adopt_all(apply->guard, error));
}
