/* Fuzzes the hand-over's parsers: the message, the record layer and the HTTP request.
 *
 * handover_fuzz ROUNDS damages valid inputs at random, from a fixed seed, and prints how many of
 * each kind were accepted and refused.
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"
#include "record.h"
#include "request.h"

enum { MESSAGE, RECORD, SEALED, REQUEST, KINDS };
static unsigned long accepted[KINDS], refused[KINDS];

static void note(int kind, bool is_accepted) { (is_accepted ? accepted : refused)[kind]++; }

/* A copy of the exact size lets the sanitizer see a read of one byte too many. */
static uint8_t *copy_of(const uint8_t *bytes, size_t length) {
    uint8_t *copy = malloc(length);
    return length ? memcpy(copy, bytes, length) : copy;
}

/* A message that is accepted encodes to the same bytes. */
static void try_message(const uint8_t *bytes, size_t length) {
    struct handover handover;
    ssize_t used = message_decode(bytes, length, &handover);
    note(MESSAGE, used > 0);
    if (used <= 0)
        return;
    assert((size_t)used <= length && handover.keys.key_bytes <= MAX_KEY_BYTES);
    struct buffer again = {0};
    message_encode(&handover, &again);
    assert(again.length == (size_t)used && !memcmp(again.bytes, bytes, again.length));
    buffer_free(&again);
}

static void try_request(const uint8_t *bytes, size_t length) {
    struct request request;
    ssize_t used = request_parse(bytes, length, &request);
    note(REQUEST, used > 0);
    assert(used <= 0 || ((size_t)used <= length && request.path[0] == '/' &&
                         strlen(request.path) < sizeof request.path));
}

static struct record_cipher cipher_for(uint32_t version) {
    struct traffic_keys keys = {.version = version, .key_bytes = 16};
    struct record_cipher cipher;
    record_cipher_start(&cipher, &keys, &keys.client);
    return cipher;
}

static struct buffer sealed(uint32_t version, struct content content) {
    struct record_cipher cipher = cipher_for(version);
    struct buffer record = {0};
    record_seal(&cipher, &content, &record);
    record_cipher_free(&cipher);
    return record;
}

/* Opens the first record, and checks that it has no other content than `expected`. */
static bool opens(uint32_t version, const uint8_t *bytes, size_t length,
                  const struct content *expected) {
    ssize_t whole = record_length(bytes, length);
    assert(whole <= (ssize_t)length);
    length = whole > 0 ? (size_t)whole : length;
    uint8_t *copy = copy_of(bytes, length);
    struct record_cipher cipher = cipher_for(version);
    struct content content;
    bool opened = record_open(&cipher, copy, length, &content);
    if (opened) {
        assert(content.bytes >= copy && content.bytes + content.length <= copy + length);
        assert(content.type == expected->type && content.length == expected->length &&
               !memcmp(content.bytes, expected->bytes, content.length));
    }
    record_cipher_free(&cipher);
    free(copy);
    return opened;
}

/* Only what is sealed gets past the tag, to the padding and the inner type. */
static void try_sealed(const uint8_t *bytes, size_t length) {
    if (!length || length > MAX_CONTENT_BYTES)
        return;
    struct content content = {bytes[length - 1], bytes, length - 1};
    struct buffer record = sealed(TLS_1_3, content);
    while (!content.type && content.length)
        content.type = bytes[--content.length];
    bool opened = opens(TLS_1_3, record.bytes, record.length, &content);
    assert(opened == (content.type != 0));
    note(SEALED, opened);
    buffer_free(&record);
}

static size_t below(size_t limit) { return (size_t)random() % limit; }

/* Returns a copy with up to three changes, and frees the original. */
static uint8_t *damage(struct buffer *input, size_t *length) {
    static const uint8_t edges[] = {0, 1, 3, 0x40, 0x41, 0x7f, 0x80, 0xff, ' ', '\r', '\n', '?'};
    for (size_t changes = below(4); changes && input->length; changes--) {
        size_t at = below(below(2) && input->length > 96 ? 96 : input->length), more = below(9000);
        switch (below(5)) {
        case 0:
            input->length = at;
            break;
        case 1:
            input->bytes[at] ^= (uint8_t)(1 << below(8));
            break;
        case 2:
            more >>= below(12);
            buffer_room(input, more);
            memmove(input->bytes + at + more, input->bytes + at, input->length - at);
            memset(input->bytes + at, 'a', more);
            input->length += more;
            break;
        default:
            input->bytes[at] = edges[below(sizeof edges)];
        }
    }
    uint8_t *copy = copy_of(input->bytes, *length = input->length);
    buffer_free(input);
    return copy;
}

static void try_one(int kind) {
    static const uint8_t text[MAX_CONTENT_BYTES] = "GET /1?a HTTP/1.1\r\nConnection: close\r\n\r\n";
    uint32_t version = below(2) ? TLS_1_2 : TLS_1_3;
    struct content content = {APPLICATION_DATA, text, below(below(50) ? 80 : sizeof text + 1)};
    struct buffer input = {0};
    if (kind == MESSAGE) {
        struct handover handover = {{.ip_version = 4, .client_port = 1, .mss = 1448},
                                    {.version = version, .key_bytes = 32},
                                    text, text, (uint32_t)content.length, (uint32_t)below(60)};
        message_encode(&handover, &input);
    } else if (kind == RECORD) {
        input = sealed(version, content);
    } else {
        size_t start = kind == SEALED ? below(60) : 0;
        buffer_append(&input, text + start, 64);
    }
    size_t length;
    uint8_t *bytes = damage(&input, &length);
    if (kind == MESSAGE)
        try_message(bytes, length);
    else if (kind == RECORD)
        note(RECORD, opens(version, bytes, length, &content));
    else
        (kind == SEALED ? try_sealed : try_request)(bytes, length);
    free(bytes);
}

int main(int count, char **words) {
    assert(count == 2);
    srandom(1);
    for (long round = atol(words[1]); round > 0; round--)
        for (int kind = 0; kind < KINDS; kind++)
            try_one(kind);
    for (int kind = 0; kind < KINDS; kind++)
        printf("%lu %lu\n", accepted[kind], refused[kind]);
    return 0;
}
