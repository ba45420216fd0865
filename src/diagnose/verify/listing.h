/* The tables of the source that should be at the target. A listing starts zeroed, and its parts
 * live in an arena. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_LISTING_H
#define CDCSCOPE_DIAGNOSE_VERIFY_LISTING_H

#include "diagnose/verify/endpoint.h"
#include "source/source.h"

typedef struct ListedTable {
    Slice schema;
    Slice name;
    uint32_t oid;
    const char *filter;  /* SQL; NULL for every row */
    const char *columns; /* for publications_parse(); NULL for all */
    const char *excuses[DIFFERENCE_KINDS];
    bool is_streamed;
    bool has_key; /* these three are known for partitions and their ancestors */
    bool has_full_identity;
    bool is_whole; /* all its partitions are listed alike and unfiltered, and have no key unless it
                      has */
    struct ListedTable *parent; /* of a partition */
} ListedTable;

typedef struct Listing {
    ARRAY(ListedTable) tables;
    ARRAY(ListedTable *) partitions; /* all of the database's, and their ancestors */
    bool is_published;               /* so generated columns are left out unless it lists them */
    StringList left_out;             /* the names of virtual or unlogged tables */
} Listing;

/* `source` is NULL where there is no stream. */
bool listing_take(Endpoint *endpoint, const SourceOptions *options, const Source *source,
                  Arena *arena, Listing *listing, Error *error);
void listing_free(Listing *listing);

#endif
