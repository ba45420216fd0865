/* Walks of a table's b-tree that leave out what two versions of it have in common, so that their
 * cost follows the change and not the table. */
#ifndef CDCSCOPE_SOURCE_WATCH_TREE_H
#define CDCSCOPE_SOURCE_WATCH_TREE_H

#include "source/watch/page.h"

enum {
    TREE_DEPTH = 24
}; /* SQLite allows 20 */

typedef struct TreeLevel {
    Page page;
    uint32_t next;      /* cell */
    bool has_descended; /* before that cell */
} TreeLevel;

/* Goes through the rows in the order of their keys. It starts zeroed, and owns its pages. */
typedef struct TreeCursor {
    const Edition *edition;
    TreeLevel levels[TREE_DEPTH];
    size_t depth;
    uint64_t pages_read;

    /* Of the row that it is on. */
    bool has_row;
    PageCell cell;
    uint32_t page;
    uint32_t index;
} TreeCursor;

/* Notes the pages of the new tree as the table's. With `may_share`, it stops at those that are
 * unchanged, and both cursors then pass over them. */
bool tree_map(const Edition *edition, uint32_t root, uint32_t owner, bool may_share, Error *error);

/* These leave the cursor on a row, or clear `has_row`. A root of 0 is a table that is not there. */
bool tree_cursor_start(TreeCursor *cursor, const Edition *edition, uint32_t root, Error *error);
bool tree_cursor_next(TreeCursor *cursor, Error *error);
void tree_cursor_free(TreeCursor *cursor);

#endif
