#include "sqlite/triggers.h"

#include "sqlite/tables.h"

#define IS_OWN_TRIGGER                                                                             \
    "g.type = 'trigger' AND g.name GLOB '" OWN_PREFIX "*' AND instr(g.sql, '" OWN_CHANGELOG "')"

typedef struct TriggerKind {
    const char *event;
    const char *suffix;
    char op;
} TriggerKind;

bool table_is_own(const char *table)
{
    return sqlite3_strnicmp(table, OWN_PREFIX, (int)strlen(OWN_PREFIX)) == 0;
}

bool triggers_list_tracked(sqlite3 *database, StringList *tables, Error *error)
{
    return database_list(
        database, tables, error,
        "SELECT DISTINCT t.name FROM sqlite_master g"
        " JOIN sqlite_master t ON t.type = 'table' AND t.name = g.tbl_name COLLATE NOCASE"
        " WHERE " IS_OWN_TRIGGER " ORDER BY 1");
}

void triggers_add_changelog(Buffer *script)
{
    /* No constraints: one that failed would fail the application's write. */
    buffer_add(script, "CREATE TABLE IF NOT EXISTS " OWN_CHANGELOG " (\n"
                       "  seq INTEGER PRIMARY KEY AUTOINCREMENT,\n"
                       "  table_name TEXT,\n  op TEXT,\n  before TEXT,\n  after TEXT,\n"
                       "  txid INTEGER,\n  time TEXT,\n  consumed INTEGER DEFAULT 0\n);\n"
                       "CREATE TABLE IF NOT EXISTS " OWN_MARKER
                       " (txid INTEGER PRIMARY KEY AUTOINCREMENT);\n");
}

bool triggers_add_drops(sqlite3 *database, const StringList *tables, Buffer *script, Error *error)
{
    StringList names = {0};
    bool listed = true;
    for (size_t i = 0; listed && i < tables->count; i++)
        listed = database_list(database, &names, error,
                               "SELECT name FROM sqlite_master g WHERE " IS_OWN_TRIGGER
                               " AND tbl_name = %Q COLLATE NOCASE",
                               tables->items[i]);
    for (size_t i = 0; i < names.count; i++) {
        buffer_add(script, "DROP TRIGGER ");
        buffer_add_quoted(script, slice_of(names.items[i]), '"');
        buffer_add(script, ";\n");
    }
    string_list_free(&names);
    return listed;
}

static void add_image(Buffer *script, RowJson row, const char *prefix)
{
    row.prefix = prefix;
    buffer_add(script, ",\n    ");
    if (prefix)
        table_add_row_json(script, &row);
    else
        buffer_add(script, "NULL");
}

static void add_trigger(Buffer *script, RowJson row, TriggerKind kind)
{
    char *name = xformat(OWN_PREFIX "%s_%s", row.table->name.data, kind.suffix);
    buffer_add(script, "CREATE TRIGGER ");
    buffer_add_quoted(script, slice_of(name), '"');
    buffer_printf(script, " AFTER %s ON ", kind.event);
    buffer_add_quoted(script, row.table->name, '"');
    buffer_add(script, " BEGIN\n  INSERT INTO " OWN_CHANGELOG
                       " (table_name, op, txid, time, before, after)\n  VALUES (");
    buffer_add_quoted(script, row.table->name, '\'');
    buffer_printf(script,
                  ", '%c', (SELECT max(txid) FROM " OWN_MARKER
                  "), strftime('%%Y-%%m-%%dT%%H:%%M:%%fZ', 'now')",
                  kind.op);
    add_image(script, row, kind.op == 'c' ? NULL : "OLD.");
    add_image(script, row, kind.op == 'd' ? NULL : "NEW.");
    buffer_add(script, ");\nEND;\n");
    free(name);
}

bool triggers_add_creates(sqlite3 *database, const StringList *tables, Buffer *script, Error *error)
{
    static const TriggerKind kinds[] = {
        {"INSERT", "insert", 'c'}, {"UPDATE", "update", 'u'}, {"DELETE", "delete", 'd'}};
    /* There hex() of a text would give UTF-16, which a reader cannot tell from UTF-8. */
    int64_t is_utf16 = 0;
    bool sound = database_number(database, &is_utf16, error,
                                 "SELECT encoding <> 'UTF-8' FROM pragma_encoding");
    for (size_t i = 0; sound && i < tables->count; i++) {
        Arena arena = {0};
        Relation *table = NULL;
        sound = table_describe(database, &arena, slice_of(tables->items[i]), &table, error);
        for (size_t k = 0; sound && table && k < COUNT_OF(kinds); k++)
            add_trigger(script, (RowJson){.table = table, .uses_json_quote = is_utf16}, kinds[k]);
        arena_free(&arena);
    }
    return sound;
}
