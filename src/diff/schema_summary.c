#include "diff/schema_summary.h"

#include "base/text.h"

static const Part *part_of(const SchemaChange *change)
{
    return change->new_part ? change->new_part : change->old_part;
}

static const char *verb_for_part(const SchemaChange *change)
{
    static const char *const verbs[] = {"add", "drop", "alter", "rename"};
    static const char *const partition_verbs[] = {"attach", "detach", "alter", "rename"};
    size_t index = change->kind - SCHEMA_ADD_PART;
    return part_of(change)->kind == PART_PARTITION ? partition_verbs[index] : verbs[index];
}

Label schema_change_name(const SchemaDiff *diff, const SchemaChange *change)
{
    static const char *const names[] = {
        "add_column",   "drop_column",  "rename_column", "alter_type",   "replica_identity",
        "rename",       "create",       "drop",          "alter_column", "set_default",
        "drop_default", "set_not_null", "drop_not_null"};
    if (change->kind >= SCHEMA_ADD_PART && part_of(change)->kind == PART_PUBLICATION) {
        static const char *const memberships[] = {"publish", "unpublish", "alter_publishing"};
        return label_format("%s", memberships[change->kind - SCHEMA_ADD_PART]);
    }
    if (change->kind >= SCHEMA_ADD_PART)
        return label_format("%s_%s", verb_for_part(change), part_kind_name(part_of(change)->kind));
    if (change->kind >= SCHEMA_RENAME_TABLE && change->kind <= SCHEMA_DROP_TABLE)
        return label_format("%s_%s", names[change->kind],
                            relation_kind_name(diff->new_relation->kind));
    return label_format("%s", names[change->kind]);
}

const char *schema_event_source(const Event *event, const SchemaDiff *diff)
{
    static const char *const names[] = {"stream", "catalog", "catalog", "statement"};
    return schema_diff_is_inferred(diff) ? "inference" : names[event->provenance.evidence];
}

Label schema_xids_label(XidRange xids)
{
    if (xids.first == xids.end)
        return (Label){""};
    if (xids.first + 1 == xids.end)
        return label_format("in transaction %u", xids.first);
    return label_format("between %u and %u", xids.first, xids.end - 1);
}

static void add_word(Buffer *out, size_t start, Slice word)
{
    if (word.length && out->length > start)
        buffer_add_char(out, ' ');
    buffer_add_slice(out, word);
}

void column_add_definition(Buffer *out, const Column *column, bool is_defined)
{
    size_t start = out->length;
    if (column->certainty == COLUMN_UNKNOWN)
        return;
    add_word(out, start, column->type);
    if (is_defined && column->not_null)
        add_word(out, start, slice_of("NOT NULL"));
    add_word(out, start, column->fallback.text);
}

static void add_part_change(Buffer *out, const SchemaChange *change)
{
    static const char *const memberships[] = {"add to", "drop from", "alter in"};
    const Part *part = part_of(change);
    const char *verb = verb_for_part(change);
    if (part->kind == PART_PUBLICATION)
        verb = memberships[change->kind - SCHEMA_ADD_PART];
    buffer_printf(out, "%s %s ", verb, part_kind_name(part->kind));
    if (change->kind == SCHEMA_RENAME_PART) {
        buffer_printf(out, "%s to %s", change->from, change->to);
        return;
    }
    buffer_add(out, part->kind == PART_PARTITION ? "of " : "");
    buffer_add_slice(out, part->name);
    add_word(out, 0, slice_of(change->to));
}

