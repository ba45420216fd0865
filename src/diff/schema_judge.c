#include "diff/schema_judge.h"

/* Takes ownership of the reason. The first of the worst stands. */
static void find(Judgement *judgement, Outlook outlook, char *reason)
{
    if (judgement->reason && outlook <= judgement->outlook) {
        free(reason);
        return;
    }
    judgement->outlook = outlook;
    replace_string(&judgement->reason, reason);
}

static const Column *sent_column(const Relation *relation, Slice name)
{
    size_t index = relation_find_column(relation, name, 0);
    return index == SIZE_MAX || relation->columns[index].is_withheld ? NULL
                                                                     : &relation->columns[index];
}

static void judge_sent_column(Judgement *judgement, const Relation *version, const Column *sent,
                              const Relation *table)
{
    size_t index = relation_find_column(table, sent->name, 0);
    const Column *own = index == SIZE_MAX ? NULL : &table->columns[index];
    if (!own || own->generated) {
        find(judgement, OUTLOOK_STOPS,
             xformat(own ? "its column \"%s\" is generated" : "it has no column \"%s\"",
                     sent->name.data));
        return;
    }
    if (sent->type_oid && !slice_equal(own->type, sent->type) && !type_holds(own->type, sent->type))
        find(judgement, OUTLOOK_MAY_STOP,
             xformat("its column \"%s\" is %s, which may refuse or round a value of %s",
                     own->name.data, own->type.data, sent->type.data));
    bool is_known = version->is_defined && sent->certainty != COLUMN_DETAILS_UNKNOWN;
    if (own->not_null && !sent->not_null && !sent->key)
        find(judgement, OUTLOOK_MAY_STOP,
             xformat("its column \"%s\" is NOT NULL, and the publisher's %s", own->name.data,
                     is_known ? "is not" : "may not be"));
}

static void judge_own_column(Judgement *judgement, const Relation *version, const Column *own)
{
    const Column *sent = sent_column(version, own->name);
    if (!sent && own->not_null && !own->fallback.text.length)
        find(judgement, OUTLOOK_STOPS,
             xformat("its column \"%s\" is NOT NULL, has no default and is not sent",
                     own->name.data));
    bool sends_old_value = sent && (sent->key || version->identity == IDENTITY_FULL);
    if (own->key && !sends_old_value)
        find(judgement, OUTLOOK_MAY_STOP,
             xformat("updates and deletes do not send its key column \"%s\"", own->name.data));
}

static bool has_clause(const Relation *relation, Slice text)
{
    for (size_t i = 0; i < relation->part_count; i++)
        if (slice_equal(relation->parts[i].clause.text, text))
            return true;
    return false;
}

static bool has_every_column(const Relation *version)
{
    for (size_t i = 0; i < version->column_count; i++)
        if (version->columns[i].certainty == COLUMN_UNKNOWN)
            return false;
    return version->columns_proven;
}

static void judge_table(Judgement *judgement, const Relation *version, const Relation *table)
{
    for (size_t i = 0; i < version->column_count; i++)
        if (!version->columns[i].is_withheld && version->columns[i].certainty != COLUMN_UNKNOWN)
            judge_sent_column(judgement, version, &version->columns[i], table);
    if (!has_every_column(version)) {
        find(judgement, OUTLOOK_MAY_STOP,
             xstrdup("not all of the publisher's table is known at this step"));
        return;
    }
    for (size_t i = 0; i < table->column_count; i++)
        judge_own_column(judgement, version, &table->columns[i]);
    if (!relation_has_key(table) && relation_has_key(version) && version->identity != IDENTITY_FULL)
        find(judgement, OUTLOOK_MAY_STOP,
             xstrdup("it has no key by which to apply updates and deletes"));
    for (size_t i = 0; version->is_defined && i < table->part_count; i++) {
        const Part *part = &table->parts[i];
        if (part_can_refuse_rows(part) && !has_clause(version, part->clause.text))
            find(judgement, OUTLOOK_MAY_STOP,
                 xformat("its %s \"%s\" is a rule that the publisher lacks",
                         part_kind_name(part->kind), part->name.data));
    }
}

static void judge_labels(Judgement *judgement, const Relation *version, const Relation *type)
{
    for (size_t i = 0; i < version->part_count; i++)
        if (!relation_find_part(type, PART_LABEL, version->parts[i].name))
            find(judgement, OUTLOOK_MAY_STOP,
                 xformat("its type lacks the label \"%s\"", version->parts[i].name.data));
}

/* The apply worker demands these even of a table whose rows it skips. */
static bool has_sent_columns(const Relation *table, const Relation *version)
{
    for (size_t i = 0; i < version->column_count; i++)
        if (!version->columns[i].is_withheld &&
            relation_find_column(table, version->columns[i].name, i) == SIZE_MAX)
            return false;
    return true;
}

Judgement schema_judge(const Relation *version, const Relation *own, bool is_subscribed)
{
    Judgement judgement = {0};
    if (version->kind == RELATION_ENUM && own)
        judge_labels(&judgement, version, own);
    else if (version->kind == RELATION_ENUM)
        find(&judgement, OUTLOOK_CONTINUES,
             xstrdup("it has no such type, and needs none until a column does"));
    else if (!own)
        find(&judgement, OUTLOOK_STOPS, xstrdup("it has no such table"));
    else if (!is_subscribed && has_sent_columns(own, version))
        find(&judgement, OUTLOOK_CONTINUES,
             xstrdup("it skips the table's rows until REFRESH PUBLICATION"));
    else
        judge_table(&judgement, version, own);
    find(&judgement, OUTLOOK_CONTINUES, xstrdup("it takes what this version sends"));
    return judgement;
}
