#include "diagnose/subscriber/sample.h"

#include "base/sql_text.h"
#include "pg/catalog.h"

enum {
    MAX_UPDATED_ROWS = 1000,
    COMPARED_ROWS = 200
};

enum {
    CELL_TODAY,
    CELL_FILL,
    CELL_IS_TOUCHED,
    CELL_HAS_ITS_TYPE,
    CELL_FITS,
    CELL_FILTER
};

/* 0 for a table that is taken as it is today. */
static Xid xid_of_shape(const Sample *sample)
{
    bool is_pending = !json_object_get(sample->table, "filter");
    return is_pending ? (Xid)sample->subscriber->walk.transaction.xid : 0;
}

/* A name may have passed to another column, but the stream's order is that of the column numbers.
 */
static PGresult *fetch_facts(const Sample *sample, const char *subject)
{
    Subscriber *subscriber = sample->subscriber;
    StringList publications = {0};
    publications_parse(&publications, slice_of(subscriber->options->publications), false);
    char *names = publications_as_array(&publications);
    char *shape = json_as_literal(json_object_get(sample->table, "columns"));
    char *column = sql_literal(subject);
    char *slot = sql_literal(subscriber->state.slot ? subscriber->state.slot : "");
    Xid xid = xid_of_shape(sample);
    long long oid = json_integer_value(json_object_get(sample->table, "oid"));
    PGresult *result = connection_query(
        subscriber->publisher, subscriber->error,
        "WITH shape AS (SELECT e->>'name' AS name, e->>'type' AS type, i FROM "
        "jsonb_array_elements(%s) WITH ORDINALITY s (e, i)), listed AS (SELECT to_jsonb(pt) AS "
        "more FROM pg_publication_tables pt JOIN pg_namespace n ON nspname = schemaname JOIN "
        "pg_class c ON (relnamespace, relname) = (n.oid, tablename) WHERE pubname = ANY (%s) AND "
        "c.oid = %lld), own AS (SELECT *, age(xmin) AS age, CASE WHEN %u <> 0 THEN age('%u'::xid) "
        "END AS shape_age FROM pg_attribute WHERE attrelid = %lld AND attnum > 0), placed AS "
        "(SELECT *, row_number() OVER (ORDER BY attnum) AS i FROM own WHERE CASE WHEN attisdropped "
        "THEN age >= 0 AND age < shape_age ELSE (attgenerated = '' OR attname IN (SELECT name FROM "
        "shape)) AND coalesce((SELECT more->'attnames' FROM listed LIMIT 1) ? attname, true) END), "
        "paired AS (SELECT *, age BETWEEN 0 AND greatest((SELECT age FROM placed JOIN shape USING "
        "(i) WHERE name = %s), (SELECT age(catalog_xmin) FROM pg_replication_slots WHERE slot_name "
        "= %s)) AS is_touched FROM shape LEFT JOIN placed USING (i)) SELECT CASE WHEN NOT "
        "attisdropped THEN attname END, CASE WHEN atthasmissing THEN "
        "array_to_string(attmissingval, '') END, is_touched, format_type(atttypid, atttypmod) = "
        "type, attnum IS NOT NULL AND (attname = name OR (is_touched AND NOT EXISTS (SELECT FROM "
        "own WHERE attisdropped AND age = shape_age))), (SELECT CASE WHEN every(more->>'rowfilter' "
        "IS NOT NULL) THEN string_agg(more->>'rowfilter', ' OR ') END FROM listed) FROM paired "
        "ORDER BY i",
        shape, names, oid, xid, xid, oid, column, slot);
    free(slot);
    free(column);
    free(shape);
    free(names);
    string_list_free(&publications);
    return result;
}

bool sample_start(Sample *sample, Subscriber *subscriber, const json_t *table, const char *subject)
{
    *sample = (Sample){subscriber, table, sent_name(table), sent_identifier(table)};
    const PGresult *facts = sample->facts = fetch_facts(sample, subject);
    bool fits = facts && !json_object_get(table, "is_reshaped");
    for (int row = 0; row < PQntuples(facts); row++)
        fits &= cell_is_true(facts, row, CELL_FITS);
    for (int row = 0; fits && row < PQntuples(facts); row++) {
        const json_t *column = json_array_get(json_object_get(table, "columns"), (size_t)row);
        ARRAY_PUSH(sample->columns,
                   (SentColumn){member_text(column, "name"), member_text(column, "type"),
                                json_is_true(json_object_get(column, "key")),
                                cell_text(facts, row, CELL_TODAY), cell_text(facts, row, CELL_FILL),
                                cell_is_true(facts, row, CELL_IS_TOUCHED),
                                cell_is_true(facts, row, CELL_HAS_ITS_TYPE)});
    }
    return facts;
}

const SentColumn *sample_column(const Sample *sample, const char *name)
{
    for (size_t i = 0; i < sample->columns.count; i++)
        if (strcmp(sample->columns.items[i].name, name) == 0)
            return &sample->columns.items[i];
    return NULL;
}

static char *literal_or_null(const char *text)
{
    return text ? sql_literal(text) : xstrdup("NULL");
}

