/* The JSON or the .properties file that configures a Debezium connector for PostgreSQL. */
#ifndef CDCSCOPE_PG_CONNECTOR_H
#define CDCSCOPE_PG_CONNECTOR_H

#include "base/error.h"

enum {
    MAX_CONNECTOR_BYTES = 1 << 20
};

typedef enum ConnectorField {
    CONNECTOR_HOST,
    CONNECTOR_PORT,
    CONNECTOR_USER,
    CONNECTOR_PASSWORD,
    CONNECTOR_DATABASE,
    CONNECTOR_SSLMODE,
    CONNECTOR_SSLROOTCERT,
    CONNECTOR_SSLCERT,
    CONNECTOR_SSLKEY,
    CONNECTOR_SLOT,
    CONNECTOR_PUBLICATION,
    CONNECTOR_NAME,
    CONNECTOR_FIELDS,
} ConnectorField;

/* It starts zeroed and owns its strings. */
typedef struct Connector {
    char *values[CONNECTOR_FIELDS]; /* NULL where absent, and Debezium has no default */
    char *filter;                   /* its lists of schemas and tables; NULL if it has none */
} Connector;

/* Call connector_free() whatever the result. No error quotes the password. */
bool connector_parse(Slice text, Connector *connector, Error *error);
/* Fails if the value is a ${placeholder} that only Kafka Connect could fill in. */
bool connector_check_resolved(const Connector *connector, ConnectorField field, Error *error);
void connector_free(Connector *connector);

#endif
