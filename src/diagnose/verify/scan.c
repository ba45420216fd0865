#include "diagnose/verify/scan.h"

#include "diagnose/verify/encoding.h"
#include "diagnose/verify/postgres/postgres.h"

enum {
    /* More buckets bring fewer equal rows along with one that differs, but cost each statement. */
    ROWS_PER_BUCKET = 64,
    MAX_BUCKETS = 1 << 15,
    MAX_ATTEMPTS = 4,
    LOOKUP_KEYS = 5000,
    LOOKUP_BYTES = 4 << 20
};

bool scan_measure(Readers *readers, const TablePair *pair, Extent extents[ENDS], Error *error)
{
    for (End end = 0; end < ENDS; end++) {
        Endpoint *endpoint = readers->endpoints[end][0];
        if (!endpoint->ops->measure(endpoint, pair->ends[end], &extents[end], error))
            return false;
    }
    return true;
}

void extents_free(Extent extents[ENDS])
{
    for (End end = 0; end < ENDS; end++)
        replace_string(&extents[end].stamp, NULL);
}

static Pass start_pass(const TablePair *pair, const Extent extents[ENDS], Hashing hashing)
{
    Pass pass = {0};
    for (End end = 0; end < ENDS; end++) {
        pass.selections[end] = (Selection){pair, end, .hashing = hashing};
        pass.extents[end] = extents[end];
    }
    return pass;
}

static bool run(Readers *readers, Pass *pass, Error *error)
{
    if (pass_run(readers, pass, error))
        return true;
    if (error->kind != ERROR_CANCELLED && !error->detail)
        error_detail(error, "That was while reading the %s.", end_name(pass->failed_end));
    return false;
}

/* Sets a bit in `differing` for each bucket that does. */
static bool compare_buckets(Readers *readers, TablePair *pair, Pass *pass, uint8_t *differing,
                            uint32_t *count, Error *error)
{
    uint32_t bucket_count = pass->selections[END_SOURCE].hashing.bucket_count;
    Bucket *source = pass->buckets[END_SOURCE] = xcalloc(bucket_count, sizeof *source);
    Bucket *target = pass->buckets[END_TARGET] = xcalloc(bucket_count, sizeof *target);
    bool read = run(readers, pass, error);
    pair->outcome.rows = 0;
    for (uint32_t i = 0; i < bucket_count; i++) {
        bool differs = source[i].rows != target[i].rows || source[i].sum != target[i].sum;
        differing[i / 8] |= (uint8_t)(differs << i % 8);
        *count += differs;
        pair->outcome.rows += source[i].rows;
    }
    free(source);
    free(target);
    return read;
}

static bool scan_once(Readers *readers, TablePair *pair, const Extent extents[ENDS],
                      Hashing hashing, Scan *scan, Error *error)
{
    uint8_t *differing = xcalloc((hashing.bucket_count + 7) / 8, 1);
    uint32_t count = 0;
    Pass hashes = start_pass(pair, extents, hashing);
    Pass rows = hashes;
    *scan = (Scan){scan->wants_all};
    bool sound =
        scan->wants_all || compare_buckets(readers, pair, &hashes, differing, &count, error);
    /* An update gives a row with no key another hash, so the bucket that differed may not have it
     * now. */
    bool keys_move = !pair->has_key && pair->ends[END_SOURCE]->relation->identity == IDENTITY_FULL;
    scan->has_all = scan->wants_all || count == hashing.bucket_count || (count && keys_move);
    for (End end = 0; end < ENDS && !scan->has_all; end++)
        rows.selections[end].buckets = differing;
    rows.rows = &scan->rows;
    scan->is_fetching = !scan->wants_all;
    if (sound && (count || scan->wants_all))
        sound = run(readers, &rows, error);
    if (scan->wants_all)
        pair->outcome.rows = rows.source_rows;
    scan->is_piecewise = hashes.is_piecewise || rows.is_piecewise;
    free(differing);
    return sound;
}

