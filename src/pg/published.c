#include "pg/published.h"

#include "pg/catalog.h"

static const char logged_sql[] =
    "SELECT c.oid, nspname, relname, nspname || '.' || relname, false, NULL, NULL,"
    " true, true, true, true FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace"
    " WHERE relkind = 'r' AND relpersistence = 'p'"
    " AND nspname NOT IN ('pg_catalog', 'information_schema') ORDER BY nspname, relname";

/* A partition's rows are sent as those of its highest ancestor that any publication lists. */
static const char published_sql[] =
    "WITH listed AS (SELECT c.oid, relkind, nspname, relname, to_jsonb(t) j,"
    " pubinsert, pubupdate, pubdelete, pubtruncate"
    " FROM pg_publication_tables t JOIN pg_publication USING (pubname)"
    " JOIN pg_namespace n ON nspname = schemaname"
    " JOIN pg_class c ON relnamespace = n.oid AND relname = tablename WHERE pubname = ANY (%s))"
    " SELECT oid, nspname, relname, nspname || '.' || relname, relkind = 'p',"
    " CASE WHEN bool_and(j->>'rowfilter' IS NOT NULL)"
    " THEN string_agg(DISTINCT j->>'rowfilter', ' OR ') END,"
    " (SELECT string_agg(quote_ident(a), ',')"
    " FROM jsonb_array_elements_text(nullif(min(j->>'attnames')::jsonb, 'null')) a),"
    " bool_or(pubinsert), bool_or(pubupdate), bool_or(pubdelete), bool_or(pubtruncate)"
    " FROM listed l WHERE NOT EXISTS (SELECT FROM pg_partition_ancestors(l.oid) a"
    " WHERE a.relid <> l.oid AND a.relid::oid IN (SELECT oid FROM listed))"
    " GROUP BY oid, relkind, nspname, relname ORDER BY nspname, relname";

PGresult *published_tables(Connection *connection, const StringList *publications, Error *error)
{
    if (!publications->count)
        return connection_query(connection, error, logged_sql);
    char *names = publications_as_array(publications);
    PGresult *result = connection_query(connection, error, published_sql, names);
    free(names);
    return result;
}
