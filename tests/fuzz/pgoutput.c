/* Input: pgoutput messages, with a line of two dashes between them. */
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    require_sound_records(FORMAT_PGOUTPUT, (Slice){data, size}, "\n--\n");
    return 0;
}
