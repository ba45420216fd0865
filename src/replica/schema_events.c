/* For a watched database, and what was saved of one. Its schema events are exact, so the replica
 * follows them. */
#include "replica/apply_private.h"

static bool admits(const Apply *apply, const Relation *relation)
{
    return !relation_is_absent(relation) &&
           filter_admits_table(apply->filter, relation->schema, relation->name);
}

static bool follow_rename(Replica *replica, const Relation *old, const Relation *new, Error *error)
{
    StringList columns = {0};
    bool sound =
        replica_list_columns(replica, old->name.data, &columns, error) &&
        (!columns.count || replica_rename_table(replica, old->name.data, new->name.data, error));
    string_list_free(&columns);
    return sound;
}

bool apply_schema_event(Apply *apply, const Event *event, Error *error)
{
    Replica *replica = apply->replica;
    const Relation *old = event->previous_relation;
    const Relation *new = event->relation;
    /* A changelog's have no statement, and come too early or too late. */
    if (apply->source->info.engine != ENGINE_SQLITE || !event->text.length)
        return true;
    if (!admits(apply, new))
        return !admits(apply, old) || replica_drop_table(replica, old->name.data, error);
    if (!relation_is_absent(old) && !admits(apply, old)) {
        error_set(error, ERROR_FAILED,
                  "table \"%s\" was renamed from one that the filter leaves out", new->name.data);
        return replica_refuse_table(replica, new->name.data, error);
    }
    return (slice_equal(old->name, new->name) || follow_rename(replica, old, new, error)) &&
           replica_alter_table(replica, new, error);
}
