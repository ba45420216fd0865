#include "export/sql_guard.h"

#include "base/sql_text.h"
#include "base/text.h"

struct SqlGuard {
    Keeper keeper;
    Guard *guard; /* NULL for SQLite */
    Observer *observer;
    Buffer sql; /* not handed over yet */
    uint64_t doubts;
    Map announced; /* each table's OID and column number */
};

/* True the first time. Number 0 stands for the table. */
static bool announce(SqlGuard *self, const TableDefinition *table, uint32_t number)
{
    const uint32_t parts[] = {table->oid, number};
    Slice key = {(const char *)parts, sizeof parts};
    if (map_get(&self->announced, key))
        return false;
    map_put(&self->announced, key, self);
    return true;
}

/* The target is the only witness of what the table was, so the script asks it. */
static void add_premise(SqlGuard *self, const char *table, const char *failure, const char *message)
{
    char *name = sql_literal(table);
    char *text = sql_literal(message);
    char *body =
        xformat("BEGIN IF to_regclass(%s) IS NOT NULL THEN IF %s THEN RAISE 'table %% %%', "
                "%s, %s; END IF; END IF; END",
                name, failure, name, text);
    buffer_add(&self->sql, "DO ");
    sql_add_literal(&self->sql, slice_of(body));
    buffer_add(&self->sql, ";\n");
    free(body);
    free(text);
    free(name);
}

static void require_empty(SqlGuard *self, const TableDefinition *now)
{
    char *name = sql_table(now->schema, now->name);
    char *failure = xformat("EXISTS (SELECT FROM %s)", name);
    add_premise(self, name, failure, "is new on the source, and has rows here");
    free(failure);
    free(name);
}

/* Then the column was not renamed from another, and has not changed its type or its place. */
static void require_no_other_columns(SqlGuard *self, const TableDefinition *now)
{
    char *name = sql_table(now->schema, now->name);
    char *literal = sql_literal(name);
    Buffer names = {0};
    Buffer types = {0};
    for (size_t i = 0; i < now->column_count; i++) {
        const ColumnDefinition *column = &now->columns[i];
        if (column->is_dropped)
            continue;
        buffer_add(&names, names.length ? ", " : "");
        sql_add_literal(&names, column->column.name);
        buffer_add(&types, types.length ? ", " : "");
        sql_add_literal(&types, column->declared_type);
    }
    char *failure = xformat(
        "(SELECT array_agg(attname::text ORDER BY attnum) <> ARRAY[%s] OR array_agg(atttypid ORDER "
        "BY attnum) <> ARRAY[%s]::regtype[]::oid[] FROM pg_attribute WHERE attrelid = %s::regclass "
        "AND attnum > 0 AND NOT attisdropped)",
        buffer_string(&names), buffer_string(&types), literal);
    add_premise(self, name, failure, "has other columns here than on the source");
    free(failure);
    buffer_free(&names);
    buffer_free(&types);
    free(literal);
    free(name);
}

/* The first rows that the stream shows may already have a type that the target lacks. */
static void require_type(SqlGuard *self, const TableDefinition *now, const ColumnDefinition *column)
{
    char *name = sql_table(now->schema, now->name);
    Buffer failure = {0};
    buffer_add(&failure, "EXISTS (SELECT FROM pg_attribute WHERE attrelid = ");
    sql_add_literal(&failure, slice_of(name));
    buffer_add(&failure, "::regclass AND attname = ");
    sql_add_literal(&failure, column->column.name);
    buffer_add(&failure, " AND (atttypid, atttypmod) IS DISTINCT FROM (to_regtype(");
    sql_add_literal(&failure, column->declared_type);
    buffer_printf(&failure, ")::oid, %d))", column->column.type_modifier);
    char *message = xformat("has its column \"%s\" altered to %s on the source, and not here",
                            column->column.name.data, column->declared_type.data);
    add_premise(self, name, buffer_string(&failure), message);
    free(message);
    buffer_free(&failure);
    free(name);
}

static void require_types(SqlGuard *self, const GuardedTable *table)
{
    for (size_t i = 0; i < table->baseline->column_count; i++) {
        const ColumnDefinition *old = &table->baseline->columns[i];
        const ColumnDefinition *live = definition_column_numbered(table->now, old->number);
        if (live && (old->was_touched_unseen || old->is_new))
            require_type(self, table->now, live);
    }
}

static bool fit(Keeper *keeper, GuardedTable *table, Error *error)
{
    SqlGuard *self = CONTAINER_OF(keeper, SqlGuard, keeper);
    const TableDefinition *baseline = table->baseline;
    table->kept = self;
    bool is_first = announce(self, baseline, 0);
    if (is_first && table->is_born)
        require_empty(self, table->now);
    else if (is_first)
        require_types(self, table);
    size_t start = self->sql.length;
    for (size_t i = 0; i < baseline->column_count; i++) {
        const ColumnDefinition *column = &baseline->columns[i];
        if (!column->is_new || !announce(self, baseline, column->number))
            continue;
        /* A partition gets the column through its root, and refuses it by itself. */
        buffer_add(&self->sql, "ALTER TABLE ");
        sql_add_table(&self->sql, table->now->root_schema, table->now->root_name);
        buffer_add(&self->sql, " ADD COLUMN IF NOT EXISTS ");
        sql_add_name(&self->sql, column->column.name);
        buffer_add_char(&self->sql, ' ');
        text_add_visible(&self->sql, column->declared_type);
        buffer_add(&self->sql, ";\n");
    }
    if (self->sql.length > start && table->is_assumed)
        require_no_other_columns(self, table->now);
    return true;
}

