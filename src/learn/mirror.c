#include "learn/mirror.h"

#include "base/buffer.h"

typedef struct Line {
    char *key;
    char *text;
    char *exact; /* tells NULL from 'NULL', and a comma in a value from one between values */
} Line;

typedef ARRAY(Line) Lines;

static const char *const table_queries[] = {
    [ENGINE_POSTGRES] = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1",
    [ENGINE_SQLITE] = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB "
                      "'sqlite_*' AND name NOT GLOB 'cdcscope_*' ORDER BY 1"};

/* Shorter first, which puts whole numbers in their order. */
static int compare_keys(const Line *a, const Line *b)
{
    size_t first = strlen(a->key);
    size_t second = strlen(b->key);
    return first != second ? (first > second) - (first < second) : strcmp(a->key, b->key);
}

static int compare_lines(const void *a, const void *b)
{
    int order = compare_keys(a, b);
    return order ? order : strcmp(((const Line *)a)->exact, ((const Line *)b)->exact);
}

static const char *cell_named(const Rows *rows, size_t row, const char *name)
{
    for (size_t i = 0; i < rows->columns.count; i++)
        if (strcmp(rows->columns.items[i], name) == 0)
            return rows_cell(rows, row, i);
    return NULL;
}

/* In the source's columns. One that has not reached the replica yet is NULL there. */
static Lines lines_of(const Rows *rows, const StringList *columns)
{
    Lines lines = {0};
    for (size_t row = 0; columns->count && row < rows->count; row++) {
        Buffer text = {0};
        Buffer exact = {0};
        for (size_t i = 0; i < columns->count; i++) {
            const char *cell = cell_named(rows, row, columns->items[i]);
            buffer_printf(&text, "%s%s", i ? ", " : "", cell ? cell : "NULL");
            if (cell)
                buffer_add_quoted(&exact, slice_of(cell), '\'');
            buffer_add_char(&exact, ',');
        }
        ARRAY_PUSH(lines, (Line){slice_dup(slice_of(cell_named(rows, row, columns->items[0]))),
                                 buffer_take(&text), buffer_take(&exact)});
    }
    if (lines.count)
        qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    return lines;
}

static void lines_free(Lines *lines)
{
    for (size_t i = 0; i < lines->count; i++) {
        free(lines->items[i].key);
        free(lines->items[i].text);
        free(lines->items[i].exact);
    }
    free(lines->items);
}

static void pair_rows(Mirror *mirror, const Rows *source, const Rows *replica)
{
    Lines left = lines_of(source, &source->columns);
    Lines right = lines_of(replica, &source->columns);
    for (size_t i = 0, j = 0; i < left.count || j < right.count;) {
        int order;
        if (i == left.count)
            order = 1;
        else if (j == right.count)
            order = -1;
        else
            order = compare_keys(&left.items[i], &right.items[j]);
        MirrorRow row = {.differs =
                             order || strcmp(left.items[i].exact, right.items[j].exact) != 0};
        row.source = order <= 0 ? xstrdup(left.items[i++].text) : NULL;
        row.replica = order >= 0 ? xstrdup(right.items[j++].text) : NULL;
        mirror->differing += row.differs;
        ARRAY_PUSH(mirror->rows, row);
    }
    lines_free(&left);
    lines_free(&right);
}

static bool add_table(Lab *lab, const char *name, bool is_replicated, Mirror *mirror, Error *error)
{
    Buffer sql = {0};
    buffer_add(&sql, "SELECT * FROM ");
    buffer_add_quoted(&sql, slice_of(name), '"');
    buffer_add(&sql, " ORDER BY 1");
    Rows source = {0};
    Rows replica = {0};
    bool read =
        lab_sql(lab, SEAT_SECOND, buffer_string(&sql), &source, error) &&
        (!is_replicated || lab_sql(lab, SEAT_REPLICA, buffer_string(&sql), &replica, error));
    if (read) {
        ARRAY_PUSH(mirror->rows,
                   (MirrorRow){xstrdup(name), string_list_join(&source.columns, ", "),
                               is_replicated ? string_list_join(&replica.columns, ", ") : NULL});
        pair_rows(mirror, &source, &replica);
        mirror->is_cut |= source.total > source.count || replica.total > replica.count;
    }
    rows_free(&source);
    rows_free(&replica);
    buffer_free(&sql);
    return read;
}

bool mirror_take(Lab *lab, Mirror *mirror, Error *error)
{
    Rows tables = {0};
    Rows replicated = {0};
    bool sound = lab_sql(lab, SEAT_SECOND, table_queries[lab_engine(lab)], &tables, error) &&
                 lab_sql(lab, SEAT_REPLICA, table_queries[ENGINE_SQLITE], &replicated, error);
    for (size_t i = 0; sound && i < tables.count; i++)
        sound = add_table(lab, tables.cells.items[i],
                          string_list_has(&replicated.cells, tables.cells.items[i]), mirror, error);
    rows_free(&tables);
    rows_free(&replicated);
    return sound;
}

void mirror_free(Mirror *mirror)
{
    for (size_t i = 0; i < mirror->rows.count; i++) {
        free(mirror->rows.items[i].table);
        free(mirror->rows.items[i].source);
        free(mirror->rows.items[i].replica);
    }
    free(mirror->rows.items);
    *mirror = (Mirror){0};
}
