/* Row changes as statements on the replica. Only values that were sent are written. */
#include "ops/replica_private.h"

#include "model/change.h"

#include <errno.h>

enum {
    KEPT_STATEMENTS = 500
};

typedef struct Write {
    Replica *replica;
    const char *table;
    const Event *change;
    Buffer sql;
    ARRAY(Value) values;
    Arena arena;
    Error *error;
} Write;

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

void replica_forget_statements(Replica *replica)
{
    map_free(&replica->statements, finalize);
    replica->statements = (Map){0};
}

static void bind_number(Write *write, sqlite3_stmt *statement, int index, Slice digits)
{
    const char *text = arena_copy(&write->arena, digits).data;
    char *end = NULL;
    errno = 0;
    long long integer = strtoll(text, &end, 10);
    if (!*end && !errno)
        sqlite3_bind_int64(statement, index, integer);
    else
        sqlite3_bind_double(statement, index, strtod(text, NULL));
}

static void bind_value(Write *write, sqlite3_stmt *statement, int index, Value value)
{
    Slice hex;
    bool is_typed = value.is_json && write->replica->source->info.engine == ENGINE_SQLITE;
    if (value.state != VALUE_SENT)
        sqlite3_bind_null(statement, index);
    else if (is_typed && value_holds_hex(value, "hex", &hex))
        database_bind_blob(statement, index, arena_unhex(&write->arena, hex));
    else if (!is_typed || value.text.data[0] == '{' || value.text.data[0] == '[')
        database_bind_text(statement, index, value.text);
    else if (slice_is(value.text, "true") || slice_is(value.text, "false"))
        sqlite3_bind_int(statement, index, slice_is(value.text, "true"));
    else
        bind_number(write, statement, index, value.text);
}

/* Runs what has been built, and leaves `write` ready for another statement. */
static bool execute(Write *write)
{
    Replica *replica = write->replica;
    sqlite3_stmt *statement = map_get(&replica->statements, buffer_slice(&write->sql));
    if (!statement) {
        if (replica->statements.count >= KEPT_STATEMENTS)
            replica_forget_statements(replica);
        statement =
            database_prepare(replica->database, write->error, "%s", buffer_string(&write->sql));
        if (!statement)
            return false;
        map_put(&replica->statements, buffer_slice(&write->sql), statement);
    }
    for (size_t i = 0; i < write->values.count; i++)
        bind_value(write, statement, (int)i + 1, write->values.items[i]);
    write->sql.length = write->values.count = 0;
    return database_step(statement, write->error);
}

static void add_table(Write *write, const char *before)
{
    buffer_add(&write->sql, before);
    buffer_add_quoted(&write->sql, slice_of(write->table), '"');
}

static void add_column(Write *write, const char *before, size_t column, const char *after)
{
    buffer_add(&write->sql, before);
    buffer_add_quoted(&write->sql, write->change->relation->columns[column].name, '"');
    buffer_add(&write->sql, after);
}

/* An unchanged value is known where the old row carries it. */
static Value new_value(const Event *change, size_t column)
{
    Value value = change->after[column];
    return value.state == VALUE_UNCHANGED && change->before &&
                   value_is_known(change->before[column])
               ? change->before[column]
               : value;
}

static bool insert_row(Write *write)
{
    const Event *change = write->change;
    add_table(write, "REPLACE INTO ");
    for (size_t i = 0; i < change->relation->column_count; i++) {
        Value value = new_value(change, i);
        if (value_is_known(value)) {
            add_column(write, write->values.count ? ", " : " (", i, "");
            ARRAY_PUSH(write->values, value);
        } else if (change->kind == EVENT_UPDATE) {
            error_set(
                write->error, ERROR_FAILED,
                "the replica lacks a row of \"%s\", and its update does not carry column \"%s\"",
                write->table, change->relation->columns[i].name.data);
            error_hint(write->error, "The row is older than the replica. " RESNAPSHOT_HINT);
            return false;
        }
    }
    for (size_t i = 0; i < write->values.count; i++)
        buffer_add(&write->sql, i ? ", ?" : ") VALUES (?");
    buffer_add(&write->sql, write->values.count ? ")" : " DEFAULT VALUES");
    return execute(write);
}

