/* PostgreSQL's values as Debezium's connector encodes them under its default settings. */
#ifndef CDCSCOPE_EXPORT_DEBEZIUM_VALUES_H
#define CDCSCOPE_EXPORT_DEBEZIUM_VALUES_H

#include "base/buffer.h"
#include "model/event.h"

/* Of any state. One that was not sent is padded as the connector pads it. */
void debezium_add_value(Buffer *out, const Column *column, Value value);

#endif
