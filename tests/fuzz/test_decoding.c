/* Input: test_decoding records, with an empty line between them. */
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    require_sound_records(FORMAT_TEST_DECODING, (Slice){data, size}, "\n\n");
    return 0;
}
