#include "diagnose/subscriber/subscriber_schema.h"

#include "base/units.h"
#include "diff/schema_judge.h"
#include "pg/entries.h"
#include "pg/subscription.h"

struct SubscriberSchema {
    CatalogEntries entries;
    StringList subscribed; /* OIDs */
    Position origin;
};

SubscriberSchema *subscriber_schema_fetch(const SourceOptions *options, Wakeup *cancel,
                                          Error *error)
{
    Connection *connection =
        connection_open(&options->subscriber, &(ResolvedTarget){0}, ROLE_CATALOG, cancel, error);
    if (!connection)
        return NULL;
    SubscriberSchema *schema = xcalloc(1, sizeof *schema);
    SubscriptionState state = {0};
    bool sound = subscription_fetch_state(connection, options->subscription, &state, error);
    char *sql = xformat("SELECT srrelid FROM pg_subscription_rel WHERE srsubid = %u", state.oid);
    sound = sound && connection_list(connection, &schema->subscribed, error, sql);
    sound = sound && entries_fetch_all(connection, &(StringList){0}, &schema->entries, error);
    schema->origin = state.origin;
    free(sql);
    subscription_state_free(&state);
    connection_close(connection);
    if (sound)
        return schema;
    subscriber_schema_free(schema);
    return NULL;
}

static const Relation *find_namesake(const SubscriberSchema *schema, const Relation *version)
{
    for (size_t i = 0; i < schema->entries.count; i++) {
        const Relation *own = &schema->entries.items[i]->relation;
        if (own->kind == version->kind && slice_equal(own->name, version->name) &&
            slice_equal(own->schema, version->schema))
            return own;
    }
    return NULL;
}

static bool is_partition(const Relation *relation)
{
    for (size_t i = 0; i < relation->part_count; i++)
        if (relation->parts[i].kind == PART_PARTITION)
            return true;
    return false;
}

Judgement subscriber_schema_judge(const SubscriberSchema *schema, const Event *event,
                                  Position last_unconfirmed)
{
    const Relation *version = event->relation;
    const Relation *own = find_namesake(schema, version);
    bool sends_rows =
        !version->is_absent && !version->is_unpublished && version->kind != RELATION_PUBLICATION;
    Judgement judgement;
    /* A partition's rows may travel under its root's name. */
    if (sends_rows && version->schema.length && (own || !is_partition(version))) {
        bool is_subscribed =
            own && string_list_has(&schema->subscribed, label_format("%u", own->oid).text);
        judgement = schema_judge(version, own, is_subscribed);
    } else {
        SchemaDiff diff = schema_diff(event->previous_relation, version);
        SchemaImpact impact = schema_impact(&diff);
        judgement = (Judgement){impact.outlook, xstrdup(impact.subscriber.reason)};
        schema_impact_free(&impact);
        schema_diff_free(&diff);
    }
    judgement.has_reached = last_unconfirmed <= schema->origin;
    return judgement;
}

void subscriber_schema_free(SubscriberSchema *schema)
{
    if (!schema)
        return;
    entries_free(&schema->entries);
    string_list_free(&schema->subscribed);
    free(schema);
}
