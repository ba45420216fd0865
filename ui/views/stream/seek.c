#include "ui/views/stream/seek.h"

#include "base/text.h"
#include "diagnose/explain/subscriber_error.h"

#include <inttypes.h>
#include <strings.h>

enum {
    STEPS_BETWEEN_LOOKS = 32 /* at the clock */
};

void seek_clear(Seek *seek)
{
    free(seek->text);
    *seek = (Seek){0};
}

void seek_start_near(Seek *seek, SeekKind kind, const char *text, StoreOffset origin, bool backward)
{
    seek_clear(seek);
    *seek = (Seek){kind,   xstrdup(text),         .backward = backward, origin,
                   origin, .started = clock_ms(), .found = OFFSET_NONE};
}

static bool skip_word(Slice *text, const char *word)
{
    if (text->length <= strlen(word) || strncasecmp(text->data, word, strlen(word)) != 0)
        return false;
    *text = slice_from(*text, strlen(word));
    if (!slice_skip(text, ":"))
        slice_skip(text, "=");
    *text = slice_trim(*text);
    return true;
}

static bool parse_target(Seek *seek, Slice text, PositionStyle positions)
{
    Timestamp time = 0;
    if (skip_word(&text, "xid")) {
        seek->kind = SEEK_XID;
        return slice_to_number(text, &seek->wanted);
    }
    bool is_named = skip_word(&text, "lsn") || skip_word(&text, "seq");
    if (position_parse(text, &seek->wanted)) {
        bool is_plain = !is_named && !memchr(text.data, '/', text.length);
        seek->kind = is_plain && positions == POSITION_LSN ? SEEK_NUMBER : SEEK_POSITION;
        return true;
    }
    seek->kind = SEEK_TIME;
    bool is_time = timestamp_parse_typed(text, timestamp_now(), &time);
    seek->wanted = (uint64_t)time;
    return is_time;
}

bool seek_start_target(Seek *seek, const char *text, PositionStyle positions, Error *error)
{
    seek_start_near(seek, SEEK_NONE, text, OFFSET_NONE, false);
    if (parse_target(seek, slice_trim(slice_of(text)), positions))
        return true;
    SubscriberError logged;
    if (subscriber_error_parse(slice_of(text), &logged)) {
        seek->kind = logged.has_xid ? SEEK_XID : SEEK_NONE;
        seek->wanted = logged.xid;
        seek->is_from_log = true;
        replace_string(&seek->text, xformat("transaction %" PRIu64, logged.xid));
        subscriber_error_clear(&logged);
        return true;
    }
    seek_clear(seek);
    error_set(error, ERROR_FAILED, "that is not an xid, position, time or subscriber's error");
    error_hint(error, "Try 741, 0/1A2B3C8, 14:02:11 or 10m. Paste an error with its CONTEXT line.");
    return false;
}

static bool holds_text(Cursor *cursor, Slice text)
{
    EventKind kind = cursor->event.kind;
    if (kind == EVENT_BEGIN || kind == EVENT_COMMIT)
        return false;
    const Relation *relation = cursor->event.relation;
    Buffer name = {0};
    if (relation && memchr(text.data, '.', text.length))
        relation_add_name(&name, relation);
    bool is_named = relation && text_search(name.length ? buffer_slice(&name) : relation->name,
                                            text) != SIZE_MAX;
    buffer_free(&name);
    return is_named || slice_is(text, event_name(kind)) ||
           event_contains(cursor_event(cursor), text);
}

/* Each of these takes one step, and says whether the seek has ended. */
static bool step_through_events(Seek *seek, Outline *outline)
{
    seek->at = outline_step(outline, seek->at, seek->backward);
    if (seek->at == OFFSET_NONE) {
        if (seek->kind == SEEK_CHANGE || seek->has_wrapped)
            return true;
        seek->has_wrapped = true;
        return false;
    }
    Cursor *cursor = outline->cursor;
    if (cursor_seek(cursor, seek->at) &&
        (seek->kind == SEEK_CHANGE ? event_is_row_change(cursor->event.kind)
                                   : holds_text(cursor, slice_of(seek->text))))
        seek->found = seek->at;
    return seek->found != OFFSET_NONE ||
           (seek->has_wrapped &&
            (seek->backward ? seek->at <= seek->origin : seek->at >= seek->origin));
}

static bool step_through_transactions(Seek *seek, Outline *outline)
{
    Store *store = outline->cursor->store;
    Transaction transaction;
    seek->transaction = MAX(seek->transaction, outline->cursor->extent.first);
    if (store_transaction(store, seek->transaction++, &transaction)) {
        if (seek->kind == SEEK_TIME ? transaction.time >= (Timestamp)seek->wanted
                                    : transaction.has_xid && transaction.xid == seek->wanted)
            seek->found = transaction.first;
        return seek->found != OFFSET_NONE;
    }
    /* Below the stream's first position, a number was meant as an xid. */
    bool may_be_lsn = seek->kind == SEEK_NUMBER &&
                      cursor_seek(outline->cursor, outline->cursor->extent.start_offset) &&
                      store_transaction(store, outline->cursor->transaction, &transaction) &&
                      seek->wanted > transaction.position / 2;
    if (may_be_lsn)
        seek->kind = SEEK_POSITION;
    return !may_be_lsn;
}

/* A change's LSN may lie before the ends of transactions that committed while its own was open. */
static bool step_to_position(Seek *seek, Outline *outline)
{
    Cursor *cursor = outline->cursor;
    bool is_lsn = outline->attachment->info->positions == POSITION_LSN;
    if (seek->at == OFFSET_NONE) {
        Transaction first;
        if (!store_transaction(cursor->store,
                               store_first_after(cursor->store, seek->wanted - (seek->wanted > 0)),
                               &first))
            return true;
        seek->at = seek->found = first.first;
        seek->is_nearest =
            !is_lsn || (first.position != seek->wanted && first.commit_lsn != seek->wanted);
        return !seek->is_nearest;
    }
    if (!cursor_seek(cursor, seek->at))
        return true;
    EventKind kind = cursor->event.kind;
    Position position = cursor->event.position;
    if (kind != EVENT_BEGIN && kind != EVENT_COMMIT && kind != EVENT_SCHEMA &&
        (is_lsn ? position == seek->wanted : position >= seek->wanted)) {
        seek->found = seek->at;
        seek->is_nearest = position != seek->wanted;
        return true;
    }
    seek->at = cursor->next;
    return false;
}

static bool step(Seek *seek, Outline *outline)
{
    if (seek->kind <= SEEK_TEXT)
        return step_through_events(seek, outline);
    if (seek->kind == SEEK_POSITION)
        return step_to_position(seek, outline);
    return step_through_transactions(seek, outline);
}

bool seek_continue(Seek *seek, Outline *outline, int64_t deadline)
{
    for (unsigned steps = 1; steps % STEPS_BETWEEN_LOOKS || clock_ms() < deadline; steps++)
        if (step(seek, outline))
            return true;
    return false;
}
