#include "model/definition.h"

#include "base/wire.h"

/* One list of the fields serves both ways. It writes if it has `out`. */
typedef struct Transfer {
    Buffer *out;
    Wire in;
    Arena *arena;
} Transfer;

/* Both a table and a heap start with their OID. */
static int compare_oids(const void *wanted, const void *item)
{
    uint32_t a = *(const uint32_t *)wanted;
    uint32_t b = *(const uint32_t *)item;
    return (a > b) - (a < b);
}

const TableDefinition *survey_find(const Survey *survey, uint32_t oid)
{
    if (!survey->tables.count)
        return NULL;
    return bsearch(&oid, survey->tables.items, survey->tables.count, sizeof(TableDefinition),
                   compare_oids);
}

const Heap *definition_heap(const TableDefinition *table, uint32_t oid)
{
    if (!table->heap_count)
        return NULL;
    return bsearch(&oid, table->heaps, table->heap_count, sizeof(Heap), compare_oids);
}

void survey_free(Survey *survey)
{
    free(survey->sight.unseen.items);
    free(survey->fingerprint);
    free(survey->tables.items);
    arena_free(&survey->arena);
    *survey = (Survey){0};
}

const ColumnDefinition *definition_column(const TableDefinition *table, Slice name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (slice_equal(table->columns[i].column.name, name))
            return &table->columns[i];
    return NULL;
}

const ColumnDefinition *definition_column_numbered(const TableDefinition *table, uint32_t number)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].number == number)
            return &table->columns[i];
    return NULL;
}

char *definition_name(const TableDefinition *table)
{
    return relation_name(&(Relation){.schema = table->schema, .name = table->name});
}

static uint32_t transfer_number(Transfer *transfer, uint32_t number)
{
    if (!transfer->out)
        return (uint32_t)wire_number(&transfer->in, 4);
    wire_put_number(transfer->out, number, 4);
    return number;
}

static void transfer_text(Transfer *transfer, Slice *text)
{
    if (transfer->out)
        wire_put_counted(transfer->out, *text);
    else
        *text = arena_copy(transfer->arena, wire_counted(&transfer->in));
}

#define TRANSFER(field) ((field) = transfer_number(transfer, field))

static void transfer_column(Transfer *transfer, ColumnDefinition *column)
{
    transfer_text(transfer, &column->column.name);
    transfer_text(transfer, &column->column.type);
    transfer_text(transfer, &column->declared_type);
    transfer_text(transfer, &column->fill);
    transfer_text(transfer, &column->type_parts);
    transfer_text(transfer, &column->former_name);
    column->column.type_modifier =
        (int32_t)transfer_number(transfer, (uint32_t)column->column.type_modifier);
    TRANSFER(column->column.type_oid);
    TRANSFER(column->column.key);
    TRANSFER(column->number);
    TRANSFER(column->xid);
    TRANSFER(column->is_dropped);
    TRANSFER(column->is_integer);
    TRANSFER(column->has_fill);
    TRANSFER(column->is_new);
    TRANSFER(column->has_new_type_parts);
    TRANSFER(column->follows_drop);
}

static void transfer_heap(Transfer *transfer, Heap *heap)
{
    transfer_text(transfer, &heap->name);
    TRANSFER(heap->oid);
    TRANSFER(heap->file);
    TRANSFER(heap->toast);
    TRANSFER(heap->attached_xid);
}

static void transfer_table(Transfer *transfer, TableDefinition *table)
{
    transfer_text(transfer, &table->schema);
    transfer_text(transfer, &table->name);
    transfer_text(transfer, &table->publishing);
    TRANSFER(table->oid);
    TRANSFER(table->owner);
    TRANSFER(table->xid);
    TRANSFER(table->named_xid);
    TRANSFER(table->identity);
    TRANSFER(table->highest_number);
    TRANSFER(table->schema_xid);
    TRANSFER(table->is_touched);
    TRANSFER(table->may_have_new_identity);
    TRANSFER(table->key_has_changed);
    table->column_count = transfer_number(transfer, (uint32_t)table->column_count);
    table->heap_count = transfer_number(transfer, (uint32_t)table->heap_count);
    if (!transfer->out) {
        transfer->in.overrun |= table->column_count + table->heap_count > transfer->in.rest.length;
        if (transfer->in.overrun)
            return;
        table->columns = arena_alloc(transfer->arena, table->column_count * sizeof *table->columns);
        table->heaps = arena_alloc(transfer->arena, table->heap_count * sizeof *table->heaps);
    }
    for (size_t i = 0; i < table->column_count; i++)
        transfer_column(transfer, &table->columns[i]);
    for (size_t i = 0; i < table->heap_count; i++)
        transfer_heap(transfer, &table->heaps[i]);
}

void definition_write(Buffer *out, const TableDefinition *table)
{
    TableDefinition written = *table;
    transfer_table(&(Transfer){out}, &written);
}

TableDefinition *definition_read(Arena *arena, Slice bytes)
{
    Transfer transfer = {.in.rest = bytes, .arena = arena};
    TableDefinition *table = arena_alloc(arena, sizeof *table);
    transfer_table(&transfer, table);
    return transfer.in.overrun || transfer.in.rest.length ? NULL : table;
}

TableDefinition *definition_copy(Arena *arena, const TableDefinition *table)
{
    Buffer bytes = {0};
    definition_write(&bytes, table);
    Transfer transfer = {.in.rest = buffer_slice(&bytes), .arena = arena};
    TableDefinition *copy = arena_alloc(arena, sizeof *copy);
    transfer_table(&transfer, copy);
    buffer_free(&bytes);
    return copy;
}
