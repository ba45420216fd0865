/* The rows that exist, as of the point where the stream takes over. A new slot exports that
 * snapshot; its rows go on as pgoutput Insert messages. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"
#include "base/wire.h"
#include "format/formats.h"
#include "pg/published.h"

enum {
    FIRST_PAGE_ROWS = 4,
    MAX_PAGE_ROWS = 10000,
    PAGE_BYTES = 2 << 20,
    /* No timeout ends a server that is blocked on a Unix socket, so a page should fit into one. */
    LOCAL_PAGE_BYTES = 64 << 10,
    PING_INTERVAL_MS = 2000
};

typedef struct Snapshot {
    Connection *connection;
    Thread *pinger; /* it alone uses the copy's connection */
    PGresult *tables;
    int table_index;
    const Relation *relation;
    Position position;
    uint64_t rows;
    int page_rows;
    Buffer message;
} Snapshot;

/* The server ends the copy's connection when this stops. Whoever uses it next finds that out. */
static void ping(void *argument, Wakeup *cancel)
{
    Connection *connection = argument;
    Error ignored = {0};
    while (!wakeup_is_raised(cancel) && connection_run(connection, &ignored, "SELECT"))
        wakeup_wait(cancel, NULL, PING_INTERVAL_MS);
    error_clear(&ignored);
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
    snapshot->connection = connection_open(&source->options.connection, &self->target, ROLE_RAW,
                                           source->cancel, error);
    /* The exported snapshot is a transaction that stays open until the next command. */
    bool is_ready = snapshot->connection &&
                    connection_run(exporter, error,
                                   "SET idle_in_transaction_session_timeout = " ABSENCE_TIMEOUT);
    PGresult *slot = is_ready ? slot_create(self, exporter, name.text, true, error) : NULL;
    if (!slot)
        return false;
    snapshot->position = cell_number(slot, 0, 1);
    char *id = sql_literal(PQgetvalue(slot, 0, 2));
    PQclear(slot);
    bool started =
        connection_run(
            snapshot->connection, error,
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT %s;"
            " SET LOCAL idle_in_transaction_session_timeout = " ABSENCE_TIMEOUT ";"
            " SET LOCAL tcp_user_timeout = " ABSENCE_TIMEOUT,
            id) &&
        (source->options.temporary ||
         connection_run(exporter, error, "DROP_REPLICATION_SLOT %s", name.text)) &&
        connection_run(exporter, error, "SET idle_session_timeout = " ABSENCE_TIMEOUT);
    if (started)
        snapshot->pinger = thread_start(ping, exporter, NULL);
    free(id);
    if (started)
        snapshot->tables =
            published_tables(self->catalog_connection, &source->info.publications, error);
    if (snapshot->tables)
        put_boundary(self, EVENT_BEGIN);
    return snapshot->tables;
}

/* Before version 18 the publication's list has the generated columns, though none is sent. */
static void keep_published_columns(const SlotSource *self, Relation *relation,
                                   const StringList *published)
{
    bool sends_generated = PQserverVersion(self->catalog_connection->handle) >= 180000;
    size_t kept = 0;
    bool keeps_key = true;
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        bool is_listed = !published->count || string_list_has(published, column->name.data);
        if (is_listed && (!column->generated || sends_generated))
            relation->columns[kept++] = *column;
        else
            keeps_key &= !column->key;
    }
    relation->column_count = kept;
    for (size_t i = 0; i < kept; i++)
        relation->columns[i].key &= keeps_key;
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
static char *in_server_encoding(const SlotSource *self, const Buffer *sql)
{
    Arena arena = {0};
    Charset *charset = charset_open_writer(self->source.info.encoding);
    char *converted = slice_dup(charset_convert(charset, &arena, buffer_slice(sql)));
    charset_close(charset);
    arena_free(&arena);
    return converted;
}

