/* hash.h: a quick hash for tables of names. Its upper bits are the good ones. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t hash_word(uint64_t hash, uint64_t word) {
    return (hash ^ hash >> 29 ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t hash_text(const char *text, size_t length, uint64_t seed) {
    uint64_t hash = hash_word(0, seed + length), word;
    for (; length >= sizeof(word); text += sizeof(word), length -= sizeof(word)) {
        memcpy(&word, text, sizeof(word));
        hash = hash_word(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (uint8_t)*text++;
    return hash_word(hash, word);
}
