#include "diagnose/verify/plan.h"

#include "base/map.h"
#include "diagnose/verify/columns.h"
#include "diagnose/verify/listing.h"
#include "diagnose/verify/postgres/postgres.h"
#include "pg/catalog.h"
#include "sqlite/tables.h"

#include <ctype.h>
#include <strings.h>

/* A pair in the making. */
typedef struct Draft {
    const ListedTable *table; /* that is read: a listed one, its ancestor or its partition */
    const ListedTable *listed;
    EndTable *target;
    StringList stream_names;
    Buffer filter;
    bool is_wanted;
    bool is_whole; /* every row of an ancestor counts */
} Draft;

typedef struct Planner {
    Plan *plan;
    const VerifyOptions *options;
    Endpoint *const *ends;
    Consumer *consumer;
    Error *error;
    Listing listing;
    Filter *table_filter; /* a connector's; may be NULL */
    StringList mappings;
    bool *was_named; /* for each of the user's tables, and then each mapping */
    ARRAY(Draft) drafts;
} Planner;

static char *name_of(const ListedTable *table)
{
    return relation_name(&(Relation){.schema = table->schema, .name = table->name});
}

static bool is_called(const ListedTable *table, Slice typed)
{
    char *whole = name_of(table);
    char *name = slice_dup(typed);
    bool matches = strcasecmp(name, whole) == 0 || strcasecmp(name, table->name.data) == 0;
    free(whole);
    free(name);
    return matches;
}

static bool is_wanted(Planner *self, const ListedTable *table)
{
    const StringList *names = &self->options->tables;
    const Relation *only = self->options->row_relation;
    bool is_named = !names->count && !only;
    for (; table; table = table->parent) {
        is_named |= only && slice_equal(only->schema, table->schema) &&
                    slice_equal(only->name, table->name);
        for (size_t i = 0; i < names->count; i++)
            if (is_called(table, slice_of(names->items[i])))
                is_named = self->was_named[i] = true;
    }
    return is_named;
}

/* What --map calls the table; empty if it does not mention it. */
static Slice mapped_name(Planner *self, const ListedTable *table)
{
    for (size_t i = 0; i < self->mappings.count; i++) {
        Slice rest = slice_of(self->mappings.items[i]);
        if (is_called(table, slice_trim(slice_split(&rest, '=')))) {
            self->was_named[self->options->tables.count + i] = true;
            return slice_trim(rest);
        }
    }
    return slice_of("");
}

/* The names to try for a table at the target, the likeliest first. */
static void list_names(Planner *self, const ListedTable *table, Slice *schema, StringList *names)
{
    bool is_postgres = self->ends[END_TARGET]->engine == ENGINE_POSTGRES;
    Slice mapped = mapped_name(self, table);
    Slice name = mapped.length ? mapped : table->name;
    *schema = table->schema.length ? table->schema : slice_of("public");
    if (is_postgres && slice_find(mapped, slice_of(".")) != SIZE_MAX)
        *schema = slice_split(&name, '.');
    if (!is_postgres && !mapped.length)
        string_list_add(names, replica_name_for(*schema, name));
    if (!names->count || !self->consumer->is_replica)
        string_list_add(names, slice_dup(name));
    if (!is_postgres || self->consumer->subscription)
        return;
    /* It was likely created without quotes. */
    string_list_add(names, slice_dup(name));
    for (char *at = ARRAY_LAST(*names); *at; at++)
        *at = (char)tolower((unsigned char)*at);
}

static bool find_target(Planner *self, const ListedTable *table, EndTable **found)
{
    Endpoint *target = self->ends[END_TARGET];
    StringList names = {0};
    Slice schema;
    list_names(self, table, &schema, &names);
    bool sound = true;
    *found = NULL;
    for (size_t i = 0; sound && !*found && i < names.count; i++)
        sound = target->ops->describe(target, &self->plan->arena, schema, slice_of(names.items[i]),
                                      found, self->error);
    string_list_free(&names);
    return sound;
}

static void add_draft(Planner *self, const ListedTable *table, const ListedTable *listed,
                      EndTable *target)
{
    ARRAY_PUSH(self->drafts, (Draft){table, listed, target, .is_wanted = is_wanted(self, table)});
    Draft *draft = &ARRAY_LAST(self->drafts);
    string_list_add(&draft->stream_names, name_of(listed));
    if (listed->filter)
        buffer_add(&draft->filter, listed->filter);
}

