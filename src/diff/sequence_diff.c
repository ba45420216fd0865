#include "diff/sequence_diff.h"

#include <string.h>

enum {
    MAX_EDITS = 1000
};

typedef struct Middle {
    const uint64_t *hashes;
    bool *changed;
    ptrdiff_t count;
} Middle;

/* How far along `a` the best path with `edits` edits gets on a diagonal (Myers, 1986). */
static ptrdiff_t *reach(ptrdiff_t *table, ptrdiff_t edits, ptrdiff_t diagonal)
{
    return &table[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

static bool came_by_insertion(ptrdiff_t *table, ptrdiff_t edits, ptrdiff_t diagonal)
{
    return diagonal == -edits || (diagonal != edits && *reach(table, edits - 1, diagonal - 1) <
                                                           *reach(table, edits - 1, diagonal + 1));
}

static void trace_back(ptrdiff_t *table, ptrdiff_t edits, Middle a, Middle b)
{
    for (ptrdiff_t diagonal = a.count - b.count; edits > 0; edits--) {
        bool inserted = came_by_insertion(table, edits, diagonal);
        diagonal += inserted ? 1 : -1;
        ptrdiff_t x = *reach(table, edits - 1, diagonal);
        if (inserted)
            b.changed[x - diagonal] = true;
        else
            a.changed[x] = true;
    }
}

static bool find_edits(ptrdiff_t *table, ptrdiff_t limit, Middle a, Middle b)
{
    for (ptrdiff_t edits = 0; edits <= limit; edits++)
        for (ptrdiff_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
            ptrdiff_t x;
            if (edits == 0)
                x = 0;
            else if (came_by_insertion(table, edits, diagonal))
                x = *reach(table, edits - 1, diagonal + 1);
            else
                x = *reach(table, edits - 1, diagonal - 1) + 1;
            while (x < a.count && x - diagonal < b.count && a.hashes[x] == b.hashes[x - diagonal])
                x++;
            *reach(table, edits, diagonal) = x;
            if (x == a.count && x - diagonal == b.count) {
                trace_back(table, edits, a, b);
                return true;
            }
        }
    return false;
}

void sequence_diff(Sequence *a, Sequence *b)
{
    size_t a_end = a->hashes.count;
    size_t b_end = b->hashes.count;
    a->changed = xcalloc(a_end, sizeof(bool));
    b->changed = xcalloc(b_end, sizeof(bool));
    size_t start = 0;
    while (start < MIN(a_end, b_end) && a->hashes.items[start] == b->hashes.items[start])
        start++;
    for (; MIN(a_end, b_end) > start && a->hashes.items[a_end - 1] == b->hashes.items[b_end - 1];
         b_end--)
        a_end--;

    bool found = false;
    if (MIN(a_end, b_end) > start) {
        size_t limit = MIN((size_t)MAX_EDITS, a_end + b_end - 2 * start);
        ptrdiff_t *table = xcalloc((limit + 1) * (limit + 2) / 2, sizeof *table);
        found = find_edits(
            table, (ptrdiff_t)limit,
            (Middle){a->hashes.items + start, a->changed + start, (ptrdiff_t)(a_end - start)},
            (Middle){b->hashes.items + start, b->changed + start, (ptrdiff_t)(b_end - start)});
        free(table);
    }
    if (!found) {
        memset(a->changed + start, true, a_end - start);
        memset(b->changed + start, true, b_end - start);
    }
}

void sequence_free(Sequence *sequence)
{
    free(sequence->hashes.items);
    free(sequence->changed);
}
