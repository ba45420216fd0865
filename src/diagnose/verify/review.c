#include "diagnose/verify/review.h"

#include "base/wire.h"
#include "diagnose/verify/encoding.h"

enum {
    ENTRIES_BETWEEN_NEWS = 20000
};

/* What is remembered of a key between two looks. On disk it follows the source's form of the key.
 */
typedef struct Suspect {
    bool is_read;
    RowVerdict verdict;
    uint64_t hashes[ENDS]; /* of its rows */
    bool has_changed[ENDS];
    Slice versions;    /* the hashes that the source has had, for want of a stream */
    Slice comparisons; /* that hold unless a later look says otherwise */
} Suspect;

typedef struct Look {
    const Reviewer *reviewer;
    Review *review;
    TablePair *pair;
    Error *error;
    TableChanges changes;
    EntrySpan remaining;
    int64_t surplus; /* of the target, among rows with no key that are being updated */

    /* Of the key in hand. */
    Arena arena;
    Buffer key;
    Sighting sighting;
    Value *source_key; /* from the suspect; NULL if it is none */
    Suspect suspect;
    RowComparisons found;
    Buffer scratch;
} Look;

static void encode_suspect(Buffer *out, const Suspect *suspect)
{
    wire_put_number(out, suspect->is_read, 1);
    wire_put_number(out, suspect->verdict, 1);
    for (End end = 0; end < ENDS; end++) {
        wire_put_number(out, suspect->hashes[end], 8);
        wire_put_number(out, suspect->has_changed[end], 1);
    }
    wire_put_counted(out, suspect->versions);
}

static Suspect decode_suspect(Slice bytes)
{
    Wire wire = {.rest = bytes};
    Suspect suspect = {.is_read = wire_number(&wire, 1)};
    suspect.verdict = (RowVerdict)wire_number(&wire, 1);
    for (End end = 0; end < ENDS; end++) {
        suspect.hashes[end] = wire_number(&wire, 8);
        suspect.has_changed[end] = wire_number(&wire, 1);
    }
    suspect.versions = wire_counted(&wire);
    suspect.comparisons = wire.rest;
    return suspect;
}

bool review_add_suspect(const Reviewer *reviewer, Review *review, SourceRow row,
                        bool distrusts_scan, Error *error)
{
    Buffer key = {0};
    Buffer data = {0};
    encode_key(&key, review->pair, row.as_read);
    encode_key(&data, review->pair, row.values);
    encode_suspect(&data, &(Suspect){.verdict = distrusts_scan ? JUDGED_UNKNOWN : JUDGED_EQUAL});
    KeyedEntry entry = {buffer_slice(&key), ENTRY_SUSPECT, buffer_slice(&data)};
    bool added = workspace_add(reviewer->workspace, &review->suspects, entry, error);
    buffer_free(&key);
    buffer_free(&data);
    return added;
}

static bool store(Look *look, const RowComparison *row)
{
    buffer_clear(&look->scratch);
    encode_comparison(&look->scratch, look->pair, row);
    return workspace_add_difference(look->reviewer->workspace, look->pair, row->kind,
                                    buffer_slice(&look->key), buffer_slice(&look->scratch),
                                    look->error);
}

static bool report(Look *look, const RowComparison *difference)
{
    Outcome *outcome = &look->pair->outcome;
    const char *excuse = look->pair->excuses[difference->kind];
    if (!excuse) {
        outcome->differences[difference->kind]++;
        if (difference->must_wait)
            pair_note(look->pair,
                      "the repair leaves out rows with pending changes, whose new values a unique "
                      "index might refuse too early; verify again when those have arrived");
        if (difference->kind == ROW_MISSING && look->pair->leaves_out_columns)
            pair_note(
                look->pair,
                "the repair inserts no value for an ignored column, which so gets its default");
        return store(look, difference);
    }
    outcome->unsettled++;
    pair_note(look->pair, "%s rows count as unsettled, because %s",
              row_state_name(difference->kind), excuse);
    return true;
}

static bool report_found(Look *look)
{
    for (size_t i = 0; i < look->found.count; i++)
        if (!report(look, &look->found.items[i]))
            return false;
    return true;
}

