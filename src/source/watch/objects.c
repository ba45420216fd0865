#include "source/watch/objects.h"

#include "source/watch/tree.h"
#include "sqlite/triggers.h"

#include <ctype.h>

enum {
    FIELD_TYPE,
    FIELD_NAME,
    FIELD_TABLE,
    FIELD_ROOT,
    FIELD_SQL,
    FIELDS
};

static char *key_of(Slice type, Slice name)
{
    return xformat("%.*s %.*s", SLICE_ARGS(type), SLICE_ARGS(name));
}

SchemaObject *schema_objects_find(const SchemaObjects *objects, Slice type, Slice name)
{
    char *key = key_of(type, name);
    SchemaObject *object = map_get(&objects->by_name, slice_of(key));
    free(key);
    return object;
}

static Slice keep_text(Arena *arena, StoredValue value, TextEncoding encoding)
{
    Buffer text = {0};
    stored_value_add_text(&text, value, encoding);
    Slice kept = arena_copy(arena, slice_of(buffer_string(&text)));
    buffer_free(&text);
    return kept;
}

static bool read_rows(const Edition *edition, SchemaObjects *objects, Error *error)
{
    Arena *arena = &objects->arena;
    TreeCursor cursor = {0};
    Buffer buffer = {0};
    StoredValues values = {0};
    bool sound = tree_cursor_start(&cursor, edition, !edition->is_empty, error);
    while (sound && cursor.has_row) {
        Slice record;
        int64_t root = 0;
        sound = cell_record(edition, &cursor.cell, &buffer, &record, error);
        if (sound && !(record_split(record, &values) && values.count == FIELDS))
            sound = image_corrupt(cursor.page, "has a malformed row of the schema", error);
        if (!sound)
            break;
        stored_value_integer(values.items[FIELD_ROOT], &root);
        ARRAY_PUSH(objects->list,
                   (SchemaObject){keep_text(arena, values.items[FIELD_TYPE], edition->encoding),
                                  keep_text(arena, values.items[FIELD_NAME], edition->encoding),
                                  keep_text(arena, values.items[FIELD_TABLE], edition->encoding),
                                  keep_text(arena, values.items[FIELD_SQL], edition->encoding),
                                  (uint32_t)root});
        sound = tree_cursor_next(&cursor, error);
    }
    tree_cursor_free(&cursor);
    buffer_free(&buffer);
    free(values.items);
    return sound;
}

/* The declaration with no blanks, quotes or capitals. The caller frees it. */
static char *squeeze(Slice sql)
{
    Buffer text = {0};
    for (size_t i = 0; i < sql.length; i++)
        if (!strchr(" \t\r\n\"'`[]", sql.data[i]))
            buffer_add_char(&text, (char)tolower((unsigned char)sql.data[i]));
    return buffer_take(&text);
}

/* By the names that the extensions which come with SQLite give them. */
static bool backs_virtual_table(const SchemaObjects *objects, Slice name)
{
    static const char *const kinds[][2] = {
        {"usingfts5", " _config _content _data _docsize _idx "},
        {"usingfts3", " _content _segdir _segments _stat "},
        {"usingfts4", " _content _docsize _segdir _segments _stat "},
        {"usingrtree", " _node _parent _rowid "},
        {"usinggeopoly", " _node _parent _rowid "}};
    const char *ending = strrchr(name.data, '_');
    const SchemaObject *owner =
        ending ? schema_objects_find(objects, slice_of("table"),
                                     slice_head(name, (size_t)(ending - name.data)))
               : NULL;
    if (!owner || owner->root)
        return false;
    char *declaration = squeeze(owner->sql);
    char *word = xformat(" %s ", ending);
    bool backs = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        backs |= strstr(declaration, kinds[i][0]) && strstr(kinds[i][1], word);
    /* With that option, the content is in the application's own table. */
    backs &= strcmp(ending, "_content") != 0 || !strstr(declaration, "content=");
    free(word);
    free(declaration);
    return backs;
}

static bool is_internal(const SchemaObjects *objects, const SchemaObject *object)
{
    return slice_starts(object->name, "sqlite_") || table_is_own(object->name.data) ||
           backs_virtual_table(objects, object->table_name);
}

static StoredTable *copy_table(Arena *arena, const StoredTable *table)
{
    size_t count = table->relation->column_count;
    StoredTable *copy = arena_alloc(arena, sizeof *copy);
    *copy = (StoredTable){relation_copy(arena, table->relation),
                          arena_alloc(arena, count * sizeof(StoredColumn)), table->has_rowid};
    for (size_t i = 0; i < count; i++) {
        copy->columns[i] = table->columns[i];
        copy->columns[i].fill = arena_copy(arena, table->columns[i].fill);
    }
    return copy;
}

static bool describe(SchemaObjects *objects, const SchemaObjects *earlier, SchemaObject *object,
                     Error *error)
{
    const SchemaObject *known = schema_objects_find(earlier, object->type, object->name);
    if (!known || !known->table || !slice_equal(known->sql, object->sql))
        return stored_table_parse(&objects->arena, object->name, object->sql, &object->table,
                                  error);
    object->table = copy_table(&objects->arena, known->table);
    return true;
}

bool schema_objects_read(const Edition *edition, const SchemaObjects *earlier, bool shows_all,
                         SchemaObjects *objects, Error *error)
{
    if (!read_rows(edition, objects, error))
        return false;
    for (size_t i = 0; i < objects->list.count; i++) {
        SchemaObject *object = &objects->list.items[i];
        if (schema_objects_find(objects, object->type, object->name))
            return image_corrupt(1, "has a schema that names an object twice", error);
        char *key = key_of(object->type, object->name);
        map_put(&objects->by_name, slice_of(key), object);
        free(key);
    }
    for (size_t i = 0; i < objects->list.count; i++) {
        SchemaObject *object = &objects->list.items[i];
        object->is_hidden = !object->sql.length || (!shows_all && is_internal(objects, object));
        bool has_rows = slice_is(object->type, "table") && object->root && !object->is_hidden;
        if (has_rows && !describe(objects, earlier, object, error))
            return false;
    }
    return true;
}

void schema_objects_free(SchemaObjects *objects)
{
    arena_free(&objects->arena);
    free(objects->list.items);
    map_free(&objects->by_name, NULL);
    *objects = (SchemaObjects){0};
}
