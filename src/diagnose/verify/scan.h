/* Puts rows of both ends into the workspace: first those that may differ, and later those with
 * certain keys. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_SCAN_H
#define CDCSCOPE_DIAGNOSE_VERIFY_SCAN_H

#include "diagnose/verify/pass.h"

typedef struct Scan {
    bool wants_all;   /* also rows that are known to be equal */
    bool is_fetching; /* set once the hashes are in, for the progress */
    EntrySpan rows;
    bool is_piecewise; /* as of a pass */
    bool has_all;      /* of the rows */
} Scan;

bool scan_measure(Readers *readers, const TablePair *pair, Extent extents[ENDS], Error *error);
void extents_free(Extent extents[ENDS]);

/* Counts the source's rows in the pair's outcome. */
bool scan_table(Readers *readers, TablePair *pair, Scan *scan, Error *error);
/* Each suspect's data starts with its key as the source has it. */
bool scan_suspects(Readers *readers, TablePair *pair, EntrySpan suspects, EntrySpan *rows,
                   Error *error);

#endif
