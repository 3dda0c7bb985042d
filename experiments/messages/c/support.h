/* What both programs need from the system: arguments, the key, a clock and a socket. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <stdint.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

/* How many messages one socket call carries at most. */
enum { BATCH = 32 };

_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Arguments are name=value, with the names that `usage` shows. Handles --version. */
void take_arguments(int count, char **words, const char *usage);
/* Without the argument, gives `otherwise`, or ends the program if that is NULL. */
const char *text_argument(const char *name, const char *otherwise);
double number_argument(const char *name, const char *otherwise, double least, double most);

/* From the file that the argument `key` names. */
void read_key(uint8_t *key);

/* A UDP socket, bound or connected to the arguments `address` and `port`, that never fragments. */
enum attachment { LISTEN, CALL };
int open_socket(enum attachment how, int buffer_bytes);

static inline int64_t nanoseconds(struct timespec time) {
    return time.tv_sec * SECOND + time.tv_nsec;
}

static inline int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return nanoseconds(time);
}

static inline int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

#endif
