/* Whether a replica can go on from this source. */
#include "replica/apply_private.h"

bool apply_can_resume(const Source *source)
{
    return source->info.identity && !source->info.is_archive;
}

char *apply_describe_source(const Source *source)
{
    const StreamInfo *info = &source->info;
    if (!apply_can_resume(source))
        return xstrdup(info->is_archive ? "a recording or a capture" : source->kind->noun);
    char *names = string_list_join(&info->publications, ", ");
    char *text = xformat("%s%s%s", info->identity, *names ? ", through " : "", names);
    free(names);
    return text;
}

static bool check_origin(const Apply *apply, Error *error)
{
    const ReplicaState *stored = replica_state(apply->replica);
    const char *target = apply->options->target;
    if (strcmp(stored->source, apply->state.source) != 0) {
        error_set(error, ERROR_FAILED, "replica \"%s\" follows another source", target);
        error_detail(error, "It follows %s. This is %s.", stored->source, apply->state.source);
    } else if (!apply_can_resume(apply->source)) {
        error_set(error, ERROR_FAILED, "replica \"%s\" was filled from %s, which cannot be resumed",
                  target, stored->source);
    } else if (strcmp(stored->filter, apply->state.filter) != 0) {
        error_set(error, ERROR_FAILED, "replica \"%s\" was filled with another filter", target);
        error_detail(error, "Its filter is \"%s\".", stored->filter);
    } else if (apply->state.from_snapshot && !stored->from_snapshot) {
        error_set(error, ERROR_FAILED, "replica \"%s\" was started without a snapshot", target);
    } else {
        return true;
    }
    error_hint(error, "Give --target the name of a new file.");
    return false;
}

static bool check_position(const Apply *apply, Error *error)
{
    Source *source = apply->source;
    Position position = apply->state.position;
    ConsumerState consumer = {0};
    if (!source->ops->locate(source, &consumer, error))
        return false;
    free(consumer.holder);
    bool ahead = consumer.confirmed > position;
    if (!ahead && consumer.end >= position)
        return true;
    error_set(error, ERROR_FAILED,
              ahead ? "the source has moved past replica \"%s\""
                    : "the source's position moved backwards, behind replica \"%s\"",
              apply->options->target);
    error_detail(error,
                 ahead ? "The replica is at %s, and the source has been consumed through %s."
                       : "The replica is at %s, and the source ends at %s.",
                 apply_label(apply, position).text,
                 apply_label(apply, ahead ? consumer.confirmed : consumer.end).text);
    error_hint(error, "Start a new replica with --snapshot.");
    return false;
}

static bool check_history(const Apply *apply, Error *error)
{
    Source *source = apply->source;
    sqlite3 *database = apply->replica->database;
    int64_t has_table = false;
    StringList earlier = {0};
    bool checked =
        database_number(database, &has_table, error,
                        "SELECT 1 FROM sqlite_schema WHERE name = 'cdcscope_replica_fingerprint'");
    if (has_table)
        checked = database_list(database, &earlier, error,
                                "SELECT fingerprint FROM cdcscope_replica_fingerprint"
                                " WHERE position = %lld AND fingerprint IS NOT NULL",
                                (long long)apply->state.position);
    char *now = NULL;
    bool differs = false;
    if (earlier.count)
        checked = source->ops->fingerprint(source, apply->state.position, earlier.items[0], &now,
                                           &differs, error);
    free(now);
    string_list_free(&earlier);
    if (!differs)
        return checked;
    error_set(error, ERROR_FAILED, "the source was restored to a time before replica \"%s\"",
              apply->options->target);
    error_detail(error, "The replica may hold changes that the source has lost.");
    error_hint(error, "Start a new replica with --snapshot.");
    return false;
}

bool apply_save_fingerprint(Apply *apply, Error *error)
{
    if (!apply_can_resume(apply->source))
        return true;
    Source *source = apply->source;
    Position position = apply->state.position;
    char *text = NULL;
    /* A source that is away for a moment is no reason to lose what has been applied. */
    Error ignored = {0};
    source->ops->fingerprint(source, position, NULL, &text, &(bool){false}, &ignored);
    error_clear(&ignored);
    bool saved = database_run(apply->replica->database, error,
                              "REPLACE INTO cdcscope_replica_fingerprint (rowid, position, "
                              "fingerprint) VALUES (1, %lld, %Q)",
                              (long long)position, text);
    free(text);
    return saved;
}

bool apply_resume(Apply *apply, Error *error)
{
    const ReplicaState *stored = replica_state(apply->replica);
    if (!stored->source)
        return true;
    if (!check_origin(apply, error))
        return false;
    apply->has_position = true;
    apply->state.position = stored->position;
    apply->state.from_snapshot = stored->from_snapshot;
    apply->outcome->position = apply_label(apply, stored->position);
    return check_position(apply, error) && check_history(apply, error);
}
