#define _GNU_SOURCE
#include "repair.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    /* TCP_REPAIR_OFF_NO_WP, which the headers before Linux 4.18 lack. */
    REPAIR_OFF_WITHOUT_PROBE = -1,
    /* A silent socket stops receiving once its window is used up, so few tries are needed. */
    MAX_TRIES = 1000,
    /* The kernel gives whole segments, which may begin with bytes that are acknowledged. */
    SEGMENT_BYTES = 65536,
    /* The most that TCP_MAXSEG takes. */
    MAX_USER_MSS = 32767,
};

static bool get(int fd, int name, void *value, socklen_t size) {
    return !getsockopt(fd, IPPROTO_TCP, name, value, &size);
}

static bool set(int fd, int name, const void *value, size_t size) {
    return !setsockopt(fd, IPPROTO_TCP, name, value, (socklen_t)size);
}

static bool select_queue(int fd, int queue) {
    return set_option(fd, IPPROTO_TCP, TCP_REPAIR_QUEUE, queue);
}

static bool fail(int error) {
    errno = error;
    return false;
}

/* Appends the bytes of the selected queue, of which there may be up to `most`. */
static bool peek(int fd, size_t most, struct buffer *into) {
    if (into->length + most > MAX_QUEUE_BYTES)
        return fail(EMSGSIZE);
    ssize_t got = recv(fd, buffer_room(into, most), most, MSG_PEEK);
    if (got < 0)
        return false;
    into->length += (size_t)got;
    return true;
}

static bool read_client(int fd, struct tcp_state *tcp) {
    union address client;
    socklen_t size = sizeof client;
    if (getpeername(fd, &client.any, &size))
        return false;
    if (client.any.sa_family == AF_INET) {
        tcp->ip_version = 4;
        tcp->client_port = ntohs(client.v4.sin_port);
        memcpy(tcp->client_address, &client.v4.sin_addr, sizeof client.v4.sin_addr);
    } else {
        tcp->ip_version = 6;
        tcp->client_port = ntohs(client.v6.sin6_port);
        memcpy(tcp->client_address, &client.v6.sin6_addr, sizeof client.v6.sin6_addr);
    }
    return true;
}

static bool read_options_and_windows(int fd, struct tcp_state *tcp) {
    struct tcp_info info;
    struct tcp_repair_window window;
    if (!get(fd, TCP_INFO, &info, sizeof info) ||
        !get(fd, TCP_REPAIR_WINDOW, &window, sizeof window) ||
        !get(fd, TCP_MAXSEG, &tcp->mss, sizeof tcp->mss) ||
        !get(fd, TCP_TIMESTAMP, &tcp->timestamp, sizeof tcp->timestamp))
        return false;
    if (info.tcpi_state != TCP_ESTABLISHED && info.tcpi_state != TCP_CLOSE_WAIT)
        return fail(ENOTCONN);
    tcp->client_closed = info.tcpi_state == TCP_CLOSE_WAIT;
    tcp->options = info.tcpi_options;
    tcp->send_scale = info.tcpi_snd_wscale;
    tcp->receive_scale = info.tcpi_rcv_wscale;
    tcp->snd_wl1 = window.snd_wl1;
    tcp->snd_wnd = window.snd_wnd;
    tcp->max_window = window.max_window;
    tcp->rcv_wnd = window.rcv_wnd;
    tcp->rcv_wup = window.rcv_wup;
    return true;
}

/* Segments go on arriving, so this reads again until none has come in between. */
static bool read_receiving_side(int fd, struct tcp_state *tcp, struct buffer *received) {
    size_t had = received->length;
    if (!select_queue(fd, TCP_RECV_QUEUE))
        return false;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        uint32_t before;
        int unread;
        received->length = had;
        if (!get(fd, TCP_QUEUE_SEQ, &before, sizeof before) || ioctl(fd, SIOCINQ, &unread) ||
            (unread && !peek(fd, (size_t)unread, received)) || !read_options_and_windows(fd, tcp) ||
            !get(fd, TCP_QUEUE_SEQ, &tcp->receive_sequence, sizeof tcp->receive_sequence))
            return false;
        if (before == tcp->receive_sequence)
            return received->length == had + (size_t)unread || fail(EIO);
    }
    return fail(EBUSY);
}

static bool read_sending_side(int fd, struct tcp_state *tcp, struct buffer *unacknowledged) {
    uint32_t end;
    int queued;
    if (!select_queue(fd, TCP_SEND_QUEUE) || !get(fd, TCP_QUEUE_SEQ, &end, sizeof end) ||
        ioctl(fd, SIOCOUTQ, &queued) ||
        (queued && !peek(fd, (size_t)queued + SEGMENT_BYTES, unacknowledged)))
        return false;
    tcp->send_sequence = end - (uint32_t)unacknowledged->length;
    return true;
}

