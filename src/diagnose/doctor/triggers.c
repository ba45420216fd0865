/* SQLite looks inside a trigger only when it fires. One whose table is gone then fails every write.
 */
#include "diagnose/doctor/doctor_private.h"

#include "base/text.h"
#include "sqlite/tables.h"
#include "sqlite/triggers.h"

/* What a trigger lacks, for the caller to free; NULL if nothing. The statements are compiled and
 * not run. */
static char *find_lack(sqlite3 *database, const Relation *table)
{
    const char *name = table->name.data;
    size_t column = 0;
    while (column + 1 < table->column_count && table->columns[column].generated)
        column++;
    char *const trials[] = {
        sqlite3_mprintf("INSERT INTO \"%w\" DEFAULT VALUES", name),
        sqlite3_mprintf("DELETE FROM \"%w\"", name),
        sqlite3_mprintf("UPDATE \"%w\" SET \"%w\" = NULL", name, table->columns[column].name.data)};
    char *lack = NULL;
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        sqlite3_stmt *statement = NULL;
        sqlite3_prepare_v2(database, trials[i], -1, &statement, NULL);
        const char *message = sqlite3_errmsg(database);
        /* The application has functions and collations that we lack. */
        if (!lack && (strstr(message, "no such table") || strstr(message, "no such column") ||
                      strstr(message, "has no column named")))
            lack = xstrdup(message);
        sqlite3_finalize(statement);
        sqlite3_free(trials[i]);
    }
    return lack;
}

static void report_lack(Doctor *doctor, const char *table, const char *lack, bool is_ours)
{
    Finding *finding = findings_add(doctor->findings, SEVERITY_PROBLEM, "broken_trigger", table,
                                    "Writes to table \"%s\" fail in a trigger: %s.", table, lack);
    char *path = shell_word(doctor->options->path);
    if (is_ours)
        finding_add_fix(finding, NULL,
                        "The triggers are cdcscope's. To remove them, run: cdcscope untrack %s",
                        path);
    else
        finding_add_fix(finding, NULL, "Drop the trigger, or restore what it refers to.");
    free(path);
}

bool doctor_find_broken_triggers(Doctor *doctor)
{
    StringList tables = {0};
    StringList tracked = {0};
    sqlite3 *database = database_open_to_look(doctor->options->path, doctor->error);
    if (database)
        sqlite3_db_config(database, SQLITE_DBCONFIG_DQS_DML, 1, NULL);
    bool sound =
        database && triggers_list_tracked(database, &tracked, doctor->error) &&
        database_list(database, &tables, doctor->error,
                      "SELECT name FROM sqlite_master WHERE type = 'table' AND name COLLATE NOCASE "
                      "IN (SELECT tbl_name FROM sqlite_master WHERE type = 'trigger') ORDER BY 1");
    for (size_t i = 0; sound && i < tables.count; i++) {
        Arena arena = {0};
        Relation *table = NULL;
        sound = table_describe(database, &arena, slice_of(tables.items[i]), &table, doctor->error);
        char *lack = table ? find_lack(database, table) : NULL;
        if (lack)
            report_lack(doctor, tables.items[i], lack,
                        string_list_has(&tracked, tables.items[i]) && strstr(lack, OWN_PREFIX));
        free(lack);
        arena_free(&arena);
    }
    string_list_free(&tables);
    string_list_free(&tracked);
    sqlite3_close(database);
    return sound;
}
