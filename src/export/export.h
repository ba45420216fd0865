/* The output formats. Each turns one event into text. */
#ifndef CDCSCOPE_EXPORT_EXPORT_H
#define CDCSCOPE_EXPORT_EXPORT_H

#include "diff/schema_report.h"
#include "model/stream_info.h"
#include "model/transaction.h"

/* Those that PostgreSQL's values were printed under, for a script to start with. */
#define EXPORT_SQL_SETTINGS                                                                        \
    "SET client_encoding = UTF8; SET DateStyle = ISO; SET IntervalStyle = postgres; SET "          \
    "TimeZone = UTC; SET bytea_output = hex; SET extra_float_digits = 3;\n"

/* It starts zeroed apart from `info`. Its owner drains `out`, and frees it with exporter_free(). */
typedef struct Exporter {
    const StreamInfo *info;
    Buffer out;
    uint64_t unreplayable;      /* changes that SQL could not express */
    bool has_started;           /* SQL's settings have been written */
    bool checks_schema;         /* SQL: someone else sees to DDL */
    bool doubts_key;            /* SQL: today's key does not hold for the next change */
    bool must_find_row;         /* SQL: it may not, so the replay is to check that */
    const Judgement *judgement; /* JSON: on the next schema event; borrowed, and may be NULL */
    ARRAY(bool) has_type_check; /* SQL: by Relation.id */
    Position last_commit;       /* these three are for Debezium */
    char *origin;
    Position origin_position;
    ARRAY(char *) json_names; /* by Relation.id; see json.c */
} Exporter;

/* Each is defined as NAME_format, beside the function that writes it. */
typedef struct ExportFormat {
    const char *name;
    const char *extension;
    void (*write)(Exporter *exporter, const Transaction *transaction, const Event *event);
    bool shows_undecided; /* as such */
    bool recalls;         /* whether or not it is asked to */
    bool replays;         /* a change that it leaves out makes the result wrong */
    bool needs_whole;     /* a row mentions what comes with the commit */
    bool hides_holes;     /* it has no way to show a gap or an undecodable record */
} ExportFormat;

/* For those who need one format in particular. */
void export_text(Exporter *exporter, const Transaction *transaction, const Event *event);
void export_json(Exporter *exporter, const Transaction *transaction, const Event *event);
void export_debezium(Exporter *exporter, const Transaction *transaction, const Event *event);
void export_sql(Exporter *exporter, const Transaction *transaction, const Event *event);
/* What a script must begin with, unless it has. */
void export_sql_start(Exporter *exporter);

/* NULL past the last, and for a name that is none. */
const ExportFormat *export_format_at(size_t index);
const ExportFormat *export_format_named(const char *name);
/* By the ending, or else `usual`. NULL for a recording. */
const ExportFormat *export_format_for_path(const char *path, const ExportFormat *usual);
void exporter_free(Exporter *exporter);

/* What is not a row change, in one line for people. */
void export_describe(Buffer *out, const StreamInfo *info, const Event *event);
/* A value as JSON. False if it held invalid UTF-8. */
bool export_json_value(Buffer *out, Value value);
/* A value as a literal for its own kind of database. */
void export_sql_value(Buffer *out, Engine engine, Value value);

#endif
