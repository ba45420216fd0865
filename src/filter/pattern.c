#include "filter/pattern.h"

#include "base/text.h"

#include <ctype.h>
#include <tre/tre.h>

enum {
    /* Compiling needs time and memory out of all proportion beyond these. */
    MAX_LENGTH = 1000,
    MAX_COPIES = 2000,
    CHARACTERS_BETWEEN_LOOKS = 4096,
    REPLACEMENT_CHARACTER = 0xfffd
};

struct Pattern {
    regex_t regex;
};

typedef struct Reader {
    Slice rest;
    size_t count;
    Interruption *interruption;
} Reader;

/* An invalid byte is one character, which a dot matches. */
static size_t take_character(Slice *rest, tre_char_t *character)
{
    uint32_t code_point = (unsigned char)rest->data[0];
    size_t length = code_point < 0x80 ? 1 : utf8_decode(*rest, &code_point);
    *character = (tre_char_t)(length && code_point ? code_point : REPLACEMENT_CHARACTER);
    length = MAX(length, 1);
    *rest = slice_from(*rest, length);
    return length;
}

static bool is_too_large(Slice text)
{
    char *pattern = slice_dup(slice_head(text, MAX_LENGTH));
    unsigned long copies = 1;
    for (const char *at = pattern; *at && copies <= MAX_COPIES; at++)
        if ((*at == '{' || *at == ',') && isdigit((unsigned char)at[1]))
            copies *= MIN(strtoul(at + 1, NULL, 10), (unsigned long)MAX_COPIES) + 1;
        else if (at[1] == '+' && strchr("+*?})", *at))
            copies *= 2;
    free(pattern);
    return copies > MAX_COPIES || text.length > MAX_LENGTH;
}

static int compile(regex_t *regex, Slice text, int flags)
{
    tre_char_t *wide = xcalloc(text.length + 1, sizeof *wide);
    size_t length = 0;
    while (text.length)
        take_character(&text, &wide[length++]);
    int status = tre_regwncomp(regex, wide, length, REG_EXTENDED | REG_NOSUB | flags);
    free(wide);
    return status;
}

Pattern *pattern_compile(Slice text, bool ignores_case, Error *error)
{
    if (is_too_large(text)) {
        error_set(error, ERROR_FAILED, "regular expression is too complex");
        return NULL;
    }
    Pattern *pattern = xcalloc(1, sizeof *pattern);
    int status = compile(&pattern->regex, text, ignores_case ? REG_ICASE : 0);
    if (status != REG_OK) {
        char reason[100];
        tre_regerror(status, NULL, reason, sizeof reason);
        error_set(error, ERROR_FAILED, "invalid regular expression: %s", reason);
        free(pattern);
        return NULL;
    }
    if (!tre_have_backrefs(&pattern->regex) && !tre_have_approx(&pattern->regex))
        return pattern;
    error_set(error, ERROR_FAILED,
              "invalid regular expression: back references and approximate matches are not "
              "supported");
    pattern_free(pattern);
    return NULL;
}

static int read_character(tre_char_t *character, unsigned *length, void *context)
{
    Reader *reader = context;
    Interruption *interruption = reader->interruption;
    if (++reader->count % CHARACTERS_BETWEEN_LOOKS == 0 && interruption->is_wanted)
        interruption->happened |= interruption->is_wanted(interruption->context);
    if (!reader->rest.length || interruption->happened) {
        *character = 0;
        *length = 1;
        return 1;
    }
    *length = (unsigned)take_character(&reader->rest, character);
    return 0;
}

bool pattern_matches(const Pattern *pattern, Slice text, Interruption *interruption)
{
    Reader reader = {text, 0, interruption};
    tre_str_source source = {read_character, .context = &reader};
    int status = tre_reguexec(&pattern->regex, &source, 0, NULL, 0);
    if (status == REG_ESPACE)
        out_of_memory();
    return status == REG_OK;
}

void pattern_free(Pattern *pattern)
{
    if (!pattern)
        return;
    tre_regfree(&pattern->regex);
    free(pattern);
}
