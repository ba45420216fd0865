/* Installing and removing the triggers that log a SQLite database's changes. */
#ifndef CDCSCOPE_ADMIN_TRACK_H
#define CDCSCOPE_ADMIN_TRACK_H

#include "report/report.h"

/* Each works in one transaction, and takes an empty `tables` for all of them. */

/* Also brings the triggers of the tables that were tracked already up to date. `force` is for a
 * database that a migration tool manages. */
bool track_install(const char *path, const StringList *tables, bool force, Report *report,
                   Error *error);
/* The changelog goes too, but only if no table is named and nothing in it is pending. */
bool track_remove(const char *path, const StringList *tables, Report *report, Error *error);

#endif
