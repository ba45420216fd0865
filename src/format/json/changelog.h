/* A row of a SQLite changelog table. */
#ifndef CDCSCOPE_FORMAT_JSON_CHANGELOG_H
#define CDCSCOPE_FORMAT_JSON_CHANGELOG_H

#include "format/scanner.h"

typedef enum ChangelogField {
    CHANGELOG_OP,
    CHANGELOG_TABLE,
    CHANGELOG_BEFORE,
    CHANGELOG_AFTER,
    CHANGELOG_TIME,
    CHANGELOG_KEY, /* an object of key values kept beside the images; "" names a sole key column */
    CHANGELOG_FIELDS,
} ChangelogField;

/* The operation of a row that marks a hole in its table's changes. */
#define CHANGELOG_BLIND_OP "blind"
/* And that of an update which can be read in two ways. */
#define CHANGELOG_AMBIGUOUS_OP "ambiguous update"

bool changelog_parse_op(Slice op, EventKind *kind);
/* Reads the images into the codec's fields. Gives why it cannot, or NULL. `keyed` may be NULL. */
const char *changelog_parse_row(Codec *codec, const Slice fields[CHANGELOG_FIELDS],
                                const Relation *keyed, Event *event);
/* The record for a row: each field behind its length. */
void changelog_write(Buffer *record, const Slice fields[CHANGELOG_FIELDS]);
const char *changelog_scan(Scanner *scanner, Event *event);
bool changelog_decode_row(Codec *codec, const Frame *frame, Event *event);
void changelog_fields(Arena *arena, const Frame *frame, RawFields *fields);

#endif
