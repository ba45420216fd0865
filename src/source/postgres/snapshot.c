/* The rows that exist, as of the point where the stream takes over. A new slot exports that
 * snapshot; its rows go on as pgoutput Insert messages. */
#include "source/postgres/slot_private.h"

#include "base/sql_text.h"
#include "base/wire.h"

enum {
    FIRST_PAGE_ROWS = 16,
    MAX_PAGE_ROWS = 10000,
    PAGE_BYTES = 2 << 20
};

typedef struct Snapshot {
    Connection *connection;
    PGresult *tables; /* OID, whether partitioned, row filter, column list */
    int table_index;
    const Relation *relation;
    char *select; /* up to the keyset condition */
    char *order;  /* NULL for a table with no key, which is read through a cursor */
    Buffer last_key;
    Position position;
    uint64_t rows;
    int page_rows;
    Buffer message;
} Snapshot;

static PGresult *list_tables(SlotSource *self, Error *error)
{
    Connection *connection = self->catalog_connection;
    if (!self->is_pgoutput)
        return connection_query(connection, error,
                                "SELECT c.oid, false, NULL, NULL FROM pg_class c JOIN pg_namespace "
                                "n ON n.oid = relnamespace"
                                " WHERE relkind = 'r' AND relpersistence = 'p' AND nspname NOT IN "
                                "('pg_catalog', 'information_schema') ORDER BY nspname, relname");
    char *names = publications_as_array(&self->source.info.publications);
    PGresult *result = connection_query(
        connection, error,
        "SELECT c.oid, relkind = 'p', CASE WHEN bool_and(j->>'rowfilter' IS NOT NULL) THEN "
        "string_agg(DISTINCT j->>'rowfilter', ' OR ') END,"
        " (SELECT string_agg(quote_ident(a), ',') FROM "
        "jsonb_array_elements_text(nullif(min(j->>'attnames')::jsonb, 'null')) a)"
        " FROM pg_publication_tables t CROSS JOIN to_jsonb(t) j JOIN pg_namespace n ON nspname = "
        "schemaname JOIN pg_class c ON relnamespace = n.oid AND relname = tablename"
        " WHERE pubname = ANY (%s) GROUP BY c.oid, relkind, nspname, relname ORDER BY nspname, "
        "relname",
        names);
    free(names);
    return result;
}

static void put_boundary(SlotSource *self, EventKind kind)
{
    scanner_put(self->scanner, &(Event){.kind = kind,
                                        .position = self->snapshot->position,
                                        .time = timestamp_now(),
                                        .boundary.grouping = GROUPING_SNAPSHOT});
}

bool snapshot_start(SlotSource *self, Error *error)
{
    Source *source = &self->source;
    Snapshot *snapshot = self->snapshot = xcalloc(1, sizeof *snapshot);
    Connection *exporter = self->copy.connection;
    Label name =
        label_format("%s%s", self->copy.name.text, source->options.temporary ? "" : "_snapshot");
    snapshot->connection =
        connection_open(&source->options.connection, &self->site, ROLE_RAW, source->cancel, error);
    PGresult *slot =
        snapshot->connection ? slot_create(self, exporter, name.text, true, error) : NULL;
    if (!slot)
        return false;
    snapshot->position = cell_number(slot, 0, 1);
    char *id = sql_literal(PQgetvalue(slot, 0, 2));
    PQclear(slot);
    bool started =
        connection_run(
            snapshot->connection, error,
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT %s", id) &&
        connection_run(exporter, error,
                       source->options.temporary ? "IDENTIFY_SYSTEM%.0s"
                                                 : "DROP_REPLICATION_SLOT %s",
                       name.text);
    free(id);
    snapshot->tables = started ? list_tables(self, error) : NULL;
    if (snapshot->tables)
        put_boundary(self, EVENT_BEGIN);
    return snapshot->tables;
}

static void keep_published_columns(Relation *relation, const char *column_list)
{
    StringList published = {0};
    publications_parse(&published, slice_of(column_list), false);
    size_t kept = 0;
    bool keeps_key = true;
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        if (!column_list || string_list_has(&published, column->name.data))
            relation->columns[kept++] = *column;
        else
            keeps_key &= !column->key;
    }
    relation->column_count = kept;
    for (size_t i = 0; i < kept; i++)
        relation->columns[i].key &= keeps_key;
    string_list_free(&published);
}

static void add_columns(Buffer *sql, const Relation *relation, bool keys_only)
{
    const char *separator = "";
    for (size_t i = 0; i < relation->column_count; i++)
        if (!keys_only || relation->columns[i].key) {
            buffer_add(sql, separator);
            sql_add_name(sql, relation->columns[i].name);
            separator = ", ";
        }
}

/* The connection takes text as the database stores it. */
static char *in_server_encoding(const SlotSource *self, Buffer *sql)
{
    Arena arena = {0};
    Charset *charset = charset_open_writer(self->source.info.encoding);
    char *converted = slice_dup(charset_convert(charset, &arena, buffer_slice(sql)));
    charset_close(charset);
    arena_free(&arena);
    sql->length = 0;
    return converted;
}

