#include "diff/schema_impact.h"

#include "diff/schema_sql.h"

/* Which way Avro's rules let the two versions read each other. */
enum {
    BACKWARD = 1,
    FORWARD = 2,
    BOTH = BACKWARD | FORWARD
};

typedef struct Effect {
    Outlook subscriber;
    const char *subscriber_reason;
    unsigned certain;  /* directions that hold whatever the defaults */
    unsigned possible; /* directions that hold if the field has a default */
    const char *registry_reason;
} Effect;

/* int, long, float and double are ranks 1 to 4, each promotable to the next. */
enum {
    AVRO_OTHER = 0,
    AVRO_STRING = 5
};

static int avro_rank(const char *type)
{
    static const struct {
        const char *name;
        int rank;
    } types[] = {{"smallint", 1},
                 {"integer", 1},
                 {"bigint", 2},
                 {"real", 3},
                 {"double precision", 4},
                 {"text", AVRO_STRING},
                 {"character varying", AVRO_STRING},
                 {"character", AVRO_STRING},
                 {"json", AVRO_STRING},
                 {"jsonb", AVRO_STRING},
                 {"uuid", AVRO_STRING},
                 {"bytea", AVRO_STRING},
                 {"xml", AVRO_STRING}};
    Slice rest = slice_of(type);
    Slice name = slice_split(&rest, '(');
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (slice_is(name, types[i].name) && !(type && strchr(type, '[')))
            return types[i].rank;
    return AVRO_OTHER;
}

/* The number in character varying(40); UINT64_MAX for a text type with none, and else 0. */
static uint64_t longest_text(Slice type)
{
    uint64_t length = 0;
    if (slice_is(type, "text"))
        return UINT64_MAX;
    bool is_bounded = slice_skip(&type, "character varying(") && slice_take_number(&type, &length);
    return is_bounded && slice_is(type, ")") ? length : 0;
}

static int integer_width(Slice type)
{
    return slice_is(type, "smallint") + 2 * slice_is(type, "integer") +
           4 * slice_is(type, "bigint");
}

bool type_holds(Slice holder, Slice type)
{
    if (slice_is(holder, "text"))
        return true;
    if (integer_width(type))
        return integer_width(holder) >= integer_width(type);
    return longest_text(type) && longest_text(holder) >= longest_text(type);
}

static Effect type_effect(const SchemaChange *change)
{
    Effect effect = {
        OUTLOOK_MAY_STOP,
        "values travel as text, so it stops at the first one that its old type cannot "
        "hold, or rounds it",
        0, 0, "the field's type, precision or scale changes in a way that Avro cannot promote"};
    if (type_holds(slice_of(change->from), slice_of(change->to))) {
        effect.subscriber = OUTLOOK_CONTINUES;
        effect.subscriber_reason = "values travel as text, which its old type can always hold";
    }
    int from = avro_rank(change->from);
    int to = avro_rank(change->to);
    if (from == AVRO_OTHER || to == AVRO_OTHER || (from == AVRO_STRING) != (to == AVRO_STRING))
        return effect;
    effect.certain = effect.possible = from == to ? BOTH : from < to ? BACKWARD : FORWARD;
    effect.registry_reason =
        "old readers can promote the narrower type, but new readers cannot take the old "
        "values";
    if (from == to)
        effect.registry_reason =
            "both types map to one Avro type, or to string and bytes, which read each other";
    else if (from < to)
        effect.registry_reason =
            "Avro promotes old values to the wider type, but old readers cannot take the new ones";
    return effect;
}

static const Effect harmless = {OUTLOOK_CONTINUES, "it takes the rows as before", BOTH, BOTH,
                                "no field changes"};

static bool has_details(const Relation *relation, const Column *column)
{
    return column && relation->is_defined && column->certainty != COLUMN_DETAILS_UNKNOWN &&
           column->certainty != COLUMN_UNKNOWN;
}

static bool is_required(const Column *column)
{
    return column->not_null && !column->fallback.text.length;
}

static Effect addition_effect(const Relation *relation, const Column *column)
{
    Effect effect = {OUTLOOK_STOPS, "it has no column for the new value", FORWARD, BOTH,
                     "forward always; backward only if the column is nullable or has a default, "
                     "which is not known"};
    if (!has_details(relation, column))
        return effect;
    bool lacks_default = column->not_null && !slice_starts(column->fallback.text, "DEFAULT");
    effect.certain = effect.possible = lacks_default ? FORWARD : BOTH;
    effect.registry_reason =
        lacks_default
            ? "the new field is NOT NULL and has no default, so new readers cannot read old data"
            : "the new field is nullable or has a default";
    return effect;
}

