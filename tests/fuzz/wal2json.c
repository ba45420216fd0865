/* Input: wal2json's records, one to a line. */
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    require_sound_records(FORMAT_WAL2JSON, (Slice){data, size}, "\n");
    return 0;
}
