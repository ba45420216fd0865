/* Writes a stream to a file that can be kept and shared. docs/internals/formats.md has the format.
 */
#ifndef CDCSCOPE_STORE_RECORDING_H
#define CDCSCOPE_STORE_RECORDING_H

#include "base/error.h"
#include "format/frame.h"
#include "model/stream_info.h"

enum {
    RECORDING_VERSION = 2
};

typedef struct Recorder Recorder;

/* Fails if the file exists. The recorder borrows `info` and `relations`. */
Recorder *recorder_create(const char *path, const StreamInfo *info, RelationSet *relations,
                          Error *error);
bool recorder_put(Recorder *recorder, const Frame *frame, Error *error);
/* Makes what was put durable. Call it between transactions only. */
bool recorder_sync(Recorder *recorder, Error *error);
/* Discards what was not synced. Accepts NULL. */
void recorder_close(Recorder *recorder);

#endif
