#include "tests/support/properties.h"

#include "base/text.h"
#include "format/formats.h"
#include "model/change.h"
#include "store/history.h"

#include <sqlite3.h>
#include <stdio.h>

void property_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

bool is_safe_text(Slice text)
{
    while (text.length) {
        uint32_t code_point;
        size_t length = utf8_decode(text, &code_point);
        bool controls = code_point < ' ' || (code_point >= 0x7f && code_point < 0xa0);
        bool reorders = (code_point >= 0x202a && code_point <= 0x202e) ||
                        (code_point >= 0x2066 && code_point <= 0x2069);
        if (length == 0 || reorders || (controls && code_point != '\n' && code_point != '\t'))
            return false;
        text = slice_from(text, length);
    }
    return true;
}

bool sqlite_accepts_json(Slice text)
{
    /* Kept for the life of the process: opening a database costs more than a whole fuzz run. */
    static sqlite3 *database;
    static sqlite3_stmt *query;
    if (!query) {
        REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
        REQUIRE(sqlite3_prepare_v2(database, "SELECT json_valid(?)", -1, &query, NULL) ==
                SQLITE_OK);
    }
    sqlite3_bind_text(query, 1, text.data, (int)text.length, SQLITE_STATIC);
    bool valid = sqlite3_step(query) == SQLITE_ROW && sqlite3_column_int(query, 0);
    sqlite3_reset(query);
    /* SQLite stops reading at a NUL. */
    return valid && !memchr(text.data, '\0', text.length);
}

static void require_sound_exports(Rig *rig)
{
    Buffer text = rig_export(rig, "text");
    REQUIRE(is_safe_text(buffer_slice(&text)));
    buffer_free(&text);

    const char *const json_formats[] = {"json", "debezium"};
    for (size_t i = 0; i < COUNT_OF(json_formats); i++) {
        Buffer json = rig_export(rig, json_formats[i]);
        REQUIRE(is_safe_text(buffer_slice(&json)));
        for (Slice rest = buffer_slice(&json); rest.length;)
            REQUIRE(sqlite_accepts_json(slice_split(&rest, '\n')));
        buffer_free(&json);
    }

    Buffer sql = rig_export(rig, "sql");
    REQUIRE(is_safe_text(buffer_slice(&sql)));
    /* No quote or comment is left open. */
    buffer_add(&sql, ";");
    REQUIRE(sqlite3_complete(buffer_string(&sql)));
    buffer_free(&sql);
}

static void require_row_in_its_history(Store *store, StoreOffset offset)
{
    History history = history_start(store, offset);
    REQUIRE(history_extend(&history, INT64_MAX));
    size_t found = 0;
    for (size_t i = 0; i < history.versions.count; i++) {
        REQUIRE(i == 0 || history.versions.items[i - 1] < history.versions.items[i]);
        found += history.versions.items[i] == offset;
    }
    REQUIRE(found == 1);
    history_free(&history);
}

static void require_sound_event(Cursor *cursor)
{
    Arena arena = {0};
    free(frame_fields(&arena, cursor_frame(cursor)).items);
    arena_free(&arena);

    Transaction transaction;
    REQUIRE(store_transaction(cursor->store, cursor->transaction, &transaction));
    REQUIRE(transaction.first <= cursor->offset && cursor->offset <= transaction.last);
    REQUIRE(store_transaction_at(cursor->store, cursor->offset) == transaction.number);
}

void require_sound_stream(Rig *rig)
{
    rig_publish(rig);
    Cursor *cursor = cursor_open(rig->store);
    StoreOffset previous = OFFSET_NONE;
    StoreOffset last_keyed = OFFSET_NONE;
    uint64_t changes = 0;
    for (StoreOffset offset = 0; cursor_seek(cursor, offset);
         previous = offset, offset = cursor->next) {
        REQUIRE(cursor->previous == previous);
        require_sound_event(cursor);
        EventKind kind = cursor_frame(cursor)->kind;
        const Event *event = cursor_event(cursor);
        /* What was understood on the way in is understood on the way out. */
        REQUIRE(event->kind == kind);
        changes += event_is_row_change(kind);
        if (event_is_row_change(kind) && change_has_key(event, SIDE_BEFORE))
            last_keyed = offset;
    }
    REQUIRE(changes == cursor->extent.changes);
    cursor_close(cursor);
    if (last_keyed != OFFSET_NONE)
        require_row_in_its_history(rig->store, last_keyed);
    require_sound_exports(rig);
}

void require_sound_records(Format format, Slice records, const char *separator)
{
    Rig *rig = rig_create(format);
    for (Position position = 1; records.length; position++) {
        Slice record = slice_head(records, slice_find(records, slice_of(separator)));
        rig_feed(rig, position, record);
        records = slice_from(records, record.length + strlen(separator));
    }
    scanner_finish(rig->scanner);
    require_sound_stream(rig);
    rig_free(rig);
}
