/* What a changelog's database has, and how much of it the triggers log. */
#include "source/changelog/changelog_private.h"

bool changelog_list_tables(Source *source, RelationSet *relations, Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    bool sound =
        changelog_open(self, error) && tables_describe_all(self->database, relations, error);
    changelog_let_go(self);
    return sound;
}

/* REPLACE removes the rows in the way of any unique key, the rowid included. The log shows only the
 * primary key, and not which of its values are equal. */
static bool has_other_key(sqlite3 *database, const char *name, int64_t *has_one, Error *error)
{
    return database_number(
        database, has_one, error,
        "SELECT 1 FROM pragma_index_list(%Q) i, pragma_index_xinfo(i.name) WHERE \"unique\""
        " AND (origin <> 'pk' OR cid = -1 OR coll <> 'BINARY' COLLATE NOCASE)"
        " UNION ALL SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM pragma_table_info(%Q) WHERE pk)",
        name, name);
}

/* The caller frees it. */
static char *describe_fault(const Coverage *missing, bool is_own, const char *operations)
{
    if (missing->has_no_triggers)
        return xstrdup("has no triggers");
    if (*operations)
        return xformat("has no trigger that logs %s", operations);
    if (is_own && missing->columns.count)
        return xformat("has triggers that do not log column \"%s\"", missing->columns.items[0]);
    if (missing->has_former_name)
        return xstrdup("is logged under a former name");
    if (is_own && missing->is_out_of_order)
        return xstrdup(
            "has a newer trigger that fires first, and can put its log out of order or cancel it");
    return NULL;
}

static bool describe_logging(ChangelogSource *self, const char *name, Logging *logging,
                             Error *error)
{
    sqlite3 *database = self->database;
    const char *changelog = self->layout.changelog;
    Arena arena = {0};
    Relation *table = NULL;
    Coverage missing = {0};
    int64_t may_mislead = false;
    bool sound = table_describe(database, &arena, slice_of(name), &table, error) &&
                 (!table || table_find_uncovered(database, changelog, table, &missing, error)) &&
                 has_other_key(database, name, &may_mislead, error);
    char *operations = string_list_join(&missing.operations, " or ");
    may_mislead |= logging->is_own && (missing.columns.count || missing.has_other_triggers);
    char *fault = describe_fault(&missing, logging->is_own, operations);
    ARRAY_PUSH(logging->tables,
               (LoggedTable){arena_copy(&logging->arena, slice_of(name)),
                             arena_copy(&logging->arena, slice_of(operations)),
                             arena_copy(&logging->arena, slice_of(fault)), may_mislead});
    free(fault);
    free(operations);
    coverage_free(&missing);
    arena_free(&arena);
    return sound;
}

static bool list_logged(ChangelogSource *self, Logging *logging, Error *error)
{
    StringList names = {0};
    logging->is_own = self->layout.dialect == DIALECT_OWN;
    logging->tables.count = 0;
    arena_reset(&logging->arena);
    bool sound = tables_feeding(self->database, self->layout.changelog, &names, error);
    for (size_t i = 0; sound && i < names.count; i++)
        sound = describe_logging(self, names.items[i], logging, error);
    string_list_free(&names);
    return sound;
}

/* With a rollback journal the header has the version, and reading that takes no lock. */
static bool read_version(ChangelogSource *self, int64_t *version, Error *error)
{
    DatabaseHeader header = database_header(self->database);
    *version = header.schema_version;
    return !header.is_wal ||
           database_number(self->database, version, error, "PRAGMA schema_version");
}

bool changelog_check_logging(Source *source, Logging *logging, Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    int64_t version = 0;
    bool sound = changelog_open(self, error) && read_version(self, &version, error) &&
                 (version == logging->schema_version || list_logged(self, logging, error));
    logging->schema_version = sound ? version : -1;
    changelog_close(self);
    return sound;
}
