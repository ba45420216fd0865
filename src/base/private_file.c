#include "base/private_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

int private_file_create(const char *path, Error *error)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        error_set(error, ERROR_FAILED, "could not create file \"%s\": %s", path, strerror(errno));
    return file;
}

const char *temporary_directory(void)
{
    const char *chosen = getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/tmp";
}

int temporary_file_create(void)
{
    char *path = xformat("%s/cdcscope-XXXXXX", temporary_directory());
    int descriptor = mkstemp(path);
    if (descriptor >= 0) {
        unlink(path);
        fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    }
    free(path);
    return descriptor;
}
