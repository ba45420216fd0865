/* Input: any file. How a pipe cuts it into reads must make no difference. */
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Rig *whole = rig_create(FORMAT_NONE);
    Rig *in_pieces = rig_create(FORMAT_NONE);
    bool accepted = rig_read_capture(whole, (Slice){data, size}, size);
    rig_read_capture(in_pieces, (Slice){data, size}, 10 + size % 23);
    require_sound_stream(in_pieces);
    if (accepted) {
        Buffer expected = rig_export(whole, "json");
        Buffer found = rig_export(in_pieces, "json");
        REQUIRE(slice_equal(buffer_slice(&expected), buffer_slice(&found)));
        buffer_free(&expected);
        buffer_free(&found);
    }
    rig_free(whole);
    rig_free(in_pieces);
    return 0;
}
