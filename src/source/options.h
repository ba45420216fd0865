/* How the user named a source. The options borrow their strings. */
#ifndef CDCSCOPE_SOURCE_OPTIONS_H
#define CDCSCOPE_SOURCE_OPTIONS_H

#include "base/string_list.h"
#include "base/suspension.h"
#include "model/position.h"
#include "pg/options.h"

typedef struct SourceOptions {
    ConnectionOptions connection;
    const char *slot;
    const char *publications; /* separated by commas; one that has a comma is in double quotes */
    const char *plugin;
    bool temporary;
    bool direct;           /* peek at the slot itself, and not at a copy */
    bool in_slot_database; /* whichever the connection names */
    /* What a connector's file or a subscription says about the consumer. Each may be NULL. */
    const char *usual_publication; /* for a pgoutput slot, unless `publications` is set */
    const char *table_filter;      /* the tables that it wants, in the filter language */
    const char *topic_prefix;
    const char *subscription;
    ConnectionOptions subscriber;    /* with `subscription` */
    bool is_local_only;              /* it leaves out what was replicated to the server itself */
    const char *no_publisher_reason; /* set if only the subscriber is known */

    const char *path;         /* "-" is standard input */
    const char *input_format; /* of a capture; NULL to guess */
    const char *changelog;
    const char *columns;
    const char *key;
    bool shows_all_tables; /* also those that SQLite and its extensions keep for themselves */
    bool deletes;          /* an advance removes the rows */
    bool with_consumed;
    bool
        reads_consumed; /* after the first pending row, also those that were flagged out of order */

    bool follow; /* go on past what was committed at the start */
    bool snapshot;
    const StringList *snapshot_tables; /* as relation_name() spells them; NULL for all */
    bool snapshot_yields;    /* outside WAL mode it lets writers in, and fails if one comes */
    bool notes_partitions;   /* see relation_set_take_partition_use() */
    bool with_rewrites;      /* also the rows that ALTER TABLE writes, where the source has them */
    bool awaits_command;     /* which may be the one to create the file */
    bool needs_every_change; /* and not only those that the consumer gets */
    bool prefers_own_plugin; /* even one that loses values */
    bool force;
    bool resumes; /* read only what comes after `resume_after` */
    Position resume_after;
    Suspension *suspension; /* may be NULL */
} SourceOptions;

#endif
