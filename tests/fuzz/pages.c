/* Input: damage to three versions of a database, four bytes each: the version, an offset and the
 * byte to put there. */
#include "source/watch/commit.h"
#include "tests/support/properties.h"

enum {
    PAGE_SIZE = 512,
    PATCH_BYTES = 4
};

static const char *const steps[] = {
    "PRAGMA page_size = 512; CREATE TABLE a (id INTEGER PRIMARY KEY, t TEXT, r REAL DEFAULT 2);"
    "CREATE TABLE b (v, k TEXT PRIMARY KEY) WITHOUT ROWID; CREATE TABLE c (v);"
    "WITH n (i) AS (VALUES (1) UNION SELECT i + 1 FROM n LIMIT 12) INSERT INTO a SELECT i, "
    "hex(zeroblob(i * i * 4)), i FROM n;"
    "INSERT INTO b SELECT r, id || t FROM a WHERE id < 7; INSERT INTO c VALUES (x'00'), (NULL), "
    "(-1)",
    "UPDATE a SET t = t || 'x' WHERE id % 3 = 0; DELETE FROM b WHERE v = 2; INSERT INTO c VALUES "
    "(1e9)",
    "ALTER TABLE a DROP r; ALTER TABLE b ADD w DEFAULT 'x'; ALTER TABLE c RENAME TO d; CREATE "
    "INDEX i ON d (v); DELETE FROM a WHERE id > 9"};

static void keep_pace(CommitReader *reader)
{
}

static bool stage_version(sqlite3 *database, size_t version, Slice patches, Image *image,
                          Error *error)
{
    sqlite3_int64 length = 0;
    REQUIRE(sqlite3_exec(database, steps[version], NULL, NULL, NULL) == SQLITE_OK);
    char *file = (char *)sqlite3_serialize(database, "main", &length, 0);
    for (; patches.length >= PATCH_BYTES; patches = slice_from(patches, PATCH_BYTES)) {
        const unsigned char *patch = (const unsigned char *)patches.data;
        if (patch[0] % COUNT_OF(steps) == version)
            file[(patch[1] << 8 | patch[2]) % length] = (char)patch[3];
    }
    image->page_counts[AGE_NEW] = (uint32_t)(length / PAGE_SIZE);
    bool staged = image_set_page_size(image, PAGE_SIZE, error) &&
                  image_stage_changed(image, 1, (Slice){file, (size_t)length}, error);
    sqlite3_free(file);
    return staged;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Rig *rig = rig_create(FORMAT_CHANGELOG);
    rig->scanner->catalog = NULL;
    CommitReader reader = {rig->scanner, .shows_fills = size % 2, .pace = keep_pace};
    Image image = image_start();
    Error error = {0};
    sqlite3 *database = NULL;
    sqlite3_open(":memory:", &database);
    bool sound = true;
    for (size_t version = 0; sound && version < COUNT_OF(steps); version++)
        sound = stage_version(database, version, (Slice){data, size}, &image, &error) &&
                commit_read(&reader, &image,
                            (CommitKind){version ? GROUPING_TRANSACTION : GROUPING_SNAPSHOT,
                                         .may_be_other_file = !version},
                            &error);
    REQUIRE(sound ? !error.message : error.message && size >= PATCH_BYTES);
    require_sound_stream(rig);
    sqlite3_close(database);
    error_clear(&error);
    image_free(&image);
    commit_reader_free(&reader);
    rig_free(rig);
    return 0;
}
