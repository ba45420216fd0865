/* Allocation that cannot fail: running out of memory ends the program. Callers free(). */
#ifndef CDCSCOPE_BASE_ALLOC_H
#define CDCSCOPE_BASE_ALLOC_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define PRINTF_LIKE(at, first) __attribute__((format(printf, at, first)))
#define NEVER_NULL __attribute__((returns_nonnull))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Ends the program, and says why once the terminal has been given back. `cause` may be NULL. */
_Noreturn void die(const char *message, const char *cause);
_Noreturn void out_of_memory(void);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xrealloc(void *memory, size_t size);
/* NULL is copied as NULL. */
char *xstrdup(const char *text);
NEVER_NULL char *xformat(const char *format, ...) PRINTF_LIKE(1, 2);
NEVER_NULL char *xvformat(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
/* Frees the string in `owner` and hands it `text`. */
void replace_string(char **owner, char *text);

/* A growing array. It starts zeroed, and its owner frees `items`. */
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }
#define ARRAY_PUSH(array, ...)                                                                     \
    ((array).items =                                                                               \
         array_make_room((array).items, (array).count, &(array).capacity, sizeof *(array).items),  \
     (array).items[(array).count] = (__VA_ARGS__), (void)(array).count++)
#define ARRAY_LAST(array) ((array).items[(array).count - 1])

NEVER_NULL void *array_make_room(void *items, size_t count, size_t *capacity, size_t item_size);

#endif
