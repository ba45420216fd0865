#include "sqlite/stored_table.h"

#include "sqlite/tables.h"
#include "sqlite/values.h"

#include <inttypes.h>

static sqlite3 *open_in_memory(void)
{
    sqlite3 *database = NULL;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK)
        out_of_memory();
    return database;
}

/* What SQLite reads in a row that is older than the column. It adds no column whose default is not
 * constant. */
static Slice evaluate_default(Arena *arena, const Column *column, Slice text)
{
    static const char *const forms[] = {"ALTER TABLE trial ADD v %s DEFAULT %.*s",
                                        "ALTER TABLE trial ADD v %s DEFAULT (%.*s)"};
    if (!text.length)
        return slice_of("null");
    sqlite3 *scratch = open_in_memory();
    sqlite3_exec(scratch, "CREATE TABLE trial (k); INSERT INTO trial VALUES (0)", NULL, NULL, NULL);
    Error ignored = {0};
    Buffer json = {0};
    for (size_t i = 0; i < COUNT_OF(forms) && !json.length; i++) {
        sqlite3_stmt *alter = database_prepare(scratch, &ignored, forms[i],
                                               sqlite_affinity(column->type), SLICE_ARGS(text));
        sqlite3_step(alter);
        sqlite3_finalize(alter);
        sqlite3_stmt *row = database_prepare(scratch, &ignored, "SELECT v FROM trial");
        if (sqlite3_step(row) == SQLITE_ROW)
            json_add_column(&json, row, 0);
        sqlite3_finalize(row);
    }
    Slice fill = json.length ? arena_copy(arena, buffer_slice(&json)) : slice_of("null");
    buffer_free(&json);
    error_clear(&ignored);
    sqlite3_close(scratch);
    return fill;
}

static Slice default_clause(Arena *arena, Slice expression)
{
    char *text = xformat("%s%.*s", expression.length ? "DEFAULT " : "", SLICE_ARGS(expression));
    Slice clause = arena_copy(arena, slice_of(text));
    free(text);
    return clause;
}

/* Without a rowid the key comes first. With one, a key that has no index of its own is the rowid.
 */
static const char places_sql[] =
    "WITH key AS (SELECT name FROM pragma_index_list(?1) WHERE origin = 'pk'),"
    " stored AS (SELECT *, row_number() OVER (ORDER BY cid) - 1 place FROM pragma_table_xinfo(?1) "
    "WHERE hidden <> 2)"
    " SELECT cid, CASE WHEN wr THEN (SELECT min(seqno) FROM key, pragma_index_xinfo(key.name) i "
    "WHERE i.cid = stored.cid)"
    " WHEN pk AND NOT EXISTS (SELECT 1 FROM key) THEN -1 ELSE place END, dflt_value, wr, strict"
    " FROM stored, pragma_table_list(?1) t WHERE t.schema = 'main' ORDER BY cid";

bool stored_table_describe(sqlite3 *database, Arena *arena, Slice name, StoredTable **table,
                           Error *error)
{
    Relation *relation = NULL;
    *table = NULL;
    if (!table_describe(database, arena, name, &relation, error) || !relation)
        return !error->message;
    StoredColumn *columns = arena_alloc(arena, relation->column_count * sizeof *columns);
    sqlite3_stmt *row = database_prepare(database, error, "%s", places_sql);
    database_bind_text(row, 1, name);
    bool has_rowid = true;
    size_t kept = 0;
    while (sqlite3_step(row) == SQLITE_ROW &&
           (size_t)sqlite3_column_int(row, 0) < relation->column_count) {
        Column column = relation->columns[sqlite3_column_int(row, 0)];
        Column typed = column;
        if (sqlite3_column_int(row, 4) && sqlite3_stricmp(column.type.data, "ANY") == 0)
            typed.type = slice_of("");
        int place = sqlite3_column_int(row, 1);
        columns[kept] = (StoredColumn){place < 0 ? PLACE_ROWID : (size_t)place,
                                       strcmp(sqlite_affinity(typed.type), "REAL") == 0,
                                       evaluate_default(arena, &typed, database_text(row, 2))};
        column.fallback.text = default_clause(arena, database_text(row, 2));
        relation->columns[kept++] = column;
        has_rowid = !sqlite3_column_int(row, 3);
    }
    relation->column_count = kept;
    if (kept) {
        *table = arena_alloc(arena, sizeof **table);
        **table = (StoredTable){relation, columns, has_rowid};
    }
    return database_finish(row, error);
}

bool stored_table_parse(Arena *arena, Slice name, Slice sql, StoredTable **table, Error *error)
{
    sqlite3 *scratch = open_in_memory();
    name = arena_copy(arena, name);
    sqlite3_db_config(scratch, SQLITE_DBCONFIG_DEFENSIVE, 0, NULL);
    /* The row of another table lends it a page, which is never read. */
    bool parsed = database_run(scratch, error,
                               "CREATE TABLE lender (v); PRAGMA writable_schema = ON; UPDATE "
                               "sqlite_schema SET name = %Q,"
                               " tbl_name = %Q, sql = %.*Q; PRAGMA writable_schema = RESET",
                               name.data, name.data, SLICE_ARGS(sql)) &&
                  stored_table_describe(scratch, arena, name, table, error) && *table;
    if (!parsed) {
        char *cause = xstrdup(sqlite3_errmsg(scratch));
        error_set(error, ERROR_FAILED, "could not understand the definition of table \"%s\"",
                  name.data);
        error_detail(error, "SQLite %s says: %s.", sqlite3_libversion(), cause);
        error_hint(error, "The file may be corrupt, or written by a newer SQLite.");
        free(cause);
    }
    sqlite3_close(scratch);
    return parsed;
}

void stored_table_add_value(Buffer *out, const StoredTable *table, size_t column,
                            const StoredValues *record, int64_t rowid, TextEncoding encoding)
{
    const StoredColumn *stored = &table->columns[column];
    if (stored->place == PLACE_ROWID)
        buffer_printf(out, "%" PRId64, rowid);
    else if (stored->place < record->count)
        stored_value_add_json(out, record->items[stored->place], encoding, stored->is_real);
    else
        buffer_add_slice(out, stored->fill);
}
