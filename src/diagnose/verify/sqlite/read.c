/* Rows, a page at a time, so that no writer waits long for our lock. */
#include "diagnose/verify/sqlite/sqlite.h"

static void add_select(Buffer *sql, const Selection *selection, const StringList *more)
{
    const Relation *relation = selection->pair->ends[selection->end]->relation;
    for (size_t i = 0; i < relation->column_count; i++) {
        buffer_add(sql, i ? ", " : "SELECT ");
        buffer_add_quoted(sql, relation->columns[i].name, '"');
    }
    for (size_t i = 0; i < more->count; i++)
        buffer_printf(sql, ", %s", more->items[i]);
    buffer_add(sql, " FROM main.");
    buffer_add_quoted(sql, relation->name, '"');
}

static void take_row(Batch *batch, sqlite3_stmt *statement, size_t column_count)
{
    Value *row = batch_add_row(batch, column_count);
    for (size_t i = 0; i < column_count; i++) {
        row[i] = sqlite_cell(&batch->arena, statement, (int)i);
        batch->bytes += row[i].text.length;
    }
}

static bool has_key(const TablePair *pair, const Value *row, const Value *key)
{
    for (size_t i = 0; i < pair->key_count; i++)
        if (!value_equal(row[pair->key[i]], key[pair->key[i]]))
            return false;
    return true;
}

static bool read_by_index(SqliteEndpoint *self, const Selection *selection, RowSink *sink,
                          Error *error)
{
    const Index *index = &selection->pair->ends[selection->end]->lookup;
    Buffer sql = {0};
    add_select(&sql, selection, &(StringList){0});
    for (size_t i = 0; i < index->count; i++) {
        buffer_add(&sql, i ? " AND " : " WHERE ");
        buffer_add_quoted(&sql, index->columns[i].name, '"');
        buffer_add(&sql, " IS ?");
    }
    sqlite3_stmt *statement = database_prepare(self->database, error, "%s", buffer_string(&sql));
    buffer_free(&sql);
    Batch batch = {0};
    bool sound = statement != NULL;
    for (size_t row = 0; sound && row < selection->key_count; row++) {
        Value *key = selection->keys[row];
        for (size_t i = 0; i < index->count; i++)
            sqlite_bind(&batch.arena, statement, (int)i + 1, key[index->columns[i].column]);
        /* Another key may find the same row, as 'a' and 'A' do under NOCASE. */
        while (sqlite3_step(statement) == SQLITE_ROW) {
            take_row(&batch, statement, selection->pair->column_count);
            batch.rows.count -= !has_key(selection->pair, ARRAY_LAST(batch.rows), key);
        }
        sound = sqlite3_reset(statement) == SQLITE_OK || database_fail(self->database, error);
        if (sound && (batch_is_full(&batch) || row + 1 == selection->key_count))
            sound = batch_deliver(&batch, sink, error);
    }
    sqlite3_finalize(statement);
    batch_free(&batch);
    return sound;
}

/* What the rows are stored in the order of: the primary key without a rowid, or else the rowid. */
static bool list_order(sqlite3 *database, const EndTable *table, StringList *order, Error *error)
{
    const char *name = table->relation->name.data;
    if (table->is_view)
        return true;
    if (!database_list(database, order, error,
                       "SELECT printf('\"%%w\"', c.name) FROM pragma_table_list(%Q) t, "
                       "pragma_table_info(%Q, 'main') c"
                       " WHERE t.schema = 'main' AND wr AND pk ORDER BY pk",
                       name, name))
        return false;
    return order->count ||
           database_list(
               database, order, error,
               "SELECT column1 FROM (VALUES ('_rowid_'), ('rowid'), ('oid')) WHERE column1 NOT IN"
               " (SELECT lower(name) FROM pragma_table_xinfo(%Q, 'main')) LIMIT 1",
               name);
}

static sqlite3_stmt *prepare_page(sqlite3 *database, const Selection *selection,
                                  const StringList *order, bool is_first, Error *error)
{
    Buffer sql = {0};
    char *columns = string_list_join(order, ", ");
    add_select(&sql, selection, order);
    if (!is_first) {
        buffer_printf(&sql, " WHERE (%s) > (?", columns);
        for (size_t i = 1; i < order->count; i++)
            buffer_add(&sql, ", ?");
        buffer_add(&sql, ")");
    }
    if (order->count)
        buffer_printf(&sql, " ORDER BY %s", columns);
    sqlite3_stmt *statement = database_prepare(database, error, "%s", buffer_string(&sql));
    free(columns);
    buffer_free(&sql);
    return statement;
}

/* Ends the statement of one page, and gives that of the next. */
static sqlite3_stmt *turn_page(sqlite3_stmt *page, const Selection *selection,
                               const StringList *order, Error *error)
{
    sqlite3_stmt *next = prepare_page(sqlite3_db_handle(page), selection, order, false, error);
    int first = (int)selection->pair->column_count;
    for (int i = 0; next && i < (int)order->count; i++)
        sqlite3_bind_value(next, i + 1, sqlite3_column_value(page, first + i));
    sqlite3_finalize(page);
    return next;
}

static bool read_all(SqliteEndpoint *self, const Selection *selection, RowSink *sink, Error *error)
{
    StringList order = {0};
    Batch batch = {0};
    sqlite3_stmt *page = NULL;
    if (list_order(self->database, selection->pair->ends[selection->end], &order, error))
        page = prepare_page(self->database, selection, &order, true, error);
    bool sound = page != NULL;
    while (sound && sqlite3_step(page) == SQLITE_ROW) {
        take_row(&batch, page, selection->pair->column_count);
        if (!batch_is_full(&batch))
            continue;
        if (order.count)
            page = turn_page(page, selection, &order, error);
        sound = page && batch_deliver(&batch, sink, error);
        if (sound && wakeup_is_raised(self->cancel))
            sound = error_cancelled(error);
    }
    if (sound)
        sound = database_finish(page, error) && batch_deliver(&batch, sink, error);
    else
        sqlite3_finalize(page);
    string_list_free(&order);
    batch_free(&batch);
    return sound;
}

bool sqlite_read(Endpoint *endpoint, const Selection *selection, RowSink *sink, Error *error)
{
    SqliteEndpoint *self = (SqliteEndpoint *)endpoint;
    if (selection->pair->ends[selection->end]->is_absent)
        return true;
    if (selection->uses_index)
        return read_by_index(self, selection, sink, error);
    return read_all(self, selection, sink, error);
}
