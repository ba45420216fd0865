#include "diagnose/open_report.h"

#include "base/units.h"

enum {
    MOST_NAMED = 10
};

char *open_report_name(const OpenTransaction *open)
{
    char *owner = open_transaction_describe_owner(open);
    char *name = xformat("Transaction %u, %s%s in database \"%s\",", (Xid)open->xid,
                         open->gid ? "" : "of ", owner, open->database);
    free(owner);
    return name;
}

void open_report_add(const OpenTransactions *list, Report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const OpenTransaction *open = &list->items[i];
        if (!open->has_lasted || count++ >= MOST_NAMED)
            continue;
        if (count == 1) {
            report_gap(report);
            report_add(report, TONE_HEADING, "Not committed");
        }
        char *name = open_report_name(open);
        report_add(report, TONE_TEXT, "%s is still open%s%s%s%s.", name,
                   open->since ? " after " : "",
                   open->since ? label_duration(open_transaction_age_s(open)).text : "",
                   open->tables ? ", and writes to " : "", open->tables ? open->tables : "");
        free(name);
    }
    if (count > MOST_NAMED)
        report_add(report, TONE_TEXT, "So are %zu younger ones.", count - MOST_NAMED);
    if (count)
        report_add(report, TONE_NOTE,
                   "Every logical slot keeps all WAL since the first write of each, and no advance "
                   "frees it.");
}

json_t *open_report_json(const OpenTransactions *list)
{
    json_t *array = json_array();
    for (size_t i = 0; i < list->count; i++) {
        const OpenTransaction *open = &list->items[i];
        if (open->has_lasted)
            json_array_append_new(
                array,
                json_pack("{sI ss so so so so so}", "xid", (json_int_t)(Xid)open->xid, "state",
                          open->gid ? "prepared" : "open", "pid",
                          json_of_count(open->pid, open->pid), "application",
                          json_of_text(open->application), "gid", json_of_text(open->gid),
                          "database", json_of_text(open->database), "seconds",
                          json_of_count(open->since, (uint64_t)open_transaction_age_s(open))));
    }
    return array;
}
