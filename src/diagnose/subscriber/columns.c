/* Statements that give the subscriber a column, or another type for one. DDL sends no rows, so the
 * rows that are older than the pending changes are looked up on the publisher. */
#include "diagnose/subscriber/subscriber_private.h"

#include "base/sql_text.h"

enum {
    MAX_UPDATED_ROWS = 1000,
    COMPARED_ROWS = 200
};

/* It owns its strings. */
typedef struct ColumnWork {
    Subscriber *subscriber;
    const json_t *table;
    const char *type;
    char *table_name;
    char *local; /* these two are identifiers */
    char *column;
    char *column_literal;
    StringList conditions; /* each finds one of the publisher's older rows, if there is a key */
    StringList values;     /* its value, in SQL */
    bool has_key;
} ColumnWork;

static ColumnWork work_start(Subscriber *subscriber, const json_t *table, const char *column,
                             const char *type)
{
    return (ColumnWork){
        subscriber,         table, type, sent_name(table), sent_identifier(table), sql_name(column),
        sql_literal(column)};
}

static void work_free(ColumnWork *work)
{
    free(work->table_name);
    free(work->local);
    free(work->column);
    free(work->column_literal);
    string_list_free(&work->conditions);
    string_list_free(&work->values);
}

static char *literal_or_null(const char *text)
{
    return text ? sql_literal(text) : xstrdup("NULL");
}

static void take_sample(ColumnWork *work, const PGresult *result)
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
        string_list_add(&work->conditions, buffer_take(&condition));
        string_list_add(&work->values, literal_or_null(cell_text(result, row, 0)));
    }
}

/* The older rows whose value is not `usual`, which is in SQL; all of them if that is NULL. */
static bool fetch_sample(ColumnWork *work, const char *usual)
{
    Subscriber *subscriber = work->subscriber;
    if (string_list_has(&subscriber->state.unready, work->table_name))
        return true;
    Buffer sql = {0};
    buffer_printf(&sql, "SET LOCAL statement_timeout = '3s'; SELECT %s", work->column);
    const json_t *columns = json_object_get(work->table, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        char *name = sql_name(member_text(column, "name"));
        if (json_is_true(json_object_get(column, "key")) && strcmp(name, work->column) != 0) {
            buffer_printf(&sql, ", %s", name);
            work->has_key = true;
        }
        free(name);
    }
    char *source = sent_identifier_today(work->table);
    buffer_printf(&sql, " FROM %s WHERE true", source);
    free(source);
    if (subscriber->has_transaction)
        buffer_printf(&sql, " AND age(xmin) NOT BETWEEN 0 AND age('%u'::xid)",
                      (Xid)subscriber->walk.transaction.xid);
    if (usual)
        buffer_printf(&sql,
                      " AND CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END IS DISTINCT FROM %s",
                      work->column, work->column, usual);
    PGresult *result = connection_query(subscriber->publisher, subscriber->error, "%s LIMIT %d",
                                        buffer_string(&sql), MAX_UPDATED_ROWS + 1);
    buffer_free(&sql);
    if (!result)
        return false;
    take_sample(work, result);
    PQclear(result);
    return true;
}

/* Whether the subscriber has the sample's values in `expression`, as far as it has those rows. */
static bool compare_sample(ColumnWork *work, const char *expression, bool *is_same, bool *is_proved)
{
    size_t count = MIN(work->values.count, (size_t)COMPARED_ROWS);
    Buffer rows = {0};
    Buffer same = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&rows, " OR %s", work->conditions.items[i]);
        buffer_printf(
            &same,
            " OR (%s AND CASE WHEN num_nulls(%s) = 0 THEN concat(%s) END IS NOT DISTINCT FROM %s)",
            work->conditions.items[i], expression, expression, work->values.items[i]);
    }
    PGresult *result = connection_query(work->subscriber->connection, work->subscriber->error,
                                        "SET LOCAL statement_timeout = '3s'; SELECT count(*), "
                                        "count(*) FILTER (WHERE false%s) FROM %s WHERE false%s",
                                        buffer_string(&same), work->local, buffer_string(&rows));
    buffer_free(&rows);
    buffer_free(&same);
    if (!result)
        return false;
    uint64_t matches = cell_number(result, 0, 1);
    *is_same = work->has_key ? matches == cell_number(result, 0, 0) : matches >= count;
    *is_proved = *is_same && matches > 0;
    PQclear(result);
    return true;
}