/* For a row that is equal or behind. */
static bool pass_row(Look *look, RowState state)
{
    const VerifyOptions *options = look->reviewer->options;
    const Sighting *sighting = &look->sighting;
    uint64_t *count = state == ROW_BEHIND ? &look->pair->outcome.behind : &look->review->kept_equal;
    bool is_kept = *count < (state == ROW_BEHIND ? options->kept_behind : options->kept_equal);
    uint64_t most = MAX(sighting->counts[END_SOURCE], sighting->counts[END_TARGET]);
    *count += look->pair->has_key
                  ? 1
                  : most - MIN(sighting->counts[END_SOURCE], sighting->counts[END_TARGET]) +
                        (state == ROW_EQUAL);
    look->review->arrivals += look->suspect.verdict == JUDGED_DIFFERS;
    if (!is_kept || !most)
        return true;
    RowComparison row = {state,
                         .target = sighting->targets.count ? sighting->targets.items[0] : NULL};
    if (sighting->sources.count)
        row.source = ARRAY_LAST(sighting->sources);
    return store(look, &row);
}

static uint64_t hash_rows(Look *look, End end)
{
    const Sighting *sighting = &look->sighting;
    uint64_t sum = sighting->counts[end];
    size_t count = end == END_SOURCE ? sighting->sources.count : sighting->targets.count;
    for (size_t i = 0; i < count; i++) {
        buffer_clear(&look->scratch);
        const Value *row =
            end == END_SOURCE ? sighting->sources.items[i].as_read : sighting->targets.items[i];
        encode_values(&look->scratch, row, look->pair->column_count);
        sum += slice_hash(buffer_slice(&look->scratch), 0);
    }
    return sum;
}

static Suspect observe(Look *look)
{
    const Suspect *earlier = &look->suspect;
    Suspect suspect = {.is_read = true, .versions = earlier->versions};
    for (End end = 0; end < ENDS; end++) {
        suspect.hashes[end] = hash_rows(look, end);
        suspect.has_changed[end] =
            earlier->has_changed[end] ||
            (earlier->is_read && earlier->hashes[end] != suspect.hashes[end]);
    }
    if (earlier->is_read && earlier->hashes[END_SOURCE] != suspect.hashes[END_SOURCE] &&
        !look->pair->is_streamed) {
        buffer_clear(&look->scratch);
        buffer_add_slice(&look->scratch, earlier->versions);
        wire_put_number(&look->scratch, earlier->hashes[END_SOURCE], 8);
        suspect.versions = arena_copy(&look->arena, buffer_slice(&look->scratch));
    }
    return suspect;
}

static bool target_has_earlier_version(const Suspect *suspect)
{
    for (Wire wire = {.rest = suspect->versions}; wire.rest.length;)
        if (wire_number(&wire, 8) == suspect->hashes[END_TARGET])
            return true;
    return false;
}

/* With no stream, a row that keeps changing can be told missing, but not different. */
static bool is_steady(const TablePair *pair, const Suspect *suspect)
{
    bool is_absent = pair->has_key && suspect->hashes[END_TARGET] == 0;
    bool source_moves = suspect->has_changed[END_SOURCE] && !pair->is_streamed && !is_absent;
    return suspect->verdict == JUDGED_DIFFERS && !suspect->has_changed[END_TARGET] && !source_moves;
}

static bool keep_suspect(Look *look, const Suspect *suspect)
{
    const Sighting *sighting = &look->sighting;
    Buffer *data = &look->scratch;
    buffer_clear(data);
    if (sighting->sources.count)
        encode_key(data, look->pair, ARRAY_LAST(sighting->sources).values);
    else if (look->source_key)
        encode_key(data, look->pair, look->source_key);
    else
        buffer_add_slice(data, buffer_slice(&look->key));
    encode_suspect(data, suspect);
    for (size_t i = 0; i < look->found.count; i++)
        encode_comparison(data, look->pair, &look->found.items[i]);
    look->review->restless += look->review->marks.is_exact || !is_steady(look->pair, suspect);
    KeyedEntry entry = {buffer_slice(&look->key), ENTRY_SUSPECT, buffer_slice(data)};
    return workspace_add(look->reviewer->workspace, &look->remaining, entry, look->error);
}

/* What the key's own changes do not show. */
static RowVerdict reconsider(const Look *look, RowVerdict verdict, const Suspect *suspect)
{
    const Marks *marks = &look->review->marks;
    if (look->changes.truncated_at > marks->applied || target_has_earlier_version(suspect))
        return JUDGED_BEHIND;
    if (look->changes.blind_at > marks->applied)
        return JUDGED_UNKNOWN;
    /* A row that has changed is no longer what it was before the stream began. */
    if (verdict == JUDGED_AWAITED && marks->is_exact && suspect->has_changed[END_TARGET])
        return JUDGED_DIFFERS;
    return verdict;
}