/* The target has one table for partitions that are published by their own names. */
static void join_ancestor(Planner *self, const ListedTable *ancestor, const ListedTable *listed,
                          EndTable *target)
{
    size_t place = 0;
    while (place < self->drafts.count && self->drafts.items[place].table != ancestor)
        place++;
    if (place == self->drafts.count)
        ARRAY_PUSH(self->drafts, (Draft){ancestor, listed, target});
    Draft *draft = &self->drafts.items[place];
    draft->is_wanted |= is_wanted(self, listed);
    draft->is_whole = ancestor->is_whole;
    string_list_add(&draft->stream_names, name_of(listed));
    buffer_printf(&draft->filter, "%s(tableoid = %u AND %s)", draft->filter.length ? " OR " : "",
                  listed->oid, listed->filter ? listed->filter : "true");
}

/* The reverse. It adds nothing if the target has none of the partitions. */
static bool split_partitions(Planner *self, uint32_t parent, const ListedTable *listed,
                             bool *has_any)
{
    size_t first = self->drafts.count;
    for (size_t i = 0; i < self->listing.partitions.count; i++) {
        const ListedTable *partition = self->listing.partitions.items[i];
        if (!partition->parent || partition->parent->oid != parent)
            continue;
        EndTable *target = NULL;
        bool has_parts = false;
        if (!find_target(self, partition, &target) ||
            (!target && !split_partitions(self, partition->oid, listed, &has_parts)))
            return false;
        if (!has_parts)
            add_draft(self, partition, listed, target);
        *has_any |= target || has_parts;
    }
    for (; !*has_any && self->drafts.count > first; self->drafts.count--) {
        string_list_free(&ARRAY_LAST(self->drafts).stream_names);
        buffer_free(&ARRAY_LAST(self->drafts).filter);
    }
    return true;
}

/* The highest ancestor that is wanted and can stand for its partitions, or NULL. */
static const ListedTable *highest_whole(Planner *self, const ListedTable *listed)
{
    const ListedTable *highest = NULL;
    bool has_own_rule = self->table_filter || self->consumer->filter || self->mappings.count;
    for (const ListedTable *above = listed->parent; above && !has_own_rule; above = above->parent)
        if (above->is_whole && is_wanted(self, above))
            highest = above;
    return highest;
}

static bool draft_table(Planner *self, const ListedTable *listed)
{
    EndTable *target = NULL;
    /* Only under the parent do rows show that the two ends keep in other partitions. */
    const ListedTable *whole = highest_whole(self, listed);
    if (whole && !find_target(self, whole, &target))
        return false;
    if (whole && target && (target->is_partitioned || !self->consumer->subscription)) {
        join_ancestor(self, whole, listed, target);
        return true;
    }
    if (!find_target(self, listed, &target))
        return false;
    /* A subscription writes to the table of the name that it is sent, and to no other. */
    bool may_differ = !target && !self->consumer->subscription;
    for (const ListedTable *above = listed->parent; may_differ && above; above = above->parent) {
        if (!find_target(self, above, &target))
            return false;
        if (target) {
            join_ancestor(self, above, listed, target);
            return true;
        }
    }
    bool has_partitions = false;
    if (may_differ && listed->oid && !split_partitions(self, listed->oid, listed, &has_partitions))
        return false;
    if (!has_partitions)
        add_draft(self, listed, listed, target);
    return true;
}

static bool is_admitted(const Planner *self, const ListedTable *table)
{
    return filter_admits_table(self->table_filter, table->schema, table->name) &&
           filter_admits_table(self->consumer->filter, table->schema, table->name);
}

static bool draft_tables(Planner *self)
{
    for (size_t i = 0; i < self->listing.tables.count; i++) {
        const ListedTable *listed = &self->listing.tables.items[i];
        mapped_name(self, listed);
        /* A partition that is not asked for may share its target with one that is. */
        bool is_needed = is_admitted(self, listed) && (is_wanted(self, listed) || listed->parent);
        if (is_needed && !draft_table(self, listed))
            return false;
    }
    return true;
}

