#include "base/alloc.h"

#include <stdio.h>
#include <string.h>

_Noreturn void die(const char *message, const char *cause)
{
    /* While the viewer runs, standard error is buffered until exit() has closed the screen. */
    fprintf(stderr, "cdcscope: error: %s%s%s\n", message, cause ? ": " : "", cause ? cause : "");
    exit(EXIT_FAILURE);
}

_Noreturn void out_of_memory(void)
{
    die("out of memory", NULL);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(MAX(count, 1), MAX(size, 1)));
}

void *xrealloc(void *memory, size_t size)
{
    return checked(realloc(memory, MAX(size, 1)));
}

char *xstrdup(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}

char *xvformat(const char *format, va_list arguments)
{
    char *text = NULL;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *xformat(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    return text;
}

void replace_string(char **owner, char *text)
{
    free(*owner);
    *owner = text;
}

void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = MAX(8, *capacity * 2);
    return xrealloc(items, *capacity * item_size);
}
