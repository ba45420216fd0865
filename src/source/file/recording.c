#include "source/file/recording.h"

#include "format/formats.h"
#include "sqlite/database.h"
#include "store/recording.h"

#include <sys/stat.h>

enum {
    BYTES_PER_READ = 256 << 10
};

typedef struct RecordingSource {
    Source source;
    sqlite3 *database;
    sqlite3_stmt *page;
    Codec codec;
    int64_t last_read;
    int64_t last_frame;
    bool has_definitions; /* from version 2 on */
} RecordingSource;

static bool refuse_damage(const RecordingSource *recording, Error *error)
{
    error_set(error, ERROR_FAILED, "recording \"%s\" is damaged", recording->source.options.path);
    return false;
}

static char *text_or_null(sqlite3_stmt *row, int column)
{
    return xstrdup((const char *)sqlite3_column_text(row, column));
}

static bool read_info(RecordingSource *recording, Error *error)
{
    StreamInfo *info = &recording->source.info;
    sqlite3_stmt *row =
        database_prepare(recording->database, error,
                         "SELECT engine, positions, coalesce(database, ''), server, name, plugin, "
                         "slot_plugin, encoding, no_recall_reason, %s FROM source",
                         recording->has_definitions ? "is_masked" : "0");
    if (sqlite3_step(row) == SQLITE_ROW) {
        info->engine = slice_is(database_text(row, 0), "sqlite") ? ENGINE_SQLITE : ENGINE_POSTGRES;
        info->positions =
            slice_is(database_text(row, 1), "sequence") ? POSITION_SEQUENCE : POSITION_LSN;
        info->is_masked = sqlite3_column_int(row, 9);
        char **const texts[] = {&info->database,        &info->server,      &info->name,
                                &info->plugin,          &info->slot_plugin, &info->encoding,
                                &info->no_recall_reason};
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = text_or_null(row, (int)i + 2);
    }
    return database_finish(row, error) &&
           database_list(recording->database, &info->publications, error,
                         "SELECT name FROM publications ORDER BY rowid") &&
           (info->database || refuse_damage(recording, error));
}

/* A number that this release does not know is 0. */
static unsigned enumerated(sqlite3_stmt *row, int column, unsigned last)
{
    int64_t number = sqlite3_column_int64(row, column);
    return number >= 0 && number <= last ? (unsigned)number : 0;
}

static bool read_parts(RecordingSource *recording, Arena *arena, int64_t id, Relation *draft,
                       Error *error)
{
    if (!recording->has_definitions)
        return true;
    ARRAY(Part) parts = {0};
    sqlite3_stmt *row = database_prepare(
        recording->database, error,
        "SELECT kind, id, name, clause, digest FROM parts WHERE relation = %lld ORDER BY ordinal",
        (long long)id);
    while (sqlite3_step(row) == SQLITE_ROW)
        ARRAY_PUSH(parts, (Part){(PartKind)enumerated(row, 0, PART_KINDS - 1),
                                 (uint32_t)sqlite3_column_int64(row, 1),
                                 arena_copy(arena, database_text(row, 2)),
                                 {arena_copy(arena, database_text(row, 3)),
                                  (uint32_t)sqlite3_column_int64(row, 4)}});
    draft->parts = parts.items;
    draft->part_count = parts.count;
    return database_finish(row, error);
}

static bool read_relation(RecordingSource *recording, sqlite3_stmt *row, Error *error)
{
    int64_t id = sqlite3_column_int64(row, 0);
    Relation draft = {
        .table = (uint32_t)sqlite3_column_int64(row, 1),
        .oid = (uint32_t)sqlite3_column_int64(row, 2),
        .schema = database_text(row, 3),
        .name = database_text(row, 4),
        .identity = (Identity)database_text(row, 5).data[0],
        .catalog_identity = (Identity)database_text(row, 6).data[0],
        .columns_proven = sqlite3_column_int(row, 7),
        .identity_proven = sqlite3_column_int(row, 8),
        .message = database_blob(row, 9),
        .has_children = sqlite3_column_int(row, 10),
        .is_defined = sqlite3_column_int(row, 11),
        .is_absent = sqlite3_column_int(row, 12),
        .is_unpublished = sqlite3_column_int(row, 13),
        .kind = (RelationKind)enumerated(row, 14, RELATION_PUBLICATION),
    };
    Arena arena = {0};
    ARRAY(Column) columns = {0};
    sqlite3_stmt *column =
        database_prepare(recording->database, error,
                         "SELECT name, type, type_oid, type_modifier, generated, key, in_old_key, "
                         "not_null, always_identity, %s FROM columns WHERE relation = %lld ORDER "
                         "BY ordinal LIMIT %d",
                         recording->has_definitions ? "is_withheld, certainty, id, fallback, digest"
                                                    : "0, 0, 0, '', 0",
                         (long long)id, MAX_COLUMNS);
    while (sqlite3_step(column) == SQLITE_ROW)
        ARRAY_PUSH(columns, (Column){arena_copy(&arena, database_text(column, 0)),
                                     arena_copy(&arena, database_text(column, 1)),
                                     (uint32_t)sqlite3_column_int64(column, 2),
                                     sqlite3_column_int(column, 3),
                                     (Generated)sqlite3_column_int(column, 4),
                                     sqlite3_column_int(column, 5),
                                     sqlite3_column_int(column, 6),
                                     sqlite3_column_int(column, 7),
                                     sqlite3_column_int(column, 8),
                                     sqlite3_column_int(column, 9),
                                     (Certainty)enumerated(column, 10, COLUMN_MAY_BE_OLDER),
                                     (uint32_t)sqlite3_column_int64(column, 11),
                                     {arena_copy(&arena, database_text(column, 12)),
                                      (uint32_t)sqlite3_column_int64(column, 13)}});
    draft.columns = columns.items;
    draft.column_count = columns.count;
    bool is_read =
        database_finish(column, error) && read_parts(recording, &arena, id, &draft, error);
    /* Frames name relations by number, so each must get its own again. */
    bool sound = draft.table >= 1 && draft.table <= id &&
                 relation_set_intern(recording->source.relations, &draft)->id == id;
    free(columns.items);
    free(draft.parts);
    arena_free(&arena);
    return is_read && (sound || refuse_damage(recording, error));
}

