#include "source/watch/commit.h"

#include "diff/schema_diff.h"
#include "format/json/changelog.h"
#include "source/watch/tree.h"

#include <ctype.h>

enum {
    PACE_BYTES = 256 << 10
};

typedef struct Commit {
    CommitReader *reader;
    CommitKind kind;
    Edition editions[AGES];
    SchemaObjects fresh;
    bool has_new_schema; /* in `fresh` */
    bool may_have_vacuumed;
    const SchemaObject *table; /* whose rows are being read */
    size_t unpaced_bytes;
} Commit;

static void begin_once(Commit *commit)
{
    CommitReader *reader = commit->reader;
    if (!reader->scanner->in_transaction)
        scanner_put(reader->scanner, &(Event){.kind = EVENT_BEGIN,
                                              .position = reader->position,
                                              .time = commit->kind.time,
                                              .boundary = {.grouping = commit->kind.grouping,
                                                           .xid = commit->kind.commits}});
}

static Position next_position(Commit *commit)
{
    begin_once(commit);
    return commit->kind.grouping == GROUPING_SNAPSHOT ? commit->reader->position
                                                      : ++commit->reader->position;
}

static const Relation *intern(const Commit *commit, const SchemaObject *object, bool exists)
{
    Relation draft =
        object->table && exists ? *object->table->relation : (Relation){.name = object->name};
    draft.table = object->id;
    draft.identity = IDENTITY_FULL;
    draft.identity_proven = draft.columns_proven = true;
    return relation_set_intern(commit->reader->scanner->codec.relations, &draft);
}

static bool is_part(const SchemaObject *object)
{
    return slice_is(object->type, "index") || slice_is(object->type, "trigger");
}

/* The table or the view that an index or a trigger belongs to; NULL if that is hidden. */
static const SchemaObject *owner_of(const SchemaObjects *objects, const SchemaObject *part)
{
    for (size_t i = 0; i < objects->list.count; i++) {
        const SchemaObject *object = &objects->list.items[i];
        if (object->relation && sqlite3_stricmp(object->name.data, part->table_name.data) == 0)
            return object;
    }
    return NULL;
}

static Part part_of_index(Arena *arena, const SchemaObject *index)
{
    char *text = xformat("%s%.*s", slice_starts(index->sql, "CREATE UNIQUE") ? "UNIQUE " : "",
                         SLICE_ARGS(slice_from(index->sql, slice_find(index->sql, slice_of("(")))));
    Part part = {PART_INDEX, .name = index->name, .clause.text = arena_copy(arena, slice_of(text))};
    free(text);
    return part;
}

/* With the indexes that the events so far have left it. */
static const Relation *define(const Commit *commit, const Relation *relation)
{
    const SchemaObjects *versions[] = {
        [AGE_OLD] = &commit->reader->objects, [AGE_NEW] = &commit->fresh};
    Arena arena = {0};
    ARRAY(Part) parts = {0};
    for (size_t age = 0; age < AGES && relation->column_count; age++) {
        Slice name = {0};
        for (size_t i = 0; i < versions[age]->list.count; i++)
            if (versions[age]->list.items[i].relation &&
                versions[age]->list.items[i].id == relation->table)
                name = versions[age]->list.items[i].name;
        for (size_t i = 0; name.length && i < versions[age]->list.count; i++) {
            const SchemaObject *object = &versions[age]->list.items[i];
            if (object->is_reported == (age == AGE_NEW) && slice_is(object->type, "index") &&
                object->sql.length && sqlite3_stricmp(object->table_name.data, name.data) == 0)
                ARRAY_PUSH(parts, part_of_index(&arena, object));
        }
    }
    Relation draft = *relation;
    draft.is_defined = true;
    draft.parts = parts.items;
    draft.part_count = parts.count;
    const Relation *defined = relation_set_intern(commit->reader->scanner->codec.relations, &draft);
    free(parts.items);
    arena_free(&arena);
    return defined;
}

static void put_schema_event(Commit *commit, SchemaObject *object, const Relation *previous,
                             const Relation *relation, Slice text)
{
    bool is_start = commit->kind.is_silent || commit->kind.grouping == GROUPING_SNAPSHOT;
    if (is_start && !(commit->reader->shows_fills && !commit->kind.is_silent &&
                      relation->column_count && previous != relation))
        return;
    Event event = {EVENT_SCHEMA, next_position(commit), .text = text,
                   .previous_relation = define(commit, previous),
                   .provenance.evidence = EVIDENCE_CATALOG};
    object->is_reported = true;
    if (object->counterpart)
        object->counterpart->is_reported = true;
    event.relation = define(commit, relation);
    scanner_put(commit->reader->scanner, &event);
}

