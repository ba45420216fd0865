/* What there is to know about one way in which changes arrive. */
#ifndef CDCSCOPE_FORMAT_WIRE_FORMAT_H
#define CDCSCOPE_FORMAT_WIRE_FORMAT_H

#include "format/frame.h"
#include "format/marker.h"

struct Scanner;

/* How a capture separates the records. */
typedef enum Framing {
    FRAMING_NONE, /* the format is never captured */
    FRAMING_MESSAGES,
    FRAMING_PSQL_LINES,
    FRAMING_JSON_LINES
} Framing;

typedef struct WireFormat {
    Format id;
    const char *name;
    /* Gives the reason why it could not decode the record, or NULL. */
    const char *(*scan)(struct Scanner *scanner, Event *event);
    bool (*decode_row)(Codec *codec, const Frame *frame, Event *event);

    /* These may be NULL. */
    void (*list_fields)(Arena *arena, const Frame *frame, RawFields *fields);
    bool (*recognises)(Slice line);
    /* For a BEGIN, a control record, or a record inside a streamed block. */
    Marker (*read_marker)(Slice record);

    Framing framing;
    bool is_plugin;    /* a slot can be read with it */
    bool loses_values; /* so only the viewer reads a slot with it unasked */
    bool uses_publications;
    bool has_oids;             /* a change names its table by OID */
    bool lacks_commits;        /* a pause or the end of the input ends a group */
    bool prepares_unannounced; /* a BEGIN may end in a PREPARE */
    bool has_schema_events;
    bool omits_unchanged; /* an update may hold only the columns that it changed */
    bool has_text_fields;
} WireFormat;

#endif
