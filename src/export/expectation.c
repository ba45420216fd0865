#include "export/expectation.h"

#include "base/private_file.h"
#include "base/text.h"
#include "export/export.h"
#include "model/change.h"
#include "model/column_names.h"
#include "sqlite/database.h"
#include "store/store_filter.h"

#include <errno.h>
#include <unistd.h>

/* Schema changes first, and then by table. */
#define ORDER "ORDER BY line NOT GLOB 'SCHEMA *', substr(line, instr(line, ' ')), line"

struct Expectation {
    sqlite3 *database;
    sqlite3_stmt *insert;
    StringList ignored;
    Exporter exporter;
    Arena arena;
};

/* The weight is 1 for what happened, and -1 for what was expected. */
static bool add_line(Expectation *self, Slice line, int weight, Error *error)
{
    database_bind_text(self->insert, 1, line);
    sqlite3_bind_int(self->insert, 2, weight);
    return database_step(self->insert, error);
}

/* False if no more is left of an update than that nothing changed. */
static bool leave_out_ignored(Expectation *self, Event *change)
{
    const Relation *whole = change->relation;
    Relation *relation = arena_alloc(&self->arena, sizeof *relation);
    Value *images = arena_alloc(&self->arena, 2 * whole->column_count * sizeof *images);
    *relation =
        (Relation){.schema = whole->schema,
                   .name = whole->name,
                   .columns = arena_alloc(&self->arena, whole->column_count * sizeof(Column))};
    Event kept = {change->kind, .relation = relation, .before = change->before ? images : NULL,
                  .after = change->after ? images + whole->column_count : NULL};
    bool tells_anything = change->kind != EVENT_UPDATE;
    for (size_t i = 0; i < whole->column_count; i++) {
        if (column_names_find(&self->ignored, whole, &whole->columns[i]) != SIZE_MAX)
            continue;
        size_t place = relation->column_count++;
        relation->columns[place] = whole->columns[i];
        if (kept.before)
            kept.before[place] = change->before[i];
        if (kept.after)
            kept.after[place] = change->after[i];
        tells_anything |= change_column(change, i).difference != DIFFERENCE_NONE;
    }
    *change = kept;
    return tells_anything;
}

static bool take_event(Expectation *self, const Transaction *transaction, Event event, Error *error)
{
    Buffer *out = &self->exporter.out;
    buffer_clear(out);
    arena_reset(&self->arena);
    event.recalled = NULL;
    if (event_is_row_change(event.kind)) {
        if (!leave_out_ignored(self, &event))
            return true;
        export_text(&self->exporter, transaction, &event);
    } else {
        buffer_printf(out, "%s ", event_name(event.kind));
        export_describe(out, self->exporter.info, &event);
    }
    if (event.kind != EVENT_GAP && event.kind != EVENT_UNDECODABLE)
        return add_line(self, slice_trim(buffer_slice(out)), 1, error);
    error_set(error, ERROR_FAILED,
              "cannot check the result, because a part of it could not be read");
    error_detail(error, "%s", buffer_string(out));
    return false;
}

Expectation *expectation_take(Walk *walk, Filter *filter, const char *ignored, Error *error)
{
    Expectation *self = xcalloc(1, sizeof *self);
    self->exporter.info = store_info(walk->cursor->store);
    string_list_split(&self->ignored, ignored ? ignored : "");
    self->database = database_open_temporary(NULL, error);
    if (self->database &&
        database_run(self->database, error, "CREATE TABLE lines (line TEXT, weight)"))
        self->insert = database_prepare(self->database, error, "INSERT INTO lines VALUES (?, ?)");
    StoreFilter passing = store_filter_create(walk->cursor->store, filter);
    while (!error->message && walk_next_transaction(walk))
        while (!error->message && walk_next_event(walk)) {
            EventKind kind = walk->cursor->event.kind;
            if (kind != EVENT_BEGIN && kind != EVENT_COMMIT &&
                store_filter_passes(&passing, walk->cursor, &walk->transaction))
                take_event(self, &walk->transaction, *cursor_event(walk->cursor), error);
        }
    if (walk->error.message)
        error_copy(error, &walk->error);
    else if (passing.unjudged && !error->message)
        error_set(error, ERROR_FAILED,
                  "cannot check the result, because the filter could not judge %s",
                  label_plural(passing.unjudged, "change").text);
    store_filter_free(&passing);
    if (!error->message)
        return self;
    expectation_free(self);
    return NULL;
}

static bool write_lines(Expectation *self, FILE *file, Error *error)
{
    fputs("# What the command changes, all told. \"cdcscope run --update\" writes this file.\n",
          file);
    sqlite3_stmt *row = database_prepare(self->database, error, "SELECT line FROM lines " ORDER);
    while (sqlite3_step(row) == SQLITE_ROW)
        fprintf(file, "%.*s\n", SLICE_ARGS(database_text(row, 0)));
    return database_finish(row, error);
}

bool expectation_store(Expectation *self, const char *path, Error *error)
{
    char *draft = xformat("%s.%ld", path, (long)getpid());
    int descriptor = private_file_create(draft, error);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool stored = file && write_lines(self, file, error);
    if (file) {
        bool is_whole = !ferror(file);
        is_whole &= fclose(file) == 0;
        if (stored && (!is_whole || rename(draft, path) != 0))
            stored = FAIL(error, "could not write file \"%s\": %s", path, strerror(errno));
        unlink(draft);
    }
    free(draft);
    return stored;
}

static bool read_expected(Expectation *self, const char *path, Error *error)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t size = 0;
    for (ssize_t length; file && !error->message && (length = getline(&text, &size, file)) >= 0;) {
        Slice line = {text, (size_t)length};
        slice_skip(&line, "\xef\xbb\xbf");
        line = slice_trim(line);
        if (line.length && line.data[0] != '#')
            add_line(self, line, -1, error);
    }
    if (!file || ferror(file))
        error_set(error, ERROR_FAILED, "could not read file \"%s\": %s", path, strerror(errno));
    free(text);
    if (file)
        fclose(file);
    return !error->message;
}

bool expectation_compare(Expectation *self, const char *path, FILE *diff, uint64_t *differences,
                         Error *error)
{
    if (!read_expected(self, path, error))
        return false;
    sqlite3_stmt *row = database_prepare(
        self->database, error,
        "SELECT line, sum(weight) FROM lines GROUP BY line HAVING sum(weight) <> 0 " ORDER);
    Buffer text = {0};
    while (sqlite3_step(row) == SQLITE_ROW) {
        int64_t surplus = sqlite3_column_int64(row, 1);
        buffer_clear(&text);
        if (!*differences) {
            buffer_add(&text, "--- ");
            text_add_visible(&text, slice_of(path));
            fprintf(diff, "%s\n+++ the command\n", buffer_string(&text));
            buffer_clear(&text);
        }
        text_add_visible(&text, database_text(row, 0));
        for (int64_t left = llabs(surplus); left; left--, ++*differences)
            fprintf(diff, "%c%s\n", surplus > 0 ? '+' : '-', buffer_string(&text));
    }
    buffer_free(&text);
    return database_finish(row, error);
}

void expectation_free(Expectation *self)
{
    if (!self)
        return;
    sqlite3_finalize(self->insert);
    sqlite3_close(self->database);
    string_list_free(&self->ignored);
    exporter_free(&self->exporter);
    arena_free(&self->arena);
    free(self);
}
