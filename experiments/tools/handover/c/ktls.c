#include "ktls.h"

#include <endian.h>
#include <errno.h>
#include <linux/version.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* Older headers lack TLS 1.3 and AES-256. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 1, 0)
#include <linux/tls.h>

static bool available;

void ktls_detect(void) {
    /* The first is there from Linux 5.5, and the second if TLS is a module. */
    available = !access("/proc/net/tls_stat", F_OK) || !access("/sys/module/tls", F_OK);
}

/* The kernel's structures for the two sizes of key have the same members. */
#define FILL(crypto, cipher, keys, sequence)                                                       \
    do {                                                                                           \
        (crypto).info.version = (uint16_t)(keys)->version;                                         \
        (crypto).info.cipher_type = (cipher);                                                      \
        memcpy((crypto).key, (keys)->server.key, sizeof(crypto).key);                              \
        memcpy((crypto).salt, (keys)->server.iv, sizeof(crypto).salt);                             \
        memcpy((crypto).iv, (keys)->server.iv + SALT_BYTES, sizeof(crypto).iv);                    \
        memcpy((crypto).rec_seq, &(sequence), sizeof(crypto).rec_seq);                             \
        if ((keys)->version == TLS_1_2) /* The explicit nonce counts on, as in record.c. */        \
            memcpy((crypto).iv, &(sequence), sizeof(crypto).iv);                                   \
    } while (0)

bool ktls_start(int fd, const struct traffic_keys *keys) {
    if (!available || setsockopt(fd, IPPROTO_TCP, TCP_ULP, "tls", sizeof "tls"))
        return false;
    union {
        struct tls12_crypto_info_aes_gcm_128 aes_128;
        struct tls12_crypto_info_aes_gcm_256 aes_256;
    } crypto;
    uint64_t sequence = htobe64(record_first_sequence(keys->version));
    if (keys->key_bytes == 16)
        FILL(crypto.aes_128, TLS_CIPHER_AES_GCM_128, keys, sequence);
    else
        FILL(crypto.aes_256, TLS_CIPHER_AES_GCM_256, keys, sequence);
    socklen_t size = keys->key_bytes == 16 ? sizeof crypto.aes_128 : sizeof crypto.aes_256;
    /* If the kernel refuses the key, the socket goes on as plain TCP. */
    bool started = !setsockopt(fd, SOL_TLS, TLS_TX, &crypto, size);
    OPENSSL_cleanse(&crypto, sizeof crypto);
    return started;
}

ssize_t ktls_send(int fd, const struct content *content) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof content->type)];
    } control = {.header = {.cmsg_len = CMSG_LEN(sizeof content->type),
                            .cmsg_level = SOL_TLS,
                            .cmsg_type = TLS_SET_RECORD_TYPE}};
    memcpy(CMSG_DATA(&control.header), &content->type, sizeof content->type);
    struct iovec bytes = {(void *)content->bytes, content->length};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    return sendmsg(fd, &message, 0);
}

#else

void ktls_detect(void) {}

bool ktls_start(int fd, const struct traffic_keys *keys) {
    (void)fd, (void)keys;
    return false;
}

ssize_t ktls_send(int fd, const struct content *content) {
    (void)fd, (void)content;
    errno = ENOTSUP;
    return -1;
}

#endif
