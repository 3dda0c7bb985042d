/* Kernel TLS, for what the host sends. Requests are small, and are decrypted by record.c. */
#ifndef KTLS_H
#define KTLS_H

#include <stdbool.h>

#include "record.h"

/* Finds out whether the kernel has TLS now. We never make it load the module. */
void ktls_detect(void);
/* Has the kernel encrypt all that is sent from now on. Returns false if it cannot. */
bool ktls_start(int fd, const struct traffic_keys *keys);
/* Sends a record that is no application data, and returns what sendmsg does. */
ssize_t ktls_send(int fd, const struct content *content);

#endif
