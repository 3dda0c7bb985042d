#include "keys.h"

#include <openssl/kdf.h>
#include <string.h>

static bool starts_with(const char *text, const char *start) {
    return !strncmp(text, start, strlen(start));
}

/* A line is a label, the client's random number and the secret, the last two in hexadecimal. */
void keys_catch_secret(const SSL *ssl, const char *line) {
    struct secrets *secrets = SSL_get_app_data(ssl);
    struct secret *secret;
    if (starts_with(line, "CLIENT_TRAFFIC_SECRET_0 "))
        secret = &secrets->client;
    else if (starts_with(line, "SERVER_TRAFFIC_SECRET_0 "))
        secret = &secrets->server;
    else
        return;
    long length;
    unsigned char *bytes = OPENSSL_hexstr2buf(strrchr(line, ' ') + 1, &length);
    if (!bytes)
        return;
    if ((size_t)length <= sizeof secret->bytes) {
        memcpy(secret->bytes, bytes, (size_t)length);
        secret->length = (size_t)length;
    }
    OPENSSL_clear_free(bytes, (size_t)length);
}

/* HKDF-Expand-Label with an empty context: RFC 8446, section 7.1. */
static bool expand_label(const EVP_MD *hash, const struct secret *secret, const char *label,
                         uint8_t *output, size_t length) {
    uint8_t lengths[] = {0, (uint8_t)length, (uint8_t)strlen(label)}, info[32] = {0};
    size_t info_bytes = sizeof lengths + strlen(label) + 1;
    if (!secret->length || info_bytes > sizeof info)
        return false;
    memcpy(info, lengths, sizeof lengths);
    memcpy(info + sizeof lengths, label, strlen(label));

    EVP_PKEY_CTX *kdf = EVP_PKEY_CTX_new_id(EVP_PKEY_HKDF, NULL);
    bool derived = kdf && EVP_PKEY_derive_init(kdf) > 0 &&
                   EVP_PKEY_CTX_hkdf_mode(kdf, EVP_PKEY_HKDEF_MODE_EXPAND_ONLY) > 0 &&
                   EVP_PKEY_CTX_set_hkdf_md(kdf, hash) > 0 &&
                   EVP_PKEY_CTX_set1_hkdf_key(kdf, secret->bytes, (int)secret->length) > 0 &&
                   EVP_PKEY_CTX_add1_hkdf_info(kdf, info, (int)info_bytes) > 0 &&
                   EVP_PKEY_derive(kdf, output, &length) > 0;
    EVP_PKEY_CTX_free(kdf);
    return derived;
}

/* RFC 8446, section 7.3. */
static bool derive_tls13(const EVP_MD *hash, const struct secret *secret, size_t key_bytes,
                         struct traffic_key *key) {
    return expand_label(hash, secret, "tls13 key", key->key, key_bytes) &&
           expand_label(hash, secret, "tls13 iv", key->iv, IV_BYTES);
}

/* The key block of RFC 5246, section 6.3: the two keys, and then the two salts. */
static bool derive_tls12(SSL *ssl, const EVP_MD *hash, struct traffic_keys *keys) {
    static const uint8_t label[] = "key expansion";
    uint8_t master[SSL_MAX_MASTER_KEY_LENGTH], randoms[2 * SSL3_RANDOM_SIZE];
    uint8_t block[2 * (MAX_KEY_BYTES + SALT_BYTES)];
    size_t master_bytes = SSL_SESSION_get_master_key(SSL_get_session(ssl), master, sizeof master);
    size_t key_bytes = keys->key_bytes, block_bytes = 2 * (key_bytes + SALT_BYTES);
    SSL_get_server_random(ssl, randoms, SSL3_RANDOM_SIZE);
    SSL_get_client_random(ssl, randoms + SSL3_RANDOM_SIZE, SSL3_RANDOM_SIZE);

    EVP_PKEY_CTX *kdf = EVP_PKEY_CTX_new_id(EVP_PKEY_TLS1_PRF, NULL);
    bool derived = kdf && EVP_PKEY_derive_init(kdf) > 0 &&
                   EVP_PKEY_CTX_set_tls1_prf_md(kdf, hash) > 0 &&
                   EVP_PKEY_CTX_set1_tls1_prf_secret(kdf, master, (int)master_bytes) > 0 &&
                   EVP_PKEY_CTX_add1_tls1_prf_seed(kdf, label, (int)sizeof label - 1) > 0 &&
                   EVP_PKEY_CTX_add1_tls1_prf_seed(kdf, randoms, (int)sizeof randoms) > 0 &&
                   EVP_PKEY_derive(kdf, block, &block_bytes) > 0;
    if (derived) {
        memcpy(keys->client.key, block, key_bytes);
        memcpy(keys->server.key, block + key_bytes, key_bytes);
        memcpy(keys->client.iv, block + 2 * key_bytes, SALT_BYTES);
        memcpy(keys->server.iv, block + 2 * key_bytes + SALT_BYTES, SALT_BYTES);
    }
    EVP_PKEY_CTX_free(kdf);
    OPENSSL_cleanse(master, sizeof master);
    OPENSSL_cleanse(block, sizeof block);
    return derived;
}

bool keys_derive(SSL *ssl, struct traffic_keys *keys) {
    const SSL_CIPHER *suite = SSL_get_current_cipher(ssl);
    const EVP_MD *hash = SSL_CIPHER_get_handshake_digest(suite);
    int cipher = SSL_CIPHER_get_cipher_nid(suite);
    if (!hash || (cipher != NID_aes_128_gcm && cipher != NID_aes_256_gcm))
        return false;
    *keys = (struct traffic_keys){.version = (uint32_t)SSL_version(ssl),
                                  .key_bytes = cipher == NID_aes_128_gcm ? 16 : 32};
    if (keys->version == TLS_1_2)
        return derive_tls12(ssl, hash, keys);
    const struct secrets *secrets = SSL_get_app_data(ssl);
    return keys->version == TLS_1_3 &&
           derive_tls13(hash, &secrets->client, keys->key_bytes, &keys->client) &&
           derive_tls13(hash, &secrets->server, keys->key_bytes, &keys->server);
}