static bool open_table(SlotSource *self, Error *error)
{
    Snapshot *snapshot = self->snapshot;
    int row = snapshot->table_index++;
    Arena arena = {0};
    Relation *draft = NULL;
    bool described =
        catalog_describe(self->catalog_connection, &arena,
                         &(Relation){.oid = (uint32_t)cell_number(snapshot->tables, row, 0)},
                         self->is_pgoutput, &draft, error);
    if (draft) {
        keep_published_columns(draft, cell_text(snapshot->tables, row, 3));
        draft->table = relation_set_table(self->source.relations, draft);
        snapshot->relation = relation_set_intern(self->source.relations, draft);
    }
    arena_free(&arena);
    if (!snapshot->relation)
        return described;

    const char *filter = cell_text(snapshot->tables, row, 2);
    Buffer sql = {0};
    buffer_add(&sql, "SELECT ");
    add_columns(&sql, snapshot->relation, false);
    buffer_add(&sql, cell_is_true(snapshot->tables, row, 1) ? " FROM " : " FROM ONLY ");
    sql_add_table(&sql, snapshot->relation->schema, snapshot->relation->name);
    buffer_printf(&sql, " WHERE (%s)", filter ? filter : "true");
    replace_string(&snapshot->select, in_server_encoding(self, &sql));
    add_columns(&sql, snapshot->relation, true);
    replace_string(&snapshot->order, sql.length ? in_server_encoding(self, &sql) : NULL);
    buffer_free(&sql);
    snapshot->last_key.length = 0;
    snapshot->page_rows = FIRST_PAGE_ROWS;
    return snapshot->order ||
           connection_run(snapshot->connection, error,
                          "CLOSE ALL; DECLARE rows NO SCROLL CURSOR FOR %s", snapshot->select);
}

static size_t put_row(SlotSource *self, const PGresult *page, int row)
{
    Snapshot *snapshot = self->snapshot;
    Buffer *message = &snapshot->message;
    buffer_clear(message);
    buffer_add_char(message, 'I');
    wire_put_number(message, snapshot->relation->oid, 4);
    buffer_add_char(message, 'N');
    wire_put_number(message, snapshot->relation->column_count, 2);
    for (int column = 0; column < PQnfields(page); column++) {
        const char *text = cell_text(page, row, column);
        buffer_add_char(message, text ? 't' : 'n');
        if (text)
            wire_put_counted(message, slice_of(text));
    }
    Frame frame = {EVENT_READ,         FORMAT_PGOUTPUT,       snapshot->position,
                   snapshot->relation, buffer_slice(message), slice_of("")};
    Event event;
    codec_reset(&self->scanner->codec);
    frame_decode(&self->scanner->codec, &frame, &event);
    self->sink.put(&self->sink, &frame, &event);
    return message->length;
}

static void remember_key(Snapshot *snapshot, const PGresult *page, int row)
{
    snapshot->last_key.length = 0;
    for (int column = 0; column < PQnfields(page); column++) {
        if (!snapshot->relation->columns[column].key)
            continue;
        char *literal = PQescapeLiteral(snapshot->connection->handle, PQgetvalue(page, row, column),
                                        (size_t)PQgetlength(page, row, column));
        if (!literal)
            out_of_memory();
        buffer_printf(&snapshot->last_key, "%s%s", snapshot->last_key.length ? ", " : "", literal);
        PQfreemem(literal);
    }
}

static PGresult *fetch_page(Snapshot *snapshot, Error *error)
{
    if (!snapshot->order)
        return connection_query(snapshot->connection, error, "FETCH %d FROM rows",
                                snapshot->page_rows);
    if (!snapshot->last_key.length)
        return connection_query(snapshot->connection, error, "%s ORDER BY %s LIMIT %d",
                                snapshot->select, snapshot->order, snapshot->page_rows);
    return connection_query(snapshot->connection, error, "%s AND (%s) > (%s) ORDER BY %s LIMIT %d",
                            snapshot->select, snapshot->order, buffer_string(&snapshot->last_key),
                            snapshot->order, snapshot->page_rows);
}

static bool read_page(SlotSource *self, Error *error)
{
    Snapshot *snapshot = self->snapshot;
    PGresult *page = fetch_page(snapshot, error);
    if (!page) {
        if (error_has_code(error, "42501"))
            error_hint(
                error,
                "A snapshot needs SELECT on every table, and no row-level security in its way.");
        return false;
    }
    int count = PQntuples(page);
    size_t bytes = 0;
    for (int row = 0; row < count; row++)
        bytes += put_row(self, page, row);
    snapshot->rows += (uint64_t)count;
    replace_string(&self->source.status.activity,
                   xformat("snapshot: %s, table %d of %d", label_plural(snapshot->rows, "row").text,
                           snapshot->table_index, PQntuples(snapshot->tables)));
    if (count < snapshot->page_rows)
        snapshot->relation = NULL;
    else
        remember_key(snapshot, page, count - 1);
    snapshot->page_rows = bytes < PAGE_BYTES / 4 ? MIN(snapshot->page_rows * 4, MAX_PAGE_ROWS)
                          : bytes > PAGE_BYTES   ? MAX(snapshot->page_rows / 2, 1)
                                                 : snapshot->page_rows;
    PQclear(page);
    return true;
}

bool snapshot_read(SlotSource *self, Error *error)
{
    Snapshot *snapshot = self->snapshot;
    if (snapshot->relation)
        return read_page(self, error);
    if (snapshot->table_index < PQntuples(snapshot->tables))
        return open_table(self, error);
    put_boundary(self, EVENT_COMMIT);
    self->has_position = true;
    snapshot_close(self);
    replace_string(&self->source.status.activity, NULL);
    return streaming_start(self, error);
}

void snapshot_close(SlotSource *self)
{
    Snapshot *snapshot = self->snapshot;
    if (!snapshot)
        return;
    connection_close(snapshot->connection);
    PQclear(snapshot->tables);
    free(snapshot->select);
    free(snapshot->order);
    buffer_free(&snapshot->last_key);
    buffer_free(&snapshot->message);
    free(snapshot);
    self->snapshot = NULL;
}
