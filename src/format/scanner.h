/* Reads one format's records in order, learns the tables from them, and hands frames on. */
#ifndef CDCSCOPE_FORMAT_SCANNER_H
#define CDCSCOPE_FORMAT_SCANNER_H

#include "base/map.h"
#include "format/wire_format.h"

/* Where frames go. Both arguments are valid during the call only. */
typedef struct Sink {
    void (*put)(struct Sink *sink, const Frame *frame, const Event *event);
} Sink;

/* What the database says of a table today. */
typedef struct Catalog {
    /* By OID, or by name where that is 0. The result lives in `arena`; NULL if there is none. */
    Relation *(*describe)(struct Catalog *catalog, Arena *arena, const Relation *wanted);
    unsigned generation; /* raised when earlier answers may be out of date */
} Catalog;

typedef struct TableState {
    Arena arena;
    Relation name;            /* only its OID, schema and name */
    const Relation *relation; /* the current version; NULL before the first */
    const Relation *facts;    /* the catalog's, or NULL */
    Arena facts_arena;
    unsigned facts_generation;
    bool asked;
    bool facts_are_new; /* until the format's scanner has taken them in */
} TableState;

typedef struct Scanner {
    const WireFormat *format;
    Codec codec;
    Sink *sink;
    Catalog *catalog; /* may be NULL */
    Map tables;
    Map types; /* pgoutput's names for types that are not built in */
    Buffer context;
    Buffer group;          /* what names the open group, in formats that have no BEGIN */
    Event boundary;        /* the latest BEGIN */
    uint32_t announced;    /* the table of a pgoutput Relation message, until the next event */
    bool notes_partitions; /* in the relation set, for a reader that takes them from there */
    uint64_t line;         /* of a capture, for messages; 0 where there is none */
    bool in_transaction;
    bool streamed;               /* inside one of pgoutput's streamed blocks */
    bool uses_sequence;          /* our own JSON showed sequence numbers */
    bool tombstone_would_delete; /* after a flattened event that was no delete */
    bool is_masked;              /* or said this */
} Scanner;

/* The scanner borrows all that it is given. */
Scanner *scanner_create(const WireFormat *format, RelationSet *relations, const char *encoding,
                        Sink *sink, Catalog *catalog);
void scanner_feed(Scanner *scanner, Position position, Slice record);
/* Ends the open group at the end of the input. */
void scanner_finish(Scanner *scanner);
void scanner_free(Scanner *scanner);

/* For the formats. */
void scanner_put(Scanner *scanner, const Event *event);
void scanner_put_undecodable(Scanner *scanner, Position position, Slice record, const char *reason);
/* Ends the open group with a COMMIT of our own making, at the last position seen. */
void scanner_close_group(Scanner *scanner, TransactionState state);
TableState *scanner_table(Scanner *scanner, uint32_t oid, Slice schema, Slice name);
/* Asks the catalog if its answer may be out of date, or `in_doubt`. */
void scanner_consult(Scanner *scanner, TableState *table, bool in_doubt);
/* A version of the table that has only its name, with room for `column_count` columns. */
Relation scanner_draft(Scanner *scanner, const TableState *table, size_t column_count);
/* Marks the catalog's key in `draft`, unless a column of it is missing there. */
void draft_take_key(Relation *draft, const Relation *facts);
/* Makes `draft` the table's current version. */
const Relation *scanner_adopt(Scanner *scanner, TableState *table, Relation *draft);
/* The current version, or one with no columns, for an event that only names the table. */
const Relation *scanner_named_relation(Scanner *scanner, Slice schema, Slice name);

#endif
