#include "base/error.h"

void error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = xvformat(format, arguments);
    va_end(arguments);
    error_clear(error);
    error->kind = kind;
    error->message = message;
}

void error_detail(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace_string(&error->detail, xvformat(format, arguments));
    va_end(arguments);
}

void error_hint(Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    replace_string(&error->hint, xvformat(format, arguments));
    va_end(arguments);
}

void error_list_choices(Error *error, const char *intro)
{
    char *list = string_list_join(&error->choices, ", ");
    error_detail(error, "%s: %s.", intro, list);
    free(list);
}

bool error_has_code(const Error *error, const char *code)
{
    return error->code && strcmp(error->code, code) == 0;
}

bool error_cancelled(Error *error)
{
    error_set(error, ERROR_CANCELLED, "cancelled");
    return false;
}

void error_copy(Error *to, const Error *from)
{
    error_clear(to);
    to->kind = from->kind;
    to->subject = from->subject;
    to->message = xstrdup(from->message);
    to->detail = xstrdup(from->detail);
    to->hint = xstrdup(from->hint);
    to->code = xstrdup(from->code);
    string_list_add_all(&to->choices, &from->choices);
}

void error_clear(Error *error)
{
    free(error->message);
    free(error->detail);
    free(error->hint);
    free(error->code);
    string_list_free(&error->choices);
    *error = (Error){0};
}

bool error_asks_for(const Error *error, const char *subject)
{
    return error->kind == ERROR_NEEDS_CHOICE && strcmp(error->subject, subject) == 0;
}
