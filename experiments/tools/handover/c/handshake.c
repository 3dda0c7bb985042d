/* Cards' vendors ship engines, which OpenSSL 3 has deprecated. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include "handshake.h"

#include <err.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <string.h>

#if !defined(OPENSSL_NO_ENGINE) && __has_include(<openssl/engine.h>)
#include <openssl/engine.h>
#define HAS_ENGINES
#endif

#include "keys.h"
#include "options.h"

struct handshake {
    SSL *ssl;
    struct secrets secrets;
};

void openssl_failed(const char *what) {
    ERR_print_errors_fp(stderr);
    errx(1, "%s", what);
}

void handshake_load_engine(void) {
    if (!OPENSSL_init_ssl(OPENSSL_INIT_LOAD_CONFIG, NULL))
        openssl_failed("error configuring OpenSSL");
    if (!options.engine)
        return;
#ifdef HAS_ENGINES
    ENGINE *engine = ENGINE_by_id(options.engine);
    if (engine && ENGINE_set_default(engine, ENGINE_METHOD_ALL)) {
        ENGINE_free(engine);
        return;
    }
#endif
    openssl_failed("invalid engine");
}

SSL_CTX *handshake_context(void) {
    bool tls13 = !strcmp(options.version, "1.3");
    if (!tls13 && strcmp(options.version, "1.2"))
        errx(2, "--tls must be 1.2 or 1.3, not '%s'", options.version);
    if (!strstr(options.suite, "GCM"))
        errx(2, "--suite must have AES-GCM, and %s does not", options.suite);
    int version = tls13 ? TLS1_3_VERSION : TLS1_2_VERSION;

    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, version) ||
        !SSL_CTX_set_max_proto_version(context, version) || !SSL_CTX_set_num_tickets(context, 0))
        openssl_failed("cannot set up TLS");
    if (!(tls13 ? SSL_CTX_set_ciphersuites : SSL_CTX_set_cipher_list)(context, options.suite))
        openssl_failed("this OpenSSL lacks the cipher suite");
    if (options.group && !SSL_CTX_set1_groups_list(context, options.group))
        openssl_failed("this OpenSSL lacks the group");
    if (!SSL_CTX_use_certificate_chain_file(context, options.certificate) ||
        !SSL_CTX_use_PrivateKey_file(context, options.private_key, SSL_FILETYPE_PEM))
        openssl_failed("cannot load the certificate and its key");
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    if (tls13)
        SSL_CTX_set_keylog_callback(context, keys_catch_secret);
    return context;
}

struct handshake *handshake_new(SSL_CTX *context, int fd) {
    struct handshake *handshake = allocate(sizeof *handshake);
    /* OpenSSL reads from memory, a record at a time, so that it takes nothing past Finished. */
    BIO *from_memory = BIO_new(BIO_s_mem()), *to_socket = BIO_new_socket(fd, BIO_NOCLOSE);
    handshake->ssl = SSL_new(context);
    if (!from_memory || !to_socket || !handshake->ssl ||
        !SSL_set_app_data(handshake->ssl, &handshake->secrets))
        openssl_failed("cannot begin a handshake");
    SSL_set_bio(handshake->ssl, from_memory, to_socket);
    SSL_set_accept_state(handshake->ssl);
    return handshake;
}

enum handshake_result handshake_advance(struct handshake *handshake, struct buffer *input,
                                        struct traffic_keys *keys) {
    SSL *ssl = handshake->ssl;
    for (ssize_t length; (length = record_length(input->bytes, input->length));) {
        if (length < 0 || BIO_write(SSL_get_rbio(ssl), input->bytes, (int)length) != length)
            return HANDSHAKE_REFUSED;
        buffer_consume(input, (size_t)length);
        ERR_clear_error();
        int status = SSL_do_handshake(ssl);
        if (status == 1)
            return keys_derive(ssl, keys) ? HANDSHAKE_DONE : HANDSHAKE_REFUSED;
        /* Our answers fit into an empty socket's buffer, so a write never has to wait. */
        int error = SSL_get_error(ssl, status);
        if (error == SSL_ERROR_SYSCALL || error == SSL_ERROR_ZERO_RETURN)
            return HANDSHAKE_CUT;
        if (error != SSL_ERROR_WANT_READ)
            return HANDSHAKE_REFUSED;
    }
    return HANDSHAKE_NEEDS_MORE;
}

void handshake_free(struct handshake *handshake) {
    if (handshake) {
        SSL_free(handshake->ssl);
        OPENSSL_cleanse(handshake, sizeof *handshake);
        free(handshake);
    }
}