static void take_rows(Sample *sample, const PGresult *result)
{
    for (int row = 0; row < PQntuples(result); row++) {
        Buffer condition = {0};
        buffer_add(&condition, PQnfields(result) == 1 ? "true" : "");
        for (int key = 1; key < PQnfields(result); key++) {
            buffer_add(&condition, key > 1 ? " AND " : "");
            sql_add_name(&condition, slice_of(PQfname(result, key)));
            buffer_add(&condition, " = ");
            sql_add_literal(&condition, slice_of(PQgetvalue(result, row, key)));
        }
        string_list_add(&sample->conditions, buffer_take(&condition));
        string_list_add(&sample->values, literal_or_null(cell_text(result, row, 0)));
    }
}

/* A key is of use only if it is whole. */
static void add_key(Sample *sample, const SentColumn *column, Buffer *sql)
{
    size_t start = sql->length;
    bool is_whole = true;
    for (const SentColumn *key = sample->columns.items;
         key < sample->columns.items + sample->columns.count; key++) {
        is_whole &= !key->is_key || (key != column && key->today);
        if (!key->is_key || !is_whole)
            continue;
        buffer_add(sql, ", ");
        sql_add_name(sql, slice_of(key->today));
        buffer_add(sql, " AS ");
        sql_add_name(sql, slice_of(key->name));
    }
    sample->has_key = is_whole && sql->length > start;
    if (!sample->has_key)
        sql->length = start;
}

bool sample_fetch(Sample *sample, const SentColumn *column, bool is_sparse)
{
    Subscriber *subscriber = sample->subscriber;
    string_list_free(&sample->conditions);
    string_list_free(&sample->values);
    if (string_list_has(&subscriber->state.unready, sample->table_name))
        return true;
    char *name = sql_name(column->today);
    char *source = sent_identifier_today(sample->table);
    char *fill = literal_or_null(column->fill);
    const char *filter = cell_text(sample->facts, 0, CELL_FILTER);
    Buffer sql = {0};
    buffer_printf(&sql, "SET LOCAL statement_timeout = '3s'; SELECT %s", name);
    add_key(sample, column, &sql);
    buffer_printf(&sql, " FROM %s WHERE (%s)", source, filter ? filter : "true");
    if (xid_of_shape(sample))
        buffer_printf(&sql, " AND age(xmin) NOT BETWEEN 0 AND age('%u'::xid)",
                      xid_of_shape(sample));
    if (is_sparse)
        buffer_printf(&sql,
                      " AND CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END IS DISTINCT FROM %s",
                      name, name, fill);
    PGresult *result = connection_query(subscriber->publisher, subscriber->error, "%s LIMIT %d",
                                        buffer_string(&sql), MAX_UPDATED_ROWS + 1);
    buffer_free(&sql);
    free(fill);
    free(source);
    free(name);
    if (!result)
        return false;
    take_rows(sample, result);
    PQclear(result);
    return true;
}

bool sample_compare(Sample *sample, const char *expression, Likeness *likeness)
{
    size_t count = MIN(sample->values.count, (size_t)COMPARED_ROWS);
    Buffer rows = {0};
    Buffer same = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&rows, " OR %s", sample->conditions.items[i]);
        buffer_printf(
            &same,
            " OR (%s AND CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END IS NOT DISTINCT FROM %s)",
            sample->conditions.items[i], expression, expression, sample->values.items[i]);
    }
    PGresult *result = connection_query(sample->subscriber->connection, sample->subscriber->error,
                                        "SET LOCAL statement_timeout = '3s'; SELECT count(*), "
                                        "count(*) FILTER (WHERE false%s) FROM %s WHERE false%s",
                                        buffer_string(&same), sample->local, buffer_string(&rows));
    buffer_free(&rows);
    buffer_free(&same);
    if (!result)
        return false;
    uint64_t matches = cell_number(result, 0, 1);
    bool is_same = sample->has_key ? matches == cell_number(result, 0, 0) : matches >= count;
    *likeness = LIKENESS_DIFFERS;
    if (is_same)
        *likeness = matches ? LIKENESS_SAME : LIKENESS_NO_ROWS;
    PQclear(result);
    return true;
}

bool sample_add_updates(const Sample *sample, const SentColumn *column, Remedy *remedy)
{
    if (!sample->values.count)
        return true;
    if (!sample->has_key || sample->values.count > MAX_UPDATED_ROWS || !column->has_its_type)
        return false;
    char *name = sql_name(column->name);
    remedy_add(remedy, sample->table_name, xstrdup(AS_THE_WORKER));
    for (size_t i = 0; i < sample->values.count; i++)
        remedy_add(remedy, sample->table_name,
                   xformat("UPDATE %s SET %s = %s WHERE %s;", sample->local, name,
                           sample->values.items[i], sample->conditions.items[i]));
    free(name);
    return true;
}

void sample_free(Sample *sample)
{
    free(sample->table_name);
    free(sample->local);
    PQclear(sample->facts);
    free(sample->columns.items);
    string_list_free(&sample->conditions);
    string_list_free(&sample->values);
}
