/* Opens the database, and finds the consumer's position. */
#include "source/changelog/changelog_private.h"

#include "format/formats.h"

#include <inttypes.h>

enum {
    ROWS_PER_SEEK = 20000
};

bool changelog_high_water(ChangelogSource *self, sqlite3 *database, int64_t *seq, Error *error)
{
    int64_t has_counters = 0;
    return database_number(database, seq, error, "SELECT coalesce(max(\"%w\"), 0) FROM \"%w\"",
                           self->layout.columns[ROLE_SEQ], self->layout.changelog) &&
           database_number(database, &has_counters, error,
                           "SELECT count(*) FROM pragma_table_list('sqlite_sequence')") &&
           (!has_counters || !self->layout.seq_is_rowid ||
            database_number(database, seq, error, "SELECT seq FROM sqlite_sequence WHERE name = %Q",
                            self->layout.changelog));
}

bool changelog_seek_pending(ChangelogSource *self, sqlite3 *database, int64_t *confirmed,
                            bool *settled, Error *error)
{
    const char *seq = self->layout.columns[ROLE_SEQ];
    sqlite3_stmt *row = database_prepare(
        database, error, "SELECT \"%w\", %s FROM \"%w\" WHERE \"%w\" > %lld ORDER BY 1 LIMIT %d",
        seq, self->consumed_test, self->layout.changelog, seq, (long long)*confirmed,
        ROWS_PER_SEEK);
    int count = 0;
    bool pending = false;
    for (; !pending && sqlite3_step(row) == SQLITE_ROW; count++) {
        pending = !sqlite3_column_int(row, 1);
        *confirmed = sqlite3_column_int64(row, 0) - pending;
    }
    *settled = pending || count < ROWS_PER_SEEK;
    if (!database_finish(row, error))
        return false;
    /* Rows that were deleted have been consumed too. A commit may have come between the two looks.
     */
    int64_t given_out = 0;
    int64_t later = 0;
    bool is_at_end = *settled && !pending;
    if (is_at_end && (!changelog_high_water(self, database, &given_out, error) ||
                      !database_number(database, &later, error,
                                       "SELECT 1 FROM \"%w\" WHERE \"%w\" > %lld LIMIT 1",
                                       self->layout.changelog, seq, (long long)*confirmed)))
        return false;
    *settled &= !later;
    *confirmed = MAX(*confirmed, later ? 0 : given_out);
    return true;
}

bool changelog_find_confirmed(ChangelogSource *self, sqlite3 *database, int64_t *confirmed,
                              Error *error)
{
    for (bool settled = false; !settled;)
        if (!changelog_seek_pending(self, database, confirmed, &settled, error))
            return false;
    return true;
}

static bool locate(Source *source, ConsumerState *consumer, Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    int64_t confirmed = 0;
    int64_t end = 0;
    bool located = changelog_open(self, error) &&
                   changelog_find_confirmed(self, self->database, &confirmed, error) &&
                   changelog_high_water(self, self->database, &end, error);
    changelog_let_go(self);
    if (located)
        *consumer = (ConsumerState){.confirmed = (Position)confirmed, .end = (Position)end};
    return located;
}

static bool fingerprint(Source *source, Position position, const char *earlier, char **text,
                        bool *differs, Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    Landmark row = {0};
    bool read =
        changelog_open(self, error) && changelog_landmark(self, (int64_t)position, &row, error);
    changelog_let_go(self);
    *text = row.hash ? xformat("%" PRIx64, row.hash) : NULL;
    *differs = earlier && *text && strcmp(earlier, *text) != 0;
    return read;
}

static bool describe_live(Source *source, Arena *arena, const Relation *seen, Relation **live,
                          Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    bool described =
        changelog_open(self, error) && changelog_describe(self, arena, seen->name, live, error);
    changelog_let_go(self);
    return described;
}

static Relation *describe(Catalog *catalog, Arena *arena, const Relation *wanted)
{
    ChangelogSource *self = CONTAINER_OF(catalog, ChangelogSource, catalog);
    Relation *relation = NULL;
    changelog_describe(self, arena, wanted->name, &relation, &self->catalog_error);
    return relation;
}

static bool attach(Source *source, Error *error)
{
    ChangelogSource *self = (ChangelogSource *)source;
    source_set_holding(source, true);
    if (self->scanner)
        return true;
    changelog_close(self);
    self->catalog.describe = describe;
    self->scanner = scanner_create(wire_format_of(FORMAT_CHANGELOG), source->relations, NULL,
                                   &source->feed->sink, &self->catalog);
    if (!self->is_wal && source->options.follow)
        source_notice(source, "this database is not in WAL mode, so its writers need a busy "
                              "timeout to wait out our brief reads");
    return true;
}

static void detach(Source *source)
{
    ChangelogSource *self = (ChangelogSource *)source;
    if (self->snapshot) {
        source->feed->retract(source->feed);
        self->scanner->in_transaction = false;
        table_snapshot_close(self);
    }
    changelog_close(self);
    self->must_look = true;
}

static void close_source(Source *source)
{
    ChangelogSource *self = (ChangelogSource *)source;
    changelog_close(self);
    free(self->wal_path);
    scanner_free(self->scanner);
    layout_free(&self->layout);
    watched_tables_free(&self->watched);
    error_clear(&self->catalog_error);
    buffer_free(&self->record);
    buffer_free(&self->images[0]);
    buffer_free(&self->images[1]);
    changelog_forget_definitions(self);
    string_list_free(&self->warnings);
    free(self->trail.items);
    free(self->select_list);
    free(self->consumed_test);
}

static void describe_source(ChangelogSource *self)
{
    StreamInfo *info = &self->source.info;
    char *path = realpath(self->source.options.path, NULL);
    const char *slash = strrchr(self->source.options.path, '/');
    info->engine = ENGINE_SQLITE;
    info->positions = POSITION_SEQUENCE;
    info->database = xstrdup(slash ? slash + 1 : self->source.options.path);
    info->name = xstrdup(self->layout.changelog);
    info->identity =
        xformat("changelog %s of file %s", info->name, path ? path : self->source.options.path);
    free(path);
    if (!self->layout.columns[ROLE_CONSUMED] && !self->source.options.deletes)
        info->no_advance_reason = xformat(
            "Changelog \"%s\" has no column that flags consumed rows. If it has one by "
            "another name, pass --columns consumed=COLUMN. --delete removes the rows instead.",
            info->name);
}

Source *changelog_source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    static const SourceOps ops = {
        .attach = attach,
        .read = changelog_read,
        .detach = detach,
        .close = close_source,
        .locate = locate,
        .fingerprint = fingerprint,
        .advance = changelog_advance,
        .describe = describe_live,
        .list_tables = changelog_list_tables,
        .check_logging = changelog_check_logging,
    };
    ChangelogSource *self = source_allocate(sizeof *self, &ops, options, cancel);
    self->source.never_retracts = !options->snapshot;
    self->must_look = true;
    self->schema_version = -1;
    stat(options->path, &self->file);
    LayoutHints hints = {options->path, options->changelog, options->columns};
    bool is_found =
        changelog_open(self, error) && layout_find(self->database, &hints, &self->layout, error);
    self->select_list = is_found ? layout_select_list(&self->layout) : NULL;
    if (!is_found || !changelog_check_understood(self, error)) {
        source_close(&self->source);
        return NULL;
    }
    self->consumed_test = layout_consumed_test(&self->layout);
    describe_source(self);
    changelog_let_go(self);
    return &self->source;
}