static bool is_worth_waiting_for(const Look *look, const Judge *judge)
{
    bool is_near = judge->first_pending <= look->reviewer->applied ||
                   judge->first_pending > look->review->began_at;
    return is_near && look->reviewer->awaits_consumer;
}

/* Keys of the source that the target reads as one, as '01' and '1' are as integers. */
static bool has_colliding_keys(const Look *look)
{
    const Sighting *sighting = &look->sighting;
    for (size_t row = 1; row < sighting->sources.count; row++)
        for (size_t i = 0; i < look->pair->key_count; i++) {
            size_t column = look->pair->key[i];
            if (!value_equal(sighting->sources.items[0].values[column],
                             sighting->sources.items[row].values[column]))
                return true;
        }
    return false;
}

static bool conclude(Look *look, const Judge *judge, RowVerdict verdict)
{
    Suspect suspect = observe(look);
    suspect.verdict = reconsider(look, verdict, &suspect);
    if (suspect.verdict == JUDGED_BEHIND ||
        (suspect.verdict == JUDGED_AWAITED && !is_worth_waiting_for(look, judge)))
        return pass_row(look, ROW_BEHIND);
    /* A row that was being written is read once more, as the reading may have raced with that. */
    bool is_confirmed = !judge->changes || look->suspect.verdict == JUDGED_DIFFERS;
    bool is_backlog = judge->first_pending && judge->first_pending <= look->review->began_at;
    for (size_t i = 0; i < look->found.count; i++)
        look->found.items[i].must_wait =
            is_backlog && look->pair->has_other_unique && look->found.items[i].kind != ROW_EXTRA;
    bool is_certain = look->review->marks.is_exact || has_colliding_keys(look);
    if (suspect.verdict == JUDGED_DIFFERS && is_certain && is_confirmed)
        return report_found(look);
    return keep_suspect(look, &suspect);
}

static bool judge_key(Look *look)
{
    const Sighting *sighting = &look->sighting;
    Judge judge = judge_start(&look->arena, look->pair, sighting, look->review->marks);
    RowVerdict verdict = judge_finish(&judge, &look->found);
    if ((verdict != JUDGED_EQUAL || look->source_key) && look->changes.count) {
        if (!changes_judge(look->reviewer->changes, buffer_slice(&look->key), &judge, look->error))
            return false;
        look->found.count = 0;
        verdict = judge_finish(&judge, &look->found);
    }
    if (judge.is_updated && verdict != JUDGED_DIFFERS)
        look->surplus +=
            (int64_t)sighting->counts[END_TARGET] - (int64_t)sighting->counts[END_SOURCE];
    bool was_scanned = look->suspect.verdict == JUDGED_EQUAL &&
                       sighting->counts[END_SOURCE] + sighting->counts[END_TARGET];
    if (look->reviewer->is_first && look->source_key && !was_scanned) {
        look->found.count = 0;
        return keep_suspect(look, &look->suspect);
    }
    return verdict == JUDGED_EQUAL ? pass_row(look, ROW_EQUAL) : conclude(look, &judge, verdict);
}

static void start_key(Look *look, Slice key)
{
    arena_reset(&look->arena);
    buffer_clear(&look->key);
    buffer_add_slice(&look->key, key);
    Sighting *sighting = &look->sighting;
    sighting->sources.count = sighting->targets.count = look->found.count = 0;
    sighting->counts[END_SOURCE] = sighting->counts[END_TARGET] = 0;
    look->source_key = NULL;
    look->suspect = (Suspect){0};
}

static void take_entry(Look *look, KeyedEntry entry)
{
    Sighting *sighting = &look->sighting;
    bool is_twin =
        entry.kind != ENTRY_SUSPECT && sighting->counts[entry.kind]++ && !look->pair->has_key;
    if (is_twin)
        return;
    Slice data = arena_copy(&look->arena, entry.data);
    if (entry.kind == ENTRY_SUSPECT) {
        look->source_key = decode_key(&look->arena, &data, look->pair);
        look->suspect = decode_suspect(data);
    } else if (entry.kind == ENTRY_SOURCE_ROW) {
        ARRAY_PUSH(sighting->sources, decode_source_row(&look->arena, &data, look->pair));
    } else {
        ARRAY_PUSH(sighting->targets, decode_source_row(&look->arena, &data, look->pair).values);
    }
}

