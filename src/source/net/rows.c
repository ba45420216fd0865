/* A change removes one version of a row and adds another, and opposites cancel. What is left under
 * one key is the net change. A row without a key is its own key. */
#include "source/net/rows.h"

#include "format/images.h"
#include "model/change.h"
#include "sqlite/database.h"

typedef enum Role {
    ROLE_REMOVED,
    ROLE_ADDED,
    ROLE_UNPLACED /* a change that does not say which row it is about */
} Role;

typedef struct RowVersion {
    const Relation *relation; /* NULL for none */
    Value *image;
    Slice key;
    Role role;
} RowVersion;

struct NetRows {
    RelationSet *relations;
    sqlite3 *database;
    sqlite3_stmt *insert;
    sqlite3_stmt *find;
    sqlite3_stmt *remove;
    sqlite3_stmt *scan;
    int64_t count;
    ARRAY(bool) has_removed; /* by Relation.table */
    Buffer key;
    Buffer bytes;
    Arena arenas[2];
    RowVersion ahead; /* in the second arena */
    bool is_scanned;
};

NetRows *net_rows_create(RelationSet *relations, Wakeup *cancel, Error *error)
{
    NetRows *rows = xcalloc(1, sizeof *rows);
    rows->relations = relations;
    sqlite3 *database = rows->database = database_open_temporary(cancel, error);
    if (database && database_run(database, error,
                                 "CREATE TABLE versions (owner, key, role, number, relation, image,"
                                 " PRIMARY KEY (owner, key, role, number)) WITHOUT ROWID")) {
        rows->insert =
            database_prepare(database, error, "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?)");
        rows->find = database_prepare(
            database, error,
            "SELECT relation, image, number FROM versions WHERE (owner, key, role) = (?, ?, ?)");
        rows->remove = database_prepare(
            database, error,
            "DELETE FROM versions WHERE (owner, key, role, number) = (?, ?, ?, ?)");
        rows->scan = database_prepare(
            database, error,
            "SELECT relation, image, key, role FROM versions ORDER BY owner, key, role, number");
    }
    if (!error->message)
        return rows;
    net_rows_free(rows);
    return NULL;
}

static bool is_keyed(const Relation *relation, Value *image)
{
    return change_has_key(&(Event){.relation = relation, .after = image}, SIDE_AFTER);
}

/* The lengths make numbers sort as numbers. */
static void set_key(NetRows *rows, const RowVersion *version)
{
    const Relation *relation = version->relation;
    bool has_key = is_keyed(relation, version->image);
    buffer_clear(&rows->key);
    buffer_add_char(&rows->key, has_key ? 'k' : 'r');
    for (size_t i = 0; version->role != ROLE_UNPLACED && i < relation->column_count; i++) {
        Value value = version->image[i];
        if (value.state != VALUE_SENT || (has_key && !relation->columns[i].key))
            continue;
        if (!has_key)
            wire_put_counted(&rows->key, relation->columns[i].name);
        wire_put_counted(&rows->key, value.text);
        buffer_add_char(&rows->key, value.is_json ? 'j' : 't');
    }
}

/* A table that is dropped and made again keeps its number, but not the OID that pgoutput sends. */
static int64_t owner_of(const Relation *relation)
{
    return (int64_t)relation->table << 32 | (relation->message.length ? relation->oid : 0);
}

static void bind_place(NetRows *rows, sqlite3_stmt *statement, const Relation *relation, Role role)
{
    sqlite3_bind_int64(statement, 1, owner_of(relation));
    database_bind_blob(statement, 2, buffer_slice(&rows->key));
    sqlite3_bind_int(statement, 3, (int)role);
}

static bool keep(NetRows *rows, const RowVersion *version, Error *error)
{
    buffer_clear(&rows->bytes);
    row_image_write(&rows->bytes, version->relation, version->image);
    bind_place(rows, rows->insert, version->relation, version->role);
    sqlite3_bind_int64(rows->insert, 4, rows->count++);
    sqlite3_bind_int64(rows->insert, 5, version->relation->id);
    database_bind_blob(rows->insert, 6, buffer_slice(&rows->bytes));
    rows->has_removed.items[version->relation->table] |= version->role == ROLE_REMOVED;
    return database_step(rows->insert, error);
}