static bool refuse_name(const Planner *self, const char *name)
{
    enum {
        NAMES_SHOWN = 20
    };
    error_set(self->error, ERROR_FAILED, "table \"%.*s\" is not among those of the source%s",
              (int)strcspn(name, "="), name, self->listing.is_published ? "'s publications" : "");
    for (size_t i = 0; i < self->listing.tables.count; i++)
        string_list_add(&self->error->choices, name_of(&self->listing.tables.items[i]));
    if (self->error->choices.count && self->error->choices.count <= NAMES_SHOWN)
        error_list_choices(self->error, "They are");
    return false;
}

static bool check_names(const Planner *self)
{
    const StringList *tables = &self->options->tables;
    for (size_t i = 0; i < tables->count + self->mappings.count; i++)
        if (!self->was_named[i])
            return refuse_name(self, i < tables->count ? tables->items[i]
                                                       : self->mappings.items[i - tables->count]);
    return true;
}

static bool skips_generated(const Planner *self)
{
    if (!self->listing.is_published)
        return false;
    return PQserverVersion(((PostgresEndpoint *)self->ends[END_SOURCE])->connection->handle) <
           180000;
}

static EndTable *stand_in(Arena *arena, const TablePair *pair)
{
    Relation *relation = relation_copy(arena, pair->ends[END_SOURCE]->relation);
    char *name = replica_name_for(pair->schema, pair->name);
    relation->name = arena_copy(arena, slice_of(name));
    free(name);
    for (size_t i = 0; i < relation->column_count; i++)
        relation->columns[i].type = slice_of("");
    EndTable *table = arena_alloc(arena, sizeof *table);
    *table = (EndTable){ENGINE_SQLITE, relation, .is_absent = true};
    return table;
}

static bool complete_pair(Planner *self, TablePair *pair, Draft *draft, ColumnRules rules)
{
    Endpoint *source = self->ends[END_SOURCE];
    Arena *arena = &self->plan->arena;
    if (!source->ops->describe(source, arena, pair->schema, pair->name, &pair->ends[END_SOURCE],
                               self->error))
        return false;
    Error problem = {0};
    if (!pair->ends[END_SOURCE]) {
        error_set(&problem, ERROR_FAILED, "it was dropped or renamed just now");
        pair_fail(pair, &problem);
        return true;
    }
    if (!pair->ends[END_TARGET])
        pair->ends[END_TARGET] = stand_in(arena, pair);
    if (draft->table != draft->listed && draft->listed->has_full_identity)
        pair->ends[END_SOURCE]->relation->identity = IDENTITY_FULL;
    if (draft->filter.length && !draft->is_whole)
        pair->ends[END_SOURCE]->filter = arena_copy(arena, buffer_slice(&draft->filter)).data;
    rules.published = draft->listed->columns;
    columns_match(arena, pair, &rules);
    if (!pair->column_count && pair->outcome.findings.count) {
        pair->ends[END_TARGET] = NULL;
        return true;
    }
    if (!pair->column_count) {
        error_set(&problem, ERROR_FAILED, "it has no column to compare");
        pair_fail(pair, &problem);
    }
    return consumer_qualify(self->consumer, arena, pair, self->error);
}

/* `taken` has the source's name for each table of the target so far. */
static bool claim_target(Planner *self, const TablePair *pair, Map *taken)
{
    char *name = relation_name(pair->ends[END_TARGET]->relation);
    char *own = pair_name(pair);
    const char *rival = map_get(taken, slice_of(name));
    bool is_itself =
        strcmp(self->ends[END_SOURCE]->identity, self->ends[END_TARGET]->identity) == 0 &&
        strcmp(name, own) == 0;
    if (is_itself)
        error_set(self->error, ERROR_FAILED,
                  "table \"%s\" would be compared with itself, because source and target are one "
                  "database",
                  own);
    else if (rival)
        error_set(self->error, ERROR_FAILED,
                  "tables \"%s\" and \"%s\" would both be compared with \"%s\"", rival, own, name);
    else
        map_put(taken, slice_of(name), xstrdup(own));
    free(name);
    free(own);
    return !is_itself && !rival;
}

