#include "base/pg_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>
#include <time.h>

enum {
    BILLION = 1000000000,
    MILLION = 1000000,
    LAST_YEAR = 6000000
};

Moment moment_of_count(int64_t count, int64_t per_second)
{
    int64_t rest = count % per_second;
    return (Moment){count / per_second - (rest < 0),
                    (int32_t)((rest < 0 ? rest + per_second : rest) * (BILLION / per_second))};
}

void pg_text_add_time(Buffer *out, Moment since_midnight)
{
    int64_t seconds = since_midnight.seconds;
    buffer_printf(out, "%02" PRId64 ":%02" PRId64 ":%02" PRId64, seconds / 3600, seconds / 60 % 60,
                  seconds % 60);
    if (!since_midnight.nanoseconds)
        return;
    buffer_printf(out, ".%09d", since_midnight.nanoseconds);
    while (out->data[out->length - 1] == '0')
        out->length--;
}

static bool add_moment(Buffer *out, Moment moment, bool has_time, bool has_zone)
{
    time_t seconds = (time_t)moment.seconds;
    struct tm parts;
    if (!gmtime_r(&seconds, &parts) || abs(parts.tm_year) > LAST_YEAR)
        return false;
    int year = parts.tm_year + 1900;
    buffer_printf(out, "%04d-%02d-%02d%s", year > 0 ? year : 1 - year, parts.tm_mon + 1,
                  parts.tm_mday, has_time ? " " : "");
    if (has_time)
        pg_text_add_time(out, (Moment){parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec,
                                       moment.nanoseconds});
    buffer_printf(out, "%s%s", has_zone ? "+00" : "", year > 0 ? "" : " BC");
    return true;
}

bool pg_text_add_date(Buffer *out, int64_t days)
{
    return days >= INT32_MIN && days <= UINT32_MAX &&
           add_moment(out, (Moment){days * DAY_SECONDS}, false, false);
}

bool pg_text_add_timestamp(Buffer *out, Moment moment, bool has_zone)
{
    return add_moment(out, moment, true, has_zone);
}

void pg_text_add_interval(Buffer *out, Interval interval)
{
    const int64_t counts[] = {interval.months / 12, interval.months % 12, interval.days};
    static const char *const units[] = {"year", "mon", "day"};
    const char *space = "";
    bool follows_minus = false;
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (!counts[i])
            continue;
        buffer_printf(out, "%s%s%" PRId64 " %s%s", space, follows_minus && counts[i] > 0 ? "+" : "",
                      counts[i], units[i], counts[i] == 1 ? "" : "s");
        follows_minus = counts[i] < 0;
        space = " ";
    }
    int64_t time = interval.microseconds;
    if (!time && *space)
        return;
    buffer_printf(out, "%s%s%s", space, time < 0 ? "-" : "", time > 0 && follows_minus ? "+" : "");
    pg_text_add_time(out, (Moment){llabs(time / MILLION), (int32_t)llabs(time % MILLION) * 1000});
}

void pg_text_add_float(Buffer *out, double number, bool is_single)
{
    if (!isfinite(number)) {
        buffer_printf(out, "%s%s", number < 0 ? "-" : "", isnan(number) ? "NaN" : "Infinity");
        return;
    }
    char text[sizeof "-1.2345678901234567e-308"];
    int decimals = 0;
    for (;; decimals++) {
        snprintf(text, sizeof text, "%.*e", MIN(decimals, 16), number);
        double read = is_single ? strtof(text, NULL) : strtod(text, NULL);
        if (read == number || decimals == 16)
            break;
    }
    int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= (is_single ? 6 : 15))
        buffer_add(out, text);
    else
        buffer_printf(out, "%.*f", MAX(decimals - exponent, 0), number);
}

static size_t span_before(Slice text, const char *ends)
{
    size_t length = 0;
    while (length < text.length && !(text.data[length] && strchr(ends, text.data[length])))
        length++;
    return length;
}

void pg_text_add_element(Buffer *out, Slice text)
{
    bool is_null =
        text.length == strlen("null") && strncasecmp(text.data, "null", text.length) == 0;
    bool needs_quotes =
        !text.length || is_null || span_before(text, "{},\"\\ \t\r\n\v\f") < text.length;
    buffer_add(out, needs_quotes ? "\"" : "");
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '"' || text.data[i] == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, text.data[i]);
    }
    buffer_add(out, needs_quotes ? "\"" : "");
}

char pg_text_take_array_part(Slice *rest, Buffer *element)
{
    while (slice_starts(*rest, "[") && span_before(*rest, "=") < span_before(*rest, "{},"))
        slice_split(rest, '=');
    if (!rest->length)
        return '\0';
    char first = rest->data[0];
    size_t length = span_before(*rest, "{},");
    buffer_clear(element);
    if (first != '"') {
        buffer_add_slice(element, slice_head(*rest, length));
        *rest = slice_from(*rest, MAX(length, 1));
        if (!length)
            return first;
        return slice_is(buffer_slice(element), "NULL") ? 'N' : 'E';
    }
    for (length = 1; length < rest->length && rest->data[length] != '"'; length++) {
        length += rest->data[length] == '\\' && length + 1 < rest->length;
        buffer_add_char(element, rest->data[length]);
    }
    *rest = slice_from(*rest, length + 1);
    return 'E';
}

