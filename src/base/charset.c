#include "base/charset.h"

#include <iconv.h>

struct Charset {
    iconv_t converter;
};

/* iconv knows the LATINn, KOI8 and EUC families nearly by PostgreSQL's names. */
static char *iconv_name(const char *encoding)
{
    Slice rest = slice_of(encoding);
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
    return xstrdup(slice_is(rest, "LATIN9") ? "ISO-8859-15" : encoding);
}

static Charset *open_charset(const char *encoding, bool reading)
{
    if (!encoding || strcmp(encoding, "UTF8") == 0 || strcmp(encoding, "SQL_ASCII") == 0)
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
