#include "message.h"

#include <arpa/inet.h>
#include <stdbool.h>
#include <string.h>

#define AT(field) offsetof(struct handover, field)

/* The fields of type uint32_t, in their order on the wire. */
static const size_t NUMBERS[] = {
    AT(tcp.ip_version),    AT(tcp.client_port), AT(tcp.send_sequence), AT(tcp.receive_sequence),
    AT(tcp.options),       AT(tcp.mss),         AT(tcp.send_scale),    AT(tcp.receive_scale),
    AT(tcp.timestamp),     AT(tcp.snd_wl1),     AT(tcp.snd_wnd),       AT(tcp.max_window),
    AT(tcp.rcv_wnd),       AT(tcp.rcv_wup),     AT(tcp.client_closed), AT(keys.version),
    AT(keys.key_bytes),    AT(received_bytes),  AT(unacknowledged_bytes),
};

enum {
    NUMBER_COUNT = sizeof NUMBERS / sizeof *NUMBERS,
    /* All that follows the length, but for the two queues. */
    FIXED_BYTES = 4 + 4 * NUMBER_COUNT + 16 + 2 * (MAX_KEY_BYTES + IV_BYTES),
    /* RFC 7323, section 2.3. */
    MAX_WINDOW_SCALE = 14,
};

static void put_number(struct buffer *output, uint32_t number) {
    uint32_t big_endian = htonl(number);
    buffer_append(output, &big_endian, sizeof big_endian);
}

static void put_key(struct buffer *output, const struct traffic_key *key) {
    buffer_append(output, key->key, sizeof key->key);
    buffer_append(output, key->iv, sizeof key->iv);
}

void message_encode(const struct handover *handover, struct buffer *output) {
    put_number(output, FIXED_BYTES + handover->received_bytes + handover->unacknowledged_bytes);
    put_number(output, MESSAGE_FORMAT);
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        put_number(output, *(const uint32_t *)((const char *)handover + NUMBERS[i]));
    buffer_append(output, handover->tcp.client_address, sizeof handover->tcp.client_address);
    put_key(output, &handover->keys.client);
    put_key(output, &handover->keys.server);
    buffer_append(output, handover->received, handover->received_bytes);
    buffer_append(output, handover->unacknowledged, handover->unacknowledged_bytes);
}

/* The three `take` functions move `*at` on. message_decode has checked that the bytes are there. */
static void take(const uint8_t **at, void *into, size_t count) {
    memcpy(into, *at, count);
    *at += count;
}

static uint32_t take_number(const uint8_t **at) {
    uint32_t big_endian;
    take(at, &big_endian, sizeof big_endian);
    return ntohl(big_endian);
}

static void take_key(const uint8_t **at, struct traffic_key *key) {
    take(at, key->key, sizeof key->key);
    take(at, key->iv, sizeof key->iv);
}

static bool tcp_is_valid(const struct tcp_state *tcp) {
    return (tcp->ip_version == 4 || tcp->ip_version == 6) && tcp->client_port >= 1 &&
           tcp->client_port <= UINT16_MAX && tcp->mss >= 1 && tcp->mss <= UINT16_MAX &&
           tcp->send_scale <= MAX_WINDOW_SCALE && tcp->receive_scale <= MAX_WINDOW_SCALE &&
           tcp->client_closed <= 1;
}

static bool keys_are_valid(const struct traffic_keys *keys) {
    if (keys->version == 0)
        return keys->key_bytes == 0;
    return (keys->version == TLS_1_2 || keys->version == TLS_1_3) &&
           (keys->key_bytes == 16 || keys->key_bytes == 32);
}

ssize_t message_decode(const uint8_t *bytes, size_t length, struct handover *handover) {
    if (length < 4)
        return 0;
    const uint8_t *at = bytes;
    uint32_t rest = take_number(&at);
    if (rest < FIXED_BYTES || rest > FIXED_BYTES + 2 * MAX_QUEUE_BYTES)
        return -1;
    if (length - 4 < rest)
        return 0;

    if (take_number(&at) != MESSAGE_FORMAT)
        return -1;
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        *(uint32_t *)((char *)handover + NUMBERS[i]) = take_number(&at);
    take(&at, handover->tcp.client_address, sizeof handover->tcp.client_address);
    take_key(&at, &handover->keys.client);
    take_key(&at, &handover->keys.server);

    if (handover->received_bytes > MAX_QUEUE_BYTES ||
        handover->unacknowledged_bytes > MAX_QUEUE_BYTES ||
        handover->received_bytes + handover->unacknowledged_bytes != rest - FIXED_BYTES ||
        !tcp_is_valid(&handover->tcp) || !keys_are_valid(&handover->keys))
        return -1;
    handover->received = at;
    handover->unacknowledged = at + handover->received_bytes;
    return 4 + (ssize_t)rest;
}
