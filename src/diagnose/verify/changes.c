#include "diagnose/verify/changes.h"

#include "base/map.h"
#include "diagnose/verify/encoding.h"
#include "diagnose/verify/sqlite/sqlite.h"

#include <pthread.h>

enum {
    FLUSH_BYTES = 1 << 20
};

/* Changes wait here to be converted together. Each has two rows, before and after. */
typedef struct Queue {
    ARRAY(SourceRow) rows;
    ARRAY(Position) positions;
    TableChanges totals;
} Queue;

typedef ARRAY(const TablePair *) PairList;

struct Changes {
    const TablePair *pairs;
    size_t pair_count;
    Converter *converter;
    Map routes; /* from schema.name to a PairList */
    Queue *queues;
    Arena arena; /* of what is queued */
    size_t queued_bytes;
    Buffer scratch[3];

    pthread_mutex_t lock; /* of the rest, and of each queue's totals */
    sqlite3 *database;
    sqlite3_stmt *insert;
    sqlite3_stmt *by_key;
};

static void add_routes(Changes *self, const TablePair *pair)
{
    for (size_t i = 0; i < pair->stream_names.count; i++) {
        Slice name = slice_of(pair->stream_names.items[i]);
        PairList *list = map_get(&self->routes, name);
        if (!list) {
            list = xcalloc(1, sizeof *list);
            map_put(&self->routes, name, list);
        }
        ARRAY_PUSH(*list, pair);
    }
}

Changes *changes_create(const TablePair *pairs, size_t count, Converter *converter, Wakeup *cancel,
                        Error *error)
{
    Changes *self = xcalloc(1, sizeof *self);
    *self = (Changes){pairs, count, converter, .queues = xcalloc(count, sizeof(Queue)),
                      .database = database_open_temporary(cancel, error)};
    pthread_mutex_init(&self->lock, NULL);
    for (size_t i = 0; i < count; i++)
        if (pair_is_comparable(&pairs[i]))
            add_routes(self, &pairs[i]);
    if (self->database &&
        database_run(self->database, error,
                     "CREATE TABLE changes (pair, key, position, is_update, data, is_choosy);"
                     " CREATE INDEX by_key ON changes (pair, key)")) {
        self->insert = database_prepare(self->database, error,
                                        "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)");
        self->by_key = database_prepare(self->database, error,
                                        "SELECT position, is_update, data FROM changes WHERE pair "
                                        "= ? AND key = ? ORDER BY rowid");
    }
    if (self->insert && self->by_key)
        return self;
    changes_free(self);
    return NULL;
}

static void free_route(void *list)
{
    free(((PairList *)list)->items);
    free(list);
}

