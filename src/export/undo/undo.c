#include "export/undo/undo.h"

#include "base/hash_set.h"
#include "base/sql_text.h"
#include "base/text.h"
#include "export/undo/script.h"
#include "model/change.h"
#include "store/store_filter.h"

enum {
    MOST_LISTED = 20
};

/* Why something cannot be restored. */
typedef enum Loss {
    LOSS_OLD_VALUES,
    LOSS_TRUNCATE,
    LOSS_DDL,
    LOSS_HOLE,
    LOSS_UNJUDGED,
    LOSS_SPELLING,
    LOSSES
} Loss;

typedef struct Undo {
    Walk *walk;
    const UndoOptions *options;
    UndoCounts *counts;
    StoreFilter filter;
    Recall *recall; /* may be NULL */
    Script *script;
    Exporter exporter;
    Arena arena;
    HashSet rows;   /* that the chosen changes left */
    HashSet tables; /* that they are in */
    uint64_t chosen;
    uint64_t losses[LOSSES];
    const Relation *lacks_old_values; /* the first table that does */
    Buffer later;                     /* these two are comments */
    Buffer left;
} Undo;

static uint64_t hash_row(const Event *change, Side side)
{
    uint64_t hash = change_key_hash(change, side);
    if (hash || !(side == SIDE_BEFORE ? change->before : change->after))
        return hash;
    hash = change->relation->table;
    for (size_t i = 0; i < change->relation->column_count; i++) {
        Value value = side == SIDE_BEFORE ? change->before[i] : change_column(change, i).after;
        if (value.state == VALUE_SENT)
            hash = slice_hash(value.text, hash + i) | 1;
    }
    return hash;
}

static void list(Undo *undo, Buffer *comments, uint64_t count, const Event *event)
{
    enum {
        LONGEST_LINE = 200
    };
    if (count > MOST_LISTED)
        return;
    const Transaction *transaction = &undo->walk->transaction;
    Buffer *line = &undo->exporter.out;
    buffer_clear(line);
    export_text(&undo->exporter, transaction, event);
    buffer_add(comments, "--   ");
    if (transaction->has_xid)
        buffer_printf(comments, "%llu  ", (unsigned long long)transaction->xid);
    buffer_printf(comments, "%.*s\n",
                  SLICE_ARGS(utf8_head(slice_trim(buffer_slice(line)), LONGEST_LINE)));
}

static void lose(Undo *undo, Loss loss, const Event *event)
{
    undo->losses[loss]++;
    list(undo, &undo->left, ++undo->counts->left, event);
}

static bool take_change(Undo *undo, const Event *change, Error *error)
{
    Engine engine = undo->exporter.info->engine;
    arena_reset(&undo->arena);
    Inverse inverse = inverse_of(&undo->arena, engine, change, undo->options->recall);
    uint64_t row = hash_row(change, change->kind == EVENT_DELETE ? SIDE_BEFORE : SIDE_AFTER);
    bool is_exact = can_spell_names(engine, change) && !change_has_encoded_value(change) &&
                    !change->is_from_debezium;
    if (!inverse.is_complete || !is_exact) {
        lose(undo, inverse.is_complete ? LOSS_SPELLING : LOSS_OLD_VALUES, change);
        if (!undo->lacks_old_values && !inverse.is_complete)
            undo->lacks_old_values = change->relation;
        return !undo->options->partial ||
               script_give_up(undo->script, hash_row(change, SIDE_BEFORE), error);
    }
    if (change->kind == EVENT_UPDATE && !inverse.written)
        return true;
    hash_set_add(&undo->rows, row);
    hash_set_add(&undo->tables, change->relation->table);
    undo->counts->restored++;
    undo->counts->recalled += inverse.is_recalled;
    return script_add(undo->script, &inverse, row, error);
}

static bool take_chosen(Undo *undo, Error *error)
{
    Cursor *cursor = undo->walk->cursor;
    if (undo->recall)
        recall_fill(undo->recall, cursor);
    const Event *event = cursor_event(cursor);
    bool is_hole = event->kind == EVENT_GAP || event->kind == EVENT_UNDECODABLE;
    undo->chosen += !is_hole;
    if (event_is_row_change(event->kind) && event->kind != EVENT_READ)
        return take_change(undo, event, error);
    if (event->kind == EVENT_TRUNCATE)
        lose(undo, LOSS_TRUNCATE, event);
    else if (event->kind == EVENT_SCHEMA && ddl_changes_rows(undo->exporter.info->engine, event))
        lose(undo, LOSS_DDL, event);
    else if (is_hole)
        lose(undo, LOSS_HOLE, event);
    return true;
}