static void put_drop(Commit *commit, SchemaObject *object, const Relation *previous,
                     const Relation *relation)
{
    Buffer text = {0};
    buffer_add(&text, "DROP ");
    for (size_t i = 0; i < object->type.length; i++)
        buffer_add_char(&text, (char)toupper((unsigned char)object->type.data[i]));
    buffer_add_char(&text, ' ');
    buffer_add_quoted(&text, object->name, '"');
    put_schema_event(commit, object, previous, relation, buffer_slice(&text));
    buffer_free(&text);
}

static size_t count_common_columns(const SchemaObject *old, const SchemaObject *new)
{
    const Relation *relation = new->table->relation;
    size_t count = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        count +=
            relation_find_column(old->table->relation, relation->columns[i].name, i) != SIZE_MAX;
    return count;
}

/* A column was renamed if the table's pages are untouched, and its place has a name that is new. */
static bool has_renamed_columns(const Commit *commit, const SchemaObject *old,
                                const SchemaObject *new)
{
    const Relation *before = old->table->relation;
    const Relation *after = new->table->relation;
    if (commit->reader->shows_fills || old->root != new->root ||
        before->column_count != after->column_count ||
        image_is_dirty(commit->editions[AGE_NEW].image, new->root))
        return false;
    for (size_t i = 0; i < after->column_count; i++) {
        size_t place = relation_find_column(before, after->columns[i].name, i);
        if (place != i && place != SIZE_MAX)
            return false;
    }
    return true;
}

static void link_versions(const Commit *commit, SchemaObject *old, SchemaObject *new)
{
    if (!old || old->counterpart || new->counterpart || old->is_hidden || new->is_hidden ||
        !old->table != !new->table)
        return;
    /* A table that has kept no column is another one. */
    if (new->table && !count_common_columns(old, new) && !has_renamed_columns(commit, old, new))
        return;
    old->counterpart = new;
    new->counterpart = old;
    new->id = old->id;
}

/* By name, so a rebuilt table is still itself. One that has only its pages in common was renamed.
 */
static void match_objects(Commit *commit)
{
    SchemaObjects *old = &commit->reader->objects;
    SchemaObjects *new = &commit->fresh;
    for (size_t i = 0; i < old->list.count; i++) {
        old->list.items[i].counterpart = NULL;
        old->list.items[i].is_reported = false;
    }
    for (size_t i = 0; i < new->list.count; i++)
        link_versions(commit,
                      schema_objects_find(old, new->list.items[i].type, new->list.items[i].name),
                      &new->list.items[i]);
    for (size_t i = 0; i < new->list.count; i++) {
        SchemaObject *object = &new->list.items[i];
        bool has_new_name = !schema_objects_find(old, object->type, object->name);
        for (size_t j = 0; object->table && has_new_name && j < old->list.count; j++) {
            SchemaObject *other = &old->list.items[j];
            if (other->table && other->root == object->root &&
                count_common_columns(other, object) == other->table->relation->column_count &&
                !schema_objects_find(new, other->type, other->name))
                link_versions(commit, other, object);
        }
        if (is_part(object) || object->is_hidden)
            continue;
        object->id = object->id ? object->id : ++commit->reader->last_id;
        object->relation = intern(commit, object, true);
    }
}

static void report_drops(Commit *commit)
{
    const SchemaObjects *old = &commit->reader->objects;
    for (size_t i = 0; i < old->list.count; i++) {
        SchemaObject *object = &old->list.items[i];
        if (object->counterpart || object->is_hidden)
            continue;
        const SchemaObject *owner = is_part(object) ? owner_of(old, object) : NULL;
        if (!is_part(object))
            put_drop(commit, object, object->relation, intern(commit, object, false));
        else if (owner && owner->counterpart)
            put_drop(commit, object, owner->relation, owner->relation);
    }
}

static void report_definitions(Commit *commit, bool of_parts)
{
    const SchemaObjects *new = &commit->fresh;
    for (size_t i = 0; i < new->list.count; i++) {
        SchemaObject *object = &new->list.items[i];
        const SchemaObject *old = object->counterpart;
        if (object->is_hidden || is_part(object) != of_parts ||
            (old && slice_equal(old->sql, object->sql)))
            continue;
        const SchemaObject *owner = of_parts ? owner_of(new, object) : NULL;
        if (!of_parts)
            put_schema_event(commit, object, old ? old->relation : intern(commit, object, false),
                             object->relation, object->sql);
        else if (owner)
            put_schema_event(commit, object, owner->relation, owner->relation, object->sql);
    }
}

static bool put_row(void *argument, Slice before, Slice after, Error *error)
{
    Commit *commit = argument;
    CommitReader *reader = commit->reader;
    const char *op = after.length ? "u" : "d";
    if (!before.length)
        op = commit->kind.grouping == GROUPING_SNAPSHOT ? "r" : "c";
    Slice fields[CHANGELOG_FIELDS] = {[CHANGELOG_OP] = slice_of(op),
                                      [CHANGELOG_TABLE] = commit->table->name,
                                      [CHANGELOG_BEFORE] = before,
                                      [CHANGELOG_AFTER] = after};
    changelog_write(&reader->record, fields);
    scanner_feed(reader->scanner, next_position(commit), buffer_slice(&reader->record));
    commit->unpaced_bytes += reader->record.length;
    if (commit->unpaced_bytes >= PACE_BYTES) {
        commit->unpaced_bytes = 0;
        reader->pace(reader);
    }
    return true;
}

