/* The transactions that are not part of the stream, or not yet: what the server lists, beside the
 * rows that have come. A list starts zeroed, and borrows from the attachment until its next
 * refresh. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_UNCOMMITTED_H
#define CDCSCOPE_UI_VIEWS_STREAM_UNCOMMITTED_H

#include "ui/app/attachment.h"
#include "ui/term/line.h"

typedef enum Standing {
    STANDING_OPEN,
    STANDING_PREPARED,
    STANDING_LOADING, /* the server does not list it, and its end has yet to be read */
    STANDING_ROLLED_BACK
} Standing;

typedef struct Uncommitted {
    Xid xid;
    Standing standing;
    PendingSummary rows;           /* zeroes if none has come */
    const OpenTransaction *listed; /* may be NULL */
} Uncommitted;

typedef ARRAY(Uncommitted) UncommittedList;

/* Those that were rolled back come first, and then the oldest. */
void uncommitted_gather(const Attachment *attachment, UncommittedList *list);
void uncommitted_add_line(Line *line, const Attachment *attachment, const Uncommitted *transaction);
void uncommitted_describe(Report *notes, const Attachment *attachment,
                          const Uncommitted *transaction);
/* "OPEN" and the like. */
const char *standing_name(Standing standing);

#endif
