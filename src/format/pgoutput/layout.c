/* Walks a message by its layout alone, to label its bytes or to find its end. */
#include "format/pgoutput/pgoutput.h"

#include "base/wire.h"

#include <inttypes.h>

typedef struct Walk {
    Wire wire;
    bool malformed;
    Arena *arena;
    RawFields *fields; /* NULL when only measuring */
    const Relation *relation;
} Walk;

/* A field is its type and its label: 1, 2 or 4 bytes of a number, an LSN, a time, a character, a
 * string, or bytes behind a length. An x is an xid that only a streamed message has. */
static const struct {
    char type;
    const char *name;
    const char *fields;
} layouts[] = {
    {'B', "Begin", "Lcommit LSN,Tcommit time,4xid"},
    {'C', "Commit", "1flags,Lcommit LSN,Lend LSN,Tcommit time"},
    {'O', "Origin", "Lorigin LSN,Sname"},
    {'Y', "Type", "xxid,4type OID,Sschema,Sname"},
    {'R', "Relation", "xxid,4relation OID,Sschema,Sname,Creplica identity"},
    {'I', "Insert", "xxid,4relation OID"},
    {'U', "Update", "xxid,4relation OID"},
    {'D', "Delete", "xxid,4relation OID"},
    {'T', "Truncate", "xxid"},
    {'M', "Message", "xxid,1transactional,LLSN,Sprefix,Bcontent"},
    {'S', "Stream Start", "4xid,1first block"},
    {'E', "Stream Stop", ""},
    {'c', "Stream Commit", "4xid,1flags,Lcommit LSN,Lend LSN,Tcommit time"},
    {'A', "Stream Abort", "4xid,4subtransaction"},
    {'b', "Begin Prepare", "Lprepare LSN,Lend LSN,Tprepare time,4xid,Sgid"},
    {'P', "Prepare", "1flags,Lprepare LSN,Lend LSN,Tprepare time,4xid,Sgid"},
    {'p', "Stream Prepare", "1flags,Lprepare LSN,Lend LSN,Tprepare time,4xid,Sgid"},
    {'K', "Commit Prepared", "1flags,Lcommit LSN,Lend LSN,Tcommit time,4xid,Sgid"},
    {'r', "Rollback Prepared",
     "1flags,Lprepare end LSN,Lend LSN,Tprepare time,Trollback time,4xid,Sgid"},
};

static void note(Walk *walk, Slice start, Slice label, Slice meaning)
{
    if (walk->fields && !walk->wire.overrun)
        ARRAY_PUSH(
            *walk->fields,
            (RawField){label, slice_head(start, start.length - walk->wire.rest.length), meaning});
}

static uint64_t take_number(Walk *walk, char type, Slice label)
{
    Slice start = walk->wire.rest;
    size_t size = (size_t)(type - '0');
    if (type == 'L' || type == 'T')
        size = 8;
    else if (type == 'C')
        size = 1;
    uint64_t number = wire_number(&walk->wire, size);
    if (walk->fields) {
        Label meaning;
        if (type == 'L')
            meaning = lsn_label(number);
        else if (type == 'T')
            meaning = timestamp_iso((Timestamp)(number + POSTGRES_EPOCH));
        else if (type == 'C')
            meaning = label_format("%c", (char)number);
        else
            meaning = label_format("%" PRId64, number == UINT32_MAX ? -1 : (int64_t)number);
        note(walk, start, label, arena_copy(walk->arena, slice_of(meaning.text)));
    }
    return number;
}

static void take_field(Walk *walk, char type, Slice label)
{
    if (type != 'S' && type != 'B') {
        take_number(walk, type, label);
        return;
    }
    size_t length = type == 'B' ? take_number(walk, '4', slice_of("length")) : 0;
    Slice start = walk->wire.rest;
    Slice text = type == 'B' ? wire_bytes(&walk->wire, length) : wire_string(&walk->wire);
    note(walk, start, label, text);
}

