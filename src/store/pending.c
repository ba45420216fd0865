#include "store/pending.h"

#include "base/map.h"
#include "store/spool.h"

#include <assert.h>

enum {
    COPY_SIZE = 256 << 10
};

/* Stands before each frame's context and raw bytes. */
typedef struct HeldFrame {
    Position position;
    uint32_t raw_length;
    uint32_t context_length;
    uint32_t relation;
    uint16_t kind;
    uint16_t format;
} HeldFrame;

/* All transactions share one spool, so that many of them need no more descriptors than one. */
struct PendingArea {
    RelationSet *relations;
    uint64_t segment_size;
    Spool *spool;
    uint64_t end;
    uint64_t live; /* the bytes before `end` that are still needed */
    Map by_name;
    PendingTransaction *oldest;
    PendingTransaction *newest;
    Buffer window;
    uint64_t window_start;
};

PendingArea *pending_create(RelationSet *relations, uint64_t segment_size)
{
    PendingArea *area = xcalloc(1, sizeof *area);
    *area = (PendingArea){relations, segment_size, spool_create(segment_size)};
    return area;
}

void pending_free(PendingArea *area)
{
    while (area->oldest)
        pending_remove(area, area->oldest);
    spool_free(area->spool);
    map_free(&area->by_name, NULL);
    buffer_free(&area->window);
    free(area);
}

/* NULL if they cannot be read. The window reaches no further than `limit`. */
static const char *bytes_at(PendingArea *area, uint64_t offset, size_t length, uint64_t limit)
{
    Buffer *window = &area->window;
    if (offset >= area->window_start && offset + length <= area->window_start + window->length)
        return window->data + (offset - area->window_start);
    size_t size = MAX(length, MIN(limit - offset, (uint64_t)COPY_SIZE));
    buffer_clear(window);
    area->window_start = offset;
    if (!spool_read(area->spool, offset, buffer_reserve(window, size), size))
        return NULL;
    window->length = size;
    return window->data;
}

static bool copy_run(PendingArea *area, const PendingRun *run, Spool *to, Error *error)
{
    for (uint64_t offset = run->start; offset < run->end; offset += COPY_SIZE) {
        size_t length = MIN(run->end - offset, (uint64_t)COPY_SIZE);
        const char *bytes = bytes_at(area, offset, length, run->end);
        if (!bytes)
            return FAIL(error, "could not read a pending transaction from its temporary file");
        spool_append(to, &(Slice){bytes, length}, 1);
        if (!spool_flush(to, error))
            return false;
    }
    return true;
}

static void renumber(PendingArea *area)
{
    area->end = 0;
    area->window.length = 0;
    for (PendingTransaction *each = area->oldest; each; each = each->newer)
        for (size_t i = 0; i < each->runs.count; i++) {
            PendingRun *run = &each->runs.items[i];
            run->end = area->end + (run->end - run->start);
            run->start = area->end;
            area->end = run->end;
        }
    assert(area->end == area->live);
}

/* A transaction that stays prepared for days must not keep all that came after it. */
static bool compact(PendingArea *area, Error *error)
{
    Spool *fresh = spool_create(area->segment_size);
    for (const PendingTransaction *each = area->oldest; each; each = each->newer)
        for (size_t i = 0; i < each->runs.count; i++)
            if (!copy_run(area, &each->runs.items[i], fresh, error)) {
                spool_free(fresh);
                return false;
            }
    spool_free(area->spool);
    area->spool = fresh;
    renumber(area);
    return true;
}

bool pending_flush(PendingArea *area, Error *error)
{
    uint64_t dead = area->end - area->live;
    if (dead > MAX(area->live, area->segment_size))
        return compact(area, error);
    return spool_flush(area->spool, error);
}

size_t pending_count(const PendingArea *area)
{
    return area->by_name.count;
}

PendingTransaction *pending_oldest(const PendingArea *area)
{
    return area->oldest;
}

static Slice name_of(const Xid *xid, Slice gid)
{
    return *xid ? (Slice){(const char *)xid, sizeof *xid} : gid;
}

PendingTransaction *pending_find(const PendingArea *area, Xid xid, Slice gid)
{
    return map_get(&area->by_name, name_of(&xid, gid));
}

PendingTransaction *pending_start(PendingArea *area, Xid xid, Slice gid)
{
    PendingTransaction *transaction = xcalloc(1, sizeof *transaction);
    *transaction = (PendingTransaction){xid, gid.length ? slice_dup(gid) : NULL, TRANSACTION_OPEN};
    Slice name = name_of(&xid, slice_of(transaction->gid));
    pending_remove(area, map_get(&area->by_name, name));
    map_put(&area->by_name, name, transaction);
    transaction->older = area->newest;
    if (area->newest)
        area->newest->newer = transaction;
    else
        area->oldest = transaction;
    area->newest = transaction;
    return transaction;
}

