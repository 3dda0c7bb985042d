/* The wire format. docs/messages.md specifies it. */
#ifndef WIRE_H
#define WIRE_H

#include <stdint.h>

enum { VERSION = 1, KEY_BYTES = 32, NONCE_BYTES = 12, TAG_BYTES = 16 };

/* Where each field of a message starts. */
enum {
    AT_VERSION = 0,
    AT_ALGORITHM = 1,
    AT_TYPE = 2,
    AT_STATUS = 3,
    AT_ID = 4,
    AT_COMPUTE = 8,
    AT_NONCE = 12,
    AT_TAG = 24,
    AT_BODY = 40,
};

/* The UDP payload of a 9,000-byte IPv4 packet. */
enum { MAX_MESSAGE = 8972, MAX_BODY = MAX_MESSAGE - AT_BODY };

enum { NO_ALGORITHM, AES_256_GCM, AES_128_GCM, CHACHA20_POLY1305, CHACHA10, ALGORITHMS };
enum { FORWARD = 0, AUTH_SET = 1, AUTH_TEST = 2, ENC = 4, DEC = 8, TIMED = 16 };
enum { REQUEST, DONE, REJECTED, UNSUPPORTED };

static inline uint32_t get_u32(const uint8_t *at) {
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static inline void put_u32(uint8_t *at, uint32_t value) {
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

#endif
