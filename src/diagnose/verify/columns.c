#include "diagnose/verify/columns.h"

#include "diagnose/verify/sqlite/sqlite.h"
#include "pg/catalog.h"

#include <strings.h>

enum {
    FIRST_USER_OID = 16384
};

static bool is_ignored(const TablePair *pair, const Column *column, const ColumnRules *rules)
{
    char *table = pair_name(pair);
    char *spellings[] = {xstrdup(column->name.data),
                         xformat("%s.%s", pair->name.data, column->name.data),
                         xformat("%s.%s", table, column->name.data)};
    bool is_named = false;
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        for (size_t j = 0; j < rules->ignored->count; j++)
            if (strcasecmp(rules->ignored->items[j], spellings[i]) == 0)
                is_named = rules->was_ignored[j] = true;
        free(spellings[i]);
    }
    free(table);
    return is_named;
}

/* Another letter case serves too, unless the source has a column that is spelled just so. */
static const Column *find_counterpart(const TablePair *pair, Slice name)
{
    const Relation *target = pair->ends[END_TARGET]->relation;
    size_t exact = relation_find_column(target, name, 0);
    if (exact != SIZE_MAX)
        return &target->columns[exact];
    for (size_t i = 0; i < target->column_count; i++) {
        Slice other = target->columns[i].name;
        if (strcasecmp(other.data, name.data) == 0 &&
            relation_find_column(pair->ends[END_SOURCE]->relation, other, 0) == SIZE_MAX)
            return &target->columns[i];
    }
    return NULL;
}

static bool needs_conversion(const TablePair *pair, const Column *from, const Column *to)
{
    Engine source = pair->ends[END_SOURCE]->engine;
    if (pair->ends[END_TARGET]->engine == ENGINE_SQLITE) {
        const char *affinity = sqlite_affinity(to->type);
        const char *own = source == ENGINE_SQLITE ? sqlite_affinity(from->type) : "TEXT";
        return *affinity && strcmp(affinity, own) != 0;
    }
    if (source == ENGINE_SQLITE)
        return true;
    if (type_is_integer(from->type) && type_is_integer(to->type))
        return false;
    /* A type of the same name may be defined in another way. */
    return !slice_equal(from->type, to->type) || to->type_oid >= FIRST_USER_OID;
}

/* Gives false if a column of the key is left out. */
static bool keep_columns(Arena *arena, TablePair *pair, const ColumnRules *rules)
{
    Relation *source = pair->ends[END_SOURCE]->relation;
    Column *kept[ENDS] = {arena_alloc(arena, source->column_count * sizeof(Column)),
                          arena_alloc(arena, source->column_count * sizeof(Column))};
    StringList published = {0};
    publications_parse(&published, slice_of(rules->published), false);
    bool keeps_key = true;
    for (size_t i = 0; i < source->column_count; i++) {
        const Column *column = &source->columns[i];
        bool is_sent = (!published.count || string_list_has(&published, column->name.data)) &&
                       !(column->generated && rules->skips_generated) &&
                       column->generated != GENERATED_VIRTUAL;
        bool is_wanted = !is_ignored(pair, column, rules) && is_sent;
        pair->leaves_out_columns |= is_sent && !is_wanted && find_counterpart(pair, column->name);
        const Column *counterpart = is_wanted ? find_counterpart(pair, column->name) : NULL;
        bool is_optional = column->generated && !published.count;
        if (is_wanted && !counterpart && !is_optional)
            string_list_add(&pair->outcome.findings,
                            xformat("the target has no column \"%s\"", column->name.data));
        keeps_key &= counterpart || !column->key;
        if (!counterpart)
            continue;
        kept[END_SOURCE][pair->column_count] = *column;
        kept[END_TARGET][pair->column_count++] = *counterpart;
    }
    string_list_free(&published);
    for (End end = 0; end < ENDS; end++) {
        pair->ends[end]->relation->columns = kept[end];
        pair->ends[end]->relation->column_count = pair->column_count;
    }
    return keeps_key;
}

static bool is_in_key(const TablePair *pair, size_t column)
{
    return column != SIZE_MAX && (!pair->has_key || pair_column(pair, END_SOURCE, column)->key);
}

/* An index serves if it finds few rows: it is unique within the key, or starts with all of it. */
static void choose_lookup(const TablePair *pair, EndTable *table)
{
    for (size_t i = 0; i < table->index_count && !table->lookup.count; i++) {
        Index index = table->indexes[i];
        size_t leading = 0;
        for (; leading < index.count; leading++) {
            IndexColumn *part = &index.columns[leading];
            part->column = relation_find_column(table->relation, part->name, 0);
            if (!is_in_key(pair, part->column))
                break;
        }
        if (leading >= pair->key_count || (index.is_unique && leading == index.count))
            table->lookup = (Index){index.columns, leading};
    }
}

static bool has_other_unique(const TablePair *pair)
{
    const EndTable *table = pair->ends[END_TARGET];
    for (size_t i = 0; i < table->index_count; i++)
        for (size_t j = 0; table->indexes[i].is_unique && j < table->indexes[i].count; j++)
            if (!is_in_key(pair, relation_find_column(table->relation,
                                                      table->indexes[i].columns[j].name, 0)))
                return true;
    return false;
}

/* Such a column can agree though the target has rounded or cut its values. */
static void note_other_types(TablePair *pair)
{
    StringList columns = {0};
    for (size_t i = 0; i < pair->column_count; i++) {
        const Column *from = pair_column(pair, END_SOURCE, i);
        const Column *to = pair_column(pair, END_TARGET, i);
        bool keeps_all = strcasecmp(from->type.data, to->type.data) == 0 ||
                         strcasecmp(to->type.data, "text") == 0 ||
                         (type_is_integer(from->type) && strcasestr(to->type.data, "int"));
        if (pair->converts[i] && !keeps_all)
            string_list_add(&columns, xformat("%s as %s", from->name.data, to->type.data));
    }
    char *list = string_list_in_words(&columns, "and");
    if (columns.count)
        pair_note(pair, "types differ, and what the target loses by reading %s is no difference",
                  list);
    free(list);
    string_list_free(&columns);
}

void columns_match(Arena *arena, TablePair *pair, const ColumnRules *rules)
{
    bool keeps_key = keep_columns(arena, pair, rules);
    Relation *source = pair->ends[END_SOURCE]->relation;
    pair->has_key = keeps_key && relation_has_key(source);
    pair->key = arena_alloc(arena, pair->column_count * sizeof(size_t));
    pair->converts = arena_alloc(arena, pair->column_count * sizeof(bool));
    for (size_t i = 0; i < pair->column_count; i++) {
        source->columns[i].key &= pair->has_key;
        if (is_in_key(pair, i))
            pair->key[pair->key_count++] = i;
        pair->converts[i] =
            needs_conversion(pair, &source->columns[i], pair_column(pair, END_TARGET, i));
        pair->has_conversions |= pair->converts[i];
    }
    if (!keeps_key)
        pair_note(pair,
                  "a column of the key is not compared, so rows are matched by all their values");
    for (End end = 0; end < ENDS; end++)
        choose_lookup(pair, pair->ends[end]);
    pair->has_other_unique = has_other_unique(pair);
    note_other_types(pair);
}
