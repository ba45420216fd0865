/* The demo's database and its traffic, which is the same on every run. */
#ifndef CDCSCOPE_LEARN_SHOP_H
#define CDCSCOPE_LEARN_SHOP_H

#include "learn/lab.h"

enum {
    /* Transactions that are there at the start. They include the migration. */
    SHOP_OPENING = 9
};

/* A lab with the shop's tables and first transactions, and a replica from before those. */
Lab *shop_open(Engine engine, Error *error);
/* Commits transaction `number`, counted from 0, and says in `story` what it was. */
bool shop_trade(Lab *lab, uint64_t number, const char **story, Error *error);

#endif
