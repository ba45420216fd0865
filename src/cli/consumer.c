#include "cli/consumer.h"

#include "cli/input.h"
#include "cli/password.h"
#include "pg/connector.h"
#include "pg/subscription.h"

/* A flag overrides the file, and then a placeholder there does no harm. */
static bool adopt(Arguments *arguments, const Connector *connector, ConnectorField field,
                  const char **option, Error *error)
{
    if (*option)
        return true;
    *option = arguments_keep(arguments, xstrdup(connector->values[field]));
    return connector_check_resolved(connector, field, error);
}

static void add_parameter(Buffer *conninfo, const char *keyword, const char *value)
{
    if (!value)
        return;
    buffer_printf(conninfo, "%s='", keyword);
    for (; *value; value++)
        buffer_printf(conninfo, "%s%c", strchr("'\\", *value) ? "\\" : "", *value);
    buffer_add(conninfo, "' ");
}

/* The TLS settings have no flags, so they travel with the database's name. */
static bool adopt_database(Arguments *arguments, const Connector *connector, Error *error)
{
    static const struct {
        ConnectorField field;
        const char *keyword;
    } settings[] = {{CONNECTOR_SSLMODE, "sslmode"},
                    {CONNECTOR_SSLROOTCERT, "sslrootcert"},
                    {CONNECTOR_SSLCERT, "sslcert"},
                    {CONNECTOR_SSLKEY, "sslkey"}};
    const char **database = &arguments->source.connection.database;
    bool resolved = adopt(arguments, connector, CONNECTOR_DATABASE, database, error);
    Buffer conninfo = {0};
    add_parameter(&conninfo, "dbname", *database);
    for (size_t i = 0; resolved && i < COUNT_OF(settings); i++) {
        resolved = connector_check_resolved(connector, settings[i].field, error);
        add_parameter(&conninfo, settings[i].keyword, connector->values[settings[i].field]);
    }
    *database = conninfo.length ? arguments_keep(arguments, buffer_take(&conninfo)) : NULL;
    return resolved;
}

static bool adopt_connection(Arguments *arguments, const Connector *connector, Error *error)
{
    ConnectionOptions *connection = &arguments->source.connection;
    /* Or the file's password could go to a server that it was not meant for. */
    if (connection->database &&
        (strchr(connection->database, '=') || strstr(connection->database, "://")))
        return true;
    if (!connection->host && !connector->values[CONNECTOR_HOST]) {
        error_set(error, ERROR_FAILED, "property \"database.hostname\" is missing");
        error_hint(error, "Give the host with -h.");
        return false;
    }
    bool has_password =
        arguments->prompt_first ||
        (getenv("PGPASSWORD") && !connector_check_resolved(connector, CONNECTOR_PASSWORD, error));
    error_clear(error);
    return adopt(arguments, connector, CONNECTOR_HOST, &connection->host, error) &&
           adopt(arguments, connector, CONNECTOR_PORT, &connection->port, error) &&
           adopt(arguments, connector, CONNECTOR_USER, &connection->user, error) &&
           (has_password ||
            adopt(arguments, connector, CONNECTOR_PASSWORD, &connection->password, error)) &&
           adopt_database(arguments, connector, error);
}

static bool adopt_stream(Arguments *arguments, const Connector *connector, Error *error)
{
    SourceOptions *source = &arguments->source;
    source->topic_prefix = arguments_keep(arguments, xstrdup(connector->values[CONNECTOR_NAME]));
    if (connector->filter) {
        source->table_filter = arguments_keep(arguments, xstrdup(connector->filter));
        arguments->filter =
            arguments->filter
                ? arguments_keep(arguments, xformat("%s %s", arguments->filter, connector->filter))
                : source->table_filter;
    }
    return (source->temporary ||
            adopt(arguments, connector, CONNECTOR_SLOT, &source->slot, error)) &&
           (source->publications ||
            adopt(arguments, connector, CONNECTOR_PUBLICATION, &source->usual_publication, error));
}

static bool follow_connector(Arguments *arguments, const char *path, Error *error)
{
    Buffer text = {0};
    Connector connector = {0};
    bool read = input_read(path, MAX_CONNECTOR_BYTES, &text, error);
    bool followed = read && connector_parse(buffer_slice(&text), &connector, error) &&
                    adopt_connection(arguments, &connector, error) &&
                    adopt_stream(arguments, &connector, error);
    if (read && !followed)
        replace_string(&error->message, xformat("connector file \"%s\": %s", path, error->message));
    connector_free(&connector);
    buffer_free(&text);
    return followed;
}

static bool follow_subscription(Arguments *arguments, const char *name, Error *error)
{
    SourceOptions *source = &arguments->source;
    Subscription subscription = {0};
    bool may_prompt = !arguments->never_prompt || arguments->prompt_first;
    bool found = subscription_find(&source->connection, name, &subscription, error);
    if (!found && arguments_ask_password(arguments, error))
        found = subscription_find(&source->connection, name, &subscription, error);
    if (!found && arguments->may_lack_publisher && error_has_code(error, "42501")) {
        error_clear(error);
        source->subscriber = source->connection;
        source->subscription = name;
        source->no_publisher_reason = "the role may not read the subscription's connection string, "
                                      "which needs SELECT on pg_subscription";
        return true;
    }
    if (!found)
        return false;
    /* The flags and any typed password were the subscriber's. */
    source->subscriber = source->connection;
    source->connection =
        (ConnectionOptions){.database = arguments_keep(arguments, subscription.publisher)};
    arguments->never_prompt = !may_prompt;
    source->subscription = name;
    source->is_local_only = subscription.is_local_only;
    const char *slot = arguments_keep(arguments, subscription.slot);
    const char *publications = arguments_keep(arguments, subscription.publications);
    if (!source->slot && !source->temporary)
        source->slot = slot;
    if (!source->publications)
        source->publications = publications;
    return source->slot || source->temporary || arguments->may_lack_publisher ||
           arguments->may_lack_slot ||
           FAIL(error, "subscription \"%s\" has no replication slot", name);
}

bool arguments_follow_consumer(Arguments *arguments, Error *error)
{
    const char *connector = arguments->connector;
    const char *subscription = arguments->subscription;
    arguments->connector = arguments->subscription = NULL;
    if (connector && subscription)
        return USAGE(error, "cannot use --connector together with --subscription");
    if ((connector || subscription) && arguments->source.path)
        return USAGE(error, "cannot read both a file and a PostgreSQL server");
    return connector ? follow_connector(arguments, connector, error)
                     : !subscription || follow_subscription(arguments, subscription, error);
}