/* SQLite reads zeroes for what is missing from the last page. */
static bool check_length(RecordingSource *recording, Error *error)
{
    int64_t expected = 0;
    struct stat file;
    if (!database_number(recording->database, &expected, error,
                         "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))
        return false;
    if (stat(recording->source.options.path, &file) != 0 || file.st_size >= expected)
        return true;
    refuse_damage(recording, error);
    error_detail(error, "It has been cut short, to %s of its %s bytes.",
                 label_count((uint64_t)file.st_size).text, label_count((uint64_t)expected).text);
    error_hint(error, "Copy it again.");
    return false;
}

static bool read_contents(RecordingSource *recording, Error *error)
{
    int64_t version = 0;
    if (!database_run(recording->database, error, "BEGIN") ||
        !database_number(recording->database, &version, error, "PRAGMA user_version"))
        return false;
    if (version > RECORDING_VERSION) {
        error_set(error, ERROR_FAILED,
                  "recording \"%s\" has format version %lld, which is newer than this cdcscope",
                  recording->source.options.path, (long long)version);
        error_detail(error, "This release reads versions up to %d.", RECORDING_VERSION);
        error_hint(error, "Upgrade cdcscope.");
        return false;
    }
    recording->has_definitions = version >= 2;
    if (!check_length(recording, error) || !read_info(recording, error) ||
        !charset_check(recording->source.info.encoding, error) ||
        !database_number(recording->database, &recording->last_frame, error,
                         "SELECT max(id) FROM frames"))
        return false;
    sqlite3_stmt *row = database_prepare(
        recording->database, error,
        "SELECT id, table_number, oid, schema, name, identity, catalog_identity, "
        "columns_proven, identity_proven, message, has_heirs, %s FROM relations ORDER BY id",
        recording->has_definitions ? "is_defined, is_absent, is_unpublished, kind" : "0, 0, 0, 0");
    bool sound = true;
    while (sound && sqlite3_step(row) == SQLITE_ROW)
        sound = read_relation(recording, row, error);
    if (!database_finish(row, error) || !sound ||
        !database_run(recording->database, error, "COMMIT"))
        return false;
    recording->page = database_prepare(recording->database, error,
                                       "SELECT id, kind, format, position, relation, context, raw "
                                       "FROM frames WHERE id > ? AND id <= %lld ORDER BY id",
                                       (long long)recording->last_frame);
    return recording->page;
}

static bool attach(Source *source, Error *error)
{
    if (source->info.is_masked)
        source_notice(source, "this recording is masked, so its values are pseudonyms");
    return true;
}

static ReadResult read_frames(Source *source, Error *error)
{
    RecordingSource *recording = (RecordingSource *)source;
    sqlite3_stmt *row = recording->page;
    sqlite3_bind_int64(row, 1, recording->last_read);
    size_t bytes = 0;
    while (bytes < BYTES_PER_READ && sqlite3_step(row) == SQLITE_ROW) {
        if (sqlite3_column_int64(row, 0) <= recording->last_read) {
            sqlite3_reset(row);
            refuse_damage(recording, error);
            return READ_FAILED;
        }
        recording->last_read = sqlite3_column_int64(row, 0);
        Frame frame = {(EventKind)sqlite3_column_int(row, 1),
                       (Format)sqlite3_column_int(row, 2),
                       (Position)sqlite3_column_int64(row, 3),
                       relation_set_get(source->relations, (uint32_t)sqlite3_column_int64(row, 4)),
                       database_blob(row, 6),
                       database_blob(row, 5)};
        Event event;
        Buffer context = {0};
        codec_reset(&recording->codec);
        frame_decode(&recording->codec, &frame, &event);
        if (event.kind != frame.kind)
            frame = frame_of(&event, FORMAT_NONE, &context);
        source->feed->sink.put(&source->feed->sink, &frame, &event);
        bytes += 1 + frame.raw.length + frame.context.length;
        buffer_free(&context);
    }
    if (sqlite3_reset(row) != SQLITE_OK) {
        database_fail(recording->database, error);
        return READ_FAILED;
    }
    return bytes ? READ_MORE : READ_END;
}

static void detach(Source *source)
{
}

static void close_recording(Source *source)
{
    RecordingSource *recording = (RecordingSource *)source;
    sqlite3_finalize(recording->page);
    sqlite3_close(recording->database);
    codec_close(&recording->codec);
}

Source *recording_source_open(const SourceOptions *options, Wakeup *cancel, Error *error)
{
    static const SourceOps ops = {
        .attach = attach, .read = read_frames, .detach = detach, .close = close_recording};
    RecordingSource *recording = source_allocate(sizeof *recording, &ops, options, cancel);
    Source *source = &recording->source;
    source->never_retracts = true;
    /* Writable if it can be, so that SQLite rolls back what a killed recorder left unfinished. */
    recording->database = database_open(options->path, SQLITE_OPEN_READWRITE, error);
    if (!recording->database ||
        !database_run(recording->database, error, "PRAGMA query_only = ON") ||
        !read_contents(recording, error)) {
        source_close(source);
        return NULL;
    }
    recording->codec = codec_open(source->relations, source->info.encoding);
    return source;
}
