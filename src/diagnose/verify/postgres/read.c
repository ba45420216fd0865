/* Rows and their hashes. A table is read by ranges of blocks, which needs no index and no order. */
#include "diagnose/verify/postgres/postgres.h"

#include "base/sql_text.h"

#include <inttypes.h>

static const EndTable *table_of(const Selection *selection)
{
    return selection->pair->ends[selection->end];
}

static void add_column(Buffer *sql, const Selection *selection, size_t column)
{
    buffer_add(sql, "t.");
    sql_add_name(sql, pair_column(selection->pair, selection->end, column)->name);
}

/* A cast to these types does what their input does, whatever the settings. */
static bool is_cast_on_source(const Selection *selection, size_t column)
{
    Slice type = pair_column(selection->pair, END_TARGET, column)->type;
    bool is_safe = slice_is(type, "numeric") || slice_starts(type, "numeric(") ||
                   slice_is(type, "real") || slice_is(type, "double precision") ||
                   slice_is(type, "jsonb");
    return is_safe && selection->hashing.casts && selection->end == END_SOURCE &&
           selection->pair->converts[column];
}

static void add_hashed_column(Buffer *sql, const Selection *selection, size_t column)
{
    add_column(sql, selection, column);
    if (is_cast_on_source(selection, column))
        buffer_printf(sql, "::text::%s",
                      pair_column(selection->pair, END_TARGET, column)->type.data);
}

/* Bytes that are not checked for any encoding are taken as they are. */
static const char *plain_encoding(const PostgresEndpoint *self)
{
    return strcmp(self->encoding, "SQL_ASCII") == 0 ? "SQL_ASCII" : "UTF8";
}

static void add_hash(Buffer *sql, const PostgresEndpoint *self, const Selection *selection,
                     bool of_key)
{
    const TablePair *pair = selection->pair;
    bool in_utf8 = selection->hashing.in_utf8;
    buffer_printf(sql, "hashtextextended(%sROW(", in_utf8 ? "encode(convert_to(" : "");
    for (size_t i = 0; i < (of_key ? pair->key_count : pair->column_count); i++) {
        buffer_add(sql, i ? ", " : "");
        add_hashed_column(sql, selection, of_key ? pair->key[i] : i);
    }
    buffer_add(sql, ")::text");
    if (in_utf8)
        buffer_printf(sql, ", '%s'), 'hex')", plain_encoding(self));
    buffer_add(sql, " COLLATE \"C\", 0)");
}

static bool has_integer_key(const TablePair *pair)
{
    return pair->key_count == 1 && pair->has_key &&
           type_is_integer(pair_column(pair, END_SOURCE, pair->key[0])->type) &&
           type_is_integer(pair_column(pair, END_TARGET, pair->key[0])->type);
}

static void add_bucket(Buffer *sql, const PostgresEndpoint *self, const Selection *selection)
{
    buffer_add(sql, "(");
    if (has_integer_key(selection->pair)) {
        buffer_add(sql, "coalesce(hashint8(");
        add_column(sql, selection, selection->pair->key[0]);
        buffer_add(sql, "), 0)");
    } else {
        add_hash(sql, self, selection, true);
    }
    buffer_printf(sql, " & %u)", selection->hashing.bucket_count - 1);
}

static void add_from(Buffer *sql, const Selection *selection)
{
    const EndTable *table = table_of(selection);
    buffer_add(sql, table->is_partitioned ? " FROM " : " FROM ONLY ");
    sql_add_table(sql, table->relation->schema, table->relation->name);
    buffer_printf(sql, " t WHERE (%s)", table->filter ? table->filter : "true");
    if (selection->first)
        buffer_printf(sql, " AND ctid >= '(%" PRIu64 ",0)'", selection->first);
    if (selection->after != UINT64_MAX)
        buffer_printf(sql, " AND ctid < '(%" PRIu64 ",0)'", selection->after);
}

/* The sum comes as a signed decimal of any length, and counts modulo 2^64. */
static uint64_t parse_sum(const char *text)
{
    bool is_negative = *text == '-';
    uint64_t sum = 0;
    for (text += is_negative; *text; text++)
        sum = sum * 10 + (uint64_t)(*text - '0');
    return is_negative ? -sum : sum;
}

static bool explain_refusal(Error *error)
{
    if (error_has_code(error, "42501"))
        error_hint(error,
                   "The role needs SELECT on the table, and no row-level security in its way.");
    if (error_has_code(error, "55P03"))
        error_hint(
            error,
            "Another session holds an exclusive lock on the table. Try again when it has let go.");
    return false;
}

bool postgres_summarise(Endpoint *endpoint, const Selection *selection, Bucket *buckets,
                        Error *error)
{
    const PostgresEndpoint *self = (PostgresEndpoint *)endpoint;
    Connection *connection = postgres_connection(endpoint, error);
    if (!connection)
        return false;
    Buffer sql = {0};
    buffer_add(&sql, "SELECT ");
    if (selection->pair->has_key) {
        add_bucket(&sql, self, selection);
        buffer_add(&sql, ", count(*), sum(");
        add_hash(&sql, self, selection, false);
        buffer_add(&sql, ")");
        add_from(&sql, selection);
    } else {
        /* The row is its own key, and OFFSET keeps it from being hashed twice. */
        buffer_printf(&sql, "h & %u, count(*), sum(h) FROM (SELECT ",
                      selection->hashing.bucket_count - 1);
        add_hash(&sql, self, selection, false);
        add_from(&sql, selection);
        buffer_add(&sql, " OFFSET 0) hashes(h)");
    }
    PGresult *result = connection_query(connection, error, "%s GROUP BY 1", buffer_string(&sql));
    buffer_free(&sql);
    if (!result)
        return explain_refusal(error);
    for (int row = 0; row < PQntuples(result); row++) {
        Bucket *bucket = &buckets[cell_number(result, row, 0) % selection->hashing.bucket_count];
        bucket->rows += cell_number(result, row, 1);
        bucket->sum += parse_sum(PQgetvalue(result, row, 2));
    }
    PQclear(result);
    return true;
}

