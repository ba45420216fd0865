#include "diagnose/explain/incident.h"

#include "diagnose/explain/log_trace.h"
#include "pg/connection.h"

const StreamInfo *incident_info(const Incident *incident)
{
    return store_info(incident->subscriber.walk.cursor->store);
}

/* A subscription's slot has its name, unless that was chosen otherwise. */
ScriptTarget incident_script_target(const Incident *incident)
{
    const Subscriber *subscriber = &incident->subscriber;
    ScriptTarget target = {subscriber->options->subscription, incident_info(incident)->name,
                           subscriber->walk.transaction.position, .enables = true};
    if (!target.subscription && incident->logged)
        target.subscription = incident->logged->subscription;
    if (!target.subscription)
        target.subscription = target.slot ? target.slot : "subscription_name";
    return target;
}

/* The log line that names a transaction came with the same version. */
bool incident_can_skip(const Incident *incident)
{
    const Connection *connection = incident->subscriber.connection;
    if (connection)
        return PQserverVersion(connection->handle) >= 150000;
    return incident->logged->has_xid || incident->logged->commit_lsn;
}

const Obstacle *incident_obstacle_at(const Incident *incident, StoreOffset offset)
{
    const Causes *causes = &incident->subscriber.causes;
    for (size_t i = 0; i < causes->obstacles.count; i++)
        if (causes->obstacles.items[i].offset == offset)
            return &causes->obstacles.items[i];
    return NULL;
}

bool incident_check_read(const Incident *incident, Error *error)
{
    const Error *failure = &incident->subscriber.walk.error;
    if (failure->message)
        error_copy(error, failure);
    return !failure->message;
}

static bool is_logged(Subscriber *subscriber)
{
    const Incident *incident = CONTAINER_OF(subscriber, Incident, subscriber);
    return subscriber->walk.transaction.xid == incident->logged->xid;
}

/* The latest error that is this subscription's, and about a transaction that is still pending. */
static const SubscriberError *find_current_error(const Incident *incident)
{
    const Subscriber *subscriber = &incident->subscriber;
    const SlotInfo *slot = slot_list_find(&subscriber->slots, subscriber->state.slot);
    Position passed = MAX(subscriber->state.origin, slot ? slot->confirmed : 0);
    Label origin = label_format("pg_%u", subscriber->state.oid);
    for (size_t i = incident->errors.count; i-- > 0;) {
        const SubscriberError *error = &incident->errors.items[i];
        bool is_ours = !error->origin || strcmp(error->origin, origin.text) == 0;
        bool is_pending = !error->commit_lsn || error->commit_lsn >= passed;
        if (is_ours && is_pending && error->has_xid)
            return error;
    }
    return NULL;
}

static bool trace_subscription(Incident *incident)
{
    Subscriber *subscriber = &incident->subscriber;
    if (!subscriber_watch(subscriber))
        return false;
    const SubscriberError *logged = find_current_error(incident);
    incident->logged = logged;
    if (logged && logged->commit_lsn)
        subscriber->is_wanted = is_logged;
    if (!subscriber_find_causes(subscriber))
        return false;
    if (logged && (!subscriber->has_transaction || !is_logged(subscriber)))
        incident->logged = NULL;
    return true;
}

bool incident_trace(const SourceOptions *options, const char *log_text, Observer *observer,
                    Incident *incident, Error *error)
{
    incident->subscriber = (Subscriber){options, observer, error};
    subscriber_errors_parse(slice_of(log_text), &incident->errors);
    if (options->subscription)
        return trace_subscription(incident);
    LogTrace trace = {&incident->subscriber, &incident->errors};
    bool traced = log_trace(&trace);
    incident->logged = trace.logged;
    incident->publications = trace.all_publications;
    incident->may_have_foreign_rows = trace.all_publications;
    return traced;
}

void incident_free(Incident *incident)
{
    subscriber_free(&incident->subscriber);
    subscriber_errors_free(&incident->errors);
    free(incident->publications);
}
