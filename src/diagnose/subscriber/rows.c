/* Whether the subscriber's types, constraints and rows can take some changes. Its catalog writes a
 * query for each constraint, which then reads the changes as if they were rows of the table. */
#include "diagnose/subscriber/subscriber_private.h"

#include "base/sql_text.h"

enum {
    MAX_FAILURES = 1000,
    SHOWN_ROWS = 5
};

typedef enum ProbeKind {
    PROBE_VALUE,
    PROBE_NULL,
    PROBE_CHECK,
    PROBE_PARTITION,
    PROBE_UNIQUE,
    PROBE_EFFECT,
    PROBE_ARRIVING /* not a probe, but the WITH list that they all need */
} ProbeKind;

/* `writer` gives a name, the probe and the statement that removes the constraint. A probe gives the
 * offsets of the changes that fail, and for each a local row in its way as JSON, or NULL. */
static const struct {
    CauseKind kind;
    const char *writer;
} probes[] = {
    [PROBE_VALUE] =
        {{"value_rejected", "Column \"$n\" of $t cannot hold a value that is sent.",
          "This gives it the publisher's type, and the rows that it has the publisher's values.",
          "Give the column a type that takes the value. If its labels or its old values changed on "
          "the publisher, change them there too.",
          true},
         "SELECT name, format('SELECT count(v%s) FROM changes, "
         "jsonb_to_record(jsonb_build_object(''v'', new->%L)) r (v %s)', CASE WHEN local_type ~ "
         "'^jsonb?$' THEN '::jsonb' END, name, CASE WHEN local_type ~ '^jsonb?$' THEN 'text' ELSE "
         "local_type END) || format(' WHERE new ? %L', name), type FROM cols WHERE type <> "
         "local_type OR atttypid >= 16384"},
    [PROBE_NULL] =
        {{"null_rejected",
          "Column \"$n\" of $t is NOT NULL on the subscriber, and a change has no value for it.",
          "This lets it be NULL.", .stops = true},
         "SELECT name, format('SELECT n, NULL::jsonb FROM changes WHERE new->%L = ''null'' OR (op "
         "= ''I'' AND NOT new ? %1$L AND NOT %L)', name, atthasdef), format('ALTER TABLE %s ALTER "
         "%I DROP NOT NULL;', spelled, name) FROM cols WHERE attnotnull"},
    [PROBE_CHECK] = {{"check_violated",
                      "Constraint \"$n\" of $t rejects a change on the subscriber.",
                      "This drops the constraint there.", .stops = true},
                     "SELECT conname, format('SELECT \"cdcscope n\", NULL::jsonb FROM arriving "
                     "WHERE \"cdcscope new\" ?& %L AND NOT (%s)', ARRAY(SELECT attname FROM "
                     "pg_attribute WHERE attrelid = relid AND attnum = ANY (conkey)), "
                     "pg_get_expr(conbin, relid)), format('ALTER TABLE %s DROP CONSTRAINT %I;', "
                     "spelled, conname) FROM tabs JOIN pg_constraint c ON conrelid = relid WHERE "
                     "contype = 'c' AND to_jsonb(c)->>'conenforced' IS DISTINCT FROM 'false'"},
    [PROBE_PARTITION] =
        {{"partition_missing", "No partition of $t on the subscriber takes a row that is sent.",
          "This adds a default partition. One with the publisher's bounds would do as well.",
          "Add the partition that the publisher has.", true},
         "SELECT '', format('SELECT \"cdcscope n\", NULL::jsonb FROM arriving WHERE (%s) IS NOT "
         "TRUE', (SELECT coalesce(string_agg(coalesce(pg_get_partition_constraintdef(p.relid), "
         "'true'), ' OR '), 'false') FROM pg_partition_tree(tabs.relid) p WHERE isleaf)), CASE "
         "WHEN partstrat <> 'h' AND partdefid = 0 AND NOT EXISTS (SELECT FROM "
         "pg_partition_tree(tabs.relid) p WHERE level > 1) THEN format('CREATE TABLE %I.%I "
         "PARTITION OF %s DEFAULT;', schemaname, left(tablename, 50) || '_default', spelled) END "
         "FROM tabs JOIN pg_partitioned_table ON partrelid = relid"},
    /* A local row that an earlier change has touched, or that this one is about, is not in the way.
     */
    [PROBE_UNIQUE] =
        {{"unique_conflict", "Unique index \"$n\" of $t rejects a change on the subscriber.",
          "This removes the local rows that are in the way, and leaves alone the rows that refer "
          "to them.",
          .stops = true},
         "SELECT i.relname, format('WITH coming AS (SELECT \"cdcscope n\" AS n, %1$s AS id, %2$s "
         "FROM arriving WHERE %3$s) SELECT n, here.facts || jsonb_build_object(''has_same_key'', "
         "here.id = coming.id, ''index'', %7$L) FROM coming JOIN (SELECT %1$s AS id, %2$s, "
         "jsonb_build_object(''row'', ROW(\"cdcscope row\".*)::text, ''xmin'', xmin::text, "
         "''ctid'', ctid::text, ''key'', %4$s) AS facts FROM %5$s \"cdcscope row\" WHERE (%3$s) "
         "AND age(xmin) NOT BETWEEN -1000000 AND 0) here USING (%6$s) WHERE (n >= least(((SELECT "
         "jsonb_object_agg(id::text, n) FROM (SELECT id, min(n) AS n FROM leaving GROUP BY 1) "
         "first)->>here.id::text)::bigint, (SELECT min(n) FROM changes WHERE op = ''T''))) IS NOT "
         "TRUE UNION ALL SELECT max(n), NULL FROM coming WHERE ROW(%6$s) IS NOT NULL AND NOT "
         "EXISTS (SELECT FROM changes WHERE op <> ''I'') GROUP BY %6$s HAVING count(*) > 1', "
         "identity, (SELECT string_agg(format('(%s) AS k%s', pg_get_indexdef(indexrelid, k, true), "
         "k), ', ') FROM generate_series(1, indnkeyatts) k), coalesce(pg_get_expr(indpred, relid), "
         "'true'), (SELECT format('jsonb_build_object(%s)', string_agg(format('%L, concat(%1$I)', "
         "k), ', ')) FROM unnest(keys) k), spelled, (SELECT string_agg('k' || k, ', ') FROM "
         "generate_series(1, indnkeyatts) k), substring(pg_get_indexdef(indexrelid), ' USING "
         ".*')), coalesce((SELECT format('ALTER TABLE %s DROP CONSTRAINT %I;', spelled, conname) "
         "FROM pg_constraint WHERE (conrelid, conindid) = (relid, indexrelid) AND contype <> 'f'), "
         "format('DROP INDEX %s;', indexrelid::regclass)) FROM tabs JOIN pg_index ON indrelid = "
         "relid JOIN pg_class i ON i.oid = indexrelid, identity WHERE indisunique AND indimmediate "
         "AND indisready"},
    [PROBE_EFFECT] =
        {{0},
         "SELECT '', format('SELECT 0::bigint, NULL::jsonb WHERE EXISTS (SELECT FROM changes WHERE "
         "op IN (''I'', ''T'')) OR EXISTS (SELECT FROM %s, leaving \"cdcscope old\" WHERE %s)', "
         "format('(SELECT %s FROM %s) here', (SELECT string_agg(quote_ident(k), ', ') FROM "
         "unnest(matched) k), spelled), CASE WHEN keys = '{}' THEN 'true' ELSE (SELECT "
         "string_agg(format('here.%I = (\"cdcscope old\".old->>%1$L)::%s', name, local_type), ' "
         "AND ') FROM cols WHERE name = ANY (keys)) END), NULL FROM tabs, identity"},
    [PROBE_ARRIVING] =
        {{0},
         "SELECT '', format('arriving AS (SELECT n AS \"cdcscope n\", new AS \"cdcscope new\", %s "
         "FROM changes WHERE op IN (''I'', ''U'')), leaving AS MATERIALIZED (SELECT n, old, "
         "ARRAY[%s]::text[] AS id FROM changes WHERE op IN (''U'', ''D''))', (SELECT "
         "string_agg(CASE WHEN attname = ANY (names) THEN format('(new->>%L)::%s AS %1$I', "
         "attname, format_type(atttypid, atttypmod)) ELSE format('(NULL::%s).%I', spelled, "
         "attname) END, ', ') FROM pg_attribute WHERE attrelid = relid AND attnum > 0 AND NOT "
         "attisdropped), (SELECT string_agg(format('concat((old->>%L)::%s)', name, local_type), ', "
         "' ORDER BY name) FROM cols WHERE name = ANY (matched))), NULL FROM tabs, identity"},
};

