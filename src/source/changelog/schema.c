/* Follows the definitions of the logged tables, which the log itself shows late or never. */
#include "source/changelog/changelog_private.h"

#include "diff/schema_diff.h"

bool changelog_describe(ChangelogSource *self, Arena *arena, Slice name, Relation **relation,
                        Error *error)
{
    if (!table_describe(self->database, arena, name, relation, error))
        return false;
    const char *chosen = self->source.options.key;
    if (!chosen || (*relation && relation_has_key(*relation)))
        return true;
    StringList key = {0};
    string_list_split(&key, chosen);
    if (!*relation) {
        *relation = arena_alloc(arena, sizeof **relation);
        **relation = (Relation){.name = arena_copy(arena, name),
                                .column_count = key.count,
                                .columns = arena_alloc(arena, key.count * sizeof(Column))};
        for (size_t i = 0; i < key.count; i++)
            (*relation)->columns[i].name = arena_copy(arena, slice_of(key.items[i]));
    }
    size_t found = 0;
    for (size_t i = 0; i < (*relation)->column_count; i++)
        found += string_list_has(&key, (*relation)->columns[i].name.data);
    for (size_t i = 0; found == key.count && i < (*relation)->column_count; i++)
        (*relation)->columns[i].key = string_list_has(&key, (*relation)->columns[i].name.data);
    string_list_free(&key);
    return true;
}

void watched_tables_free(WatchedTables *watched)
{
    for (size_t i = 0; i < watched->count; i++)
        free(watched->items[i].trigger);
    free(watched->items);
    *watched = (WatchedTables){0};
}

static const Relation *other_version(const WatchedTables *others, const WatchedTable *table)
{
    const Relation *renamed = NULL;
    for (size_t i = 0; i < others->count; i++) {
        const WatchedTable *other = &others->items[i];
        if (slice_equal(other->relation->name, table->relation->name))
            return other->relation;
        if (other->trigger && table->trigger && strcmp(other->trigger, table->trigger) == 0)
            renamed = other->relation;
    }
    return renamed;
}

static void report_change(ChangelogSource *self, const WatchedTable *table)
{
    const Relation *old = other_version(&self->watched, table);
    if (!old || old == table->relation || !self->started)
        return;
    SchemaDiff diff = schema_diff(old, table->relation);
    if (diff.changes.count)
        scanner_put(self->scanner, &(Event){.kind = EVENT_SCHEMA,
                                            .position = (Position)self->read_to,
                                            .time = timestamp_now(),
                                            .relation = table->relation,
                                            .previous_relation = old,
                                            .provenance.evidence = EVIDENCE_CATALOG});
    schema_diff_free(&diff);
}

typedef struct Faults {
    StringList blind; /* quoted names */
    StringList others;
} Faults;

static bool check_triggers(ChangelogSource *self, const WatchedTable *table, Faults *faults,
                           Error *error)
{
    const char *name = table->relation->name.data;
    Coverage missing = {0};
    bool checked = table_find_uncovered(self->database, self->layout.changelog, table->relation,
                                        &missing, error);
    char *columns = string_list_join(&missing.columns, ", ");
    char *operations = string_list_join(&missing.operations, " or ");
    if (missing.has_no_triggers)
        string_list_add(&faults->blind, xformat("\"%s\"", name));
    else if (missing.operations.count)
        string_list_add(&faults->others, xformat("no trigger on \"%s\" logs %s", name, operations));
    if (missing.columns.count)
        string_list_add(&faults->others, xformat("the triggers on \"%s\" do not cover every "
                                                 "column: %s not logged, or only under an old name",
                                                 name, columns));
    if (missing.has_former_name)
        string_list_add(&faults->others,
                        xformat("table \"%s\" is logged under a former name", name));
    if (missing.is_out_of_order)
        string_list_add(&faults->others, xformat("a newer trigger on \"%s\" fires first, and can "
                                                 "put its log out of order or cancel it",
                                                 name));
    free(columns);
    free(operations);
    coverage_free(&missing);
    return checked;
}

/* Each is said once, and all stay in the status for as long as they hold. */
static void warn(ChangelogSource *self, const Faults *faults)
{
    StringList warnings = {0};
    char *names = string_list_in_words(&faults->blind, "and");
    if (faults->blind.count)
        string_list_add(&warnings,
                        xformat(faults->blind.count == 1
                                    ? "table %s has no triggers, so its changes are not logged"
                                    : "tables %s have no triggers, so their changes are not logged",
                                names));
    free(names);
    string_list_add_all(&warnings, &faults->others);
    const char *remedy = self->layout.dialect == DIALECT_OWN
                             ? "\"cdcscope track\" renews the triggers"
                             : "\"cdcscope doctor\" has the fix";
    for (size_t i = 0; i < warnings.count; i++)
        if (!string_list_has(&self->warnings, warnings.items[i]))
            source_notice(&self->source, "%s; %s", warnings.items[i], remedy);
    char *all = string_list_join(&warnings, "; ");
    replace_string(&self->source.status.warning,
                   warnings.count ? xformat("%s; %s", all, remedy) : NULL);
    free(all);
    string_list_free(&self->warnings);
    self->warnings = warnings;
}

static bool watch(ChangelogSource *self, const char *name, WatchedTables *watched, Error *error)
{
    Arena arena = {0};
    Relation *draft = NULL;
    StringList triggers = {0};
    bool described = table_describe(self->database, &arena, slice_of(name), &draft, error) &&
                     database_list(self->database, &triggers, error,
                                   "SELECT name FROM sqlite_master WHERE type = 'trigger' AND "
                                   "tbl_name = %Q COLLATE NOCASE ORDER BY 1 LIMIT 1",
                                   name);
    if (described && draft) {
        draft->table = relation_set_table(self->source.relations, draft);
        ARRAY_PUSH(*watched, (WatchedTable){relation_set_intern(self->source.relations, draft),
                                            triggers.count ? xstrdup(triggers.items[0]) : NULL});
    }
    string_list_free(&triggers);
    arena_free(&arena);
    return described;
}

bool changelog_watch_tables(ChangelogSource *self, Error *error)
{
    int64_t version = 0;
    if (!database_number(self->database, &version, error, "PRAGMA schema_version"))
        return false;
    if (version == self->schema_version)
        return true;
    StringList names = {0};
    WatchedTables watched = {0};
    Faults faults = {0};
    bool sound = tables_feeding(self->database, self->layout.changelog, &names, error);
    for (size_t i = 0; i < self->watched.count; i++)
        if (!string_list_has(&names, self->watched.items[i].relation->name.data))
            string_list_add(&names, slice_dup(self->watched.items[i].relation->name));
    for (size_t i = 0; sound && i < names.count; i++)
        sound = watch(self, names.items[i], &watched, error);
    for (size_t i = 0; sound && i < watched.count; i++)
        sound = check_triggers(self, &watched.items[i], &faults, error);
    if (sound)
        warn(self, &faults);
    string_list_free(&faults.blind);
    string_list_free(&faults.others);
    string_list_free(&names);
    if (!sound) {
        watched_tables_free(&watched);
        return false;
    }
    for (size_t i = 0; i < watched.count; i++)
        report_change(self, &watched.items[i]);
    for (size_t i = 0; i < self->watched.count; i++)
        if (!other_version(&watched, &self->watched.items[i]))
            source_notice(&self->source, "table \"%s\" was dropped, which logs no deletes",
                          self->watched.items[i].relation->name.data);
    watched_tables_free(&self->watched);
    self->watched = watched;
    self->schema_version = version;
    self->catalog.generation++;
    changelog_forget_definitions(self);
    return true;
}
