/* What a program counts. It prints the counts when it ends, as the trial's evidence. */
#ifndef COUNTERS_H
#define COUNTERS_H

enum counter {
    /* Full handshakes that this program has completed. */
    HANDSHAKES,
    /* Handshakes that OpenSSL refused, and first bytes that were no TLS. */
    REFUSED,
    /* Connections that the client closed, or left silent, before they had served their purpose. */
    ABANDONED,
    /* Connections that the card sent and the host got: after the handshake, and before it. */
    WITH_KEYS,
    WITHOUT_KEYS,
    /* Live connections that could not be frozen on the card, or restored on the host. */
    LOST,
    /* Connections that were closed for a record or a request that could not be accepted. */
    BAD_INPUT,
    /* Connections whose records the kernel encrypted. */
    KERNEL_TLS,
    /* Callers of the channel that had another address than the card's, or not the secret. */
    STRANGERS,
    COUNTERS
};

void count(enum counter counter);
/* Prints `ready`, and starts the clock of the CPU time. */
void counters_start(void);
/* Prints the counts and the CPU time as one line of JSON. `more` is further members, or "". */
void counters_print(const char *more);

#endif
