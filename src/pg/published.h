/* The tables that a stream carries, as the database has them today. */
#ifndef CDCSCOPE_PG_PUBLISHED_H
#define CDCSCOPE_PG_PUBLISHED_H

#include "pg/connection.h"

/* The columns of the result below. */
enum {
    PUBLISHED_OID,
    PUBLISHED_SCHEMA,
    PUBLISHED_TABLE,
    PUBLISHED_NAME, /* schema.table */
    PUBLISHED_IS_PARTITIONED,
    PUBLISHED_ROW_FILTER, /* NULL for every row */
    PUBLISHED_COLUMNS,    /* for publications_parse(); NULL for all */
    PUBLISHED_INSERTS,
    PUBLISHED_UPDATES,
    PUBLISHED_DELETES,
    PUBLISHED_TRUNCATES
};

/* With no publications, every table whose changes are logged. The caller clears the result. */
PGresult *published_tables(Connection *connection, const StringList *publications, Error *error);

#endif
