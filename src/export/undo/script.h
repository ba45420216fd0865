/* An undo script in the making. Its statements wait on disk, to come out newest first. */
#ifndef CDCSCOPE_EXPORT_UNDO_SCRIPT_H
#define CDCSCOPE_EXPORT_UNDO_SCRIPT_H

#include "base/error.h"
#include "base/wakeup.h"
#include "export/undo/inverse.h"

#include <stdio.h>

typedef struct Script Script;

/* NULL on an error. */
Script *script_create(const StreamInfo *info, Wakeup *cancel, Error *error);
/* A watched commit's rows have no order, so each of its updates must be noted before any is added.
 */
void script_start_transaction(Script *script);
void script_note_update(Script *script, const Event *change);
/* `row` is a hash of the row as the change left it. */
bool script_add(Script *script, const Inverse *inverse, uint64_t row, Error *error);
/* Leaves out what has been added for that row, and counts it. */
bool script_give_up(Script *script, uint64_t row, Error *error);
bool script_settle(Script *script, uint64_t *given_up, Error *error);
bool script_write(Script *script, Slice heading, FILE *file, Error *error);
/* Accepts NULL. */
void script_free(Script *script);

#endif
