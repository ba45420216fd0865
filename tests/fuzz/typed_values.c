/* Input: two words on a line each, read as times, positions, sizes and decimals. */
#include "base/timestamp.h"
#include "model/decimal.h"
#include "model/position.h"
#include "tests/support/properties.h"

static void read_time(Slice text)
{
    Timestamp time;
    Timestamp again;
    timestamp_parse_typed(text, POSTGRES_EPOCH, &time);
    if (!timestamp_parse(text, ZONE_UTC, &time))
        return;
    /* A time zone can carry the first and the last day out of the years that are read. */
    Label iso = timestamp_iso(time);
    if (!slice_starts(slice_of(iso.text), "0000") && !slice_starts(slice_of(iso.text), "10000"))
        REQUIRE(timestamp_parse(slice_of(iso.text), ZONE_LOCAL, &again) && again == time);
}

static void read_position(Slice text)
{
    Position position;
    Position again;
    if (position_parse(text, &position))
        REQUIRE(position_parse(slice_of(lsn_label(position).text), &again) && again == position);
}

static void read_size(Slice text)
{
    char *typed = slice_dup(text);
    uint64_t bytes;
    uint64_t plain;
    if (parse_size(typed, &bytes) && slice_to_number(text, &plain) && plain < UINT32_MAX)
        REQUIRE(bytes == plain);
    free(typed);
}

static void compare_decimals(Slice first, Slice second)
{
    Decimal a;
    Decimal b;
    if (!decimal_parse(first, &a) || !decimal_parse(second, &b))
        return;
    int order = decimal_compare(a, b);
    int reverse = decimal_compare(b, a);
    REQUIRE((order < 0) == (reverse > 0) && (order > 0) == (reverse < 0));
    /* Rounding can make two numbers equal, but never swaps them. */
    char *texts[] = {slice_dup(first), slice_dup(second)};
    double x = strtod(texts[0], NULL);
    double y = strtod(texts[1], NULL);
    REQUIRE((x >= y || order < 0) && (x <= y || order > 0));
    free(texts[0]);
    free(texts[1]);
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
    Slice second = {data, size};
    Slice first = slice_split(&second, '\n');
    read_time(first);
    read_position(first);
    read_size(first);
    compare_decimals(first, second);
    return 0;
}
