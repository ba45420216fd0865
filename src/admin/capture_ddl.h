/* The event trigger that puts the text of DDL into the stream, as a logical message. */
#ifndef CDCSCOPE_ADMIN_CAPTURE_DDL_H
#define CDCSCOPE_ADMIN_CAPTURE_DDL_H

#include "pg/options.h"
#include "report/report.h"

typedef enum DdlAction {
    DDL_INSTALL,
    DDL_REMOVE
} DdlAction;

const char *capture_ddl_script(DdlAction action);
/* Says what the action would do to which database. */
bool capture_ddl_preview(const ConnectionOptions *options, DdlAction action, Report *report,
                         Error *error);
bool capture_ddl_run(const ConnectionOptions *options, DdlAction action, Error *error);

#endif
