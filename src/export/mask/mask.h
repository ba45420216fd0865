/* Makes a stream fit to be shared. A masked event is built anew from what may stay, so that
 * nothing comes through by being forgotten. */
#ifndef CDCSCOPE_EXPORT_MASK_MASK_H
#define CDCSCOPE_EXPORT_MASK_MASK_H

#include "export/mask/cipher.h"
#include "filter/filter.h"
#include "model/stream_info.h"

/* It borrows its string. */
typedef struct MaskOptions {
    bool is_on;
    MaskKey key;
    const char *unmasked; /* columns, separated by commas; may be NULL */
} MaskOptions;

typedef struct Masker Masker;

/* Borrows its arguments. `filter` may be NULL. */
NEVER_NULL Masker *masker_create(const MaskOptions *options, const StreamInfo *info,
                                 const Filter *filter);
/* What may be said of the stream, and the tables that the masked events have named so far. */
const StreamInfo *masker_info(Masker *masker);
RelationSet *masker_relations(Masker *masker);
/* The result lasts until the next call. */
const Event *masker_mask(Masker *masker, const Event *event);
/* The unmasked names that no column has had. */
size_t masker_count_unused_names(const Masker *masker);
/* Accepts NULL. */
void masker_free(Masker *masker);

#endif
