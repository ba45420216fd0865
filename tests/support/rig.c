#include "tests/support/rig.h"

#include "export/export.h"
#include "format/capture.h"
#include "format/formats.h"
#include "store/recall.h"
#include "tests/support/properties.h"

enum {
    SEGMENT_SIZE = 1 << 20
};

static void put_in_store(Sink *sink, const Frame *frame, const Event *event)
{
    assembler_put(CONTAINER_OF(sink, Rig, sink)->assembler, frame, event);
}

static bool go_on(AssemblerOwner *owner)
{
    return true;
}

static void ignore_notice(AssemblerOwner *owner, char *text)
{
    free(text);
}

static Relation *describe_orders(Catalog *catalog, Arena *arena, const Relation *wanted)
{
    bool full = slice_is(wanted->name, "full_orders");
    if (!full && !slice_is(wanted->name, "orders"))
        return NULL;
    Column columns[] = {
        {slice_of("id"), slice_of("integer"), 23, -1, .key = true, .not_null = true},
        {slice_of("status"), slice_of("text"), 25, -1},
        {slice_of("amount"), slice_of("numeric"), 1700, -1},
    };
    Relation facts = *wanted;
    facts.identity = facts.catalog_identity = full ? IDENTITY_FULL : IDENTITY_DEFAULT;
    facts.columns = columns;
    facts.column_count = COUNT_OF(columns);
    return relation_copy(arena, &facts);
}

Rig *rig_create(Format format)
{
    Rig *rig = xcalloc(1, sizeof *rig);
    rig->info.engine = format == FORMAT_CHANGELOG ? ENGINE_SQLITE : ENGINE_POSTGRES;
    rig->info.positions = format == FORMAT_CHANGELOG ? POSITION_SEQUENCE : POSITION_LSN;
    rig->info.database = xstrdup("shop");
    rig->relations = relation_set_create();
    rig->store = store_create(&rig->info, rig->relations,
                              (StoreOptions){.segment_size = SEGMENT_SIZE,
                                             .index_rows = true,
                                             .detect_schema = format != FORMAT_OWN_JSON});
    rig->owner = (AssemblerOwner){go_on, ignore_notice};
    rig->assembler = assembler_create(rig->store, &rig->owner);
    rig->sink.put = put_in_store;
    rig->catalog.describe = describe_orders;
    if (format != FORMAT_NONE)
        rig->scanner =
            scanner_create(wire_format_of(format), rig->relations, NULL, &rig->sink, &rig->catalog);
    return rig;
}

void rig_free(Rig *rig)
{
    scanner_free(rig->scanner);
    assembler_free(rig->assembler);
    store_free(rig->store);
    relation_set_free(rig->relations);
    stream_info_free(&rig->info);
    free(rig);
}

void rig_feed(Rig *rig, Position position, Slice record)
{
    /* In a block of exactly its size, AddressSanitizer sees any read past the record's end. */
    char *copy = xcalloc(MAX(record.length, 1), 1);
    memcpy(copy, record.data, record.length);
    scanner_feed(rig->scanner, position, (Slice){copy, record.length});
    free(copy);
}

bool rig_read_capture(Rig *rig, Slice bytes, size_t step)
{
    Error error = {0};
    Capture *capture = capture_create("capture", NULL, rig->relations, &rig->sink, &rig->catalog);
    bool accepted = true;
    for (; accepted && bytes.length; bytes = slice_from(bytes, step))
        accepted = capture_feed(capture, slice_head(bytes, step), &error);
    accepted = accepted && capture_finish(capture, &error);
    REQUIRE(accepted == !error.message);
    assembler_report_undecided(rig->assembler);
    assembler_finish(rig->assembler, NULL);
    capture_free(capture);
    error_clear(&error);
    rig_publish(rig);
    return accepted;
}

void rig_publish(Rig *rig)
{
    Error error = {0};
    REQUIRE(store_publish(rig->store, &error));
}

Buffer rig_export(Rig *rig, const char *format)
{
    Exporter exporter = {.info = &rig->info};
    Recall *recall = recall_create(rig->store);
    Cursor *cursor = cursor_open(rig->store);
    for (StoreOffset offset = cursor->extent.start_offset; cursor_seek(cursor, offset);
         offset = cursor->next) {
        Transaction transaction;
        REQUIRE(store_transaction(rig->store, cursor->transaction, &transaction));
        recall_fill(recall, cursor);
        export_format_named(format)->write(&exporter, &transaction, cursor_event(cursor));
    }
    Buffer out = exporter.out;
    exporter.out = (Buffer){0};
    cursor_close(cursor);
    recall_free(recall);
    exporter_free(&exporter);
    return out;
}
