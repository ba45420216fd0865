/* The rows in which two versions of one table differ. */
#ifndef CDCSCOPE_SOURCE_WATCH_ROW_DIFF_H
#define CDCSCOPE_SOURCE_WATCH_ROW_DIFF_H

#include "base/wakeup.h"
#include "source/watch/objects.h"

typedef struct RowDiffer RowDiffer;

typedef struct TableVersions {
    const Edition *editions[AGES];
    const SchemaObject *objects[AGES]; /* the old one is NULL for a new table */
    const size_t *origins;             /* for each new column: which old one it was, or SIZE_MAX */
    bool shows_fills;                  /* a new column changes from NULL wherever it has a value */
    bool may_be_renumbered;            /* as by VACUUM or a rebuild, so a rowid tells no row */
} TableVersions;

/* Each image is a JSON object with the new columns, or empty. They last until it returns. */
typedef bool ImageVisitor(void *argument, Slice before, Slice after, Error *error);

NEVER_NULL RowDiffer *row_differ_create(void);
/* Accepts NULL. */
void row_differ_free(RowDiffer *differ);
/* Visits the deletes, then the updates and then the inserts. It also maps the new tree. */
bool row_differ_run(RowDiffer *differ, const TableVersions *table, ImageVisitor *visit,
                    void *argument, Wakeup *cancel, Error *error);

#endif
