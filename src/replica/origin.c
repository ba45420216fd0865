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
        return xstrdup(info->is_archive ? "a recording or a capture" : "a temporary slot");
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
    return check_position(apply, error);
}