/* False if the sample is not all of the rows, or does not say which they are. */
static bool add_updates(ColumnWork *work, Remedy *remedy)
{
    if (!work->values.count)
        return true;
    if (!work->has_key || work->values.count > MAX_UPDATED_ROWS)
        return false;
    remedy_add(remedy, work->table_name, xstrdup(AS_THE_WORKER));
    for (size_t i = 0; i < work->values.count; i++)
        remedy_add(remedy, work->table_name,
                   xformat("UPDATE %s SET %s = %s WHERE %s;", work->local, work->column,
                           work->values.items[i], work->conditions.items[i]));
    return true;
}

/* The columns of this type that are not sent, on either server. */
static bool list_unsent(ColumnWork *work, Connection *connection, const char *table,
                        StringList *names)
{
    char *sent = json_as_literal(json_object_get(work->table, "columns"));
    char *relation = sql_literal(table);
    char *type = sql_literal(work->type);
    char *sql = xformat(
        "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT "
        "attisdropped AND attgenerated = '' AND format_type(atttypid, atttypmod) = %s AND attname "
        "NOT IN (SELECT e->>'name' FROM jsonb_array_elements(%s) e) ORDER BY attnum",
        relation, type, sent);
    bool listed = connection_list(connection, names, work->subscriber->error, sql);
    free(sql);
    free(type);
    free(relation);
    free(sent);
    return listed;
}

static void add_rename(ColumnWork *work, const char *from, Remedy *remedy, StringList *renamed)
{
    char *name = sql_name(from);
    remedy_add(remedy, work->table_name,
               xformat("ALTER TABLE %s RENAME %s TO %s;", work->local, name, work->column));
    string_list_add(renamed, xformat("%s.%s", work->table_name, from));
    free(name);
}

static void add_column(ColumnWork *work, const char *fill, Remedy *remedy)
{
    if (strcmp(fill, "NULL") == 0) {
        remedy_add(remedy, work->table_name,
                   xformat("ALTER TABLE %s ADD %s %s;", work->local, work->column, work->type));
        return;
    }
    remedy_add(remedy, work->table_name,
               xformat("ALTER TABLE %s ADD %s %s DEFAULT %s;", work->local, work->column,
                       work->type, fill));
    remedy_add(remedy, work->table_name,
               xformat("ALTER TABLE %s ALTER %s DROP DEFAULT;", work->local, work->column));
}

/* A local column that has the publisher's values is this one under its former name. */
static bool remedy_live(ColumnWork *work, const char *fill, const StringList *spare, Remedy *remedy,
                        StringList *renamed)
{
    if (!fetch_sample(work, fill))
        return false;
    for (size_t i = 0; work->values.count && i < spare->count; i++) {
        char *name = sql_name(spare->items[i]);
        bool is_same = false;
        bool is_proved = false;
        bool compared = compare_sample(work, name, &is_same, &is_proved);
        free(name);
        if (is_proved)
            add_rename(work, spare->items[i], remedy, renamed);
        if (!compared || is_proved)
            return compared;
    }
    add_column(work, fill, remedy);
    if (!add_updates(work, remedy))
        remedy_free(remedy);
    return true;
}

/* The publisher has renamed or dropped it since. If the subscriber has run that rename early, a
 * second column would take values that belong in the first. */
static bool remedy_gone(ColumnWork *work, bool has_drops, const StringList *spare, Remedy *remedy,
                        StringList *renamed)
{
    char *source = sent_identifier_today(work->table);
    StringList later = {0};
    bool listed = !source || list_unsent(work, work->subscriber->publisher, source, &later);
    size_t count = 0;
    const char *early = NULL;
    for (size_t i = 0; i < later.count; i++)
        if (string_list_has(spare, later.items[i])) {
            early = later.items[i];
            count++;
        }
    if (listed && count == 0)
        add_column(work, "NULL", remedy);
    else if (count == 1 && later.count == 1 && !has_drops)
        add_rename(work, early, remedy, renamed);
    string_list_free(&later);
    free(source);
    return listed;
}

