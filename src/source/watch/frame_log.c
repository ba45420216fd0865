#include "source/watch/frame_log.h"

enum {
    SEGMENT_BYTES = 16 << 20
};

FrameLog frame_log_start(void)
{
    return (FrameLog){spool_create(SEGMENT_BYTES)};
}

void frame_log_free(FrameLog *log)
{
    spool_free(log->spool);
}

bool frame_log_add(FrameLog *log, const LoggedFrame *frame, const char *page, Error *error)
{
    const Slice parts[] = {{(const char *)frame, sizeof *frame}, {page, frame->page_size}};
    spool_append(log->spool, parts, COUNT_OF(parts));
    log->end += sizeof *frame + frame->page_size;
    return spool_flush(log->spool, error);
}

void frame_log_take_back(FrameLog *log, uint64_t end)
{
    if (end < log->end)
        spool_truncate(log->spool, end);
    log->end = end;
}

bool frame_log_read(const FrameLog *log, uint64_t *offset, LoggedFrame *frame, Buffer *page,
                    Error *error)
{
    page->length = 0;
    if (!spool_read(log->spool, *offset, frame, sizeof *frame) ||
        !spool_read(log->spool, *offset + sizeof *frame, buffer_reserve(page, frame->page_size),
                    frame->page_size))
        return FAIL(error, "could not read a temporary file back");
    page->length = frame->page_size;
    *offset += sizeof *frame + frame->page_size;
    return true;
}
