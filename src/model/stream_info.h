/* What a stream is of. It is settled when the source opens, and owns its strings. */
#ifndef CDCSCOPE_MODEL_STREAM_INFO_H
#define CDCSCOPE_MODEL_STREAM_INFO_H

#include "base/string_list.h"
#include "model/position.h"

#include <stdatomic.h>

typedef enum Engine {
    ENGINE_POSTGRES,
    ENGINE_SQLITE
} Engine;

typedef struct StreamInfo {
    /* A capture reveals these two with its first record. */
    _Atomic Engine engine;
    _Atomic PositionStyle positions;
    atomic_bool is_masked;       /* and this */
    bool is_archive;             /* a recording or a capture: nothing in it is pending */
    bool has_empty_transactions; /* even with pgoutput, as before PostgreSQL 15 */
    char *identity;              /* tells this source from every other; NULL where nothing does */
    char *database;              /* its name, or the file's */
    char *server;                /* NULL for a file */
    char *name;                  /* of the slot or the changelog table; NULL for a temporary slot */
    char *plugin;                /* what it is read with; NULL for a changelog */
    char *slot_plugin;
    char *encoding;     /* of the raw bytes; NULL for UTF-8 */
    char *topic_prefix; /* of the connector that reads it, if that is known */
    StringList publications;
    char *no_recall_reason;  /* set where the stream leaves out changes that recall needs */
    char *no_advance_reason; /* set where nothing can be consumed */
} StreamInfo;

void stream_info_copy(StreamInfo *to, const StreamInfo *from);
void stream_info_free(StreamInfo *info);

#endif
