/* What the files of the changelog source share. */
#ifndef CDCSCOPE_SOURCE_CHANGELOG_CHANGELOG_PRIVATE_H
#define CDCSCOPE_SOURCE_CHANGELOG_CHANGELOG_PRIVATE_H

#include "format/json/changelog.h"
#include "source/changelog/changelog.h"
#include "sqlite/coverage.h"
#include "sqlite/layout.h"
#include "sqlite/tables.h"

#include <sys/stat.h>

enum {
    COLUMN_SEQ,
    COLUMN_TXID,
    COLUMN_CONSUMED,
    COLUMN_FIELDS,
    COLUMN_EXTRAS = COLUMN_FIELDS + CHANGELOG_FIELDS
};

enum {
    TRAIL_LENGTH = 1024,
    POLL_MS = 20,
    ROWS_PER_LOCK = 2000
};

/* A row, known again by its number and a hash of its contents. */
typedef struct Landmark {
    int64_t seq;
    uint64_t hash; /* 0 where there is no such row */
} Landmark;

typedef struct WatchedTable {
    const Relation *relation;
    char *trigger; /* stays with the table when that is renamed */
} WatchedTable;

typedef ARRAY(WatchedTable) WatchedTables;

/* What a log means by an array of two, as its inserts and deletes show. */
typedef enum Arrays {
    ARRAYS_UNKNOWN,
    ARRAYS_ARE_PAIRS,
    ARRAYS_ARE_VALUES
} Arrays;

typedef struct ChangelogSource {
    Source source;
    Layout layout;
    char *select_list;
    char *consumed_test;
    sqlite3 *database; /* in WAL mode, NULL between looks */
    sqlite3_stmt *page;
    Scanner *scanner;
    Catalog catalog;
    Error catalog_error;
    Buffer record;
    Buffer images[2]; /* a row's old and new one, where they are made here */
    Map definitions;  /* of the tables whose records the log holds */
    Arrays arrays;
    StringList warnings;

    /* What tells that the file has changed. */
    struct stat file;
    struct stat wal; /* zeroes where it is missing or empty */
    char *wal_path;
    bool is_wal;
    int64_t last_news;  /* when a look last found rows */
    int64_t busy_until; /* commits come so fast that the connection stays open until then */
    int64_t next_look;  /* for a commit that was written but not yet visible; 0 for none */
    int64_t look_interval_ms;
    int64_t version;
    int64_t schema_version;
    bool must_look;
    bool must_reopen;
    bool was_replaced;
    int64_t locked_since;

    bool started;
    bool seeking;    /* for the first row that is pending */
    bool in_backlog; /* the rows that were there at the start */
    bool group_is_consumed;
    int64_t read_to;
    int64_t horizon; /* a max(seq) that was seen, and so a commit boundary */
    Landmark last;
    ARRAY(Landmark) trail; /* rows that were read: all the latest, and ever fewer of the older */
    WatchedTables watched;
    struct TableSnapshot *snapshot;
} ChangelogSource;

/* changelog.c */
/* Moves `confirmed` over some more consumed rows; `settled` tells that it reached a pending one. */
bool changelog_seek_pending(ChangelogSource *self, sqlite3 *database, int64_t *confirmed,
                            bool *settled, Error *error);
bool changelog_find_confirmed(ChangelogSource *self, sqlite3 *database, int64_t *confirmed,
                              Error *error);
/* The highest number ever given out, as far as the database remembers. */
bool changelog_high_water(ChangelogSource *self, sqlite3 *database, int64_t *seq, Error *error);

/* advance.c */
bool changelog_advance(Source *source, Move *move, Error *error);

/* fields.c */
/* Puts a row of the log into the form that the decoder reads. The fields last until the next call.
 */
bool changelog_read_fields(ChangelogSource *self, sqlite3_stmt *row, Slice fields[CHANGELOG_FIELDS],
                           bool *is_change, Error *error);

/* records.c */
bool changelog_read_records(ChangelogSource *self, sqlite3_stmt *row,
                            Slice fields[CHANGELOG_FIELDS], bool *is_change, Error *error);
void changelog_forget_definitions(ChangelogSource *self);

/* trial.c */
/* Fails if the log's numbers or its latest rows are not what its columns' names suggest. */
bool changelog_check_understood(ChangelogSource *self, Error *error);

/* file.c */
/* Opens the connection unless it is open. */
bool changelog_open(ChangelogSource *self, Error *error);
/* Closes it where that leaves the application alone with its files, as it is in WAL mode. */
void changelog_let_go(ChangelogSource *self);
void changelog_close(ChangelogSource *self);
/* Waits a moment, unless a look is due. Sets `must_look` if the file may have changed, and then
 * leaves the connection open. */
bool changelog_notice_changes(ChangelogSource *self, Error *error);
void changelog_note_news(ChangelogSource *self);

/* logging.c */
bool changelog_list_tables(Source *source, RelationSet *relations, Error *error);
bool changelog_check_logging(Source *source, Logging *logging, Error *error);

/* reader.c */
ReadResult changelog_read(Source *source, Error *error);
void changelog_put_gap(ChangelogSource *self, int64_t from, int64_t to, const char *reason);

/* continuity.c. Call these inside a read transaction. */
bool changelog_landmark(ChangelogSource *self, int64_t seq, Landmark *landmark, Error *error);
uint64_t changelog_row_hash(sqlite3_stmt *row);
/* Makes it the last row read. */
void changelog_pass(ChangelogSource *self, Landmark landmark);
/* Checks that the log is still the one that was being read, and sets the horizon. */
bool changelog_check_continuity(ChangelogSource *self, Error *error);

/* schema.c */
bool changelog_describe(ChangelogSource *self, Arena *arena, Slice name, Relation **relation,
                        Error *error);
/* Reports what ALTER TABLE did since the last call. */
bool changelog_watch_tables(ChangelogSource *self, Error *error);
void watched_tables_free(WatchedTables *watched);

/* snapshot.c */
bool table_snapshot_read(ChangelogSource *self, Error *error);
/* Whether it has failed in a way that waiting does not fix. */
bool table_snapshot_is_void(const ChangelogSource *self);
void table_snapshot_close(ChangelogSource *self);

#endif
