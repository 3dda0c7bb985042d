/* The generator's socket: sends in batches, and tells when each reply reached this machine. */
#ifndef CHANNEL_H
#define CHANNEL_H

#include <stddef.h>
#include <stdint.h>

struct arrival {
    const uint8_t *message;
    size_t length;
    /* The kernel's time, on the clock of `now`, so a busy generator adds nothing to it. */
    int64_t time;
};

void channel_open(size_t message_size, int segment);

/* Sends up to `count` messages that lie side by side, and gives how many left. Never waits. */
int channel_send(uint8_t *messages, int count);

/* Gives up to BATCH replies, which last until the next call. Never waits. */
int channel_receive(struct arrival *arrivals);

/* Waits for a reply, at most until `deadline`. */
void channel_wait(int64_t deadline);

/* The errno that made the socket useless, or 0. */
int channel_error(void);

/* How many replies this machine dropped because the generator read too slowly. */
uint32_t channel_drops(void);

/* Whether the kernel or the card is cutting each batch into datagrams (UDP GSO). */
int channel_segments(void);

#endif
