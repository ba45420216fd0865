/* Open and prepared transactions, in the reports about slots. */
#ifndef CDCSCOPE_DIAGNOSE_OPEN_REPORT_H
#define CDCSCOPE_DIAGNOSE_OPEN_REPORT_H

#include "model/open_transaction.h"
#include "report/json_line.h"
#include "report/report.h"

/* "Transaction 7, of PID 12 (psql) in database "shop",". The caller frees it. */
NEVER_NULL char *open_report_name(const OpenTransaction *open);
/* These leave out the ones that have not lasted, which any busy server has. */
void open_report_add(const OpenTransactions *list, Report *report);
json_t *open_report_json(const OpenTransactions *list);

#endif
