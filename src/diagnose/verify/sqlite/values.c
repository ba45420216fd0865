#include "diagnose/verify/sqlite/sqlite.h"

#include <errno.h>
#include <inttypes.h>

static Value typed(Arena *arena, Slice json)
{
    return (Value){arena_copy(arena, json), VALUE_SENT, .is_json = true};
}

static Value integer_value(Arena *arena, int64_t number)
{
    return typed(arena, slice_of(label_format("%" PRId64, number).text));
}

static Value real_value(Arena *arena, double number)
{
    return typed(arena, slice_of(real_label(number).text));
}

static Value blob_value(Arena *arena, Slice bytes)
{
    Buffer json = {0};
    json_add_blob(&json, bytes);
    Value value = typed(arena, buffer_slice(&json));
    buffer_free(&json);
    return value;
}

Value sqlite_cell(Arena *arena, sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL:
        return (Value){.state = VALUE_NULL};
    case SQLITE_INTEGER:
        return typed(arena, database_text(row, column));
    case SQLITE_FLOAT:
        return real_value(arena, sqlite3_column_double(row, column));
    case SQLITE_BLOB:
        return blob_value(arena, database_blob(row, column));
    default:
        return (Value){arena_copy(arena, database_text(row, column)), VALUE_SENT};
    }
}

static bool parse_integer(const char *text, int64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return *text && !*end && !errno;
}

Value sqlite_logged_value(Arena *arena, Value logged)
{
    Slice hex;
    int64_t number;
    if (!logged.is_json || logged.state != VALUE_SENT)
        return logged;
    if (value_holds_hex(logged, "hex", &hex))
        return blob_value(arena, arena_unhex(arena, hex));
    if (logged.text.data[0] == '{' || logged.text.data[0] == '[')
        return (Value){logged.text, VALUE_SENT};
    if (slice_is(logged.text, "true") || slice_is(logged.text, "false"))
        return integer_value(arena, slice_is(logged.text, "true"));
    const char *digits = arena_copy(arena, logged.text).data;
    if (parse_integer(digits, &number))
        return integer_value(arena, number);
    return real_value(arena, strtod(digits, NULL));
}

void sqlite_bind(Arena *arena, sqlite3_stmt *statement, int index, Value value)
{
    Slice hex;
    int64_t number;
    if (value.state != VALUE_SENT) {
        sqlite3_bind_null(statement, index);
    } else if (!value.is_json) {
        database_bind_text(statement, index, value.text);
    } else if (value_holds_hex(value, "hex", &hex)) {
        database_bind_blob(statement, index, arena_unhex(arena, hex));
    } else {
        const char *digits = arena_copy(arena, value.text).data;
        if (parse_integer(digits, &number))
            sqlite3_bind_int64(statement, index, number);
        else
            sqlite3_bind_double(statement, index, strtod(digits, NULL));
    }
}

/* Most values of a replica are such, and need no trial. */
static bool is_plain_integer(Slice text)
{
    enum {
        SAFE_DIGITS = 18
    };
    uint64_t number;
    return text.length <= SAFE_DIGITS && slice_to_number(text, &number) &&
           (text.data[0] != '0' || text.length == 1);
}

/* SQLite has no booleans, and whoever fills a column of numbers with them writes 1 and 0. */
static Value as_bound(Value value, const Column *from, bool takes_numbers)
{
    if (!takes_numbers || !slice_is(from->type, "boolean") || value.is_json)
        return value;
    return (Value){slice_of(slice_is(value.text, "t") ? "1" : "0"), VALUE_SENT, .is_json = true};
}

static bool open_scratch(SqliteEndpoint *self, Error *error)
{
    if (self->scratch)
        return true;
    if (sqlite3_open(":memory:", &self->scratch) != SQLITE_OK)
        out_of_memory();
    return database_run(self->scratch, error,
                        "PRAGMA journal_mode = OFF; CREATE TABLE trial (\"INTEGER\" INTEGER, "
                        "\"TEXT\" TEXT, \"REAL\" REAL,"
                        " \"NUMERIC\" NUMERIC); INSERT INTO trial DEFAULT VALUES; BEGIN");
}

bool sqlite_convert(Endpoint *endpoint, const TablePair *pair, size_t column, Arena *arena,
                    Value **values, size_t count, Error *error)
{
    SqliteEndpoint *self = (SqliteEndpoint *)endpoint;
    const char *affinity = sqlite_affinity(pair_column(pair, END_TARGET, column)->type);
    bool takes_integers = strcmp(affinity, "INTEGER") == 0 || strcmp(affinity, "NUMERIC") == 0;
    if (!open_scratch(self, error))
        return false;
    sqlite3_stmt *write =
        database_prepare(self->scratch, error, "UPDATE trial SET \"%w\" = ?", affinity);
    sqlite3_stmt *read =
        database_prepare(self->scratch, error, "SELECT \"%w\" FROM trial", affinity);
    bool sound = write && read;
    for (size_t i = 0; sound && i < count; i++) {
        if (takes_integers && is_plain_integer(values[i]->text)) {
            values[i]->is_json = true;
            continue;
        }
        sqlite_bind(arena, write, 1,
                    as_bound(*values[i], pair_column(pair, END_SOURCE, column), takes_integers));
        sound = database_step(write, error);
        if (sound && sqlite3_step(read) == SQLITE_ROW)
            *values[i] = sqlite_cell(arena, read, 0);
        sqlite3_reset(read);
    }
    sqlite3_finalize(write);
    sqlite3_finalize(read);
    return sound;
}
