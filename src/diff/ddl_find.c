/* Finds a statement in a query, and the table that it is about. */
#include "diff/ddl.h"

#include "base/token_reader.h"

static void take_table(TokenReader *reader, Ddl *ddl)
{
    ddl->is_conditional =
        reader_accept(reader, "IF EXISTS") || reader_accept(reader, "IF NOT EXISTS");
    reader_accept(reader, "ONLY");
    ddl->name = reader_take_name(reader);
    while (reader_accept(reader, ".")) {
        ddl->schema = ddl->name;
        ddl->name = reader_take_name(reader);
    }
    reader_accept(reader, "*");
}

static void take_index(TokenReader *reader, Ddl *ddl)
{
    reader_accept(reader, "CONCURRENTLY");
    reader_accept(reader, "IF NOT EXISTS");
    if (!reader_sees(reader, "ON"))
        ddl->index = reader_take_name(reader);
    reader_accept(reader, "ON");
}

/* False for a statement that the trigger does not report. */
static bool read_head(TokenReader reader, Ddl *ddl)
{
    static const struct {
        const char *words;
        DdlVerb verb;
    } heads[] = {{"CREATE TABLE", DDL_CREATE_TABLE},
                 {"CREATE UNLOGGED TABLE"},
                 {"ALTER TABLE", DDL_ALTER_TABLE},
                 {"DROP TABLE", DDL_DROP_TABLE},
                 {"CREATE INDEX", DDL_CREATE_INDEX},
                 {"CREATE UNIQUE INDEX", DDL_CREATE_INDEX},
                 {"ALTER INDEX"},
                 {"DROP INDEX"},
                 {"CREATE TYPE"},
                 {"ALTER TYPE"},
                 {"DROP TYPE"},
                 {"CREATE PUBLICATION"},
                 {"ALTER PUBLICATION"},
                 {"DROP PUBLICATION"}};
    TokenReader whole = reader;
    for (size_t i = 0; i < COUNT_OF(heads); i++) {
        if (!reader_accept(&reader, heads[i].words))
            continue;
        *ddl = (Ddl){heads[i].verb, .schema = {"", 0},
                     .is_unique = reader_sees(&whole, "CREATE UNIQUE")};
        ddl->text = reader_take_text(&whole);
        if (ddl->verb == DDL_CREATE_INDEX)
            take_index(&reader, ddl);
        if (ddl->verb != DDL_OTHER)
            take_table(&reader, ddl);
        ddl->rest = reader.at;
        ddl->end = reader.end;
        return true;
    }
    return false;
}

/* After one of these, a report may not be of the statement or the table that it seems to be. */
static bool may_mislead(TokenReader query)
{
    static const char *const starts[] = {"ROLLBACK",     "ABORT",           "DO",
                                         "CALL",         "SET search_path", "SET LOCAL search_path",
                                         "SET SCHEMA",   "CREATE TEMP",     "CREATE TEMPORARY",
                                         "CREATE LOCAL", "CREATE SCHEMA"};
    while (query.at != query.end) {
        TokenReader statement = reader_split(&query, ";");
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (reader_sees(&statement, starts[i]))
                return true;
    }
    return false;
}

bool ddl_find(Arena *arena, const Tokens *tokens, size_t number, Ddl *ddl)
{
    if (!tokens->count)
        return false;
    TokenReader query = {arena, tokens->items, tokens->items + tokens->count};
    if (may_mislead(query))
        return false;
    for (size_t count = 0; query.at != query.end;)
        if (read_head(reader_split(&query, ";"), ddl) && count++ == number)
            return true;
    return false;
}
