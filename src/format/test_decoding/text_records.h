/* Puts test_decoding records together from lines, as pg_recvlogical writes and psql prints them. */
#ifndef CDCSCOPE_FORMAT_TEST_DECODING_TEXT_RECORDS_H
#define CDCSCOPE_FORMAT_TEST_DECODING_TEXT_RECORDS_H

#include "base/string_list.h"
#include "format/scanner.h"

/* How psql laid a record out. All is false for pg_recvlogical. */
typedef struct RowStyle {
    bool aligned;
    bool indented;    /* by one space */
    bool framed;      /* \pset border 2 */
    bool quoted;      /* a CSV field */
    bool has_columns; /* an LSN or an xid stands before the data */
} RowStyle;

/* It starts zeroed, and borrows the scanner and the list. */
typedef struct TextRecords {
    Scanner *scanner;
    StringList *remarks;
    Buffer record; /* not complete yet */
    Position position;
    char open_quote;
    RowStyle style;
    bool under_aligned_header;
    bool saw_psql;
    bool warned_of_alignment;
    uint64_t skipped_lines;
    uint64_t line_number; /* kept by the caller, for messages */
} TextRecords;

bool text_records_recognise(Slice line);

typedef enum PsqlHeader {
    HEADER_NONE,
    HEADER_DATA_LAST,
    HEADER_DATA_NOT_LAST /* the columns after it would pass for part of a value */
} PsqlHeader;

PsqlHeader text_records_read_header(Slice line);

/* The JSON in a row that psql printed; nothing for the rest of its output; any other line as it is.
 */
Slice text_records_unwrap_json(Slice line, Buffer *unquoted, Position *position);
void text_records_take_line(TextRecords *text, Slice line);
/* Whether a last line that has no line break is whole, as far as can be told. */
bool text_records_could_end_with(const TextRecords *text, Slice line);
void text_records_finish(TextRecords *text);
void text_records_free(TextRecords *text);

#endif