/* One of the rows that look like the old one. Those with NULL where it is silent come first. */
static bool add_lookalike(Write *write)
{
    const Event *change = write->change;
    const Relation *relation = change->relation;
    size_t terms = 0;
    add_table(write, " WHERE _rowid_ = (SELECT _rowid_ FROM ");
    for (size_t i = 0; change->before && i < relation->column_count; i++)
        if (value_is_known(change->before[i])) {
            add_column(write, terms++ ? " AND " : " WHERE ", i, " IS ?");
            ARRAY_PUSH(write->values, change->before[i]);
        }
    for (size_t i = 0, orders = 0; terms && i < relation->column_count; i++)
        if (!value_is_known(change->before[i]) && !write->replica->last_table->lacks_columns)
            add_column(write, orders++ ? ", " : " ORDER BY ", i, " IS NOT NULL");
    buffer_add(&write->sql, " LIMIT 1)");
    if (terms && relation_find_column(relation, slice_of("_rowid_"), 0) == SIZE_MAX)
        return true;
    error_set(write->error, ERROR_FAILED,
              "the stream does not say which row of \"%s\" this %s is for", write->table,
              event_name(change->kind));
    error_hint(write->error,
               "Give the table a primary key or REPLICA IDENTITY FULL. " RESNAPSHOT_HINT);
    return false;
}

static bool add_condition(Write *write)
{
    const Event *change = write->change;
    const Relation *relation = change->relation;
    if (!change_has_key(change, SIDE_BEFORE) ||
        (relation->identity == IDENTITY_NOTHING && !change->before))
        return add_lookalike(write);
    for (size_t i = 0, terms = 0; i < relation->column_count; i++)
        if (relation->columns[i].key) {
            add_column(write, terms++ ? " AND " : " WHERE ", i, " = ?");
            ARRAY_PUSH(write->values, change_key_value(change, i, SIDE_BEFORE));
        }
    return true;
}

static bool update_row(Write *write)
{
    const Event *change = write->change;
    sqlite3 *database = write->replica->database;
    /* SQLite's own OR REPLACE logs no delete. PostgreSQL shares a key only while it is deferred,
     * and then both rows live on. */
    bool replaces = write->replica->source->info.engine == ENGINE_SQLITE;
    add_table(write, replaces ? "UPDATE OR REPLACE " : "UPDATE ");
    for (size_t i = 0; change->after && i < change->relation->column_count; i++)
        if (value_is_known(change->after[i])) {
            add_column(write, write->values.count ? ", " : " SET ", i, " = ?");
            ARRAY_PUSH(write->values, change->after[i]);
        }
    if (!write->values.count)
        return true;
    if (!add_condition(write))
        return false;
    if (execute(write))
        return sqlite3_changes(database) > 0 || insert_row(write);
    if (sqlite3_extended_errcode(database) == SQLITE_CONSTRAINT_UNIQUE) {
        error_set(write->error, ERROR_FAILED, "an update gives a row of \"%s\" the key of another",
                  write->table);
        error_hint(write->error, "A deferrable key allows that on the source. " RESNAPSHOT_HINT);
    }
    return false;
}

static bool delete_row(Write *write)
{
    add_table(write, "DELETE FROM ");
    return add_condition(write) && execute(write);
}

static bool truncate_tables(Replica *replica, const Event *event, Error *error)
{
    for (size_t i = 0; i < event->truncate.count; i++) {
        const ReplicaTable *table =
            replica_fit_table(replica, event->truncate.tables[i], NULL, error);
        if (error->message ||
            (table && !database_run(replica->database, error, "DELETE FROM \"%w\"", table->name)))
            return false;
    }
    return true;
}

bool replica_apply(Replica *replica, const Event *event, Error *error)
{
    if (event->kind == EVENT_TRUNCATE)
        return truncate_tables(replica, event, error);
    const ReplicaTable *table = replica_fit_table(replica, event->relation, event, error);
    if (!table)
        return false;
    Write write = {replica, table->name, event, .error = error};
    bool written = event->kind == EVENT_DELETE   ? delete_row(&write)
                   : event->kind == EVENT_UPDATE ? update_row(&write)
                   : event->after
                       ? insert_row(&write)
                       : FAIL(error, "an insert into \"%s\" carries no row", table->name);
    buffer_free(&write.sql);
    free(write.values.items);
    arena_free(&write.arena);
    return written;
}
