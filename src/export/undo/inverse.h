/* The statement that takes one row change back. */
#ifndef CDCSCOPE_EXPORT_UNDO_INVERSE_H
#define CDCSCOPE_EXPORT_UNDO_INVERSE_H

#include "export/sql_terms.h"

/* It borrows the change's values. */
typedef struct Inverse {
    Engine engine;
    const Event *change;
    Value *old; /* what to write; a column that needs nothing is not sent */
    bool is_complete;
    bool is_recalled;
    size_t written;
} Inverse;

/* With `recalls` it takes remembered values, and those that are only probably NULL. */
Inverse inverse_of(Arena *arena, Engine engine, const Event *change, bool recalls);
/* Each adds a statement with no semicolon. The last two need the row to be as the change left it.
 */
void inverse_add_insert(Buffer *out, const Inverse *inverse, const char *condition);
void inverse_add_update(Buffer *out, const Inverse *inverse, const char *on_conflict,
                        const char *condition);
void inverse_add_delete(Buffer *out, const Inverse *inverse, const char *condition);
/* "items id=1" */
void inverse_add_row_name(Buffer *out, const Inverse *inverse);

#endif