static Effect removal_effect(const Relation *relation, const Column *column)
{
    if (!has_details(relation, column))
        return (Effect){
            OUTLOOK_MAY_STOP,
            "its extra column gets its default, so inserts fail only if it is NOT NULL without one",
            BACKWARD, BOTH,
            "backward always; forward only if the column was nullable or had a default, which is "
            "not known"};
    if (is_required(column))
        return (Effect){OUTLOOK_STOPS,
                        "its extra column is NOT NULL and has no default, so inserts fail",
                        BACKWARD, BACKWARD, "old readers need the field, which had no default"};
    return (Effect){OUTLOOK_CONTINUES, "its extra column gets NULL or its default", BOTH, BOTH,
                    "the field was nullable or had a default"};
}

static Effect new_key_effect(void)
{
    return (Effect){
        OUTLOOK_MAY_STOP,
        "updates and deletes fail unless its own identity uses no more than the new key", 0, 0,
        "the schema of the message key changes"};
}

static bool is_primary_key(const Part *part)
{
    return part && slice_starts(part->clause.text, "PRIMARY KEY");
}

/* The apply worker runs no triggers, and so checks no foreign keys. */
bool part_can_refuse_rows(const Part *part)
{
    if (part->kind == PART_INDEX)
        return slice_starts(part->clause.text, "UNIQUE");
    return part->kind == PART_CONSTRAINT && !slice_starts(part->clause.text, "FOREIGN KEY");
}

static Effect part_effect(const SchemaChange *change)
{
    const Part *old = change->old_part;
    const Part *new = change->new_part;
    PartKind kind = new ? new->kind : old->kind;
    Effect effect = harmless;
    const char *risk = NULL;
    if (kind == PART_LABEL && new)
        risk = "its type lacks the label, so it stops at the first row that has it";
    else if (change->kind == SCHEMA_RENAME_PART)
        return effect;
    else if (is_primary_key(old) || is_primary_key(new))
        return new_key_effect();
    else if (old && part_can_refuse_rows(old))
        risk = "it keeps the old rule, so it stops at the first row that breaks it";
    else if (old && slice_is(old->name, "publish_via_partition_root"))
        risk = "it stops at the first partition that it lacks";
    else if (kind == PART_PARTITION && new)
        risk = "it stops at the first such row unless it has a table or a partition for it";
    else if ((kind == PART_PUBLICATION || kind == PART_OPTION) && new)
        risk = "it stops at a table or a column that it lacks, and skips a new table until REFRESH "
               "PUBLICATION";
    else if (kind == PART_PUBLICATION || kind == PART_PARTITION || kind == PART_OPTION)
        effect.subscriber_reason =
            "it keeps the rows that it has, and may get no more changes to them";
    if (risk) {
        effect.subscriber = OUTLOOK_MAY_STOP;
        effect.subscriber_reason = risk;
    }
    return effect;
}

static Effect creation_effect(const Relation *relation)
{
    if (relation->kind != RELATION_TABLE)
        return harmless;
    Effect effect = {OUTLOOK_STOPS, "it has no such table", BOTH, BOTH,
                     "its events get a topic and a subject of their own"};
    for (size_t i = 0; i < relation->part_count; i++)
        if (relation->parts[i].kind == PART_PARTITION)
            effect = part_effect(&(SchemaChange){SCHEMA_ADD_PART, .new_part = &relation->parts[i]});
    return effect;
}

static bool is_sent(const Column *column)
{
    return column && !column->is_withheld;
}

