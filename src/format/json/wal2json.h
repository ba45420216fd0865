/* The wal2json plugin's output: a transaction to a record in format 1, and a change in format 2. */
#ifndef CDCSCOPE_FORMAT_JSON_WAL2JSON_H
#define CDCSCOPE_FORMAT_JSON_WAL2JSON_H

#include "format/scanner.h"

const char *wal2json_scan(Scanner *scanner, Event *event);
bool wal2json_decode_row(Codec *codec, const Frame *frame, Event *event);
bool wal2json_recognises(Slice line);

#endif
