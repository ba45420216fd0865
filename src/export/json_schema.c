/* The members of a schema event in our own JSON. */
#include "export/json_private.h"

#include "diff/schema_summary.h"

static void add_if_true(Buffer *out, const char *name, bool flag)
{
    if (flag)
        add_flag(out, name, true);
}

static void add_unless_zero(Buffer *out, const char *name, uint32_t number)
{
    if (number)
        buffer_printf(out, ",\"%s\":%u", name, number);
}

static void add_clause(Buffer *out, const char *name, Clause clause)
{
    if (clause.text.length)
        add_text(out, name, clause.text);
    add_unless_zero(out, "digest", clause.digest);
}

static void add_column_details(Buffer *out, const Column *column)
{
    add_unless_zero(out, "id", column->id);
    add_unless_zero(out, "type_oid", column->type_oid);
    if (column->type_oid)
        add_unless_zero(out, "type_modifier", (uint32_t)column->type_modifier + 1);
    add_if_true(out, "not_null", column->not_null);
    add_clause(out, "default", column->fallback);
    add_if_true(out, "withheld", column->is_withheld);
    if (column->certainty != COLUMN_KNOWN)
        add_text(out, "certainty", slice_of(certainty_name(column->certainty)));
}

static void add_table_details(Buffer *out, const Relation *relation)
{
    add_text(out, "defined_by", slice_of(relation->columns_proven ? "catalog" : "statement"));
    add_unless_zero(out, "oid", relation->oid);
    add_if_true(out, "absent", relation->is_absent);
    add_if_true(out, "unpublished", relation->is_unpublished);
    buffer_add(out, ",\"parts\":[");
    for (size_t i = 0; i < relation->part_count; i++) {
        const Part *part = &relation->parts[i];
        buffer_printf(out, "%s{\"kind\":\"%s\"", i ? "," : "", part_kind_name(part->kind));
        add_text(out, "name", part->name);
        add_unless_zero(out, "id", part->id);
        add_clause(out, "definition", part->clause);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_definition(Buffer *out, const char *start, const Relation *relation)
{
    buffer_add(out, start);
    add_table(out, relation);
    if (relation->identity)
        add_text(out, "identity", slice_of(identity_name(relation->identity)));
    if (relation->message.length)
        add_text(out, "plugin", slice_of("pgoutput"));
    if (relation->is_defined)
        add_table_details(out, relation);
    buffer_add(out, ",\"columns\":[");
    for (size_t i = 0; i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        buffer_add(out, i ? ",{\"name\":" : "{\"name\":");
        json_add_string(out, column->name);
        if (column->type.length)
            add_text(out, "type", column->type);
        add_flag(out, "key", column->key);
        if (relation->is_defined)
            add_column_details(out, column);
        buffer_add_char(out, '}');
    }
    buffer_add(out, "]}");
}

static void add_changes(Buffer *out, const SchemaDiff *diff)
{
    buffer_add(out, ",\"changes\":[");
    for (size_t i = 0; i < diff->changes.count; i++) {
        const SchemaChange *change = &diff->changes.items[i];
        const Column *column = change->new_column ? change->new_column : change->old_column;
        const Part *part = change->new_part ? change->new_part : change->old_part;
        buffer_printf(out, "%s{\"kind\":\"%s\"", i ? "," : "",
                      schema_change_name(diff, change).text);
        if (column)
            add_text(out, "column", column->name);
        if (part)
            add_text(out, "name", part->name);
        if (change->from)
            add_text(out, "from", slice_of(change->from));
        if (change->to)
            add_text(out, "to", slice_of(change->to));
        add_if_true(out, "inferred", change->inferred);
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void add_provenance(Buffer *out, const Transaction *transaction,
                           const Provenance *provenance)
{
    XidRange xids = provenance->xids;
    if (!transaction->has_xid && xids.first + 1 == xids.end)
        add_unless_zero(out, "xid", xids.first);
    if (xids.first != xids.end) {
        add_unless_zero(out, "first_xid", xids.first);
        add_unless_zero(out, "last_xid", xids.end - 1);
    }
    add_if_true(out, "read_afterwards", provenance->evidence == EVIDENCE_LATE_CATALOG);
    add_if_true(out, "rewrites_rows", provenance->rewrites_rows);
    add_if_true(out, "fills_rows", provenance->fills_rows);
    add_if_true(out, "may_be_confirmed", provenance->may_be_confirmed);
    add_if_true(out, "confirmed", provenance->is_confirmed);
}

static void add_verdict(Buffer *out, const char *name, Verdict verdict)
{
    buffer_printf(out, ",\"%s\":{\"verdict\":\"%s\"", name, verdict.word);
    add_text(out, "reason", slice_of(verdict.reason));
}

static void add_subscriber(Buffer *out, const SchemaImpact *impact, const Judgement *judgement)
{
    if (judgement) {
        add_verdict(out, "subscriber",
                    (Verdict){outlook_name(judgement->outlook), judgement->reason});
        add_flag(out, "reached", judgement->has_reached);
    } else {
        add_verdict(out, "subscriber", impact->subscriber);
    }
    buffer_add(out, ",\"sql\":[");
    for (size_t i = 0; !judgement && i < impact->statements.count; i++) {
        buffer_add(out, i ? "," : "");
        json_add_string(out, slice_of(impact->statements.items[i]));
    }
    buffer_add(out, "]}");
}

void json_add_schema_event(Exporter *exporter, const Transaction *transaction, const Event *event)
{
    Buffer *out = &exporter->out;
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    SchemaImpact impact = schema_impact(&diff);
    buffer_add_char(out, ',');
    add_table(out, event->relation);
    if (event->relation->kind != RELATION_TABLE)
        add_text(out, "object", slice_of(relation_kind_name(event->relation->kind)));
    add_changes(out, &diff);
    add_text(out, "source", slice_of(schema_event_source(event, &diff)));
    add_provenance(out, transaction, &event->provenance);
    if (event->text.length)
        add_text(out, "statement", event->text);
    if (exporter->info->engine == ENGINE_POSTGRES)
        add_subscriber(out, &impact, exporter->judgement);
    add_verdict(out, "registry", impact.registry);
    add_definition(out, "},\"definitions\":{\"before\":{", event->previous_relation);
    add_definition(out, ",\"after\":{", event->relation);
    buffer_add_char(out, '}');
    schema_impact_free(&impact);
    schema_diff_free(&diff);
}
