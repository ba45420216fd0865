/* The stream that is being viewed, and what the screen says about it. It owns the stream. */
#ifndef CDCSCOPE_UI_APP_ATTACHMENT_H
#define CDCSCOPE_UI_APP_ATTACHMENT_H

#include "report/report.h"
#include "source/stream.h"
#include "store/cursor.h"

typedef struct Attachment {
    Stream *stream;
    const Source *source; /* for what was settled when it opened */
    Store *store;
    const StreamInfo *info;
    StreamStatus status;
    StoreExtent extent;
    const char *filter; /* borrowed; valid, or NULL */
    bool follows;
    bool keeps_start; /* the first load may not push out its own start */

    bool has_position;        /* there is a consumer, so some of the stream may be consumed */
    StoreOffset pending_from; /* all before this is consumed; it can be inside a batch */
    uint64_t first_pending;   /* the transaction of that offset */
    Timestamp pending_since;  /* 0 if nothing is pending, or its time is not known */
    uint64_t pending_transactions;
    uint64_t pending_changes;
    bool has_more_pending; /* among the transactions that were dropped */
    Cursor *boundary;

    uint64_t loaded_changes; /* those that were there to catch up with */
    uint64_t rate;           /* changes a second */
    uint64_t counted_changes;
    int64_t counted_at;
} Attachment;

/* Takes ownership of the source. */
Attachment *attachment_start(Source *source, uint64_t max_store, Interest interest);
/* Takes in the stream's news. At the store's limit, it drops only what lies before `keep_from`. */
void attachment_refresh(Attachment *attachment, StoreOffset keep_from);
bool attachment_is_loading(const Attachment *attachment);
bool attachment_is_full(const Attachment *attachment);
/* "slot" or "consumer": whose position it is. */
const char *attachment_consumer(const Attachment *attachment);
/* Why the stream is not being read, and what to press. Adds nothing while all is well. */
void attachment_describe_trouble(const Attachment *attachment, Report *report);
/* Accepts NULL. */
void attachment_stop(Attachment *attachment);

#endif
