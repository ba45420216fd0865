#include "source/watch/row_diff.h"

#include "source/watch/pairing.h"
#include "source/watch/tree.h"
#include "sqlite/values.h"

/* A row's values as JSON, one after another, under the new columns. */
typedef struct Row {
    Page page;
    Buffer overflow;
    StoredValues stored;
    Buffer json;
    ARRAY(size_t) ends;
    Buffer image;
} Row;

typedef enum RowKey {
    KEY_ROWID,
    KEY_COLUMNS,
    KEY_CONTENT
} RowKey;

struct RowDiffer {
    TreeCursor cursors[AGES];
    Row rows[AGES];
    Pairing *pairing;

    /* Of the table in hand. */
    const TableVersions *table;
    const Relation *relation;
    RowKey key;
    bool counts_new_columns;
    ImageVisitor *visit;
    void *argument;
    Wakeup *cancel;
};

RowDiffer *row_differ_create(void)
{
    RowDiffer *differ = xcalloc(1, sizeof *differ);
    differ->pairing = pairing_create();
    return differ;
}

void row_differ_free(RowDiffer *differ)
{
    if (!differ)
        return;
    for (Age age = 0; age < AGES; age++) {
        Row *row = &differ->rows[age];
        tree_cursor_free(&differ->cursors[age]);
        buffer_free(&row->page.bytes);
        buffer_free(&row->overflow);
        buffer_free(&row->json);
        buffer_free(&row->image);
        free(row->stored.items);
        free(row->ends.items);
    }
    pairing_free(differ->pairing);
    free(differ);
}

static bool is_new_column(const RowDiffer *differ, size_t column)
{
    return differ->table->origins[column] == SIZE_MAX;
}

static bool decode(RowDiffer *differ, Age age, uint32_t page, const PageCell *cell, Error *error)
{
    const TableVersions *table = differ->table;
    const Edition *edition = table->editions[age];
    Row *row = &differ->rows[age];
    Slice record;
    if (!cell_record(edition, cell, &row->overflow, &record, error))
        return false;
    if (!record_split(record, &row->stored))
        return image_corrupt(page, "has a malformed row", error);
    buffer_clear(&row->json);
    row->ends.count = 0;
    for (size_t column = 0; column < differ->relation->column_count; column++) {
        size_t own = age == AGE_OLD ? table->origins[column] : column;
        if (own != SIZE_MAX)
            stored_table_add_value(&row->json, table->objects[age]->table, own, &row->stored,
                                   cell->rowid, edition->encoding);
        else if (table->shows_fills)
            buffer_add(&row->json, "null");
        else if (differ->counts_new_columns)
            buffer_add_slice(&row->json, table->objects[AGE_NEW]->table->columns[column].fill);
        ARRAY_PUSH(row->ends, row->json.length);
    }
    return true;
}

/* Empty for a column that the old row did not have. */
static Slice value_of(const Row *row, size_t column)
{
    size_t start = column ? row->ends.items[column - 1] : 0;
    return slice_from(slice_head(buffer_slice(&row->json), row->ends.items[column]), start);
}

static bool is_in_key(const RowDiffer *differ, size_t column)
{
    if (differ->key == KEY_CONTENT)
        return !is_new_column(differ, column);
    return differ->key == KEY_COLUMNS && differ->relation->columns[column].key;
}

static bool add_row(RowDiffer *differ, Age age, Error *error)
{
    TreeCursor *cursor = &differ->cursors[age];
    uint64_t hash = (uint64_t)cursor->cell.rowid;
    if (differ->key != KEY_ROWID && differ->table->objects[AGE_OLD]) {
        if (!decode(differ, age, cursor->page, &cursor->cell, error))
            return false;
        hash = 0;
        for (size_t column = 0; column < differ->relation->column_count; column++)
            hash = is_in_key(differ, column)
                       ? slice_hash(value_of(&differ->rows[age], column), hash + 1)
                       : hash;
    }
    return pairing_add(differ->pairing, age, hash, (RowPlace){cursor->page, cursor->index},
                       error) &&
           tree_cursor_next(cursor, error);
}

