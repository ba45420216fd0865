#include "sqlite/tables.h"

#include "base/json_text.h"

#include <ctype.h>
#include <strings.h>

bool tables_list(sqlite3 *database, const char *name, StringList *names, Error *error)
{
    return database_list(database, names, error,
                         "SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = "
                         "'table' AND name NOT LIKE 'sqlite\\_%%' ESCAPE '\\'"
                         " AND coalesce(name = %Q COLLATE NOCASE, 1) ORDER BY name",
                         name);
}

static bool is_word_part(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

/* Where `word` first stands by itself in the SQL, in any letter case; NULL if nowhere. */
static const char *find_word(const char *sql, const char *word)
{
    for (const char *at = sql; *word && (at = strcasestr(at, word)); at++)
        if ((at == sql || !is_word_part(at[-1])) && !is_word_part(at[strlen(word)]))
            return at;
    return NULL;
}

static bool writes_to(const char *trigger, const char *changelog)
{
    for (const char *at = trigger; (at = find_word(at, "INTO")); at++) {
        const char *name = at + strlen("INTO");
        name += strspn(name, " \t\r\n\"'`[");
        if (strncasecmp(name, changelog, strlen(changelog)) == 0 &&
            !is_word_part(name[strlen(changelog)]))
            return true;
    }
    return false;
}

bool tables_feeding(sqlite3 *database, const char *changelog, StringList *names, Error *error)
{
    sqlite3_stmt *row =
        database_prepare(database, error,
                         "SELECT t.name, g.sql FROM sqlite_master g JOIN sqlite_master t ON t.name "
                         "= g.tbl_name COLLATE NOCASE"
                         " WHERE g.type = 'trigger' AND t.type = 'table' ORDER BY 1");
    while (sqlite3_step(row) == SQLITE_ROW)
        if (writes_to(database_text(row, 1).data, changelog) &&
            !string_list_has(names, database_text(row, 0).data))
            string_list_add(names, slice_dup(database_text(row, 0)));
    return database_finish(row, error);
}

bool table_describe(sqlite3 *database, Arena *arena, Slice name, Relation **relation, Error *error)
{
    ARRAY(Column) columns = {0};
    sqlite3_stmt *row = database_prepare(
        database, error,
        "SELECT name, type, pk, hidden, \"notnull\" FROM pragma_table_xinfo(?) WHERE hidden <> 1");
    database_bind_text(row, 1, name);
    while (sqlite3_step(row) == SQLITE_ROW)
        ARRAY_PUSH(columns, (Column){.name = arena_copy(arena, database_text(row, 0)),
                                     .type = arena_copy(arena, database_text(row, 1)),
                                     .key = sqlite3_column_int(row, 2),
                                     .generated = sqlite3_column_int(row, 3) ? GENERATED_STORED
                                                                             : GENERATED_NO,
                                     .not_null = sqlite3_column_int(row, 4)});
    *relation = columns.count ? relation_copy(arena, &(Relation){.name = name,
                                                                 .columns = columns.items,
                                                                 .column_count = columns.count,
                                                                 .columns_proven = true})
                              : NULL;
    free(columns.items);
    return database_finish(row, error);
}

bool tables_describe_all(sqlite3 *database, RelationSet *relations, Error *error)
{
    StringList names = {0};
    bool sound = tables_list(database, NULL, &names, error);
    for (size_t i = 0; sound && i < names.count; i++) {
        Arena arena = {0};
        Relation *table = NULL;
        sound = table_describe(database, &arena, slice_of(names.items[i]), &table, error);
        if (table)
            relation_set_intern(relations, table);
        arena_free(&arena);
    }
    string_list_free(&names);
    return sound;
}

char *replica_name_for(Slice schema, Slice name)
{
    if (!schema.length || slice_is(schema, "public"))
        return slice_dup(name);
    return xformat("%.*s_%.*s", SLICE_ARGS(schema), SLICE_ARGS(name));
}

const Column *table_rowid_alias(const Relation *table)
{
    const Column *key = relation_sole_key(table);
    return key && strcasecmp(key->type.data, "INTEGER") == 0 ? key : NULL;
}

static void add_member_start(Buffer *sql, Slice key, char opener)
{
    Buffer text = {0};
    buffer_add_char(&text, opener);
    json_add_string(&text, key);
    buffer_add_char(&text, ':');
    buffer_add_quoted(sql, buffer_slice(&text), '\'');
    buffer_free(&text);
}

/* A renamed column is rewritten where it is a column, but not where it is the JSON key. Our own
 * triggers run to megabytes and have the columns in order, so the search goes on from `*ahead`. */
static bool logs_column(const char *triggers, Slice *ahead, Slice column, bool is_first)
{
    Buffer own = {0};
    Buffer usual = {0};
    add_member_start(&own, column, is_first ? '{' : ',');
    buffer_add_quoted(&usual, column, '\'');
    size_t at = slice_find(*ahead, buffer_slice(&own));
    if (at != SIZE_MAX)
        *ahead = slice_from(*ahead, at);
    bool logged = at != SIZE_MAX || strstr(triggers, buffer_string(&own)) ||
                  strcasestr(triggers, buffer_string(&usual));
    buffer_free(&own);
    buffer_free(&usual);
    return logged;
}

/* The first of the three words in a trigger's SQL that is not part of its quoted name. */
static size_t operation_of(const char *trigger, const char *const operations[TRIGGER_OPERATIONS])
{
    const char *first = NULL;
    size_t found = 0;
    for (size_t i = 0; i < TRIGGER_OPERATIONS; i++) {
        const char *at = find_word(trigger, operations[i]);
        while (at && (at == trigger || !isspace((unsigned char)at[-1]) ||
                      !isspace((unsigned char)at[strlen(operations[i])])))
            at = find_word(at + 1, operations[i]);
        if (at && (!first || at < first)) {
            first = at;
            found = i;
        }
    }
    return found;
}

static bool changes_table(const char *trigger, const Relation *table)
{
    const char *body = find_word(trigger, "BEGIN");
    if (!body || find_word(trigger, "BEFORE"))
        return false;
    bool writes = find_word(body, "UPDATE") || find_word(body, "DELETE") || find_word(body, "INTO");
    return writes && find_word(body, table->name.data);
}

bool table_find_uncovered(sqlite3 *database, const char *changelog, const Relation *table,
                          Coverage *missing, Error *error)
{
    static const char *const operations[TRIGGER_OPERATIONS] = {"INSERT", "UPDATE", "DELETE"};
    StringList triggers = {0};
    bool listed = database_list(
        database, &triggers, error,
        "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %Q COLLATE NOCASE"
        " ORDER BY rowid",
        table->name.data);
    bool covered[COUNT_OF(operations)] = {0};
    Buffer all = {0};
    for (size_t i = 0; i < triggers.count; i++)
        if (writes_to(triggers.items[i], changelog)) {
            covered[operation_of(triggers.items[i], operations)] = true;
            buffer_add(&all, triggers.items[i]);
        } else {
            /* The newest trigger fires first. */
            missing->has_other_triggers = true;
            missing->is_out_of_order |= all.length && changes_table(triggers.items[i], table);
        }
    for (size_t i = 0; i < COUNT_OF(operations); i++)
        if (!covered[i])
            string_list_add(&missing->operations, xstrdup(operations[i]));
    const char *sql = buffer_string(&all);
    Slice ahead = buffer_slice(&all);
    for (size_t i = 0; all.length && i < table->column_count; i++) {
        const Column *column = &table->columns[i];
        /* Some logs keep the key in a column of its own. */
        if (!logs_column(sql, &ahead, column->name, i == 0) &&
            !(column->key && !strstr(sql, "'{\"") && find_word(sql, column->name.data)))
            string_list_add(&missing->columns, slice_dup(column->name));
    }
    buffer_free(&all);
    string_list_free(&triggers);
    return listed;
}

/* An @ stands for the column. */
static void add_value_json(Buffer *sql, const RowJson *row, Slice column)
{
    static const char escaped_text[] =
        "CASE WHEN instr(@, char(0)) OR @ GLOB char(42, 91, 1, 45, 8, 11, 12, 14, 45, 31, 93, 42) "
        "THEN '{\"text_hex\":\"' || hex(@) || '\"}'"
        " ELSE '\"' || replace(replace(replace(replace(replace(@, '\\', '\\\\'), '\"', '\\\"'), "
        "char(10), '\\n'), char(13), '\\r'), char(9), '\\t') || '\"' END";
    /* json_object() rounds a real. quote() does too, rarely, where SQLite's own parser reads 15
     * digits back wrong. Far from 1, printf() needs spare digits to get 17 right. */
    static const char real[] =
        " WHEN 'real' THEN replace(CASE WHEN CAST(printf('%.12g', @) AS REAL) = @ THEN quote(@)"
        " WHEN abs(@) BETWEEN 1e-20 AND 1e20 THEN printf('%!.17g', @)"
        " ELSE printf('%!.20e', @) END, 'Inf', '9e999')";
    /* A log row past SQLite's limit of 1,000,000,000 bytes would fail the application's write. */
    static const char start[] =
        "CASE CASE WHEN length(@) > 100000000 THEN 'large' ELSE typeof(@) END"
        " WHEN 'null' THEN 'null'"
        " WHEN 'large' THEN '{\"too_large\":' || length(@) || '}'"
        " WHEN 'blob' THEN '{\"hex\":\"' || hex(@) || '\"}' WHEN 'text' THEN ";
    const char *const parts[] = {start, row->uses_json_quote ? "json_quote(@ || '')" : escaped_text,
                                 real, " ELSE quote(@) END"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        for (const char *at = parts[i]; *at; at++) {
            if (*at != '@') {
                buffer_add_char(sql, *at);
                continue;
            }
            buffer_add(sql, row->prefix);
            buffer_add_quoted(sql, column, '"');
        }
}

void table_add_row_json(Buffer *sql, const RowJson *row)
{
    /* In groups, because an expression may nest only 1,000 deep. */
    enum {
        GROUP = 50
    };
    buffer_add_char(sql, '(');
    for (size_t i = 0; i < row->table->column_count; i++) {
        buffer_add(sql, i == 0 ? "" : i % GROUP ? "\n    || " : ")\n    || (");
        add_member_start(sql, row->keys ? row->keys[i] : row->table->columns[i].name,
                         i ? ',' : '{');
        buffer_add(sql, " || ");
        add_value_json(sql, row, row->table->columns[i].name);
    }
    buffer_add(sql, ") || '}'");
}
