#include "model/xid.h"

void xid_range_add(XidRange *range, Xid xid)
{
    if (range->first == range->end)
        *range = (XidRange){xid, xid + 1};
    if (xid_precedes(xid, range->first))
        range->first = xid;
    if (!xid_precedes(xid, range->end))
        range->end = xid + 1;
}

void visibility_parse(Visibility *visibility, Slice text)
{
    uint64_t xid = 0;
    slice_to_number(slice_split(&text, ':'), &xid);
    visibility->running.first = (Xid)xid;
    slice_to_number(slice_split(&text, ':'), &xid);
    visibility->running.end = (Xid)xid;
    visibility->unseen.count = 0;
    while (slice_to_number(slice_split(&text, ','), &xid))
        ARRAY_PUSH(visibility->unseen, (Xid)xid);
}

bool visibility_sees(const Visibility *visibility, Xid xid)
{
    if (!xid_precedes(xid, visibility->running.end))
        return false;
    for (size_t i = 0; i < visibility->unseen.count; i++)
        if (visibility->unseen.items[i] == xid)
            return false;
    return true;
}

XidRange visibility_gain(const Visibility *earlier, const Visibility *later)
{
    XidRange gain = {0};
    for (size_t i = 0; i < earlier->unseen.count; i++)
        if (visibility_sees(later, earlier->unseen.items[i]))
            xid_range_add(&gain, earlier->unseen.items[i]);
    XidRange fresh = {earlier->running.end, later->running.end};
    while (xid_in(fresh, fresh.first) && !visibility_sees(later, fresh.first))
        fresh.first++;
    if (xid_in(fresh, fresh.first)) {
        xid_range_add(&gain, fresh.first);
        xid_range_add(&gain, fresh.end - 1);
    }
    return gain;
}
