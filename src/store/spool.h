/* Bytes that only grow at the end, kept in private files that have no name and so vanish with the
 * process. The newest are in memory. Any thread may use a spool. */
#ifndef CDCSCOPE_STORE_SPOOL_H
#define CDCSCOPE_STORE_SPOOL_H

#include "base/error.h"

typedef struct Spool Spool;

/* Disk space is given back in units of `segment_size`. */
Spool *spool_create(uint64_t segment_size);
void spool_free(Spool *spool);

void spool_append(Spool *spool, const Slice *parts, size_t count);
/* Moves the newest bytes to disk if there are many. After a failure they are still readable. */
bool spool_flush(Spool *spool, Error *error);
/* Fails unless all the bytes are there. */
bool spool_read(Spool *spool, uint64_t offset, void *out, size_t length);
void spool_truncate(Spool *spool, uint64_t end);
void spool_drop_before(Spool *spool, uint64_t offset);

#endif
