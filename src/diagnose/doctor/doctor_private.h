/* What the doctor's checks share. */
#ifndef CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_PRIVATE_H
#define CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_PRIVATE_H

#include "diagnose/backlog/stats.h"
#include "diagnose/doctor/doctor.h"
#include "pg/slots.h"

enum {
    DOCTOR_READ_MS = 1000 /* of a backlog, for each look at it */
};

typedef struct Doctor {
    const SourceOptions *options;
    Observer *observer;
    Findings *findings;
    Error *error;
    bool seeks_causes;
} Doctor;

/* A query gives a schema, a table, a name and a detail. In the texts $t stands for the table, $n
 * for the name and $d for the detail. With no reason, its rows are only notes. */
typedef struct TableCheck {
    const char *id;
    const char *query;
    const char *problem;
    const char *reason;
    const char *fix;
} TableCheck;

struct Connection;

/* `common_tables` is the query's WITH list. */
bool doctor_check(Doctor *doctor, struct Connection *connection, const char *common_tables,
                  const TableCheck *check);

bool doctor_examine_server(Doctor *doctor);
bool doctor_find_broken_triggers(Doctor *doctor);
bool doctor_examine_changelog(Doctor *doctor);
bool doctor_examine_tables(Doctor *doctor, struct Connection *connection,
                           const StringList *publications);
/* Whether the slot's consumer takes its changes. `publications` may be empty. */
bool doctor_watch_consumer(Doctor *doctor, const SlotInfo *slot, bool can_read,
                           const StringList *publications);
/* Finds the tables in `changed` that none of the publications has. */
bool doctor_find_unpublished(Doctor *doctor, struct Connection *connection,
                             const StringList *publications, const Tally *changed);

#endif
