#include "diagnose/verify/pair.h"

const char *row_state_name(RowState kind)
{
    static const char *const names[] = {[ROW_EXTRA] = "extra",
                                        [ROW_DIFFERENT] = "different",
                                        [ROW_MISSING] = "missing",
                                        [ROW_BEHIND] = "behind",
                                        [ROW_EQUAL] = "equal"};
    return names[kind];
}

const char *end_name(End end)
{
    return end == END_SOURCE ? "source" : "target";
}

char *pair_name(const TablePair *pair)
{
    return relation_name(&(Relation){.schema = pair->schema, .name = pair->name});
}

bool pair_is_comparable(const TablePair *pair)
{
    return pair->ends[END_SOURCE] && pair->ends[END_TARGET] && !pair->outcome.error.message;
}

void pair_note(TablePair *pair, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvformat(format, arguments);
    va_end(arguments);
    if (string_list_has(&pair->outcome.notes, text))
        free(text);
    else
        string_list_add(&pair->outcome.notes, text);
}

void pair_fail(TablePair *pair, Error *error)
{
    char *name = pair_name(pair);
    replace_string(&error->message,
                   xformat("could not verify table \"%s\": %s", name, error->message));
    free(name);
    error_copy(&pair->outcome.error, error);
    error_clear(error);
}

uint64_t outcome_count_differences(const Outcome *outcome)
{
    uint64_t count = 0;
    for (size_t kind = 0; kind < DIFFERENCE_KINDS; kind++)
        count += outcome->differences[kind];
    return count;
}

Agreement outcome_agreement(const Outcome *outcome)
{
    if (outcome->error.message)
        return AGREEMENT_UNKNOWN;
    if (outcome_count_differences(outcome) || outcome->findings.count)
        return AGREEMENT_REFUTED;
    return outcome->unsettled ? AGREEMENT_UNKNOWN : AGREEMENT_PROVEN;
}

void pair_free(TablePair *pair)
{
    string_list_free(&pair->stream_names);
    string_list_free(&pair->outcome.findings);
    string_list_free(&pair->outcome.notes);
    error_clear(&pair->outcome.error);
}

bool column_agrees(SourceRow source, const Value *target, size_t column)
{
    return value_equal(source.as_read[column], target[column]) ||
           value_equal(source.values[column], target[column]);
}

bool row_agrees(const TablePair *pair, SourceRow source, const Value *target)
{
    for (size_t column = 0; column < pair->column_count; column++)
        if (!column_agrees(source, target, column))
            return false;
    return true;
}
