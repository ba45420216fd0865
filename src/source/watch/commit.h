/* Turns the pages that a commit has staged in an image into the events that a user would call its
 * changes. */
#ifndef CDCSCOPE_SOURCE_WATCH_COMMIT_H
#define CDCSCOPE_SOURCE_WATCH_COMMIT_H

#include "base/wakeup.h"
#include "format/scanner.h"
#include "source/watch/objects.h"
#include "source/watch/row_diff.h"

/* It starts zeroed apart from the first five. It borrows the pointers among those, and owns the
 * rest. */
typedef struct CommitReader {
    Scanner *scanner;
    bool shows_all_tables;
    bool shows_fills; /* the values that a new column has in old rows, as updates */
    void (*pace)(struct CommitReader *reader); /* called now and then in a long commit */
    Wakeup *cancel;

    SchemaObjects objects; /* of the old version */
    RowDiffer *differ;
    uint32_t last_id;
    Position position; /* counts the events */
    Buffer record;
} CommitReader;

typedef struct CommitKind {
    Grouping grouping;
    uint64_t commits; /* in a batch; 0 if that is not known */
    Timestamp time;
    bool may_be_other_file;
    bool is_silent; /* it only says what there is to begin with */
} CommitKind;

/* Hands the scanner nothing if no row or definition has changed. Then it commits the image. */
bool commit_read(CommitReader *reader, Image *image, CommitKind kind, Error *error);
void commit_reader_free(CommitReader *reader);

#endif
