/* Row changes as statements on the replica. Only values that were sent are written. */
#include "replica/replica_private.h"

#include "model/change.h"

#include <errno.h>

enum {
    KEPT_STATEMENTS = 500
};

typedef struct Write {
    Replica *replica;
    ReplicaTable *table;
    const Event *change;
    RowRules *rules;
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

/* Binds what has been built, and leaves `write` ready for another statement. */
static sqlite3_stmt *prepare(Write *write)
{
    Replica *replica = write->replica;
    sqlite3_stmt *statement = map_get(&replica->statements, buffer_slice(&write->sql));
    if (!statement) {
        if (replica->statements.count >= KEPT_STATEMENTS)
            replica_forget_statements(replica);
        statement =
            database_prepare(replica->database, write->error, "%s", buffer_string(&write->sql));
        if (!statement)
            return NULL;
        map_put(&replica->statements, buffer_slice(&write->sql), statement);
    }
    for (size_t i = 0; i < write->values.count; i++)
        bind_value(write, statement, (int)i + 1, write->values.items[i]);
    write->sql.length = write->values.count = 0;
    return statement;
}

static bool execute(Write *write)
{
    sqlite3_stmt *statement = prepare(write);
    return statement && database_step(statement, write->error);
}

static bool execute_on(Write *write, const char *rowid_name, int64_t rowid)
{
    int index = (int)write->values.count + 1;
    buffer_printf(&write->sql, " WHERE %s = ?", rowid_name);
    sqlite3_stmt *statement = prepare(write);
    if (statement)
        sqlite3_bind_int64(statement, index, rowid);
    return statement && database_step(statement, write->error);
}

static void add_table(Write *write, const char *before)
{
    buffer_add(&write->sql, before);
    buffer_add_quoted(&write->sql, slice_of(write->table->name), '"');
}

static void add_column(Write *write, const char *before, size_t column, const char *after)
{
    buffer_add(&write->sql, before);
    buffer_add_quoted(&write->sql, write->change->relation->columns[column].name, '"');
    buffer_add(&write->sql, after);
}

static void add_parameters(Write *write, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_add(&write->sql, i ? ", ?" : "(?");
    buffer_add_char(&write->sql, ')');
}

static bool is_kept(const Write *write, size_t column)
{
    return write->change->relation->columns[column].generated != GENERATED_VIRTUAL;
}

static bool refuse(const Write *write)
{
    return replica_refuse_table(write->replica, write->table->name, write->error);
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

static bool insert_row(Write *write, const char *command)
{
    const Event *change = write->change;
    add_table(write, command);
    for (size_t i = 0; i < change->relation->column_count; i++) {
        Value value = new_value(change, i);
        if (!is_kept(write, i))
            continue;
        if (value_is_known(value)) {
            add_column(write, write->values.count ? ", " : " (", i, "");
            ARRAY_PUSH(write->values, value);
        } else if (change->kind == EVENT_UPDATE || value.state == VALUE_UNCHANGED) {
            error_set(
                write->error, ERROR_FAILED,
                "the replica lacks a row of \"%s\", and its update does not carry column \"%s\"",
                write->table->name, change->relation->columns[i].name.data);
            return refuse(write);
        }
    }
    buffer_add(&write->sql, write->values.count ? ") VALUES " : " DEFAULT VALUES");
    if (write->values.count)
        add_parameters(write, write->values.count);
    return execute(write);
}

/* Under the full identity the key is only today's: it may be deferred, or younger than the row. */
static bool has_unique_key(const Write *write)
{
    return write->rules->upserts && write->change->relation->identity != IDENTITY_FULL;
}

/* What is known of the row that a change is for: a value for each column, or none. */
static Value *describe_old_row(Write *write)
{
    const Event *change = write->change;
    const Relation *relation = change->relation;
    Value *old = arena_alloc(&write->arena, relation->column_count * sizeof *old);
    bool goes_by_key =
        change_has_key(change, SIDE_BEFORE) &&
        (change->before ? has_unique_key(write) : relation->identity != IDENTITY_NOTHING);
    for (size_t i = 0; i < relation->column_count; i++)
        if (goes_by_key && relation->columns[i].key)
            old[i] = change_key_value(change, i, SIDE_BEFORE);
        else if (!goes_by_key && change->before && is_kept(write, i))
            old[i] = change->before[i];
    return old;
}

static bool is_key(const Write *write, const Value *old, size_t column)
{
    return write->change->relation->columns[column].key;
}

static bool is_known(const Write *write, const Value *old, size_t column)
{
    return value_is_known(old[column]);
}

static bool is_any(const Write *write, const Value *old, size_t column)
{
    return true;
}

typedef bool ColumnTest(const Write *write, const Value *old, size_t column);

static void list_columns(Write *write, const Value *old, ColumnTest *test)
{
    const char *separator = "";
    for (size_t i = 0; i < write->change->relation->column_count; i++)
        if (is_kept(write, i) && test(write, old, i)) {
            add_column(write, separator, i, "");
            separator = ", ";
        }
}

static bool fit_index(Write *write, IndexKind kind, const Value *old, ColumnTest *test)
{
    list_columns(write, old, test);
    bool fitted = replica_fit_index(write->replica, write->table, kind, buffer_string(&write->sql),
                                    test == is_key && has_unique_key(write), write->error);
    write->sql.length = 0;
    return fitted;
}

typedef struct Search {
    const Value *old;
    const char *rowid_name;
    int64_t rowid;
    bool is_found;
} Search;

/* Among rows that agree in those columns, the ones that are NULL in the others come first. */
static bool search_by(Write *write, Search *search, ColumnTest *test)
{
    const Relation *relation = write->change->relation;
    buffer_printf(&write->sql, "SELECT %s", search->rowid_name);
    add_table(write, " FROM ");
    buffer_add(&write->sql, " WHERE (");
    list_columns(write, search->old, test);
    buffer_add(&write->sql, ") IS ");
    for (size_t i = 0; i < relation->column_count; i++)
        if (is_kept(write, i) && test(write, search->old, i))
            ARRAY_PUSH(write->values, search->old[i]);
    add_parameters(write, write->values.count);
    /* SQLite calls 1 and 1.0 equal. */
    bool has_twins = !has_unique_key(write) || !relation_has_key(relation);
    bool checks_types = has_twins && write->replica->source->info.engine == ENGINE_SQLITE;
    for (size_t i = 0, parameter = 0, orders = 0; has_twins && i < relation->column_count; i++) {
        if (!is_kept(write, i))
            continue;
        if (!test(write, search->old, i)) {
            if (!write->table->lacks_columns)
                add_column(write, orders++ ? ", " : " ORDER BY ", i, " IS NOT NULL");
            continue;
        }
        parameter++;
        if (checks_types && search->old[i].is_json) {
            add_column(write, orders++ ? ", typeof(" : " ORDER BY typeof(", i, ")");
            buffer_printf(&write->sql, " <> typeof(?%zu)", parameter);
        }
    }
    buffer_add(&write->sql, " LIMIT 1");
    sqlite3_stmt *statement = prepare(write);
    if (!statement)
        return false;
    search->is_found = sqlite3_step(statement) == SQLITE_ROW;
    search->rowid = search->is_found ? sqlite3_column_int64(statement, 0) : 0;
    return sqlite3_reset(statement) == SQLITE_OK ||
           database_fail(write->replica->database, write->error);
}

static const char *rowid_name_for(const Relation *relation)
{
    static const char *const names[] = {"_rowid_", "rowid", "oid"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        bool is_taken = false;
        for (size_t j = 0; j < relation->column_count; j++)
            is_taken |= sqlite3_stricmp(relation->columns[j].name.data, names[i]) == 0;
        if (!is_taken)
            return names[i];
    }
    return NULL;
}

static bool find_row(Write *write, Search *search)
{
    const Event *change = write->change;
    const Relation *relation = change->relation;
    *search = (Search){describe_old_row(write), rowid_name_for(relation)};
    size_t known = 0;
    size_t unknown = 0;
    bool has_key = relation_has_key(relation);
    bool names_stranger = false;
    for (size_t i = 0; i < relation->column_count; i++) {
        known += value_is_known(search->old[i]);
        unknown += is_kept(write, i) && !value_is_known(search->old[i]);
        has_key &= !relation->columns[i].key || value_is_known(search->old[i]);
        names_stranger |=
            !is_kept(write, i) && change->before && change->before[i].state == VALUE_SENT;
    }
    if (!known || names_stranger || !search->rowid_name) {
        error_set(write->error, ERROR_FAILED,
                  "the stream does not say which row of \"%s\" this %s is for", write->table->name,
                  event_name(change->kind));
        error_detail(
            write->error,
            "That takes a primary key that has not changed since, or REPLICA IDENTITY FULL.");
        return refuse(write);
    }
    if (has_key)
        return search_by(write, search, is_known);
    /* test_decoding leaves the NULLs out of a full old row, which then looks like a key. */
    if (!write->table->lacks_columns &&
        !(fit_index(write, INDEX_ROWS, NULL, is_any) && search_by(write, search, is_any)))
        return false;
    bool is_full = relation->identity == IDENTITY_FULL && !write->rules->is_uncertain;
    if (search->is_found || ((!unknown || is_full) && !write->table->lacks_columns))
        return true;
    return search_by(write, search, is_known);
}

static bool note_missing_row(Write *write)
{
    write->rules->lacked_row = true;
    if (!write->rules->needs_row)
        return true;
    error_set(write->error, ERROR_FAILED, "the replica lacks the row of \"%s\" that this %s is for",
              write->table->name, event_name(write->change->kind));
    return refuse(write);
}

static bool delete_found(Write *write, const Search *search)
{
    add_table(write, "DELETE FROM ");
    return execute_on(write, search->rowid_name, search->rowid);
}

static bool update_found(Write *write, const Search *search)
{
    const Event *change = write->change;
    /* SQLite's own OR REPLACE logs no delete. */
    bool replaces = write->replica->source->info.engine == ENGINE_SQLITE;
    add_table(write, replaces ? "UPDATE OR REPLACE " : "UPDATE ");
    for (size_t i = 0; i < change->relation->column_count; i++)
        if (is_kept(write, i) && value_is_known(change->after[i])) {
            add_column(write, write->values.count ? ", " : " SET ", i, " = ?");
            ARRAY_PUSH(write->values, change->after[i]);
        }
    if (!write->values.count || execute_on(write, search->rowid_name, search->rowid))
        return true;
    if (sqlite3_extended_errcode(write->replica->database) != SQLITE_CONSTRAINT_UNIQUE)
        return false;
    error_set(write->error, ERROR_FAILED, "an update gives a row of \"%s\" the key of another",
              write->table->name);
    return refuse(write);
}

static Match judge_new_row(Write *write)
{
    const Event *change = write->change;
    if (!write->rules->filter)
        return MATCH_YES;
    Value *row = arena_alloc(&write->arena, change->relation->column_count * sizeof *row);
    for (size_t i = 0; i < change->relation->column_count; i++)
        row[i] = new_value(change, i);
    return filter_judge_row(write->rules->filter, change->relation, row);
}

/* Under a filter, a row that stops matching leaves the replica and one that starts to enters it. A
 * value that the update does not carry is as it was. */
static bool update_row(Write *write)
{
    Search search;
    if (!find_row(write, &search))
        return false;
    Match match = judge_new_row(write);
    if (search.is_found)
        return match == MATCH_NO ? delete_found(write, &search) : update_found(write, &search);
    if (match == MATCH_NO ||
        (match == MATCH_UNKNOWN && filter_count_value_terms(write->rules->filter) == 1))
        return true;
    return note_missing_row(write) && insert_row(write, "REPLACE INTO ");
}

static bool delete_row(Write *write)
{
    Search search;
    return find_row(write, &search) &&
           (search.is_found ? delete_found(write, &search) : note_missing_row(write));
}

/* With upserts, a row that the filter leaves out may still replace one that it kept. */
static bool add_row(Write *write)
{
    if (judge_new_row(write) == MATCH_YES)
        return insert_row(write, "REPLACE INTO ");
    return !has_unique_key(write) || !change_has_key(write->change, SIDE_AFTER) ||
           delete_row(write);
}

static bool write_change(Write *write)
{
    const Event *change = write->change;
    if (!fit_index(write, INDEX_KEY, NULL, is_key))
        return false;
    if (change->kind == EVENT_DELETE)
        return delete_row(write);
    if (!change->after)
        return FAIL(write->error, "a change to \"%s\" carries no row", write->table->name);
    return change->kind == EVENT_UPDATE ? update_row(write) : add_row(write);
}

static bool finish(Write *write, bool written)
{
    buffer_free(&write->sql);
    free(write->values.items);
    arena_free(&write->arena);
    return written;
}

bool replica_write(Replica *replica, ReplicaTable *table, const Event *change, RowRules *rules,
                   Error *error)
{
    Write write = {replica, table, change, rules, .error = error};
    return finish(&write, write_change(&write));
}

bool replica_write_temporary(Replica *replica, const char *name, const Event *row, bool is_first,
                             Error *error)
{
    Write write = {replica, &(ReplicaTable){(char *)name}, row, .error = error};
    if (is_first) {
        add_table(&write, "CREATE TEMP TABLE ");
        buffer_add(&write.sql, " (");
        list_columns(&write, NULL, is_any);
        buffer_add(&write.sql, ")");
    }
    return finish(&write,
                  (!is_first || execute(&write)) && insert_row(&write, "INSERT INTO temp."));
}