static void add_column_change(Buffer *out, const SchemaDiff *diff, const SchemaChange *change)
{
    const Column *column = change->new_column ? change->new_column : change->old_column;
    char *name = slice_dup(column->name);
    Buffer definition = {0};
    column_add_definition(&definition, column, diff->new_relation->is_defined);
    const char *space = definition.length ? " " : "";
    if (change->kind == SCHEMA_ADD_COLUMN)
        buffer_printf(out, "add column %s%s%s", name, space, buffer_string(&definition));
    else if (change->kind == SCHEMA_DROP_COLUMN)
        buffer_printf(out, "drop column %s", name);
    else if (change->kind == SCHEMA_RENAME_COLUMN)
        buffer_printf(out, "rename column %s to %s", change->from, change->to);
    else if (change->kind == SCHEMA_ALTER_TYPE)
        buffer_printf(out, "change %s from %s to %s", name, change->from ? change->from : "?",
                      change->to ? change->to : "?");
    else if (change->kind == SCHEMA_ALTER_COLUMN && change->old_column)
        buffer_printf(out, "%salter column %s (now %s)",
                      change->old_column->certainty == COLUMN_UNKNOWN ? "add or " : "", name,
                      buffer_string(&definition));
    else if (change->kind == SCHEMA_SET_DEFAULT)
        buffer_printf(out, "set %s %s", name, change->to);
    else if (change->kind == SCHEMA_DROP_DEFAULT)
        buffer_printf(out, "drop the default of %s", name);
    else
        buffer_printf(out, "make %s %s", name, column->not_null ? "NOT NULL" : "nullable");
    buffer_free(&definition);
    free(name);
}

static void add_contents(Buffer *out, const Relation *relation)
{
    size_t count = 0;
    for (size_t i = 0; i < relation->column_count; i++)
        buffer_printf(out, "%s%.*s", count++ ? ", " : " (", SLICE_ARGS(relation->columns[i].name));
    for (size_t i = 0; relation->kind == RELATION_ENUM && i < relation->part_count; i++)
        buffer_printf(out, "%s%.*s", count++ ? ", " : " (", SLICE_ARGS(relation->parts[i].name));
    buffer_add(out, count ? ")" : "");
}

static void add_change(Buffer *out, const SchemaDiff *diff, const SchemaChange *change)
{
    const char *noun = relation_kind_name(diff->new_relation->kind);
    if (change->kind >= SCHEMA_ADD_PART) {
        add_part_change(out, change);
    } else if (change->old_column || change->new_column) {
        add_column_change(out, diff, change);
    } else if (change->kind == SCHEMA_REPLICA_IDENTITY) {
        bool is_key = slice_starts(slice_of(change->to), "key");
        buffer_printf(out, "%s %s to %s", is_key ? "change" : "replica identity from", change->from,
                      change->to);
    } else if (change->kind == SCHEMA_RENAME_TABLE && !change->from) {
        buffer_printf(out, "rename or move %s to %s, or change its owner", noun, change->to);
    } else if (change->kind == SCHEMA_RENAME_TABLE) {
        buffer_printf(out, "rename %s %s to %s", noun, change->from, change->to);
    } else {
        buffer_printf(out, "%s %s", change->kind == SCHEMA_CREATE_TABLE ? "create" : "drop", noun);
        add_contents(out, diff->new_relation);
    }
    buffer_add(out, change->inferred ? " (inferred)" : "");
}

void schema_diff_add_summary(Buffer *out, const SchemaDiff *diff)
{
    for (size_t i = 0; i < diff->changes.count; i++) {
        buffer_add(out, i ? ", " : "");
        add_change(out, diff, &diff->changes.items[i]);
    }
}

void schema_event_add_summary(Buffer *out, const Event *event)
{
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    schema_diff_add_summary(out, &diff);
    if (event->provenance.rewrites_rows) {
        buffer_add(out, diff.changes.count ? ", rewrite the rows" : "rewrite the rows");
    } else if (!diff.changes.count) {
        /* A table that was rebuilt, as for a new constraint, has only its whole definition to show.
         */
        buffer_add(out, slice_starts(event->text, "CREATE TABLE") ? "redefined: " : "");
        text_add_on_one_line(out, event->text);
    }
    schema_diff_free(&diff);
}
