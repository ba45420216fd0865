/* What a statement of PostgreSQL's DDL does to a table. The results borrow from the arguments,
 * and have the rest in the arena. */
#ifndef CDCSCOPE_DIFF_DDL_H
#define CDCSCOPE_DIFF_DDL_H

#include "base/sql_tokens.h"
#include "model/relation.h"

typedef enum DdlVerb {
    DDL_OTHER,
    DDL_CREATE_TABLE,
    DDL_ALTER_TABLE,
    DDL_DROP_TABLE,
    DDL_CREATE_INDEX
} DdlVerb;

typedef struct Ddl {
    DdlVerb verb;
    Slice text;
    Slice schema; /* empty unless it is named */
    Slice name;   /* of the table; empty for DDL_OTHER */
    Slice index;
    bool is_unique;
    bool is_conditional; /* on whether the table exists */
    const Token *rest;   /* after the table's name */
    const Token *end;
} Ddl;

/* Among the statements that capture-ddl reports, the one with that number, from 0. */
bool ddl_find(Arena *arena, const Tokens *tokens, size_t number, Ddl *ddl);
/* `known` has as much of the table as is known. False unless all of the statement is understood. */
bool ddl_apply(Arena *arena, const Ddl *ddl, const Relation *known, Relation *before,
               Relation *after);

#endif
