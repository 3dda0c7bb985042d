#include "channel.h"

#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "counters.h"
#include "handshake.h"
#include "options.h"
#include "sockets.h"

enum { MIN_SECRET_BYTES = 32, MAX_SECRET_BYTES = 256 };
static const char IDENTITY[] = "card";

struct channel {
    int fd;
    SSL *ssl;
    /* The message that is being sent, or the bytes of those that are arriving. */
    struct buffer bytes;
};

static SSL_CTX *context;
static uint8_t shared_key[SHA256_DIGEST_LENGTH];

static unsigned give_key(unsigned char *key, unsigned room) {
    if (room < sizeof shared_key)
        return 0;
    memcpy(key, shared_key, sizeof shared_key);
    return sizeof shared_key;
}

static unsigned key_of_card(SSL *ssl, const char *hint, char *identity, unsigned identity_room,
                            unsigned char *key, unsigned room) {
    (void)ssl, (void)hint;
    if (identity_room < sizeof IDENTITY)
        return 0;
    memcpy(identity, IDENTITY, sizeof IDENTITY);
    return give_key(key, room);
}

static unsigned key_of_host(SSL *ssl, const char *identity, unsigned char *key, unsigned room) {
    (void)ssl;
    return identity && !strcmp(identity, IDENTITY) ? give_key(key, room) : 0;
}

static void read_secret(void) {
    uint8_t secret[MAX_SECRET_BYTES + 1];
    int fd = open(options.secret, O_RDONLY);
    ssize_t length = fd < 0 ? -1 : read(fd, secret, sizeof secret);
    if (length < 0)
        err(1, "cannot read the secret in %s", options.secret);
    close(fd);
    if (length < MIN_SECRET_BYTES || length > MAX_SECRET_BYTES)
        errx(1, "the secret must have %d to %d bytes", MIN_SECRET_BYTES, MAX_SECRET_BYTES);
    SHA256(secret, (size_t)length, shared_key);
    OPENSSL_cleanse(secret, sizeof secret);
}

void channel_prepare(void) {
    read_secret();
    context = SSL_CTX_new(TLS_method());
    if (!context || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256") ||
        !SSL_CTX_set_num_tickets(context, 0))
        openssl_failed("cannot set up the channel");
    SSL_CTX_set_psk_client_callback(context, key_of_card);
    SSL_CTX_set_psk_server_callback(context, key_of_host);
}

/* Makes the socket block, for at most the time-out, and wraps it. */
static struct channel *channel_new(int fd) {
    struct timeval limit = {.tv_sec = options.timeout_s};
    if (fcntl(fd, F_SETFL, 0) || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) ||
        setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit))
        err(1, "cannot set up the channel");
    struct channel *channel = allocate(sizeof *channel);
    channel->fd = fd;
    channel->ssl = SSL_new(context);
    if (!channel->ssl || !SSL_set_fd(channel->ssl, fd))
        openssl_failed("cannot set up the channel");
    return channel;
}

struct channel *channel_connect(void) {
    union address card = address_parse(options.card_address, 0);
    union address host = address_parse(options.channel_address, options.channel_port);
    int fd = socket(host.any.sa_family, SOCK_STREAM, 0);
    if (fd < 0 || !set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) ||
        bind(fd, &card.any, address_size(&card)) || connect(fd, &host.any, address_size(&host)))
        err(1, "cannot reach the host at %s port %d", options.channel_address, options.channel_port);
    struct channel *channel = channel_new(fd);
    /* No authority is trusted, so a peer that offers a certificate in place of the key fails. */
    SSL_set_verify(channel->ssl, SSL_VERIFY_PEER, NULL);
    if (SSL_connect(channel->ssl) != 1 || !SSL_session_reused(channel->ssl))
        openssl_failed("the host refused the channel: it expects another address or secret");
    return channel;
}

void channel_send(struct channel *channel, const struct handover *handover) {
    struct buffer *message = &channel->bytes;
    message_encode(handover, message);
    if (SSL_write(channel->ssl, message->bytes, (int)message->length) <= 0)
        errx(1, "the host's program has gone");
    OPENSSL_cleanse(message->bytes, message->length);
    message->length = 0;
}

struct channel *channel_accept(int listener) {
    union address caller, card = address_parse(options.card_address, 0);
    int fd = accept_from(listener, &caller);
    if (fd < 0)
        return NULL;
    struct channel *channel = channel_new(fd);
    if (address_same_host(&caller, &card) && SSL_accept(channel->ssl) == 1 &&
        SSL_session_reused(channel->ssl) && !fcntl(fd, F_SETFL, O_NONBLOCK))
        return channel;
    count(STRANGERS);
    ERR_clear_error();
    channel_free(channel);
    return NULL;
}

bool channel_receive(struct channel *channel, void (*take)(void *, const struct handover *),
                     void *argument) {
    struct buffer *input = &channel->bytes;
    for (;;) {
        ERR_clear_error();
        int got = SSL_read(channel->ssl, buffer_room(input, MAX_CONTENT_BYTES), MAX_CONTENT_BYTES);
        if (got <= 0)
            return SSL_get_error(channel->ssl, got) == SSL_ERROR_WANT_READ;
        input->length += (size_t)got;

        struct handover handover;
        for (ssize_t length; (length = message_decode(input->bytes, input->length, &handover));) {
            if (length < 0)
                errx(1, "the card sent a malformed message. Are both programs of one version?");
            take(argument, &handover);
            buffer_consume(input, (size_t)length);
        }
        OPENSSL_cleanse(&handover, sizeof handover);
    }
}

int channel_fd(const struct channel *channel) { return channel->fd; }

void channel_free(struct channel *channel) {
    SSL_free(channel->ssl);
    close(channel->fd);
    buffer_free(&channel->bytes);
    free(channel);
}
