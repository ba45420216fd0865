#include "base/observer.h"

void observer_notice(Observer *observer, const char *format, ...)
{
    if (!observer || !observer->notice)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    observer->notice(observer, text);
    free(text);
}
