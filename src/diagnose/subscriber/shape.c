/* Whether the subscriber's tables, keys and rights can take what is sent. */
#include "diagnose/subscriber/subscriber_private.h"

#include "base/sql_text.h"
#include "diagnose/wording.h"

typedef enum Special {
    SPECIAL_NONE,
    SPECIAL_REFRESHES,
    SPECIAL_MISSING_COLUMN,
    SPECIAL_UNLESS_RENAMED,
    SPECIAL_SUSPECT
} Special;

/* The query gives the table's place, a name, a detail and the statements, which may be NULL. */
typedef struct ShapeCheck {
    CauseKind kind;
    const char *query;
    Special special;
} ShapeCheck;

#define RESYNC                                                                                     \
    "To copy the table afresh, see \"A table's rows are wrong\" in the manual's debugging page."

static const ShapeCheck checks[] = {
    {{"table_renamed_early",
      "The subscriber has $d already, but changes still come under its old name, $t.",
      "Give it the old name until those have been applied, and then ask again.", .stops = true},
     "SELECT place, '', later::text, format('ALTER TABLE %s RENAME TO %I;', later, tablename) FROM "
     "tabs WHERE relid IS NULL AND later IS NOT NULL AND today_schema = schemaname"},
    {{"table_renamed",
      "Table $t was renamed on the publisher, and the subscriber still calls it $d.",
      "This renames it there too.", .stops = true},
     "SELECT place, '', earlier::text, format('ALTER TABLE %s RENAME TO %I;', earlier, tablename) "
     "FROM tabs WHERE relid IS NULL AND later IS NULL AND earlier IS NOT NULL AND reused IS NULL"},
    {{"table_renamed",
      "Table $t was renamed on the publisher, and since then another table has taken the name $d.",
      "The subscriber may have one table's rows under the other's name, and may have applied "
      "changes to the wrong one. Repeat the migration there, and copy both tables afresh. " RESYNC,
      .stops = true},
     "SELECT place, '', reused::text, NULL FROM tabs WHERE relid IS NULL AND later IS NULL AND "
     "reused IS NOT NULL"},
    {{"subscriber_lacks_table", "Table $t is published, but the subscriber has no such table.",
      "This creates it with its columns and its key only, and copies its rows. If it was renamed, "
      "rename it on the subscriber instead.",
      "Its changes still come under this name. Move the table back for now.", true},
     "SELECT place, '', '', CASE WHEN later IS NULL THEN concat( CASE WHEN "
     "to_regnamespace(quote_ident(schemaname)) IS NULL THEN format('CREATE SCHEMA IF NOT EXISTS "
     "%I; ', schemaname) END, format('CREATE TABLE %s (%s%s);', spelled, (SELECT "
     "string_agg(format('%I %s', e->>'name', e->>'type'), ', ') FROM jsonb_array_elements(columns) "
     "e), (SELECT ', PRIMARY KEY (' || string_agg(quote_ident(k), ', ') || ')' FROM unnest(keys) "
     "k))) END FROM tabs WHERE relid IS NULL AND CASE WHEN later IS NULL THEN earlier IS NULL AND "
     "reused IS NULL ELSE today_schema <> schemaname END",
     SPECIAL_REFRESHES},
    {{"not_a_table", "$t is not a table on the subscriber.",
      "Replace it with a table, and refresh the subscription.", .stops = true},
     "SELECT place, '', '', NULL FROM tabs WHERE relkind NOT IN ('r', 'p')"},
    {{"table_not_subscribed", "Table $t is published, but the subscription does not know of it.",
      "The subscriber drops its changes without a word. This copies the table's rows, and follows "
      "it from then on.",
      "The subscriber drops its changes without a word. Its table is not empty, so a copy would "
      "add to stale rows. TRUNCATE it there, and ask again."},
     "SELECT place, '', '', CASE WHEN pg_relation_size(relid) = 0 AND NOT EXISTS (SELECT FROM "
     "pg_partition_tree(tabs.relid) p WHERE pg_relation_size(p.relid) > 0) THEN '' END FROM tabs "
     "WHERE relkind IN ('r', 'p') AND state IS NULL",
     SPECIAL_REFRESHES},
    {{"subscriber_lacks_column", "The subscriber's table $t lacks column $n.",
      "This gives the rows that it has the values that they have on the publisher.",
      "The rows that it has would get wrong values from any statement that cdcscope can prove. If "
      "the column was renamed, rename it there too. " RESYNC,
      true},
     "SELECT place, name, type, NULL FROM cols WHERE attnum IS NULL",
     SPECIAL_MISSING_COLUMN},
    {{"column_is_generated", "Column $n of $t is sent, but the subscriber generates it.",
      "This keeps its values, and lets it take those that are sent.", .stops = true},
     "SELECT place, name, '', format('ALTER TABLE %s ALTER %I DROP EXPRESSION;', spelled, name) "
     "FROM cols WHERE attgenerated <> ''"},
    {{"generated_not_sent",
      "Column $n of $t is generated on the publisher and is not sent, so the subscriber has no "
      "value in it.",
      "This has the subscriber generate it too, and rewrites the table.",
      "Have the subscriber generate it too. An index, a constraint or a view depends on it there."},
     "SELECT place, name, '', CASE WHEN NOT EXISTS (SELECT FROM pg_depend WHERE (refclassid, "
     "refobjid, refobjsubid) = ('pg_class'::regclass, relid, attnum)) THEN format('ALTER TABLE %s "
     "DROP %I, ADD %2$I %s GENERATED ALWAYS AS (%s) STORED;', spelled, name, type, expression) END "
     "FROM tabs, jsonb_to_recordset(generated) g (name name, type text, expression text), "
     "pg_attribute WHERE (attrelid, attname, attgenerated) = (relid, name, '')"},
    {{"column_needs_value",
      "Column $n of $t is not sent, but on the subscriber it is NOT NULL and has no default.",
      "Every insert fails on it. This keeps its values, and lets new rows have none.",
      .stops = true},
     "SELECT place, attname, '', format('ALTER TABLE %s ALTER %I DROP NOT NULL;', spelled, "
     "attname) FROM tabs JOIN pg_attribute ON attrelid = relid WHERE relkind IN ('r', 'p') AND ops "
     "~ 'I' AND attnum > 0 AND attnotnull AND NOT attisdropped AND NOT atthasdef AND attname <> "
     "ALL (names)",
     SPECIAL_UNLESS_RENAMED},
    {{"key_differs", "The subscriber cannot find the rows of $t to update or delete: $d.",
      "This gives its table the publisher's key as its replica identity.",
      "Give its table a replica identity whose columns are all sent.", true},
     "SELECT place, '', coalesce('its key has the column ' || quote_ident(unsent) || ', which is "
     "not sent as a key', 'its table has no key'), CASE WHEN NOT is_full THEN (SELECT "
     "format('CREATE UNIQUE INDEX %I ON %s (%s); ALTER TABLE %2$s %4$s, REPLICA IDENTITY USING "
     "INDEX %1$I;', left(tablename, 30) || '_identity_' || relid, spelled, "
     "string_agg(quote_ident(k), ', '), string_agg(format('ALTER %I SET NOT NULL', k), ', ')) FROM "
     "unnest(keys) k) END FROM tabs LEFT JOIN LATERAL (SELECT true AS has_key, (SELECT "
     "min(attname::text) FROM pg_attribute WHERE attrelid = relid AND attnum = ANY "
     "(indkey[:indnkeyatts - 1]) AND attname <> ALL (CASE WHEN is_full THEN names ELSE keys END)) "
     "AS unsent FROM pg_index WHERE indrelid = relid AND indimmediate AND (indisreplident OR "
     "indisprimary) ORDER BY indisreplident DESC LIMIT 1) own ON true WHERE relkind = 'r' AND ops "
     "~ '[UD]' AND (is_full OR keys <> '{}') AND (unsent IS NOT NULL OR (has_key IS NULL AND NOT "
     "is_full)) AND NOT EXISTS (SELECT FROM unnest(keys) k WHERE NOT EXISTS (SELECT FROM "
     "pg_attribute WHERE (attrelid, attname) = (relid, k)))"},
    {{"cannot_set_role", "The subscription's owner cannot act as $n, which owns $t.",
      "This lets it, for all of that role's tables.", .stops = true},
     "SELECT place, pg_get_userbyid(relowner), '', format('GRANT %s TO %s;', relowner::regrole, "
     "subowner::regrole) FROM tabs, sub WHERE NOT runs_as_owner AND NOT pg_has_role(subowner, "
     "relowner, set_right)"},
    {{"right_missing", "Role $n, as which the subscriber applies changes, lacks $d on $t.",
      "This grants it.", .stops = true},
     "SELECT place, pg_get_userbyid(actor), rights, format('GRANT %s ON %s TO %s;', rights, "
     "spelled, actor::regrole) FROM tabs, LATERAL (SELECT string_agg(wanted, ', ') AS rights FROM "
     "(VALUES ('INSERT', 'I'), ('UPDATE', 'U'), ('DELETE', 'D'), ('TRUNCATE', 'T'), ('SELECT', "
     "'[UD]')) v (wanted, used) WHERE ops ~ used AND NOT has_table_privilege(actor, relid, "
     "wanted)) lacking WHERE rights IS NOT NULL"},
    {{"row_security", "Table $t has row-level security on the subscriber, which binds role $n.",
      "The subscriber refuses to apply changes under a policy. This lifts the policies of every "
      "table for that role.",
      .stops = true},
     "SELECT place, rolname, '', format('ALTER ROLE %I BYPASSRLS;', rolname) FROM tabs JOIN "
     "pg_roles r ON r.oid = actor WHERE relrowsecurity AND NOT rolsuper AND NOT rolbypassrls AND "
     "(relforcerowsecurity OR NOT pg_has_role(actor, relowner, 'USAGE'))"},
    {{"truncate_blocked",
      "The subscriber cannot truncate $t, because its own table $d refers to it.",
      "This drops that foreign key, and keeps the rows that refer to the truncated ones.",
      .stops = true},
     "SELECT place, conname, conrelid::regclass::text, format('ALTER TABLE %s DROP CONSTRAINT "
     "%I;', conrelid::regclass, conname) FROM tabs JOIN pg_constraint ON confrelid = relid WHERE "
     "ops ~ 'T' AND conparentid = 0 AND conrelid NOT IN (SELECT relid FROM tabs WHERE ops ~ 'T' "
     "AND state IS NOT NULL)"},
    {{"binary_type_differs",
      "Column $n of $t is $d on the subscriber, and values are sent in binary.",
      "This has them sent as text.", .stops = true},
     "SELECT place, name, type || ' on the publisher and ' || local_type, format('ALTER "
     "SUBSCRIPTION %I SET (binary = false);', subname) FROM cols, sub WHERE subbinary AND "
     "regexp_replace(type, '[(].*[)]', '') <> regexp_replace(local_type, '[(].*[)]', '') AND NOT "
     "(type ~ '^(text|character varying)' AND local_type ~ '^(text|character varying)')"},
    {{"column_type_differs",
      "Column $n of $t is $d on the subscriber, which stops at a value that it cannot hold."},
     "SELECT place, name, type || ' on the publisher and ' || local_type, NULL FROM cols WHERE "
     "type <> local_type"},
    {{"trigger_fires",
      "Trigger $n on $t fires before replicated changes, and may alter or drop them."},
     "SELECT place, tgname, '', NULL FROM tabs JOIN pg_trigger ON tgrelid = relid WHERE tgenabled "
     "IN ('A', 'R') AND tgtype & 3 = 3 AND tgparentid = 0"},
    {{"trigger_fires", "Trigger $n on $t fires for replicated changes, and may be what fails.",
      "\"cdcscope explain --rehearse\" can tell. This has it fire for local changes only.",
      .stops = true},
     "SELECT place, tgname, '', format('ALTER TABLE %s ENABLE TRIGGER %I;', spelled, tgname) FROM "
     "tabs JOIN pg_trigger ON tgrelid = relid WHERE tgenabled IN ('A', 'R')",
     SPECIAL_SUSPECT},
};

