/* A verification as text, as JSON lines or as SQL. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_OUTPUT_H
#define CDCSCOPE_DIAGNOSE_VERIFY_OUTPUT_H

#include "diagnose/verify/verify.h"
#include "report/report.h"

#include <stdio.h>

typedef struct VerifyFormat {
    const char *name;
    bool (*write)(Verification *verification, FILE *file, Error *error);
    bool has_remarks; /* otherwise they are the caller's to show */
} VerifyFormat;

/* NULL past the last, and for a name that is none. */
const VerifyFormat *verify_format_at(size_t index);
const VerifyFormat *verify_format_named(const char *name);

/* text.c */
bool verification_write_text(Verification *verification, FILE *file, Error *error);
/* What the tables lack, what is not proven, and the conclusion. */
void verification_add_remarks(const Verification *verification, Report *report);
/* As in "2 missing, 1 different, 5 behind". The caller frees it. */
NEVER_NULL char *outcome_describe(const Outcome *outcome);
/* As in "id=5". */
void comparison_add_key(Buffer *out, const TablePair *pair, const RowComparison *row);

#endif