static Hashing choose_hashing(const Readers *readers, const Extent extents[ENDS])
{
    Hashing hashing = {1};
    uint64_t rows = MAX(extents[END_SOURCE].rows, extents[END_TARGET].rows);
    while (hashing.bucket_count < MAX_BUCKETS &&
           (uint64_t)hashing.bucket_count * ROWS_PER_BUCKET < rows)
        hashing.bucket_count *= 2;
    if (!readers_hash_remotely(readers))
        return hashing;
    const PostgresEndpoint *source = (PostgresEndpoint *)readers->endpoints[END_SOURCE][0];
    const PostgresEndpoint *target = (PostgresEndpoint *)readers->endpoints[END_TARGET][0];
    hashing.in_utf8 = strcmp(source->encoding, target->encoding) != 0;
    return hashing;
}

static bool has_moved(const Extent before[ENDS], const Extent after[ENDS])
{
    return !slice_is(slice_of(before[END_SOURCE].stamp), after[END_SOURCE].stamp) ||
           !slice_is(slice_of(before[END_TARGET].stamp), after[END_TARGET].stamp);
}

/* One way of reading a table, which is repeated if the table is rewritten meanwhile. */
typedef struct Attempt {
    bool (*read)(struct Attempt *attempt, const Extent extents[ENDS], Error *error);
    /* Whether there is another way, after a server has refused a value. */
    bool (*falls_back)(struct Attempt *attempt);
    Readers *readers;
    TablePair *pair;
    Scan *scan;
    bool casts;
    EntrySpan suspects;
    End failed_end;
} Attempt;

static bool keep_trying(Attempt *attempt, Error *error)
{
    Extent before[ENDS] = {0};
    Extent after[ENDS] = {0};
    bool is_whole = false;
    bool sound = true;
    for (int count = 0; sound && !is_whole && count < MAX_ATTEMPTS; count++) {
        sound = scan_measure(attempt->readers, attempt->pair, before, error);
        if (sound && attempt->read(attempt, before, error)) {
            sound = scan_measure(attempt->readers, attempt->pair, after, error);
            is_whole = sound && !has_moved(before, after);
        } else if (sound && (!error->message || postgres_refused_value(error)) &&
                   attempt->falls_back(attempt)) {
            error_clear(error);
        } else {
            sound = false;
        }
    }
    extents_free(before);
    extents_free(after);
    return is_whole ||
           (sound && FAIL(error, "it was truncated or rewritten each time that it was read"));
}

static bool read_table(Attempt *attempt, const Extent extents[ENDS], Error *error)
{
    Hashing hashing = choose_hashing(attempt->readers, extents);
    hashing.casts = attempt->casts;
    return scan_once(attempt->readers, attempt->pair, extents, hashing, attempt->scan, error);
}

static bool drop_casts(Attempt *attempt)
{
    bool had_casts = attempt->casts;
    attempt->casts = false;
    return had_casts;
}

bool scan_table(Readers *readers, TablePair *pair, Scan *scan, Error *error)
{
    return keep_trying(&(Attempt){read_table, drop_casts, readers, pair, scan, .casts = true},
                       error);
}

/* Keys to look up together. It starts zeroed. */
typedef struct Lookup {
    Arena arena;
    ARRAY(Value *) keys[ENDS];
    Map wanted;
    size_t bytes;
} Lookup;

static void add_key(Lookup *lookup, const TablePair *pair, KeyedEntry entry)
{
    Slice spellings[ENDS] = {arena_copy(&lookup->arena, entry.data),
                             arena_copy(&lookup->arena, entry.key)};
    for (End end = 0; end < ENDS; end++)
        ARRAY_PUSH(lookup->keys[end], decode_key(&lookup->arena, &spellings[end], pair));
    map_put(&lookup->wanted, entry.key, lookup);
    lookup->bytes += entry.data.length + entry.key.length + 2 * pair->column_count * sizeof(Value);
}

