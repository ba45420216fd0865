#include "pg/subscription.h"

#include "base/sql_text.h"
#include "pg/connection.h"

#define OF_THIS_DATABASE                                                                           \
    "FROM pg_subscription JOIN pg_database d ON d.oid = subdbid AND datname = current_database()"

static bool refuse_name(Connection *connection, const char *name, Error *error)
{
    StringList names = {0};
    if (!connection_list(connection, &names, error,
                         "SELECT subname " OF_THIS_DATABASE " ORDER BY 1"))
        return false;
    error_set(error, ERROR_FAILED, "subscription \"%s\" does not exist in database \"%s\"", name,
              PQdb(connection->handle));
    error->choices = names;
    if (names.count)
        error_list_choices(error, "The subscriptions are");
    error_hint(error, "With --subscription, -d names the subscriber's database.");
    return false;
}

bool subscription_find(const ConnectionOptions *subscriber, const char *name,
                       Subscription *subscription, Error *error)
{
    Connection *connection =
        connection_open(subscriber, &(ResolvedTarget){0}, ROLE_CATALOG, NULL, error);
    if (!connection)
        return false;
    char *literal = sql_literal(name);
    PGresult *result =
        connection_query(connection, error,
                         "SELECT subconninfo, subslotname, (SELECT string_agg(quote_ident(p), ',') "
                         "FROM unnest(subpublications) p) " OF_THIS_DATABASE " WHERE subname = %s",
                         literal);
    if (error_has_code(error, "42501"))
        error_hint(error, "Only a superuser may read a subscription's connection string. Connect "
                          "to the publisher with -d and -S instead.");
    bool found = result && (PQntuples(result) || refuse_name(connection, name, error));
    if (found)
        *subscription =
            (Subscription){xstrdup(cell_text(result, 0, 0)), xstrdup(cell_text(result, 0, 1)),
                           xstrdup(cell_text(result, 0, 2))};
    PQclear(result);
    free(literal);
    connection_close(connection);
    return found;
}
