#include "export/mask/cipher.h"

#include <sodium.h>

enum {
    ROUNDS = 10
};

MaskKey mask_key_create(void)
{
    MaskKey key;
    _Static_assert(sizeof key.bytes == crypto_shorthash_KEYBYTES, "the key is SipHash's");
    if (sodium_init() < 0)
        die("could not get random numbers", NULL);
    crypto_shorthash_keygen(key.bytes);
    return key;
}

static uint64_t hash_words(const MaskKey *key, const uint64_t *words, size_t count)
{
    uint64_t hash;
    crypto_shorthash((unsigned char *)&hash, (const unsigned char *)words, count * sizeof *words,
                     key->bytes);
    return hash;
}

Draws draws_for(const MaskKey *key, Slice text)
{
    Draws draws = {key};
    crypto_shorthash_siphashx24((unsigned char *)draws.state,
                                (const unsigned char *)(text.length ? text.data : ""), text.length,
                                key->bytes);
    return draws;
}

uint64_t draws_next(Draws *draws)
{
    draws->state[2]++;
    return hash_words(draws->key, draws->state, COUNT_OF(draws->state));
}

/* A Feistel network over the fewest bits that hold the range, run again until it lands inside. */
uint64_t cipher_permute(const MaskKey *key, uint64_t number, uint64_t size)
{
    if (size < 2)
        return number;
    unsigned bits = 64 - (unsigned)__builtin_clzll(size - 1);
    const unsigned widths[] = {bits / 2, bits - bits / 2};
    do {
        uint64_t halves[] = {number >> widths[1], number & ((UINT64_C(1) << widths[1]) - 1)};
        for (uint64_t round = 0; round < ROUNDS; round++) {
            const uint64_t words[] = {size, halves[1 - round % 2] | round << 32};
            halves[round % 2] ^=
                hash_words(key, words, COUNT_OF(words)) & ((UINT64_C(1) << widths[round % 2]) - 1);
        }
        number = halves[0] << widths[1] | halves[1];
    } while (number >= size);
    return number;
}
