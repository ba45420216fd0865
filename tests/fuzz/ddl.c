/* Input: a client's query, as capture-ddl sends it. Whatever it is understood to do must compare.
 */
#include "diff/ddl.h"
#include "diff/schema_summary.h"
#include "tests/support/properties.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Slice query = {data, size};
    Arena arena = {0};
    Buffer text = {0};
    Tokens tokens = sql_tokenize(query);
    sql_lay_out(&text, query);
    Relation table = {.schema = slice_of("public"), .name = slice_of("t")};
    Ddl ddl;
    for (size_t number = 0; ddl_find(&arena, &tokens, number, &ddl); number++) {
        Relation before;
        Relation after;
        if (!ddl.name.length || !ddl_apply(&arena, &ddl, &table, &before, &after))
            continue;
        REQUIRE(after.column_count <= MAX_COLUMNS);
        table = *relation_copy(&arena, &after);
        SchemaDiff diff = schema_diff(relation_copy(&arena, &before), &table);
        schema_diff_add_summary(&text, &diff);
        schema_diff_free(&diff);
    }
    buffer_free(&text);
    free(tokens.items);
    arena_free(&arena);
    return 0;
}
