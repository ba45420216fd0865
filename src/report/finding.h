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
    RUN_ON_PUBLISHER, /* a source that is a server */
    RUN_ON_SUBSCRIBER
} RunOn;

typedef struct Fix {
    char *title; /* where there is a choice of fixes; otherwise NULL */
    char *hint;
    char *sql; /* NULL if no statement does it */
    RunOn run_on;
    char *touches; /* the tables that it changes; may be NULL */
} Fix;

typedef struct Finding {
    const char *id; /* a constant, which scripts rely on */
    Severity severity;
    char *object; /* the table, slot, setting or role; may be NULL */
    char *message;
    char *link; /* a filter for the transaction at fault; may be NULL */
    Report evidence;
    ARRAY(Fix) fixes; /* the safest first */
} Finding;

typedef ARRAY(Finding) Findings;

/* The results of these two are valid until the next is added. */
Finding *findings_add(Findings *findings, Severity severity, const char *id, const char *object,
                      const char *format, ...) PRINTF_LIKE(5, 6);
/* Takes ownership of `sql`. */
Fix *finding_add_fix(Finding *finding, char *sql, const char *hint_format, ...) PRINTF_LIKE(3, 4);
/* Moves all of `from` to the end of `to`. */
void findings_move(Findings *to, Findings *from);
/* Keeps the first `count`. */
void findings_truncate(Findings *findings, size_t count);
size_t findings_count(const Findings *findings, Severity severity);
void findings_free(Findings *findings);

/* Its evidence and its fixes, to stand below a line that gives its message. */
void finding_render_body(const Finding *finding, Report *report);
/* The problems, those with one kind of fix together above it, then the notes, and what works. */
void findings_render(const Findings *findings, Report *report);
/* One object a line, for the problems and the notes. */
void findings_add_json(const Findings *findings, Buffer *out);

#endif
