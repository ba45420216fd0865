/* Reads whole definitions from the catalog, and tells cheaply which have changed. Any role may.
 * It never waits for a lock: an expression of a table that is locked reads as "...". */
#ifndef CDCSCOPE_PG_ENTRIES_H
#define CDCSCOPE_PG_ENTRIES_H

#include "model/catalog_entry.h"
#include "pg/connection.h"

/* It starts zeroed, and catalog_moment_free() frees it. */
typedef struct CatalogMoment {
    Visibility sight;
    Position inserted; /* whatever it sees committed before this */
    Position flushed;
    uint64_t stamp; /* the same as long as all definitions are */
} CatalogMoment;

typedef struct EntryStamp {
    uint32_t oid;
    uint64_t stamp;
} EntryStamp;

typedef ARRAY(EntryStamp) EntryStamps;

bool entries_glance(Connection *connection, CatalogMoment *moment, Error *error);
/* Whether a transaction has ended since the moment, in any database. It costs next to nothing. */
bool entries_are_behind(Connection *connection, const CatalogMoment *moment, bool *are_behind,
                        Error *error);
void catalog_moment_free(CatalogMoment *moment);
/* Starts a transaction in which the next two see the same. */
bool entries_begin(Connection *connection, CatalogMoment *moment, Error *error);
/* Both add by OID, and the caller frees what they add. */
bool entries_fetch_stamps(Connection *connection, EntryStamps *stamps, Error *error);
/* `oids` are separated by commas; NULL for all. With no `publications`, every table is sent. */
bool entries_fetch(Connection *connection, const char *oids, const StringList *publications,
                   CatalogEntries *entries, Error *error);
/* All of them, in a transaction of its own. */
bool entries_fetch_all(Connection *connection, const StringList *publications,
                       CatalogEntries *entries, Error *error);

#endif