static Effect effect_of(const SchemaDiff *diff, const SchemaChange *change)
{
    const Relation *old = diff->old_relation;
    const Relation *new = diff->new_relation;
    if (old->is_unpublished && new->is_unpublished)
        return (Effect){OUTLOOK_CONTINUES, "the table is not published", BOTH, BOTH,
                        "the table is not published"};
    if ((change->old_column || change->new_column) && !is_sent(change->old_column) &&
        !is_sent(change->new_column))
        return (Effect){OUTLOOK_CONTINUES, "the column is not sent", BOTH, BOTH,
                        "the column is not sent"};
    if (change->kind >= SCHEMA_ADD_PART)
        return part_effect(change);
    if (new->kind != RELATION_TABLE)
        return new->kind == RELATION_ENUM || change->kind == SCHEMA_CREATE_TABLE
                   ? harmless
                   : (Effect){OUTLOOK_MAY_STOP,
                              "a subscription that names the publication gets no more changes",
                              BOTH, BOTH, "no field changes"};
    switch (change->kind) {
    case SCHEMA_ADD_COLUMN:
        return addition_effect(new, change->new_column);
    case SCHEMA_DROP_COLUMN:
        return removal_effect(old, change->old_column);
    case SCHEMA_ALTER_COLUMN:
        return (Effect){OUTLOOK_MAY_STOP, "the catalog no longer says what the column was before",
                        0, BOTH, "the catalog no longer says what the column was before"};
    case SCHEMA_SET_NOT_NULL:
        return (Effect){OUTLOOK_CONTINUES, harmless.subscriber_reason, FORWARD, FORWARD,
                        "new readers cannot read the NULLs in old data"};
    case SCHEMA_DROP_NOT_NULL:
        return (Effect){OUTLOOK_MAY_STOP,
                        "its column is still NOT NULL, so it stops at the first NULL", BACKWARD,
                        BACKWARD, "old readers cannot read a NULL"};
    case SCHEMA_RENAME_COLUMN:
        return (Effect){OUTLOOK_STOPS, "columns are matched by name", 0, 0,
                        "one field goes and another comes: refused unless both have defaults, and "
                        "then readers lose the value"};
    case SCHEMA_ALTER_TYPE:
        return type_effect(change);
    case SCHEMA_RENAME_TABLE:
        if (!change->from)
            return (Effect){OUTLOOK_MAY_STOP, "tables are matched by name", 0, BOTH,
                            "under a new name, events move to another topic and subject"};
        return (Effect){OUTLOOK_STOPS, "tables are matched by name", 0, 0,
                        "events move to another topic and subject"};
    case SCHEMA_CREATE_TABLE:
        return creation_effect(new);
    case SCHEMA_DROP_TABLE:
        return (Effect){OUTLOOK_CONTINUES, "it keeps the table and its rows", BOTH, BOTH,
                        "its topic gets no more events, not even deletes"};
    case SCHEMA_REPLICA_IDENTITY:
        break;
    default:
        return harmless;
    }
    if (strcmp(change->to, "full") == 0)
        return (Effect){OUTLOOK_CONTINUES, "a full old row holds any key that it needs", BOTH, BOTH,
                        "the fields stay; only the before image grows"};
    if (strchr(change->to, '('))
        return new_key_effect();
    return (Effect){
        OUTLOOK_MAY_STOP,
        "updates and deletes fail unless its own identity uses no more than the columns now sent",
        BOTH, BOTH, "the fields stay; only the before image changes"};
}

static const char *registry_word(const Effect *effect)
{
    static const char *const words[] = {"breaking", "backward", "forward", "both"};
    return effect->certain != effect->possible ? "depends" : words[effect->certain];
}

static void merge(Effect *all, Effect effect, bool is_first)
{
    if (is_first || effect.subscriber > all->subscriber) {
        all->subscriber = effect.subscriber;
        all->subscriber_reason = effect.subscriber_reason;
    }
    bool narrows = (all->certain & effect.certain) != all->certain;
    if (is_first || (all->certain == BOTH && narrows) || (all->possible && !effect.possible))
        all->registry_reason = effect.registry_reason;
    else if (all->possible && narrows)
        all->registry_reason = all->possible & effect.possible
                                   ? "its parts hold in opposite directions, unless the columns "
                                     "have defaults, which is not known"
                                   : "its parts hold in opposite directions";
    all->certain &= effect.certain;
    all->possible &= effect.possible;
}

SchemaImpact schema_impact(const SchemaDiff *diff)
{
    SchemaImpact impact = {0};
    Effect all = harmless;
    for (size_t i = 0; i < diff->changes.count; i++)
        merge(&all, effect_of(diff, &diff->changes.items[i]), i == 0);
    /* A new column list adds and removes fields, though no column changes. */
    for (size_t i = 0; i < diff->columns.count && diff->old_relation->is_defined &&
                       diff->new_relation->is_defined;
         i++) {
        ColumnPair pair = diff->columns.items[i];
        bool is_published =
            !diff->old_relation->is_unpublished && !diff->new_relation->is_unpublished;
        if (is_published && pair.new_column && is_sent(pair.old_column) &&
            !is_sent(pair.new_column))
            merge(&all, removal_effect(diff->old_relation, pair.old_column), false);
        if (is_published && pair.old_column && is_sent(pair.new_column) &&
            (!is_sent(pair.old_column) ||
             (pair.old_column->generated && !pair.new_column->generated)))
            merge(&all, addition_effect(diff->new_relation, pair.new_column), false);
    }
    if (all.subscriber != OUTLOOK_CONTINUES || !diff->new_relation->is_unpublished)
        schema_sql_add(&impact.statements, diff);
    impact.outlook = all.subscriber;
    impact.subscriber = (Verdict){outlook_name(all.subscriber), all.subscriber_reason};
    impact.registry = (Verdict){registry_word(&all), all.registry_reason};
    impact.is_backward = all.certain & BACKWARD;
    return impact;
}

void schema_impact_free(SchemaImpact *impact)
{
    string_list_free(&impact->statements);
}

const char *outlook_name(Outlook outlook)
{
    static const char *const names[] = {"continues", "may stop", "stops"};
    return names[outlook];
}
