/* From arguments to an open source. */
#ifndef CDCSCOPE_CLI_OPEN_H
#define CDCSCOPE_CLI_OPEN_H

#include "cli/options.h"
#include "diagnose/verify/options.h"
#include "export/export.h"
#include "export/mask/mask.h"
#include "filter/filter.h"
#include "source/source.h"
#include "source/stream.h"

/* Checks the options that name a source, and completes `arguments->source`. `file` is the operand
 * that names one, or NULL. */
bool arguments_require_source(Arguments *arguments, const char *file, Error *error);
/* For a command whose one operand, if it has any, is a database as -d takes it. */
bool arguments_settle_connection(Arguments *arguments, Error *error);
/* All that is needed, for a command whose first operand is its SOURCE. */
Source *arguments_open_source(Arguments *arguments, Error *error);

bool arguments_stream_options(const Arguments *arguments, StreamOptions *options, Error *error);
/* All but the tables. Call it before the source is settled. */
bool arguments_verify_options(const Arguments *arguments, VerifyOptions *options, Error *error);
/* With a new key. */
bool arguments_mask(const Arguments *arguments, MaskOptions *options, Error *error);
/* Leaves `filter` NULL if there is none. */
bool arguments_filter(const Arguments *arguments, Filter **filter, Error *error);
/* `usual` names the format to take if none was given. */
const ExportFormat *arguments_format(const Arguments *arguments, const char *usual);
/* For commands whose formats are text and json. */
bool arguments_want_json(const Arguments *arguments);
/* Fails under --read-only. `action` completes "cannot ...". */
bool arguments_allow_writing(const Arguments *arguments, const char *action, Error *error);

static inline const char *arguments_first_operand(const Arguments *arguments)
{
    return arguments->operand_count ? arguments->operands[0] : NULL;
}

#endif
