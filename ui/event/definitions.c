#include "ui/event/definitions.h"

#include "diff/schema_diff.h"

/* Takes ownership of the texts, either of which may be NULL. */
static void add_row(Sides *sides, Slice name, char *before, char *after, bool is_key)
{
    ColumnDiff diff = {{arena_copy(&sides->arena, slice_of(before)), VALUE_SENT},
                       {arena_copy(&sides->arena, slice_of(after)), VALUE_SENT},
                       DIFFERENCE_ONE_SIDED};
    char mark = after ? '+' : '-';
    if (before && after) {
        bool differs = strcmp(before, after) != 0;
        diff.difference = differs ? DIFFERENCE_CHANGED : DIFFERENCE_NONE;
        mark = differs ? '~' : '\0';
    }
    ARRAY_PUSH(sides->rows, (SideRow){.name = arena_copy(&sides->arena, name),
                                      .pair = value_pair(diff),
                                      .has = {before, after},
                                      .is_key = is_key,
                                      .mark = mark});
    free(before);
    free(after);
}

/* The row has the column's name already, so a side repeats it only where that tells something. */
static char *describe_column(const Column *column, const Column *other)
{
    if (!column)
        return NULL;
    bool is_renamed = other && !slice_equal(column->name, other->name);
    if (!column->type.length)
        return is_renamed ? slice_dup(column->name) : xstrdup("(type unknown)");
    return is_renamed ? xformat("%.*s %.*s", SLICE_ARGS(column->name), SLICE_ARGS(column->type))
                      : slice_dup(column->type);
}

static void add_table_changes(Sides *sides, const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        const SchemaChange *change = &diff->changes.items[i];
        if (change->kind == SCHEMA_RENAME_TABLE || change->kind == SCHEMA_REPLICA_IDENTITY)
            add_row(sides, slice_of(change->kind == SCHEMA_RENAME_TABLE ? "(table)" : "(identity)"),
                    xstrdup(change->from), xstrdup(change->to), false);
    }
}

void definitions_add(Sides *sides, const Relation *before, const Relation *after)
{
    SchemaDiff diff = schema_diff(before ? before : after, after);
    add_table_changes(sides, &diff);
    for (size_t i = 0; i < diff.columns.count; i++) {
        ColumnPair pair = diff.columns.items[i];
        const Column *latest = pair.new_column ? pair.new_column : pair.old_column;
        add_row(sides, latest->name,
                before ? describe_column(pair.old_column, pair.new_column) : NULL,
                describe_column(pair.new_column, pair.old_column), latest->key);
        if (!before)
            ARRAY_LAST(sides->rows).mark = '\0';
    }
    schema_diff_free(&diff);
}
