/* Text that the user hands to a command. */
#ifndef CDCSCOPE_CLI_INPUT_H
#define CDCSCOPE_CLI_INPUT_H

#include "base/buffer.h"
#include "base/error.h"

/* Adds the whole file, or standard input for "-". Refuses more than `limit` bytes. */
bool input_read(const char *path, size_t limit, Buffer *text, Error *error);

#endif
