#include "base/charset.h"

#include <iconv.h>

struct Charset {
    iconv_t converter;
};

/* The names that glibc, musl and GNU libiconv all know. */
static char *iconv_name(const char *encoding)
{
    static const int latin_parts[] = {0, 1, 2, 3, 4, 9, 10, 13, 14, 15, 16};
    Slice rest = slice_of(encoding);
    uint64_t number = 0;
    if (slice_skip(&rest, "LATIN") && slice_take_number(&rest, &number) &&
        number < COUNT_OF(latin_parts))
        return xformat("ISO-8859-%d", latin_parts[number]);
    if (slice_skip(&rest, "WIN"))
        return xformat("CP%s", rest.data);
    if (slice_skip(&rest, "KOI8"))
        return xformat("KOI8-%s", rest.data);
    if (slice_skip(&rest, "ISO_8859_"))
        return xformat("ISO-8859-%s", rest.data);
    if (slice_is(rest, "EUC_JIS_2004"))
        return xstrdup("EUC-JISX0213");
    if (slice_skip(&rest, "EUC_"))
        return xformat("EUC-%s", rest.data);
    return xstrdup(encoding);
}

static bool needs_conversion(const char *encoding)
{
    return encoding && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0;
}

static Charset *open_charset(const char *encoding, bool reading)
{
    if (!needs_conversion(encoding))
        return NULL;
    char *name = iconv_name(encoding);
    iconv_t converter = reading ? iconv_open("UTF-8", name) : iconv_open(name, "UTF-8");
    free(name);
    if ((intptr_t)converter == -1)
        return NULL;
    Charset *charset = xcalloc(1, sizeof *charset);
    charset->converter = converter;
    return charset;
}

Charset *charset_open_reader(const char *server_encoding)
{
    return open_charset(server_encoding, true);
}

Charset *charset_open_writer(const char *server_encoding)
{
    return open_charset(server_encoding, false);
}

bool charset_check(const char *server_encoding, Error *error)
{
    Charset *charset = charset_open_reader(server_encoding);
    bool is_known = charset || !needs_conversion(server_encoding);
    charset_close(charset);
    if (is_known)
        return true;
    error_set(error, ERROR_FAILED, "cannot convert text from encoding \"%s\"", server_encoding);
    error_detail(error, "This system's iconv does not know it.");
    return false;
}

Slice charset_convert(Charset *charset, Arena *arena, Slice text)
{
    if (!charset || text.length == 0)
        return text;
    size_t room = text.length * 4;
    char *start = arena_alloc(arena, room + 1);
    char *out = start;
    char *in = (char *)text.data;
    size_t left = text.length;
    while (iconv(charset->converter, &in, &left, &out, &room) == (size_t)-1 && left && room) {
        *out++ = *in++;
        left--;
        room--;
    }
    iconv(charset->converter, NULL, NULL, &out, &room);
    return (Slice){start, (size_t)(out - start)};
}

void charset_close(Charset *charset)
{
    if (charset)
        iconv_close(charset->converter);
    free(charset);
}
