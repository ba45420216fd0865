/* Statements that give the subscriber a column, or another type for one, and leave its rows as the
 * publisher has them. */
#include "diagnose/subscriber/sample.h"

#include "base/sql_text.h"

/* It owns its parts, apart from `type`. */
typedef struct ColumnWork {
    Sample sample;
    const char *type;
    char *identifier;
    StringList present; /* the subscriber's columns, */
    StringList alike;   /* those of them that have the stream's name and type, */
    StringList spare;   /* and those of this column's type that are not sent */
    bool is_right;      /* false once the rows cannot be made right */
} ColumnWork;

static bool list_local(ColumnWork *work, const char *condition, StringList *names)
{
    Sample *sample = &work->sample;
    char *sent = json_as_literal(json_object_get(sample->table, "columns"));
    char *relation = sql_literal(sample->local);
    char *type = sql_literal(work->type);
    char *sql = xformat(
        "SELECT attname FROM (SELECT attname, attnum, attgenerated, format_type(atttypid, "
        "atttypmod) AS own_type, %s::text AS wanted_type FROM pg_attribute WHERE attrelid = "
        "%s::regclass AND attnum > 0 AND NOT attisdropped) own LEFT JOIN jsonb_to_recordset(%s) "
        "sent (name name, type text) ON name = attname WHERE %s ORDER BY attnum",
        type, relation, sent, condition);
    bool listed =
        connection_list(sample->subscriber->connection, names, sample->subscriber->error, sql);
    free(sql);
    free(type);
    free(relation);
    free(sent);
    return listed;
}

static bool work_start(ColumnWork *work, Subscriber *subscriber, const json_t *table,
                       const char *column, const char *type)
{
    *work = (ColumnWork){.type = type, .identifier = sql_name(column), .is_right = true};
    return sample_start(&work->sample, subscriber, table, column) &&
           list_local(work, "true", &work->present) &&
           list_local(work, "type = own_type", &work->alike) &&
           list_local(work, "name IS NULL AND own_type = wanted_type AND attgenerated = ''",
                      &work->spare);
}

static void work_finish(ColumnWork *work, bool is_done, Remedy *remedy)
{
    if (!is_done || !work->is_right)
        remedy_free(remedy);
    sample_free(&work->sample);
    free(work->identifier);
    string_list_free(&work->present);
    string_list_free(&work->alike);
    string_list_free(&work->spare);
}

static void add_rename(ColumnWork *work, const char *from, Remedy *remedy, StringList *renamed)
{
    const Sample *sample = &work->sample;
    char *name = sql_name(from);
    remedy_add(remedy, sample->table_name,
               xformat("ALTER TABLE %s RENAME %s TO %s;", sample->local, name, work->identifier));
    string_list_add(renamed, xformat("%s.%s", sample->table_name, from));
    free(name);
}

static void add_column(ColumnWork *work, const char *fill, Remedy *remedy)
{
    const Sample *sample = &work->sample;
    if (!fill) {
        remedy_add(
            remedy, sample->table_name,
            xformat("ALTER TABLE %s ADD %s %s;", sample->local, work->identifier, work->type));
        return;
    }
    char *literal = sql_literal(fill);
    remedy_add(remedy, sample->table_name,
               xformat("ALTER TABLE %s ADD %s %s DEFAULT %s;", sample->local, work->identifier,
                       work->type, literal));
    remedy_add(remedy, sample->table_name,
               xformat("ALTER TABLE %s ALTER %s DROP DEFAULT;", sample->local, work->identifier));
    free(literal);
}

/* A spare column that has the publisher's values is this one under another name. So is one that
 * has its name of today, because the subscriber was migrated early. */
static bool find_other_name(ColumnWork *work, const SentColumn *column, const char **other)
{
    if (string_list_has(&work->spare, column->today)) {
        *other = column->today;
        return true;
    }
    for (size_t i = 0; !*other && work->sample.values.count && i < work->spare.count; i++) {
        char *name = sql_name(work->spare.items[i]);
        Likeness likeness = LIKENESS_DIFFERS;
        bool compared = sample_compare(&work->sample, name, &likeness);
        free(name);
        if (!compared)
            return false;
        if (likeness == LIKENESS_SAME)
            *other = work->spare.items[i];
    }
    return true;
}

