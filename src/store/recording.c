#include "store/recording.h"

#include "base/private_file.h"
#include "sqlite/database.h"

#include <unistd.h>

struct Recorder {
    sqlite3 *database;
    sqlite3_stmt *insert_frame;
    const StreamInfo *info;
    RelationSet *relations;
    uint32_t relations_written;
};

static const char schema[] =
    "CREATE TABLE source (engine TEXT, positions TEXT, database TEXT, server TEXT, name TEXT, "
    "plugin TEXT, slot_plugin TEXT, encoding TEXT, no_recall_reason TEXT, is_masked INTEGER);"
    "CREATE TABLE publications (name TEXT);"
    "CREATE TABLE relations (id INTEGER PRIMARY KEY, table_number INTEGER, oid INTEGER, schema "
    "TEXT, name TEXT, identity TEXT, catalog_identity TEXT, columns_proven INTEGER, "
    "identity_proven INTEGER, message BLOB, has_heirs INTEGER, is_defined INTEGER, is_absent "
    "INTEGER, is_unpublished INTEGER, kind INTEGER);"
    "CREATE TABLE columns (relation INTEGER, ordinal INTEGER, name TEXT, type TEXT, type_oid "
    "INTEGER, type_modifier INTEGER, generated INTEGER, key INTEGER, in_old_key INTEGER, not_null "
    "INTEGER, always_identity INTEGER, is_withheld INTEGER, certainty INTEGER, id INTEGER, "
    "fallback TEXT, digest INTEGER, PRIMARY KEY (relation, ordinal));"
    "CREATE TABLE parts (relation INTEGER, ordinal INTEGER, kind INTEGER, id INTEGER, name TEXT, "
    "clause TEXT, digest INTEGER, PRIMARY KEY (relation, ordinal));"
    "CREATE TABLE frames (id INTEGER PRIMARY KEY, kind INTEGER, format INTEGER, position INTEGER, "
    "relation INTEGER, context BLOB, raw BLOB);";

static bool write_source(Recorder *recorder, Error *error)
{
    const StreamInfo *info = recorder->info;
    return database_run(
        recorder->database, error,
        "REPLACE INTO source (rowid, engine, positions, database, server, name, plugin, "
        "slot_plugin, encoding, no_recall_reason, is_masked) VALUES (1, %Q, %Q, %Q, %Q, %Q, %Q, "
        "%Q, %Q, %Q, %d)",
        info->engine == ENGINE_SQLITE ? "sqlite" : "postgresql",
        info->positions == POSITION_SEQUENCE ? "sequence" : "lsn", info->database, info->server,
        info->name, info->plugin, info->slot_plugin, info->encoding, info->no_recall_reason,
        (int)info->is_masked);
}

static bool write_start(Recorder *recorder, Error *error)
{
    sqlite3 *database = recorder->database;
    bool written = database_run(database, error,
                                "PRAGMA synchronous = EXTRA; BEGIN; PRAGMA application_id = %d; "
                                "PRAGMA user_version = %d; %s",
                                RECORDING_APPLICATION_ID, RECORDING_VERSION, schema);
    for (size_t i = 0; written && i < recorder->info->publications.count; i++)
        written = database_run(database, error, "INSERT INTO publications VALUES (%Q)",
                               recorder->info->publications.items[i]);
    if (!written || !recorder_sync(recorder, error))
        return false;
    recorder->insert_frame =
        database_prepare(database, error, "INSERT INTO frames VALUES (NULL, ?, ?, ?, ?, ?, ?)");
    return recorder->insert_frame;
}

Recorder *recorder_create(const char *path, const StreamInfo *info, RelationSet *relations,
                          Error *error)
{
    int file = private_file_create(path, error);
    if (file < 0)
        return NULL;
    close(file);
    Recorder *recorder = xcalloc(1, sizeof *recorder);
    *recorder = (Recorder){.database = database_open(path, SQLITE_OPEN_READWRITE, error),
                           .info = info,
                           .relations = relations};
    if (recorder->database && write_start(recorder, error))
        return recorder;
    recorder_close(recorder);
    unlink(path);
    return NULL;
}

static bool begin(Recorder *recorder, Error *error)
{
    return !sqlite3_get_autocommit(recorder->database) ||
           database_run(recorder->database, error, "BEGIN");
}

bool recorder_put(Recorder *recorder, const Frame *frame, Error *error)
{
    sqlite3_stmt *insert = recorder->insert_frame;
    sqlite3_bind_int(insert, 1, frame->kind);
    sqlite3_bind_int(insert, 2, frame->format);
    sqlite3_bind_int64(insert, 3, (int64_t)frame->position);
    sqlite3_bind_int64(insert, 4, frame->relation ? frame->relation->id : 0);
    database_bind_blob(insert, 5, frame->context);
    database_bind_blob(insert, 6, frame->raw);
    return begin(recorder, error) && database_step(insert, error);
}

static bool write_relation(sqlite3 *database, const Relation *relation, Error *error)
{
    sqlite3_stmt *insert = database_prepare(
        database, error,
        "INSERT INTO relations VALUES (%u, %u, %u, ?, ?, %Q, %Q, %d, %d, ?, %d, %d, %d, %d, %d)",
        relation->id, relation->table, relation->oid, (char[]){(char)relation->identity, '\0'},
        (char[]){(char)relation->catalog_identity, '\0'}, relation->columns_proven,
        relation->identity_proven, relation->has_children, relation->is_defined,
        relation->is_absent, relation->is_unpublished, relation->kind);
    database_bind_text(insert, 1, relation->schema);
    database_bind_text(insert, 2, relation->name);
    database_bind_blob(insert, 3, relation->message);
    sqlite3_step(insert);
    bool written = database_finish(insert, error);
    for (size_t i = 0; written && i < relation->column_count; i++) {
        const Column *column = &relation->columns[i];
        insert = database_prepare(database, error,
                                  "INSERT INTO columns VALUES (%u, %d, ?, ?, %u, %d, %d, %d, %d, "
                                  "%d, %d, %d, %d, %u, ?, %u)",
                                  relation->id, (int)i, column->type_oid, column->type_modifier,
                                  column->generated, column->key, column->in_old_key,
                                  column->not_null, column->always_identity, column->is_withheld,
                                  column->certainty, column->id, column->fallback.digest);
        database_bind_text(insert, 1, column->name);
        database_bind_text(insert, 2, column->type);
        database_bind_text(insert, 3, column->fallback.text);
        sqlite3_step(insert);
        written = database_finish(insert, error);
    }
    for (size_t i = 0; written && i < relation->part_count; i++) {
        const Part *part = &relation->parts[i];
        insert =
            database_prepare(database, error, "INSERT INTO parts VALUES (%u, %d, %d, %u, ?, ?, %u)",
                             relation->id, (int)i, part->kind, part->id, part->clause.digest);
        database_bind_text(insert, 1, part->name);
        database_bind_text(insert, 2, part->clause.text);
        sqlite3_step(insert);
        written = database_finish(insert, error);
    }
    return written;
}

bool recorder_sync(Recorder *recorder, Error *error)
{
    if (sqlite3_get_autocommit(recorder->database))
        return true;
    while (recorder->relations_written < relation_set_count(recorder->relations))
        if (!write_relation(recorder->database,
                            relation_set_get(recorder->relations, ++recorder->relations_written),
                            error))
            return false;
    return write_source(recorder, error) && database_run(recorder->database, error, "COMMIT");
}

void recorder_close(Recorder *recorder)
{
    if (!recorder)
        return;
    sqlite3_finalize(recorder->insert_frame);
    sqlite3_close(recorder->database);
    free(recorder);
}
