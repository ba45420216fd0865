/* The rows of the logged tables and the end of the changelog, read in one transaction. */
#include "source/changelog/changelog_private.h"

#include "format/json/changelog.h"
#include "sqlite/row_json.h"

enum {
    ROWS_PER_PAGE = 500
};

typedef struct TableSnapshot {
    StringList tables;
    size_t next_table;
    sqlite3_stmt *pages[2]; /* the first, and those after a key */
    bool past_first_page;
    int64_t end;
    uint64_t rows;
    bool yields;
    bool is_void; /* a writer came */
    uint64_t rows_at_lock;
    uint32_t change_counter;
} TableSnapshot;

static bool begin(ChangelogSource *self, Error *error)
{
    const SourceOptions *options = &self->source.options;
    if (!changelog_open(self, error))
        return false;
    bool must_yield = !self->is_wal && !options->force;
    if (must_yield && !options->snapshot_yields) {
        error_set(error, ERROR_FAILED,
                  "a snapshot would block the writers of \"%s\" until it is done",
                  self->source.options.path);
        error_hint(
            error,
            "Pass --force to take it anyway, or switch the database to PRAGMA journal_mode = WAL.");
        return false;
    }
    TableSnapshot *snapshot = self->snapshot = xcalloc(1, sizeof *snapshot);
    if (!database_run(self->database, error, "BEGIN") ||
        !changelog_high_water(self, self->database, &snapshot->end, error) ||
        !changelog_landmark(self, snapshot->end, &self->last, error) ||
        !tables_feeding(self->database, self->layout.changelog, &snapshot->tables, error) ||
        (!snapshot->tables.count && self->layout.only_table &&
         !tables_list(self->database, self->layout.only_table, &snapshot->tables, error))) {
        table_snapshot_close(self);
        return false;
    }
    snapshot->yields = must_yield;
    snapshot->change_counter = database_header(self->database).change_counter;
    scanner_put(self->scanner, &(Event){.kind = EVENT_BEGIN,
                                        .position = (Position)snapshot->end,
                                        .time = timestamp_now(),
                                        .boundary.grouping = GROUPING_SNAPSHOT});
    return true;
}

/* The rowid where there is one, because any other primary key may hold NULL. */
static bool add_paging_key(sqlite3 *database, const Relation *table, Buffer *key,
                           Buffer *parameters, Error *error)
{
    static const char *const rowid_names[] = {"_rowid_", "rowid", "oid"};
    StringList columns = {0};
    bool listed = database_list(database, &columns, error,
                                "SELECT c.name FROM pragma_table_list(%Q) t, "
                                "pragma_table_info(t.name) c WHERE t.wr AND c.pk ORDER BY c.pk",
                                table->name.data);
    for (size_t i = 0; i < COUNT_OF(rowid_names) && !columns.count; i++)
        if (relation_find_column(table, slice_of(rowid_names[i]), 0) == SIZE_MAX)
            string_list_add(&columns, xstrdup(rowid_names[i]));
    for (size_t i = 0; i < columns.count; i++) {
        buffer_add(key, i ? ", " : "");
        buffer_add_quoted(key, slice_of(columns.items[i]), '"');
        buffer_add(parameters, i ? ", ?" : "?");
    }
    string_list_free(&columns);
    return listed;
}

static bool open_table(ChangelogSource *self, Error *error)
{
    TableSnapshot *snapshot = self->snapshot;
    const char *name = snapshot->tables.items[snapshot->next_table++];
    const StringList *only = self->source.options.snapshot_tables;
    if (only && !string_list_has(only, name))
        return true;
    Arena arena = {0};
    Relation *table = NULL;
    Buffer json = {0};
    Buffer key = {0};
    Buffer parameters = {0};
    if (table_describe(self->database, &arena, slice_of(name), &table, error) && table &&
        add_paging_key(self->database, table, &key, &parameters, error)) {
        row_json_add(&json, &(RowJson){.table = table, .prefix = "", .uses_json_quote = true});
        const char *order = buffer_string(&key);
        snapshot->pages[0] = database_prepare(
            self->database, error, "SELECT %s, %s FROM \"%w\" ORDER BY %s LIMIT %d",
            buffer_string(&json), order, name, order, ROWS_PER_PAGE);
        snapshot->pages[1] = database_prepare(
            self->database, error,
            "SELECT %s, %s FROM \"%w\" WHERE (%s) > (%s) ORDER BY %s LIMIT %d", json.data, order,
            name, order, buffer_string(&parameters), order, ROWS_PER_PAGE);
    }
    snapshot->past_first_page = false;
    buffer_free(&json);
    buffer_free(&key);
    buffer_free(&parameters);
    arena_free(&arena);
    return snapshot->pages[0] && snapshot->pages[1];
}