static bool take_count(Slice *rest, int64_t *count)
{
    uint64_t size = 0;
    bool is_negative = slice_skip(rest, "-");
    if (!is_negative)
        slice_skip(rest, "+");
    bool is_valid = slice_take_number(rest, &size) && size <= UINT32_MAX;
    *count = is_negative ? -(int64_t)(size & UINT32_MAX) : (int64_t)(size & UINT32_MAX);
    return is_valid;
}

static int32_t take_fraction(Slice *rest)
{
    int32_t nanoseconds = 0;
    if (!slice_skip(rest, "."))
        return 0;
    for (int32_t unit = BILLION / 10; rest->length && isdigit((unsigned char)rest->data[0]);
         unit /= 10) {
        nanoseconds += unit * (rest->data[0] - '0');
        *rest = slice_from(*rest, 1);
    }
    return nanoseconds;
}

/* HH[:MM[:SS[.F]]], without a sign. */
static bool take_clock(Slice *rest, Moment *clock)
{
    *clock = (Moment){0};
    for (int64_t unit = 3600, count; unit; unit /= 60) {
        if (unit < 3600 && !slice_skip(rest, ":"))
            break;
        if (!take_count(rest, &count) || count < 0)
            return false;
        clock->seconds += count * unit;
    }
    clock->nanoseconds = take_fraction(rest);
    return true;
}

static bool take_date(Slice *rest, bool is_bc, int64_t *seconds)
{
    int64_t parts[3];
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if ((i && !slice_skip(rest, "-")) || !take_count(rest, &parts[i]) ||
            llabs(parts[i]) > LAST_YEAR)
            return false;
    struct tm date = {.tm_year = (int)(is_bc ? 1 - parts[0] : parts[0]) - 1900,
                      .tm_mon = (int)parts[1] - 1,
                      .tm_mday = (int)parts[2]};
    *seconds = timegm(&date);
    return true;
}

bool pg_text_read_moment(Slice text, Moment *moment)
{
    bool is_bc = text.length > 3 && slice_is(slice_from(text, text.length - 3), " BC");
    text.length -= is_bc ? 3 : 0;
    bool has_date = span_before(text, ":") > 2;
    int64_t midnight = 0;
    *moment = (Moment){0};
    if (has_date && !take_date(&text, is_bc, &midnight))
        return false;
    bool has_time = !has_date || slice_skip(&text, " ") || slice_skip(&text, "T");
    if (has_time && !take_clock(&text, moment))
        return false;
    Moment zone = {0};
    bool is_west = slice_skip(&text, "-");
    if ((is_west || slice_skip(&text, "+")) && !take_clock(&text, &zone))
        return false;
    slice_skip(&text, "Z");
    moment->seconds += midnight + (is_west ? zone.seconds : -zone.seconds);
    return !text.length;
}

static bool take_interval_part(Slice *rest, bool is_iso, bool is_after_t, Interval *interval)
{
    int64_t sign = slice_starts(*rest, "-") ? -1 : 1;
    Slice start = slice_from(*rest, sign < 0 || slice_starts(*rest, "+"));
    int64_t count = 0;
    if (!take_count(rest, &count))
        return false;
    if (!is_iso && slice_starts(*rest, ":")) {
        Moment clock;
        *rest = start;
        bool is_valid = take_clock(rest, &clock) && clock.seconds < INT64_MAX / MILLION - 1;
        interval->microseconds =
            is_valid ? sign * (clock.seconds * MILLION + clock.nanoseconds / 1000) : 0;
        return is_valid;
    }
    int64_t fraction = sign * take_fraction(rest) / 1000;
    Slice unit = is_iso ? slice_head(*rest, 1)
                        : slice_trim(slice_head(*rest, span_before(slice_from(*rest, 1), " ") + 1));
    *rest = is_iso ? slice_from(*rest, 1) : slice_from(*rest, unit.length + 1);
    int letter = unit.length ? tolower((unsigned char)unit.data[0]) : 0;
    if (letter == 'y' || (letter == 'm' && !is_after_t))
        interval->months += letter == 'y' ? 12 * count : count;
    else if (letter == 'd')
        interval->days += count;
    else if (letter == 's')
        return !__builtin_add_overflow(interval->microseconds, count * MILLION + fraction,
                                       &interval->microseconds);
    else if (letter == 'h' || letter == 'm')
        return !__builtin_mul_overflow(count, (letter == 'h' ? 3600 : 60) * (int64_t)MILLION,
                                       &count) &&
               !__builtin_add_overflow(interval->microseconds, count, &interval->microseconds);
    return letter && strchr("ymd", letter);
}

bool pg_text_read_interval(Slice text, Interval *interval)
{
    enum {
        LONGEST = 200
    };
    *interval = (Interval){0};
    bool is_iso = slice_skip(&text, "P");
    bool is_after_t = false;
    if (!text.length || text.length > LONGEST)
        return false;
    while (text.length) {
        is_after_t |= is_iso && slice_skip(&text, "T");
        if (!take_interval_part(&text, is_iso, is_after_t, interval))
            return false;
        slice_skip(&text, " ");
    }
    return true;
}
