#include "model/tally.h"

static TableTally *entry_for(Tally *tally, const Relation *relation)
{
    while (tally->entry_of_table.count <= relation->table)
        ARRAY_PUSH(tally->entry_of_table, 0);
    size_t *entry = &tally->entry_of_table.items[relation->table];
    if (*entry == 0) {
        ARRAY_PUSH(tally->tables, (TableTally){0});
        *entry = tally->tables.count;
    }
    TableTally *table = &tally->tables.items[*entry - 1];
    table->relation = relation;
    return table;
}

void tally_add(Tally *tally, EventKind kind, const Relation *relation, size_t bytes)
{
    tally->transactions += kind == EVENT_BEGIN;
    tally->changes += event_is_row_change(kind);
    tally->messages += kind == EVENT_MESSAGE;
    tally->undecodable += kind == EVENT_UNDECODABLE;
    if (!relation || kind == EVENT_SCHEMA)
        return;
    TableTally *table = entry_for(tally, relation);
    table->inserts += kind == EVENT_INSERT || kind == EVENT_READ;
    table->updates += kind == EVENT_UPDATE;
    table->deletes += kind == EVENT_DELETE;
    table->truncates += kind == EVENT_TRUNCATE;
    table->bytes += bytes;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const TableTally *a = left;
    const TableTally *b = right;
    if (table_tally_changes(a) != table_tally_changes(b))
        return table_tally_changes(a) > table_tally_changes(b) ? -1 : 1;
    return a->relation->table < b->relation->table ? -1 : 1;
}

void tally_sort(Tally *tally)
{
    if (tally->tables.count)
        qsort(tally->tables.items, tally->tables.count, sizeof *tally->tables.items,
              compare_busiest_first);
}

void tally_free(Tally *tally)
{
    free(tally->tables.items);
    free(tally->entry_of_table.items);
    *tally = (Tally){0};
}