static void take_fields(Walk *walk, const char *fields, bool streamed)
{
    for (Slice rest = slice_of(fields); rest.length;) {
        Slice field = slice_split(&rest, ',');
        if (field.data[0] != 'x' || streamed)
            take_field(walk, (char)(field.data[0] == 'x' ? '4' : field.data[0]),
                       slice_from(field, 1));
    }
}

/* One of `tags`, whose meanings are in the same order. */
static char take_tag(Walk *walk, Slice label, const char *tags, const char *const *meanings)
{
    Slice start = walk->wire.rest;
    char tag = (char)wire_number(&walk->wire, 1);
    const char *found = tag ? strchr(tags, tag) : NULL;
    walk->malformed |= !found && !walk->wire.overrun;
    note(walk, start, label, slice_of(found ? meanings[found - tags] : "unrecognized"));
    return tag;
}

static bool goes_on(const Walk *walk)
{
    return !walk->wire.overrun && !walk->malformed;
}

static char take_tuple(Walk *walk)
{
    static const char *const images[] = {"N: the new row", "K: the old key", "O: the old row"};
    static const char *const states[] = {"t: text follows", "b: binary follows",
                                         "n: null, or outside the key", "u: unchanged TOAST value"};
    char image = take_tag(walk, slice_of("tuple"), "NKO", images);
    uint64_t count = take_number(walk, '2', slice_of("columns"));
    for (size_t i = 0; i < count && goes_on(walk); i++) {
        bool named = walk->relation && i < walk->relation->column_count;
        char state = take_tag(walk, named ? walk->relation->columns[i].name : slice_of("column"),
                              "tbnu", states);
        if (state == 't' || state == 'b')
            take_field(walk, 'B', slice_of("value"));
    }
    return image;
}

static void take_repeated(Walk *walk, char type)
{
    if (type == 'I' || type == 'U' || type == 'D') {
        if (take_tuple(walk) != 'N' && type == 'U' && goes_on(walk))
            take_tuple(walk);
    } else if (type == 'R') {
        for (uint64_t left = take_number(walk, '2', slice_of("columns")); left && goes_on(walk);
             left--)
            take_fields(walk, "1key flag,Scolumn,4type OID,4type modifier", false);
    } else if (type == 'A' && walk->wire.rest.length && walk->wire.rest.data[0] != '\n') {
        /* Only streaming=parallel sends these. A capture has a line break after each message. */
        take_fields(walk, "Labort LSN,Tabort time", false);
    } else if (type == 'T') {
        uint64_t left = take_number(walk, '4', slice_of("relations"));
        for (take_fields(walk, "1flags", false); left && goes_on(walk); left--)
            take_fields(walk, "4relation OID", false);
    }
}

static void take_message(Walk *walk, bool streamed)
{
    Slice start = walk->wire.rest;
    char type = (char)wire_number(&walk->wire, 1);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].type == type) {
            note(walk, start, slice_of("message"), slice_of(layouts[i].name));
            take_fields(walk, layouts[i].fields, streamed);
            take_repeated(walk, type);
            return;
        }
    walk->malformed = !walk->wire.overrun;
}

size_t pgoutput_measure(Slice bytes, bool streamed)
{
    Walk walk = {.wire.rest = bytes};
    take_message(&walk, streamed);
    if (walk.malformed)
        return SIZE_MAX;
    if (walk.wire.overrun)
        return 0;
    return bytes.length - walk.wire.rest.length;
}

void pgoutput_fields(Arena *arena, const Frame *frame, RawFields *fields)
{
    bool streamed = pgoutput_measure(frame->raw, false) != frame->raw.length;
    Walk walk = {
        .wire.rest = frame->raw, .arena = arena, .fields = fields, .relation = frame->relation};
    if (pgoutput_measure(frame->raw, streamed) == frame->raw.length)
        take_message(&walk, streamed);
}
