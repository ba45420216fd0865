#include "sqlite/triggers.h"

#include "base/json_text.h"
#include "format/json/changelog.h"
#include "sqlite/row_json.h"
#include "sqlite/tables.h"
#include "sqlite/values.h"

#define IS_OWN_TRIGGER                                                                             \
    "g.type = 'trigger' AND g.name GLOB '" OWN_PREFIX "*' AND instr(g.sql, '" OWN_CHANGELOG "')"

#define NOW "strftime('%Y-%m-%dT%H:%M:%fZ', 'now')"

enum {
    /* The log needs two columns for each, and SQLite allows a query 2,000. */
    WIDEST_COPIED = 980
};

typedef struct TriggerKind {
    const char *event;
    const char *suffix;
    char op;
    const char *json_columns;
} TriggerKind;

bool table_is_own(const char *table)
{
    return sqlite3_strnicmp(table, OWN_PREFIX, (int)strlen(OWN_PREFIX)) == 0;
}

bool changelog_is_own(const char *changelog)
{
    return sqlite3_stricmp(changelog, OWN_CHANGELOG) == 0;
}

bool triggers_list_tracked(sqlite3 *database, StringList *tables, Error *error)
{
    int64_t remembers = false;
    StringList found = {0};
    bool listed =
        database_number(database, &remembers, error,
                        "SELECT 1 FROM pragma_table_info('" OWN_TRACKED "') WHERE name = 'name'") &&
        database_list(database, &found, error,
                      "SELECT name FROM sqlite_master WHERE type = 'table' AND name COLLATE NOCASE "
                      "IN (SELECT tbl_name FROM sqlite_master g"
                      " WHERE " IS_OWN_TRIGGER "%s) ORDER BY 1",
                      remembers ? " UNION SELECT name FROM " OWN_TRACKED : "");
    for (size_t i = 0; i < found.count; i++)
        if (!string_list_has(tables, found.items[i]))
            string_list_add(tables, xstrdup(found.items[i]));
    string_list_free(&found);
    return listed;
}

bool triggers_track_all(sqlite3 *database, bool *tracks_all, Error *error)
{
    int64_t remembers = false;
    int64_t has_mark = false;
    bool sound =
        database_number(database, &remembers, error,
                        "SELECT count(*) FROM pragma_table_list('" OWN_TRACKED "')") &&
        (!remembers || database_number(database, &has_mark, error,
                                       "SELECT count(*) FROM " OWN_TRACKED " WHERE name IS NULL"));
    *tracks_all = has_mark;
    return sound;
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

static void add_json_image(Buffer *script, RowJson row, const char *prefix)
{
    row.prefix = prefix;
    buffer_add(script, ",\n    ");
    row_json_add(script, &row);
}

static void add_names(Buffer *script, const Relation *table)
{
    Buffer json = {0};
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_add_char(&json, i ? ',' : '[');
        json_add_string(&json, table->columns[i].name);
    }
    buffer_add_char(&json, ']');
    buffer_add(script, ",\n    ");
    buffer_add_quoted(script, buffer_slice(&json), '\'');
    buffer_free(&json);
}

/* Values are copied as they are, which is exact, short and quick. One row fits in the log as it
 * fits in its table, but the two of an update may not. */
static void add_values(Buffer *script, const Relation *table, const char *prefix, bool is_update)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const char *affinity = sqlite_affinity(table->columns[i].type);
        bool may_be_large =
            is_update && strcmp(affinity, "INTEGER") != 0 && strcmp(affinity, "REAL") != 0;
        char *value = sqlite3_mprintf("%s\"%w\"", prefix, table->columns[i].name.data);
        buffer_add(script, i ? ", " : ",\n    ");
        if (may_be_large) {
            buffer_printf(script, "CASE WHEN length(%s)>%d THEN x'", value, LARGEST_LOGGED_VALUE);
            buffer_add_hex(script, slice_of(OWN_TOO_LARGE));
            buffer_printf(script, "' ELSE %s END", value);
        } else {
            buffer_add(script, value);
        }
        sqlite3_free(value);
    }
}

static bool is_logged_as_json(const Relation *table)
{
    return table->column_count > WIDEST_COPIED;
}

