#include "diff/schema_diff.h"

bool columns_have_same_type(const Column *a, const Column *b)
{
    if (a->type_oid && b->type_oid)
        return a->type_oid == b->type_oid && a->type_modifier == b->type_modifier;
    return !a->type.length || !b->type.length || slice_equal(a->type, b->type);
}

static bool has_ids(const Relation *relation)
{
    return relation->is_defined && (!relation->column_count || relation->columns[0].id);
}

static bool can_pair_by_id(const Relation *old, const Relation *new)
{
    return has_ids(old) && has_ids(new) && (old->oid == new->oid || !old->oid || !new->oid);
}

/* An id that was made up proves that two columns are one, but not that they are two. */
static size_t *match_ids(const Relation *old, const Relation *new)
{
    size_t *matches = xcalloc(new->column_count, sizeof *matches);
    for (size_t i = 0; i < new->column_count; i++) {
        const Column *column = &new->columns[i];
        const Column *same = relation_column_by_id(old, column->id);
        size_t named = same ? SIZE_MAX : relation_find_column(old, column->name, i);
        const Column *namesake = named == SIZE_MAX ? NULL : &old->columns[named];
        if (namesake && MAX(namesake->id, column->id) >= FIRST_MADE_UP_ID &&
            !relation_column_by_id(new, namesake->id))
            same = namesake;
        matches[i] = same ? (size_t)(same - old->columns) : SIZE_MAX;
    }
    return matches;
}

/* For each new column, the index of the old one with its name, or SIZE_MAX. */
static size_t *match_names(const Relation *old, const Relation *new)
{
    /* PostgreSQL never reorders columns: one that comes too late was dropped and added again. */
    bool ordered = old->oid && new->oid;
    size_t *matches = xcalloc(new->column_count, sizeof *matches);
    size_t next = 0;
    for (size_t i = 0; i < new->column_count; i++) {
        matches[i] = relation_find_column(old, new->columns[i].name, next);
        if (ordered && matches[i] < next)
            matches[i] = SIZE_MAX;
        if (matches[i] != SIZE_MAX)
            next = matches[i] + 1;
    }
    return matches;
}

static bool has_column(const Relation *relation, const Column *column)
{
    return relation_find_column(relation, column->name, 0) != SIZE_MAX;
}

/* A new name in the place of a vanished one, with its type, is taken for a rename. */
static size_t find_renamed(const SchemaDiff *diff, const bool *taken, size_t from,
                           const Column *column)
{
    const Relation *old = diff->old_relation;
    for (size_t i = from; i < old->column_count && !taken[i] && !has_column(old, column); i++)
        if (columns_have_same_type(&old->columns[i], column) &&
            !has_column(diff->new_relation, &old->columns[i]))
            return i;
    return SIZE_MAX;
}

static void pair_columns(SchemaDiff *diff)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    bool is_by_id = can_pair_by_id(old, new);
    size_t *matches = is_by_id ? match_ids(old, new) : match_names(old, new);
    bool *taken = xcalloc(old->column_count, sizeof *taken);
    for (size_t i = 0; i < new->column_count; i++)
        if (matches[i] != SIZE_MAX)
            taken[matches[i]] = true;

    size_t next = 0;
    for (size_t i = 0; i <= new->column_count; i++) {
        size_t match;
        if (i == new->column_count)
            match = old->column_count;
        else if (matches[i] != SIZE_MAX || is_by_id)
            match = matches[i];
        else
            match = find_renamed(diff, taken, next, &new->columns[i]);
        for (; next < old->column_count && (match == SIZE_MAX ? !taken[next] : next <= match);
             next++)
            if (!taken[next] && next != match)
                ARRAY_PUSH(diff->columns, (ColumnPair){&old->columns[next], NULL});
        if (i < new->column_count)
            ARRAY_PUSH(diff->columns, (ColumnPair){match == SIZE_MAX ? NULL : &old->columns[match],
                                                   &new->columns[i]});
    }
    free(taken);
    free(matches);
}

static char *type_of(const Column *column)
{
    return column && column->type.length ? slice_dup(column->type) : NULL;
}

/* A drop beside an add may also be a rename together with a new type. */
static bool is_ambiguous(const SchemaDiff *diff, size_t index)
{
    const ColumnPair *pairs = diff->columns.items;
    if (!pairs[index].new_column)
        return index + 1 < diff->columns.count && !pairs[index + 1].old_column;
    return index > 0 && !pairs[index - 1].new_column;
}

static char *text_of(Clause clause)
{
    return clause.text.length ? slice_dup(clause.text) : NULL;
}