static bool add_pair(Planner *self, Draft *draft, const ColumnRules *rules, Map *taken)
{
    Plan *plan = self->plan;
    ARRAY_PUSH(plan->pairs, (TablePair){(uint32_t)plan->pairs.count,
                                        draft->table->schema,
                                        draft->table->name,
                                        {NULL, draft->target},
                                        draft->stream_names,
                                        draft->listed->is_streamed});
    draft->stream_names = (StringList){0};
    TablePair *pair = &ARRAY_LAST(plan->pairs);
    memcpy(pair->excuses, draft->listed->excuses, sizeof pair->excuses);
    if (draft->target)
        return claim_target(self, pair, taken) && complete_pair(self, pair, draft, *rules);
    string_list_add(&pair->outcome.findings, xstrdup("the target has no such table"));
    bool may_come = self->consumer->is_replica && self->consumer->is_exact;
    return !may_come || complete_pair(self, pair, draft, *rules);
}

static bool add_pairs(Planner *self, bool has_stream)
{
    StringList ignored = {0};
    publications_parse(&ignored, slice_of(self->options->ignore), false);
    ColumnRules rules = {NULL, skips_generated(self), &ignored,
                         xcalloc(ignored.count + 1, sizeof(bool))};
    Map taken = {0};
    bool sound = true;
    for (size_t i = 0; sound && i < self->drafts.count; i++) {
        Draft *draft = &self->drafts.items[i];
        bool is_left_out = has_stream && !draft->listed->is_streamed && !draft->target &&
                           !self->options->tables.count;
        if (draft->is_wanted && is_left_out)
            string_list_add(
                &self->plan->notes,
                xformat("Table \"%s\" is neither logged nor in the target, so it was left out.",
                        draft->table->name.data));
        else if (draft->is_wanted)
            sound = add_pair(self, draft, &rules, &taken);
    }
    for (size_t i = 0; i < ignored.count && !self->options->row; i++)
        if (!rules.was_ignored[i])
            string_list_add(&self->plan->notes,
                            xformat("--ignore names \"%s\", and no table has such a column.",
                                    ignored.items[i]));
    char *left_out = string_list_in_words(&self->listing.left_out, "and");
    if (*left_out && !self->options->tables.count)
        string_list_add(&self->plan->notes,
                        xformat("Left out, as virtual or unlogged: %s.", left_out));
    free(left_out);
    map_free(&taken, free);
    free(rules.was_ignored);
    string_list_free(&ignored);
    return sound &&
           (self->plan->pairs.count || FAIL(self->error, "the source has no table to verify"));
}

static bool read_options(Planner *self)
{
    const VerifyOptions *options = self->options;
    publications_parse(&self->mappings, slice_of(options->map), false);
    self->was_named = xcalloc(options->tables.count + self->mappings.count + 1, sizeof(bool));
    for (size_t i = 0; i < self->mappings.count; i++) {
        Slice rest = slice_of(self->mappings.items[i]);
        if (!slice_trim(slice_split(&rest, '=')).length || !slice_trim(rest).length) {
            error_set(self->error, ERROR_USAGE,
                      "invalid value \"%s\" for --map: write it as schema.table=other",
                      self->mappings.items[i]);
            return false;
        }
    }
    if (options->source->table_filter)
        self->table_filter = filter_parse(options->source->table_filter, NULL, self->error);
    return self->table_filter || !options->source->table_filter;
}

bool plan_make(Plan *plan, const VerifyOptions *options, const Source *source,
               Endpoint *const ends[ENDS], Consumer *consumer, Error *error)
{
    Planner self = {plan, options, ends, consumer, error};
    bool made = read_options(&self) &&
                listing_take(ends[END_SOURCE], options->source, source, &plan->arena, &self.listing,
                             error) &&
                draft_tables(&self) && check_names(&self) && add_pairs(&self, source != NULL);
    for (size_t i = 0; i < self.drafts.count; i++) {
        string_list_free(&self.drafts.items[i].stream_names);
        buffer_free(&self.drafts.items[i].filter);
    }
    free(self.drafts.items);
    free(self.was_named);
    string_list_free(&self.mappings);
    filter_free(self.table_filter);
    listing_free(&self.listing);
    return made;
}

void plan_free(Plan *plan)
{
    for (size_t i = 0; i < plan->pairs.count; i++)
        pair_free(&plan->pairs.items[i]);
    free(plan->pairs.items);
    string_list_free(&plan->notes);
    arena_free(&plan->arena);
}
