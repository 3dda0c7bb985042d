/* Times in nanoseconds, in fixed memory: an exact mean, and percentiles to within 0.4%. */
#ifndef HISTOGRAM_H
#define HISTOGRAM_H

#include <stdint.h>

/* Each doubling of the time has 2^STEP_BITS buckets. */
enum { STEP_BITS = 7, BUCKETS = 64 << STEP_BITS };

struct histogram {
    int64_t count, buckets[BUCKETS];
    double sum;
};

void histogram_add(struct histogram *histogram, int64_t time);

/* Prints `"name": {"count": ..., "mean": ..., "p50": ..., "p99": ...}, ` in seconds. */
void histogram_print(const struct histogram *histogram, const char *name);

#endif
