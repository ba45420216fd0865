/* Pseudonyms for text. A short one has too few stand-ins to be hashed, so it is permuted among the
 * texts of its length and alphabet. */
#include "export/mask/pseudonym.h"

#include "base/text.h"

enum {
    LONGEST = 12,
    LONGEST_PERMUTED = 9,
    FIRST_IDEOGRAPH = 0x4e00,
    IDEOGRAPHS = 20992
};

typedef enum Alphabet {
    ALPHABET_PLAIN,
    ALPHABET_ASCII,
    ALPHABET_BASIC_PLANE,
    ALPHABET_UNICODE,
    ALPHABET_NONE
} Alphabet;

typedef struct Word {
    uint32_t characters[LONGEST];
    size_t length;
} Word;

static const char plain[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
static const uint64_t radixes[] = {sizeof plain - 1, 0x7f - ' ', 0x10000, 0x110000};

static Alphabet alphabet_of_character(uint32_t character)
{
    if (!character || (character >= 0xd800 && character < 0xe000))
        return ALPHABET_NONE;
    if (character >= 0x10000)
        return ALPHABET_UNICODE;
    if (character < ' ' || character >= 0x7f)
        return ALPHABET_BASIC_PLANE;
    return strchr(plain, (int)character) ? ALPHABET_PLAIN : ALPHABET_ASCII;
}

static Alphabet alphabet_of(const Word *word)
{
    Alphabet widest = ALPHABET_PLAIN;
    for (size_t i = 0; i < word->length; i++) {
        Alphabet own = alphabet_of_character(word->characters[i]);
        widest = MAX(widest, own);
    }
    /* character(n) would take a last blank for padding. */
    return word->length && word->characters[word->length - 1] == ' ' ? ALPHABET_NONE : widest;
}

static uint64_t digit_of(uint32_t character, Alphabet alphabet)
{
    if (alphabet == ALPHABET_PLAIN)
        return (uint64_t)(strchr(plain, (int)character) - plain);
    return alphabet == ALPHABET_ASCII ? character - ' ' : character;
}

static uint32_t character_of(uint64_t digit, Alphabet alphabet)
{
    if (alphabet == ALPHABET_PLAIN)
        return (uint32_t)plain[digit];
    return (uint32_t)(alphabet == ALPHABET_ASCII ? digit + ' ' : digit);
}

/* False if there are enough such words to hash it. */
static bool permute(const MaskKey *key, Word *word)
{
    Alphabet alphabet = alphabet_of(word);
    if (alphabet == ALPHABET_NONE || word->length > LONGEST_PERMUTED)
        return false;
    uint64_t radix = radixes[alphabet];
    uint64_t size = 1;
    uint64_t number = 0;
    for (size_t i = 0; i < word->length; i++) {
        if (__builtin_mul_overflow(size, radix, &size))
            return false;
        number = number * radix + digit_of(word->characters[i], alphabet);
    }
    do {
        number = cipher_permute(key, number, size);
        uint64_t rest = number;
        for (size_t i = word->length; i-- > 0; rest /= radix)
            word->characters[i] = character_of(rest % radix, alphabet);
    } while (alphabet_of(word) != alphabet);
    return true;
}

static void hash(const MaskKey *key, Slice value, Word *word)
{
    Draws draws = draws_for(key, value);
    bool is_short = word->length <= LONGEST_PERMUTED;
    uint64_t bits = 0;
    for (size_t i = 0; i < word->length; i++) {
        bits = is_short || i % (LONGEST / 2) == 0 ? draws_next(&draws)
                                                  : bits / radixes[ALPHABET_PLAIN];
        word->characters[i] = is_short
                                  ? FIRST_IDEOGRAPH + (uint32_t)(bits % IDEOGRAPHS)
                                  : character_of(bits % radixes[ALPHABET_PLAIN], ALPHABET_PLAIN);
    }
}

static bool is_uuid(Slice text)
{
    static const char pattern[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    bool matches = text.length == strlen(pattern);
    for (size_t i = 0; matches && i < text.length; i++)
        matches = (text.data[i] == '-') == (pattern[i] == '-');
    return matches;
}

void pseudonym_text(Buffer *out, const MaskKey *key, Slice value)
{
    if (is_uuid(value)) {
        pseudonym_uuid(out, key, value);
        return;
    }
    size_t blanks = 0;
    for (; value.length && value.data[value.length - 1] == ' '; value.length--)
        blanks++;
    Word word = {0};
    for (Slice rest = value; rest.length && word.length < LONGEST; word.length++) {
        size_t length = utf8_decode(rest, &word.characters[word.length]);
        if (!length)
            word.characters[word.length] = 0;
        rest = slice_from(rest, MAX(length, 1));
    }
    if (!permute(key, &word))
        hash(key, value, &word);
    for (size_t i = 0; i < word.length; i++)
        utf8_encode(out, word.characters[i]);
    for (; blanks; blanks--)
        buffer_add_char(out, ' ');
}
