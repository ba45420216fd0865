#include "source/watch/pairing.h"

#include "store/spool.h"

enum {
    SEGMENT_BYTES = 256 << 20,
    ROWS_AT_ONCE = 300000,
    READ_ROWS = 512
};

/* A row on its way in, with a hash and one place; or a pair on its way out. */
typedef struct Item {
    uint64_t hash;
    uint64_t order;
    RowPlace rows[AGES];
} Item;

typedef struct Shelf {
    Spool *spool;
    uint64_t count;
} Shelf;

typedef enum ShelfName {
    SHELF_ADDED,
    SHELF_DELETES,
    SHELF_UPDATES,
    SHELF_INSERTS,
    SHELVES
} ShelfName;

struct Pairing {
    Shelf shelves[SHELVES];
    bool has_age[AGES];
    ARRAY(Item) loaded;
};

Pairing *pairing_create(void)
{
    Pairing *pairing = xcalloc(1, sizeof *pairing);
    for (size_t i = 0; i < SHELVES; i++)
        pairing->shelves[i].spool = spool_create(SEGMENT_BYTES);
    return pairing;
}

void pairing_free(Pairing *pairing)
{
    if (!pairing)
        return;
    for (size_t i = 0; i < SHELVES; i++)
        spool_free(pairing->shelves[i].spool);
    free(pairing->loaded.items);
    free(pairing);
}

static bool shelve(Shelf *shelf, const Item *item, Error *error)
{
    spool_append(shelf->spool, &(Slice){(const char *)item, sizeof *item}, 1);
    shelf->count++;
    return spool_flush(shelf->spool, error);
}

bool pairing_add(Pairing *pairing, Age age, uint64_t hash, RowPlace row, Error *error)
{
    Shelf *shelf = &pairing->shelves[SHELF_ADDED];
    Item item = {hash, shelf->count};
    item.rows[age] = row;
    pairing->has_age[age] = true;
    return shelve(shelf, &item, error);
}

typedef bool ItemVisitor(void *argument, const Item *item, Error *error);

static bool visit_shelf(const Shelf *shelf, ItemVisitor *visit, void *argument, Error *error)
{
    Item items[READ_ROWS];
    for (uint64_t first = 0; first < shelf->count; first += READ_ROWS) {
        size_t count = MIN(shelf->count - first, READ_ROWS);
        if (!spool_read(shelf->spool, first * sizeof(Item), items, count * sizeof(Item)))
            return FAIL(error, "could not read a temporary file back");
        for (size_t i = 0; i < count; i++)
            if (!visit(argument, &items[i], error))
                return false;
    }
    return true;
}

typedef struct Share {
    Pairing *pairing;
    uint64_t number;
    uint64_t count;
} Share;

static bool load(void *argument, const Item *item, Error *error)
{
    const Share *share = argument;
    if ((item->hash * UINT64_C(0x9e3779b97f4a7c15) >> 32) % share->count == share->number)
        ARRAY_PUSH(share->pairing->loaded, *item);
    return true;
}

static int compare_orders(const void *a, const void *b)
{
    uint64_t first = ((const Item *)a)->order;
    uint64_t second = ((const Item *)b)->order;
    return (first > second) - (first < second);
}

/* Of one hash, the old rows come first. */
static int compare_hashes(const void *a, const void *b)
{
    const Item *first = a;
    const Item *second = b;
    if (first->hash != second->hash)
        return first->hash < second->hash ? -1 : 1;
    int by_age = !first->rows[AGE_OLD].page - !second->rows[AGE_OLD].page;
    return by_age ? by_age : compare_orders(a, b);
}

/* An old row that is paired joins its new one, and leaves an empty item. */
static void pair_up(Item *items, size_t count)
{
    for (size_t old = 0, new = 0; old < count; old++) {
        if (!items[old].rows[AGE_OLD].page || items[old].rows[AGE_NEW].page)
            continue;
        new = MAX(new, old);
        while (new < count && items[new].hash == items[old].hash &&items[new].rows[AGE_OLD].page)
            new ++;
        if (new == count || items[new].hash != items[old].hash)
            continue;
        items[new].rows[AGE_OLD] = items[old].rows[AGE_OLD];
        items[old].rows[AGE_OLD].page = 0;
    }
}

static bool sort_share(Share *share, Error *error)
{
    Pairing *pairing = share->pairing;
    pairing->loaded.count = 0;
    if (!visit_shelf(&pairing->shelves[SHELF_ADDED], load, share, error))
        return false;
    Item *items = pairing->loaded.items;
    size_t count = pairing->loaded.count;
    if (!count)
        return true;
    qsort(items, count, sizeof *items, compare_hashes);
    pair_up(items, count);
    qsort(items, count, sizeof *items, compare_orders);
    for (size_t i = 0; i < count; i++) {
        bool has_old = items[i].rows[AGE_OLD].page;
        bool has_new = items[i].rows[AGE_NEW].page;
        ShelfName name = has_old ? SHELF_UPDATES : SHELF_INSERTS;
        if ((has_old || has_new) &&
            !shelve(&pairing->shelves[has_new ? name : SHELF_DELETES], &items[i], error))
            return false;
    }
    return true;
}

typedef struct Caller {
    PairVisitor *visit;
    void *argument;
} Caller;

static bool hand_on(void *argument, const Item *item, Error *error)
{
    const Caller *caller = argument;
    return caller->visit(caller->argument, item->rows, error);
}

bool pairing_finish(Pairing *pairing, PairVisitor *visit, void *argument, Error *error)
{
    Caller caller = {visit, argument};
    bool has_both = pairing->has_age[AGE_OLD] && pairing->has_age[AGE_NEW];
    Share share = {pairing, 0, pairing->shelves[SHELF_ADDED].count / ROWS_AT_ONCE + 1};
    bool sound = true;
    for (; sound && has_both && share.number < share.count; share.number++)
        sound = sort_share(&share, error);
    for (size_t i = 0; i < SHELVES; i++) {
        Shelf *shelf = &pairing->shelves[i];
        if (sound && (i != SHELF_ADDED || !has_both))
            sound = visit_shelf(shelf, hand_on, &caller, error);
        if (shelf->count)
            spool_truncate(shelf->spool, 0);
        shelf->count = 0;
    }
    pairing->has_age[AGE_OLD] = pairing->has_age[AGE_NEW] = false;
    return sound;
}
