/* Sends messages to a responder, checks every reply, and prints what happened as JSON.
 *
 * With a rate, message n is due n / rate after the start, whatever the responder does. Without
 * one, a message is due as soon as fewer than `window` are under way.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include "channel.h"
#include "histogram.h"
#include "pool.h"
#include "primitives.h"
#include "support.h"
#include "wire.h"

#define USAGE                                                                                      \
    "generator address=IP port=PORT key=FILE algorithm=NAME primitive=NAME size=BYTES seconds=S "  \
    "[rate=PER_SECOND] [window=MESSAGES] [warmup=S] [timed=0|1] [segment=0|1]"

/* So long a silence means that the messages under way are lost. */
#define SILENCE (SECOND / 5)
/* How long the greeting, and the wait for the last replies, may take. */
#define PATIENCE (2 * SECOND)
/* A sleep can end this late, so the last stretch before a message is due is spent awake. */
#define WAKING (SECOND / 5000)
/* With a full window: being woken by each reply would cost more than the replies do. */
#define NAP (SECOND / 50000)

enum {
    /* A reply that comes this many messages late counts as lost. */
    REMEMBERED = 1 << 18,
    /* Sent one by one before the load: they find the route, and include the forgeries. */
    GREETINGS = 16,
    /* A burst of this many fits the responder's queue. */
    SAFE_BURST = 128,
};

/* By id: when an unanswered message was due, or 0. */
static int64_t due_times[REMEMBERED];
/* How many messages have left, and the first that is neither answered nor overtaken. */
static int64_t next, oldest;
/* The measured time, and the last sign of life. */
static int64_t start = INT64_MAX, end = INT64_MAX, heard;

/* Over the whole run. */
static int64_t verdicts[VERDICTS], duplicates, fastest = INT64_MAX;
/* Right replies that came in the measured time, and messages that left in a long burst. */
static int64_t served, bunched;
/* Of the messages that were due in the measured time. */
static struct histogram latency, compute, send_delay;

static int64_t least(int64_t one, int64_t other) { return one < other ? one : other; }

static int measured(int64_t time) { return time >= start && time < end; }

static int hopeless(void) { return channel_error() || verdicts[DECLINED]; }

static void sleep_for(int64_t time) {
    nanosleep(&(struct timespec){time / SECOND, time % SECOND}, NULL);
}

static void account(const struct arrival *reply) {
    uint32_t age = reply->length < AT_BODY ? 0 : (uint32_t)next - get_u32(reply->message + AT_ID);
    enum verdict verdict = age && age <= next ? pool_judge(reply->message, reply->length) : WRONG;
    verdicts[verdict]++;
    if (!age || age > least(next, REMEMBERED))
        return;
    int64_t id = next - age, due = due_times[id % REMEMBERED];
    if (!due) {
        duplicates++;
        return;
    }
    due_times[id % REMEMBERED] = 0;
    if (id >= oldest)
        oldest = id + 1;
    if (verdict != RIGHT && verdict != RIGHTLY_REJECTED)
        return;
    fastest = least(fastest, reply->time - due);
    served += measured(reply->time);
    if (measured(due)) {
        histogram_add(&latency, reply->time - due);
        if (get_u32(reply->message + AT_COMPUTE))
            histogram_add(&compute, get_u32(reply->message + AT_COMPUTE));
    }
}

static int receive(void) {
    struct arrival replies[BATCH];
    int count = channel_receive(replies);
    for (int i = 0; i < count; i++)
        account(&replies[i]);
    if (count)
        heard = now();
    return count;
}

/* Sends up to `wanted` messages. Without a `gap`, they are due as they leave. */
static int transmit(int64_t wanted, int64_t first_due, double gap) {
    int count = (int)least(least(wanted, BATCH), POOL - next % POOL);
    if (count <= 0)
        return 0;
    for (int i = 1; i < count; i++)
        pool_request((uint32_t)(next + i));
    uint8_t *first = pool_request((uint32_t)next);
    int64_t leaving = now();
    count = channel_send(first, count);
    for (int i = 0; i < count; i++) {
        int64_t due = gap ? first_due + (int64_t)(i * gap) : leaving;
        due_times[next++ % REMEMBERED] = due;
        if (measured(due)) {
            histogram_add(&send_delay, leaving - due);
            bunched += leaving - due > SAFE_BURST * gap;
        }
    }
    return count;
}