static bool records_equal(RowDiffer *differ, bool *are_equal, Error *error)
{
    const PageCell *old = &differ->cursors[AGE_OLD].cell;
    const PageCell *new = &differ->cursors[AGE_NEW].cell;
    *are_equal = old->length == new->length;
    /* The same cell can hide a change in its overflow pages. */
    bool has_same_rest =
        old->overflow == new->overflow &&
        (!new->overflow || !image_is_dirty(differ->table->editions[AGE_NEW]->image, new->overflow));
    if (!*are_equal || has_same_rest) {
        *are_equal = *are_equal && slice_equal(old->local, new->local);
        return true;
    }
    Slice records[AGES];
    for (Age age = 0; age < AGES; age++)
        if (!cell_record(differ->table->editions[age], &differ->cursors[age].cell,
                         &differ->rows[age].overflow, &records[age], error))
            return false;
    *are_equal = slice_equal(records[AGE_OLD], records[AGE_NEW]);
    return true;
}

/* Both trees are in the order of their keys, so most rows that stayed meet here and go no further.
 */
static bool step(RowDiffer *differ, bool has_same_layout, Error *error)
{
    TreeCursor *old = &differ->cursors[AGE_OLD];
    TreeCursor *new = &differ->cursors[AGE_NEW];
    if (!new->has_row || (old->has_row && old->cell.rowid < new->cell.rowid))
        return add_row(differ, AGE_OLD, error);
    if (!old->has_row || new->cell.rowid < old->cell.rowid)
        return add_row(differ, AGE_NEW, error);
    bool are_equal = false;
    if (has_same_layout && !records_equal(differ, &are_equal, error))
        return false;
    if (are_equal)
        return tree_cursor_next(old, error) && tree_cursor_next(new, error);
    return add_row(differ, AGE_OLD, error) && add_row(differ, AGE_NEW, error);
}

static bool load_row(RowDiffer *differ, Age age, RowPlace place, Error *error)
{
    const Edition *edition = differ->table->editions[age];
    Page *page = &differ->rows[age].page;
    PageCell cell;
    return (page->number == place.page || page_load(edition, place.page, page, error)) &&
           page_cell(edition, page, place.cell, &cell, error) &&
           decode(differ, age, place.page, &cell, error);
}

static Slice image_of(RowDiffer *differ, Age age)
{
    Row *row = &differ->rows[age];
    buffer_clear(&row->image);
    for (size_t column = 0; column < differ->relation->column_count; column++)
        if (value_of(row, column).length) {
            json_add_member(&row->image, 0, differ->relation->columns[column].name);
            buffer_add_slice(&row->image, value_of(row, column));
        }
    buffer_add_char(&row->image, '}');
    return buffer_slice(&row->image);
}

static bool visit_pair(void *argument, const RowPlace rows[AGES], Error *error)
{
    RowDiffer *differ = argument;
    const Slice none = {"", 0};
    if (wakeup_is_raised(differ->cancel))
        return error_cancelled(error);
    for (Age age = 0; age < AGES; age++)
        if (rows[age].page && !load_row(differ, age, rows[age], error))
            return false;
    bool differs = false;
    bool is_same_row = rows[AGE_OLD].page && rows[AGE_NEW].page;
    for (size_t column = 0; is_same_row && column < differ->relation->column_count; column++) {
        Slice old = value_of(&differ->rows[AGE_OLD], column);
        bool is_changed = old.length && !slice_equal(old, value_of(&differ->rows[AGE_NEW], column));
        differs |= is_changed;
        /* Two keys may have one hash. */
        is_same_row = !is_changed || !is_in_key(differ, column);
    }
    if (is_same_row)
        return !differs || differ->visit(differ->argument, image_of(differ, AGE_OLD),
                                         image_of(differ, AGE_NEW), error);
    if (rows[AGE_OLD].page &&
        !differ->visit(differ->argument, image_of(differ, AGE_OLD), none, error))
        return false;
    return !rows[AGE_NEW].page ||
           differ->visit(differ->argument, none, image_of(differ, AGE_NEW), error);
}

