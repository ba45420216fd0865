/* A list that owns its strings. It starts zeroed. */
#ifndef CDCSCOPE_BASE_STRING_LIST_H
#define CDCSCOPE_BASE_STRING_LIST_H

#include "base/slice.h"

typedef ARRAY(char *) StringList;

/* Takes ownership of `text`. */
void string_list_add(StringList *list, char *text);
void string_list_add_all(StringList *list, const StringList *from);
/* Adds each comma-separated part of `text`, without the space around it. */
void string_list_split(StringList *list, const char *text);
bool string_list_has(const StringList *list, const char *text);
/* The caller frees the result. */
NEVER_NULL char *string_list_join(const StringList *list, const char *separator);
/* As in "a, b or c". The caller frees it. */
NEVER_NULL char *string_list_in_words(const StringList *list, const char *conjunction);
void string_list_free(StringList *list);

#endif
