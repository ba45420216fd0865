/* Conversion between a PostgreSQL server encoding and UTF-8. One converter serves one thread. */
#ifndef CDCSCOPE_BASE_CHARSET_H
#define CDCSCOPE_BASE_CHARSET_H

#include "base/arena.h"
#include "base/error.h"

typedef struct Charset Charset;

/* Call it before the two below. */
bool charset_check(const char *server_encoding, Error *error);
/* These give NULL, a converter that changes nothing, for UTF8 and SQL_ASCII. */
Charset *charset_open_reader(const char *server_encoding);
Charset *charset_open_writer(const char *server_encoding);
/* The result lives in `arena` or is `text` itself. A byte that has no translation is kept. */
Slice charset_convert(Charset *charset, Arena *arena, Slice text);
void charset_close(Charset *charset);

#endif