bool repair_freeze(int fd, int mute_mark, struct tcp_state *tcp, struct buffer *received,
                   struct buffer *unacknowledged) {
    /* A delayed acknowledgement goes out first. Otherwise the client would send its request again
     * if the host were slow to answer. */
    return read_client(fd, tcp) && set_option(fd, IPPROTO_TCP, TCP_QUICKACK, 1) &&
           set_option(fd, SOL_SOCKET, SO_MARK, mute_mark) &&
           set_option(fd, IPPROTO_TCP, TCP_REPAIR, 1) && read_receiving_side(fd, tcp, received) &&
           read_sending_side(fd, tcp, unacknowledged);
}

static union address client_of(const struct tcp_state *tcp) {
    union address client;
    memset(&client, 0, sizeof client);
    if (tcp->ip_version == 4) {
        client.v4.sin_family = AF_INET;
        client.v4.sin_port = htons((uint16_t)tcp->client_port);
        memcpy(&client.v4.sin_addr, tcp->client_address, sizeof client.v4.sin_addr);
    } else {
        client.v6.sin6_family = AF_INET6;
        client.v6.sin6_port = htons((uint16_t)tcp->client_port);
        memcpy(&client.v6.sin6_addr, tcp->client_address, sizeof client.v6.sin6_addr);
    }
    return client;
}

/* In repair mode, connect() sends nothing, and the connection is established at once. */
static bool connect_silently(int fd, const union address *server, const struct tcp_state *tcp) {
    union address client = client_of(tcp);
    /* connect() fixes the size of segments, which would otherwise be 536 bytes. */
    int mss = tcp->mss < MAX_USER_MSS ? (int)tcp->mss : MAX_USER_MSS;
    return select_queue(fd, TCP_SEND_QUEUE) &&
           set(fd, TCP_QUEUE_SEQ, &tcp->send_sequence, sizeof tcp->send_sequence) &&
           select_queue(fd, TCP_RECV_QUEUE) &&
           set(fd, TCP_QUEUE_SEQ, &tcp->receive_sequence, sizeof tcp->receive_sequence) &&
           set_option(fd, IPPROTO_TCP, TCP_MAXSEG, mss) &&
           !bind(fd, &server->any, address_size(server)) &&
           !connect(fd, &client.any, address_size(&client));
}

static bool write_options_and_windows(int fd, const struct tcp_state *tcp) {
    struct tcp_repair_opt agreed[4] = {{TCPOPT_MAXSEG, tcp->mss}};
    size_t count = 1;
    if (tcp->options & TCPI_OPT_SACK)
        agreed[count++] = (struct tcp_repair_opt){TCPOPT_SACK_PERMITTED, 0};
    if (tcp->options & TCPI_OPT_TIMESTAMPS)
        agreed[count++] = (struct tcp_repair_opt){TCPOPT_TIMESTAMP, 0};
    /* Also where the client does not scale, since connect() has chosen a scale of its own. */
    agreed[count++] =
        (struct tcp_repair_opt){TCPOPT_WINDOW, tcp->send_scale | tcp->receive_scale << 16};
    /* The clock must not run backwards. From Linux 6.7, an odd value would ask for microseconds. */
    uint32_t timestamp = (tcp->timestamp + 2) & ~UINT32_C(1);
    struct tcp_repair_window window = {tcp->snd_wl1, tcp->snd_wnd, tcp->max_window, tcp->rcv_wnd,
                                       tcp->rcv_wup};
    return set(fd, TCP_REPAIR_OPTIONS, agreed, count * sizeof *agreed) &&
           set(fd, TCP_TIMESTAMP, &timestamp, sizeof timestamp) &&
           set(fd, TCP_REPAIR_WINDOW, &window, sizeof window);
}

/* The kernel takes these bytes as sent, and sends them again unless the client acknowledges them. */
static bool write_unacknowledged(int fd, const struct handover *handover) {
    size_t length = handover->unacknowledged_bytes;
    if (!length)
        return true;
    if (!select_queue(fd, TCP_SEND_QUEUE))
        return false;
    ssize_t sent = send(fd, handover->unacknowledged, length, 0);
    return sent >= 0 && ((size_t)sent == length || fail(EMSGSIZE));
}

int repair_restore(const union address *server, const struct handover *handover) {
    int family = server->any.sa_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    /* It is deaf until it is whole. The client repeats a segment that arrives before that. */
    if (set_deaf(fd, family, true) && set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) &&
        set_option(fd, IPPROTO_TCP, TCP_REPAIR, 1) && connect_silently(fd, server, &handover->tcp) &&
        write_options_and_windows(fd, &handover->tcp) && write_unacknowledged(fd, handover) &&
        (set_option(fd, IPPROTO_TCP, TCP_REPAIR, REPAIR_OFF_WITHOUT_PROBE) ||
         set_option(fd, IPPROTO_TCP, TCP_REPAIR, 0)) &&
        /* Leaving repair mode has cleared this, without which no later server could bind the port
         * while the connection is in TIME_WAIT. */
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) && set_deaf(fd, family, false))
        return fd;
    int error = errno;
    close(fd);
    errno = error;
    return -1;
}
