#include "base/timestamp.h"

#include <ctype.h>
#include <time.h>

static int64_t microseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * MICROSECONDS + now.tv_nsec / 1000;
}

Timestamp timestamp_now(void)
{
    return microseconds_on(CLOCK_REALTIME);
}

int64_t clock_ms(void)
{
    return microseconds_on(CLOCK_MONOTONIC) / 1000;
}

int64_t clock_us(void)
{
    return microseconds_on(CLOCK_MONOTONIC);
}

static int fraction_of(Timestamp time)
{
    return (int)((time % MICROSECONDS + MICROSECONDS) % MICROSECONDS);
}

static struct tm calendar_of(Timestamp time, DefaultZone zone)
{
    time_t seconds = (time_t)(time / MICROSECONDS - (time % MICROSECONDS < 0));
    struct tm calendar = {0};
    (zone == ZONE_UTC ? gmtime_r : localtime_r)(&seconds, &calendar);
    return calendar;
}

/* Writes leftwards from the last digit, over zeros. */
static void put_digits(char *last, int number)
{
    for (; number; number /= 10)
        *last-- = (char)('0' + number % 10);
}

/* Not printf, which was most of the cost of printing a COMMIT. */
Label timestamp_iso(Timestamp time)
{
    struct tm at = calendar_of(time, ZONE_UTC);
    int year = at.tm_year + 1900;
    Label label = {"0000-00-00T00:00:00.000000Z"};
    put_digits(&label.text[6], at.tm_mon + 1);
    put_digits(&label.text[9], at.tm_mday);
    put_digits(&label.text[12], at.tm_hour);
    put_digits(&label.text[15], at.tm_min);
    put_digits(&label.text[18], at.tm_sec);
    put_digits(&label.text[25], fraction_of(time));
    if (year < 0 || year > 9999)
        return label_format("%04d%s", year, &label.text[4]);
    put_digits(&label.text[3], year);
    return label;
}

Label timestamp_clock(Timestamp time)
{
    struct tm at = calendar_of(time, ZONE_LOCAL);
    return label_format("%02d:%02d:%02d.%03d", at.tm_hour, at.tm_min, at.tm_sec,
                        fraction_of(time) / 1000);
}

Label timestamp_local(Timestamp time)
{
    struct tm at = calendar_of(time, ZONE_LOCAL);
    Label label = {{0}};
    strftime(label.text, sizeof label.text, "%Y-%m-%d %H:%M:%S", &at);
    return label;
}

static bool take_field(Slice *rest, uint64_t low, uint64_t high, int *field)
{
    uint64_t number;
    if (!slice_take_number(rest, &number) || number < low || number > high)
        return false;
    *field = (int)number;
    return true;
}

/* Since 1970. `month` counts from 0, and may be 12. */
static int64_t days_before_month(int year, int month)
{
    enum {
        DAYS_FROM_YEAR_1_TO_1970 = 719162
    };
    static const int in_year[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int past_februaries = month > 1 ? year : year - 1;
    int leap_days = past_februaries / 4 - past_februaries / 100 + past_februaries / 400;
    return (year - 1) * 365 + leap_days + in_year[month] - DAYS_FROM_YEAR_1_TO_1970;
}

/* Not timegm(), which searches for its answer under a lock: every changelog row has a time. */
static int64_t utc_seconds(const struct tm *at)
{
    int64_t days = days_before_month(at->tm_year + 1900, at->tm_mon) + at->tm_mday - 1;
    return ((days * 24 + at->tm_hour) * 60 + at->tm_min) * 60 + at->tm_sec;
}

static bool take_date(Slice *rest, struct tm *at)
{
    if (!take_field(rest, 1, 9999, &at->tm_year) || !slice_skip(rest, "-") ||
        !take_field(rest, 1, 12, &at->tm_mon) || !slice_skip(rest, "-") ||
        !take_field(rest, 1, 31, &at->tm_mday))
        return false;
    int year = at->tm_year;
    at->tm_year -= 1900;
    at->tm_mon--;
    return at->tm_mday <=
           days_before_month(year, at->tm_mon + 1) - days_before_month(year, at->tm_mon);
}

static bool take_time(Slice *rest, struct tm *at, int64_t *fraction)
{
    at->tm_sec = 0;
    if (!take_field(rest, 0, 24, &at->tm_hour) || !slice_skip(rest, ":") ||
        !take_field(rest, 0, 59, &at->tm_min) ||
        (slice_skip(rest, ":") && !take_field(rest, 0, 60, &at->tm_sec)))
        return false;
    if (slice_skip(rest, "."))
        for (int64_t unit = MICROSECONDS / 10;
             rest->length && isdigit((unsigned char)rest->data[0]); unit /= 10) {
            *fraction += unit * (rest->data[0] - '0');
            *rest = slice_from(*rest, 1);
        }
    return true;
}

static bool parse_zone(Slice text, int *seconds_east)
{
    if (slice_is(text, "Z") || slice_is(text, "z") || slice_is(text, "UTC"))
        return true;
    int sign = 0;
    if (slice_skip(&text, "+"))
        sign = 1;
    else if (slice_skip(&text, "-"))
        sign = -1;
    int hours = 0;
    int minutes = 0;
    if (!sign || !take_field(&text, 0, 2359, &hours) ||
        (slice_skip(&text, ":") && !take_field(&text, 0, 59, &minutes)))
        return false;
    if (hours > 24) {
        minutes = hours % 100;
        hours /= 100;
    }
    *seconds_east = sign * (hours * 3600 + minutes * 60);
    return text.length == 0;
}

static bool finish(struct tm at, int64_t fraction, Slice zone_text, DefaultZone zone,
                   Timestamp *time)
{
    int seconds_east = 0;
    if (zone_text.length && !parse_zone(slice_trim(zone_text), &seconds_east))
        return false;
    at.tm_isdst = -1;
    time_t seconds = zone_text.length || zone == ZONE_UTC ? utc_seconds(&at) : mktime(&at);
    *time = (seconds - seconds_east) * MICROSECONDS + fraction;
    return true;
}

bool timestamp_parse(Slice text, DefaultZone zone, Timestamp *time)
{
    struct tm at = {0};
    int64_t fraction = 0;
    if (!take_date(&text, &at))
        return false;
    bool has_time = slice_skip(&text, " ") || slice_skip(&text, "T") || slice_skip(&text, "t");
    return (!has_time || take_time(&text, &at, &fraction)) &&
           finish(at, fraction, text, zone, time);
}

static bool parse_age(Slice text, int64_t *seconds)
{
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    int count = 0;
    if (!take_field(&text, 0, 10000000, &count))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (slice_is(text, units[i].name)) {
            *seconds = count * units[i].seconds;
            return true;
        }
    return false;
}

bool timestamp_parse_typed(Slice text, Timestamp now, Timestamp *time)
{
    int64_t age = 0;
    if (parse_age(text, &age)) {
        *time = now - age * MICROSECONDS;
        return true;
    }
    struct tm today = calendar_of(now, ZONE_LOCAL);
    int64_t fraction = 0;
    Slice rest = text;
    if (take_time(&rest, &today, &fraction))
        return finish(today, fraction, rest, ZONE_LOCAL, time);
    return timestamp_parse(text, ZONE_LOCAL, time);
}
