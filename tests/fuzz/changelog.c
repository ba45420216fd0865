/* Input: changelog rows, one to a line, as op|table|before|after|time|key. */
#include "format/json/changelog.h"
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Rig *rig = rig_create(FORMAT_CHANGELOG);
    Slice rest = {data, size};
    for (Position sequence = 1; rest.length; sequence++) {
        Slice line = slice_split(&rest, '\n');
        Slice fields[CHANGELOG_FIELDS];
        for (size_t i = 0; i < CHANGELOG_FIELDS; i++)
            fields[i] = slice_split(&line, '|');
        Buffer record = {0};
        changelog_write(&record, fields);
        rig_feed(rig, sequence, buffer_slice(&record));
        buffer_free(&record);
    }
    require_sound_stream(rig);
    rig_free(rig);
    return 0;
}
