/* Derives the traffic keys of a finished handshake, for which OpenSSL has no call. */
#ifndef KEYS_H
#define KEYS_H

#include <openssl/ssl.h>
#include <stdbool.h>

#include "record.h"

/* A traffic secret of TLS 1.3. */
struct secret {
    uint8_t bytes[EVP_MAX_MD_SIZE];
    size_t length;
};

struct secrets {
    struct secret client, server;
};

/* OpenSSL's key log callback. It keeps the secrets in memory, in the `struct secrets` that is the
 * connection's application data. */
void keys_catch_secret(const SSL *ssl, const char *line);
/* Returns false unless the connection has TLS 1.2 or 1.3, and AES-GCM. */
bool keys_derive(SSL *ssl, struct traffic_keys *keys);

#endif
