#include "sqlite/tables.h"

#include <strings.h>

bool tables_list(sqlite3 *database, const char *name, StringList *names, Error *error)
{
    /* SQLite takes an FTS table's external content for one of that table's own. */
    return database_list(database, names, error,
                         "SELECT name FROM pragma_table_list l WHERE schema = 'main' AND (type = "
                         "'table' OR type = 'shadow' AND name IN"
                         " (SELECT name || '_content' FROM sqlite_master WHERE replace(sql, ' ', "
                         "'') LIKE '%%content=%%'))"
                         " AND name NOT LIKE 'sqlite\\_%%' ESCAPE '\\' AND coalesce(name = %Q "
                         "COLLATE NOCASE, 1) ORDER BY name",
                         name);
}

bool table_describe(sqlite3 *database, Arena *arena, Slice name, Relation **relation, Error *error)
{
    ARRAY(Column) columns = {0};
    sqlite3_stmt *row = database_prepare(
        database, error,
        "SELECT name, type, pk, hidden, \"notnull\" FROM pragma_table_xinfo(?) WHERE hidden <> 1");
    database_bind_text(row, 1, name);
    while (sqlite3_step(row) == SQLITE_ROW)
        ARRAY_PUSH(columns, (Column){.name = arena_copy(arena, database_text(row, 0)),
                                     .type = arena_copy(arena, database_text(row, 1)),
                                     .key = sqlite3_column_int(row, 2),
                                     .generated = sqlite3_column_int(row, 3) ? GENERATED_STORED
                                                                             : GENERATED_NO,
                                     .not_null = sqlite3_column_int(row, 4)});
    *relation = columns.count ? relation_copy(arena, &(Relation){.name = name,
                                                                 .columns = columns.items,
                                                                 .column_count = columns.count,
                                                                 .columns_proven = true})
                              : NULL;
    free(columns.items);
    return database_finish(row, error);
}

bool tables_describe_all(sqlite3 *database, RelationSet *relations, Error *error)
{
    StringList names = {0};
    bool sound = tables_list(database, NULL, &names, error);
    for (size_t i = 0; sound && i < names.count; i++) {
        Arena arena = {0};
        Relation *table = NULL;
        sound = table_describe(database, &arena, slice_of(names.items[i]), &table, error);
        if (table)
            relation_set_intern(relations, table);
        arena_free(&arena);
    }
    string_list_free(&names);
    return sound;
}

char *replica_name_for(Slice schema, Slice name)
{
    if (!schema.length || slice_is(schema, "public"))
        return slice_dup(name);
    return xformat("%.*s_%.*s", SLICE_ARGS(schema), SLICE_ARGS(name));
}

const Column *table_rowid_alias(const Relation *table)
{
    const Column *key = relation_sole_key(table);
    return key && strcasecmp(key->type.data, "INTEGER") == 0 ? key : NULL;
}
