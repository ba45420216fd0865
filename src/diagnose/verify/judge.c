#include "diagnose/verify/judge.h"

#include "diagnose/verify/encoding.h"

static SourceRow source_of(const Judge *judge)
{
    const Sighting *sighting = judge->sighting;
    return sighting->sources.count ? ARRAY_LAST(sighting->sources) : (SourceRow){0};
}

static Value *target_of(const Judge *judge)
{
    return judge->sighting->targets.count ? judge->sighting->targets.items[0] : NULL;
}

Judge judge_start(Arena *arena, const TablePair *pair, const Sighting *sighting, Marks marks)
{
    Judge judge = {arena,
                   pair,
                   sighting,
                   marks,
                   .likeness = arena_alloc(arena, pair->column_count * sizeof(Likeness)),
                   .is_untouched = arena_alloc(arena, pair->column_count * sizeof(bool))};
    for (size_t column = 0; column < pair->column_count; column++)
        judge.is_untouched[column] = true;
    return judge;
}

/* Behind a queue, the target may lack any change that we know of. */
static bool target_may_lack(const Judge *judge, const RowChange *change)
{
    return !judge->marks.is_exact || change->position > judge->marks.applied;
}

/* `is_new`: what the row does not carry is not known to have stayed, unless it says so. */
static void become(Judge *judge, SourceRow row, bool is_new)
{
    const Value *target = target_of(judge);
    for (size_t column = 0; column < judge->pair->column_count; column++) {
        Likeness *likeness = &judge->likeness[column];
        bool has_both = row.values && target;
        if (has_both && value_is_known(row.values[column]))
            *likeness = column_agrees(row, target, column) ? LIKENESS_SAME : LIKENESS_OTHER;
        else if (!has_both || (is_new && row.values[column].state != VALUE_UNCHANGED))
            *likeness = LIKENESS_UNKNOWN;
    }
    judge->exists = row.values != NULL;
}

static size_t count_columns(const Judge *judge, Likeness likeness)
{
    size_t count = 0;
    for (size_t column = 0; column < judge->pair->column_count; column++)
        count += judge->likeness[column] == likeness;
    return count;
}

static bool version_matches(const Judge *judge)
{
    return judge->exists == (target_of(judge) != NULL) && !count_columns(judge, LIKENESS_OTHER);
}

static SourceRow copy_row(const Judge *judge, SourceRow row)
{
    Buffer bytes = {0};
    encode_source_row(&bytes, judge->pair, row);
    Slice copy = arena_copy(judge->arena, buffer_slice(&bytes));
    buffer_free(&bytes);
    return decode_source_row(judge->arena, &copy, judge->pair);
}

static void take_keyed(Judge *judge, const RowChange *change)
{
    bool is_first = judge->changes == 0;
    bool is_pending = change->position > judge->marks.applied;
    bool counts = target_may_lack(judge, change);
    if (change->may_replace && counts) {
        judge->may_be_original |= is_first && is_pending && target_of(judge);
        judge->has_match |= !is_first && version_matches(judge);
    }
    become(judge, change->before, false);
    bool is_presumed = is_first && judge->exists && count_columns(judge, LIKENESS_UNKNOWN);
    if (counts && version_matches(judge)) {
        judge->may_be_original |= is_presumed && is_pending;
        judge->has_match |= !is_presumed;
    }
    bool is_next = is_pending && !judge->first_pending;
    if (is_next) {
        judge->was_expected = judge->exists;
        judge->lacks_all = judge->marks.reached && change->position > judge->marks.reached;
    }
    become(judge, change->after, true);
    if (is_next && judge->lacks_all && !judge->was_expected && !change->is_update)
        judge->blocks_insert = version_matches(judge);
    if (judge->lacks_all && judge->was_expected && change->moved.values && !target_of(judge) &&
        !judge->lost.values)
        judge->lost = copy_row(judge, change->moved);
    if (!counts)
        return;
    judge->has_match |= version_matches(judge);
    for (size_t column = 0; column < judge->pair->column_count; column++)
        judge->is_untouched[column] &=
            judge->exists && change->after.values[column].state == VALUE_UNCHANGED;
}

static void take_keyless(Judge *judge, const RowChange *change)
{
    bool may_lack[ENDS] = {change->position > judge->marks.source, target_may_lack(judge, change)};
    judge->net += (change->after.values != NULL) - (change->before.values != NULL);
    for (End end = 0; end < ENDS; end++) {
        judge->least[end] = may_lack[end] ? MIN(judge->least[end], judge->net) : judge->net;
        judge->most[end] = may_lack[end] ? MAX(judge->most[end], judge->net) : judge->net;
    }
}

void judge_take(Judge *judge, const RowChange *change)
{
    if (judge->pair->has_key)
        take_keyed(judge, change);
    else
        take_keyless(judge, change);
    if (change->position > judge->marks.applied && !judge->first_pending)
        judge->first_pending = change->position;
    judge->is_updated |= change->is_update && target_may_lack(judge, change);
    judge->changes++;
}

int64_t judge_unexplained(const Judge *judge, int64_t surplus)
{
    if (!judge->first_pending)
        return surplus;
    int64_t least = judge->least[END_TARGET] - judge->most[END_SOURCE];
    int64_t most = judge->most[END_TARGET] - judge->least[END_SOURCE];
    return surplus - MAX(least, MIN(surplus, most));
}

