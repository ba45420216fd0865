/* Finds the slot, and settles how to read it. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"
#include "format/formats.h"

Connection *slot_source_catalog(SlotSource *self, Error *error)
{
    Connection *old = self->catalog_connection;
    if (old && PQtransactionStatus(old->handle) != PQTRANS_IDLE) {
        connection_close(old);
        self->catalog_connection = NULL;
    }
    if (!self->catalog_connection)
        self->catalog_connection = connection_open(&self->source.options.connection, &self->target,
                                                   ROLE_CATALOG, self->source.cancel, error);
    if (self->catalog_connection)
        self->catalog_connection->cancel = self->source.cancel;
    return self->catalog_connection;
}

bool slot_source_fetch_slots(SlotSource *self, bool with_holders, SlotList *list, Error *error)
{
    if (slot_source_catalog(self, error) &&
        slot_list_fetch(self->catalog_connection, with_holders, list, error))
        return true;
    /* Losing this connection alone is no reason to give up the copy. */
    if (!self->catalog_connection || PQstatus(self->catalog_connection->handle) == CONNECTION_OK)
        return false;
    error_clear(error);
    return slot_source_catalog(self, error) &&
           slot_list_fetch(self->catalog_connection, with_holders, list, error);
}

Connection *slot_source_connect(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    Connection *connection = connection_open_any(&options->connection, cancel, error);
    if (!connection || !options->slot ||
        (!options->in_slot_database && connection_options_name_database(&options->connection)))
        return connection;
    SlotList list = {0};
    bool listed = slot_list_fetch(connection, false, &list, error);
    const SlotInfo *slot = slot_list_find(&list, options->slot);
    if (!listed ||
        (slot && slot->database && strcmp(slot->database, PQdb(connection->handle)) != 0)) {
        connection_close(connection);
        connection = slot ? connection_open(&options->connection,
                                            &(ResolvedTarget){.database = (char *)slot->database},
                                            ROLE_CATALOG, cancel, error)
                          : NULL;
    }
    slot_list_free(&list);
    return connection;
}

static bool check_server(SlotSource *self, Error *error)
{
    PGresult *result = connection_query(
        self->catalog_connection, error,
        "SELECT current_setting('wal_level'), system_identifier FROM pg_control_system()");
    if (!result)
        return false;
    bool logical = strcmp(PQgetvalue(result, 0, 0), "logical") == 0;
    self->server_id = xstrdup(PQgetvalue(result, 0, 1));
    if (!logical) {
        error_set(error, ERROR_FAILED,
                  "cannot read changes, because wal_level is \"%s\" and not \"logical\"",
                  PQgetvalue(result, 0, 0));
        error_hint(error, "Run ALTER SYSTEM SET wal_level = logical; and restart the server.");
    }
    PQclear(result);
    return logical;
}

static bool check_database(const SlotSource *self, const SlotInfo *slot, Error *error)
{
    /* The server would copy it, and then stream the wrong database's changes. */
    if (strcmp(slot->database, self->target.database) == 0)
        return true;
    error_set(error, ERROR_FAILED,
              "replication slot \"%s\" belongs to database \"%s\", not to \"%s\"", slot->name,
              slot->database, self->target.database);
    error_hint(error, "Connect to \"%s\", or leave -d out.", slot->database);
    return false;
}

static void build_plugin_options(SlotSource *self)
{
    if (!self->format->uses_publications) {
        const char *rewrites = self->source.options.with_rewrites ? "on" : "off";
        self->plugin_options[0] =
            xformat("\"include-timestamp\" 'on', \"include-rewrites\" '%s'", rewrites);
        self->plugin_options[1] =
            xformat("'include-timestamp', 'on', 'include-rewrites', '%s'", rewrites);
        return;
    }
    const StreamInfo *info = &self->source.info;
    char *names = publications_as_list(&info->publications);
    Arena arena = {0};
    Charset *charset = charset_open_writer(info->encoding);
    Slice encoded = charset_convert(charset, &arena, slice_of(names));
    /* The replication grammar knows no backslash escapes; SQL may. */
    Buffer literals[2] = {0};
    buffer_add_quoted(&literals[0], encoded, '\'');
    sql_add_literal(&literals[1], encoded);
    bool is_local_only = self->source.options.is_local_only &&
                         PQserverVersion(self->catalog_connection->handle) >= 160000;
    self->plugin_options[0] =
        xformat("proto_version '1', messages 'true', publication_names %s%s",
                buffer_string(&literals[0]), is_local_only ? ", origin 'none'" : "");
    self->plugin_options[1] =
        xformat("'proto_version', '1', 'messages', 'true', 'publication_names', %s%s",
                buffer_string(&literals[1]), is_local_only ? ", 'origin', 'none'" : "");
    buffer_free(&literals[0]);
    buffer_free(&literals[1]);
    charset_close(charset);
    arena_free(&arena);
    free(names);
}

static bool check_operations(SlotSource *self, Error *error)
{
    StreamInfo *info = &self->source.info;
    char *names = publications_as_array(&info->publications);
    PGresult *result =
        connection_query(self->catalog_connection, error,
                         "SELECT pubname FROM pg_publication WHERE pubname = ANY (%s) AND NOT "
                         "(pubinsert AND pubupdate AND pubdelete AND pubtruncate)",
                         names);
    free(names);
    if (!result)
        return false;
    if (PQntuples(result))
        info->no_recall_reason =
            xformat("publication \"%s\" leaves out an operation", PQgetvalue(result, 0, 0));
    PQclear(result);
    return true;
}

