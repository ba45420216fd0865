#include "sqlite/tracking.h"

#include "base/text.h"
#include "sqlite/coverage.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"

/* Closing the connection rolls back whatever was not committed. */
sqlite3 *tracking_begin(const char *path, bool writes, Error *error)
{
    sqlite3 *database = writes ? database_open(path, SQLITE_OPEN_READWRITE, error)
                               : database_open_to_look(path, error);
    if (!database)
        return NULL;
    bool begun =
        database_header(database).application_id == RECORDING_APPLICATION_ID
            ? FAIL(error, "file \"%s\" is a recording, not an application's database", path)
            : database_run(database, error, writes ? "BEGIN IMMEDIATE" : "BEGIN");
    if (begun)
        return database;
    sqlite3_close(database);
    return NULL;
}

/* Adds the table under its own spelling; with a NULL name, every table. */
static bool add_tables(sqlite3 *database, const char *name, StringList *tables, Error *error)
{
    StringList found = {0};
    bool sound = tables_list(database, name, &found, error);
    if (sound && name && !found.count) {
        sound = FAIL(error, "table \"%s\" does not exist", name);
        error_detail(error, "Views and virtual tables cannot be tracked.");
    } else if (sound && name && table_is_own(name)) {
        sound = FAIL(error, "table \"%s\" is cdcscope's own", name);
    }
    for (size_t i = 0; i < found.count; i++)
        if (!table_is_own(found.items[i]) && !string_list_has(tables, found.items[i]))
            string_list_add(tables, xstrdup(found.items[i]));
    string_list_free(&found);
    return sound;
}

bool tracking_resolve(sqlite3 *database, const StringList *named, StringList *tables, Error *error)
{
    for (size_t i = 0; i < named->count; i++)
        if (!add_tables(database, named->items[i], tables, error))
            return false;
    return named->count || add_tables(database, NULL, tables, error);
}

/* SQLite checks a trigger's body only when it fires, which would be in the application. */
static bool check_own_table(sqlite3 *database, const char *table, const char *columns, Error *error)
{
    int64_t exists = 0;
    if (!database_number(database, &exists, error, "SELECT count(*) FROM pragma_table_list(%Q)",
                         table))
        return false;
    if (!exists || database_run(database, error, "SELECT %s FROM %s LIMIT 0", columns, table))
        return true;
    error_set(error, ERROR_FAILED, "there is a table \"%s\" that track did not create", table);
    error_hint(error, "Rename it.");
    return false;
}

bool tracking_check_own_tables(sqlite3 *database, Error *error)
{
    return check_own_table(database, OWN_CHANGELOG,
                           "seq, table_name, op, before, after, txid, time, consumed", error) &&
           check_own_table(database, OWN_MARKER, "txid", error) &&
           check_own_table(database, OWN_TRACKED, "name", error);
}

bool tracking_check_unmanaged(sqlite3 *database, Error *error)
{
    StringList tracked = {0};
    StringList ledgers = {0};
    bool sound =
        triggers_list_tracked(database, &tracked, error) &&
        database_list(
            database, &ledgers, error,
            "SELECT name FROM sqlite_master WHERE type = 'table' AND (name LIKE '%%migrat%%' OR "
            "name LIKE '%%schema_history'"
            " OR lower(name) IN ('alembic_version', 'aerich', 'atlas_schema_revisions', "
            "'databasechangelog', 'goose_db_version',"
            " 'phinxlog', 'room_master_table', 'schema_version', 'sequelizemeta')) ORDER BY 1");
    if (sound && ledgers.count && !tracked.count) {
        sound = FAIL(
            error,
            "cannot safely track this database, because a migration tool manages it (table \"%s\")",
            ledgers.items[0]);
        error_detail(
            error,
            "The triggers make its DROP COLUMN fail, and its table rebuilds remove them. If it "
            "drops the changelog as an unknown table, every write of the application fails.");
        error_hint(error, "\"cdcscope FILE\" watches the database with nothing installed. For a "
                          "lasting log all the same, pass --force.");
    }
    string_list_free(&tracked);
    string_list_free(&ledgers);
    return sound;
}