enum {
    CELL_KIND,
    CELL_NAME,
    CELL_PROBE,
    CELL_STATEMENT
};

/* It borrows the first three. */
typedef struct Probing {
    Subscriber *subscriber;
    const json_t *table;
    const PGresult *written;
    char *table_name;
    char *changes; /* the WITH item */
} Probing;

static PGresult *write_probes(Subscriber *self, json_t *table)
{
    Buffer all = {0};
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        buffer_printf(&all,
                      "%sSELECT %zu, name::text, probe, fix::text FROM (%s) q (name, probe, fix)",
                      i ? " UNION ALL " : "", i, probes[i].writer);
    json_t *tables = json_pack("[O]", table);
    char *common_tables = shape_common_tables(self, tables);
    PGresult *result = connection_query(
        self->connection, self->error,
        "WITH %s, identity AS (SELECT matched, (SELECT format('ARRAY[%%s]::text[]', "
        "string_agg(format('concat(%%I)', k), ', ' ORDER BY k)) FROM unnest(matched) k) AS "
        "identity FROM (SELECT CASE WHEN keys = '{}' THEN names ELSE keys END AS matched FROM "
        "tabs) m) SELECT * FROM (%s) probes WHERE EXISTS (SELECT FROM tabs WHERE state IS NOT "
        "NULL) ORDER BY 1, 2",
        common_tables, buffer_string(&all));
    free(common_tables);
    json_decref(tables);
    buffer_free(&all);
    return result;
}

