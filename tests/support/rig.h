/* A store with all that it needs around it, filled from bytes in memory. A rig owns its parts. */
#ifndef CDCSCOPE_TESTS_SUPPORT_RIG_H
#define CDCSCOPE_TESTS_SUPPORT_RIG_H

#include "format/scanner.h"
#include "store/assembler.h"
#include "store/cursor.h"

typedef struct Rig {
    StreamInfo info;
    RelationSet *relations;
    Store *store;
    Assembler *assembler;
    AssemblerOwner owner;
    Sink sink;       /* into the store */
    Catalog catalog; /* knows only (id, status, amount) with the key id: orders, and full_orders */
    Scanner *scanner;
} Rig;

/* With FORMAT_NONE it has no scanner. */
Rig *rig_create(Format format);
void rig_free(Rig *rig);

/* Hands one record to the scanner. */
void rig_feed(Rig *rig, Position position, Slice record);
/* Reads a whole capture, `step` bytes at a time. False if it is refused. */
bool rig_read_capture(Rig *rig, Slice bytes, size_t step);
void rig_publish(Rig *rig);

/* Everything in the store, with recalled values, in a format of `dump`. The caller frees it. */
Buffer rig_export(Rig *rig, const char *format);

#endif