/* Whether a column that no trigger reads has been given a value, other than by its default. */
static bool has_unlogged_values(sqlite3 *database, const char *table, int64_t *has_any,
                                Error *error)
{
    StringList tests = {0};
    bool sound = database_list(
        database, &tests, error,
        "SELECT printf('\"%%w\" IS NOT (%%s)', name, coalesce(dflt_value, 'NULL')) FROM "
        "pragma_table_info(%Q) c WHERE NOT EXISTS (SELECT 1 FROM sqlite_master"
        " WHERE type = 'trigger' AND tbl_name = %Q COLLATE NOCASE AND instr(sql, '" OWN_CHANGELOG
        "') AND (instr(sql, printf('.\"%%w\"', c.name)) OR instr(sql, '.' || c.name)))",
        table, table);
    char *condition = string_list_join(&tests, " OR ");
    /* A default that SQLite cannot evaluate here leaves the doubt. */
    Error ignored = {0};
    if (tests.count && !database_number(database, has_any, &ignored,
                                        "SELECT 1 FROM \"%w\" WHERE %s LIMIT 1", table, condition))
        *has_any = true;
    error_clear(&ignored);
    free(condition);
    string_list_free(&tests);
    return sound;
}

/* New triggers must not hide that the old ones have missed something. */
static bool add_blind_marks(sqlite3 *database, const StringList *tables, Buffer *script,
                            Error *error)
{
    StringList expected = {0};
    StringList tracked = {0};
    bool sound = tables_feeding(database, OWN_CHANGELOG, &expected, error) &&
                 triggers_list_tracked(database, &tracked, error);
    for (size_t i = 0; sound && i < expected.count; i++) {
        const char *name = expected.items[i];
        Arena arena = {0};
        Relation *table = NULL;
        Coverage missing = {0};
        int64_t has_missed = false;
        sound = table_describe(database, &arena, slice_of(name), &table, error) && table &&
                table_find_uncovered(database, OWN_CHANGELOG, table, &missing, error);
        if (sound && missing.operations.count && string_list_has(&tracked, name))
            has_missed = true;
        else if (sound && missing.operations.count)
            sound =
                database_number(database, &has_missed, error, "SELECT 1 FROM \"%w\" LIMIT 1", name);
        else if (sound && missing.columns.count)
            sound = has_unlogged_values(database, name, &has_missed, error);
        if (has_missed && string_list_has(tables, name))
            triggers_add_blind_mark(script, name);
        coverage_free(&missing);
        arena_free(&arena);
    }
    string_list_free(&expected);
    string_list_free(&tracked);
    return sound;
}

/* All are made afresh, since a renamed table still has triggers under its old name. */
bool tracking_plan(sqlite3 *database, const StringList *named, StringList *tables, Buffer *script,
                   Error *error)
{
    if (!triggers_list_tracked(database, tables, error) ||
        !tracking_resolve(database, named, tables, error) ||
        !tracking_check_own_tables(database, error))
        return false;
    if (!tables->count)
        return FAIL(error, "file \"%s\" has no tables to track",
                    sqlite3_db_filename(database, "main"));
    bool sound = triggers_add_drops(database, tables, script, error) &&
                 triggers_add_creates(database, tables, script, error) &&
                 add_blind_marks(database, tables, script, error);
    buffer_add(script, named->count ? "" : "INSERT INTO " OWN_TRACKED " VALUES (NULL);\n");
    return sound;
}

/* SQLite has no escapes in names, so such a name can be neither printed nor disguised. */
static bool check_printable(Slice script, Error *error)
{
    Buffer visible = {0};
    text_add_visible_lines(&visible, script);
    bool same = slice_equal(buffer_slice(&visible), script);
    buffer_free(&visible);
    if (!same) {
        error_set(error, ERROR_FAILED,
                  "cannot print the SQL, because a name holds a control character");
        error_hint(error, "Run track without --print.");
    }
    return same;
}

char *tracking_script(const char *path, const StringList *tables, Error *error)
{
    StringList tracked = {0};
    Buffer script = {0};
    buffer_add(&script, "BEGIN IMMEDIATE;\n");
    sqlite3 *database = tracking_begin(path, false, error);
    bool made = database && tracking_plan(database, tables, &tracked, &script, error) &&
                check_printable(buffer_slice(&script), error);
    buffer_add(&script, "COMMIT;\n");
    sqlite3_close(database);
    string_list_free(&tracked);
    if (made)
        return buffer_take(&script);
    buffer_free(&script);
    return NULL;
}