static void take_later(Undo *undo)
{
    const Event *outline = &undo->walk->cursor->event;
    bool is_row = event_is_row_change(outline->kind);
    if (is_row ? !hash_set_has(&undo->tables, outline->relation->table)
               : outline->kind != EVENT_TRUNCATE)
        return;
    const Event *event = cursor_event(undo->walk->cursor);
    bool touches = false;
    for (size_t i = 0; event->kind == EVENT_TRUNCATE && i < event->truncate.count; i++)
        touches |= hash_set_has(&undo->tables, event->truncate.tables[i]->table);
    if (event_is_row_change(event->kind))
        touches = hash_set_has(&undo->rows, hash_row(event, SIDE_BEFORE)) ||
                  hash_set_has(&undo->rows, change_key_hash(event, SIDE_AFTER));
    if (touches)
        list(undo, &undo->later, ++undo->counts->later, event);
}

static bool may_hold_chosen(const Undo *undo)
{
    const Transaction *transaction = &undo->walk->transaction;
    const UndoOptions *options = undo->options;
    /* txid_current() puts an epoch before the xid. */
    uint64_t xid =
        undo->exporter.info->engine == ENGINE_POSTGRES ? (Xid)options->xid : options->xid;
    uint64_t own =
        undo->exporter.info->engine == ENGINE_POSTGRES ? (Xid)transaction->xid : transaction->xid;
    return (!options->has_xid || (transaction->has_xid && own == xid)) &&
           (!options->end || transaction->first < options->end);
}

static bool is_chosen(Undo *undo)
{
    Walk *walk = undo->walk;
    const UndoOptions *options = undo->options;
    StoreOffset offset = walk->cursor->offset;
    if (options->end && (offset < options->first || offset >= options->end))
        return false;
    return store_filter_passes(&undo->filter, walk->cursor, &walk->transaction);
}

static void note_updates(Undo *undo)
{
    Walk *walk = undo->walk;
    while (walk_next_event(walk))
        if (walk->cursor->event.kind == EVENT_UPDATE &&
            walk->cursor->event.relation->identity == IDENTITY_FULL)
            script_note_update(undo->script, cursor_event(walk->cursor));
    walk_rewind(walk);
}

static bool take_transaction(Undo *undo, Error *error)
{
    Walk *walk = undo->walk;
    bool is_candidate = may_hold_chosen(undo);
    uint64_t chosen = undo->chosen;
    if (!is_candidate && !undo->rows.count)
        return true;
    script_start_transaction(undo->script);
    if (is_candidate && undo->exporter.info->engine == ENGINE_SQLITE &&
        walk->transaction.changes > 1)
        note_updates(undo);
    while (walk_next_event(walk)) {
        EventKind kind = walk->cursor->event.kind;
        if (kind == EVENT_BEGIN || kind == EVENT_COMMIT)
            continue;
        if (!is_candidate || !is_chosen(undo))
            take_later(undo);
        else if (!take_chosen(undo, error))
            return false;
    }
    if (undo->chosen > chosen && walk->transaction.state == TRANSACTION_CUT_SHORT)
        lose(undo, LOSS_HOLE, &(Event){EVENT_COMMIT});
    return true;
}

static void advise(const Undo *undo, Error *error)
{
    const Relation *table = undo->lacks_old_values;
    const char *recall = table && !undo->options->recall
                             ? "--recall accepts the values that the stream showed earlier, and "
                             : "";
    Buffer advice = {0};
    if (table && table->catalog_identity == IDENTITY_FULL && !table->message.length) {
        buffer_add(&advice, " The table's replica identity is FULL today. If it was then, "
                            "test_decoding has only left out NULLs, which --recall restores.");
    } else if (table && undo->exporter.info->engine == ENGINE_POSTGRES) {
        buffer_add(&advice, " To be ready next time, run: ALTER TABLE ");
        sql_add_table(&advice, table->schema, table->name);
        buffer_add(&advice, " REPLICA IDENTITY FULL;");
    } else if (table) {
        buffer_add(&advice, " To be ready next time, log whole rows, as \"cdcscope track\" does.");
    } else if (undo->losses[LOSS_TRUNCATE]) {
        buffer_add(&advice,
                   " A TRUNCATE sends no rows, so they need a backup. DELETE does send them.");
    }
    error_hint(error, "%s--partial restores what can be.%s", recall, buffer_string(&advice));
    buffer_free(&advice);
}