bool columns_remedy_missing(Subscriber *self, const json_t *table, const char *column,
                            const char *type, Remedy *remedy, StringList *renamed)
{
    if (json_object_get(table, "is_reshaped"))
        return true;
    ColumnWork work = work_start(self, table, column, type);
    json_int_t oid = json_integer_value(json_object_get(table, "oid"));
    PGresult *result =
        connection_query(self->publisher, self->error,
                         "SELECT bool_or(attname = %s), min(array_to_string(attmissingval, '')) "
                         "FILTER (WHERE attname = %s AND atthasmissing), bool_or(attisdropped) "
                         "FROM pg_attribute WHERE attrelid = %lld",
                         work.column_literal, work.column_literal, (long long)oid);
    StringList spare = {0};
    bool done = result && list_unsent(&work, self->connection, work.local, &spare);
    if (done && cell_is_true(result, 0, 0)) {
        char *fill = literal_or_null(cell_text(result, 0, 1));
        done = remedy_live(&work, fill, &spare, remedy, renamed);
        free(fill);
    } else if (done) {
        done = remedy_gone(&work, cell_is_true(result, 0, 2), &spare, remedy, renamed);
    }
    string_list_free(&spare);
    PQclear(result);
    work_free(&work);
    return done;
}

static bool list_labels(ColumnWork *work, Connection *connection, StringList *labels)
{
    char *type = sql_literal(work->type);
    char *sql = xformat("SELECT enumlabel FROM pg_enum WHERE enumtypid = to_regtype(rtrim(%s, "
                        "'[]')) ORDER BY enumsortorder",
                        type);
    bool listed = connection_list(connection, labels, work->subscriber->error, sql);
    free(sql);
    free(type);
    return listed;
}

/* No label can be dropped, so one that only the subscriber has may have been renamed. */
static void add_labels(ColumnWork *work, const StringList *sent, const StringList *local,
                       Remedy *remedy)
{
    size_t kept = 0;
    for (size_t i = 0; i < local->count; i++)
        kept += string_list_has(sent, local->items[i]);
    if (kept < local->count)
        return;
    int length = (int)strcspn(work->type, "[");
    for (size_t i = 0; i < sent->count; i++) {
        if (string_list_has(local, sent->items[i]))
            continue;
        char *label = sql_literal(sent->items[i]);
        char *neighbour = sql_literal(i ? sent->items[i - 1] : local->items[0]);
        remedy_add(remedy, work->table_name,
                   xformat("ALTER TYPE %.*s ADD VALUE %s %s %s;", length, work->type, label,
                           i ? "AFTER" : "BEFORE", neighbour));
        free(neighbour);
        free(label);
    }
}

/* The publisher may have changed the values with USING. */
static bool retype(ColumnWork *work, Remedy *remedy)
{
    char *cast = xformat("%s::%s", work->column, work->type);
    bool is_same = true;
    bool is_proved = false;
    bool compared = fetch_sample(work, NULL) && compare_sample(work, cast, &is_same, &is_proved);
    if (compared)
        remedy_add(remedy, work->table_name,
                   xformat("ALTER TABLE %s ALTER %s TYPE %s USING %s;", work->local, work->column,
                           work->type, cast));
    if (!is_same && !add_updates(work, remedy))
        remedy_free(remedy);
    free(cast);
    return compared;
}

bool columns_remedy_type(Subscriber *self, const json_t *table, const char *column,
                         const char *type, Remedy *remedy)
{
    ColumnWork work = work_start(self, table, column, type);
    StringList sent = {0};
    StringList local = {0};
    bool done =
        list_labels(&work, self->publisher, &sent) && list_labels(&work, self->connection, &local);
    if (done && local.count)
        add_labels(&work, &sent, &local, remedy);
    else if (done && member_text(table, "today_name"))
        done = retype(&work, remedy);
    string_list_free(&sent);
    string_list_free(&local);
    work_free(&work);
    return done;
}