void changes_free(Changes *self)
{
    if (!self)
        return;
    for (size_t i = 0; i < self->pair_count; i++) {
        free(self->queues[i].rows.items);
        free(self->queues[i].positions.items);
    }
    for (size_t i = 0; i < COUNT_OF(self->scratch); i++)
        buffer_free(&self->scratch[i]);
    free(self->queues);
    map_free(&self->routes, free_route);
    arena_free(&self->arena);
    sqlite3_finalize(self->insert);
    sqlite3_finalize(self->by_key);
    sqlite3_close(self->database);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

Value stream_value(Arena *arena, const TablePair *pair, size_t column, Value value)
{
    /* The stream prints money in the server's locale, and we read it in none. */
    if (slice_starts(pair_column(pair, END_SOURCE, column)->type, "money") &&
        value.state == VALUE_SENT)
        return (Value){0};
    if (value.state == VALUE_PROBABLY_NULL)
        return (Value){.state = VALUE_NULL};
    if (value.state != VALUE_SENT)
        return (Value){.state = value.state};
    value.text = arena_copy(arena, value.text);
    if (pair->ends[END_SOURCE]->engine == ENGINE_SQLITE)
        return sqlite_logged_value(arena, value);
    return (Value){value.text, VALUE_SENT};
}

/* `image` may be NULL, and then nothing is known. */
static Value *keep_image(Changes *self, const TablePair *pair, const Relation *relation,
                         const Value *image)
{
    size_t size = pair->column_count * sizeof(Value);
    Value *row = arena_alloc(&self->arena, size);
    self->queued_bytes += size;
    for (size_t column = 0; image && column < pair->column_count; column++) {
        size_t place =
            relation_find_column(relation, pair_column(pair, END_SOURCE, column)->name, column);
        if (place != SIZE_MAX)
            row[column] = stream_value(&self->arena, pair, column, image[place]);
        self->queued_bytes += row[column].text.length;
    }
    return row;
}

static bool knows_key(const TablePair *pair, const Value *row)
{
    for (size_t i = 0; row && i < pair->key_count; i++)
        if (!value_is_known(row[pair->key[i]]))
            return false;
    return true;
}

static void complete_update(const TablePair *pair, const Event *event, Value *before, Value *after)
{
    /* An update that sends no old key has kept it. */
    bool keeps_key =
        !event->before && pair->has_key && event->relation->identity != IDENTITY_NOTHING;
    for (size_t i = 0; keeps_key && i < pair->key_count; i++)
        before[pair->key[i]] = after[pair->key[i]];
    for (size_t column = 0; column < pair->column_count; column++)
        if (after[column].state == VALUE_UNCHANGED && value_is_known(before[column]))
            after[column] = before[column];
}

static void queue_change(Changes *self, const TablePair *pair, const Event *event,
                         Position position)
{
    Queue *queue = &self->queues[pair->number];
    bool is_new = event->kind == EVENT_INSERT || event->kind == EVENT_READ;
    Value *before = is_new ? NULL : keep_image(self, pair, event->relation, event->before);
    Value *after =
        event->kind == EVENT_DELETE ? NULL : keep_image(self, pair, event->relation, event->after);
    if (before && after)
        complete_update(pair, event, before, after);
    if (!knows_key(pair, before) || !knows_key(pair, after)) {
        pthread_mutex_lock(&self->lock);
        queue->totals.blind_at = position;
        pthread_mutex_unlock(&self->lock);
        return;
    }
    ARRAY_PUSH(queue->rows, (SourceRow){before});
    ARRAY_PUSH(queue->rows, (SourceRow){after});
    ARRAY_PUSH(queue->positions, position);
}

static PairList route(Changes *self, const Relation *relation)
{
    Buffer *name = &self->scratch[0];
    buffer_clear(name);
    relation_add_name(name, relation);
    const PairList *list = map_get(&self->routes, buffer_slice(name));
    return list ? *list : (PairList){0};
}

static void note_truncation(Changes *self, const Relation *relation, Position position)
{
    PairList pairs = route(self, relation);
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < pairs.count; i++)
        self->queues[pairs.items[i]->number].totals.truncated_at = position;
    pthread_mutex_unlock(&self->lock);
}

bool changes_add(Changes *self, const Event *event, Position position, Error *error)
{
    for (size_t i = 0; event->kind == EVENT_TRUNCATE && i < event->truncate.count; i++)
        note_truncation(self, event->truncate.tables[i], position);
    PairList pairs =
        event_is_row_change(event->kind) ? route(self, event->relation) : (PairList){0};
    for (size_t i = 0; i < pairs.count; i++)
        queue_change(self, pairs.items[i], event, position);
    return self->queued_bytes < FLUSH_BYTES || changes_flush(self, error);
}

static bool insert(Changes *self, const TablePair *pair, Slice key, const RowChange *change,
                   Error *error)
{
    Buffer *data = &self->scratch[2];
    buffer_clear(data);
    encode_source_row(data, pair, change->before);
    encode_source_row(data, pair, change->after);
    encode_source_row(data, pair, change->moved);
    sqlite3_bind_int(self->insert, 6,
                     pair->has_key && (!change->before.values || change->moved.values));
    sqlite3_bind_int64(self->insert, 1, pair->number);
    database_bind_blob(self->insert, 2, key);
    sqlite3_bind_int64(self->insert, 3, (int64_t)change->position);
    sqlite3_bind_int(self->insert, 4, change->is_update);
    database_bind_blob(self->insert, 5, buffer_slice(data));
    self->queues[pair->number].totals.count++;
    return database_step(self->insert, error);
}

static Slice key_of(Buffer *key, const TablePair *pair, SourceRow row)
{
    buffer_clear(key);
    if (row.values)
        encode_key(key, pair, row.as_read);
    return buffer_slice(key);
}

static Value *fill_in(Changes *self, const TablePair *pair, const Value *row, const Value *other)
{
    Value *filled = arena_alloc(&self->arena, pair->column_count * sizeof *filled);
    for (size_t column = 0; column < pair->column_count; column++)
        filled[column] = value_is_known(row[column]) ? row[column] : other[column];
    return filled;
}

static bool store_change(Changes *self, const TablePair *pair, Position position, SourceRow before,
                         SourceRow after, Error *error)
{
    Slice old_key = key_of(&self->scratch[0], pair, before);
    Slice new_key = key_of(&self->scratch[1], pair, after);
    bool is_update = before.values && after.values;
    if (is_update && slice_equal(old_key, new_key))
        return insert(self, pair, new_key, &(RowChange){position, before, after, .is_update = true},
                      error);
    RowChange leaving = {position, before, .is_update = is_update};
    if (is_update && pair->has_key)
        leaving.moved = (SourceRow){fill_in(self, pair, before.values, after.values),
                                    fill_in(self, pair, before.as_read, after.as_read)};
    if (before.values && !insert(self, pair, old_key, &leaving, error))
        return false;
    return !after.values ||
           insert(self, pair, new_key,
                  &(RowChange){position, .after = after, .is_update = is_update}, error);
}

