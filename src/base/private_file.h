/* Files that hold row data, which only their owner may read. */
#ifndef CDCSCOPE_BASE_PRIVATE_FILE_H
#define CDCSCOPE_BASE_PRIVATE_FILE_H

#include "base/error.h"

/* A descriptor for writing, or -1. Fails if the file exists. */
int private_file_create(const char *path, Error *error);
/* $TMPDIR, or /tmp. */
const char *temporary_directory(void);
/* One there that has no name, and so vanishes with the process; -1 with errno set. */
int temporary_file_create(void);

#endif
