/* Names in a filter that nothing answers to, which are most likely mistyped. */
#include "filter/terms.h"

#include <ctype.h>

typedef struct Nearest {
    Slice wanted;
    Slice name;
    size_t distance;
} Nearest;

/* The number of bytes to add, remove or replace, in any letter case. */
static size_t edit_distance(Slice a, Slice b)
{
    size_t *row = xcalloc(b.length + 1, sizeof *row);
    for (size_t j = 0; j <= b.length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a.length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b.length; j++) {
            bool differs =
                tolower((unsigned char)a.data[i - 1]) != tolower((unsigned char)b.data[j - 1]);
            size_t best = MIN(diagonal + differs, MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    size_t distance = row[b.length];
    free(row);
    return distance;
}

static void consider(Nearest *nearest, Slice name)
{
    enum {
        LONGEST_COMPARED = 200
    };
    size_t distance = edit_distance(slice_head(nearest->wanted, LONGEST_COMPARED),
                                    slice_head(name, LONGEST_COMPARED));
    if (!nearest->name.length || distance < nearest->distance)
        *nearest = (Nearest){nearest->wanted, name, distance};
}

static void add_phrase(StringList *phrases, const char *noun, const Nearest *nearest)
{
    Buffer text = {0};
    buffer_printf(&text, "no %s \"%.*s\"", noun, SLICE_ARGS(nearest->wanted));
    if (nearest->name.length)
        buffer_printf(&text, "; the nearest is \"%.*s\"", SLICE_ARGS(nearest->name));
    if (!string_list_has(phrases, buffer_string(&text)))
        string_list_add(phrases, buffer_take(&text));
    buffer_free(&text);
}

static void check_table(const Operand *operand, RelationSet *relations, StringList *phrases)
{
    Nearest nearest = {operand->text};
    Arena arena = {0};
    bool is_known = false;
    for (uint32_t id = 1; !is_known && id <= relation_set_count(relations); id++) {
        const Relation *relation = relation_set_get(relations, id);
        is_known = operand_names_table(operand, relation);
        char *qualified = relation_name(relation);
        Slice name = strchr(operand->text.data, '.') ? arena_copy(&arena, slice_of(qualified))
                                                     : relation->name;
        consider(&nearest, name);
        free(qualified);
    }
    if (!is_known)
        add_phrase(phrases, "table", &nearest);
    arena_free(&arena);
}

/* Only the tables that the filter lets through count, if it lets any through. */
static void check_column(const Filter *filter, Slice name, RelationSet *relations,
                         StringList *phrases)
{
    Nearest anywhere = {name};
    Nearest admitted = {name};
    bool is_known = false;
    for (uint32_t id = 1; id <= relation_set_count(relations); id++) {
        const Relation *relation = relation_set_get(relations, id);
        bool is_admitted = filter_admits_table(filter, relation->schema, relation->name);
        bool has_it = filter_find_column(relation, name) >= 0;
        if (is_admitted && has_it)
            return;
        is_known |= has_it;
        for (size_t i = 0; i < relation->column_count; i++)
            consider(is_admitted ? &admitted : &anywhere, relation->columns[i].name);
    }
    if (admitted.name.length)
        add_phrase(phrases, is_known ? "such table with a column" : "column", &admitted);
    else if (!is_known)
        add_phrase(phrases, "column", &anywhere);
}

void filter_find_unknown_names(const Filter *filter, RelationSet *relations, StringList *phrases)
{
    for (size_t i = 0; i < filter->terms.count; i++) {
        const Term *term = &filter->terms.items[i];
        if (term->kind == TERM_COMPARE || term->kind == TERM_REGEX)
            check_column(filter, term->column, relations, phrases);
        for (size_t j = 0; j < term->operands.count; j++) {
            const Operand *operand = &term->operands.items[j];
            if (term->kind == TERM_TABLE && !operand->pattern)
                check_table(operand, relations, phrases);
            else if (term->kind == TERM_CHANGED)
                check_column(filter, operand->text, relations, phrases);
        }
    }
}
