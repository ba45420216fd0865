/* What is on its way to the subscriber, as JSON that its queries can read. */
#include "diagnose/subscriber/subscriber_private.h"

#include "base/sql_text.h"
#include "base/text.h"
#include "model/change.h"
#include "pg/catalog.h"

enum {
    MAX_CHANGES = 50000,
    MAX_BYTES = 16 << 20,
    MAX_COPIED_ROWS = 10000
};

/* A rename writes the row of the table's type, and not that type's row in pg_depend. */
#define NAMES_IF_RENAMED                                                                           \
    "(SELECT (SELECT jsonb_object_agg(o.relname, o.oid <> c.oid AND age(oy.xmin) BETWEEN 0 AND "   \
    "age(y.xmin)) FROM pg_class o JOIN pg_type oy ON oy.oid = o.reltype WHERE o.relnamespace = "   \
    "c.relnamespace AND o.relkind IN ('r', 'p')) FROM pg_type y JOIN pg_depend d ON (d.classid, "  \
    "d.objid, d.refobjid) = ('pg_type'::regclass, y.oid, c.oid) WHERE y.oid = c.reltype AND NOT "  \
    "y.xmin = d.xmin)"

char *json_as_literal(const json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    if (!text)
        out_of_memory();
    char *literal = sql_literal(text);
    free(text);
    return literal;
}

char *sent_name(const json_t *table)
{
    return xformat("%s.%s", member_text(table, "schemaname"), member_text(table, "tablename"));
}

char *sent_identifier(const json_t *table)
{
    return sql_table(slice_of(member_text(table, "schemaname")),
                     slice_of(member_text(table, "tablename")));
}

char *sent_identifier_today(const json_t *table)
{
    const char *name = member_text(table, "today_name");
    return name ? sql_table(slice_of(member_text(table, "today_schema")), slice_of(name)) : NULL;
}

/* Takes ownership of the result, which may be NULL. */
static json_t *take_json(PGresult *result, Error *error)
{
    if (!result)
        return NULL;
    const char *text = cell_text(result, 0, 0);
    json_t *json = json_loads(text ? text : "[]", 0, NULL);
    PQclear(result);
    if (!json)
        error_set(error, ERROR_FAILED, "the publisher's text is not UTF-8");
    return json;
}

json_t *arrivals_published(Subscriber *self)
{
    StringList publications = {0};
    publications_parse(&publications, slice_of(self->options->publications), false);
    char *names = publications_as_array(&publications);
    bool may_send_generated = PQserverVersion(self->publisher->handle) >= 180000;
    PGresult *result = connection_query(
        self->publisher, self->error,
        "WITH listed AS MATERIALIZED (SELECT p.*, schemaname, tablename, to_jsonb(pt) AS more FROM "
        "pg_publication p JOIN pg_publication_tables pt USING (pubname) WHERE pubname = ANY (%s)), "
        "published AS (SELECT schemaname, tablename, (array_agg(more->'attnames'))[1] AS names, "
        "concat(CASE WHEN bool_or(pubinsert) THEN 'I' END, CASE WHEN bool_or(pubupdate) THEN 'U' "
        "END, CASE WHEN bool_or(pubdelete) THEN 'D' END) AS ops, CASE WHEN "
        "every(more->>'rowfilter' IS NOT NULL) THEN string_agg(more->>'rowfilter', ' OR ') END AS "
        "filter FROM listed GROUP BY 1, 2) SELECT jsonb_agg(t) FROM (SELECT schemaname, tablename, "
        "c.oid::bigint, schemaname AS today_schema, tablename AS today_name, ops, filter, "
        "relreplident = 'f' AS is_full, " NAMES_IF_RENAMED
        " AS names_if_renamed, a.* FROM published JOIN pg_namespace n ON nspname = schemaname JOIN "
        "pg_class c ON (relnamespace, relname) = (n.oid, tablename), LATERAL (SELECT "
        "coalesce(jsonb_agg(one ORDER BY attnum) FILTER (WHERE is_sent), '[]') AS columns, "
        "coalesce(jsonb_agg(one) FILTER (WHERE NOT is_sent AND attgenerated <> ''), '[]') AS "
        "generated FROM (SELECT attnum, attgenerated, coalesce(names ? attname, true) AND "
        "(attgenerated = '' OR %s) AS is_sent, jsonb_build_object('name', attname, 'type', "
        "format_type(atttypid, atttypmod), 'key', EXISTS (SELECT FROM pg_index WHERE indrelid = "
        "attrelid AND attnum = ANY (indkey[:indnkeyatts - 1]) AND CASE relreplident WHEN 'i' THEN "
        "indisreplident ELSE indisprimary END), 'expression', (SELECT pg_get_expr(adbin, adrelid) "
        "FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> '')) AS "
        "one FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) "
        "attributes) a) t",
        names, may_send_generated ? "true" : "false");
    free(names);
    string_list_free(&publications);
    return take_json(result, self->error);
}

