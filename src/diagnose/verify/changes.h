/* The stream's changes to the tables that are compared, on disk and by key. One thread adds, and
 * another may ask meanwhile. */
#ifndef CDCSCOPE_DIAGNOSE_VERIFY_CHANGES_H
#define CDCSCOPE_DIAGNOSE_VERIFY_CHANGES_H

#include "diagnose/verify/converter.h"
#include "diagnose/verify/judge.h"

typedef struct Changes Changes;

/* What holds for a whole table. A position is that of the last such change, or 0. */
typedef struct TableChanges {
    uint64_t count;
    Position truncated_at;
    Position blind_at; /* a change that does not say which row it is for */
} TableChanges;

/* A value of the stream in the form that reading the column would give. It lives in `arena`. */
Value stream_value(Arena *arena, const TablePair *pair, size_t column, Value value);

/* It borrows the pairs, which are numbered by their place, and the converter. */
Changes *changes_create(const TablePair *pairs, size_t count, Converter *converter, Wakeup *cancel,
                        Error *error);
/* Accepts NULL. */
void changes_free(Changes *changes);

/* `position` is where the target must be to have the event. It can be asked about once flushed. */
bool changes_add(Changes *changes, const Event *event, Position position, Error *error);
bool changes_flush(Changes *changes, Error *error);

TableChanges changes_of_table(Changes *changes, const TablePair *pair);
/* Hands the key's changes to the judge. */
bool changes_judge(Changes *changes, Slice key, Judge *judge, Error *error);
/* The row has that key, and lasts until it returns. */
typedef bool KeyVisitor(void *argument, SourceRow row, bool is_after, Error *error);
/* Visits the keys with any change after one position, or with a choosy one after another: an
 * insert, which needs the key to be free, or a change of key, which needs the row. */
bool changes_visit_keys(Changes *changes, const TablePair *pair, Position after,
                        Position choosy_after, KeyVisitor *visit, void *argument, Error *error);
/* Hands it the inserts and deletes of rows that are also updated, all of it after that position. */
bool changes_judge_beside_updates(Changes *changes, Position after, Judge *judge, Error *error);

#endif
