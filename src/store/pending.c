#include "store/pending.h"

#include "base/map.h"
#include "store/spool.h"

#include <assert.h>
#include <pthread.h>

enum {
    COPY_SIZE = 256 << 10,
    FRAMES_IN_RUN = 256, /* so that one is soon found by its number */
    ROLLED_BACK_KEPT = 10,
    ROLLED_BACK_SEGMENTS = 4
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
    pthread_mutex_t
        lock; /* held to change the spool or the transactions, and by other threads to read them */
    size_t undecided;
    size_t taken_back;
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
    *area = (PendingArea){relations, segment_size, .spool = spool_create(segment_size)};
    pthread_mutex_init(&area->lock, NULL);
    return area;
}

void pending_free(PendingArea *area)
{
    while (area->oldest)
        pending_remove(area, area->oldest);
    spool_free(area->spool);
    map_free(&area->by_name, NULL);
    buffer_free(&area->window);
    pthread_mutex_destroy(&area->lock);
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
    Spool *old = area->spool;
    pthread_mutex_lock(&area->lock);
    area->spool = fresh;
    renumber(area);
    pthread_mutex_unlock(&area->lock);
    spool_free(old);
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
    return area->undecided;
}

PendingTransaction *pending_oldest(const PendingArea *area)
{
    PendingTransaction *each = area->oldest;
    while (each && each->summary.fate != FATE_UNDECIDED)
        each = each->newer;
    return each;
}

static Slice name_of(const Xid *xid, Slice gid)
{
    return *xid ? (Slice){(const char *)xid, sizeof *xid} : gid;
}

PendingTransaction *pending_find(const PendingArea *area, Xid xid, Slice gid)
{
    PendingTransaction *transaction = map_get(&area->by_name, name_of(&xid, gid));
    return transaction && transaction->summary.fate == FATE_UNDECIDED ? transaction : NULL;
}

PendingTransaction *pending_start(PendingArea *area, Xid xid, Slice gid)
{
    PendingTransaction *transaction = xcalloc(1, sizeof *transaction);
    *transaction =
        (PendingTransaction){{xid, TRANSACTION_OPEN}, gid.length ? slice_dup(gid) : NULL};
    Slice name = name_of(&xid, slice_of(transaction->gid));
    pending_remove(area, map_get(&area->by_name, name));
    pthread_mutex_lock(&area->lock);
    map_put(&area->by_name, name, transaction);
    transaction->older = area->newest;
    if (area->newest)
        area->newest->newer = transaction;
    else
        area->oldest = transaction;
    area->newest = transaction;
    area->undecided++;
    pthread_mutex_unlock(&area->lock);
    return transaction;
}

static void set_standing(PendingTransaction *transaction, size_t runs)
{
    transaction->standing = runs;
    transaction->summary.frames = runs ? transaction->runs.items[runs - 1].frames_until : 0;
}

static void drop_runs_after(PendingArea *area, PendingTransaction *transaction, size_t kept)
{
    for (; transaction->runs.count > kept; transaction->runs.count--) {
        const PendingRun *run = &ARRAY_LAST(transaction->runs);
        assert(run->end - run->start <= area->live);
        area->live -= run->end - run->start;
    }
}

static void set_fate(PendingArea *area, PendingTransaction *transaction, PendingFate fate)
{
    area->undecided -= transaction->summary.fate == FATE_UNDECIDED;
    area->taken_back -= transaction->summary.fate == FATE_TAKEN_BACK;
    area->taken_back += fate == FATE_TAKEN_BACK;
    transaction->summary.fate = fate;
}

void pending_remove(PendingArea *area, PendingTransaction *transaction)
{
    if (!transaction)
        return;
    pthread_mutex_lock(&area->lock);
    drop_runs_after(area, transaction, 0);
    set_fate(area, transaction, FATE_ROLLED_BACK);
    map_remove(&area->by_name, name_of(&transaction->summary.xid, slice_of(transaction->gid)));
    if (transaction->older)
        transaction->older->newer = transaction->newer;
    if (transaction->newer)
        transaction->newer->older = transaction->older;
    if (area->oldest == transaction)
        area->oldest = transaction->newer;
    if (area->newest == transaction)
        area->newest = transaction->older;
    pthread_mutex_unlock(&area->lock);
    free(transaction->runs.items);
    free(transaction->gid);
    free(transaction);
}

