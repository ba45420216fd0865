/* Summaries as JSON, one object a line. */
#ifndef CDCSCOPE_REPORT_JSON_LINE_H
#define CDCSCOPE_REPORT_JSON_LINE_H

#include "base/buffer.h"

#include <jansson.h>

/* JSON null for NULL. Bytes that are no UTF-8 are escaped as the screen shows them. */
json_t *json_of_text(const char *text);
json_t *json_of_count(bool known, uint64_t count);
/* Takes ownership of `object`. */
void json_line_add(Buffer *out, json_t *object);

#endif
