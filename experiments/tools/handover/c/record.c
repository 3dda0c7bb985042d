#include "record.h"

#include <assert.h>
#include <endian.h>
#include <err.h>
#include <string.h>

enum {
    HEADER_BYTES = 5,
    TAG_BYTES = 16,
    /* TLS 1.2 sends this part of the nonce, before the ciphertext. */
    EXPLICIT_BYTES = IV_BYTES - SALT_BYTES,
    MAX_BODY_BYTES = MAX_CONTENT_BYTES + 256,
};

ssize_t record_length(const uint8_t *bytes, size_t length) {
    if (length < HEADER_BYTES)
        return 0;
    size_t body = (size_t)bytes[3] << 8 | bytes[4];
    if (bytes[0] < CHANGE_CIPHER_SPEC || bytes[0] > APPLICATION_DATA || bytes[1] != 3 ||
        body > MAX_BODY_BYTES)
        return -1;
    return length < HEADER_BYTES + body ? 0 : (ssize_t)(HEADER_BYTES + body);
}

/* TLS 1.2 has already used these keys for Finished. TLS 1.3 has not, since we send no tickets. */
uint64_t record_first_sequence(uint32_t version) { return version == TLS_1_2 ? 1 : 0; }

void record_cipher_start(struct record_cipher *cipher, const struct traffic_keys *keys,
                         const struct traffic_key *key) {
    const EVP_CIPHER *aes = keys->key_bytes == 16 ? EVP_aes_128_gcm() : EVP_aes_256_gcm();
    cipher->context = EVP_CIPHER_CTX_new();
    if (!cipher->context || !EVP_EncryptInit_ex(cipher->context, aes, NULL, key->key, NULL))
        errx(1, "OpenSSL cannot set up AES-GCM");
    cipher->version = keys->version;
    cipher->sequence = record_first_sequence(keys->version);
    memcpy(cipher->iv, key->iv, IV_BYTES);
}

void record_cipher_free(struct record_cipher *cipher) {
    EVP_CIPHER_CTX_free(cipher->context);
    OPENSSL_cleanse(cipher, sizeof *cipher);
}

static void write_header(uint8_t *header, uint8_t type, size_t length) {
    header[0] = type;
    header[1] = header[2] = 3;
    header[3] = (uint8_t)(length >> 8);
    header[4] = (uint8_t)length;
}

/* Gives the cipher the nonce and the additional data of the next record. In TLS 1.2, `record` must
 * already have its explicit nonce. */
static bool begin_record(struct record_cipher *cipher, const uint8_t *record, size_t text_bytes,
                         bool encrypt) {
    uint64_t big_endian = htobe64(cipher->sequence++);
    uint8_t sequence[sizeof big_endian], nonce[IV_BYTES], data[sizeof sequence + HEADER_BYTES];
    memcpy(sequence, &big_endian, sizeof sequence);
    memcpy(nonce, cipher->iv, IV_BYTES);
    int data_bytes, unused;
    if (cipher->version == TLS_1_3) {
        for (size_t i = 0; i < sizeof sequence; i++)
            nonce[SALT_BYTES + i] ^= sequence[i];
        memcpy(data, record, HEADER_BYTES);
        data_bytes = HEADER_BYTES;
    } else {
        memcpy(nonce + SALT_BYTES, record + HEADER_BYTES, EXPLICIT_BYTES);
        memcpy(data, sequence, sizeof sequence);
        write_header(data + sizeof sequence, record[0], text_bytes);
        data_bytes = sizeof data;
    }
    return EVP_CipherInit_ex(cipher->context, NULL, NULL, NULL, nonce, encrypt) &&
           EVP_CipherUpdate(cipher->context, NULL, &unused, data, data_bytes);
}

void record_seal(struct record_cipher *cipher, const struct content *content,
                 struct buffer *output) {
    assert(content->length <= MAX_CONTENT_BYTES);
    /* TLS 1.3 hides the type: it is encrypted, after the content. */
    bool hides_type = cipher->version == TLS_1_3;
    size_t text_at = HEADER_BYTES + (hides_type ? 0 : EXPLICIT_BYTES);
    size_t text_bytes = content->length + (hides_type ? 1 : 0);
    size_t length = text_at + text_bytes + TAG_BYTES;
    uint8_t *record = buffer_room(output, length), *text = record + text_at;

    write_header(record, hides_type ? APPLICATION_DATA : content->type, length - HEADER_BYTES);
    if (!hides_type) {
        uint64_t explicit_nonce = htobe64(cipher->sequence);
        memcpy(record + HEADER_BYTES, &explicit_nonce, EXPLICIT_BYTES);
    }
    EVP_CIPHER_CTX *context = cipher->context;
    int unused;
    if (!begin_record(cipher, record, text_bytes, true) ||
        !EVP_EncryptUpdate(context, text, &unused, content->bytes, (int)content->length) ||
        (hides_type &&
         !EVP_EncryptUpdate(context, text + content->length, &unused, &content->type, 1)) ||
        !EVP_EncryptFinal_ex(context, text + text_bytes, &unused) ||
        !EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, TAG_BYTES, text + text_bytes))
        errx(1, "OpenSSL cannot encrypt a record");
    output->length += length;
}

bool record_open(struct record_cipher *cipher, uint8_t *record, size_t length,
                 struct content *content) {
    bool hides_type = cipher->version == TLS_1_3;
    size_t text_at = HEADER_BYTES + (hides_type ? 0 : EXPLICIT_BYTES);
    if (length < text_at + TAG_BYTES || record_length(record, length) != (ssize_t)length ||
        record[2] != 3 || (hides_type && record[0] != APPLICATION_DATA))
        return false;
    uint8_t *text = record + text_at;
    size_t text_bytes = length - text_at - TAG_BYTES;

    EVP_CIPHER_CTX *context = cipher->context;
    int unused;
    if (!begin_record(cipher, record, text_bytes, false) ||
        !EVP_DecryptUpdate(context, text, &unused, text, (int)text_bytes) ||
        !EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, TAG_BYTES, text + text_bytes) ||
        EVP_DecryptFinal_ex(context, text + text_bytes, &unused) <= 0)
        return false;

    *content = (struct content){record[0], text, text_bytes};
    if (hides_type) {
        /* Zeros may pad the record, after the type. */
        while (content->length && text[content->length - 1] == 0)
            content->length--;
        if (!content->length)
            return false;
        content->type = text[--content->length];
    }
    return content->length <= MAX_CONTENT_BYTES;
}
