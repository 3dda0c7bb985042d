#include "histogram.h"

#include <inttypes.h>
#include <stdio.h>

void histogram_add(struct histogram *histogram, int64_t time) {
    uint64_t value = time > 0 ? (uint64_t)time : 0;
    int shift = 63 - __builtin_clzll(value | 1 << STEP_BITS) - STEP_BITS;
    histogram->buckets[(shift << STEP_BITS) + (value >> shift)]++;
    histogram->count++;
    histogram->sum += (double)value;
}

static double middle(int bucket) {
    int shift = bucket >> STEP_BITS ? (bucket >> STEP_BITS) - 1 : 0;
    double width = (double)(UINT64_C(1) << shift);
    return (bucket - (shift << STEP_BITS)) * width + (width - 1) / 2;
}

static double percentile(const struct histogram *histogram, int percent) {
    int bucket = 0;
    for (int64_t below = 0;
         (below += histogram->buckets[bucket]) * 100 < histogram->count * percent;)
        bucket++;
    return middle(bucket);
}

void histogram_print(const struct histogram *histogram, const char *name) {
    double mean = histogram->count ? histogram->sum / histogram->count : 0;
    printf("\"%s\": {\"count\": %" PRId64 ", \"mean\": %.6g, \"p50\": %.6g, \"p99\": %.6g}, ", name,
           histogram->count, mean / 1e9, percentile(histogram, 50) / 1e9,
           percentile(histogram, 99) / 1e9);
}
