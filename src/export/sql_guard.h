/* Sees to it that SQL from a live source replays right or says that it does not. DDL is not
 * in the stream: a new column that is simply NULL is added, and any other counts as not replayed.
 */
#ifndef CDCSCOPE_EXPORT_SQL_GUARD_H
#define CDCSCOPE_EXPORT_SQL_GUARD_H

#include "export/export.h"
#include "guard/guard.h"

typedef struct SqlGuard SqlGuard;

/* Call it before the stream starts. Borrows all that it is given; `source` is only asked. */
SqlGuard *sql_guard_create(Source *source, const Filter *filter, Observer *observer, Error *error);
/* Accepts NULL. */
void sql_guard_free(SqlGuard *guard);

/* Each adds to the exporter what must come next, and counts there what is not replayed. */
bool sql_guard_enter(SqlGuard *guard, const Transaction *transaction, RelationSet *relations,
                     Exporter *exporter, Error *error);
/* Before the event is written. */
bool sql_guard_check(SqlGuard *guard, const Event *event, Exporter *exporter, Error *error);
bool sql_guard_pass(SqlGuard *guard, Position read_upto, bool is_end, Exporter *exporter,
                    Error *error);

#endif
