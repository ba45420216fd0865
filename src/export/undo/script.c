#include "export/undo/script.h"

#include "base/text.h"
#include "export/undo/dialect.h"
#include "sqlite/database.h"

#include <errno.h>
#include <inttypes.h>

enum {
    VALUE_BITS = 1 << 25,
    PHASE_SHIFT = 32,
    TRANSACTION_SHIFT = 34
};

/* Within a watched commit, the last comes first: each frees the unique values that the next needs.
 */
typedef enum Phase {
    PHASE_INSERT,
    PHASE_UPDATE,
    PHASE_DELETE
} Phase;

struct Script {
    ScriptFacts facts;
    sqlite3 *database;
    sqlite3_stmt *insert;
    int64_t transaction;
    int64_t count;
    bool has_given_up;
    uint8_t *new_values; /* a bit for the hash of each that an update has left; may be NULL */
    Buffer statement;
    Buffer name;
    Buffer text;
};

Script *script_create(const StreamInfo *info, Wakeup *cancel, Error *error)
{
    Script *script = xcalloc(1, sizeof *script);
    script->facts.info = info;
    script->database = database_open_temporary(cancel, error);
    if (script->database &&
        database_run(script->database, error,
                     "CREATE TABLE statements (place INTEGER PRIMARY KEY, row, is_rest, text);"
                     "CREATE TABLE given_up (row INTEGER PRIMARY KEY, before)"))
        script->insert =
            database_prepare(script->database, error, "INSERT INTO statements VALUES (?, ?, ?, ?)");
    if (script->insert)
        return script;
    script_free(script);
    return NULL;
}

static const UndoDialect *dialect_of(const Script *script)
{
    return script->facts.info->engine == ENGINE_SQLITE ? &sqlite_undo : &postgres_undo;
}

void script_start_transaction(Script *script)
{
    script->transaction++;
}

static size_t bit_for(const Script *script, const Relation *relation, size_t column, Value value)
{
    uint64_t place = (uint64_t)script->transaction << 32 ^ (uint64_t)relation->table << 16 ^ column;
    return slice_hash(value.text, place * UINT64_C(0x9e3779b97f4a7c15)) % VALUE_BITS;
}

void script_note_update(Script *script, const Event *change)
{
    if (!script->new_values)
        script->new_values = xcalloc(VALUE_BITS / 8, 1);
    for (size_t i = 0; change->after && i < change->relation->column_count; i++) {
        size_t bit = bit_for(script, change->relation, i, change->after[i]);
        script->new_values[bit / 8] |= (uint8_t)(1U << bit % 8);
    }
}

/* Whether another row may hold, for now, a unique value that this one is to get back. */
static bool may_collide(const Script *script, const Inverse *inverse)
{
    const Event *change = inverse->change;
    for (size_t i = 0; script->new_values && i < change->relation->column_count; i++) {
        Value old = inverse->old[i];
        size_t bit = bit_for(script, change->relation, i, old);
        if (old.state == VALUE_SENT && !value_equal(old, change->after[i]) &&
            (script->new_values[bit / 8] >> bit % 8 & 1))
            return true;
    }
    return false;
}

static bool keep(Script *script, Phase phase, uint64_t row, bool is_rest, Error *error)
{
    int64_t place =
        script->transaction << TRANSACTION_SHIFT | (int64_t)phase << PHASE_SHIFT | script->count++;
    sqlite3_bind_int64(script->insert, 1, place);
    sqlite3_bind_int64(script->insert, 2, (int64_t)row);
    sqlite3_bind_int(script->insert, 3, is_rest);
    database_bind_blob(script->insert, 4, buffer_slice(&script->text));
    bool kept = database_step(script->insert, error);
    buffer_clear(&script->text);
    return kept;
}

static void add_guarded(Script *script, const char *condition)
{
    dialect_of(script)->add_guarded(&script->text, buffer_slice(&script->statement),
                                    buffer_slice(&script->name), condition);
    buffer_clear(&script->statement);
}

/* A row that cannot have its values back yet is taken out, and put in again after the updates. */
static bool add_colliding_update(Script *script, const Inverse *inverse, uint64_t row, Error *error)
{
    Label is_parked = label_format("%" PRId64 " IN temp.cdcscope_parked", script->count);
    inverse_add_update(&script->text, inverse, "OR IGNORE ", sqlite_undo.is_running);
    buffer_printf(&script->text,
                  ";\n    INSERT INTO temp.cdcscope_parked SELECT %" PRId64
                  " WHERE changes() <> 1;\n",
                  script->count);
    inverse_add_delete(&script->statement, inverse, is_parked.text);
    add_guarded(script, is_parked.text);
    if (!keep(script, PHASE_UPDATE, row, false, error))
        return false;
    inverse_add_insert(&script->statement, inverse, is_parked.text);
    add_guarded(script, is_parked.text);
    return keep(script, PHASE_INSERT, row, true, error);
}

static bool is_assigned(const Inverse *inverse, size_t column)
{
    const Event *change = inverse->change;
    return change->kind == EVENT_UPDATE && value_is_known(inverse->old[column]) &&
           !value_equal(inverse->old[column], change->after[column]);
}