json_t *arrivals_first_copy(Subscriber *self, const json_t *table)
{
    Buffer values = {0};
    const json_t *columns = json_object_get(table, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = member_text(json_array_get(columns, i), "name");
        char *identifier = sql_name(name);
        buffer_add(&values, i ? ", " : "");
        sql_add_literal(&values, slice_of(name));
        buffer_printf(&values, ", CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END", identifier,
                      identifier);
        free(identifier);
    }
    char *name = sent_identifier_today(table);
    const char *filter = member_text(table, "filter");
    PGresult *result = connection_query(
        self->publisher, self->error,
        "SELECT jsonb_agg(jsonb_build_object('n', 0, 'op', 'I', 'new', new)) FROM (SELECT "
        "jsonb_object(ARRAY[%s]::text[]) AS new FROM %s WHERE %s LIMIT %d) sample",
        buffer_string(&values), name, filter ? filter : "true", MAX_COPIED_ROWS);
    free(name);
    buffer_free(&values);
    return take_json(result, self->error);
}

/* The tables and their changes, in the same order. */
typedef struct Gathering {
    json_t *tables;
    json_t *changes;
    ARRAY(const Relation *) latest;
    size_t count;
    size_t bytes;
} Gathering;

static json_t *json_of_slice(Slice text)
{
    return utf8_valid(text) ? json_stringn(text.length ? text.data : "", text.length) : json_null();
}

static bool has_column(const json_t *columns, Slice name)
{
    for (size_t i = 0; i < json_array_size(columns); i++)
        if (slice_is(name, member_text(json_array_get(columns, i), "name")))
            return true;
    return false;
}

static void add_columns(json_t *table, const Relation *relation)
{
    json_t *columns = json_object_get(table, "columns");
    size_t known = json_array_size(columns);
    size_t added = 0;
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        if (has_column(columns, column->name) || !utf8_valid(column->name))
            continue;
        added++;
        json_array_append_new(columns,
                              json_pack("{so sI si sb}", "name", json_of_slice(column->name),
                                        "type_oid", (json_int_t)column->type_oid, "type_modifier",
                                        column->type_modifier, "key", column->key));
    }
    if (added && known + added > relation->column_count)
        json_object_set_new(table, "is_reshaped", json_true());
}

static size_t find_table(Gathering *gathering, const Relation *relation)
{
    size_t index = 0;
    while (index < gathering->latest.count &&
           !(slice_equal(gathering->latest.items[index]->name, relation->name) &&
             slice_equal(gathering->latest.items[index]->schema, relation->schema)))
        index++;
    if (index == gathering->latest.count) {
        ARRAY_PUSH(gathering->latest, NULL);
        json_array_append_new(gathering->changes, json_array());
        json_array_append_new(
            gathering->tables,
            json_pack("{so so sI ss sb s[] s[]}", "schemaname", json_of_slice(relation->schema),
                      "tablename", json_of_slice(relation->name), "oid", (json_int_t)relation->oid,
                      "ops", "", "is_full", relation->identity == IDENTITY_FULL, "columns",
                      "generated"));
    }
    if (gathering->latest.items[index] != relation)
        add_columns(json_array_get(gathering->tables, index), relation);
    gathering->latest.items[index] = relation;
    return index;
}