static void compare_details(SchemaDiff *diff, const Column *old, const Column *new)
{
    if (!clause_equal(old->fallback, new->fallback))
        ARRAY_PUSH(
            diff->changes,
            (SchemaChange){new->fallback.text.length ? SCHEMA_SET_DEFAULT : SCHEMA_DROP_DEFAULT,
                           old, new, text_of(old->fallback), text_of(new->fallback)});
    if (old->not_null != new->not_null)
        ARRAY_PUSH(
            diff->changes,
            (SchemaChange){new->not_null ? SCHEMA_SET_NOT_NULL : SCHEMA_DROP_NOT_NULL, old, new});
}

static bool lacks_details(const Column *column)
{
    return column->certainty == COLUMN_DETAILS_UNKNOWN || column->certainty == COLUMN_UNKNOWN;
}

static void compare_columns(SchemaDiff *diff, const Column *old, const Column *new)
{
    size_t count = diff->changes.count;
    bool are_named = old->certainty != COLUMN_UNKNOWN && new->certainty != COLUMN_UNKNOWN;
    if (are_named && !slice_equal(old->name, new->name))
        ARRAY_PUSH(diff->changes,
                   (SchemaChange){SCHEMA_RENAME_COLUMN, old, new, slice_dup(old->name),
                                  slice_dup(new->name),
                                  !can_pair_by_id(diff->old_relation, diff->new_relation)});
    if (are_named && !columns_have_same_type(old, new))
        ARRAY_PUSH(diff->changes,
                   (SchemaChange){SCHEMA_ALTER_TYPE, old, new, type_of(old), type_of(new)});
    if (!diff->old_relation->is_defined || !diff->new_relation->is_defined)
        return;
    if (lacks_details(old) == lacks_details(new))
        compare_details(diff, old, new);
    else if (lacks_details(old) && diff->changes.count == count)
        ARRAY_PUSH(diff->changes, (SchemaChange){SCHEMA_ALTER_COLUMN, old, new});
}

static void compare_pair(SchemaDiff *diff, size_t index)
{
    const Column *old = diff->columns.items[index].old_column;
    const Column *new = diff->columns.items[index].new_column;
    if (old && new) {
        compare_columns(diff, old, new);
        return;
    }
    bool is_inferred = new &&new->certainty == COLUMN_MAY_BE_OLDER;
    if (!can_pair_by_id(diff->old_relation, diff->new_relation))
        is_inferred = is_ambiguous(diff, index);
    ARRAY_PUSH(diff->changes, (SchemaChange){new ? SCHEMA_ADD_COLUMN : SCHEMA_DROP_COLUMN, old, new,
                                             type_of(old), type_of(new), is_inferred});
}

/* By name first, since ALTER ... TYPE and REINDEX make a part anew. */
static const Part *find_counterpart(const Relation *own, const Part *part, const Relation *other)
{
    const Part *named = relation_find_part(other, part->kind, part->name);
    if (named || !part->id)
        return named;
    for (const Part *each = other->parts; each < other->parts + other->part_count; each++)
        if (each->kind == part->kind && each->id == part->id &&
            !relation_find_part(own, each->kind, each->name))
            return each;
    return NULL;
}

static void pair_parts(SchemaDiff *diff)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    for (size_t i = 0; i < old->part_count; i++)
        if (!find_counterpart(old, &old->parts[i], new))
            ARRAY_PUSH(diff->parts, (PartPair){&old->parts[i], NULL});
    for (size_t i = 0; i < new->part_count; i++)
        ARRAY_PUSH(diff->parts,
                   (PartPair){find_counterpart(new, &new->parts[i], old), &new->parts[i]});
}

static void compare_parts(SchemaDiff *diff, const Part *old, const Part *new)
{
    /* These bear the name of another object, which has an event of its own. */
    bool is_link = old && (old->kind == PART_PARTITION || old->kind == PART_PUBLICATION);
    if (old && new && !is_link && !slice_equal(old->name, new->name))
        ARRAY_PUSH(diff->changes,
                   (SchemaChange){SCHEMA_RENAME_PART, .from = slice_dup(old->name),
                                  .to = slice_dup(new->name), .old_part = old, .new_part = new});
    if (old && new &&clause_equal(old->clause, new->clause))
        return;
    SchemaChange change = {SCHEMA_ADD_PART, .old_part = old, .new_part = new};
    if (old) {
        change.kind = new ? SCHEMA_ALTER_PART : SCHEMA_DROP_PART;
        change.from = text_of(old->clause);
    }
    change.to = new ? text_of(new->clause) : NULL;
    ARRAY_PUSH(diff->changes, change);
}

