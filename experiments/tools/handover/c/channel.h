/* The channel on which the card sends connections to the host.
 *
 * It is TLS 1.3 with a pre-shared key and no certificate, so it is encrypted, and each end proves
 * that it has the run's secret. The host also accepts only the card's address.
 */
#ifndef CHANNEL_H
#define CHANNEL_H

#include <stdbool.h>

#include "message.h"

struct channel;

/* Reads the secret that the options name. Call it once, before the others. */
void channel_prepare(void);

/* The card's end. Both functions block, and end the program if the host is gone. */
struct channel *channel_connect(void);
void channel_send(struct channel *channel, const struct handover *handover);

/* The host's end. Returns NULL if nobody is calling, or if the caller is not the card. */
struct channel *channel_accept(int listener);
/* Calls `take` for each message that has arrived. Returns false once the card has gone. */
bool channel_receive(struct channel *channel, void (*take)(void *, const struct handover *),
                     void *argument);

int channel_fd(const struct channel *channel);
void channel_free(struct channel *channel);

#endif