static void lookup_clear(Lookup *lookup)
{
    arena_free(&lookup->arena);
    free(lookup->keys[END_SOURCE].items);
    free(lookup->keys[END_TARGET].items);
    map_free(&lookup->wanted, NULL);
    *lookup = (Lookup){0};
}

/* PostgreSQL's equality finds no NULL. */
static bool suits_index(const EndTable *table, const Selection *selection)
{
    for (size_t row = 0; table->engine == ENGINE_POSTGRES && row < selection->key_count; row++)
        for (size_t i = 0; i < table->lookup.count; i++)
            if (selection->keys[row][table->lookup.columns[i].column].state != VALUE_SENT)
                return false;
    return true;
}

/* `is_whole`: these are all the keys, so an end with no index may as well be searched for them. */
static bool look_up(Attempt *attempt, const Extent extents[ENDS], Lookup *lookup, bool is_whole,
                    Error *error)
{
    Pass pass = start_pass(attempt->pair, extents, (Hashing){1});
    pass.rows = &attempt->scan->rows;
    pass.keys = &lookup->wanted;
    for (End end = 0; end < ENDS; end++) {
        const EndTable *table = attempt->pair->ends[end];
        Selection *selection = &pass.selections[end];
        selection->keys = lookup->keys[end].items;
        selection->key_count = lookup->keys[end].count;
        selection->uses_index = table->lookup.count;
        if (selection->uses_index)
            pass.extents[end] = (Extent){1, 1};
        else if (!is_whole)
            selection->pair = NULL;
        attempt->failed_end = end;
        if (!suits_index(table, selection))
            return false;
    }
    bool read = run(attempt->readers, &pass, error);
    attempt->failed_end = pass.failed_end;
    return read;
}

static bool read_unindexed(Attempt *attempt, const Extent extents[ENDS], Error *error)
{
    Pass pass = start_pass(attempt->pair, extents, (Hashing){1});
    pass.rows = &attempt->scan->rows;
    for (End end = 0; end < ENDS; end++)
        if (attempt->pair->ends[end]->lookup.count)
            pass.selections[end].pair = NULL;
    return run(attempt->readers, &pass, error);
}

static bool read_suspects(Attempt *attempt, const Extent extents[ENDS], Error *error)
{
    attempt->scan->rows = (EntrySpan){0};
    sqlite3_stmt *suspects =
        workspace_suspects(attempt->readers->workspace, attempt->suspects, error);
    Lookup lookup = {0};
    bool sound = true;
    bool is_whole = false;
    KeyedEntry entry;
    for (int64_t taken = 1; sound && workspace_next(suspects, &entry); taken++) {
        add_key(&lookup, attempt->pair, entry);
        bool is_last = taken == attempt->suspects.count;
        if (!is_last && lookup.wanted.count < LOOKUP_KEYS && lookup.bytes < LOOKUP_BYTES)
            continue;
        is_whole = is_last && (int64_t)lookup.wanted.count == taken;
        sound = look_up(attempt, extents, &lookup, is_whole, error);
        lookup_clear(&lookup);
    }
    lookup_clear(&lookup);
    sound = database_finish(suspects, error) && sound;
    return sound && (is_whole || read_unindexed(attempt, extents, error));
}

/* A key from the other end may be no value of this end's type. */
static bool drop_index(Attempt *attempt)
{
    Index *lookup = &attempt->pair->ends[attempt->failed_end]->lookup;
    bool had_index = lookup->count;
    lookup->count = 0;
    return had_index;
}

bool scan_suspects(Readers *readers, TablePair *pair, EntrySpan suspects, EntrySpan *rows,
                   Error *error)
{
    Scan scan = {0};
    bool read = keep_trying(
        &(Attempt){read_suspects, drop_index, readers, pair, &scan, .suspects = suspects}, error);
    *rows = scan.rows;
    return read;
}
