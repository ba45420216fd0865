/* Finds the slot, and answers for it. */
#include "source/slot/slot_private.h"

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

static bool resolve(SlotSource *self, Error *error)
{
    const SourceOptions *options = &self->source.options;
    StreamInfo *info = &self->source.info;
    self->catalog_connection = slot_source_connect(options, self->source.cancel, error);
    if (!self->catalog_connection || !check_server(self, error))
        return false;
    PGconn *handle = self->catalog_connection->handle;
    self->server_version = PQserverVersion(handle);
    target_resolve(&self->target, self->catalog_connection);
    info->database = xstrdup(self->target.database);
    info->server = xstrdup(*PQhost(handle) == '/' ? "local" : PQhost(handle));
    info->name = xstrdup(options->slot);
    info->topic_prefix = xstrdup(options->topic_prefix);
    info->encoding = xstrdup(PQparameterStatus(handle, "server_encoding"));
    if (!charset_check(info->encoding, error))
        return false;
    if (options->temporary)
        return plugin_choose(self, NULL, error);
    SlotList list = {0};
    const SlotInfo *slot = slot_list_fetch(self->catalog_connection, true, &list, error)
                               ? slot_list_require(&list, options->slot, error)
                               : NULL;
    bool resolved = slot && check_database(self, slot, error) && plugin_choose(self, slot, error);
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
        *consumer = (ConsumerState){
            slot->confirmed,     slot->wal_end,
            slot_retained(slot), slot->holder_pid ? slot_describe_holder(slot) : NULL,
            slot->two_phase,     plugin_can_prepare((SlotSource *)source)};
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

static bool define_all(Source *source, CatalogEntries *entries, Error *error)
{
    Connection *connection = slot_source_catalog((SlotSource *)source, error);
    return connection && entries_fetch_all(connection, &source->info.publications, entries, error);
}

static bool is_filtered(const Relation *table, const StringList *publications)
{
    for (const Part *part = table->parts; part < table->parts + table->part_count; part++)
        if (part->kind == PART_PUBLICATION && part->clause.text.length &&
            string_list_has(publications, part->name.data))
            return true;
    return false;
}

static bool list_blind_tables(Source *source, RelationSet *relations, Error *error)
{
    CatalogEntries entries = {0};
    bool listed = define_all(source, &entries, error);
    for (size_t i = 0; i < entries.count; i++) {
        const Relation *table = &entries.items[i]->relation;
        bool is_blind = table->is_unpublished || source->info.no_recall_reason ||
                        is_filtered(table, &source->info.publications);
        if (table->kind == RELATION_TABLE && is_blind)
            relation_set_intern(relations, table);
    }
    entries_free(&entries);
    return listed;
}

static void close_source(Source *source)
{
    SlotSource *self = (SlotSource *)source;
    connection_close(self->catalog_connection);
    scanner_free(self->scanner);
    target_free(&self->target);
    error_clear(&self->catalog_error);
    free(self->server_id);
    blocks_free(&self->blocks);
    looks_free(&self->looks);
    open_transactions_free(&self->listed);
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
        .define_all = define_all,
        .list_blind_tables = list_blind_tables,
        .survey = slot_survey,
        .has_older_values = slot_has_older_values,
    };
    SlotSource *self = source_allocate(sizeof *self, &ops, options, cancel);
    self->source.options.prefers_own_plugin &= options->follow;
    self->has_position = options->resumes;
    self->source.status.read_upto = options->resume_after;
    if ((!options->direct || peek_check(options, error)) && resolve(self, error))
        return &self->source;
    source_close(&self->source);
    return NULL;
}
