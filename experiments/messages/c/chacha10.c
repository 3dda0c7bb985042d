#define _GNU_SOURCE
#include "chacha10.h"

#include <endian.h>
#include <string.h>

enum { BLOCK = 64, WORDS = 16 };

static inline uint32_t little_endian(const uint8_t *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return le32toh(word);
}

static inline uint32_t rotated(uint32_t word, int bits) {
    return word << bits | word >> (32 - bits);
}

static inline void quarter_round(uint32_t *x, int a, int b, int c, int d) {
    x[d] = rotated(x[d] ^ (x[a] += x[b]), 16);
    x[b] = rotated(x[b] ^ (x[c] += x[d]), 12);
    x[d] = rotated(x[d] ^ (x[a] += x[b]), 8);
    x[b] = rotated(x[b] ^ (x[c] += x[d]), 7);
}

static void make_block(int rounds, const uint32_t *state, uint32_t *stream) {
    uint32_t x[WORDS];
    memcpy(x, state, sizeof x);
    for (int done = 0; done < rounds; done += 2) {
        quarter_round(x, 0, 4, 8, 12);
        quarter_round(x, 1, 5, 9, 13);
        quarter_round(x, 2, 6, 10, 14);
        quarter_round(x, 3, 7, 11, 15);
        quarter_round(x, 0, 5, 10, 15);
        quarter_round(x, 1, 6, 11, 12);
        quarter_round(x, 2, 7, 8, 13);
        quarter_round(x, 3, 4, 9, 14);
    }
    for (int i = 0; i < WORDS; i++)
        stream[i] = htole32(x[i] + state[i]);
}

void chacha_xor(int rounds, const uint8_t *key, const uint8_t *nonce, uint32_t counter,
                uint8_t *data, size_t length) {
    uint32_t state[WORDS] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574}, words[WORDS];
    const uint8_t *stream = (const uint8_t *)words;
    for (int i = 0; i < 8; i++)
        state[4 + i] = little_endian(key + 4 * i);
    for (int i = 0; i < 3; i++)
        state[13 + i] = little_endian(nonce + 4 * i);
    for (size_t at = 0; at < length; at += BLOCK) {
        state[12] = counter++;
        make_block(rounds, state, words);
        size_t count = length - at < BLOCK ? length - at : BLOCK;
        for (size_t i = 0; i < count; i++)
            data[at + i] ^= stream[i];
    }
}

/* Row n holds the effect of a byte that n more bytes follow, so eight are taken at a time. */
static uint32_t crc_table[8][256];

static inline uint32_t crc_step(uint32_t crc, uint8_t byte) {
    return crc >> 8 ^ crc_table[0][(crc ^ byte) & 255];
}

void crc_prepare(void) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
        crc_table[0][byte] = crc;
    }
    for (int row = 1; row < 8; row++)
        for (int byte = 0; byte < 256; byte++)
            crc_table[row][byte] = crc_step(crc_table[row - 1][byte], 0);
}

uint32_t crc_of(const uint8_t *data, size_t length) {
    uint32_t crc = UINT32_MAX;
    for (; length >= 8; data += 8, length -= 8) {
        uint32_t first = crc ^ little_endian(data);
        crc = 0;
        for (int i = 0; i < 4; i++)
            crc ^= crc_table[7 - i][first >> 8 * i & 255] ^ crc_table[3 - i][data[4 + i]];
    }
    while (length--)
        crc = crc_step(crc, *data++);
    return ~crc;
}