static bool refuse(const Undo *undo, Error *error)
{
    static const char *const causes[LOSSES] = {"without old values",
                                               "by TRUNCATE",
                                               "by DDL",
                                               "in a hole in the stream",
                                               "that the filter cannot judge",
                                               "with a name or a value that may not be exact"};
    StringList parts = {0};
    for (Loss loss = 0; loss < LOSSES; loss++)
        if (undo->losses[loss])
            string_list_add(&parts,
                            xformat("%s %s", label_count(undo->losses[loss]).text, causes[loss]));
    char *words = string_list_in_words(&parts, "and");
    const UndoCounts *counts = undo->counts;
    error_set(error, ERROR_FAILED, "cannot restore %s of %s", label_count(counts->left).text,
              label_plural(counts->left + counts->restored, "change").text);
    error_detail(error, "That is %s.", words);
    advise(undo, error);
    free(words);
    string_list_free(&parts);
    return false;
}

static void add_list(Buffer *heading, const char *title, uint64_t count, const Buffer *comments)
{
    if (!count)
        return;
    buffer_printf(heading, "-- %s: %s\n", title, label_plural(count, "change").text);
    buffer_add_slice(heading, buffer_slice(comments));
    buffer_add(heading, count > MOST_LISTED ? "--   and more\n" : "");
}

static bool conclude(Undo *undo, FILE *file, Error *error)
{
    UndoCounts *counts = undo->counts;
    const StreamInfo *info = undo->exporter.info;
    uint64_t given_up = 0;
    if (info->is_masked)
        return FAIL(error, "cannot undo masked changes, because their values are pseudonyms");
    if (!script_settle(undo->script, &given_up, error))
        return false;
    undo->losses[LOSS_UNJUDGED] = undo->filter.unjudged;
    undo->losses[LOSS_OLD_VALUES] += given_up;
    counts->left += undo->filter.unjudged + given_up;
    counts->restored -= given_up;
    if (counts->left && (!undo->options->partial || !counts->restored))
        return refuse(undo, error);
    if (!counts->restored) {
        error_set(error, ERROR_FAILED,
                  undo->chosen ? "nothing to undo: that changed no row"
                               : "no such change is in the stream");
        if (!undo->chosen && !info->is_archive && info->engine == ENGINE_POSTGRES)
            error_hint(error, "A slot holds a change only until its consumer has confirmed it.");
        return false;
    }
    Buffer heading = {0};
    buffer_printf(&heading,
                  "-- Takes back %s, newest first. If a row is no longer as it was left, it "
                  "changes nothing.\n",
                  label_plural(counts->restored, "change").text);
    add_list(&heading, "LATER, to the same rows, which makes this fail unless they are as before",
             counts->later, &undo->later);
    add_list(&heading, "NOT RESTORED", counts->left, &undo->left);
    if (info->publications.count)
        buffer_add(&heading, "-- It was read through a publication, and knows only of the changes "
                             "that this sends.\n");
    bool written = script_write(undo->script, buffer_slice(&heading), file, error);
    buffer_free(&heading);
    return written;
}

bool undo_write(Walk *walk, const UndoOptions *options, FILE *file, UndoCounts *counts,
                Error *error)
{
    Store *store = walk->cursor->store;
    Undo undo = {walk,
                 options,
                 counts,
                 store_filter_create(store, options->filter),
                 options->recall ? recall_create(store) : NULL,
                 script_create(store_info(store), walk->observer->cancel, error),
                 .exporter.info = store_info(store)};
    bool sound = undo.script;
    while (sound && !undo.exporter.info->is_masked && walk_next_transaction(walk))
        sound = take_transaction(&undo, error);
    sound = sound && !walk->error.message && conclude(&undo, file, error);
    script_free(undo.script);
    store_filter_free(&undo.filter);
    recall_free(undo.recall);
    exporter_free(&undo.exporter);
    arena_free(&undo.arena);
    free(undo.rows.slots);
    free(undo.tables.slots);
    buffer_free(&undo.later);
    buffer_free(&undo.left);
    return sound;
}
