#include "model/event.h"

#include <ctype.h>

bool value_holds_hex(Value value, const char *tag, Slice *hex)
{
    Slice rest = value.text;
    if (!value.is_json || !slice_skip(&rest, "{\"") || !slice_skip(&rest, tag) ||
        !slice_skip(&rest, "\":\""))
        return false;
    *hex = slice_split(&rest, '"');
    for (size_t i = 0; i < hex->length; i++)
        if (!isxdigit((unsigned char)hex->data[i]))
            return false;
    return slice_is(rest, "}") && hex->length % 2 == 0;
}

const char *event_name(EventKind kind)
{
    static const char *const names[] = {
        [EVENT_BEGIN] = "BEGIN",       [EVENT_COMMIT] = "COMMIT",
        [EVENT_INSERT] = "INSERT",     [EVENT_UPDATE] = "UPDATE",
        [EVENT_DELETE] = "DELETE",     [EVENT_READ] = "READ",
        [EVENT_TRUNCATE] = "TRUNCATE", [EVENT_MESSAGE] = "MESSAGE",
        [EVENT_ORIGIN] = "ORIGIN",     [EVENT_SCHEMA] = "SCHEMA",
        [EVENT_GAP] = "GAP",           [EVENT_UNDECODABLE] = "UNDECODABLE",
        [EVENT_CONTROL] = "CONTROL",
    };
    return names[kind];
}

const char *grouping_name(Grouping grouping)
{
    static const char *const names[] = {[GROUPING_TRANSACTION] = "transaction",
                                        [GROUPING_BATCH] = "batch",
                                        [GROUPING_LONE] = "alone",
                                        [GROUPING_SNAPSHOT] = "snapshot",
                                        [GROUPING_NET_CHANGE] = "net_change"};
    return names[grouping];
}

char event_op(EventKind kind)
{
    return "cudr"[kind - EVENT_INSERT];
}

bool event_holds_ddl(const Event *event)
{
    return event->kind == EVENT_MESSAGE && (slice_is(event->message.prefix, DDL_MESSAGE_PREFIX) ||
                                            slice_is(event->message.prefix, "ddl"));
}
