#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

Label label_format(const char *format, ...)
{
    Label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

Label label_count(uint64_t count)
{
    Label digits = label_format("%" PRIu64, count);
    Label grouped = {{0}};
    size_t length = strlen(digits.text);
    for (size_t from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            grouped.text[to++] = ',';
        grouped.text[to++] = digits.text[from];
    }
    return grouped;
}

Label label_plural(uint64_t count, const char *noun)
{
    return label_format("%s %s%s", label_count(count).text, noun, count == 1 ? "" : "s");
}

Label label_size(uint64_t bytes)
{
    static const char *const units[] = {"kB", "MB", "GB", "TB"};
    if (bytes < 1024)
        return label_plural(bytes, "byte");
    double size = (double)bytes / 1024;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    return label_format("%.*f %s", size < 9.95, size, units[unit]);
}

Label label_duration(int64_t seconds)
{
    enum {
        MINUTE = 60,
        HOUR = 3600,
        DAY = 86400
    };
    if (seconds / MINUTE < 2)
        return label_format("%" PRId64 " s", MAX(seconds, 0));
    if (seconds / HOUR < 2)
        return label_format("%" PRId64 " min", seconds / MINUTE);
    if (seconds / DAY < 2)
        return label_format("%" PRId64 " h", seconds / HOUR);
    return label_format("%" PRId64 " days", seconds / DAY);
}

bool parse_size(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "kmgt";
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *unit = NULL;
    double size = strtod(text, &unit);
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    if (prefix) {
        size *= (double)(UINT64_C(1024) << (10 * (prefix - prefixes)));
        unit++;
    }
    if ((*unit && strcasecmp(unit, "b") != 0 && strcasecmp(unit, "ib") != 0) || size > 1e18)
        return false;
    *bytes = (uint64_t)size;
    return true;
}
