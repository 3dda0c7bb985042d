#include "counters.h"

#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

static const char *const NAMES[COUNTERS] = {
    [HANDSHAKES] = "handshakes", [REFUSED] = "refused",           [ABANDONED] = "abandoned",
    [WITH_KEYS] = "with_keys",   [WITHOUT_KEYS] = "without_keys", [LOST] = "lost",
    [BAD_INPUT] = "bad_input",   [KERNEL_TLS] = "kernel_tls",     [STRANGERS] = "strangers",
};
static atomic_ulong counts[COUNTERS];
static double cpu_at_start_s;

static double cpu_s(void) {
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void count(enum counter counter) {
    atomic_fetch_add_explicit(&counts[counter], 1, memory_order_relaxed);
}

void counters_start(void) {
    cpu_at_start_s = cpu_s();
    puts("ready");
    fflush(stdout);
}

void counters_print(const char *more) {
    printf("{\"cpu_s\": %.6f", cpu_s() - cpu_at_start_s);
    for (int i = 0; i < COUNTERS; i++)
        printf(", \"%s\": %lu", NAMES[i], atomic_load(&counts[i]));
    printf("%s%s}\n", *more ? ", " : "", more);
    fflush(stdout);
}
