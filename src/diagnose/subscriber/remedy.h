/* Statements for a subscriber, and the script that runs all of them or none. A remedy starts zeroed
 * and owns its strings. */
#ifndef CDCSCOPE_DIAGNOSE_SUBSCRIBER_REMEDY_H
#define CDCSCOPE_DIAGNOSE_SUBSCRIBER_REMEDY_H

#include "base/buffer.h"
#include "base/string_list.h"
#include "model/position.h"

typedef struct Remedy {
    StringList premises; /* conditions in SQL */
    StringList statements;
    StringList tables; /* all that the statements change */
    bool refreshes;    /* which no transaction can hold, so it comes after the rest */
} Remedy;

/* It borrows its strings. */
typedef struct ScriptTarget {
    const char *subscription;
    const char *slot; /* may be NULL */
    Position before;  /* the subscriber must not have applied this far; 0 if it may have */
    bool enables;
} ScriptTarget;

/* Takes ownership of `statement`. One that it has already is left out. */
void remedy_add(Remedy *remedy, const char *table, char *statement);
void remedy_merge(Remedy *remedy, const Remedy *other);
/* The caller frees the results of these two. */
NEVER_NULL char *remedy_script(const Remedy *remedy, const ScriptTarget *target);
/* NULL if it changes no table. */
char *remedy_list_tables(const Remedy *remedy);
void remedy_free(Remedy *remedy);

/* Starts a transaction that fails unless the target and the premises are as they were. It changes
 * nothing then, even in a psql that goes on after an error. `premises` may be NULL. */
void script_begin(Buffer *script, const ScriptTarget *target, const StringList *premises);
void script_add_alter(Buffer *script, const ScriptTarget *target, const char *action);
/* The subscription's row, to stand after FROM. */
void script_add_subscription(Buffer *script, const ScriptTarget *target);

#endif
