/* Input: a type's OID in two bytes, and a value in its binary form. Its text is then read back. */
#include "base/json_text.h"
#include "base/pg_text.h"
#include "base/wire.h"
#include "export/debezium_values.h"
#include "format/pgoutput/binary.h"
#include "format/pgoutput/types.h"
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Wire wire = {{data, size}};
    uint32_t oid = (uint32_t)wire_number(&wire, 2);
    Buffer type = {0};
    Buffer text = {0};
    Buffer json = {0};
    if (binary_add_text(&text, oid, wire.rest) && pg_type_add_name(&type, oid, -1)) {
        debezium_add_value(&json, &(Column){.type = buffer_slice(&type)},
                           (Value){buffer_slice(&text), VALUE_SENT});
        REQUIRE(json_is_valid(buffer_slice(&json)));
    }
    pg_text_read_moment(wire.rest, &(Moment){0});
    pg_text_read_interval(wire.rest, &(Interval){0});
    buffer_free(&json);
    buffer_free(&text);
    buffer_free(&type);
    return 0;
}
