/* Answers each UDP message with the result of the primitive that it asks for, on one thread.
 *
 * It prints a line of JSON once it listens, and another when SIGTERM or SIGINT ends it.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <openssl/crypto.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "instructions.h"
#include "primitives.h"
#include "support.h"
#include "wire.h"

#define USAGE "responder address=IP port=PORT key=FILE [watch=ALGORITHM]"

/* Linux's usual limit. Asking for no more gives hosts the same queue, however they are tuned. */
enum { BUFFER_BYTES = 212992 };

static volatile sig_atomic_t stopping;
static uint8_t messages[BATCH][MAX_MESSAGE];
static struct sockaddr_storage senders[BATCH];
static struct iovec spaces[BATCH], contents[BATCH];
static struct mmsghdr requests[BATCH], replies[BATCH];

static struct {
    int64_t answered, malformed, unsent;
    /* From the first message to the last, and how much of that the queue was empty. */
    int64_t first, last, idle;
} tally;

static void stop(int number) { stopping = number; }

static int receive(int fd) {
    for (int i = 0; i < BATCH; i++) {
        spaces[i] = (struct iovec){messages[i], MAX_MESSAGE};
        requests[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                              .msg_namelen = sizeof senders[i],
                                              .msg_iov = &spaces[i],
                                              .msg_iovlen = 1};
    }
    int count = recvmmsg(fd, requests, BATCH, MSG_DONTWAIT, NULL);
    int64_t began = now(), ended = began;
    while (count <= 0) {
        if (stopping)
            return 0;
        if (errno != EAGAIN && errno != EINTR)
            die("cannot receive: %s", strerror(errno));
        if ((count = recvmmsg(fd, requests, BATCH, MSG_WAITFORONE, NULL)) > 0)
            ended = now();
    }
    if (tally.first)
        tally.idle += ended - began;
    else
        tally.first = ended;
    tally.last = ended;
    return count;
}

/* A reply is never answered, so two responders cannot keep each other busy. */
static int well_formed(const struct mmsghdr *request, const uint8_t *message) {
    return request->msg_len >= AT_BODY && !(request->msg_hdr.msg_flags & MSG_TRUNC) &&
           message[AT_VERSION] == VERSION && message[AT_STATUS] == REQUEST;
}

static void process(uint8_t *message, size_t size) {
    if (!(message[AT_TYPE] & TIMED)) {
        primitives_apply(message, size);
        return;
    }
    int64_t began = now();
    primitives_apply(message, size);
    int64_t took = now() - began;
    /* Zero would say that it was not timed. */
    put_u32(message + AT_COMPUTE, took < 1 ? 1 : took > UINT32_MAX ? UINT32_MAX : (uint32_t)took);
}

static void answer(int fd, int received) {
    int count = 0;
    for (int i = 0; i < received; i++) {
        if (!well_formed(&requests[i], messages[i])) {
            tally.malformed++;
            continue;
        }
        process(messages[i], requests[i].msg_len);
        contents[count] = (struct iovec){messages[i], requests[i].msg_len};
        replies[count].msg_hdr = requests[i].msg_hdr;
        replies[count].msg_hdr.msg_iov = &contents[count];
        count++;
    }
    for (int done = 0; done < count;) {
        /* Waiting for a full link would pass for work. */
        int sent = sendmmsg(fd, replies + done, count - done, MSG_DONTWAIT);
        if (sent > 0)
            tally.answered += sent;
        else
            tally.unsent++;
        done += sent > 0 ? sent : 1;
    }
}

int main(int count, char **words) {
    take_arguments(count, words, USAGE);
    uint8_t key[KEY_BYTES], watched = algorithm_named(text_argument("watch", "none"));
    read_key(key);
    primitives_prepare(key);
    struct sightings seen = watched ? watch_instructions(watched) : (struct sightings){0, 0, 0};

    struct sigaction action = {.sa_handler = stop};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    int fd = open_socket(LISTEN, BUFFER_BYTES);
    /* For a signal that comes just before a wait. */
    struct timeval patience = {.tv_usec = 200000};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    printf("{\"listening\": true, \"library\": \"%s\", \"samples\": %d, \"aes\": %d, "
           "\"multiply\": %d}\n",
           OpenSSL_version(OPENSSL_VERSION), seen.samples, seen.aes, seen.multiply);
    fflush(stdout);

    while (!stopping)
        answer(fd, receive(fd));
    printf("{\"answered\": %" PRId64 ", \"malformed\": %" PRId64 ", \"unsent\": %" PRId64
           ", \"span_s\": %.9f, \"idle_s\": %.9f}\n",
           tally.answered, tally.malformed, tally.unsent, (tally.last - tally.first) / 1e9,
           tally.idle / 1e9);
    return 0;
}
