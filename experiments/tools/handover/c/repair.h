/* Moves a live TCP connection between two kernels with TCP_REPAIR, which needs CAP_NET_ADMIN. */
#ifndef REPAIR_H
#define REPAIR_H

#include <stdbool.h>

#include "buffer.h"
#include "message.h"
#include "sockets.h"

/* Silences a socket for good, and reads its state. The bytes that wait in it are appended to
 * `received` and `unacknowledged`. Closing it afterwards sends nothing.
 *
 * The firewall must drop what leaves with `mute_mark`. A byte that arrives after the state was read
 * is then never acknowledged, so the client sends it again, and that copy reaches the host.
 *
 * Returns false with errno set. ENOTCONN says that the client has reset the connection. */
bool repair_freeze(int fd, int mute_mark, struct tcp_state *tcp, struct buffer *received,
                   struct buffer *unacknowledged);

/* Returns a non-blocking socket at `server` that goes on with the connection, or -1 with errno set.
 * The received bytes are not put into it: the caller reads them first. */
int repair_restore(const union address *server, const struct handover *handover);

#endif
