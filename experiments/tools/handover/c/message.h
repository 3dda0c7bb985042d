/* The hand-over message: all that the host needs to go on with one connection.
 *
 * On the wire, each number has four bytes, the most significant first:
 *
 *     the length of the rest | MESSAGE_FORMAT | the numbers, in the order of NUMBERS in message.c |
 *     the client's address | the client's key and IV | the server's | `received` | `unacknowledged`
 */
#ifndef MESSAGE_H
#define MESSAGE_H

#include <stdint.h>
#include <sys/types.h>

#include "buffer.h"
#include "record.h"

enum { MESSAGE_FORMAT = 1, MAX_QUEUE_BYTES = 256 * 1024 };

/* A TCP connection, as TCP_REPAIR gives and takes it. */
struct tcp_state {
    /* 4 or 6. An IPv4 address fills the first four bytes. */
    uint32_t ip_version;
    uint8_t client_address[16];
    uint32_t client_port;
    /* The numbers of the first unacknowledged byte, and of the next byte from the client. */
    uint32_t send_sequence, receive_sequence;
    /* What the two ends agreed on. `options` has the TCPI_OPT_ flags. */
    uint32_t options, mss, send_scale, receive_scale, timestamp;
    /* The fields of struct tcp_repair_window. */
    uint32_t snd_wl1, snd_wnd, max_window, rcv_wnd, rcv_wup;
    /* 1 if the client's FIN has arrived. */
    uint32_t client_closed;
};

struct handover {
    struct tcp_state tcp;
    /* Their version is 0 if the host is to do the handshake. */
    struct traffic_keys keys;
    /* Bytes from the client that the card has not used, and bytes to it that may have been lost. */
    const uint8_t *received, *unacknowledged;
    uint32_t received_bytes, unacknowledged_bytes;
};

void message_encode(const struct handover *handover, struct buffer *output);
/* Returns the length of the first message, 0 if more bytes are needed, or -1 if it is malformed.
 * The two queues of `handover` point into `bytes`. */
ssize_t message_decode(const uint8_t *bytes, size_t length, struct handover *handover);

#endif
