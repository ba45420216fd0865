/* Input: a connector's JSON. It is refused with a message, or its lists make a valid filter. */
#include "pg/connector.h"
#include "filter/filter.h"
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Connector connector = {0};
    Error error = {0};
    bool parsed = connector_parse((Slice){data, size}, &connector, &error);
    REQUIRE(parsed == !error.message);
    if (parsed) {
        REQUIRE(connector.values[CONNECTOR_SLOT] && connector.values[CONNECTOR_PUBLICATION]);
        Filter *filter = filter_parse(connector.filter ? connector.filter : "", NULL, &error);
        REQUIRE(filter);
        filter_free(filter);
        for (ConnectorField field = 0; field < CONNECTOR_FIELDS; field++)
            REQUIRE(connector_check_resolved(&connector, field, &error) || error.hint);
    }
    connector_free(&connector);
    error_clear(&error);
    return 0;
}