static ProbeKind kind_at(const Probing *probing, int probe)
{
    return (ProbeKind)cell_number(probing->written, probe, CELL_KIND);
}

static Finding *add_cause(Probing *probing, int probe, const CauseKind *kind, Remedy *remedy)
{
    Buffer message = {0};
    const char *const parts[] = {PQgetvalue(probing->written, probe, CELL_NAME),
                                 probing->table_name};
    for (const char *text = kind->message; *text; text++) {
        if (*text == '$')
            buffer_add(&message, parts[*++text == 't']);
        else
            buffer_add_char(&message, *text);
    }
    return subscriber_add_cause(probing->subscriber, kind, probing->table_name,
                                buffer_take(&message), remedy);
}

/* Only the server's input function can tell, and it tells by an error. */
static bool probe_value(Probing *probing, int probe)
{
    Subscriber *self = probing->subscriber;
    if (connection_run(self->connection, self->error, "WITH %s %s", probing->changes,
                       PQgetvalue(probing->written, probe, CELL_PROBE)))
        return true;
    Slice code = slice_of(self->error->code);
    if (!slice_starts(code, "22") && !slice_starts(code, "23"))
        return false;
    char *refusal = xstrdup(self->error->message);
    error_clear(self->error);
    Remedy remedy = {0};
    bool goes_on =
        columns_remedy_type(self, probing->table, PQgetvalue(probing->written, probe, CELL_NAME),
                            PQgetvalue(probing->written, probe, CELL_STATEMENT), &remedy) ||
        subscriber_excuse(self, "the column's values on the publisher");
    Finding *finding = add_cause(probing, probe, &probes[PROBE_VALUE].kind, &remedy);
    report_add(&finding->evidence, TONE_TEXT, "The subscriber says: %s", refusal);
    free(refusal);
    return goes_on;
}

/* Empty for a table that has no key. The caller frees it. */
static char *key_condition(json_t *local)
{
    Buffer condition = {0};
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(local, "key"), name, value)
    {
        buffer_add(&condition, condition.length ? " AND " : "");
        sql_add_name(&condition, slice_of(name));
        buffer_add(&condition, " = ");
        sql_add_literal(&condition, slice_of(json_string_value(value)));
    }
    return buffer_take(&condition);
}

/* Such a row belongs on the subscriber, so it is the index that is at fault. One whose key a
 * pending change moves cannot be looked up, but would not be in the way of an index that both sides
 * have. */
static bool is_replicated(Probing *probing, json_t *local, const char *key, bool *answer)
{
    Subscriber *self = probing->subscriber;
    char *source = sent_identifier_today(probing->table);
    bool is_in_doubt = source && !json_is_true(json_object_get(local, "has_same_key"));
    if (is_in_doubt) {
        bool may_move = !*key || !self->has_read_all ||
                        map_get(&self->moves_keys, slice_of(probing->table_name));
        char *relation = sql_literal(source);
        char *index = sql_literal(member_text(local, "index"));
        PGresult *result = connection_query(
            self->publisher, self->error,
            "SELECT EXISTS (SELECT FROM %s WHERE %s) OR (%s AND NOT EXISTS (SELECT FROM pg_index "
            "WHERE indrelid = %s::regclass AND indisunique AND "
            "substring(pg_get_indexdef(indexrelid), ' USING .*') = %s))",
            source, *key ? key : "false", may_move ? "true" : "false", relation, index);
        *answer = result && cell_is_true(result, 0, 0);
        PQclear(result);
        free(index);
        free(relation);
    }
    free(source);
    return !self->error->message;
}

static void add_removal(Probing *probing, json_t *local, const char *key, Remedy *remedy)
{
    char *table = sent_identifier(probing->table);
    char *row = *key ? xformat("%s WHERE %s", table, key)
                     : xformat("%s WHERE ctid = '%s'", table, member_text(local, "ctid"));
    string_list_add(&remedy->premises, xformat("EXISTS (SELECT FROM %s AND xmin = '%s' FOR UPDATE)",
                                               row, member_text(local, "xmin")));
    remedy_add(remedy, probing->table_name, xstrdup(AS_THE_WORKER));
    remedy_add(
        remedy, probing->table_name,
        xformat("DELETE FROM %s AND ctid = '%s' RETURNING *;", row, member_text(local, "ctid")));
    free(row);
    free(table);
}

