/* A conclusion as data, which text, JSON and the viewer render. A list of findings starts zeroed,
 * and owns them and their strings. */
#ifndef CDCSCOPE_REPORT_FINDING_H
#define CDCSCOPE_REPORT_FINDING_H

#include "base/buffer.h"
#include "report/report.h"

typedef enum Severity {
    SEVERITY_OK,
    SEVERITY_NOTE, /* worth knowing, but no fault */
    SEVERITY_PROBLEM
} Severity;

typedef enum RunOn {
    RUN_ON_SOURCE,
    RUN_ON_SUBSCRIBER
} RunOn;

typedef struct Fix {
    char *title; /* where there is a choice of fixes; otherwise NULL */
    char *hint;
    char *sql; /* NULL if no statement does it */
    RunOn run_on;
} Fix;

typedef struct Finding {
    const char *id; /* a constant, which scripts rely on */
    Severity severity;
    char *object; /* the table, slot, setting or role; may be NULL */
    char *message;
    Report evidence;
    ARRAY(Fix) fixes; /* the safest first */
} Finding;

typedef ARRAY(Finding) Findings;

/* The results of these two are valid until the next is added. */
Finding *findings_add(Findings *findings, Severity severity, const char *id, const char *object,
                      const char *format, ...) PRINTF_LIKE(5, 6);
/* Takes ownership of `sql`. */
Fix *finding_add_fix(Finding *finding, char *sql, const char *hint_format, ...) PRINTF_LIKE(3, 4);
size_t findings_count(const Findings *findings, Severity severity);
void findings_free(Findings *findings);

/* Its evidence and its fixes, to stand below a line that gives its message. */
void finding_render_body(const Finding *finding, Report *report);
/* The problems, those with one kind of fix together above it, and then the notes. */
void findings_render(const Findings *findings, Report *report);
/* One object a line. */
void findings_add_json(const Findings *findings, Buffer *out);

#endif