void pending_forget(PendingArea *area, Xid xid)
{
    if (area->oldest)
        pending_remove(area, map_get(&area->by_name, name_of(&xid, slice_of(""))));
}

void pending_prepare(PendingArea *area, PendingTransaction *transaction, Slice gid,
                     Position position)
{
    pthread_mutex_lock(&area->lock);
    transaction->summary.state = TRANSACTION_PREPARED;
    pthread_mutex_unlock(&area->lock);
    transaction->prepared_at = position;
    if (!transaction->gid && gid.length)
        transaction->gid = slice_dup(gid);
}

static uint64_t size_of(const PendingTransaction *transaction)
{
    uint64_t size = 0;
    for (size_t i = 0; i < transaction->runs.count; i++)
        size += transaction->runs.items[i].end - transaction->runs.items[i].start;
    return size;
}

static void limit_rolled_back(PendingArea *area, const PendingTransaction *latest)
{
    size_t count = 1;
    uint64_t size = size_of(latest);
    for (PendingTransaction *each = area->newest, *older; each; each = older) {
        older = each->older;
        if (each == latest || each->summary.fate != FATE_ROLLED_BACK)
            continue;
        size += size_of(each);
        if (++count > ROLLED_BACK_KEPT || size > ROLLED_BACK_SEGMENTS * area->segment_size)
            pending_remove(area, each);
    }
}

void pending_decide(PendingArea *area, PendingTransaction *transaction, PendingFate fate)
{
    pthread_mutex_lock(&area->lock);
    set_fate(area, transaction, fate);
    /* The server aborts each subtransaction first. */
    if (fate == FATE_ROLLED_BACK)
        set_standing(transaction, transaction->runs.count);
    pthread_mutex_unlock(&area->lock);
    if (fate == FATE_ROLLED_BACK)
        limit_rolled_back(area, transaction);
}

void pending_sweep(PendingArea *area)
{
    for (PendingTransaction *each = area->oldest, *newer; each && area->taken_back; each = newer) {
        newer = each->newer;
        if (each->summary.fate == FATE_TAKEN_BACK)
            pending_remove(area, each);
    }
}

static PendingRun *run_for(const PendingArea *area, PendingTransaction *transaction, Xid subxid)
{
    PendingRun *last = transaction->runs.count ? &ARRAY_LAST(transaction->runs) : NULL;
    if (!subxid)
        subxid = last ? last->subxid : transaction->summary.xid;
    uint64_t frames = transaction->summary.frames;
    if (last && last->subxid == subxid && last->end == area->end && frames % FRAMES_IN_RUN)
        return last;
    ARRAY_PUSH(transaction->runs, (PendingRun){area->end, area->end, frames, subxid});
    return &ARRAY_LAST(transaction->runs);
}

static void note_table(PendingSummary *summary, const Relation *relation)
{
    for (size_t i = 0; relation && i < PENDING_TABLES; i++)
        if (!summary->tables[i] || summary->tables[i]->table == relation->table) {
            summary->tables[i] = relation;
            return;
        }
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
    pthread_mutex_lock(&area->lock);
    drop_runs_after(area, transaction, transaction->standing);
    PendingRun *run = run_for(area, transaction, subxid);
    spool_append(area->spool, parts, COUNT_OF(parts));
    area->end += size;
    area->live += size;
    run->end = area->end;
    run->frames_until++;
    set_standing(transaction, transaction->runs.count);
    note_table(&transaction->summary, frame->relation);
    if (!transaction->summary.start)
        transaction->summary.start = frame->position;
    pthread_mutex_unlock(&area->lock);
    run->has_changes |= frame->kind != EVENT_ORIGIN;
    run->ends_in_message = frame->kind == EVENT_MESSAGE;
    transaction->has_undecodable |= frame->kind == EVENT_UNDECODABLE;
}

/* A subtransaction gets its xid before those inside it, and ends before the next beside it starts.
 * So all that it wrote is at the end, with its xid or a later one. */