/* Clears `removes` if the constraint has to go instead. */
static bool take_failure(Probing *probing, const PGresult *result, int row, Remedy *remedy,
                         Report *evidence, bool *removes)
{
    const char *facts = cell_text(result, row, 2);
    json_t *local = facts ? json_loads(facts, 0, NULL) : NULL;
    Obstacle obstacle = {cell_number(result, row, 1), xstrdup(member_text(local, "row")),
                         local && !json_is_true(json_object_get(local, "has_same_key"))};
    ARRAY_PUSH(probing->subscriber->causes.obstacles, obstacle);
    *removes &= local != NULL;
    if (local && evidence->count < SHOWN_ROWS)
        report_add(evidence, TONE_TEXT, "In the way: %s", obstacle.local_row);
    bool belongs = false;
    char *key = key_condition(local);
    bool asked = !*removes || is_replicated(probing, local, key, &belongs);
    *removes &= !belongs;
    if (*removes)
        add_removal(probing, local, key, remedy);
    free(key);
    json_decref(local);
    return asked;
}

static bool take_failures(Probing *probing, int probe, const PGresult *result, int first, int end)
{
    static const CauseKind stricter = {
        "unique_stricter", "Unique index \"$n\" of $t rejects rows that the publisher has.",
        "This drops the index on the subscriber. If a row there was changed locally, put it back "
        "instead.",
        .stops = true};
    Remedy remedy = {0};
    Report evidence = {0};
    bool removes = true;
    bool asked = true;
    for (int row = first; asked && row < end; row++)
        asked = take_failure(probing, result, row, &remedy, &evidence, &removes);
    const char *statement = cell_text(probing->written, probe, CELL_STATEMENT);
    if (!removes || !asked)
        remedy_free(&remedy);
    if (!removes && statement)
        remedy_add(&remedy, probing->table_name, xstrdup(statement));
    ProbeKind kind = kind_at(probing, probe);
    Finding *finding = add_cause(
        probing, probe, kind == PROBE_UNIQUE && !removes ? &stricter : &probes[kind].kind, &remedy);
    finding->evidence = evidence;
    return asked;
}

static bool probe_constraints(Probing *probing, bool *has_effect)
{
    Subscriber *self = probing->subscriber;
    int last = PQntuples(probing->written) - 1;
    Buffer all = {0};
    for (int probe = 0; probe < last; probe++)
        if (kind_at(probing, probe) != PROBE_VALUE)
            buffer_printf(&all, "%s(SELECT %d, * FROM (%s) q LIMIT %d)",
                          all.length ? " UNION ALL " : "", probe,
                          PQgetvalue(probing->written, probe, CELL_PROBE), MAX_FAILURES);
    PGresult *result = connection_query(
        self->connection, self->error,
        "SET LOCAL statement_timeout = '6s'; SET LOCAL enable_seqscan = off; WITH %s, %s %s ORDER "
        "BY 1, 2",
        probing->changes, PQgetvalue(probing->written, last, CELL_PROBE), buffer_string(&all));
    buffer_free(&all);
    bool goes_on = result != NULL;
    for (int first = 0, end = 0; goes_on && first < PQntuples(result); first = end) {
        int probe = (int)cell_number(result, first, 0);
        while (end < PQntuples(result) && (int)cell_number(result, end, 0) == probe)
            end++;
        if (kind_at(probing, probe) == PROBE_EFFECT)
            *has_effect = true;
        else
            goes_on = take_failures(probing, probe, result, first, end);
    }
    PQclear(result);
    return goes_on;
}

static bool run_probes(Probing *probing, bool *has_effect)
{
    const Causes *causes = &probing->subscriber->causes;
    size_t known = causes->stopping;
    for (int probe = 0; kind_at(probing, probe) == PROBE_VALUE; probe++)
        if (!probe_value(probing, probe))
            return false;
    return causes->stopping > known || probe_constraints(probing, has_effect);
}

bool rows_check(Subscriber *self, json_t *table, const json_t *changes, bool *has_effect)
{
    PGresult *written = write_probes(self, table);
    bool checked = written != NULL;
    if (checked && PQntuples(written)) {
        char *literal = json_as_literal(changes);
        Probing probing = {self, table, written, sent_name(table),
                           xformat("changes AS MATERIALIZED (SELECT * FROM jsonb_to_recordset(%s) "
                                   "r (n bigint, op text, new jsonb, old jsonb))",
                                   literal)};
        free(literal);
        checked = run_probes(&probing, has_effect);
        free(probing.table_name);
        free(probing.changes);
    }
    PQclear(written);
    *has_effect |= !checked;
    return checked || subscriber_excuse(self, "the subscriber's rows");
}
