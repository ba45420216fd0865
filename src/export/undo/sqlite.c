/* SQLite's shell goes on after an error, and would commit the rest. So the script only notes what
 * fails, and rolls back at its end. The stream holds what cascades did, so foreign keys are off. */
#include "export/undo/dialect.h"

#include "base/sql_text.h"

static const char *const operations[] = {"INSERT", "UPDATE", "DELETE"};

static void begin(Buffer *out, const ScriptFacts *facts)
{
    buffer_add(out,
               "PRAGMA foreign_keys = OFF;\n"
               "BEGIN;\n"
               "CREATE TEMP TABLE cdcscope_conflicts (name TEXT);\n"
               "CREATE TEMP TABLE cdcscope_parked (number INTEGER PRIMARY KEY);\n"
               "CREATE TEMP TABLE cdcscope_orphans AS SELECT * FROM pragma_foreign_key_check;\n"
               "INSERT INTO temp.cdcscope_conflicts SELECT 'foreign keys are still on' FROM "
               "pragma_foreign_keys WHERE foreign_keys;\n"
               "CREATE TEMP TABLE cdcscope_running AS SELECT 0 AS writes;\n");
    for (size_t i = 0; i < facts->tables.count * COUNT_OF(operations); i++) {
        const Relation *table = facts->tables.items[i / COUNT_OF(operations)].relation;
        if (!table)
            continue;
        buffer_printf(out, "CREATE TEMP TRIGGER cdcscope_count_%zu AFTER %s ON main.", i,
                      operations[i % COUNT_OF(operations)]);
        term_add_table(out, ENGINE_SQLITE, table);
        buffer_add(out, " BEGIN UPDATE cdcscope_running SET writes = writes + 1; END;\n");
    }
}

static void add_guarded(Buffer *out, Slice statement, Slice row, const char *condition)
{
    buffer_add_slice(out, statement);
    buffer_add(out, ";\n    INSERT INTO temp.cdcscope_conflicts SELECT ");
    sqlite_add_literal(out, row);
    buffer_printf(out, " WHERE changes() <> 1 AND %s;\n", condition);
}

static void end(Buffer *out, const ScriptFacts *facts)
{
    buffer_add(out, "INSERT INTO temp.cdcscope_conflicts SELECT 'a trigger writes again to a table "
                    "that this restores'\n"
                    "    FROM temp.cdcscope_running WHERE writes - (SELECT count(*) FROM "
                    "temp.cdcscope_parked) > ");
    buffer_add_number(out, facts->statements);
    buffer_add(out, ";\n");
    for (size_t i = 0; i < facts->tables.count * COUNT_OF(operations); i++)
        if (facts->tables.items[i / COUNT_OF(operations)].relation)
            buffer_printf(out, "DROP TRIGGER IF EXISTS temp.cdcscope_count_%zu;\n", i);
    buffer_add(
        out,
        "INSERT INTO temp.cdcscope_conflicts SELECT \"table\" || ' rowid=' || quote(rowid) || ', "
        "which needs its row in ' || parent\n"
        "    FROM (SELECT * FROM pragma_foreign_key_check EXCEPT SELECT * FROM "
        "temp.cdcscope_orphans);\n"
        "SELECT 'conflict: ' || name FROM temp.cdcscope_conflicts;\n"
        "CREATE TEMP TABLE cdcscope_verdict (n CONSTRAINT \"a row is no longer as the change left "
        "it\" CHECK (n = 0));\n"
        "INSERT OR ROLLBACK INTO temp.cdcscope_verdict SELECT count(*) FROM "
        "temp.cdcscope_conflicts;\n"
        "DROP TABLE IF EXISTS temp.cdcscope_conflicts; DROP TABLE IF EXISTS temp.cdcscope_parked;\n"
        "DROP TABLE IF EXISTS temp.cdcscope_orphans; DROP TABLE IF EXISTS temp.cdcscope_verdict;\n"
        "DROP TABLE IF EXISTS temp.cdcscope_running;\n"
        "COMMIT;\n");
}

const UndoDialect sqlite_undo = {begin, add_guarded, end, "(SELECT 1 FROM temp.cdcscope_running)"};
