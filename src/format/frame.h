/* An event as it is kept: the bytes that arrived, and enough beside them to decode it alone.
 * A frame borrows everything. */
#ifndef CDCSCOPE_FORMAT_FRAME_H
#define CDCSCOPE_FORMAT_FRAME_H

#include "base/charset.h"
#include "model/event.h"
#include "model/relation_set.h"

/* Recordings hold these numbers: add at the end only. */
typedef enum Format {
    FORMAT_NONE, /* an event of our own making */
    FORMAT_PGOUTPUT,
    FORMAT_TEST_DECODING,
    FORMAT_CHANGELOG,
    FORMAT_DEBEZIUM,
    FORMAT_OWN_JSON,
    FORMAT_IMAGES,
    FORMAT_WAL2JSON,
} Format;

typedef struct Frame {
    EventKind kind;
    Format format;
    Position position;
    const Relation *relation;
    Slice raw;     /* a row change is decoded from this, */
    Slice context; /* and any other event from this */
} Frame;

/* A column as a record spells it. */
typedef struct Field {
    Slice name;
    Slice type;
    Value value;
} Field;

typedef struct Fields {
    bool present; /* the record has this image, if only an empty one */
    ARRAY(Field) list;
} Fields;

/* What one thread needs for decoding. It owns the events decoded since its last reset. */
typedef struct Codec {
    Arena arena;
    Charset *charset;
    RelationSet *relations;
    Fields before;
    Fields after;
} Codec;

Codec codec_open(RelationSet *relations, const char *encoding);
void codec_reset(Codec *codec);
void codec_close(Codec *codec);
/* Sets the event's images from the codec's fields. Fails on a name that its relation lacks. */
bool codec_fill_images(Codec *codec, Event *event);

/* Fills in an event that is no row change. False if the bytes make no sense. */
bool frame_read_context(Codec *codec, Slice context, Event *event);
/* The frame for an event. Its context lives in `context`. */
Frame frame_of(const Event *event, Format format, Buffer *context);

typedef struct RawField {
    Slice label;
    Slice bytes;
    Slice meaning;
} RawField;

typedef ARRAY(RawField) RawFields;

#endif