static void set_value(json_t *image, const Column *column, Value value)
{
    if (value_is_known(value))
        json_object_set_new(image, column->name.data,
                            value.state == VALUE_SENT ? json_of_slice(value.text) : json_null());
}

static json_t *json_of_change(const Event *event, const Relation *relation, StoreOffset offset,
                              const char *op)
{
    json_t *new = json_object();
    json_t *old = json_object();
    for (size_t i = 0; event->kind != EVENT_TRUNCATE && i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        if (event->after)
            set_value(new, column, event->after[i]);
        if (event->kind != EVENT_INSERT && column->key)
            set_value(old, column, change_key_value(event, i, SIDE_BEFORE));
        else if (event->before && !relation_has_key(relation))
            set_value(old, column, event->before[i]);
    }
    return json_pack("{sI ss so so}", "n", (json_int_t)offset, "op", op, "new", new, "old", old);
}

static void gather_for(Gathering *gathering, Cursor *cursor, const Relation *relation)
{
    const char op[] = {event_name(cursor->event.kind)[0], '\0'};
    size_t index = find_table(gathering, relation);
    json_t *table = json_array_get(gathering->tables, index);
    if (!strstr(member_text(table, "ops"), op))
        json_object_set_new(table, "ops", json_sprintf("%s%s", member_text(table, "ops"), op));
    if (gathering->count++ >= MAX_CHANGES || gathering->bytes >= MAX_BYTES)
        return;
    gathering->bytes += cursor->next - cursor->offset;
    json_array_append_new(json_array_get(gathering->changes, index),
                          json_of_change(cursor_event(cursor), relation, cursor->offset, op));
}

static void gather(Gathering *gathering, Cursor *cursor)
{
    if (event_is_row_change(cursor->event.kind))
        gather_for(gathering, cursor, cursor->event.relation);
    if (cursor->event.kind != EVENT_TRUNCATE)
        return;
    const Event *event = cursor_event(cursor);
    for (size_t i = 0; event->kind == EVENT_TRUNCATE && i < event->truncate.count; i++)
        gather_for(gathering, cursor, event->truncate.tables[i]);
}

json_t *arrivals_pending(Subscriber *self, Cursor *only, json_t **changes)
{
    Gathering gathering = {json_array(), json_array()};
    if (only) {
        gather(&gathering, only);
    } else {
        walk_rewind(&self->walk);
        while (walk_next_event(&self->walk))
            gather(&gathering, self->walk.cursor);
    }
    char *tables = json_as_literal(gathering.tables);
    PGresult *result = connection_query(
        self->publisher, self->error,
        "SELECT jsonb_agg(t || jsonb_build_object('today_schema', nspname, 'today_name', relname, "
        "'names_if_renamed', " NAMES_IF_RENAMED
        ", 'columns', (SELECT coalesce(jsonb_agg(e || jsonb_build_object('type', "
        "format_type((e->>'type_oid')::oid, (e->>'type_modifier')::int)) ORDER BY i), '[]') FROM "
        "jsonb_array_elements(t->'columns') WITH ORDINALITY columns (e, i))) ORDER BY place) FROM "
        "jsonb_array_elements(%s) WITH ORDINALITY tables (t, place) LEFT JOIN (pg_class c JOIN "
        "pg_namespace n ON n.oid = relnamespace) ON c.oid = (t->>'oid')::oid",
        tables);
    free(tables);
    free(gathering.latest.items);
    json_decref(gathering.tables);
    *changes = gathering.changes;
    return take_json(result, self->error);
}
