/* The text that the test_decoding plugin prints. */
#ifndef CDCSCOPE_FORMAT_TEST_DECODING_TEST_DECODING_H
#define CDCSCOPE_FORMAT_TEST_DECODING_TEST_DECODING_H

#include "format/scanner.h"

const char *test_decoding_scan(Scanner *scanner, Event *event);
Marker test_decoding_read_marker(Slice record);
bool test_decoding_decode_row(Codec *codec, const Frame *frame, Event *event);

/* Whether a line can be the first of a record. */
bool test_decoding_starts_record(Slice line);

/* For the scanner. Names live in the codec's arena or in the record. */
bool test_decoding_take_table(Codec *codec, Slice *rest, Slice *schema, Slice *name);
/* Reads ": UPDATE: ..." into the codec's fields. */
bool test_decoding_parse_row(Codec *codec, Slice rest, EventKind *kind);
/* Whether the fields prove by themselves that the old row was logged in full. */
bool test_decoding_proves_full(const Codec *codec);
/* Sets the images of an event that has its relation. */
bool test_decoding_fill_row(Codec *codec, Event *event);
/* The record after "table ", in UTF-8. */
Slice test_decoding_body(Codec *codec, Slice record);

#endif
