/* A throwaway source, its replica and the connections to them. One thread at a time uses a lab. */
#ifndef CDCSCOPE_LEARN_LAB_H
#define CDCSCOPE_LEARN_LAB_H

#include "base/wakeup.h"
#include "learn/lesson.h"
#include "learn/rows.h"
#include "source/options.h"

typedef struct Lab Lab;

/* No other thread may be running. Changes are not captured until lab_capture(). */
Lab *lab_open(Engine engine, Error *error);
/* Removes everything. Accepts NULL. */
void lab_close(Lab *lab);
/* Installs the triggers, or creates the publication and the slot. */
bool lab_capture(Lab *lab, Error *error);
/* What stops the lab's work early; may be NULL. */
void lab_set_cancel(Lab *lab, Wakeup *cancel);

/* These five never change, so any thread may ask. The lab owns the strings. */
Engine lab_engine(const Lab *lab);
SourceOptions lab_source(const Lab *lab);
/* The same, with the subscription that has the slot's name as its consumer. */
SourceOptions lab_subscription(const Lab *lab);
const char *lab_replica(const Lab *lab);
/* The psql or sqlite3 command that reaches the source. */
const char *lab_client_command(const Lab *lab);

/* `rows` takes the last statement's answer, and may be NULL. */
bool lab_sql(Lab *lab, Seat seat, const char *sql, Rows *rows, Error *error);
bool lab_in_transaction(const Lab *lab, Seat seat);
/* Fails, saying how, unless the subscriber has every row and is not behind. */
bool lab_verify(Lab *lab, Error *error);
/* Adds what the task answered to `report`. */
bool lab_perform(Lab *lab, const Task *task, Report *report, Error *error);
/* Adds the task as its user would type it. */
void task_describe(const Task *task, Report *report);

#endif