enum {
    CELL_NAME = 2,
    CELL_DETAIL,
    CELL_STATEMENTS,
    CELL_CHECK,
    CELL_PLACE,
    CELL_IS_COPYING
};

char *shape_common_tables(const Subscriber *self, const json_t *tables)
{
    bool switches_role = PQserverVersion(self->connection->handle) >= 160000;
    char *literal = json_as_literal(tables);
    char *sql = xformat(
        "sub AS (SELECT oid, subname, subowner, subbinary, %s AS runs_as_owner, '%s'::text AS "
        "set_right FROM pg_subscription WHERE oid = %u), named AS NOT MATERIALIZED (SELECT c.oid, "
        "nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace), tabs AS "
        "MATERIALIZED (SELECT j.*, ordinality AS place, c.oid AS relid, relkind, relowner, "
        "relrowsecurity, relforcerowsecurity, format('%%I.%%I', schemaname, tablename) AS spelled, "
        "(SELECT CASE WHEN runs_as_owner THEN subowner ELSE relowner END FROM sub) AS actor, "
        "(SELECT srsubstate FROM pg_subscription_rel, sub WHERE (srsubid, srrelid) = (sub.oid, "
        "c.oid)) AS state, (SELECT oid::regclass FROM named WHERE (nspname, named.relname) = "
        "(today_schema, today_name)) AS later, CASE WHEN c.oid IS NULL THEN (SELECT "
        "min(srrelid)::regclass FROM sub JOIN pg_subscription_rel ON srsubid = sub.oid JOIN named "
        "ON named.oid = srrelid WHERE nspname = schemaname AND NOT names_if_renamed ? "
        "named.relname AND NOT EXISTS (SELECT FROM jsonb_array_elements(columns) e WHERE NOT "
        "EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (srrelid, e->>'name'))) "
        "HAVING count(*) = 1 AND jsonb_typeof(names_if_renamed) = 'object') END AS earlier, CASE "
        "WHEN c.oid IS NULL THEN (SELECT min(srrelid)::regclass FROM sub JOIN pg_subscription_rel "
        "ON srsubid = sub.oid JOIN named ON named.oid = srrelid WHERE nspname = schemaname AND "
        "names_if_renamed->named.relname = 'true') END AS reused, ARRAY(SELECT e->>'name' FROM "
        "jsonb_array_elements(columns) e)::name[] AS names, ARRAY(SELECT e->>'name' FROM "
        "jsonb_array_elements(columns) e WHERE (e->'key')::bool)::name[] AS keys FROM ROWS FROM "
        "(jsonb_to_recordset(%s) AS (schemaname name, tablename name, today_schema name, "
        "today_name name, ops text, is_full bool, columns jsonb, generated jsonb, names_if_renamed "
        "jsonb)) WITH ORDINALITY j LEFT JOIN pg_class c ON c.oid = (SELECT oid FROM named WHERE "
        "(nspname, named.relname) = (schemaname, tablename))), cols AS MATERIALIZED (SELECT place, "
        "spelled, name, type, a.*, format_type(atttypid, atttypmod) AS local_type FROM tabs CROSS "
        "JOIN jsonb_to_recordset(columns) sent (name name, type text) LEFT JOIN LATERAL (SELECT "
        "attnum, attgenerated, attnotnull, atthasdef, atttypid, atttypmod FROM pg_attribute WHERE "
        "(attrelid, attname) = (relid, name) LIMIT 1) a ON true WHERE relkind IN ('r', 'p'))",
        switches_role ? "subrunasowner" : "true", switches_role ? "SET" : "MEMBER", self->state.oid,
        literal);
    free(literal);
    return sql;
}