static bool flush_queue(Changes *self, const TablePair *pair, Error *error)
{
    Queue *queue = &self->queues[pair->number];
    const SourceRow *rows = queue->rows.items;
    bool sound = converter_read(self->converter, pair, &self->arena, queue->rows.items,
                                queue->rows.count, error);
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; sound && i < queue->positions.count; i++)
        sound = store_change(self, pair, queue->positions.items[i], rows[2 * i], rows[2 * i + 1],
                             error);
    pthread_mutex_unlock(&self->lock);
    queue->rows.count = queue->positions.count = 0;
    return sound;
}

bool changes_flush(Changes *self, Error *error)
{
    for (size_t i = 0; self->queued_bytes && i < self->pair_count; i++)
        if (self->queues[i].positions.count && !flush_queue(self, &self->pairs[i], error))
            return false;
    arena_reset(&self->arena);
    self->queued_bytes = 0;
    return true;
}

TableChanges changes_of_table(Changes *self, const TablePair *pair)
{
    pthread_mutex_lock(&self->lock);
    TableChanges totals = self->queues[pair->number].totals;
    pthread_mutex_unlock(&self->lock);
    return totals;
}

static RowChange read_change(Arena *arena, const TablePair *pair, sqlite3_stmt *row)
{
    Slice data = database_blob(row, 2);
    RowChange change = {(Position)sqlite3_column_int64(row, 0),
                        .is_update = sqlite3_column_int(row, 1)};
    change.before = decode_source_row(arena, &data, pair);
    change.after = decode_source_row(arena, &data, pair);
    change.moved = decode_source_row(arena, &data, pair);
    /* SQLite fires no trigger for a row that REPLACE removes. */
    change.may_replace = !change.before.values && pair->ends[END_SOURCE]->engine == ENGINE_SQLITE;
    return change;
}

static void hand_over(sqlite3_stmt *rows, Judge *judge)
{
    Arena arena = {0};
    for (; sqlite3_step(rows) == SQLITE_ROW; arena_reset(&arena)) {
        RowChange change = read_change(&arena, judge->pair, rows);
        judge_take(judge, &change);
    }
    arena_free(&arena);
}

bool changes_judge(Changes *self, Slice key, Judge *judge, Error *error)
{
    pthread_mutex_lock(&self->lock);
    sqlite3_bind_int64(self->by_key, 1, judge->pair->number);
    database_bind_blob(self->by_key, 2, key);
    hand_over(self->by_key, judge);
    bool read = sqlite3_reset(self->by_key) == SQLITE_OK || database_fail(self->database, error);
    pthread_mutex_unlock(&self->lock);
    return read;
}

bool changes_visit_keys(Changes *self, const TablePair *pair, Position after, Position choosy_after,
                        KeyVisitor *visit, void *argument, Error *error)
{
    Arena arena = {0};
    pthread_mutex_lock(&self->lock);
    sqlite3_stmt *row =
        database_prepare(self->database, error,
                         "SELECT max(position), is_update, data FROM changes WHERE pair = %u AND "
                         "(position > %lld OR (is_choosy AND position > %lld)) GROUP BY key",
                         pair->number, (long long)after, (long long)choosy_after);
    bool sound = true;
    while (sound && sqlite3_step(row) == SQLITE_ROW) {
        RowChange change = read_change(&arena, pair, row);
        sound = visit(argument, change.after.values ? change.after : change.before,
                      change.position > after, error);
        arena_reset(&arena);
    }
    sound = database_finish(row, error) && sound;
    pthread_mutex_unlock(&self->lock);
    arena_free(&arena);
    return sound;
}

bool changes_judge_beside_updates(Changes *self, Position after, Judge *judge, Error *error)
{
    pthread_mutex_lock(&self->lock);
    sqlite3_stmt *rows =
        database_prepare(self->database, error,
                         "WITH later AS NOT MATERIALIZED (SELECT rowid place, * FROM changes WHERE "
                         "pair = %u AND position > %lld)"
                         " SELECT position, is_update, data FROM later WHERE NOT is_update"
                         " AND key IN (SELECT key FROM later WHERE is_update) ORDER BY place",
                         judge->pair->number, (long long)after);
    hand_over(rows, judge);
    bool read = database_finish(rows, error);
    pthread_mutex_unlock(&self->lock);
    return read;
}
