#include "store/cursor.h"

#include "format/formats.h"
#include "store/store_private.h"

enum {
    JUMP_READ = 2 << 10,
    SCAN_READ = 128 << 10
};

Cursor *cursor_open(Store *store)
{
    Cursor *cursor = xcalloc(1, sizeof *cursor);
    *cursor = (Cursor){.store = store,
                       .extent = store_extent(store),
                       .offset = OFFSET_NONE,
                       .codec = codec_open(store->relations, store->info->encoding)};
    return cursor;
}

void cursor_close(Cursor *cursor)
{
    if (!cursor)
        return;
    codec_close(&cursor->codec);
    buffer_free(&cursor->window);
    free(cursor->relations.items);
    free(cursor);
}

bool cursor_sync(Cursor *cursor)
{
    uint64_t generation = cursor->extent.generation;
    cursor->extent = store_extent(cursor->store);
    if (generation == cursor->extent.generation)
        return false;
    cursor->window.length = 0;
    cursor->offset = OFFSET_NONE;
    return true;
}

static bool fill_window(Cursor *cursor, StoreOffset offset, size_t length)
{
    /* Read further ahead the longer the cursor keeps going forward. */
    bool onward = offset >= cursor->window_start &&
                  offset <= cursor->window_start + cursor->window.length + JUMP_READ;
    size_t ahead = onward ? MIN((size_t)SCAN_READ, 2 * cursor->window.length) : 0;
    StoreOffset limit = offset < cursor->extent.whole_end_offset ? cursor->extent.whole_end_offset
                                                                 : cursor->extent.end_offset;
    if (offset + length > limit)
        return false;
    size_t size = MIN(MAX(length, MAX(ahead, (size_t)JUMP_READ)), limit - offset);
    buffer_clear(&cursor->window);
    cursor->window_start = offset;
    if (!spool_read(cursor->store->frames, offset, buffer_reserve(&cursor->window, size), size))
        return false;
    bool may_be_retracted = offset >= cursor->extent.whole_end_offset && !cursor->reads_final_only;
    if (may_be_retracted && cursor->store->generation != cursor->extent.generation)
        return false;
    cursor->window.length = size;
    return true;
}

static inline const char *bytes_at(Cursor *cursor, StoreOffset offset, size_t length)
{
    bool held = offset >= cursor->window_start &&
                offset + length <= cursor->window_start + cursor->window.length;
    return held || fill_window(cursor, offset, length)
               ? cursor->window.data + (offset - cursor->window_start)
               : NULL;
}

static const Relation *relation_of(Cursor *cursor, uint32_t id)
{
    while (cursor->relations.count <= id)
        ARRAY_PUSH(cursor->relations, NULL);
    if (id && !cursor->relations.items[id])
        cursor->relations.items[id] = relation_set_get(cursor->store->relations, id);
    return cursor->relations.items[id];
}

bool cursor_seek(Cursor *cursor, StoreOffset offset)
{
    if (offset < cursor->extent.start_offset || offset >= cursor->extent.end_offset)
        return false;
    if (offset == cursor->offset)
        return true;
    cursor->offset = OFFSET_NONE;
    const char *bytes = bytes_at(cursor, offset, HEADER_SIZE);
    if (!bytes)
        return false;
    FrameHeader header;
    memcpy(&header, bytes, HEADER_SIZE);
    const Relation *relation = relation_of(cursor, header.relation);

    cursor->frame =
        (Frame){(EventKind)header.kind,    (Format)header.format,        header.position, relation,
                {NULL, header.raw_length}, {NULL, header.context_length}};
    cursor->event.kind = cursor->frame.kind;
    cursor->event.position = header.position;
    cursor->event.relation = relation;
    cursor->event.time = TIMESTAMP_NONE;
    cursor->decoded = false;
    cursor->offset = offset;
    cursor->next = offset + HEADER_SIZE + header.context_length + header.raw_length;
    cursor->previous = offset > cursor->extent.start_offset ? offset - header.back : OFFSET_NONE;
    cursor->transaction =
        cursor->extent.first + (uint32_t)(header.transaction - (uint32_t)cursor->extent.first);
    cursor->ordinal = header.ordinal;
    cursor->row_tag = header.row_tag;
    cursor->row_back = header.row_back;
    cursor->epoch = header.epoch;
    return true;
}

bool cursor_read_transaction(Cursor *cursor, uint64_t number, Transaction *transaction)
{
    if (number < cursor->extent.first || number >= cursor->extent.whole_end)
        return store_transaction(cursor->store, number, transaction);
    if (!cursor->ahead_count || number - cursor->ahead[0].number >= cursor->ahead_count) {
        size_t count = MIN(COUNT_OF(cursor->ahead), cursor->extent.whole_end - number);
        cursor->ahead_count = 0;
        if (!spool_read(cursor->store->transactions, number * sizeof *transaction, cursor->ahead,
                        count * sizeof *transaction))
            return false;
        cursor->ahead_count = count;
    }
    *transaction = cursor->ahead[number - cursor->ahead[0].number];
    return true;
}

const Frame *cursor_frame(Cursor *cursor)
{
    Frame *frame = &cursor->frame;
    if (frame->raw.data)
        return frame;
    const char *bytes = bytes_at(cursor, cursor->offset, cursor->next - cursor->offset);
    if (bytes) {
        frame->context.data = bytes + HEADER_SIZE;
        frame->raw.data = frame->context.data + frame->context.length;
    } else {
        frame->context = frame->raw = slice_of("");
    }
    return frame;
}

Event *cursor_event(Cursor *cursor)
{
    if (!cursor->decoded) {
        codec_reset(&cursor->codec);
        frame_decode(&cursor->codec, cursor_frame(cursor), &cursor->event);
        cursor->decoded = true;
    }
    return &cursor->event;
}
