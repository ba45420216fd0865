/* Has the target read the source's values, as it would on their arrival. Nothing is stored. */
#include "diagnose/verify/postgres/postgres.h"

#include "base/sql_text.h"

enum {
    /* Each one leaves errors in the server's log. */
    MAX_UNREADABLE = 50
};

/* Values are read as a type and printed again, in a time zone. */
typedef struct Reading {
    PostgresEndpoint *endpoint;
    Slice type;
    const char *zone;
    Arena *arena;
    Error *error;
} Reading;

static PGresult *ask(const Reading *reading, Value **values, size_t count)
{
    Connection *connection = postgres_connection(&reading->endpoint->endpoint, reading->error);
    if (!connection)
        return NULL;
    Buffer sql = {0};
    buffer_add(&sql, "SET LOCAL TimeZone = ");
    sql_add_literal(&sql, slice_of(reading->zone));
    /* A cast would cut a string that is too long, where the type's input refuses it. */
    bool has_length =
        slice_starts(reading->type, "character") || slice_starts(reading->type, "bit");
    if (has_length)
        buffer_printf(
            &sql, "; SELECT (SELECT v FROM jsonb_to_record(jsonb_build_object('v', x)) r(v %s))",
            reading->type.data);
    else
        buffer_printf(&sql, "; SELECT x::%s", reading->type.data);
    for (size_t i = 0; i < count; i++) {
        buffer_add(&sql, i ? "," : " FROM unnest(ARRAY[");
        sql_add_literal(&sql, values[i]->text);
    }
    PGresult *result = connection_query(
        connection, reading->error, "%s]) WITH ORDINALITY u(x, n) ORDER BY n", buffer_string(&sql));
    buffer_free(&sql);
    return result;
}

/* A value that the target cannot read stays as it is, and so differs from whatever is there. */
static bool read_values(const Reading *reading, Value **values, size_t count)
{
    PGresult *result = ask(reading, values, count);
    for (int row = 0; result && row < PQntuples(result); row++)
        values[row]->text = arena_copy(reading->arena, slice_of(cell_text(result, row, 0)));
    bool is_read = result != NULL;
    PQclear(result);
    if (is_read)
        return true;
    if (!postgres_refused_value(reading->error) || reading->endpoint->unreadable >= MAX_UNREADABLE)
        return false;
    error_clear(reading->error);
    if (count == 1) {
        reading->endpoint->unreadable++;
        return true;
    }
    return read_values(reading, values, count / 2) &&
           read_values(reading, values + count / 2, count - count / 2);
}

/* SQLite's numbers and BLOBs become text, as a consumer would pass them on. */
static void spell_as_text(Arena *arena, Value *value)
{
    Slice hex;
    if (value_holds_hex(*value, "hex", &hex)) {
        char *text = xformat("\\x%.*s", SLICE_ARGS(hex));
        value->text = arena_copy(arena, slice_of(text));
        free(text);
    }
    value->is_json = false;
}

static bool has_zone(const Column *column)
{
    return slice_find(column->type, slice_of(" with time zone")) != SIZE_MAX;
}

bool postgres_convert(Endpoint *endpoint, const TablePair *pair, size_t column, Arena *arena,
                      Value **values, size_t count, Error *error)
{
    PostgresEndpoint *self = (PostgresEndpoint *)endpoint;
    const Column *from = pair_column(pair, END_SOURCE, column);
    const Column *to = pair_column(pair, END_TARGET, column);
    if (self->converted_table != pair->number)
        self->unreadable = 0;
    self->converted_table = pair->number;
    for (size_t i = 0; i < count; i++)
        spell_as_text(arena, values[i]);

    const char *publisher_zone = has_zone(from) ? endpoint->publisher_zone : NULL;
    bool is_utc = strcmp(self->zone, "UTC") == 0 || strcmp(self->zone, "Etc/UTC") == 0;
    const Reading steps[] = {{self, from->type, publisher_zone, arena, error},
                             {self, to->type, self->zone, arena, error},
                             {self, to->type, is_utc ? NULL : "UTC", arena, error}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!steps[i].zone || read_values(&steps[i], values, count))
            continue;
        if (postgres_refused_value(error))
            error_detail(
                error,
                "More than %d of the source's values do not fit column \"%s\" of the target.",
                MAX_UNREADABLE, to->name.data);
        return false;
    }
    return true;
}
