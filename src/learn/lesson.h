/* A lesson, parsed from its text. docs/workshop.md describes the format. No I/O happens here. */
#ifndef CDCSCOPE_LEARN_LESSON_H
#define CDCSCOPE_LEARN_LESSON_H

#include "base/arena.h"
#include "base/error.h"
#include "model/stream_info.h"

enum {
    MAX_LESSON_SIZE = 1 << 20,
    MAX_CHOICES = 9
};

/* Where a statement runs. */
typedef enum Seat {
    SEAT_SOURCE,
    SEAT_SECOND,     /* another connection to the source */
    SEAT_SINK,       /* a SQLite database in which the view `pending` shows the stream */
    SEAT_REPLICA,    /* the file that apply writes */
    SEAT_SUBSCRIBER, /* another PostgreSQL database */
    SEAT_COUNT
} Seat;

typedef enum TaskKind {
    TASK_SQL,
    TASK_APPLY,
    TASK_SNAPSHOT, /* a new replica */
    TASK_ADVANCE_ONE,
    TASK_ADVANCE_ALL,
} TaskKind;

typedef struct Task {
    TaskKind kind;
    Seat seat;
    const char *sql;
} Task;

typedef ARRAY(Task) Tasks;

typedef struct Step {
    const char *text;
    const char *conclusion; /* may be NULL */
    const char *question;   /* may be NULL */
    ARRAY(const char *) choices;
    const char *right_choice;
    ARRAY(const char *) hints;
    Tasks faults;      /* run unseen when the step starts */
    Tasks tasks;       /* in a step that waits, the solution */
    Tasks misses;      /* queries that say what the learner did instead */
    Task check;        /* its `sql` may be NULL */
    const char *probe; /* writes that must reach the subscriber; may be NULL */
    bool waits;
    size_t line;
} Step;

/* It starts zeroed and owns everything it points to. */
typedef struct Lesson {
    Arena arena;
    const char *title;
    Engine engine;
    bool needs_postgres;
    bool starts_with_snapshot;
    Step setup; /* runs before changes are captured */
    ARRAY(Step) steps;
} Lesson;

/* Keeps the parts that are for `engine`, unless the lesson needs another. Call lesson_free()
 * whatever the result. */
bool lesson_parse(Slice text, Engine engine, Lesson *lesson, Error *error);
void lesson_free(Lesson *lesson);
const char *seat_name(Seat seat);

#endif