static RowVersion read_version(NetRows *rows, sqlite3_stmt *row, Arena *arena)
{
    RowVersion version = {
        relation_set_get(rows->relations, (uint32_t)sqlite3_column_int64(row, 0))};
    Wire wire = {arena_copy(arena, database_blob(row, 1))};
    version.image = row_image_read(arena, version.relation, &wire);
    return version;
}

static Value value_named(const RowVersion *version, Slice name, size_t likely)
{
    size_t index = version->relation && version->image
                       ? relation_find_column(version->relation, name, likely)
                       : SIZE_MAX;
    return index == SIZE_MAX ? (Value){0} : version->image[index];
}

/* What was added is surely what is removed unless a value tells them apart. What was removed has
 * come back only if every value is the same. */
static bool cancels(const RowVersion *version, const RowVersion *earlier)
{
    bool is_removal = version->role == ROLE_REMOVED;
    for (size_t i = 0; i < version->relation->column_count; i++) {
        const Column *column = &version->relation->columns[i];
        Value own = version->image[i];
        Value other = value_named(earlier, column->name, i);
        bool are_known = value_is_known(own) && value_is_known(other);
        if (are_known && !value_equal(own, other))
            return is_removal && version->relation != earlier->relation;
        if (!are_known && !is_removal && column->generated != GENERATED_VIRTUAL)
            return false;
    }
    return true;
}

/* Gives the version that it has cancelled, if any, in `opposite`. */
static bool cancel_or_keep(NetRows *rows, const RowVersion *version, RowVersion *opposite,
                           Error *error)
{
    Role role = version->role == ROLE_ADDED ? ROLE_REMOVED : ROLE_ADDED;
    set_key(rows, version);
    bind_place(rows, rows->find, version->relation, role);
    bool may_cancel = role == ROLE_ADDED || rows->has_removed.items[version->relation->table];
    int64_t number = -1;
    while (may_cancel && number < 0 && sqlite3_step(rows->find) == SQLITE_ROW) {
        RowVersion earlier = read_version(rows, rows->find, &rows->arenas[0]);
        if (cancels(version, &earlier)) {
            number = sqlite3_column_int64(rows->find, 2);
            *opposite = earlier;
        }
    }
    if (sqlite3_reset(rows->find) != SQLITE_OK)
        return database_fail(rows->database, error);
    if (number < 0)
        return keep(rows, version, error);
    bind_place(rows, rows->remove, version->relation, role);
    sqlite3_bind_int64(rows->remove, 4, number);
    return database_step(rows->remove, error);
}

static Value *old_image(Arena *arena, const Event *change)
{
    Value *image = arena_alloc(arena, change->relation->column_count * sizeof *image);
    for (size_t i = 0; i < change->relation->column_count; i++)
        if (change->relation->columns[i].key)
            image[i] = change_key_value(change, i, SIDE_BEFORE);
        else if (change->before)
            image[i] = change->before[i];
    return image;
}

static Value *new_image(Arena *arena, const Event *change, const RowVersion *replaced)
{
    Value *image = arena_alloc(arena, change->relation->column_count * sizeof *image);
    for (size_t i = 0; i < change->relation->column_count; i++) {
        image[i] = change_column(change, i).after;
        Value earlier = value_named(replaced, change->relation->columns[i].name, i);
        if (image[i].state == VALUE_UNCHANGED && value_is_known(earlier))
            image[i] = earlier;
    }
    return image;
}