static bool applies(const ShapeCheck *check, Occasion occasion)
{
    if (occasion == OCCASION_SUSPECTS || check->special == SPECIAL_SUSPECT)
        return occasion == OCCASION_SUSPECTS && check->special == SPECIAL_SUSPECT;
    return occasion == OCCASION_PUBLISHED || check->kind.stops;
}

static PGresult *run_checks(Subscriber *self, const json_t *tables, Occasion occasion)
{
    Buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        if (applies(&checks[i], occasion))
            buffer_printf(&all,
                          "%sSELECT %zu, place, name::text, detail::text, fix::text FROM (%s) q "
                          "(place, name, detail, fix)",
                          all.length ? " UNION ALL " : "", i, checks[i].query);
    char *common_tables = shape_common_tables(self, tables);
    PGresult *result =
        connection_query(self->connection, self->error,
                         "WITH %s SELECT schemaname, tablename, name, detail, fix, kind, place, "
                         "state NOT IN ('r', 's') FROM (%s) found (kind, place, name, detail, fix) "
                         "JOIN tabs USING (place) ORDER BY kind, 1, 2, 3",
                         common_tables, buffer_string(&all));
    free(common_tables);
    buffer_free(&all);
    return result;
}

typedef struct Found {
    const ShapeCheck *check;
    const json_t *table;
    const char *table_name;
    const PGresult *result;
    int row;
} Found;