/* A column goes by its name. One that the schema event calls renamed is compared too, unless it is
 * to be filled anew. */
static size_t *find_origins(const Commit *commit, const SchemaObject *old, const SchemaObject *new)
{
    const Relation *relation = new->table->relation;
    size_t *origins = xcalloc(relation->column_count, sizeof *origins);
    for (size_t i = 0; i < relation->column_count; i++)
        origins[i] = old ? relation_find_column(old->table->relation, relation->columns[i].name, i)
                         : SIZE_MAX;
    if (!old || old == new || commit->reader->shows_fills)
        return origins;
    SchemaDiff diff = schema_diff(old->table->relation, relation);
    for (size_t i = 0; i < diff.changes.count; i++) {
        const SchemaChange *change = &diff.changes.items[i];
        if (change->kind == SCHEMA_RENAME_COLUMN)
            origins[change->new_column - relation->columns] =
                (size_t)(change->old_column - old->table->relation->columns);
    }
    schema_diff_free(&diff);
    return origins;
}

static bool read_table(Commit *commit, const SchemaObject *old, const SchemaObject *new,
                       Error *error)
{
    CommitReader *reader = commit->reader;
    const Edition *edition = &commit->editions[AGE_NEW];
    if (commit->kind.is_silent)
        return tree_map(edition, new->root, new->id, false, error);
    if (old && old->root == new->root &&slice_equal(old->sql, new->sql) &&
        !image_is_dirty(edition->image, new->root))
        return true;
    size_t *origins = find_origins(commit, old, new);
    bool may_be_renumbered = commit->may_have_vacuumed ||
                             (old && (old->root != new->root || !slice_equal(old->sql, new->sql)));
    TableVersions versions = {{&commit->editions[AGE_OLD], edition},
                              {old, new},
                              origins,
                              reader->shows_fills,
                              may_be_renumbered};
    commit->table = new;
    scanner_table(reader->scanner, 0, slice_of(""), new->name)->relation = new->relation;
    bool read = row_differ_run(reader->differ, &versions, put_row, commit, reader->cancel, error);
    free(origins);
    return read;
}

static bool read_changes(Commit *commit, Error *error)
{
    CommitReader *reader = commit->reader;
    commit->has_new_schema = commit->editions[AGE_OLD].cookie != commit->editions[AGE_NEW].cookie ||
                             commit->kind.may_be_other_file;
    if (commit->has_new_schema) {
        if (!schema_objects_read(&commit->editions[AGE_NEW], &reader->objects,
                                 reader->shows_all_tables, &commit->fresh, error))
            return false;
        Position start = reader->position;
        match_objects(commit);
        report_drops(commit);
        report_definitions(commit, false);
        report_definitions(commit, true);
        /* VACUUM is a commit of its own, which changes the cookie and no definition. */
        bool is_ddl = commit->kind.grouping == GROUPING_TRANSACTION && reader->position != start;
        commit->may_have_vacuumed =
            !is_ddl && commit->editions[AGE_OLD].cookie != commit->editions[AGE_NEW].cookie;
    }
    const SchemaObjects *objects = commit->has_new_schema ? &commit->fresh : &reader->objects;
    for (size_t i = 0; i < objects->list.count; i++) {
        const SchemaObject *object = &objects->list.items[i];
        if (object->table && object->root > commit->editions[AGE_NEW].image->page_counts[AGE_NEW])
            return image_corrupt(object->root, "lies past the end", error);
        if (object->table &&
            !read_table(commit, commit->has_new_schema ? object->counterpart : object, object,
                        error))
            return false;
    }
    return true;
}

bool commit_read(CommitReader *reader, Image *image, CommitKind kind, Error *error)
{
    Commit commit = {reader, kind};
    if (!reader->differ)
        reader->differ = row_differ_create();
    image_finish_staging(image);
    if (kind.grouping == GROUPING_SNAPSHOT)
        begin_once(&commit);
    if (!edition_open(image, AGE_OLD, &commit.editions[AGE_OLD], error) ||
        !edition_open(image, AGE_NEW, &commit.editions[AGE_NEW], error) ||
        !read_changes(&commit, error)) {
        schema_objects_free(&commit.fresh);
        return false;
    }
    scanner_close_group(reader->scanner, TRANSACTION_COMMITTED);
    if (commit.has_new_schema) {
        schema_objects_free(&reader->objects);
        reader->objects = commit.fresh;
    }
    image_commit(image);
    return true;
}

void commit_reader_free(CommitReader *reader)
{
    schema_objects_free(&reader->objects);
    row_differ_free(reader->differ);
    buffer_free(&reader->record);
}
