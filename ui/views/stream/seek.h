/* Looking through the stream for something, a slice of time at a time. A seek starts zeroed and
 * owns its text. */
#ifndef CDCSCOPE_UI_VIEWS_STREAM_SEEK_H
#define CDCSCOPE_UI_VIEWS_STREAM_SEEK_H

#include "ui/views/stream/outline.h"

typedef enum SeekKind {
    SEEK_NONE,
    SEEK_CHANGE,
    SEEK_TEXT,
    SEEK_XID,
    SEEK_NUMBER, /* an xid, or failing that an LSN in decimal */
    SEEK_POSITION,
    SEEK_TIME,
} SeekKind;

typedef struct Seek {
    SeekKind kind;
    char *text; /* what was typed */
    uint64_t wanted;
    bool backward;
    StoreOffset origin;
    StoreOffset at;
    uint64_t transaction;
    int64_t started;

    StoreOffset found; /* OFFSET_NONE if there is no such thing */
    bool is_nearest;   /* nothing is at that very position */
    bool has_wrapped;
    bool is_from_log; /* a subscriber's error was pasted */
} Seek;

/* A row change, or an event that holds `text`, next to `origin`. */
void seek_start_near(Seek *seek, SeekKind kind, const char *text, StoreOffset origin,
                     bool backward);
/* What was typed after ":". */
bool seek_start_target(Seek *seek, const char *text, PositionStyle positions, Error *error);
/* True when it has ended, and `found` is set. */
bool seek_continue(Seek *seek, Outline *outline, int64_t deadline);
void seek_clear(Seek *seek);

#endif
