/* What the target says about how it is fed, and how far. It starts zeroed apart from `target`,
 * which it borrows, and owns its filter. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_CONSUMER_H
#define CDCSCOPE_DIAGNOSE_VERIFY_CONSUMER_H

#include "diagnose/verify/endpoint.h"
#include "filter/filter.h"
#include "source/source.h"

typedef struct Consumer {
    Endpoint *target;
    uint32_t subscription; /* the OID of the one that feeds it, or 0 */
    bool may_read_origin;
    bool is_replica;  /* written by apply */
    Filter *filter;   /* the replica's; may be NULL */
    bool lacks_start; /* the replica was made without a snapshot */
    bool is_exact;    /* it takes the stream that we read, with no queue in between */
    Position origin;  /* as last read */
    int64_t origin_since;
} Consumer;

/* `source` is NULL where there is no stream. */
bool consumer_identify(Consumer *consumer, const SourceOptions *options, const Source *source,
                       Error *error);
/* The position through which it has applied every change. `confirmed` is the source's word. */
bool consumer_position(Consumer *consumer, Position confirmed, Position *applied, Error *error);
/* After that: the position past which it has applied nothing, or 0 if that is not known. */
Position consumer_reach(const Consumer *consumer, Position confirmed);
/* Adds to a pair what keeps its rows from being expected there, and what a repair must mind. */
bool consumer_qualify(Consumer *consumer, Arena *arena, TablePair *pair, Error *error);
void consumer_free(Consumer *consumer);

#endif
