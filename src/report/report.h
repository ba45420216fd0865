/* Findings in words, to be printed or drawn. A report starts zeroed and owns its lines. */
#ifndef CDCSCOPE_REPORT_REPORT_H
#define CDCSCOPE_REPORT_REPORT_H

#include "base/error.h"

typedef enum Tone {
    TONE_TEXT, /* prose, which may be wrapped */
    TONE_HEADING,
    TONE_NOTE,
    TONE_GOOD,
    TONE_WARNING,
    TONE_CODE, /* to be copied and run, so never reflowed */
    TONE_ROW,  /* of a table */
} Tone;

typedef struct ReportLine {
    Tone tone;
    char *text;  /* with hidden characters escaped already */
    char *link;  /* what choosing the line leads to, or NULL */
    double bar;  /* a share to draw after the text; 0 for none */
    int hanging; /* columns by which its wrapped lines are set in further */
} ReportLine;

typedef ARRAY(ReportLine) Report;

/* The result is valid until the next line is added. */
ReportLine *report_add(Report *report, Tone tone, const char *format, ...) PRINTF_LIKE(3, 4);
/* An empty line, except at the top or after another. */
void report_gap(Report *report);
/* A TONE_CODE line for each line of `code`. */
void report_add_code(Report *report, const char *code);
/* The text and the tone of each line of `from`. */
void report_add_all(Report *report, const Report *from);
void report_add_error(Report *report, const Error *error);
void report_free(Report *report);

#endif