static void add_trigger(Buffer *script, RowJson row, TriggerKind kind)
{
    const Relation *table = row.table;
    const char *const prefixes[] = {kind.op == 'c' ? "NEW." : "OLD.", "NEW."};
    size_t images = kind.op == 'u' ? 2 : 1;
    char *name = xformat(OWN_PREFIX "%s_%s", table->name.data, kind.suffix);
    buffer_add(script, "CREATE TRIGGER ");
    buffer_add_quoted(script, slice_of(name), '"');
    buffer_printf(script, " AFTER %s ON ", kind.event);
    buffer_add_quoted(script, table->name, '"');
    buffer_printf(script, " BEGIN\n  INSERT INTO " OWN_CHANGELOG " (table_name, op, txid, time, %s",
                  is_logged_as_json(table) ? kind.json_columns : OWN_NAMES_COLUMN);
    for (size_t i = 1; !is_logged_as_json(table) && i <= images * table->column_count; i++)
        buffer_printf(script, ", v%zu", i);
    buffer_add(script, ")\n  VALUES (");
    buffer_add_quoted(script, table->name, '\'');
    buffer_printf(script, ", '%c', (SELECT max(txid) FROM " OWN_MARKER "), %s", kind.op, NOW);
    if (!is_logged_as_json(table))
        add_names(script, table);
    for (size_t i = 0; i < images; i++)
        if (is_logged_as_json(table))
            add_json_image(script, row, prefixes[i]);
        else
            add_values(script, table, prefixes[i], kind.op == 'u');
    buffer_add(script, ");\nEND;\n");
    free(name);
}

/* No constraints: one that failed would fail the application's write. */
static bool add_changelog(sqlite3 *database, size_t values, Buffer *script, Error *error)
{
    StringList present = {0};
    bool listed = database_list(database, &present, error,
                                "SELECT name FROM pragma_table_info('" OWN_CHANGELOG "')");
    if (!present.count)
        buffer_add(script, "CREATE TABLE " OWN_CHANGELOG " (\n"
                           "  seq INTEGER PRIMARY KEY AUTOINCREMENT,\n"
                           "  table_name TEXT,\n  op TEXT,\n  before TEXT,\n  after TEXT,\n"
                           "  txid INTEGER,\n  time TEXT,\n  consumed INTEGER DEFAULT 0");
    for (size_t i = 0; i <= values; i++) {
        Label column = i ? label_format("v%zu", i) : (Label){OWN_NAMES_COLUMN};
        if (!present.count)
            buffer_printf(script, ",%s%s", i % 20 ? " " : "\n  ", column.text);
        else if (!string_list_has(&present, column.text))
            buffer_printf(script, "ALTER TABLE " OWN_CHANGELOG " ADD %s;\n", column.text);
    }
    buffer_add(script, present.count ? "" : "\n);\n");
    buffer_add(script, "CREATE TABLE IF NOT EXISTS " OWN_MARKER
                       " (txid INTEGER PRIMARY KEY AUTOINCREMENT);\n"
                       "CREATE TABLE IF NOT EXISTS " OWN_TRACKED " (name TEXT);\n"
                       "DELETE FROM " OWN_TRACKED ";\n");
    string_list_free(&present);
    return listed;
}

bool triggers_add_creates(sqlite3 *database, const StringList *tables, Buffer *script, Error *error)
{
    static const TriggerKind kinds[] = {{"INSERT", "insert", 'c', "after"},
                                        {"UPDATE", "update", 'u', "before, after"},
                                        {"DELETE", "delete", 'd', "before"}};
    /* There hex() of a text would give UTF-16, which a reader cannot tell from UTF-8. */
    int64_t is_utf16 = 0;
    bool sound = database_number(database, &is_utf16, error,
                                 "SELECT encoding <> 'UTF-8' FROM pragma_encoding");
    Buffer triggers = {0};
    size_t widest = 0;
    for (size_t i = 0; sound && i < tables->count; i++) {
        Arena arena = {0};
        Relation *table = NULL;
        sound = table_describe(database, &arena, slice_of(tables->items[i]), &table, error);
        for (size_t k = 0; sound && table && k < COUNT_OF(kinds); k++)
            add_trigger(&triggers, (RowJson){.table = table, .uses_json_quote = is_utf16},
                        kinds[k]);
        if (table && !is_logged_as_json(table))
            widest = MAX(widest, table->column_count);
        buffer_add(&triggers, "INSERT INTO " OWN_TRACKED " VALUES (");
        buffer_add_quoted(&triggers, slice_of(tables->items[i]), '\'');
        buffer_add(&triggers, ");\n");
        arena_free(&arena);
    }
    sound = sound && add_changelog(database, 2 * widest, script, error);
    buffer_add_slice(script, buffer_slice(&triggers));
    buffer_free(&triggers);
    return sound;
}

void triggers_add_blind_mark(Buffer *script, const char *table)
{
    buffer_add(script, "INSERT INTO " OWN_CHANGELOG
                       " (op, time, table_name) VALUES ('" CHANGELOG_BLIND_OP "', " NOW ", ");
    buffer_add_quoted(script, slice_of(table), '\'');
    buffer_add(script, ");\n");
}
