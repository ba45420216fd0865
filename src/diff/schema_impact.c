#include "diff/schema_impact.h"

#include "base/sql_text.h"

typedef enum Subscriber {
    CONTINUES,
    MAY_STOP,
    STOPS
} Subscriber;

/* Which way Avro's rules let the two versions read each other. */
enum {
    BACKWARD = 1,
    FORWARD = 2,
    BOTH = BACKWARD | FORWARD
};

typedef struct Effect {
    Subscriber subscriber;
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

static Effect type_effect(const SchemaChange *change)
{
    Effect effect = {
        MAY_STOP,
        "values travel as text, so it stops at the first one that its old type cannot "
        "hold, or rounds it",
        0, 0, "the field's type, precision or scale changes in a way that Avro cannot promote"};
    if (slice_is(slice_of(change->from), "text")) {
        effect.subscriber = CONTINUES;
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

static Effect effect_of(const SchemaChange *change)
{
    switch (change->kind) {
    case SCHEMA_ADD_COLUMN:
        return (Effect){STOPS, "it has no column for the new value", FORWARD, BOTH,
                        "forward always; backward only if the column is nullable or has a default, "
                        "which the stream does not carry"};
    case SCHEMA_DROP_COLUMN:
        return (Effect){
            MAY_STOP,
            "its extra column gets its default, so inserts fail only if it is NOT NULL without one",
            BACKWARD, BOTH,
            "backward always; forward only if the column was nullable or had a default, which the "
            "stream does not carry"};
    case SCHEMA_RENAME_COLUMN:
        return (Effect){STOPS, "columns are matched by name", 0, 0,
                        "one field goes and another comes: refused unless both have defaults, and "
                        "then readers lose the value"};
    case SCHEMA_ALTER_TYPE:
        return type_effect(change);
    case SCHEMA_RENAME_TABLE:
        return (Effect){STOPS, "tables are matched by name", 0, 0,
                        "events move to another topic and subject"};
    case SCHEMA_CREATE_TABLE:
        return (Effect){STOPS, "it has no such table", BOTH, BOTH,
                        "its events get a topic and a subject of their own"};
    case SCHEMA_DROP_TABLE:
        return (Effect){CONTINUES, "it keeps the table and its rows", BOTH, BOTH,
                        "its topic gets no more events, not even deletes"};
    case SCHEMA_REPLICA_IDENTITY:
        break;
    }
    if (strcmp(change->to, "full") == 0)
        return (Effect){CONTINUES, "a full old row holds any key that it needs", BOTH, BOTH,
                        "the fields stay; only the before image grows"};
    if (strchr(change->to, '('))
        return (Effect){
            MAY_STOP,
            "updates and deletes fail unless its own identity uses no more than the new key", 0, 0,
            "the schema of the message key changes"};
    return (Effect){
        MAY_STOP,
        "updates and deletes fail unless its own identity uses no more than the columns now sent",
        BOTH, BOTH, "the fields stay; only the before image changes"};
}

static void add_rename_table(SchemaImpact *impact, const Relation *old, const Relation *new)
{
    const char *const actions[] = {"SET SCHEMA", "RENAME TO"};
    const Slice from[] = {old->schema, old->name};
    const Slice to[] = {new->schema, new->name};
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (slice_equal(from[i], to[i]))
            continue;
        Buffer sql = {0};
        buffer_add(&sql, "ALTER TABLE ");
        sql_add_table(&sql, i ? new->schema : old->schema, old->name);
        buffer_printf(&sql, " %s ", actions[i]);
        sql_add_name(&sql, to[i]);
        buffer_add_char(&sql, ';');
        string_list_add(&impact->statements, buffer_take(&sql));
    }
}

static void add_alter_column(SchemaImpact *impact, const Relation *table,
                             const SchemaChange *change)
{
    static const char *const verbs[] = {[SCHEMA_ADD_COLUMN] = "ADD",
                                        [SCHEMA_DROP_COLUMN] = "DROP",
                                        [SCHEMA_RENAME_COLUMN] = "RENAME",
                                        [SCHEMA_ALTER_TYPE] = "ALTER"};
    Buffer sql = {0};
    buffer_add(&sql, "ALTER TABLE ");
    sql_add_table(&sql, table->schema, table->name);
    buffer_printf(&sql, " %s COLUMN ", verbs[change->kind]);
    sql_add_name(&sql, (change->old_column ? change->old_column : change->new_column)->name);
    if (change->kind == SCHEMA_RENAME_COLUMN) {
        buffer_add(&sql, " TO ");
        sql_add_name(&sql, change->new_column->name);
    } else if (change->to) {
        buffer_printf(&sql, " %s%s", change->kind == SCHEMA_ALTER_TYPE ? "TYPE " : "", change->to);
    }
    buffer_add_char(&sql, ';');
    string_list_add(&impact->statements, buffer_take(&sql));
}

/* Beside an added column, a dropped one may have been renamed and retyped, and holds its values. */
static bool is_doubtful_drop(const SchemaDiff *diff, const SchemaChange *change)
{
    for (size_t i = 0; change->kind == SCHEMA_DROP_COLUMN && i < diff->changes.count; i++)
        if (diff->changes.items[i].kind == SCHEMA_ADD_COLUMN)
            return true;
    return false;
}

static const char *registry_word(const Effect *effect)
{
    static const char *const words[] = {"breaking", "backward", "forward", "both"};
    return effect->certain != effect->possible ? "depends" : words[effect->certain];
}

SchemaImpact schema_impact(const SchemaDiff *diff)
{
    static const char *const subscriber_words[] = {"continues", "may stop", "stops"};
    SchemaImpact impact = {0};
    Effect all = {CONTINUES, "nothing differs", BOTH, BOTH, "nothing differs"};
    for (size_t i = 0; i < diff->changes.count; i++) {
        const SchemaChange *change = &diff->changes.items[i];
        Effect effect = effect_of(change);
        if (i == 0 || effect.subscriber > all.subscriber) {
            all.subscriber = effect.subscriber;
            all.subscriber_reason = effect.subscriber_reason;
        }
        if (all.certain == BOTH || (all.possible && !effect.possible))
            all.registry_reason = effect.registry_reason;
        else if (all.possible && (all.certain & effect.certain) != all.certain)
            all.registry_reason = all.possible & effect.possible
                                      ? "its parts hold in opposite directions, unless the columns "
                                        "have defaults, which the stream does not carry"
                                      : "its parts hold in opposite directions";
        all.certain &= effect.certain;
        all.possible &= effect.possible;

        impact.may_hide_rows |=
            change->kind == SCHEMA_ADD_COLUMN || change->kind == SCHEMA_ALTER_TYPE;
        if (change->kind == SCHEMA_RENAME_TABLE)
            add_rename_table(&impact, diff->old_relation, diff->new_relation);
        else if (change->kind <= SCHEMA_ALTER_TYPE && !is_doubtful_drop(diff, change))
            add_alter_column(&impact, diff->new_relation, change);
    }
    impact.subscriber = (Verdict){subscriber_words[all.subscriber], all.subscriber_reason};
    impact.registry = (Verdict){registry_word(&all), all.registry_reason};
    return impact;
}

void schema_impact_free(SchemaImpact *impact)
{
    string_list_free(&impact->statements);
}

static void describe_caveats(const SchemaDiff *diff, Report *report)
{
    bool renamed = false;
    bool reshaped = false;
    for (size_t i = 0; i < diff->changes.count; i++) {
        const SchemaChange *change = &diff->changes.items[i];
        renamed |= change->inferred && change->kind <= SCHEMA_RENAME_COLUMN;
        reshaped |= change->kind <= SCHEMA_DROP_COLUMN;
    }
    if (renamed)
        report_add(report, TONE_NOTE,
                   "Inferred: the stream cannot tell a rename from a drop and an add.");
    if (reshaped && diff->new_relation->message.length)
        report_add(report, TONE_NOTE, "A change to the publication's column list looks the same.");
}

void schema_impact_describe(const SchemaDiff *diff, Engine engine, bool is_due, Report *report)
{
    SchemaImpact impact = schema_impact(diff);
    if (engine == ENGINE_POSTGRES && !is_due && impact.statements.count) {
        report_add(report, TONE_TEXT,
                   "Subscriber: %s: %s. Change nothing there until it has come this far; "
                   "\"cdcscope doctor --subscription\" then prints the step.",
                   impact.subscriber.word, impact.subscriber.reason);
    } else if (engine == ENGINE_POSTGRES) {
        report_add(report, TONE_TEXT, "Subscriber: %s: %s.%s", impact.subscriber.word,
                   impact.subscriber.reason, impact.statements.count ? " To match:" : "");
        for (size_t i = 0; i < impact.statements.count; i++)
            report_add_code(report, impact.statements.items[i]);
        for (size_t i = 0; i < diff->changes.count; i++)
            if (is_doubtful_drop(diff, &diff->changes.items[i]))
                report_add(report, TONE_WARNING,
                           "That does not drop \"%.*s\", which may have been renamed with a new "
                           "type. If so, use RENAME COLUMN and ALTER COLUMN ... TYPE in place of "
                           "ADD COLUMN, or old rows lose its values.",
                           SLICE_ARGS(diff->changes.items[i].old_column->name));
    }
    report_add(report, TONE_TEXT, "Schema registry: %s: %s.", impact.registry.word,
               impact.registry.reason);
    if (impact.may_hide_rows)
        report_add(report, TONE_WARNING,
                   "A rewrite or a new default sends no rows, so old rows in a copy can be "
                   "silently wrong. %s",
                   engine == ENGINE_POSTGRES
                       ? "Give a new column the publisher's default, or resync: drop the table "
                         "from the publication, REFRESH PUBLICATION, TRUNCATE it on "
                         "the subscriber, add it back and refresh again."
                       : "To resync, take a new snapshot.");
    describe_caveats(diff, report);
    schema_impact_free(&impact);
}

void schema_event_describe(const Event *event, Engine engine, bool is_due, Report *report)
{
    if (event->text.length) {
        char *statements = slice_dup(event->text);
        report_add(report, TONE_NOTE,
                   engine == ENGINE_SQLITE
                       ? "In the schema, that is:"
                       : "DDL captured for this table (any role can send such a message):");
        report_add_code(report, statements);
        free(statements);
    }
    SchemaDiff diff = schema_diff(event->previous_relation, event->relation);
    if (diff.changes.count)
        schema_impact_describe(&diff, engine, is_due, report);
    schema_diff_free(&diff);
}