static void add_keys_by_index(Buffer *sql, const Selection *selection)
{
    const Index *index = &table_of(selection)->lookup;
    buffer_add(sql, " AND EXISTS (SELECT FROM unnest(");
    for (size_t i = 0; i < index->count; i++) {
        buffer_add(sql, i ? ", ARRAY[" : "ARRAY[");
        for (size_t row = 0; row < selection->key_count; row++) {
            buffer_add(sql, row ? "," : "");
            sql_add_literal(sql, selection->keys[row][index->columns[i].column].text);
        }
        buffer_add(sql, "]");
    }
    for (size_t i = 0; i < index->count; i++)
        buffer_printf(sql, i ? ", k%zu" : ") keys(k%zu", i);
    for (size_t i = 0; i < index->count; i++) {
        const IndexColumn *part = &index->columns[i];
        buffer_add(sql, i ? " AND " : ") WHERE ");
        add_column(sql, selection, part->column);
        buffer_printf(sql, " %s keys.k%zu::%s", part->equals.data, i,
                      pair_column(selection->pair, selection->end, part->column)->type.data);
    }
    buffer_add(sql, ")");
}

/* As bytes, so that no key is refused for its type or its encoding. */
static void add_keys_by_text(Buffer *sql, const PostgresEndpoint *self, const Selection *selection)
{
    const TablePair *pair = selection->pair;
    buffer_add(sql, " AND encode(convert_to(concat(");
    for (size_t i = 0; i < pair->key_count; i++) {
        /* A function takes 100 arguments at most. */
        const char *separator = i % 100 ? ", " : ") || concat(";
        buffer_add(sql, i ? separator : "");
        add_column(sql, selection, pair->key[i]);
    }
    buffer_printf(sql, "), '%s'), 'hex') COLLATE \"C\" = ANY ('{", plain_encoding(self));
    for (size_t row = 0; row < selection->key_count; row++) {
        buffer_add(sql, row ? ",\"" : "\"");
        for (size_t i = 0; i < pair->key_count; i++)
            buffer_add_hex(sql, selection->keys[row][pair->key[i]].text);
        buffer_add(sql, "\"");
    }
    buffer_add(sql, "}')");
}

static char *spell_copy(const PostgresEndpoint *self, const Selection *selection)
{
    Buffer sql = {0};
    buffer_add(&sql, "COPY (SELECT ");
    for (size_t i = 0; i < selection->pair->column_count; i++) {
        buffer_add(&sql, i ? ", " : "");
        add_column(&sql, selection, i);
    }
    add_from(&sql, selection);
    if (selection->buckets) {
        buffer_add(&sql, " AND get_bit(decode('");
        buffer_add_hex(&sql, (Slice){(const char *)selection->buckets,
                                     (selection->hashing.bucket_count + 7) / 8});
        buffer_add(&sql, "', 'hex'), ");
        add_bucket(&sql, self, selection);
        buffer_add(&sql, ") = 1");
    }
    if (selection->uses_index)
        add_keys_by_index(&sql, selection);
    else if (selection->key_count)
        add_keys_by_text(&sql, self, selection);
    buffer_add(&sql, ") TO STDOUT");
    return buffer_take(&sql);
}

static Value unescape(Arena *arena, Slice field)
{
    static const char letters[] = "bfnrtv";
    static const char characters[] = "\b\f\n\r\t\v";
    if (slice_is(field, "\\N"))
        return (Value){.state = VALUE_NULL};
    char *text = arena_alloc(arena, field.length + 1);
    size_t length = 0;
    for (size_t i = 0; i < field.length; i++) {
        bool is_escape = field.data[i] == '\\' && i + 1 < field.length;
        i += is_escape;
        const char *letter = is_escape ? strchr(letters, field.data[i]) : NULL;
        text[length++] = *(letter ? &characters[letter - letters] : &field.data[i]);
    }
    return (Value){{text, length}, VALUE_SENT};
}

static void take_line(Batch *batch, size_t column_count, Slice line)
{
    Value *row = batch_add_row(batch, column_count);
    batch->bytes += line.length;
    for (size_t i = 0; i < column_count; i++)
        row[i] = unescape(&batch->arena, slice_split(&line, '\t'));
}

static bool receive(Connection *connection, const Selection *selection, RowSink *sink, Error *error)
{
    Batch batch = {0};
    bool sound = true;
    int length = 0;
    while (sound && length >= 0) {
        char *line = NULL;
        length = PQgetCopyData(connection->handle, &line, true);
        if (length > 0)
            take_line(&batch, selection->pair->column_count, (Slice){line, (size_t)length - 1});
        PQfreemem(line);
        if (length < 0 || batch_is_full(&batch))
            sound = batch_deliver(&batch, sink, error);
        else if (length == 0)
            sound = connection_await_input(connection, error);
    }
    batch_free(&batch);
    PGresult *end = sound ? connection_result(connection, error) : NULL;
    bool is_whole = end != NULL;
    PQclear(end);
    return is_whole;
}

bool postgres_read(Endpoint *endpoint, const Selection *selection, RowSink *sink, Error *error)
{
    Connection *connection = postgres_connection(endpoint, error);
    if (!connection)
        return false;
    char *sql = spell_copy((PostgresEndpoint *)endpoint, selection);
    bool read =
        connection_run(connection, error, "%s", sql) && receive(connection, selection, sink, error);
    free(sql);
    return read || explain_refusal(error);
}
