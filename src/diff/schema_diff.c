#include "diff/schema_diff.h"

#include <ctype.h>

static bool same_type(const Column *a, const Column *b)
{
    if (a->type_oid && b->type_oid)
        return a->type_oid == b->type_oid && a->type_modifier == b->type_modifier;
    return !a->type.length || !b->type.length || slice_equal(a->type, b->type);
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
        if (same_type(&old->columns[i], column) &&
            !has_column(diff->new_relation, &old->columns[i]))
            return i;
    return SIZE_MAX;
}

static void pair_columns(SchemaDiff *diff)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    size_t *matches = match_names(old, new);
    bool *taken = xcalloc(old->column_count, sizeof *taken);
    for (size_t i = 0; i < new->column_count; i++)
        if (matches[i] != SIZE_MAX)
            taken[matches[i]] = true;

    size_t next = 0;
    for (size_t i = 0; i <= new->column_count; i++) {
        size_t match;
        if (i == new->column_count)
            match = old->column_count;
        else if (matches[i] != SIZE_MAX)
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

static void compare_pair(SchemaDiff *diff, size_t index)
{
    const Column *old = diff->columns.items[index].old_column;
    const Column *new = diff->columns.items[index].new_column;
    SchemaChange change = {.old_column = old, .new_column = new};
    if (old && new && !slice_equal(old->name, new->name)) {
        change = (SchemaChange){SCHEMA_RENAME_COLUMN, old, new, slice_dup(old->name),
                                slice_dup(new->name), true};
    } else if (old && new &&same_type(old, new)) {
        return;
    } else {
        change.kind = SCHEMA_ALTER_TYPE;
        if (!old)
            change.kind = SCHEMA_ADD_COLUMN;
        else if (!new)
            change.kind = SCHEMA_DROP_COLUMN;
        change.from = type_of(old);
        change.to = type_of(new);
        change.inferred = change.kind != SCHEMA_ALTER_TYPE && is_ambiguous(diff, index);
    }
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
    /* Today's catalog may know an earlier version's key under other names, or not at all. */
    if (key_is_from_stream(old) != key_is_from_stream(new) ||
        (!key_is_from_stream(old) && !(relation_has_key(old) && relation_has_key(new))))
        return false;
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
    bool proven =
        old->identity_proven && new->identity_proven && (changed || key_is_from_stream(new));
    bool with_key = key_changed && old->identity == new->identity;
    if (changed || key_changed)
        ARRAY_PUSH(diff->changes, (SchemaChange){.kind = SCHEMA_REPLICA_IDENTITY,
                                                 .from = describe_identity(old, with_key),
                                                 .to = describe_identity(new, with_key),
                                                 .inferred = !proven});
}

SchemaDiff schema_diff(const Relation *old_relation, const Relation *new_relation)
{
    SchemaDiff diff = {.old_relation = old_relation, .new_relation = new_relation};
    pair_columns(&diff);
    if (relation_is_absent(old_relation) != relation_is_absent(new_relation)) {
        ARRAY_PUSH(diff.changes,
                   (SchemaChange){relation_is_absent(old_relation) ? SCHEMA_CREATE_TABLE
                                                                   : SCHEMA_DROP_TABLE});
        return diff;
    }
    bool same_schema = slice_equal(old_relation->schema, new_relation->schema);
    if (!same_schema || !slice_equal(old_relation->name, new_relation->name))
        ARRAY_PUSH(diff.changes, (SchemaChange){.kind = SCHEMA_RENAME_TABLE,
                                                .from = same_schema ? slice_dup(old_relation->name)
                                                                    : relation_name(old_relation),
                                                .to = same_schema ? slice_dup(new_relation->name)
                                                                  : relation_name(new_relation),
                                                .inferred = !new_relation->message.length});
    for (size_t i = 0; i < diff.columns.count; i++)
        compare_pair(&diff, i);
    compare_identity(&diff);
    return diff;
}

bool schema_diff_keeps_columns(const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++)
        if (diff->changes.items[i].kind <= SCHEMA_ALTER_TYPE ||
            diff->changes.items[i].kind >= SCHEMA_CREATE_TABLE)
            return false;
    return true;
}

void schema_diff_free(SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        free(diff->changes.items[i].from);
        free(diff->changes.items[i].to);
    }
    free(diff->changes.items);
    free(diff->columns.items);
    *diff = (SchemaDiff){0};
}

const char *schema_change_name(SchemaChangeKind kind)
{
    static const char *const names[] = {"add_column",   "drop_column",      "rename_column",
                                        "alter_type",   "replica_identity", "rename_table",
                                        "create_table", "drop_table"};
    return names[kind];
}

static void add_change(Buffer *out, const SchemaChange *change)
{
    switch (change->kind) {
    case SCHEMA_ADD_COLUMN:
        buffer_printf(out, "add column %.*s%s%s", SLICE_ARGS(change->new_column->name),
                      change->to ? " " : "", change->to ? change->to : "");
        break;
    case SCHEMA_DROP_COLUMN:
        buffer_printf(out, "drop column %.*s", SLICE_ARGS(change->old_column->name));
        break;
    case SCHEMA_RENAME_COLUMN:
        buffer_printf(out, "rename column %s to %s", change->from, change->to);
        break;
    case SCHEMA_ALTER_TYPE:
        buffer_printf(out, "change %.*s from %s to %s", SLICE_ARGS(change->new_column->name),
                      change->from ? change->from : "?", change->to ? change->to : "?");
        break;
    case SCHEMA_REPLICA_IDENTITY:
        buffer_printf(out, "%s %s to %s",
                      slice_starts(slice_of(change->to), "key") ? "change"
                                                                : "replica identity from",
                      change->from, change->to);
        break;
    case SCHEMA_RENAME_TABLE:
        buffer_printf(out, "rename table %s to %s", change->from, change->to);
        break;
    case SCHEMA_CREATE_TABLE:
        buffer_add(out, "create table");
        break;
    case SCHEMA_DROP_TABLE:
        buffer_add(out, "drop table");
        break;
    }
    buffer_add(out, change->inferred ? " (inferred)" : "");
}

void schema_diff_add_summary(Buffer *out, const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        buffer_add(out, i ? ", " : "");
        add_change(out, &diff->changes.items[i]);
    }
    bool is_created = diff->changes.count && diff->changes.items[0].kind == SCHEMA_CREATE_TABLE;
    for (size_t i = 0; is_created && i < diff->new_relation->column_count; i++)
        buffer_printf(out, "%s%.*s", i ? ", " : " (",
                      SLICE_ARGS(diff->new_relation->columns[i].name));
    buffer_add(out, is_created ? ")" : "");
}

void schema_event_add_summary(Buffer *out, const Event *event)
{
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    schema_diff_add_summary(out, &diff);
    /* A table that was rebuilt, as for a new constraint, has only its whole definition to show. */
    if (!diff.changes.count && slice_starts(event->text, "CREATE TABLE"))
        buffer_add(out, "redefined: ");
    bool is_after_space = false;
    for (size_t i = 0; !diff.changes.count && i < event->text.length; i++) {
        bool is_space = isspace((unsigned char)event->text.data[i]);
        if (!is_space || !is_after_space)
            buffer_add_char(out, (char)(is_space ? ' ' : event->text.data[i]));
        is_after_space = is_space;
    }
    schema_diff_free(&diff);
}
