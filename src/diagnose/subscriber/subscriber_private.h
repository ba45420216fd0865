/* What the subscriber's checks share. */
#ifndef CDCSCOPE_DIAGNOSE_SUBSCRIBER_SUBSCRIBER_PRIVATE_H
#define CDCSCOPE_DIAGNOSE_SUBSCRIBER_SUBSCRIBER_PRIVATE_H

#include "diagnose/subscriber/subscriber.h"
#include "pg/connection.h"

#include <jansson.h>

/* A table as it is sent is a JSON object, so that the subscriber can compare it in SQL:
 *   schemaname, tablename      its name in the stream
 *   oid, today_schema, today_name   what the publisher calls it now; the names may be null
 *   ops                        the initials of its operations
 *   is_full                    its replica identity is FULL
 *   columns                    name, type and key of each
 *   generated                  name, type and expression of those that are not sent
 *   filter                     the publication's row filter, or null; a pending table has no such
 * member names_if_renamed           if it has ever been renamed, the tables in its schema today,
 * and for each whether it got its name since then is_reshaped                a column goes and
 * another comes within the transaction Its changes are an array of n (the offset), op, new and old,
 * with the values as text. */

/* arrivals.c. Each result is the caller's; NULL is a failure. */
/* The published tables as they are today. */
json_t *arrivals_published(Subscriber *self);
/* The tables of the walk's transaction, or of the one change that `only` is on. Sets `changes` to
 * an array of their changes, table by table. */
json_t *arrivals_pending(Subscriber *self, Cursor *only, json_t **changes);
/* The first rows that a first copy of the table would bring. */
json_t *arrivals_first_copy(Subscriber *self, const json_t *table);

/* shape.c */
typedef enum Occasion {
    OCCASION_PENDING,  /* the tables of the transaction at fault */
    OCCASION_SUSPECTS, /* the same, when nothing else explains a failure */
    OCCASION_PUBLISHED
} Occasion;

bool shape_check(Subscriber *self, const json_t *tables, Occasion occasion);
/* The WITH list that gives `sub`, `tabs` and `cols`. The caller frees it. */
NEVER_NULL char *shape_common_tables(const Subscriber *self, const json_t *tables);

/* rows.c. Sets `has_effect` if the changes would write anything. */
bool rows_check(Subscriber *self, json_t *table, const json_t *changes, bool *has_effect);

/* columns.c. Each leaves the remedy empty where no statement is known to give the right rows. */
/* Adds to `renamed` the local column that it renames, if any. */
bool columns_remedy_missing(Subscriber *self, const json_t *table, const char *column,
                            const char *type, Remedy *remedy, StringList *renamed);
bool columns_remedy_type(Subscriber *self, const json_t *table, const char *column,
                         const char *type, Remedy *remedy);

/* servers.c */
bool servers_check(Subscriber *self);

/* subscriber.c */
typedef struct CauseKind {
    const char *id;
    const char *message;
    const char *hint;    /* NULL for a note */
    const char *by_hand; /* the hint where there is no statement; may be NULL */
    bool stops;
} CauseKind;

/* Takes ownership of `message`, and frees the remedy. */
Finding *subscriber_add_cause(Subscriber *self, const CauseKind *kind, const char *table,
                              char *message, Remedy *remedy);
/* Turns a failure of a check into a note, and goes on. False if it was a cancel. */
bool subscriber_excuse(Subscriber *self, const char *what);

/* The caller frees the results of these. */
NEVER_NULL char *json_as_literal(const json_t *json);
NEVER_NULL char *sent_name(const json_t *table);       /* schema.name, for people */
NEVER_NULL char *sent_identifier(const json_t *table); /* for SQL on the subscriber */
char *sent_identifier_today(const json_t *table);      /* on the publisher; NULL if it is gone */

static inline const char *member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

#endif
