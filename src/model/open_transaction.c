#include "model/open_transaction.h"

#include "base/sql_text.h"

#include <inttypes.h>

OpenTransaction open_transaction_copy(const OpenTransaction *open)
{
    OpenTransaction copy = *open;
    copy.gid = xstrdup(open->gid);
    copy.database = xstrdup(open->database);
    copy.application = xstrdup(open->application);
    copy.user = xstrdup(open->user);
    copy.activity = xstrdup(open->activity);
    copy.tables = xstrdup(open->tables);
    return copy;
}

void open_transaction_free(OpenTransaction *open)
{
    free(open->gid);
    free(open->database);
    free(open->application);
    free(open->user);
    free(open->activity);
    free(open->tables);
    *open = (OpenTransaction){0};
}

int64_t open_transaction_age_s(const OpenTransaction *open)
{
    return open->since ? MAX(timestamp_now() - open->since, 0) / MICROSECONDS : 0;
}

char *open_transaction_describe_owner(const OpenTransaction *open)
{
    Buffer text = {0};
    if (open->gid) {
        buffer_add(&text, "prepared as ");
        sql_add_literal(&text, slice_of(open->gid));
    } else if (open->pid) {
        buffer_printf(&text, "PID %" PRIu64, open->pid);
    } else {
        buffer_add(&text, "on the primary");
    }
    const char *const parts[] = {open->application, open->user, open->activity};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            buffer_printf(&text, "%s%s%s", count++ ? ", " : " (",
                          parts[i] == open->user ? "user " : "", parts[i]);
    buffer_add(&text, count ? ")" : "");
    return buffer_take(&text);
}

OpenTransaction *open_transactions_find(const OpenTransactions *list, Xid xid)
{
    for (size_t i = 0; i < list->count; i++)
        if ((Xid)list->items[i].xid == xid)
            return &list->items[i];
    return NULL;
}

void open_transactions_remove(OpenTransactions *list, OpenTransaction *open)
{
    open_transaction_free(open);
    list->count--;
    memmove(open, open + 1, (size_t)(list->items + list->count - open) * sizeof *open);
}

void open_transactions_copy(OpenTransactions *to, const OpenTransactions *from)
{
    open_transactions_free(to);
    for (size_t i = 0; i < from->count; i++)
        ARRAY_PUSH(*to, open_transaction_copy(&from->items[i]));
}

void open_transactions_free(OpenTransactions *list)
{
    for (size_t i = 0; i < list->count; i++)
        open_transaction_free(&list->items[i]);
    free(list->items);
    *list = (OpenTransactions){0};
}