bool net_rows_take(NetRows *rows, const Event *change, Error *error)
{
    const Relation *relation = change->relation;
    Arena *arena = &rows->arenas[0];
    arena_reset(arena);
    while (rows->has_removed.count <= relation->table)
        ARRAY_PUSH(rows->has_removed, false);
    bool removes = change->kind == EVENT_UPDATE || change->kind == EVENT_DELETE;
    if (removes && !change->before && !change_has_key(change, SIDE_BEFORE)) {
        RowVersion unplaced = {relation, change->after, .role = ROLE_UNPLACED};
        set_key(rows, &unplaced);
        return keep(rows, &unplaced, error);
    }
    RowVersion replaced = {0};
    if (removes &&
        !cancel_or_keep(rows,
                        &(RowVersion){relation, old_image(arena, change), .role = ROLE_REMOVED},
                        &replaced, error))
        return false;
    return !change->after ||
           cancel_or_keep(
               rows,
               &(RowVersion){relation, new_image(arena, change, &replaced), .role = ROLE_ADDED},
               &replaced, error);
}

bool net_rows_forget(NetRows *rows, const Relation *table, Error *error)
{
    return database_run(rows->database, error, "DELETE FROM versions WHERE owner = %lld",
                        (long long)owner_of(table));
}

static RowVersion scan(NetRows *rows, Arena *arena, Error *error)
{
    int status = rows->is_scanned ? SQLITE_DONE : sqlite3_step(rows->scan);
    rows->is_scanned = status != SQLITE_ROW;
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        database_fail(rows->database, error);
    if (rows->is_scanned)
        return (RowVersion){0};
    RowVersion version = read_version(rows, rows->scan, arena);
    version.key = arena_copy(arena, database_blob(rows->scan, 2));
    version.role = (Role)sqlite3_column_int(rows->scan, 3);
    return version;
}

/* In the columns of the new version. NULL if it has no more than the key. */
static Value *image_before(Arena *arena, const RowVersion *old, const Relation *relation)
{
    Value *image = arena_alloc(arena, relation->column_count * sizeof *image);
    bool has_more = false;
    for (size_t i = 0; i < relation->column_count; i++) {
        image[i] = value_named(old, relation->columns[i].name, i);
        has_more |= image[i].state != VALUE_NOT_SENT && !relation->columns[i].key;
    }
    return has_more ? image : NULL;
}

bool net_rows_next(NetRows *rows, Event *change, Error *error)
{
    Arena spent = rows->arenas[0];
    rows->arenas[0] = rows->arenas[1];
    rows->arenas[1] = spent;
    arena_reset(&rows->arenas[1]);
    RowVersion first = rows->ahead.relation ? rows->ahead : scan(rows, &rows->arenas[0], error);
    RowVersion second = rows->ahead = scan(rows, &rows->arenas[1], error);
    if (!first.relation || error->message)
        return false;
    bool is_pair = first.role == ROLE_REMOVED && second.role == ROLE_ADDED &&
                   owner_of(first.relation) == owner_of(second.relation) &&
                   slice_equal(first.key, second.key);
    *change = (Event){EVENT_INSERT, .relation = first.relation, .after = first.image};
    if (is_pair) {
        *change = (Event){EVENT_UPDATE, .relation = second.relation, .after = second.image,
                          .before = image_before(&rows->arenas[0], &first, second.relation)};
        rows->ahead = (RowVersion){0};
    } else if (first.role == ROLE_REMOVED) {
        *change = (Event){EVENT_DELETE, .relation = first.relation, .before = first.image};
    } else if (first.role == ROLE_UNPLACED) {
        change->kind = first.image ? EVENT_UPDATE : EVENT_DELETE;
    }
    return true;
}

void net_rows_free(NetRows *rows)
{
    if (!rows)
        return;
    sqlite3_finalize(rows->insert);
    sqlite3_finalize(rows->find);
    sqlite3_finalize(rows->remove);
    sqlite3_finalize(rows->scan);
    sqlite3_close(rows->database);
    free(rows->has_removed.items);
    buffer_free(&rows->key);
    buffer_free(&rows->bytes);
    arena_free(&rows->arenas[0]);
    arena_free(&rows->arenas[1]);
    free(rows);
}