/* No UPDATE can give a GENERATED ALWAYS AS IDENTITY column a value of our choosing. */
static void set_identities(Script *script, const Inverse *inverse, const char *generated)
{
    const Relation *relation = inverse->change->relation;
    for (size_t i = 0; i < relation->column_count; i++)
        if (relation->columns[i].always_identity && is_assigned(inverse, i))
            term_add_identity_switch(&script->text, relation, &relation->columns[i], generated);
}

static void touch(Script *script, const Inverse *inverse)
{
    const Relation *relation = inverse->change->relation;
    while (script->facts.tables.count <= relation->id)
        ARRAY_PUSH(script->facts.tables, (TouchedTable){0});
    TouchedTable *table = &script->facts.tables.items[relation->id];
    table->relation = relation;
    table->gains_rows |= inverse->change->kind == EVENT_DELETE;
    table->loses_rows |= inverse->change->kind == EVENT_INSERT;
    for (size_t i = 0; i < relation->column_count; i++)
        if (is_assigned(inverse, i) &&
            !string_list_has(&table->assigned, relation->columns[i].name.data))
            string_list_add(&table->assigned, slice_dup(relation->columns[i].name));
}

static void mark_recalled(Buffer *out, const Inverse *inverse)
{
    const Relation *relation = inverse->change->relation;
    for (size_t i = 0, count = 0; i < relation->column_count; i++)
        if (inverse->old[i].recalled) {
            buffer_add(out, count++ ? ", " : "-- RECALLED, not sent: ");
            text_add_visible(out, relation->columns[i].name);
        }
    buffer_add_char(out, '\n');
}

bool script_add(Script *script, const Inverse *inverse, uint64_t row, Error *error)
{
    const Event *change = inverse->change;
    bool has_phases =
        inverse->engine == ENGINE_SQLITE && change->relation->identity == IDENTITY_FULL;
    const char *is_running = dialect_of(script)->is_running;
    touch(script, inverse);
    script->facts.statements++;
    buffer_clear(&script->name);
    inverse_add_row_name(&script->name, inverse);
    if (inverse->is_recalled)
        mark_recalled(&script->text, inverse);
    if (has_phases && change->kind == EVENT_UPDATE && may_collide(script, inverse))
        return add_colliding_update(script, inverse, row, error);
    Phase phase = PHASE_UPDATE;
    if (change->kind == EVENT_INSERT) {
        inverse_add_delete(&script->statement, inverse, is_running);
        phase = PHASE_DELETE;
    } else if (change->kind == EVENT_DELETE) {
        inverse_add_insert(&script->statement, inverse, is_running);
        phase = PHASE_INSERT;
    } else {
        inverse_add_update(&script->statement, inverse, "OR ABORT ", is_running);
    }
    set_identities(script, inverse, "BY DEFAULT");
    add_guarded(script, is_running);
    set_identities(script, inverse, "ALWAYS");
    return keep(script, has_phases ? phase : PHASE_INSERT, row, false, error);
}

bool script_give_up(Script *script, uint64_t row, Error *error)
{
    script->has_given_up = true;
    return !row ||
           database_run(script->database, error, "REPLACE INTO given_up VALUES (%lld, %lld)",
                        (long long)row, (long long)script->count);
}

bool script_settle(Script *script, uint64_t *given_up, Error *error)
{
    static const char condition[] =
        "place & 0xffffffff < (SELECT before FROM given_up g WHERE g.row = statements.row)";
    int64_t count = 0;
    if (script->has_given_up &&
        (!database_number(script->database, &count, error,
                          "SELECT count(*) FROM statements WHERE NOT is_rest AND %s", condition) ||
         !database_run(script->database, error, "DELETE FROM statements WHERE %s", condition)))
        return false;
    *given_up = (uint64_t)count;
    script->facts.statements -= MIN(*given_up, script->facts.statements);
    return true;
}

static void drain(Buffer *text, FILE *file)
{
    fwrite(buffer_slice(text).data, 1, text->length, file);
    buffer_clear(text);
}

bool script_write(Script *script, Slice heading, FILE *file, Error *error)
{
    Buffer *text = &script->text;
    buffer_add_slice(text, heading);
    dialect_of(script)->begin(text, &script->facts);
    buffer_add_char(text, '\n');
    drain(text, file);
    sqlite3_stmt *row = database_prepare(script->database, error,
                                         "SELECT text FROM statements ORDER BY place DESC");
    while (!ferror(file) && sqlite3_step(row) == SQLITE_ROW) {
        Slice statement = database_blob(row, 0);
        fwrite(statement.data, 1, statement.length, file);
    }
    if (!database_finish(row, error))
        return false;
    buffer_add_char(text, '\n');
    dialect_of(script)->end(text, &script->facts);
    drain(text, file);
    return (fflush(file) == 0 && !ferror(file)) ||
           FAIL(error, "could not write the script: %s", strerror(errno));
}

void script_free(Script *script)
{
    if (!script)
        return;
    sqlite3_finalize(script->insert);
    sqlite3_close(script->database);
    for (size_t i = 0; i < script->facts.tables.count; i++)
        string_list_free(&script->facts.tables.items[i].assigned);
    free(script->facts.tables.items);
    free(script->new_values);
    buffer_free(&script->statement);
    buffer_free(&script->name);
    buffer_free(&script->text);
    free(script);
}
