/* With include-rewrites the rewritten rows come as plain inserts. So a rewrite is a transaction
 * that has more inserts into a table with that option than without. */
#include "guard/wal_evidence.h"

#include "base/wire.h"
#include "source/kinds.h"

/* What a name in the stream stands for. */
typedef struct Named {
    const TableDefinition *table;
    uint64_t inserts; /* in the transaction being read */
} Named;

typedef struct Inserts {
    WalEvent event;
    uint64_t count;
} Inserts;

typedef struct Reading {
    Feed feed;
    WalEvidence *evidence;
    Map names;
    Buffer key;
    bool finds_truncates;
    bool has_gap;
    Xid xid;
    size_t first_event;      /* of the transaction being read */
    ARRAY(Named *) inserted; /* likewise */
    ARRAY(Inserts) totals;
} Reading;

static Slice key_for(Reading *reading, Slice schema, Slice name)
{
    reading->key.length = 0;
    wire_put_counted(&reading->key, schema);
    buffer_add_slice(&reading->key, name);
    return buffer_slice(&reading->key);
}

static Named *look_up(Reading *reading, const Relation *relation)
{
    return map_get(&reading->names, key_for(reading, relation->schema, relation->name));
}

/* Only those that have had another file are of interest. */
static void name_heaps(Reading *reading, const Survey *survey)
{
    for (size_t i = 0; i < survey->tables.count; i++) {
        const TableDefinition *table = &survey->tables.items[i];
        for (const Heap *heap = table->heaps; heap < table->heaps + table->heap_count; heap++) {
            if (heap->file == heap->oid)
                continue;
            Named *named = xcalloc(1, sizeof *named);
            named->table = table;
            map_put(&reading->names, key_for(reading, heap->schema, heap->name), named);
        }
    }
}

static bool truncates(const Event *event, const TableDefinition *table)
{
    for (size_t i = 0; i < event->truncate.count; i++)
        if (slice_equal(event->truncate.tables[i]->schema, table->schema) &&
            slice_equal(event->truncate.tables[i]->name, table->name))
            return true;
    return false;
}

static void take_truncate(Reading *reading, const Event *event)
{
    for (size_t i = 0; i < event->truncate.count; i++) {
        const Named *named = look_up(reading, event->truncate.tables[i]);
        if (named && !(named->table->sends_truncate && truncates(event, named->table)))
            ARRAY_PUSH(reading->evidence->events,
                       (WalEvent){WAL_UNSENT_TRUNCATE, named->table->oid, reading->xid});
    }
}

static void take_commit(Reading *reading, Position position)
{
    WalEvidence *evidence = reading->evidence;
    for (; reading->first_event < evidence->events.count; reading->first_event++)
        evidence->events.items[reading->first_event].position = position;
    for (size_t i = 0; i < reading->inserted.count; i++) {
        Named *named = reading->inserted.items[i];
        WalEvent event = {WAL_REWRITE, named->table->oid, reading->xid, position};
        ARRAY_PUSH(reading->totals, (Inserts){event, named->inserts});
        named->inserts = 0;
    }
    reading->inserted.count = 0;
    if (!evidence->oldest || xid_precedes(reading->xid, evidence->oldest))
        evidence->oldest = reading->xid;
}

static void put(Sink *sink, const Frame *frame, const Event *event)
{
    Reading *reading = CONTAINER_OF(sink, Reading, feed.sink);
    Named *named = event->kind == EVENT_INSERT ? look_up(reading, event->relation) : NULL;
    if (named && named->inserts++ == 0)
        ARRAY_PUSH(reading->inserted, named);
    else if (event->kind == EVENT_BEGIN)
        reading->xid = (Xid)event->boundary.xid;
    else if (event->kind == EVENT_COMMIT)
        take_commit(reading, event->position);
    else if (event->kind == EVENT_TRUNCATE && reading->finds_truncates)
        take_truncate(reading, event);
    else if (event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE)
        reading->has_gap = true;
}

/* A transaction is taken back only after a failure, which ends the reading. */
static void forget_transaction(Feed *feed)
{
    Reading *reading = CONTAINER_OF(feed, Reading, feed);
    for (; reading->inserted.count; reading->inserted.count--)
        ARRAY_LAST(reading->inserted)->inserts = 0;
    reading->evidence->events.count = reading->first_event;
}

static void ignore_status(Feed *feed)
{
}

static void ignore_notice(Feed *feed, char *text)
{
    free(text);
}

static bool read_all(Reading *reading, const SourceOptions *options, Wakeup *cancel, Error *error)
{
    Source *source = source_open(options, cancel, error);
    if (!source)
        return false;
    source->feed = &reading->feed;
    ReadResult result = source->ops->attach(source, error) ? READ_MORE : READ_FAILED;
    while (result == READ_MORE)
        result = source->ops->read(source, error);
    source->ops->detach(source);
    source_close(source);
    return result == READ_END &&
           (!reading->has_gap || FAIL(error, "the slot no longer holds all of those changes"));
}

/* Both lists are in commit order. */
static void find_rewrites(WalEvidence *evidence, const Inserts *with, size_t with_count,
                          const Inserts *without, size_t without_count)
{
    for (size_t i = 0, first = 0; i < with_count; i++) {
        const WalEvent *event = &with[i].event;
        while (first < without_count && without[first].event.position < event->position)
            first++;
        uint64_t surplus = 0;
        for (size_t j = i; j < with_count && with[j].event.position == event->position; j++)
            surplus += with[j].event.table == event->table ? with[j].count : 0;
        for (size_t j = first; j < without_count && without[j].event.position == event->position;
             j++)
            surplus -= without[j].event.table == event->table ? MIN(without[j].count, surplus) : 0;
        if (surplus)
            ARRAY_PUSH(evidence->events, *event);
    }
}

bool wal_evidence_gather(const SourceOptions *given, Position from, const Survey *survey,
                         Wakeup *cancel, WalEvidence *evidence, Error *error)
{
    if (!given->slot || given->direct)
        return FAIL(error, "there is no slot that could be read a second time");
    SourceOptions options = {.connection = given->connection,
                             .slot = given->slot,
                             .in_slot_database = given->in_slot_database,
                             .plugin = "test_decoding",
                             .with_rewrites = survey != NULL,
                             .resumes = from != 0,
                             .resume_after = from};
    Reading reading = {{{put}, forget_transaction, ignore_status, ignore_notice},
                       evidence,
                       .finds_truncates = true};
    if (survey)
        name_heaps(&reading, survey);
    bool read = read_all(&reading, &options, cancel, error);
    size_t with = reading.totals.count;
    if (read && with) {
        options.with_rewrites = reading.finds_truncates = false;
        read = read_all(&reading, &options, cancel, error);
        const Inserts *totals = reading.totals.items;
        find_rewrites(evidence, totals, with, totals + with, reading.totals.count - with);
    }
    map_free(&reading.names, free);
    buffer_free(&reading.key);
    free(reading.inserted.items);
    free(reading.totals.items);
    return read;
}

void wal_evidence_free(WalEvidence *evidence)
{
    free(evidence->events.items);
    *evidence = (WalEvidence){0};
}
