/* The lines that `dump --format json` prints. */
#ifndef CDCSCOPE_FORMAT_JSON_OWN_JSON_H
#define CDCSCOPE_FORMAT_JSON_OWN_JSON_H

#include "format/scanner.h"

const char *own_json_scan(Scanner *scanner, Event *event);
bool own_json_decode_row(Codec *codec, const Frame *frame, Event *event);
/* Whether a line is one of ours. */
bool own_json_recognises(Slice text);
/* The part of that which reads a schema event. False if it has no definitions. */
bool own_json_scan_schema(Scanner *scanner, Event *event);

#endif
