/* Input: a subscriber's log. Whatever it holds, an error that follows it is the one taken. */
#include "diagnose/explain/subscriber_error.h"
#include "tests/support/properties.h"

static const char last_error[] =
    "\nERROR:  no room\nCONTEXT:  processing remote data for replication origin \"pg_1\" during "
    "message type \"INSERT\" in transaction 755, finished at 0/17BAAD0\n";

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    SubscriberError parsed;
    if (subscriber_error_parse((Slice){data, size}, &parsed)) {
        REQUIRE(parsed.has_xid || parsed.commit_lsn || parsed.key_columns);
        REQUIRE(!parsed.key_columns == !parsed.key_values);
        subscriber_error_clear(&parsed);
    }
    Buffer longer = {0};
    buffer_add_bytes(&longer, data, size);
    buffer_add(&longer, last_error);
    REQUIRE(subscriber_error_parse(buffer_slice(&longer), &parsed));
    REQUIRE(parsed.xid == 755 && parsed.commit_lsn == 0x17BAAD0 && !parsed.key_columns);
    REQUIRE(slice_is(slice_of(parsed.message), "no room"));
    subscriber_error_clear(&parsed);
    buffer_free(&longer);
    return 0;
}
