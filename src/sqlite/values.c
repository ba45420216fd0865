#include "sqlite/values.h"

#include "base/json_text.h"
#include "base/text.h"
#include "sqlite/database.h"

#include <float.h>
#include <math.h>

const char *sqlite_affinity(Slice declared_type)
{
    static const char *const rules[][2] = {{"INT", "INTEGER"}, {"CHAR", "TEXT"}, {"CLOB", "TEXT"},
                                           {"TEXT", "TEXT"},   {"BLOB", ""},     {"REAL", "REAL"},
                                           {"FLOA", "REAL"},   {"DOUB", "REAL"}};
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strcasestr(declared_type.data, rules[i][0]))
            return rules[i][1];
    return declared_type.length ? "NUMERIC" : "";
}

/* Prices and the like, without the cost of printf. Both operands of the division are exact, so it
 * rounds as reading the decimal does. */
static bool write_short_decimal(double number, Label *label)
{
    const double most = 1e15; /* DBL_DIG digits */
    double size = number < 0 ? -number : number;
    if (!(size >= 1e-4))
        return false;
    uint64_t scale = 10;
    for (int decimals = 1; size * (double)scale < most; decimals++, scale *= 10) {
        uint64_t digits = (uint64_t)(size * (double)scale + 0.5);
        if ((double)digits / (double)scale != size)
            continue;
        char *end = label->text + sizeof label->text;
        char *at = end;
        *--at = 0;
        for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
            if (place == decimals)
                *--at = '.';
            *--at = (char)('0' + digits % 10);
        }
        if (number < 0)
            *--at = '-';
        memmove(label->text, at, (size_t)(end - at));
        return true;
    }
    return false;
}

Label real_label(double number)
{
    Label text = {"0"};
    if (write_short_decimal(number, &text))
        return text;
    if (isinf(number))
        return label_format("%s", number < 0 ? "-9e999" : "9e999");
    for (int digits = DBL_DIG; strtod(text.text, NULL) != number && digits <= DBL_DECIMAL_DIG;
         digits++)
        text = label_format("%.*g", digits, number);
    return strpbrk(text.text, ".e") ? text : label_format("%s.0", text.text);
}

static void add_tagged(Buffer *out, const char *tag, Slice bytes)
{
    buffer_printf(out, "{\"%s\":\"", tag);
    char *at = buffer_reserve(out, 2 * bytes.length);
    for (size_t i = 0; i < bytes.length; i++) {
        *at++ = "0123456789ABCDEF"[(unsigned char)bytes.data[i] >> 4];
        *at++ = "0123456789ABCDEF"[bytes.data[i] & 15];
    }
    out->length += 2 * bytes.length;
    buffer_add(out, "\"}");
}

void json_add_blob(Buffer *out, Slice bytes)
{
    add_tagged(out, "hex", bytes);
}

void json_add_text(Buffer *out, Slice text)
{
    if (utf8_valid(text))
        json_add_string(out, text);
    else
        add_tagged(out, "text_hex", text);
}

void json_add_column(Buffer *out, sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL:
        buffer_add(out, "null");
        break;
    case SQLITE_INTEGER:
        buffer_add_slice(out, database_text(row, column));
        break;
    case SQLITE_FLOAT:
        buffer_add(out, real_label(sqlite3_column_double(row, column)).text);
        break;
    case SQLITE_BLOB:
        json_add_blob(out, database_blob(row, column));
        break;
    default:
        json_add_text(out, database_text(row, column));
    }
}

void json_add_member(Buffer *out, size_t start, Slice name)
{
    buffer_add_char(out, out->length == start ? '{' : ',');
    json_add_string(out, name);
    buffer_add_char(out, ':');
}