static const WireFormat *choose_format(const SourceOptions *options, const SlotInfo *slot)
{
    if (options->plugin)
        return wire_format_named(options->plugin);
    if (options->publications)
        return wire_format_of(FORMAT_PGOUTPUT);
    const WireFormat *own = wire_format_named(slot ? slot->plugin : NULL);
    return own && own->is_plugin ? own : wire_format_of(FORMAT_TEST_DECODING);
}

static bool choose_plugin(SlotSource *self, const SlotInfo *slot, Error *error)
{
    const SourceOptions *options = &self->source.options;
    StreamInfo *info = &self->source.info;
    self->format = choose_format(options, slot);
    info->plugin = xstrdup(self->format->name);
    info->slot_plugin = xstrdup(slot ? slot->plugin : info->plugin);
    const char *chosen = options->publications ? options->publications : options->usual_publication;
    if (self->format->uses_publications &&
        !(publications_choose(self->catalog_connection, chosen, slot, &info->publications, error) &&
          check_operations(self, error)))
        return false;
    build_plugin_options(self);
    return true;
}

static bool resolve(SlotSource *self, Error *error)
{
    const SourceOptions *options = &self->source.options;
    StreamInfo *info = &self->source.info;
    self->catalog_connection = slot_source_connect(options, self->source.cancel, error);
    if (!self->catalog_connection || !check_server(self, error))
        return false;
    PGconn *handle = self->catalog_connection->handle;
    target_resolve(&self->target, self->catalog_connection);
    info->database = xstrdup(self->target.database);
    info->server = xstrdup(*PQhost(handle) == '/' ? "local" : PQhost(handle));
    info->name = xstrdup(options->slot);
    info->encoding = xstrdup(PQparameterStatus(handle, "server_encoding"));
    if (!charset_check(info->encoding, error))
        return false;
    if (options->temporary)
        return choose_plugin(self, NULL, error);
    SlotList list = {0};
    const SlotInfo *slot = slot_list_fetch(self->catalog_connection, true, &list, error)
                               ? slot_list_require(&list, options->slot, error)
                               : NULL;
    bool resolved = slot && check_database(self, slot, error) && choose_plugin(self, slot, error);
    if (resolved)
        info->identity = xformat("slot %s of database %s on server %s", slot->name, slot->database,
                                 self->server_id);
    slot_list_free(&list);
    return resolved;
}

static bool locate(Source *source, ConsumerState *consumer, Error *error)
{
    SlotList list = {0};
    const SlotInfo *slot = slot_source_fetch_slots((SlotSource *)source, true, &list, error)
                               ? slot_list_require(&list, source->options.slot, error)
                               : NULL;
    if (slot)
        *consumer =
            (ConsumerState){slot->confirmed, slot->wal_end, slot_retained(slot),
                            slot->holder_pid ? slot_describe_holder(slot) : NULL, slot->two_phase};
    bool found = slot != NULL;
    slot_list_free(&list);
    return found;
}

/* A server that has started anew remembers where its recovery ended, and so where it forked. */
static bool fingerprint(Source *source, Position position, const char *earlier, char **text,
                        bool *differs, Error *error)
{
    Connection *connection = slot_source_catalog((SlotSource *)source, error);
    if (!connection)
        return false;
    PGresult *result = connection_query(
        connection, error, "SELECT pg_postmaster_start_time(), pg_last_wal_replay_lsn()");
    if (!result)
        return false;
    *text = xstrdup(PQgetvalue(result, 0, 0));
    Position recovered_to = cell_number(result, 0, 1);
    bool has_restarted = earlier && strcmp(earlier, *text) != 0;
    *differs = has_restarted && recovered_to && recovered_to < position;
    PQclear(result);
    return true;
}

static bool describe(Source *source, Arena *arena, const Relation *seen, Relation **live,
                     Error *error)
{
    SlotSource *self = (SlotSource *)source;
    return slot_source_catalog(self, error) &&
           catalog_describe(self->catalog_connection, arena, seen, self->format->has_oids, live,
                            error);
}

static bool list_tables(Source *source, RelationSet *relations, Error *error)
{
    Connection *connection = slot_source_catalog((SlotSource *)source, error);
    return connection && catalog_list_tables(connection, relations, error);
}

static void close_source(Source *source)
{
    SlotSource *self = (SlotSource *)source;
    connection_close(self->catalog_connection);
    scanner_free(self->scanner);
    target_free(&self->target);
    error_clear(&self->catalog_error);
    free(self->server_id);
    free(self->plugin_options[0]);
    free(self->plugin_options[1]);
}

Source *slot_source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    static const SourceOps ops = {
        .attach = slot_attach,
        .read = slot_read,
        .detach = slot_detach,
        .close = close_source,
        .locate = locate,
        .fingerprint = fingerprint,
        .advance = slot_advance,
        .describe = describe,
        .list_tables = list_tables,
        .survey = slot_survey,
        .has_older_values = slot_has_older_values,
    };
    SlotSource *self = source_allocate(sizeof *self, &ops, options, cancel);
    self->has_position = options->resumes;
    self->source.status.read_upto = options->resume_after;
    if ((!options->direct || peek_check(options, error)) && resolve(self, error))
        return &self->source;
    source_close(&self->source);
    return NULL;
}
