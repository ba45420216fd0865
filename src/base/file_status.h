/* What stat() can tell of a file's having changed. */
#ifndef CDCSCOPE_BASE_FILE_STATUS_H
#define CDCSCOPE_BASE_FILE_STATUS_H

#include <stdbool.h>
#include <sys/stat.h>

bool file_status_is_same_file(const struct stat *a, const struct stat *b);
/* The same file, with the same size and time of modification. */
bool file_status_equal(const struct stat *a, const struct stat *b);
/* Whether the path still leads to the open file. */
bool file_is_at(int descriptor, const char *path);

#endif