static void add_doubt(SqlGuard *self, const char *table, const char *reason)
{
    char *text = xformat("table \"%s\" %s", table, reason);
    buffer_add(&self->sql, "-- NOT REPLAYED: ");
    text_add_visible(&self->sql, slice_of(text));
    buffer_add_char(&self->sql, '\n');
    observer_notice(self->observer, "not replayed: %s", text);
    self->doubts++;
    free(text);
}

static bool meet_doubt(Keeper *keeper, const GuardedTable *table, Error *error)
{
    char *name = definition_name(table->baseline);
    add_doubt(CONTAINER_OF(keeper, SqlGuard, keeper), name, table->doubt.reason);
    free(name);
    return true;
}

static bool start_guard(SqlGuard *self, Source *source, const Filter *filter, Error *error)
{
    self->guard = guard_create(source, &self->keeper, filter, self->observer, error);
    if (!self->guard)
        return false;
    bool starts_now = source->options.snapshot || source->options.temporary;
    bool has_tables =
        starts_now ? guard_adopt_all(self->guard, error) : guard_assume_all(self->guard, error);
    return has_tables && guard_start(self->guard, error);
}

static bool check_triggers(SqlGuard *self, Source *source, const Filter *filter, Error *error)
{
    if (!source->ops->check_logging)
        return true;
    Logging logging = {.schema_version = -1};
    bool checked = source->ops->check_logging(source, &logging, error);
    for (size_t i = 0; i < logging.tables.count; i++) {
        const LoggedTable *table = &logging.tables.items[i];
        if (table->fault.length && filter_admits_table(filter, slice_of(""), table->name))
            add_doubt(self, table->name.data, table->fault.data);
    }
    logging_free(&logging);
    return checked;
}

SqlGuard *sql_guard_create(Source *source, const Filter *filter, Observer *observer, Error *error)
{
    SqlGuard *self = xcalloc(1, sizeof *self);
    *self =
        (SqlGuard){{fit, meet_doubt, .wants_all = true, .knows_all = true}, .observer = observer};
    bool started = source->ops->survey ? start_guard(self, source, filter, error)
                                       : check_triggers(self, source, filter, error);
    if (started)
        return self;
    sql_guard_free(self);
    return NULL;
}

void sql_guard_free(SqlGuard *self)
{
    if (!self)
        return;
    guard_free(self->guard);
    buffer_free(&self->sql);
    map_free(&self->announced, NULL);
    free(self);
}

static void hand_over(SqlGuard *self, Exporter *exporter)
{
    if (self->sql.length)
        export_sql_start(exporter);
    buffer_add_slice(&exporter->out, buffer_slice(&self->sql));
    exporter->checks_schema = self->guard != NULL;
    exporter->unreplayable += self->doubts;
    self->sql.length = self->doubts = 0;
}

bool sql_guard_enter(SqlGuard *self, const Transaction *transaction, RelationSet *relations,
                     Exporter *exporter, Error *error)
{
    bool entered = !self->guard || guard_enter(self->guard, transaction, relations, error);
    hand_over(self, exporter);
    return entered;
}

bool sql_guard_check(SqlGuard *self, const Event *event, Exporter *exporter, Error *error)
{
    Route route = {0};
    if (!self->guard || !event_is_row_change(event->kind))
        return true;
    if (!guard_route(self->guard, event->relation, event->kind, &route, error))
        return false;
    if (route.relation && !guard_check_values(self->guard, &route, event, error))
        return false;
    /* test_decoding does not say which key an update kept. */
    bool keeps_unnamed_key = route.relation && event->kind == EVENT_UPDATE && !event->before &&
                             !event->relation->message.length;
    exporter->doubts_key = keeps_unnamed_key && route.relation->identity == IDENTITY_NOTHING;
    bool may_be_padded = route.relation && guard_strip_padding(&route, event);
    exporter->must_find_row =
        may_be_padded || (keeps_unnamed_key && route.table->baseline->is_touched);
    hand_over(self, exporter);
    return true;
}

bool sql_guard_pass(SqlGuard *self, Position read_upto, bool is_end, Exporter *exporter,
                    Error *error)
{
    bool passed = true;
    if (self->guard && is_end)
        passed = guard_finish(self->guard, &read_upto, error);
    else if (self->guard)
        passed = guard_pass(self->guard, read_upto, error);
    hand_over(self, exporter);
    return passed;
}
