/* What the writers of our own JSON share. Each member comes with the comma before it. */
#ifndef CDCSCOPE_EXPORT_JSON_PRIVATE_H
#define CDCSCOPE_EXPORT_JSON_PRIVATE_H

#include "base/json_text.h"
#include "export/export.h"

static inline void add_text(Buffer *out, const char *name, Slice text)
{
    buffer_printf(out, ",\"%s\":", name);
    json_add_string(out, text);
}

static inline void add_flag(Buffer *out, const char *name, bool flag)
{
    buffer_printf(out, ",\"%s\":%s", name, flag ? "true" : "false");
}

/* With no comma before it. */
static inline void add_table(Buffer *out, const Relation *relation)
{
    if (relation->schema.length) {
        buffer_add(out, "\"schema\":");
        json_add_string(out, relation->schema);
        buffer_add_char(out, ',');
    }
    buffer_add(out, "\"table\":");
    json_add_string(out, relation->name);
}

void json_add_schema_event(Exporter *exporter, const Transaction *transaction, const Event *event);

#endif