static bool find_remedy(Subscriber *self, const Found *found, Remedy *remedy, StringList *renamed)
{
    const char *name = PQgetvalue(found->result, found->row, CELL_NAME);
    const char *detail = PQgetvalue(found->result, found->row, CELL_DETAIL);
    const char *statements = cell_text(found->result, found->row, CELL_STATEMENTS);
    if (found->check->special == SPECIAL_MISSING_COLUMN)
        return columns_remedy_missing(self, found->table, name, detail, remedy, renamed) ||
               subscriber_excuse(self, "the column's values on the publisher");
    if (!statements)
        return true;
    bool alters_other = strcmp(found->check->kind.id, "truncate_blocked") == 0;
    remedy_add(remedy, alters_other ? detail : found->table_name,
               *statements ? xstrdup(statements) : NULL);
    remedy->refreshes = found->check->special == SPECIAL_REFRESHES;
    return true;
}

static bool was_renamed(const Found *found, const StringList *renamed)
{
    char *column =
        xformat("%s.%s", found->table_name, PQgetvalue(found->result, found->row, CELL_NAME));
    bool is_listed = string_list_has(renamed, column);
    free(column);
    return is_listed && found->check->special == SPECIAL_UNLESS_RENAMED;
}

/* While older changes are on their way, today's definition is not the one that it needs. */
static bool is_due(const Subscriber *self, const Found *found, Occasion occasion)
{
    if (occasion != OCCASION_PUBLISHED || !found->check->kind.stops)
        return true;
    if (cell_is_true(found->result, found->row, CELL_IS_COPYING))
        return true;
    return self->flow == FLOW_CAUGHT_UP || (self->has_read_all && !self->has_transaction);
}