static RowVerdict finish_keyless(const Judge *judge, RowComparisons *differences)
{
    const uint64_t *counts = judge->sighting->counts;
    if (counts[END_TARGET] == counts[END_SOURCE])
        return JUDGED_EQUAL;
    int64_t excess =
        judge_unexplained(judge, (int64_t)counts[END_TARGET] - (int64_t)counts[END_SOURCE]);
    if (!excess)
        return JUDGED_BEHIND;
    /* The count is off, but the end that should show such a row has none just now. */
    if (!counts[excess < 0 ? END_SOURCE : END_TARGET])
        return JUDGED_UNKNOWN;
    for (uint64_t i = 0; i < (uint64_t)llabs(excess); i++) {
        RowComparison missing = {ROW_MISSING, source_of(judge), NULL, counts[END_TARGET] + i};
        RowComparison extra = {ROW_EXTRA, {0}, target_of(judge), counts[END_TARGET] - i};
        ARRAY_PUSH(*differences, excess < 0 ? missing : extra);
    }
    return JUDGED_DIFFERS;
}

static uint64_t count_twins(const Judge *judge, const Value *row, size_t among)
{
    uint64_t twins = 0;
    for (size_t i = 0; i < among; i++) {
        Value *other = judge->sighting->targets.items[i];
        twins += row_agrees(judge->pair, (SourceRow){other, other}, row);
    }
    return twins;
}

/* A key that is not unique after all: equal rows cancel out, and the rest are missing or extra. */
static RowVerdict finish_repeated(const Judge *judge, RowComparisons *differences)
{
    const Sighting *sighting = judge->sighting;
    size_t first = differences->count;
    bool *is_matched = xcalloc(sighting->targets.count + 1, sizeof *is_matched);
    for (size_t i = 0; i < sighting->sources.count; i++) {
        SourceRow source = sighting->sources.items[i];
        size_t match = 0;
        while (
            match < sighting->targets.count &&
            (is_matched[match] || !row_agrees(judge->pair, source, sighting->targets.items[match])))
            match++;
        is_matched[match] = true;
        if (match == sighting->targets.count)
            ARRAY_PUSH(*differences, (RowComparison){ROW_MISSING, source});
    }
    /* By then the extra ones are gone. */
    uint64_t present = sighting->sources.count - (differences->count - first);
    for (size_t i = first; i < differences->count; i++)
        differences->items[i].twins = present++;
    for (size_t i = sighting->targets.count; i-- > 0;) {
        Value *target = sighting->targets.items[i];
        if (!is_matched[i])
            ARRAY_PUSH(*differences,
                       (RowComparison){ROW_EXTRA, {0}, target, count_twins(judge, target, i + 1)});
    }
    free(is_matched);
    return differences->count > first ? JUDGED_DIFFERS : JUDGED_EQUAL;
}

/* A large value that no pending update sends is the same in every version. */
static bool has_damage_out_of_line(const Judge *judge)
{
    SourceRow source = source_of(judge);
    const Value *target = target_of(judge);
    for (size_t column = 0; source.values && target && column < judge->pair->column_count; column++)
        if (judge->is_untouched[column] && !column_agrees(source, target, column))
            return true;
    return false;
}

static RowVerdict finish_lost(const Judge *judge, RowComparisons *differences)
{
    for (size_t column = 0; column < judge->pair->column_count; column++)
        if (!value_is_known(judge->lost.values[column]))
            return JUDGED_UNKNOWN;
    ARRAY_PUSH(*differences, (RowComparison){ROW_MISSING, judge->lost});
    return JUDGED_DIFFERS;
}

static RowVerdict finish_keyed(const Judge *judge, RowComparisons *differences)
{
    SourceRow source = source_of(judge);
    Value *target = target_of(judge);
    if (judge->lost.values)
        return finish_lost(judge, differences);
    if (judge->blocks_insert) {
        ARRAY_PUSH(*differences, (RowComparison){ROW_EXTRA, {0}, target, 1});
        return JUDGED_DIFFERS;
    }
    if (source.values && target ? row_agrees(judge->pair, source, target)
                                : !source.values && !target)
        return JUDGED_EQUAL;
    bool may_be_late = judge->first_pending && !has_damage_out_of_line(judge);
    bool is_doomed = judge->first_pending && judge->was_expected && !source.values;
    if ((may_be_late && judge->has_match) || is_doomed)
        return JUDGED_BEHIND;
    /* A row in the way of a pending insert must go, whatever the source has by now. */
    bool is_in_the_way = judge->first_pending && !judge->was_expected;
    if (!target)
        ARRAY_PUSH(*differences, (RowComparison){ROW_MISSING, source});
    else if (!source.values || is_in_the_way)
        ARRAY_PUSH(*differences, (RowComparison){ROW_EXTRA, {0}, target, 1});
    else
        ARRAY_PUSH(*differences, (RowComparison){ROW_DIFFERENT, source, target, 1});
    return may_be_late && judge->may_be_original ? JUDGED_AWAITED : JUDGED_DIFFERS;
}

RowVerdict judge_finish(const Judge *judge, RowComparisons *differences)
{
    const uint64_t *counts = judge->sighting->counts;
    if (!judge->pair->has_key)
        return finish_keyless(judge, differences);
    if (counts[END_SOURCE] > 1 || counts[END_TARGET] > 1)
        return finish_repeated(judge, differences);
    return finish_keyed(judge, differences);
}
