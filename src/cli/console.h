/* Talking to the user outside the viewer. Data goes to standard output, the rest to standard error.
 */
#ifndef CDCSCOPE_CLI_CONSOLE_H
#define CDCSCOPE_CLI_CONSOLE_H

#include "export/dump.h"
#include "report/report.h"
#include "source/walk.h"

#include <stdio.h>

void console_print_error(const Error *error);
void console_notice(const char *format, ...) PRINTF_LIKE(1, 2);
/* Says what a dump has left out, and fails if that makes its SQL wrong. */
bool console_report_counts(const DumpOptions *options, const DumpCounts *counts, Error *error);
void console_print_report(FILE *file, const Report *report);
/* Fails if anything that was written to standard output is lost. */
bool console_flush(Error *error);
/* At most once a second. */
void console_show_progress(Observer *observer, const char *activity);
/* Prints a walk's notices, and its progress on a terminal. */
Observer console_observer(void);
/* The same, but with --mask it keeps what the notices say to itself. */
Observer console_observer_for(const MaskOptions *mask);
/* Fails unless --yes was given or the user types "yes". */
bool console_confirm(bool yes, const char *question, Error *error);

#endif
