/* Input: the lines of `dump --format json`. */
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    require_sound_records(FORMAT_OWN_JSON, (Slice){data, size}, "\n");
    return 0;
}
