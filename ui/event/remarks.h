/* What the pane says in words about a change or a transaction. */
#ifndef CDCSCOPE_UI_EVENT_REMARKS_H
#define CDCSCOPE_UI_EVENT_REMARKS_H

#include "model/stream_info.h"
#include "report/report.h"
#include "store/recall.h"

/* Why values are missing or marked, and the fix. */
void remarks_on_change(Report *notes, const StreamInfo *info, const Event *change,
                       RecallOutcome recalled);
void remarks_on_event(Report *notes, const StreamInfo *info, const Event *event);
/* `run` counts the empty transactions that end with this one. */
void remarks_on_transaction(Report *notes, Store *store, const Transaction *transaction,
                            uint64_t run);

#endif