static bool take_found(Subscriber *self, const Found *found, Occasion occasion, StringList *renamed)
{
    const CauseKind *kind = &found->check->kind;
    bool is_examined = occasion == OCCASION_PUBLISHED && kind->stops &&
                       string_list_has(&self->examined, found->table_name);
    if (is_examined || was_renamed(found, renamed))
        return true;
    char *message = wording_fill_in(kind->message, found->result, found->row);
    if (!is_due(self, found, occasion)) {
        findings_add(&self->causes.findings, SEVERITY_NOTE, kind->id, found->table_name,
                     "For later: %s", message);
        free(message);
        return true;
    }
    Remedy remedy = {0};
    bool goes_on = find_remedy(self, found, &remedy, renamed);
    subscriber_add_cause(self, kind, found->table_name, message, &remedy);
    return goes_on;
}

bool shape_check(Subscriber *self, const json_t *tables, Occasion occasion)
{
    PGresult *result = run_checks(self, tables, occasion);
    if (!result)
        return subscriber_excuse(self, "the subscriber's tables");
    StringList renamed = {0};
    bool goes_on = true;
    for (int row = 0; goes_on && row < PQntuples(result); row++) {
        const json_t *table = json_array_get(tables, cell_number(result, row, CELL_PLACE) - 1);
        char *name = sent_name(table);
        Found found = {&checks[cell_number(result, row, CELL_CHECK)], table, name, result, row};
        goes_on = take_found(self, &found, occasion, &renamed);
        free(name);
    }
    string_list_free(&renamed);
    PQclear(result);
    return goes_on;
}
