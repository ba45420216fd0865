#include "admin/capture_ddl.h"

#include "model/event.h"
#include "pg/connection.h"

/* No CASCADE: whatever else is in the schema is not ours to drop. */
#define REMOVAL                                                                                    \
    "DROP EVENT TRIGGER IF EXISTS cdcscope_ddl;\n"                                                 \
    "DROP EVENT TRIGGER IF EXISTS cdcscope_ddl_drop;\n"                                            \
    "DROP FUNCTION IF EXISTS cdcscope_ddl.emit();\n"                                               \
    "DROP SCHEMA IF EXISTS cdcscope_ddl;\n"

/* It runs as its owner, so that it cannot fail a role's DDL for want of a right. */
static const char installation[] =
    "BEGIN;\n" REMOVAL "CREATE SCHEMA cdcscope_ddl;\n"
    "CREATE FUNCTION cdcscope_ddl.emit() RETURNS event_trigger LANGUAGE plpgsql\n"
    "SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$\n"
    "DECLARE\n"
    "  statement text := current_query();\n"
    "  objects text;\n"
    "  temporary boolean;\n"
    "BEGIN\n"
    "  IF tg_event = 'sql_drop' THEN\n"
    "    SELECT string_agg(object_identity, ', '), bool_and(is_temporary)\n"
    "      INTO objects, temporary FROM pg_event_trigger_dropped_objects() WHERE original;\n"
    "  ELSE\n"
    "    SELECT string_agg(object_identity, ', '), bool_and(schema_name = 'pg_temp')\n"
    "      INTO objects, temporary FROM pg_event_trigger_ddl_commands();\n"
    "  END IF;\n"
    "  IF temporary THEN\n"
    "    RETURN;\n"
    "  END IF;\n"
    "  IF statement ~* 'password|://[^ /@]*:[^ @]*@' THEN\n"
    "    statement := concat_ws(' ', tg_tag, objects, '(text withheld: it may hold a secret)');\n"
    "  END IF;\n"
    "  PERFORM pg_logical_emit_message(true, '" DDL_MESSAGE_PREFIX "', statement);\n"
    "END $$;\n"
    "CREATE EVENT TRIGGER cdcscope_ddl ON ddl_command_end WHEN TAG IN (\n"
    "  'CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE', 'CREATE TYPE',\n"
    "  'ALTER TYPE', 'CREATE INDEX', 'ALTER INDEX', 'CREATE PUBLICATION', 'ALTER PUBLICATION')\n"
    "EXECUTE FUNCTION cdcscope_ddl.emit();\n"
    "CREATE EVENT TRIGGER cdcscope_ddl_drop ON sql_drop WHEN TAG IN (\n"
    "  'DROP TABLE', 'DROP TYPE', 'DROP INDEX', 'DROP PUBLICATION')\n"
    "EXECUTE FUNCTION cdcscope_ddl.emit();\n"
    "COMMIT;\n";

const char *capture_ddl_script(DdlAction action)
{
    return action == DDL_INSTALL ? installation : "BEGIN;\n" REMOVAL "COMMIT;\n";
}

static void describe(DdlAction action, const char *database, const char *slots, Report *report)
{
    if (action == DDL_REMOVE) {
        report_add(report, TONE_HEADING,
                   "Remove the event triggers and the schema cdcscope_ddl from database \"%s\"",
                   database);
        return;
    }
    report_add(report, TONE_HEADING,
               "Install two event triggers, and the schema cdcscope_ddl, in database \"%s\"",
               database);
    report_add(report, TONE_WARNING,
               "Every slot in the database will get a message for each change to a table, type, "
               "index or publication, and its consumer must cope with that.");
    if (slots)
        report_add(report, TONE_TEXT, "The slots now are: %s.", slots);
    report_add(report, TONE_TEXT,
               "A message has the client's whole query, with any data in it, unless that mentions "
               "a password.");
}

bool capture_ddl_preview(const ConnectionOptions *options, DdlAction action, Report *report,
                         Error *error)
{
    Connection *connection =
        connection_open(options, &(ResolvedTarget){0}, ROLE_CATALOG, NULL, error);
    PGresult *result =
        connection
            ? connection_query(
                  connection, error,
                  "SELECT string_agg(slot_name, ', ' ORDER BY slot_name) FROM pg_replication_slots "
                  "WHERE database = current_database() AND NOT temporary")
            : NULL;
    bool described = result != NULL;
    if (described)
        describe(action, PQdb(connection->handle), cell_text(result, 0, 0), report);
    PQclear(result);
    connection_close(connection);
    return described;
}

bool capture_ddl_run(const ConnectionOptions *options, DdlAction action, Error *error)
{
    Connection *connection =
        connection_open(options, &(ResolvedTarget){0}, ROLE_CATALOG, NULL, error);
    bool done = connection && connection_run(connection, error, "%s", capture_ddl_script(action));
    if (connection && error_has_code(error, "42501"))
        error_hint(error, "Event triggers need a superuser. \"cdcscope capture-ddl --print\" gives "
                          "the SQL for one to run.");
    if (error_has_code(error, "2BP01"))
        error_hint(error, "Nothing was changed. Move those objects out of the schema first.");
    connection_close(connection);
    return done;
}
