/* Turso's log, which holds rows as SQLite stores them. They name no columns, so each is read by the
 * definition that its table had then. */
#include "source/changelog/changelog_private.h"

#include "model/change.h"
#include "sqlite/stored_table.h"
#include "sqlite/values.h"

enum {
    SCHEMA_TYPE,
    SCHEMA_NAME,
    SCHEMA_TABLE,
    SCHEMA_ROOT,
    SCHEMA_SQL,
    SCHEMA_FIELDS
};

enum {
    TYPE_DELETE = -1,
    TYPE_UPDATE,
    TYPE_INSERT,
    TYPE_COMMIT
};

/* It holds for the log's rows from `from` to `until`. */
typedef struct Definition {
    Arena arena;
    StoredTable *table; /* NULL if it is not known */
    int64_t from;
    int64_t until;
} Definition;

static void free_definition(void *memory)
{
    Definition *definition = memory;
    arena_free(&definition->arena);
    free(definition);
}

void changelog_forget_definitions(ChangelogSource *self)
{
    map_free(&self->definitions, free_definition);
    self->definitions = (Map){0};
}

/* The log has the changes to sqlite_schema too. The next one to the table says what it was before.
 */
static bool find_definition(ChangelogSource *self, Slice name, Definition *definition, Error *error)
{
    char *const *columns = self->layout.columns;
    sqlite3_stmt *row =
        database_prepare(self->database, error,
                         "SELECT \"%w\", \"%w\" FROM \"%w\" WHERE \"%w\" > %lld AND \"%w\" IN "
                         "('sqlite_schema', 'sqlite_master') ORDER BY 1",
                         columns[ROLE_SEQ], columns[ROLE_BEFORE], self->layout.changelog,
                         columns[ROLE_SEQ], (long long)definition->from, columns[ROLE_TABLE]);
    Slice known_as = slice_is(name, "sqlite_schema") ? slice_of("sqlite_master") : name;
    StoredValues values = {0};
    bool sound = true;
    while (definition->until == INT64_MAX && sqlite3_step(row) == SQLITE_ROW) {
        if (!record_split(database_blob(row, 1), &values) || values.count != SCHEMA_FIELDS ||
            !slice_is(values.items[SCHEMA_TYPE].bytes, "table") ||
            !slice_equal(values.items[SCHEMA_NAME].bytes, name))
            continue;
        definition->until = sqlite3_column_int64(row, 0);
        sound = stored_table_parse(&definition->arena, name, values.items[SCHEMA_SQL].bytes,
                                   &definition->table, error);
    }
    free(values.items);
    return database_finish(row, error) && sound &&
           (definition->table || stored_table_describe(self->database, &definition->arena, known_as,
                                                       &definition->table, error));
}

static bool describe(ChangelogSource *self, Slice name, int64_t seq, const StoredTable **table,
                     Error *error)
{
    Definition *definition = map_get(&self->definitions, name);
    if (!definition) {
        definition = xcalloc(1, sizeof *definition);
        map_put(&self->definitions, name, definition);
    }
    if (seq < definition->from || seq > definition->until) {
        arena_free(&definition->arena);
        *definition = (Definition){.from = seq, .until = INT64_MAX};
        if (!find_definition(self, name, definition, error)) {
            definition->until = 0;
            return false;
        }
    }
    *table = definition->table;
    return true;
}

/* What cannot be read is left in hex, which makes the row undecodable. */
static void add_image(Buffer *image, const StoredTable *table, Slice record, int64_t rowid)
{
    StoredValues values = {0};
    if (!table || !record_split(record, &values) || values.count > table->relation->column_count) {
        buffer_add_hex(image, record);
    } else {
        for (size_t i = 0; i < table->relation->column_count; i++) {
            json_add_member(image, 0, table->relation->columns[i].name);
            stored_table_add_value(image, table, i, &values, rowid, TEXT_UTF8);
        }
        buffer_add_char(image, '}');
    }
    free(values.items);
}

/* In some modes the log has no more of a row than its rowid. */
static void add_key(Buffer *image, const StoredTable *table, int64_t rowid)
{
    for (size_t i = 0; table && i < table->relation->column_count; i++)
        if (table->columns[i].place == PLACE_ROWID) {
            json_add_member(image, 0, table->relation->columns[i].name);
            stored_table_add_value(image, table, i, NULL, rowid, TEXT_UTF8);
            buffer_add_char(image, '}');
        }
}

bool changelog_read_records(ChangelogSource *self, sqlite3_stmt *row,
                            Slice fields[CHANGELOG_FIELDS], bool *is_change, Error *error)
{
    static const char *const ops[] = {"d", "u", "c"};
    int64_t type = sqlite3_column_int64(row, COLUMN_FIELDS + CHANGELOG_OP);
    bool is_number = sqlite3_column_type(row, COLUMN_FIELDS + CHANGELOG_OP) == SQLITE_INTEGER;
    int64_t rowid = sqlite3_column_int64(row, COLUMN_EXTRAS);
    fields[CHANGELOG_OP] = is_number && type >= TYPE_DELETE && type <= TYPE_INSERT
                               ? slice_of(ops[type - TYPE_DELETE])
                               : database_text(row, COLUMN_FIELDS + CHANGELOG_OP);
    fields[CHANGELOG_TABLE] = database_text(row, COLUMN_FIELDS + CHANGELOG_TABLE);
    fields[CHANGELOG_TIME] = database_text(row, COLUMN_FIELDS + CHANGELOG_TIME);
    fields[CHANGELOG_KEY] = slice_of("");
    *is_change = type != TYPE_COMMIT;
    const StoredTable *table = NULL;
    if (*is_change && !describe(self, fields[CHANGELOG_TABLE],
                                sqlite3_column_int64(row, COLUMN_SEQ), &table, error))
        return false;
    for (Side side = SIDE_BEFORE; side <= SIDE_AFTER; side++) {
        Slice record = database_blob(row, COLUMN_FIELDS + CHANGELOG_BEFORE + (int)side);
        if (record.length)
            add_image(&self->images[side], table, record, rowid);
        else if (side == (type == TYPE_DELETE ? SIDE_BEFORE : SIDE_AFTER))
            add_key(&self->images[side], table, rowid);
        fields[CHANGELOG_BEFORE + side] = buffer_slice(&self->images[side]);
    }
    return true;
}
