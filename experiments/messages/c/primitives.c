#define _GNU_SOURCE
#include "primitives.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <string.h>

#include "chacha10.h"
#include "support.h"
#include "wire.h"

enum { CRC_BYTES = 4, CHACHA10_ROUNDS = 10 };

static const char *const algorithm_names[ALGORITHMS] = {
    [NO_ALGORITHM] = "none",          [AES_256_GCM] = "aes-256-gcm",
    [AES_128_GCM] = "aes-128-gcm",    [CHACHA20_POLY1305] = "chacha20-poly1305",
    [CHACHA10] = "chacha10-insecure",
};
static const char *const primitive_names[TIMED] = {
    [FORWARD] = "forward",
    [ENC] = "enc",
    [DEC] = "dec",
    [AUTH_SET] = "auth_set",
    [AUTH_TEST] = "auth_test",
    [AUTH_SET | ENC] = "auth_set+enc",
    [AUTH_TEST | DEC] = "auth_test+dec",
};

/* For each of libcrypto's algorithms: the cipher alone, and with its authenticator. */
static EVP_CIPHER_CTX *streams[ALGORITHMS], *aeads[ALGORITHMS];
static uint8_t chacha10_key[KEY_BYTES];

static uint8_t named(const char *name, const char *const *names, uint8_t count, const char *kind) {
    for (uint8_t number = 0; number < count; number++)
        if (names[number] && !strcmp(names[number], name))
            return number;
    die("there is no %s '%s'", kind, name);
}

uint8_t algorithm_named(const char *name) {
    return named(name, algorithm_names, ALGORITHMS, "algorithm");
}

uint8_t primitive_named(const char *name) {
    return named(name, primitive_names, TIMED, "primitive");
}

size_t tag_bytes(uint8_t algorithm) { return algorithm == CHACHA10 ? CRC_BYTES : TAG_BYTES; }

/* NULL where this libcrypto refuses the cipher, as one in FIPS mode does ChaCha20. */
static EVP_CIPHER_CTX *keyed(const char *name, const uint8_t *key) {
    const EVP_CIPHER *cipher = EVP_get_cipherbyname(name);
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    if (cipher && context && EVP_EncryptInit_ex(context, cipher, NULL, key, NULL))
        return context;
    EVP_CIPHER_CTX_free(context);
    return NULL;
}

void primitives_prepare(const uint8_t *key) {
    /* The system's openssl.cnf may load an accelerator unasked. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
    streams[AES_256_GCM] = keyed("aes-256-ctr", key);
    streams[AES_128_GCM] = keyed("aes-128-ctr", key);
    streams[CHACHA20_POLY1305] = keyed("chacha20", key);
    for (int algorithm = AES_256_GCM; algorithm <= CHACHA20_POLY1305; algorithm++)
        aeads[algorithm] = keyed(algorithm_names[algorithm], key);
    memcpy(chacha10_key, key, KEY_BYTES);
    crc_prepare();
}

/* The key stream is the one that the AEAD would use, so ENC is the compound without its tag. */
static uint8_t apply_stream(uint8_t algorithm, uint8_t *message, int length) {
    EVP_CIPHER_CTX *context = streams[algorithm];
    uint8_t start[16] = {0}, *body = message + AT_BODY;
    if (algorithm == CHACHA20_POLY1305) {
        start[0] = 1;
        memcpy(start + 4, message + AT_NONCE, NONCE_BYTES);
    } else {
        memcpy(start, message + AT_NONCE, NONCE_BYTES);
        start[15] = 2;
    }
    int written;
    int worked = context && EVP_EncryptInit_ex(context, NULL, NULL, NULL, start) &&
                 EVP_EncryptUpdate(context, body, &written, body, length);
    return worked ? DONE : UNSUPPORTED;
}

/* Without ENC or DEC, the body is the AEAD's associated data. */
static uint8_t apply_aead(EVP_CIPHER_CTX *context, int type, uint8_t *message, int length) {
    uint8_t *body = message + AT_BODY, *tag = message + AT_TAG, nothing[EVP_MAX_BLOCK_LENGTH];
    int sets = type & AUTH_SET, written;
    if (!context || !EVP_CipherInit_ex(context, NULL, NULL, NULL, message + AT_NONCE, sets) ||
        !EVP_CipherUpdate(context, type & (ENC | DEC) ? body : NULL, &written, body, length) ||
        (!sets && EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, tag) <= 0))
        return UNSUPPORTED;
    if (EVP_CipherFinal_ex(context, nothing, &written) <= 0)
        return sets ? UNSUPPORTED : REJECTED;
    if (sets && EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag) <= 0)
        return UNSUPPORTED;
    return DONE;
}

static uint8_t apply_chacha10(int type, uint8_t *message, size_t length) {
    uint8_t *body = message + AT_BODY, *nonce = message + AT_NONCE, tag[CRC_BYTES];
    if (type & DEC)
        chacha_xor(CHACHA10_ROUNDS, chacha10_key, nonce, 1, body, length);
    if (type & (AUTH_SET | AUTH_TEST)) {
        put_u32(tag, crc_of(body, length));
        chacha_xor(CHACHA10_ROUNDS, chacha10_key, nonce, 0, tag, CRC_BYTES);
        if (type & AUTH_TEST)
            return memcmp(message + AT_TAG, tag, CRC_BYTES) ? REJECTED : DONE;
        memcpy(message + AT_TAG, tag, CRC_BYTES);
    }
    if (type & ENC)
        chacha_xor(CHACHA10_ROUNDS, chacha10_key, nonce, 1, body, length);
    return DONE;
}

static uint8_t apply(uint8_t *message, size_t length) {
    uint8_t algorithm = message[AT_ALGORITHM];
    int type = message[AT_TYPE] & ~TIMED;
    if (type >= TIMED || !primitive_names[type] || algorithm >= ALGORITHMS)
        return UNSUPPORTED;
    if (type == FORWARD)
        return DONE;
    if (algorithm == CHACHA10)
        return apply_chacha10(type, message, length);
    if (type & (AUTH_SET | AUTH_TEST))
        return apply_aead(aeads[algorithm], type, message, (int)length);
    return apply_stream(algorithm, message, (int)length);
}

void primitives_apply(uint8_t *message, size_t size) {
    message[AT_STATUS] = apply(message, size - AT_BODY);
    if (message[AT_STATUS] == REJECTED)
        memset(message + AT_BODY, 0, size - AT_BODY);
}
