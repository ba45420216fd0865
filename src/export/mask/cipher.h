/* Keyed hashes and permutations, from SipHash. */
#ifndef CDCSCOPE_EXPORT_MASK_CIPHER_H
#define CDCSCOPE_EXPORT_MASK_CIPHER_H

#include "base/slice.h"

typedef struct MaskKey {
    unsigned char bytes[16];
} MaskKey;

/* An endless run of numbers that only a text and the key decide. */
typedef struct Draws {
    const MaskKey *key;
    uint64_t state[3];
} Draws;

MaskKey mask_key_create(void);
Draws draws_for(const MaskKey *key, Slice text);
uint64_t draws_next(Draws *draws);
/* Takes each number below `size` to another, and no two to the same. */
uint64_t cipher_permute(const MaskKey *key, uint64_t number, uint64_t size);

#endif
