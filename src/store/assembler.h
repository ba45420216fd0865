/* Stands before the store, and puts streamed and two-phase transactions together. Each joins the
 * store when it commits, without its subtransactions that were rolled back. For the store's writer.
 */
#ifndef CDCSCOPE_STORE_ASSEMBLER_H
#define CDCSCOPE_STORE_ASSEMBLER_H

#include "store/store.h"

typedef struct Assembler Assembler;

typedef struct AssemblerOwner {
    /* Called now and then while a large transaction joins the store. False stops that for good. */
    bool (*pace)(struct AssemblerOwner *owner);
    /* Takes ownership of `text`. */
    void (*notice)(struct AssemblerOwner *owner, char *text);
} AssemblerOwner;

/* The assembler borrows both. */
Assembler *assembler_create(Store *store, AssemblerOwner *owner);
void assembler_free(Assembler *assembler);

void assembler_put(Assembler *assembler, const Frame *frame, const Event *event);
/* Takes back all that is not whole, because the source will send it again. */
void assembler_retract(Assembler *assembler);
/* Moves what is pending to disk if there is much. */
bool assembler_flush(Assembler *assembler, Error *error);
/* At the end of the stream: reports the transactions that are still undecided, and puts them in
 * the store as such. */
void assembler_finish(Assembler *assembler);
/* Those that wait for a commit or a rollback, or that ended the stream without one. */
uint64_t assembler_count_undecided(const Assembler *assembler);

#endif
