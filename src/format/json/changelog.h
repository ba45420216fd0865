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

/* The record for a row: each field behind its length. */
void changelog_write(Buffer *record, const Slice fields[CHANGELOG_FIELDS]);
const char *changelog_scan(Scanner *scanner, Event *event);
bool changelog_decode_row(Codec *codec, const Frame *frame, Event *event);
void changelog_fields(Arena *arena, const Frame *frame, RawFields *fields);

#endif
