#include "base/private_file.h"

#include <errno.h>
#include <fcntl.h>

int private_file_create(const char *path, Error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        error_set(error, ERROR_FAILED, "could not create file \"%s\": %s", path, strerror(errno));
    return file;
}
