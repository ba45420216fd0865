#include "model/stream_info.h"

void stream_info_copy(StreamInfo *to, const StreamInfo *from)
{
    *to = *from;
    char **const texts[] = {
        &to->identity,         &to->database,         &to->server,   &to->name,
        &to->plugin,           &to->slot_plugin,      &to->encoding, &to->topic_prefix,
        &to->no_recall_reason, &to->no_advance_reason};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = xstrdup(*texts[i]);
    to->publications = (StringList){0};
    string_list_add_all(&to->publications, &from->publications);
}

void stream_info_free(StreamInfo *info)
{
    free(info->identity);
    free(info->database);
    free(info->server);
    free(info->name);
    free(info->plugin);
    free(info->slot_plugin);
    free(info->encoding);
    free(info->topic_prefix);
    string_list_free(&info->publications);
    free(info->no_recall_reason);
    free(info->no_advance_reason);
}
