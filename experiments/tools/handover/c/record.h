/* The TLS record layer with AES-GCM: RFC 8446, section 5, for TLS 1.3, and RFC 5288 for TLS 1.2. */
#ifndef RECORD_H
#define RECORD_H

#include <openssl/evp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "buffer.h"

enum { TLS_1_2 = 0x0303, TLS_1_3 = 0x0304 };
enum { MAX_KEY_BYTES = 32, IV_BYTES = 12, SALT_BYTES = 4, MAX_CONTENT_BYTES = 16384 };
enum content_type { CHANGE_CIPHER_SPEC = 20, ALERT, HANDSHAKE, APPLICATION_DATA };

/* In TLS 1.2, the IV has only its first SALT_BYTES. The others are zero. */
struct traffic_key {
    uint8_t key[MAX_KEY_BYTES], iv[IV_BYTES];
};

/* What a finished handshake leaves: a key for what the client sends, and one for the server. */
struct traffic_keys {
    uint32_t version, key_bytes;
    struct traffic_key client, server;
};

/* Encrypts or decrypts the records of one direction. */
struct record_cipher {
    EVP_CIPHER_CTX *context;
    uint32_t version;
    uint8_t iv[IV_BYTES];
    uint64_t sequence;
};

/* A decrypted record. Its bytes lie inside the record that was opened. */
struct content {
    uint8_t type;
    const uint8_t *bytes;
    size_t length;
};

/* Returns the length of the first record, 0 if more bytes are needed, or -1 if it is no record. */
ssize_t record_length(const uint8_t *bytes, size_t length);
/* Returns the sequence number of each side's first record after the handshake. */
uint64_t record_first_sequence(uint32_t version);

/* `key` is the client's or the server's of `keys`. */
void record_cipher_start(struct record_cipher *cipher, const struct traffic_keys *keys,
                         const struct traffic_key *key);
void record_cipher_free(struct record_cipher *cipher);

/* Appends one record, with at most MAX_CONTENT_BYTES of content. */
void record_seal(struct record_cipher *cipher, const struct content *content,
                 struct buffer *output);
/* Decrypts one whole record in place. Returns false if it is malformed or forged. */
bool record_open(struct record_cipher *cipher, uint8_t *record, size_t length,
                 struct content *content);

#endif
