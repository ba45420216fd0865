/* The WAL's frames, copied out before they can be overwritten. One thread adds whole commits, and
 * another reads them. */
#ifndef CDCSCOPE_SOURCE_WATCH_FRAME_LOG_H
#define CDCSCOPE_SOURCE_WATCH_FRAME_LOG_H

#include "base/buffer.h"
#include "base/timestamp.h"
#include "store/spool.h"

typedef struct LoggedFrame {
    uint32_t page;
    uint32_t page_size;
    uint64_t page_count; /* of the database, in the last frame of a commit; else 0 */
    Timestamp time;      /* when it was seen */
} LoggedFrame;

/* It owns its spool. The two numbers are the writer's. */
typedef struct FrameLog {
    Spool *spool;
    uint64_t end;
    uint64_t published; /* what follows may be taken back */
} FrameLog;

FrameLog frame_log_start(void);
void frame_log_free(FrameLog *log);
bool frame_log_add(FrameLog *log, const LoggedFrame *frame, const char *page, Error *error);
void frame_log_take_back(FrameLog *log, uint64_t end);
/* Steps `offset` on. */
bool frame_log_read(const FrameLog *log, uint64_t *offset, LoggedFrame *frame, Buffer *page,
                    Error *error);

#endif
