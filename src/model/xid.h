/* PostgreSQL's transaction ids, which wrap around, and which of them a reader sees. */
#ifndef CDCSCOPE_MODEL_XID_H
#define CDCSCOPE_MODEL_XID_H

#include "base/slice.h"

typedef uint32_t Xid; /* 0 for none */

/* From `first` to before `end`, across wraparound. */
typedef struct XidRange {
    Xid first;
    Xid end;
} XidRange;

/* It starts zeroed, and its owner frees the items. */
typedef struct Visibility {
    XidRange running;  /* it sees the transactions before these, */
    ARRAY(Xid) unseen; /* and those among them but for these */
} Visibility;

static inline bool xid_precedes(Xid a, Xid b)
{
    return (int32_t)(a - b) < 0;
}

static inline bool xid_in(XidRange range, Xid xid)
{
    return xid && !xid_precedes(xid, range.first) && xid_precedes(xid, range.end);
}

/* Widens a range, which may be zeroed, so that it holds the xid. */
void xid_range_add(XidRange *range, Xid xid);
/* From the text of pg_current_snapshot(), as in 100:104:100,102 */
void visibility_parse(Visibility *visibility, Slice text);
bool visibility_sees(const Visibility *visibility, Xid xid);
/* The transactions that ended between the two. */
XidRange visibility_gain(const Visibility *earlier, const Visibility *later);

#endif