/* Whether equal bytes are equal rows, in the columns that count. */
static bool keeps_layout(const RowDiffer *differ)
{
    const TableVersions *table = differ->table;
    const StoredTable *new = table->objects[AGE_NEW]->table;
    if (!table->objects[AGE_OLD] ||
        table->editions[AGE_OLD]->encoding != table->editions[AGE_NEW]->encoding ||
        table->editions[AGE_OLD]->usable != table->editions[AGE_NEW]->usable)
        return false;
    const StoredTable *old = table->objects[AGE_OLD]->table;
    for (size_t column = 0; column < differ->relation->column_count; column++) {
        const StoredColumn *now = &new->columns[column];
        const StoredColumn *then =
            is_new_column(differ, column) ? NULL : &old->columns[table->origins[column]];
        if (then ? then->place != now->place || then->is_real != now->is_real ||
                       !slice_equal(then->fill, now->fill)
                 : differ->counts_new_columns)
            return false;
    }
    return old->has_rowid == new->has_rowid;
}

static RowKey choose_key(const RowDiffer *differ, bool has_same_layout)
{
    const StoredTable *new = differ->table->objects[AGE_NEW]->table;
    bool has_key = false;
    for (size_t column = 0; column < differ->relation->column_count; column++) {
        if (!differ->relation->columns[column].key)
            continue;
        if (is_new_column(differ, column))
            return KEY_CONTENT;
        if (new->columns[column].place == PLACE_ROWID && has_same_layout)
            return KEY_ROWID;
        has_key = true;
    }
    if (has_key)
        return KEY_COLUMNS;
    return differ->table->may_be_renumbered ? KEY_CONTENT : KEY_ROWID;
}

/* Where a table is built anew, a new column with one value throughout is part of the schema change.
 * Other values were written row by row. */
static bool find_backfill(RowDiffer *differ, Error *error)
{
    const TableVersions *table = differ->table;
    const SchemaObject *new = table->objects[AGE_NEW];
    bool has_new_column = false;
    for (size_t column = 0; column < differ->relation->column_count; column++)
        has_new_column |= is_new_column(differ, column);
    differ->counts_new_columns = table->shows_fills;
    if (table->shows_fills || !has_new_column || !table->objects[AGE_OLD] ||
        !image_is_dirty(table->editions[AGE_NEW]->image, new->root))
        return true;
    differ->counts_new_columns = table->objects[AGE_OLD]->root == new->root;
    TreeCursor *cursor = &differ->cursors[AGE_NEW];
    uint64_t first = 0;
    bool sound = tree_cursor_start(cursor, table->editions[AGE_NEW], new->root, error);
    while (sound && cursor->has_row && !differ->counts_new_columns) {
        if (wakeup_is_raised(differ->cancel))
            return error_cancelled(error);
        if (!decode(differ, AGE_NEW, cursor->page, &cursor->cell, error))
            return false;
        uint64_t hash = 0;
        for (size_t column = 0; column < differ->relation->column_count; column++)
            hash = is_new_column(differ, column)
                       ? slice_hash(value_of(&differ->rows[AGE_NEW], column), hash + 1) | 1
                       : hash;
        first = first ? first : hash;
        differ->counts_new_columns = hash != first;
        sound = tree_cursor_next(cursor, error);
    }
    return sound;
}

bool row_differ_run(RowDiffer *differ, const TableVersions *table, ImageVisitor *visit,
                    void *argument, Wakeup *cancel, Error *error)
{
    const SchemaObject *new = table->objects[AGE_NEW];
    differ->table = table;
    differ->relation = new->table->relation;
    differ->visit = visit;
    differ->argument = argument;
    differ->cancel = cancel;
    if (!find_backfill(differ, error))
        return false;
    bool has_same_layout = keeps_layout(differ);
    differ->key = choose_key(differ, has_same_layout);
    bool sound = tree_map(table->editions[AGE_NEW], new->root, new->id, has_same_layout, error);
    for (Age age = 0; sound && age < AGES; age++) {
        differ->rows[age].page.number = 0;
        sound = tree_cursor_start(&differ->cursors[age], table->editions[age],
                                  table->objects[age] ? table->objects[age]->root : 0, error);
    }
    while (sound && (differ->cursors[AGE_OLD].has_row || differ->cursors[AGE_NEW].has_row))
        sound = wakeup_is_raised(cancel) ? error_cancelled(error)
                                         : step(differ, has_same_layout, error);
    return sound && pairing_finish(differ->pairing, visit_pair, differ, error);
}