static bool describe_table(SlotSource *self, int row, Error *error)
{
    Snapshot *snapshot = self->snapshot;
    Arena arena = {0};
    StringList published = {0};
    publications_parse(&published, slice_of(cell_text(snapshot->tables, row, PUBLISHED_COLUMNS)),
                       false);
    Relation wanted = {.oid = (uint32_t)cell_number(snapshot->tables, row, PUBLISHED_OID),
                       .column_count = published.count,
                       .columns = arena_alloc(&arena, published.count * sizeof(Column))};
    for (size_t i = 0; i < published.count; i++)
        wanted.columns[i].name = slice_of(published.items[i]);
    Relation *draft = NULL;
    bool described = catalog_describe(self->catalog_connection, &arena, &wanted,
                                      self->format->has_oids, &draft, error);
    if (draft) {
        if (self->format->uses_publications)
            keep_published_columns(self, draft, &published);
        draft->table = relation_set_table(self->source.relations, draft);
        snapshot->relation = relation_set_intern(self->source.relations, draft);
    }
    string_list_free(&published);
    arena_free(&arena);
    return described;
}

/* To an older snapshot, a table that was rewritten or truncated looks empty. Call it under lock. */
static bool check_storage(Snapshot *snapshot, Error *error)
{
    uint32_t oid = snapshot->relation->oid;
    PGresult *result = connection_query(
        snapshot->connection, error,
        "SELECT FROM pg_class WHERE oid IN (SELECT %u::oid UNION SELECT relid FROM "
        "pg_partition_tree(%u::oid)) AND relfilenode <> pg_relation_filenode(oid)",
        oid, oid);
    bool is_intact = result && !PQntuples(result);
    if (result && !is_intact) {
        error_set(error, ERROR_TRANSIENT,
                  "table \"%s\" was rewritten or truncated while the snapshot was being taken",
                  snapshot->relation->name.data);
        error_hint(error, "Run the command again.");
    }
    PQclear(result);
    return is_intact;
}

static bool explain_refusal(Error *error)
{
    if (error_has_code(error, "42501"))
        error_hint(error,
                   "A snapshot needs SELECT on every table, and no row-level security in its way.");
    return false;
}

/* A cursor compares no keys, so it needs none of the operators of an extension's type. */
static bool open_table(SlotSource *self, Error *error)
{
    Snapshot *snapshot = self->snapshot;
    int row = snapshot->table_index++;
    const StringList *only = self->source.options.snapshot_tables;
    if (only && !string_list_has(only, cell_text(snapshot->tables, row, PUBLISHED_NAME)))
        return true;
    bool described = describe_table(self, row, error);
    const Relation *relation = snapshot->relation;
    if (!relation)
        return described;

    const char *filter = cell_text(snapshot->tables, row, PUBLISHED_ROW_FILTER);
    Buffer sql = {0};
    buffer_add(&sql, "CLOSE ALL; DECLARE rows NO SCROLL CURSOR FOR SELECT ");
    add_columns(&sql, relation, false);
    buffer_add(&sql, cell_is_true(snapshot->tables, row, PUBLISHED_IS_PARTITIONED) ? " FROM "
                                                                                   : " FROM ONLY ");
    sql_add_table(&sql, relation->schema, relation->name);
    buffer_printf(&sql, " WHERE (%s)%s", filter ? filter : "true",
                  relation_has_key(relation) ? " ORDER BY " : "");
    add_columns(&sql, relation, true);
    char *declaration = in_server_encoding(self, &sql);
    bool declared = connection_run(snapshot->connection, error, "%s", declaration);
    free(declaration);
    buffer_free(&sql);
    snapshot->page_rows = FIRST_PAGE_ROWS;
    return declared ? check_storage(snapshot, error) : explain_refusal(error);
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

static int next_page_rows(const Snapshot *snapshot, size_t bytes)
{
    bool is_local = !*PQhostaddr(snapshot->connection->handle);
    uint64_t goal = is_local ? LOCAL_PAGE_BYTES : PAGE_BYTES;
    uint64_t migration = goal * (uint64_t)snapshot->page_rows / MAX(bytes, 1);
    return (int)MAX(1, MIN(migration, (uint64_t)MIN(snapshot->page_rows * 4, MAX_PAGE_ROWS)));
}

static bool read_page(SlotSource *self, Error *error)
{
    Snapshot *snapshot = self->snapshot;
    PGresult *page =
        connection_query(snapshot->connection, error, "FETCH %d FROM rows", snapshot->page_rows);
    if (!page)
        return explain_refusal(error);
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
    snapshot->page_rows = next_page_rows(snapshot, bytes);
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
    thread_finish(snapshot->pinger);
    connection_close(snapshot->connection);
    PQclear(snapshot->tables);
    buffer_free(&snapshot->message);
    free(snapshot);
    self->snapshot = NULL;
}
