#define _GNU_SOURCE
#include "channel.h"

#include <errno.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "support.h"
#include "wire.h"

#ifndef UDP_SEGMENT
#define UDP_SEGMENT 103 /* Linux 4.18 has it, but C libraries of that time do not. */
#endif

enum { BUFFER_BYTES = 8 << 20, MAX_DATAGRAM = 65000 };

static int fd, segment_bytes, failure;
static size_t size;

static void set_segments(int bytes) {
    segment_bytes = setsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &bytes, sizeof bytes) ? 0 : bytes;
}

void channel_open(size_t message_size, int segment) {
    int on = 1;
    size = message_size;
    fd = open_socket(CALL, BUFFER_BYTES);
    if (setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &on, sizeof on))
        die("this kernel does not time packets: %s", strerror(errno));
    /* A sender that is cheaper than the responder's loop can saturate a host as fast as its own. */
    set_segments(segment ? (int)size : 0);
}

static int nothing_done(void) {
    if (errno != EAGAIN && errno != ENOBUFS && errno != EINTR)
        failure = errno;
    return 0;
}

int channel_send(uint8_t *messages, int count) {
    if (segment_bytes) {
        int fitting = count * size > MAX_DATAGRAM ? (int)(MAX_DATAGRAM / size) : count;
        if (send(fd, messages, fitting * size, MSG_DONTWAIT) >= 0)
            return fitting;
        if (errno != EINVAL && errno != EIO)
            return nothing_done();
        set_segments(0); /* This route or driver cannot. */
    }
    struct iovec contents[BATCH];
    struct mmsghdr headers[BATCH];
    for (int i = 0; i < count; i++) {
        contents[i] = (struct iovec){messages + i * size, size};
        headers[i].msg_hdr = (struct msghdr){.msg_iov = &contents[i], .msg_iovlen = 1};
    }
    int sent = sendmmsg(fd, headers, count, MSG_DONTWAIT);
    return sent < 0 ? nothing_done() : sent;
}

int channel_receive(struct arrival *arrivals) {
    /* With a byte to spare, a reply that is too long shows as such. */
    static uint8_t messages[BATCH][MAX_MESSAGE + 1];
    static _Alignas(struct cmsghdr) char controls[BATCH][CMSG_SPACE(sizeof(struct timespec))];
    struct iovec spaces[BATCH];
    struct mmsghdr headers[BATCH];
    for (int i = 0; i < BATCH; i++) {
        spaces[i] = (struct iovec){messages[i], sizeof messages[i]};
        headers[i].msg_hdr = (struct msghdr){.msg_iov = &spaces[i],
                                             .msg_iovlen = 1,
                                             .msg_control = controls[i],
                                             .msg_controllen = sizeof controls[i]};
    }
    int count = recvmmsg(fd, headers, BATCH, MSG_DONTWAIT, NULL);
    if (count < 0)
        return nothing_done();

    /* The kernel's stamps are on the wall clock. Its lead is read again if that was interrupted. */
    int64_t before, wall, after;
    int tries = 0;
    do {
        before = now();
        wall = read_clock(CLOCK_REALTIME);
        after = now();
    } while (after - before > 1000 && ++tries < 3);
    int64_t lead = wall - (before + after) / 2;

    for (int i = 0; i < count; i++) {
        struct cmsghdr *control = CMSG_FIRSTHDR(&headers[i].msg_hdr);
        if (!control || control->cmsg_type != SCM_TIMESTAMPNS)
            die("this kernel does not time packets");
        struct timespec stamp;
        memcpy(&stamp, CMSG_DATA(control), sizeof stamp);
        arrivals[i] = (struct arrival){messages[i], headers[i].msg_len, nanoseconds(stamp) - lead};
    }
    return count;
}

void channel_wait(int64_t deadline) {
    int64_t left = deadline - now();
    struct pollfd readable = {.fd = fd, .events = POLLIN};
    if (left > 0)
        ppoll(&readable, 1, &(struct timespec){left / SECOND, left % SECOND}, NULL);
}

int channel_error(void) { return failure; }

uint32_t channel_drops(void) {
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    socklen_t length = sizeof memory;
    if (getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &length))
        die("this kernel does not count a socket's drops: %s", strerror(errno));
    return memory[SK_MEMINFO_DROPS];
}

int channel_segments(void) { return segment_bytes != 0; }
