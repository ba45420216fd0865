#include "model/stream_info.h"

void stream_info_free(StreamInfo *info)
{
    free(info->identity);
    free(info->database);
    free(info->server);
    free(info->name);
    free(info->plugin);
    free(info->slot_plugin);
    free(info->encoding);
    string_list_free(&info->publications);
    free(info->no_recall_reason);
    free(info->no_advance_reason);
}