static bool key_is_from_stream(const Relation *relation)
{
    return relation->message.length &&
           (relation->identity == IDENTITY_DEFAULT || relation->identity == IDENTITY_INDEX);
}

static bool key_differs(const SchemaDiff *diff)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    if (old->is_defined && new->is_defined && old->schema.length) {
        /* A new primary key shows as the constraint that it is. */
        if (old->identity != IDENTITY_INDEX || new->identity != IDENTITY_INDEX)
            return false;
    } else if (key_is_from_stream(old) != key_is_from_stream(new) ||
               (!key_is_from_stream(old) && !(relation_has_key(old) && relation_has_key(new)))) {
        /* Today's catalog may know an earlier version's key under other names, or not at all. */
        return false;
    }
    for (size_t i = 0; i < diff->columns.count; i++) {
        ColumnPair pair = diff->columns.items[i];
        if ((pair.old_column && pair.old_column->key) != (pair.new_column && pair.new_column->key))
            return true;
    }
    return false;
}

static char *describe_identity(const Relation *relation, bool with_key)
{
    Buffer text = {0};
    buffer_add(&text, relation->identity && relation->schema.length
                          ? identity_name(relation->identity)
                          : "key");
    const char *separator = " (";
    for (size_t i = 0; with_key && i < relation->column_count; i++)
        if (relation->columns[i].key) {
            buffer_printf(&text, "%s%.*s", separator, SLICE_ARGS(relation->columns[i].name));
            separator = ", ";
        }
    if (with_key)
        buffer_add(&text, relation_has_key(relation) ? ")" : " (no key)");
    return buffer_take(&text);
}

static void compare_identity(SchemaDiff *diff)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    /* A record that corrects what the catalog led us to assume is no change in the table. */
    bool assumed = !old->identity_proven && old->identity == old->catalog_identity;
    bool changed = old->identity && new->identity && old->identity != new->identity &&
                   (!assumed || old->catalog_identity != new->catalog_identity);
    bool key_changed = key_differs(diff);
    bool proven = old->identity_proven && new->identity_proven &&
                  (changed || key_is_from_stream(new) || has_ids(new));
    bool with_key = key_changed && old->identity == new->identity;
    if (changed || key_changed)
        ARRAY_PUSH(diff->changes, (SchemaChange){.kind = SCHEMA_REPLICA_IDENTITY,
                                                 .from = describe_identity(old, with_key),
                                                 .to = describe_identity(new, with_key),
                                                 .inferred = !proven});
}

static void compare_names(SchemaDiff *diff)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    bool same_schema = slice_equal(old->schema, new->schema);
    if (same_schema && slice_equal(old->name, new->name))
        return;
    SchemaChange change = {SCHEMA_RENAME_TABLE, .inferred = !new->message.length && !has_ids(new)};
    change.to = same_schema ? slice_dup(new->name) : relation_name(new);
    if (old->name.length)
        change.from = same_schema ? slice_dup(old->name) : relation_name(old);
    else
        change.inferred = true;
    ARRAY_PUSH(diff->changes, change);
}

SchemaDiff schema_diff(const Relation *old_relation, const Relation *new_relation)
{
    SchemaDiff diff = {.old_relation = old_relation, .new_relation = new_relation};
    pair_columns(&diff);
    if (old_relation->is_defined && new_relation->is_defined)
        pair_parts(&diff);
    if (relation_is_absent(old_relation) != relation_is_absent(new_relation)) {
        ARRAY_PUSH(diff.changes,
                   (SchemaChange){relation_is_absent(old_relation) ? SCHEMA_CREATE_TABLE
                                                                   : SCHEMA_DROP_TABLE});
        return diff;
    }
    compare_names(&diff);
    for (size_t i = 0; i < diff.columns.count; i++)
        compare_pair(&diff, i);
    compare_identity(&diff);
    for (size_t i = 0; i < diff.parts.count; i++)
        compare_parts(&diff, diff.parts.items[i].old_part, diff.parts.items[i].new_part);
    return diff;
}

bool schema_diff_keeps_columns(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        SchemaChangeKind kind = diff->changes.items[i].kind;
        if (kind <= SCHEMA_ALTER_TYPE || kind == SCHEMA_CREATE_TABLE || kind == SCHEMA_DROP_TABLE)
            return false;
    }
    return true;
}

bool schema_diff_is_inferred(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].inferred)
            return true;
    return false;
}

void schema_diff_free(SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        free(diff->changes.items[i].from);
        free(diff->changes.items[i].to);
    }
    free(diff->changes.items);
    free(diff->columns.items);
    free(diff->parts.items);
    *diff = (SchemaDiff){0};
}
