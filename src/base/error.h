/* An error as PostgreSQL words one: a message, and where they help a detail and a hint.
 * It starts zeroed and owns its strings until error_clear(). */
#ifndef CDCSCOPE_BASE_ERROR_H
#define CDCSCOPE_BASE_ERROR_H

#include "base/string_list.h"

typedef enum ErrorKind {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_TRANSIENT, /* worth trying again */
    ERROR_CANCELLED,
    ERROR_NEEDS_PASSWORD,
    ERROR_NEEDS_CHOICE, /* the user must pick one of `choices` */
} ErrorKind;

typedef struct Error {
    ErrorKind kind;
    char *message;
    char *detail;
    char *hint;
    char *code; /* the SQLSTATE of a server's error */
    StringList choices;
    const char *subject; /* a constant that says what they are */
} Error;

/* Replaces the whole error. The arguments may point into the old one. */
void error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
void error_detail(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
void error_hint(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Sets the detail to "<intro>: a, b, c." from `choices`. */
void error_list_choices(Error *error, const char *intro);
bool error_has_code(const Error *error, const char *code);
/* Whether it asks the user to choose such a thing. */
bool error_asks_for(const Error *error, const char *subject);

/* Always false. */
bool error_cancelled(Error *error);
void error_copy(Error *to, const Error *from);
void error_clear(Error *error);

/* For `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_set(error, ERROR_FAILED, __VA_ARGS__), false)

#endif