static void keep_window(int64_t window, int64_t last_id, int64_t deadline) {
    heard = now();
    for (int64_t time; oldest < last_id && !hopeless() && (time = now()) < deadline;) {
        int sent = transmit(least(oldest + window, last_id) - next, 0, 0);
        if (receive() || sent)
            continue;
        if (time - heard > SILENCE) {
            oldest = next;
            heard = time;
        } else if (window == 1) {
            channel_wait(least(heard + SILENCE, deadline));
        } else {
            sleep_for(NAP);
        }
    }
}

static void keep_rate(double rate, int64_t began) {
    double gap = SECOND / rate;
    int64_t first_id = next;
    while (!hopeless()) {
        int64_t time = now(), due = began + (int64_t)((next - first_id) * gap);
        /* Whoever is this far behind has failed, and says so by the count of messages sent. */
        if (due >= end || time > end + SILENCE)
            return;
        if (time >= due)
            transmit((int64_t)((least(time, end - 1) - due) / gap) + 1, due, gap);
        /* Sending first would let a late generator's own queue overflow. */
        while (receive() == BATCH && now() < end) {
        }
        int64_t spare = due - now() - WAKING;
        if (spare > 0)
            sleep_for(spare);
    }
}

static void await_last_replies(void) {
    int64_t deadline = (heard = now()) + PATIENCE;
    while (!hopeless() && latency.count < send_delay.count && now() < deadline) {
        if (receive())
            continue;
        if (now() > heard + SILENCE)
            return;
        channel_wait(heard + SILENCE);
    }
}

static void report(void) {
    static const char *const names[VERDICTS] = {
        [RIGHT] = "right",
        [RIGHTLY_REJECTED] = "rightly_rejected",
        [DECLINED] = "declined",
        [UNPROCESSED] = "unprocessed",
        [FORGERY_ACCEPTED] = "forgery_accepted",
        [WRONG] = "wrong",
    };
    printf("{");
    histogram_print(&latency, "latency");
    histogram_print(&compute, "compute");
    histogram_print(&send_delay, "send_delay");
    for (int verdict = 0; verdict < VERDICTS; verdict++)
        printf("\"%s\": %" PRId64 ", ", names[verdict], verdicts[verdict]);
    printf("\"duplicates\": %" PRId64 ", \"served\": %" PRId64 ", \"bunched\": %" PRId64
           ", \"drops\": %" PRIu32 ", \"fastest_s\": %.6g, \"segmented\": %d, \"too_long\": %d, "
           "\"error\": \"%s\"}\n",
           duplicates, served, bunched, channel_drops(), fastest == INT64_MAX ? 0 : fastest / 1e9,
           channel_segments(), channel_error() == EMSGSIZE,
           channel_error() ? strerror(channel_error()) : "");
}

int main(int count, char **words) {
    take_arguments(count, words, USAGE);
    uint8_t algorithm = algorithm_named(text_argument("algorithm", NULL));
    uint8_t type = primitive_named(text_argument("primitive", NULL)), key[KEY_BYTES];
    size_t size = (size_t)number_argument("size", NULL, AT_BODY + 1, MAX_MESSAGE);
    int64_t length = (int64_t)(number_argument("seconds", NULL, 0.001, 86400) * SECOND);
    int64_t warmup = (int64_t)(number_argument("warmup", "0", 0, 3600) * SECOND);
    int64_t window = (int64_t)number_argument("window", "1", 1, REMEMBERED / 4);
    int64_t rate = (int64_t)number_argument("rate", "0", 0, 1e8);
    read_key(key);
    primitives_prepare(key);
    pool_fill(algorithm, number_argument("timed", "0", 0, 1) ? type | TIMED : type, size);
    channel_open(size, number_argument("segment", "1", 0, 1) != 0);
    prctl(PR_SET_TIMERSLACK, 1);
    /* Its pages are mapped now, and not while messages are being timed. */
    memset(due_times, 0, sizeof due_times);

    keep_window(1, GREETINGS, now() + PATIENCE);
    if (verdicts[RIGHT] + verdicts[RIGHTLY_REJECTED]) {
        int64_t began = now();
        start = began + warmup;
        end = start + length;
        if (rate)
            keep_rate((double)rate, began);
        else
            keep_window(window, INT64_MAX, end);
        await_last_replies();
    }
    report();
    return 0;
}