static void drop_last_run(PendingArea *area, PendingTransaction *transaction)
{
    const PendingRun *run = &ARRAY_LAST(transaction->runs);
    assert(run->end - run->start <= area->live);
    area->live -= run->end - run->start;
    transaction->runs.count--;
}

void pending_remove(PendingArea *area, PendingTransaction *transaction)
{
    if (!transaction)
        return;
    while (transaction->runs.count)
        drop_last_run(area, transaction);
    map_remove(&area->by_name, name_of(&transaction->xid, slice_of(transaction->gid)));
    if (transaction->older)
        transaction->older->newer = transaction->newer;
    if (transaction->newer)
        transaction->newer->older = transaction->older;
    if (area->oldest == transaction)
        area->oldest = transaction->newer;
    if (area->newest == transaction)
        area->newest = transaction->older;
    free(transaction->runs.items);
    free(transaction->gid);
    free(transaction);
}

static PendingRun *run_for(const PendingArea *area, PendingTransaction *transaction, Xid subxid)
{
    PendingRun *last = transaction->runs.count ? &ARRAY_LAST(transaction->runs) : NULL;
    if (!subxid)
        subxid = last ? last->subxid : transaction->xid;
    if (last && last->subxid == subxid && last->end == area->end)
        return last;
    ARRAY_PUSH(transaction->runs, (PendingRun){area->end, area->end, subxid});
    return &ARRAY_LAST(transaction->runs);
}

void pending_append(PendingArea *area, PendingTransaction *transaction, Xid subxid,
                    const Frame *frame)
{
    HeldFrame header = {frame->position,
                        (uint32_t)frame->raw.length,
                        (uint32_t)frame->context.length,
                        frame->relation ? frame->relation->id : 0,
                        (uint16_t)frame->kind,
                        (uint16_t)frame->format};
    const Slice parts[] = {{(const char *)&header, sizeof header}, frame->context, frame->raw};
    uint64_t size = sizeof header + frame->context.length + frame->raw.length;
    PendingRun *run = run_for(area, transaction, subxid);
    spool_append(area->spool, parts, COUNT_OF(parts));
    area->end += size;
    area->live += size;
    run->end = area->end;
    run->has_changes |= frame->kind != EVENT_ORIGIN;
    run->ends_in_message = frame->kind == EVENT_MESSAGE;
    transaction->has_undecodable |= frame->kind == EVENT_UNDECODABLE;
}

/* A subtransaction gets its xid before those inside it, and ends before the next beside it starts.
 * So all that it wrote is at the end, with its xid or a later one. */
void pending_roll_back(PendingArea *area, PendingTransaction *transaction, Xid subxid)
{
    while (transaction->runs.count && !xid_precedes(ARRAY_LAST(transaction->runs).subxid, subxid))
        drop_last_run(area, transaction);
    if (transaction->runs.count && ARRAY_LAST(transaction->runs).ends_in_message)
        transaction->has_doubtful_message = true;
    /* Nothing says which subtransaction wrote a record that could not be decoded. */
    transaction->lacks_changes |= transaction->has_undecodable;
}

bool pending_has_changes(const PendingTransaction *transaction)
{
    for (size_t i = 0; i < transaction->runs.count; i++)
        if (transaction->runs.items[i].has_changes)
            return true;
    return false;
}

/* Moves `offset` past the frame. */
static bool read_frame(PendingArea *area, uint64_t *offset, uint64_t limit, Frame *frame)
{
    HeldFrame header;
    const char *bytes = bytes_at(area, *offset, sizeof header, limit);
    if (!bytes)
        return false;
    memcpy(&header, bytes, sizeof header);
    size_t size = sizeof header + header.context_length + header.raw_length;
    bytes = bytes_at(area, *offset, size, limit);
    if (!bytes)
        return false;
    const char *context = bytes + sizeof header;
    *frame = (Frame){(EventKind)header.kind,
                     (Format)header.format,
                     header.position,
                     relation_set_get(area->relations, header.relation),
                     {context + header.context_length, header.raw_length},
                     {context, header.context_length}};
    *offset += size;
    return true;
}

bool pending_visit(PendingArea *area, const PendingTransaction *transaction, PendingVisitor *visit,
                   void *context)
{
    for (size_t i = 0; i < transaction->runs.count; i++) {
        const PendingRun *run = &transaction->runs.items[i];
        for (uint64_t offset = run->start; offset < run->end;) {
            Frame frame;
            if (!read_frame(area, &offset, run->end, &frame) || !visit(context, &frame))
                return false;
        }
    }
    return true;
}
