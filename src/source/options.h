/* How the user named a source. The options borrow their strings. */
#ifndef CDCSCOPE_SOURCE_OPTIONS_H
#define CDCSCOPE_SOURCE_OPTIONS_H

#include "model/position.h"

typedef struct ConnectionOptions {
    const char *database; /* a name, a conninfo string or a URI */
    const char *host;
    const char *port;
    const char *user;
    const char *password;
} ConnectionOptions;

typedef struct SourceOptions {
    ConnectionOptions connection;
    const char *slot;
    const char *publications; /* separated by commas; one that has a comma is in double quotes */
    const char *plugin;
    bool temporary;
    bool in_slot_database; /* whichever the connection names */
    /* What a connector's file or a subscription says about the consumer. Each may be NULL. */
    const char *usual_publication; /* for a pgoutput slot, unless `publications` is set */
    const char *table_filter;      /* the tables that it wants, in the filter language */
    const char *subscription;
    ConnectionOptions subscriber; /* with `subscription` */

    const char *path; /* "-" is standard input */
    const char *changelog;
    const char *columns;
    const char *key;
    bool with_consumed;

    bool follow; /* go on past what was committed at the start */
    bool snapshot;
    bool force;
    bool resumes; /* read only what comes after `resume_after` */
    Position resume_after;
} SourceOptions;

#endif