/* Makes the older rows right in a column that the subscriber has, read as `expression`. */
static bool align_values(ColumnWork *work, const SentColumn *column, const char *expression,
                         Remedy *remedy)
{
    Likeness likeness = LIKENESS_SAME;
    if (!sample_fetch(&work->sample, column, false) ||
        !sample_compare(&work->sample, expression, &likeness))
        return false;
    if (likeness == LIKENESS_DIFFERS)
        work->is_right &= sample_add_updates(&work->sample, column, remedy);
    return true;
}

/* The same migration may have given another column's name to other values. */
static bool align_touched(ColumnWork *work, Remedy *remedy)
{
    const Sample *sample = &work->sample;
    for (size_t i = 0; i < sample->columns.count; i++) {
        SentColumn *column = &sample->columns.items[i];
        if (!column->is_touched || !column->today || column->is_key ||
            !string_list_has(&work->present, column->name))
            continue;
        column->has_its_type &= string_list_has(&work->alike, column->name);
        char *name = sql_name(column->name);
        bool aligned = align_values(work, column, name, remedy);
        free(name);
        if (!aligned)
            return false;
    }
    return true;
}

static bool remedy_missing(ColumnWork *work, const SentColumn *column, Remedy *remedy,
                           StringList *renamed)
{
    if (!column->today) {
        add_column(work, NULL, remedy);
        return true;
    }
    const char *other = NULL;
    if (!sample_fetch(&work->sample, column, true) || !find_other_name(work, column, &other))
        return false;
    if (other) {
        add_rename(work, other, remedy, renamed);
    } else {
        add_column(work, column->fill, remedy);
        work->is_right = sample_add_updates(&work->sample, column, remedy) &&
                         (column->has_its_type || !column->fill);
    }
    return align_touched(work, remedy);
}

bool columns_remedy_missing(Subscriber *self, const json_t *table, const char *name,
                            const char *type, Remedy *remedy, StringList *renamed)
{
    ColumnWork work;
    bool done = work_start(&work, self, table, name, type);
    const SentColumn *column = sample_column(&work.sample, name);
    if (done && column)
        done = remedy_missing(&work, column, remedy, renamed);
    else if (done && !member_text(table, "today_name"))
        add_column(&work, NULL, remedy);
    work_finish(&work, done, remedy);
    return done;
}

static bool list_labels(ColumnWork *work, Connection *connection, StringList *labels)
{
    char *type = sql_literal(work->type);
    char *sql = xformat("SELECT enumlabel FROM pg_enum WHERE enumtypid = to_regtype(rtrim(%s, "
                        "'[]')) ORDER BY enumsortorder",
                        type);
    bool listed = connection_list(connection, labels, work->sample.subscriber->error, sql);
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
        remedy_add(remedy, work->sample.table_name,
                   xformat("ALTER TYPE %.*s ADD VALUE %s %s %s;", length, work->type, label,
                           i ? "AFTER" : "BEFORE", neighbour));
        free(neighbour);
        free(label);
    }
}

/* The publisher may have changed the values with USING. */
static bool retype(ColumnWork *work, const SentColumn *column, Remedy *remedy)
{
    const Sample *sample = &work->sample;
    char *cast = xformat("%s::%s", work->identifier, work->type);
    remedy_add(remedy, sample->table_name,
               xformat("ALTER TABLE %s ALTER %s TYPE %s USING %s;", sample->local, work->identifier,
                       work->type, cast));
    bool done = !column->today || align_values(work, column, cast, remedy);
    free(cast);
    return done;
}

bool columns_remedy_type(Subscriber *self, const json_t *table, const char *name, const char *type,
                         Remedy *remedy)
{
    ColumnWork work;
    StringList sent = {0};
    StringList local = {0};
    bool done = work_start(&work, self, table, name, type) &&
                list_labels(&work, self->publisher, &sent) &&
                list_labels(&work, self->connection, &local);
    const SentColumn *column = sample_column(&work.sample, name);
    if (done && local.count)
        add_labels(&work, &sent, &local, remedy);
    else if (done && column)
        done = retype(&work, column, remedy);
    string_list_free(&sent);
    string_list_free(&local);
    work_finish(&work, done, remedy);
    return done;
}
