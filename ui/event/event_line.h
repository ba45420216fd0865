/* Events and transactions, each on one line. */
#ifndef CDCSCOPE_UI_EVENT_EVENT_LINE_H
#define CDCSCOPE_UI_EVENT_EVENT_LINE_H

#include "model/event.h"
#include "model/relation_set.h"
#include "model/transaction.h"
#include "store/store.h"
#include "ui/term/line.h"

Style event_style(EventKind kind);
/* "~ UPDATE", in a field of even width; the sign alone where the line is narrow. */
void event_line_add_kind(Line *line, EventKind kind);
void event_line_add_table(Line *line, const Relation *relation, bool with_schema);
/* In `width` columns, cut where it is like the other tables. */
void event_line_add_short_table(Line *line, RelationSet *relations, const Relation *relation,
                                bool with_schema, int width);
/* "id=2", or nothing where the table has no key. */
void event_line_add_key(Line *line, const Event *change);
/* The key, and then what the change did. */
void event_line_add_values(Line *line, const Event *change);
/* Anything between BEGIN and COMMIT. Table names are padded to `name_width`. */
void event_line_add(Line *line, Store *store, const Event *event, int name_width);
/* The `name_width` that suits a line of that width. */
int event_line_name_width(RelationSet *relations, int width);

/* "741", "batch" or "snapshot". */
Label transaction_name(const Transaction *transaction);
/* Its name and its time. */
void transaction_line_add_head(Line *line, const Transaction *transaction);
/* "orders 1 insert 2 updates  stock 1 delete", and what else it holds. */
void transaction_line_add_tables(Line *line, RelationSet *relations,
                                 const Transaction *transaction);

#endif