void pending_roll_back(PendingArea *area, PendingTransaction *transaction, Xid subxid)
{
    size_t standing = transaction->standing;
    while (standing && !xid_precedes(transaction->runs.items[standing - 1].subxid, subxid))
        standing--;
    pthread_mutex_lock(&area->lock);
    set_standing(transaction, standing);
    pthread_mutex_unlock(&area->lock);
    if (standing && transaction->runs.items[standing - 1].ends_in_message)
        transaction->has_doubtful_message = true;
    /* Nothing says which subtransaction wrote a record that could not be decoded. */
    transaction->lacks_changes |= transaction->has_undecodable;
}

bool pending_has_changes(const PendingTransaction *transaction)
{
    for (size_t i = 0; i < transaction->standing; i++)
        if (transaction->runs.items[i].has_changes)
            return true;
    return false;
}

static size_t size_with(const HeldFrame *header)
{
    return sizeof *header + header->context_length + header->raw_length;
}

static Frame frame_at(const HeldFrame *header, const Relation *relation, const char *context)
{
    return (Frame){(EventKind)header->kind,
                   (Format)header->format,
                   header->position,
                   relation,
                   {context + header->context_length, header->raw_length},
                   {context, header->context_length}};
}

/* Moves `offset` past the frame. `frame` holds the one before it, whose relation it mostly shares.
 */
static bool read_frame(PendingArea *area, uint64_t *offset, uint64_t limit, Frame *frame)
{
    HeldFrame header;
    const char *bytes = bytes_at(area, *offset, sizeof header, limit);
    if (!bytes)
        return false;
    memcpy(&header, bytes, sizeof header);
    bytes = bytes_at(area, *offset, size_with(&header), limit);
    if (!bytes)
        return false;
    bool keeps_relation = frame->relation && frame->relation->id == header.relation;
    *frame = frame_at(&header,
                      keeps_relation ? frame->relation
                                     : relation_set_get(area->relations, header.relation),
                      bytes + sizeof header);
    *offset += size_with(&header);
    return true;
}

bool pending_visit(PendingArea *area, const PendingTransaction *transaction, PendingVisitor *visit,
                   void *context)
{
    Frame frame = {0};
    for (size_t i = 0; i < transaction->standing; i++) {
        const PendingRun *run = &transaction->runs.items[i];
        for (uint64_t offset = run->start; offset < run->end;)
            if (!read_frame(area, &offset, run->end, &frame) || !visit(context, &frame))
                return false;
    }
    buffer_clear(&area->window);
    return true;
}

void pending_list(PendingArea *area, PendingSummaries *list)
{
    list->count = 0;
    pthread_mutex_lock(&area->lock);
    for (const PendingTransaction *each = area->oldest; each; each = each->newer)
        if (each->summary.xid)
            ARRAY_PUSH(*list, each->summary);
    pthread_mutex_unlock(&area->lock);
}

static bool read_numbered(PendingArea *area, const PendingTransaction *transaction, uint64_t index,
                          Buffer *bytes, Frame *frame)
{
    size_t low = 0;
    for (size_t high = transaction->standing - 1; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (transaction->runs.items[middle].frames_until > index)
            high = middle;
        else
            low = middle + 1;
    }
    HeldFrame header;
    uint64_t offset = transaction->runs.items[low].start;
    for (uint64_t number = low ? transaction->runs.items[low - 1].frames_until : 0;; number++) {
        if (!spool_read(area->spool, offset, &header, sizeof header))
            return false;
        if (number == index)
            break;
        offset += size_with(&header);
    }
    buffer_clear(bytes);
    char *context = buffer_reserve(bytes, size_with(&header));
    *frame = frame_at(&header, relation_set_get(area->relations, header.relation), context);
    return spool_read(area->spool, offset + sizeof header, context,
                      size_with(&header) - sizeof header);
}

bool pending_read(PendingArea *area, Xid xid, uint64_t index, Buffer *bytes, Frame *frame)
{
    pthread_mutex_lock(&area->lock);
    const PendingTransaction *transaction = map_get(&area->by_name, name_of(&xid, slice_of("")));
    bool found = transaction && index < transaction->summary.frames &&
                 read_numbered(area, transaction, index, bytes, frame);
    pthread_mutex_unlock(&area->lock);
    return found;
}