static void close_table(TableSnapshot *snapshot)
{
    for (size_t i = 0; i < COUNT_OF(snapshot->pages); i++) {
        sqlite3_finalize(snapshot->pages[i]);
        snapshot->pages[i] = NULL;
    }
}

static bool read_page(ChangelogSource *self, Error *error)
{
    TableSnapshot *snapshot = self->snapshot;
    sqlite3_stmt *row = snapshot->pages[snapshot->past_first_page];
    int count = 0;
    while (count < ROWS_PER_PAGE && sqlite3_step(row) == SQLITE_ROW) {
        Slice fields[CHANGELOG_FIELDS] = {
            [CHANGELOG_OP] = slice_of("r"),
            [CHANGELOG_TABLE] = slice_of(snapshot->tables.items[snapshot->next_table - 1]),
            [CHANGELOG_AFTER] = database_text(row, 0)};
        changelog_write(&self->record, fields);
        scanner_feed(self->scanner, (Position)snapshot->end, buffer_slice(&self->record));
        count++;
    }
    ARRAY(sqlite3_value *) key = {0};
    for (int i = 1; count == ROWS_PER_PAGE && i < sqlite3_column_count(row); i++)
        ARRAY_PUSH(key, sqlite3_value_dup(sqlite3_column_value(row, i)));
    bool sound = sqlite3_reset(row) == SQLITE_OK || database_fail(self->database, error);
    for (size_t i = 0; i < key.count; i++) {
        sqlite3_bind_value(snapshot->pages[1], (int)i + 1, key.items[i]);
        sqlite3_value_free(key.items[i]);
    }
    free(key.items);
    snapshot->past_first_page = true;
    snapshot->rows += (uint64_t)count;
    replace_string(&self->source.status.activity,
                   xformat("snapshot: %s, table %zu of %zu",
                           label_plural(snapshot->rows, "row").text, snapshot->next_table,
                           snapshot->tables.count));
    if (count < ROWS_PER_PAGE)
        close_table(snapshot);
    return sound;
}

/* Lets a waiting writer in. What has been read holds only if none came. */
static bool yield(ChangelogSource *self, Error *error)
{
    TableSnapshot *snapshot = self->snapshot;
    int64_t ignored = 0;
    sqlite3_exec(self->database, "COMMIT; BEGIN", NULL, NULL, NULL);
    if (!database_number(self->database, &ignored, error, "PRAGMA schema_version"))
        return false;
    snapshot->rows_at_lock = snapshot->rows;
    if (database_header(self->database).change_counter == snapshot->change_counter)
        return true;
    error_set(error, ERROR_TRANSIENT, "file \"%s\" was written while its tables were being read",
              self->source.options.path);
    error_hint(error, "Pass --force to hold its writers off meanwhile, or switch the database to "
                      "PRAGMA journal_mode = WAL.");
    snapshot->is_void = true;
    return false;
}

bool table_snapshot_is_void(const ChangelogSource *self)
{
    return self->snapshot && self->snapshot->is_void;
}

bool table_snapshot_read(ChangelogSource *self, Error *error)
{
    TableSnapshot *snapshot = self->snapshot;
    if (!snapshot)
        return begin(self, error);
    if (snapshot->yields && snapshot->rows - snapshot->rows_at_lock >= ROWS_PER_LOCK &&
        !yield(self, error))
        return false;
    if (snapshot->pages[0])
        return read_page(self, error);
    if (snapshot->next_table < snapshot->tables.count)
        return open_table(self, error);
    scanner_close_group(self->scanner, TRANSACTION_COMMITTED);
    self->read_to = self->horizon = snapshot->end;
    changelog_pass(self, self->last);
    self->started = true;
    table_snapshot_close(self);
    replace_string(&self->source.status.activity, NULL);
    return true;
}

void table_snapshot_close(ChangelogSource *self)
{
    if (!self->snapshot)
        return;
    close_table(self->snapshot);
    sqlite3_exec(self->database, "COMMIT", NULL, NULL, NULL);
    string_list_free(&self->snapshot->tables);
    free(self->snapshot);
    self->snapshot = NULL;
}
