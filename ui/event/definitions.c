#include "ui/event/definitions.h"

#include "diff/schema_summary.h"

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
static char *describe_column(const Relation *relation, const Column *column, const Column *other)
{
    if (!column)
        return NULL;
    Buffer text = {0};
    if (other && !slice_equal(column->name, other->name))
        buffer_printf(&text, "%.*s%s", SLICE_ARGS(column->name), column->type.length ? " " : "");
    column_add_definition(&text, column, relation->is_defined);
    if (!text.length)
        buffer_add(&text, column->certainty == COLUMN_UNKNOWN ? "(unknown)" : "(type unknown)");
    else if (column->certainty == COLUMN_DETAILS_UNKNOWN)
        buffer_add(&text, " (the rest unknown)");
    buffer_add(&text, column->is_withheld ? " (not sent)" : "");
    return buffer_take(&text);
}

static char *describe_part(const Part *part, const Part *other)
{
    if (!part)
        return NULL;
    Buffer text = {0};
    if (part->kind != PART_CONSTRAINT)
        buffer_printf(&text, "%s ", part_kind_name(part->kind));
    if (other && !slice_equal(part->name, other->name))
        buffer_printf(&text, "%.*s ", SLICE_ARGS(part->name));
    buffer_add_slice(&text, part->clause.text);
    char *description = slice_dup(slice_trim(buffer_slice(&text)));
    buffer_free(&text);
    return description;
}

static void add_table_changes(Sides *sides, const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        const SchemaChange *change = &diff->changes.items[i];
        if (change->kind == SCHEMA_RENAME_TABLE || change->kind == SCHEMA_REPLICA_IDENTITY)
            add_row(sides, slice_of(change->kind == SCHEMA_RENAME_TABLE ? "(table)" : "(identity)"),
                    xstrdup(change->from ? change->from : "(unknown)"), xstrdup(change->to), false);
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
                before ? describe_column(before, pair.old_column, pair.new_column) : NULL,
                describe_column(after, pair.new_column, pair.old_column), latest->key);
    }
    for (size_t i = 0; i < diff.parts.count; i++) {
        PartPair pair = diff.parts.items[i];
        const Part *latest = pair.new_part ? pair.new_part : pair.old_part;
        add_row(sides, latest->name, before ? describe_part(pair.old_part, pair.new_part) : NULL,
                describe_part(pair.new_part, pair.old_part), false);
    }
    for (size_t i = 0; !before && i < sides->rows.count; i++)
        sides->rows.items[i].mark = '\0';
    schema_diff_free(&diff);
}
