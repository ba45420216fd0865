/* The names of PostgreSQL's built-in types, which pgoutput sends only as OIDs. */
#ifndef CDCSCOPE_FORMAT_PGOUTPUT_TYPES_H
#define CDCSCOPE_FORMAT_PGOUTPUT_TYPES_H

#include "base/buffer.h"

/* As format_type() spells it. Fails on an OID that is not built in. */
bool pg_type_add_name(Buffer *out, uint32_t oid, int32_t modifier);
/* As in int4. NULL for an array, and for a type that is not built in. */
const char *pg_type_internal_name(uint32_t oid);
bool pg_type_is_array(uint32_t oid);
/* The OID for a name in pg_type, such as int4 or _text; 0 if it is not built in. */
uint32_t pg_type_oid(Slice internal_name);

#endif
