/* Whether a subscriber's tables can take what is published. The stream cannot tell: a subscriber
 * confirms the last row of the old shape, so no schema event is left in the slot. */
#include "diagnose/doctor/doctor_private.h"

#include "base/sql_text.h"
#include "pg/catalog.h"

/* Queries see the published columns as `sent`, with `relid` for the subscriber's own table. */
static const TableCheck checks[] = {
    {"subscriber_lacks_table",
     "SELECT DISTINCT schemaname, tablename, subname, '' FROM sent, sub WHERE relid IS NULL",
     "Table $t is published, but the subscriber has no such table.",
     "The subscriber stops at its first change. If the table was renamed, rename it there too. "
     "Otherwise create it there (pg_dump --schema-only --table gives the statement), and run "
     "there:",
     "ALTER SUBSCRIPTION $n REFRESH PUBLICATION;", RUN_ON_SUBSCRIBER},
    {"table_not_subscribed",
     "SELECT DISTINCT schemaname, tablename, subname, '' FROM sent, sub WHERE relid NOT IN (SELECT "
     "srrelid FROM pg_subscription_rel WHERE srsubid = sub.oid) AND relid IS NOT NULL",
     "Table $t is published, but the subscription does not know of it.",
     "The subscriber drops its changes without a word. This, on the subscriber, copies the "
     "table's rows and follows it from then on:",
     "ALTER SUBSCRIPTION $n REFRESH PUBLICATION;", RUN_ON_SUBSCRIBER},
    {"subscriber_lacks_column",
     "SELECT schemaname, tablename, name, type || coalesce(' DEFAULT ' || preset || CASE WHEN "
     "required THEN ' NOT NULL' ELSE '' END, '') FROM sent WHERE relid IS NOT NULL AND NOT EXISTS "
     "(SELECT FROM pg_attribute WHERE (attrelid, attname) = (relid, name))",
     "The subscriber's table $t lacks column $n.",
     "The subscriber stops at the table's next change. If the column was renamed, use RENAME "
     "COLUMN there, or old rows lose its values. Otherwise run this there; old rows get the "
     "default, which is right only if it is a constant:",
     "ALTER TABLE $t ADD COLUMN $n $d;", RUN_ON_SUBSCRIBER},
    {"column_type_differs",
     "SELECT schemaname, tablename, name, type || ' on the publisher and ' || "
     "format_type(atttypid, atttypmod) FROM sent JOIN pg_attribute ON (attrelid, attname) = "
     "(relid, name) WHERE type <> format_type(atttypid, atttypmod)",
     "Column $n of $t is $d on the subscriber, which stops at a value that it cannot hold."},
};

/* As a JSON array in a literal. The caller frees it. */
static char *fetch_published_columns(Connection *publisher, const StringList *publications,
                                     Error *error)
{
    char *names = publications_as_array(publications);
    PGresult *result = connection_query(
        publisher, error,
        "SELECT coalesce(jsonb_agg(sent), '[]') FROM (SELECT DISTINCT schemaname, tablename, "
        "attname AS name, format_type(atttypid, atttypmod) AS type, pg_get_expr(adbin, adrelid) AS "
        "preset, attnotnull AS required"
        " FROM pg_publication_tables pt JOIN pg_namespace n ON nspname = schemaname JOIN pg_class "
        "c ON (relnamespace, relname) = (n.oid, tablename) JOIN pg_attribute ON attrelid = c.oid "
        "LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)"
        " WHERE pubname = ANY (%s) AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND "
        "coalesce(to_jsonb(pt)->'attnames' ? attname, true)) sent",
        names);
    char *columns = result ? sql_literal(PQgetvalue(result, 0, 0)) : NULL;
    PQclear(result);
    free(names);
    return columns;
}

bool doctor_examine_subscriber(Doctor *doctor, Connection *publisher,
                               const StringList *publications)
{
    const SourceOptions *options = doctor->options;
    char *columns = fetch_published_columns(publisher, publications, doctor->error);
    if (!columns)
        return false;
    char *name = sql_literal(options->subscription);
    char *common_tables = xformat(
        "sub AS (SELECT s.oid, subname FROM pg_subscription s JOIN pg_database d ON d.oid = "
        "subdbid WHERE datname = current_database() AND subname = %s),"
        " sent AS (SELECT j.*, c.oid AS relid FROM jsonb_to_recordset(%s) j (schemaname name, "
        "tablename name, name name, type text, preset text, required boolean) LEFT JOIN (pg_class "
        "c JOIN pg_namespace n ON n.oid = relnamespace) ON (nspname, relname) = (schemaname, "
        "tablename))",
        name, columns);
    Connection *subscriber = connection_open(&options->subscriber, &(ResolvedTarget){0},
                                             ROLE_CATALOG, doctor->observer->cancel, doctor->error);
    bool examined = subscriber;
    for (size_t i = 0; examined && i < COUNT_OF(checks); i++)
        examined = doctor_check(doctor, subscriber, common_tables, &checks[i]);
    connection_close(subscriber);
    free(common_tables);
    free(name);
    free(columns);
    return examined;
}
