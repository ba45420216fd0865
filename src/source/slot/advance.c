/* Moves the user's slot. The server reads all the WAL between, which can take long. */
#include "source/slot/slot_private.h"

#include "base/sql_text.h"

typedef struct Advance {
    SlotSource *self;
    const Move *move;
    Connection *connection;
    Connection *watcher;
    char *waits_for; /* as last reported */
} Advance;

static char *describe_wait(const Advance *advance, const SlotInfo *slot)
{
    const char *event = slot ? slot->holder_wait : NULL;
    if (event && strcasecmp(event, "WaitForStandbyConfirmation") == 0)
        return xstrdup("a standby in synchronized_standby_slots to confirm this WAL");
    if (!slot || !slot->holder_pid)
        return xstrdup("the server, which has not begun to move the slot");
    return xformat("the server to read %s of WAL",
                   label_size(position_distance(slot->restart, advance->move->to)).text);
}

/* The advance goes on whether or not this can be found out. */
static void report_wait(void *argument)
{
    Advance *advance = argument;
    Source *source = &advance->self->source;
    Error ignored = {0};
    SlotList list = {0};
    if (!advance->watcher)
        advance->watcher = connection_open(&source->options.connection, &advance->self->target,
                                           ROLE_CATALOG, source->cancel, &ignored);
    bool listed = advance->watcher && slot_list_fetch(advance->watcher, true, &list, &ignored);
    char *waits_for = listed ? describe_wait(advance, slot_list_find(&list, source->options.slot))
                             : xstrdup("the server");
    if (!slice_is(slice_of(advance->waits_for), waits_for) && !wakeup_is_raised(source->cancel))
        observer_notice(advance->move->observer, "the advance is waiting for %s", waits_for);
    replace_string(&advance->waits_for, waits_for);
    slot_list_free(&list);
    error_clear(&ignored);
}

/* Closing the connection would leave the server at work, and the slot would move later. */
static void call_off(Connection *connection)
{
    Wakeup *cancel = connection->cancel;
    Error ignored = {0};
    connection->cancel = NULL;
    connection_request_cancel(connection);
    PQclear(connection_result(connection, &ignored));
    connection->cancel = cancel;
    error_clear(&ignored);
}

/* Takes ownership of `sql`. */
static PGresult *run(Advance *advance, char *sql, Error *error)
{
    Connection *connection = advance->connection;
    int timeout_ms = connection->timeout_ms;
    bool sent = connection_send(connection, sql, error);
    free(sql);
    if (!sent)
        return NULL;
    connection->on_wait = (WaitHook){report_wait, advance};
    connection->timeout_ms = 0;
    PGresult *result = connection_result(connection, error);
    connection->timeout_ms = timeout_ms;
    connection->on_wait = (WaitHook){0};
    if (error->kind == ERROR_CANCELLED)
        call_off(connection);
    return result;
}

bool slot_advance(Source *source, Move *move, Error *error)
{
    Advance advance = {(SlotSource *)source, move};
    advance.connection = slot_source_catalog(advance.self, error);
    if (!advance.connection)
        return false;
    char *name = sql_literal(source->options.slot);
    Label target = lsn_label(move->to);
    PGresult *result =
        run(&advance,
            xformat("SELECT pg_replication_slot_advance(slot_name, '%s') FROM "
                    "pg_replication_slots WHERE slot_name = %s AND confirmed_flush_lsn = '%s'",
                    target.text, name, lsn_label(move->from).text),
            error);
    bool moved = result && (PQntuples(result) == 1 ||
                            FAIL(error, "replication slot \"%s\" has moved since the preview",
                                 source->options.slot));
    PQclear(result);
    /* One advance frees WAL only up to the first restart point after the old position. A second to
     * the same place frees the rest. It consumes nothing, so it does not matter if it fails. */
    Error ignored = {0};
    if (moved)
        PQclear(run(&advance,
                    xformat("SELECT pg_replication_slot_advance(%s, '%s')", name, target.text),
                    &ignored));
    error_clear(&ignored);
    connection_close(advance.watcher);
    free(advance.waits_for);
    free(name);
    return moved;
}
