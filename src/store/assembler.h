/* Stands before the store, and puts streamed and two-phase transactions together. Each joins the
 * store when it commits, without its subtransactions that were rolled back. For the store's writer.
 */
#ifndef CDCSCOPE_STORE_ASSEMBLER_H
#define CDCSCOPE_STORE_ASSEMBLER_H

#include "model/open_transaction.h"
#include "store/pending.h"
#include "store/store.h"

typedef struct Assembler Assembler;

typedef struct AssemblerOwner {
    /* Called now and then while a large transaction joins the store. False stops that for good. */
    bool (*pace)(struct AssemblerOwner *owner);
    /* Takes ownership of `text`. */
    void (*notice)(struct AssemblerOwner *owner, char *text);
    bool shows_rolled_back; /* so their rows are kept for a while */
} AssemblerOwner;

/* The assembler borrows both. */
Assembler *assembler_create(Store *store, AssemblerOwner *owner);
void assembler_free(Assembler *assembler);

void assembler_put(Assembler *assembler, const Frame *frame, const Event *event);
/* Takes back all that is not whole, because the source will send it again. */
void assembler_retract(Assembler *assembler);
/* Moves what is pending to disk if there is much. */
bool assembler_flush(Assembler *assembler, Error *error);
/* Whether it would come out, if it committed now, exactly as it does unstreamed. */
bool assembler_is_exact(const Assembler *assembler, Xid xid);
/* For the end of the stream. This one names the transactions that are still undecided. */
void assembler_report_undecided(Assembler *assembler);
/* This one puts them in the store as such, and with no rows those of `listed` that sent none. */
void assembler_finish(Assembler *assembler, const OpenTransactions *listed);
PendingArea *assembler_pending(const Assembler *assembler);
/* Those that wait for a commit or a rollback, or that ended the stream without one. */
uint64_t assembler_count_undecided(const Assembler *assembler);

#endif
