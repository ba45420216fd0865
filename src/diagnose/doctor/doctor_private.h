/* What the doctor's checks share. */
#ifndef CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_PRIVATE_H
#define CDCSCOPE_DIAGNOSE_DOCTOR_DOCTOR_PRIVATE_H

#include "diagnose/backlog/stats.h"
#include "diagnose/doctor/doctor.h"

typedef struct Doctor {
    const SourceOptions *options;
    Observer *observer;
    Findings *findings;
    Error *error;
} Doctor;

/* A query gives a schema, a table, a name and a detail. In the texts $t stands for the table, $n
 * for the name and $d for the detail. With no reason and fix, its rows are only notes. */
typedef struct TableCheck {
    const char *id;
    const char *query;
    const char *problem;
    const char *reason;
    const char *fix;
    RunOn run_on;
} TableCheck;

struct Connection;

/* `common_tables` is the query's WITH list. */
bool doctor_check(Doctor *doctor, struct Connection *connection, const char *common_tables,
                  const TableCheck *check);

bool doctor_examine_server(Doctor *doctor);
bool doctor_examine_changelog(Doctor *doctor);
bool doctor_examine_tables(Doctor *doctor, struct Connection *connection,
                           const StringList *publications);
bool doctor_examine_subscriber(Doctor *doctor, struct Connection *publisher,
                               const StringList *publications);
/* Finds the tables in `changed` that none of the publications has. */
bool doctor_find_unpublished(Doctor *doctor, struct Connection *connection,
                             const StringList *publications, const Tally *changed);

#endif