static bool finish_key(Look *look)
{
    bool is_wanted = look->reviewer->is_first || look->source_key;
    return !look->key.length || !is_wanted || judge_key(look);
}

/* Updates change no count. That is all that can be checked of a row with no key which is another
 * row at each look. */
static bool check_balance(Look *look)
{
    const Review *review = look->review;
    Position floor = review->marks.is_exact ? review->marks.applied : 0;
    Judge judge = judge_start(&look->arena, look->pair, &look->sighting, review->marks);
    if (!changes_judge_beside_updates(look->reviewer->changes, floor, &judge, look->error))
        return false;
    int64_t excess = judge_unexplained(&judge, look->surplus);
    if (!excess || look->changes.truncated_at > floor)
        return true;
    look->pair->outcome.unsettled += (uint64_t)llabs(excess);
    pair_note(look->pair,
              "among the rows that are being updated, the target has %s %s; with no key they "
              "cannot be named",
              label_count((uint64_t)llabs(excess)).text, excess < 0 ? "too few" : "too many");
    return true;
}

static void look_free(Look *look)
{
    arena_free(&look->arena);
    buffer_free(&look->key);
    buffer_free(&look->scratch);
    free(look->sighting.sources.items);
    free(look->sighting.targets.items);
    free(look->found.items);
}

bool review_look(const Reviewer *reviewer, Review *review, Error *error)
{
    Look look = {reviewer, review, review->pair, error};
    if (review->pair->is_streamed)
        look.changes = changes_of_table(reviewer->changes, review->pair);
    review->arrivals = review->restless = 0;
    sqlite3_stmt *entries =
        workspace_merge(reviewer->workspace, review->rows, review->suspects, error);
    bool sound = true;
    int64_t taken = 0;
    for (KeyedEntry entry; sound && workspace_next(entries, &entry);) {
        if (++taken % ENTRIES_BETWEEN_NEWS == 0)
            reviewer->show_progress(
                reviewer, (double)taken / (double)(review->rows.count + review->suspects.count));
        if (!slice_equal(entry.key, buffer_slice(&look.key))) {
            sound = finish_key(&look);
            start_key(&look, entry.key);
        }
        take_entry(&look, entry);
    }
    sound = database_finish(entries, error) && sound && finish_key(&look);
    if (sound && reviewer->is_first && review->has_all && !review->pair->has_key && look.surplus)
        sound = check_balance(&look);
    review->suspects = look.remaining;
    review->rows = (EntrySpan){0};
    look_free(&look);
    return sound;
}

static bool finish_suspect(Look *look, bool is_quiet)
{
    Suspect *suspect = &look->suspect;
    Outcome *outcome = &look->pair->outcome;
    if (suspect->verdict == JUDGED_AWAITED) {
        outcome->behind++;
        return true;
    }
    if (look->review->marks.is_exact || !is_quiet || !is_steady(look->pair, suspect)) {
        outcome->unsettled++;
        const char *cause = is_quiet ? "some rows kept changing while they were read"
                                     : "the target was still catching up";
        if (look->changes.blind_at > look->review->marks.applied)
            cause = "a change on its way does not say which row it is for";
        pair_note(look->pair, "%s", cause);
        return true;
    }
    while (suspect->comparisons.length)
        ARRAY_PUSH(look->found, decode_comparison(&look->arena, &suspect->comparisons, look->pair));
    return report_found(look);
}

bool review_finish(const Reviewer *reviewer, Review *review, bool is_quiet, Error *error)
{
    Look look = {reviewer, review, review->pair, error};
    if (review->pair->is_streamed)
        look.changes = changes_of_table(reviewer->changes, review->pair);
    sqlite3_stmt *entries = workspace_suspects(reviewer->workspace, review->suspects, error);
    bool sound = true;
    for (KeyedEntry entry; sound && workspace_next(entries, &entry);) {
        start_key(&look, entry.key);
        take_entry(&look, entry);
        sound = finish_suspect(&look, is_quiet);
    }
    sound = database_finish(entries, error) && sound;
    review->suspects = (EntrySpan){0};
    look_free(&look);
    return sound;
}
