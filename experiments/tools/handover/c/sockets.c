#define _GNU_SOURCE
#include "sockets.h"

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>

/* The kernel cuts this down to net.core.somaxconn. */
enum { BACKLOG = 65535 };

union address address_parse(const char *text, int port) {
    union address address;
    memset(&address, 0, sizeof address);
    if (inet_pton(AF_INET, text, &address.v4.sin_addr) == 1) {
        address.v4.sin_family = AF_INET;
        address.v4.sin_port = htons((uint16_t)port);
    } else if (inet_pton(AF_INET6, text, &address.v6.sin6_addr) == 1) {
        address.v6.sin6_family = AF_INET6;
        address.v6.sin6_port = htons((uint16_t)port);
    } else {
        errx(2, "'%s' is no IP address", text);
    }
    return address;
}

socklen_t address_size(const union address *address) {
    return address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
}

bool address_same_host(const union address *one, const union address *other) {
    if (one->any.sa_family != other->any.sa_family)
        return false;
    if (one->any.sa_family == AF_INET)
        return one->v4.sin_addr.s_addr == other->v4.sin_addr.s_addr;
    return IN6_ARE_ADDR_EQUAL(&one->v6.sin6_addr, &other->v6.sin6_addr);
}

bool set_option(int fd, int level, int name, int value) {
    return !setsockopt(fd, level, name, &value, sizeof value);
}

/* A packet that the card has forwarded has a time to live of at most 254. The kernel counts those
 * that it drops for this reason as TCPMinTTLDrop. */
bool set_deaf(int fd, int family, bool deaf) {
    int least = deaf ? 255 : 0;
    return family == AF_INET ? set_option(fd, IPPROTO_IP, IP_MINTTL, least)
                             : set_option(fd, IPPROTO_IPV6, IPV6_MINHOPCOUNT, least);
}

static bool set_kind(int fd, int family, enum listener kind) {
    switch (kind) {
    case SHARED:
        return set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
    case TRANSPARENT:
        return family == AF_INET ? set_option(fd, IPPROTO_IP, IP_TRANSPARENT, 1)
                                 : set_option(fd, IPPROTO_IPV6, IPV6_TRANSPARENT, 1);
    case DEAF:
        return set_deaf(fd, family, true);
    default:
        return true;
    }
}

int listen_on(const union address *address, enum listener kind) {
    int family = address->any.sa_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    /* Accepted sockets inherit TCP_NODELAY. */
    if (fd < 0 || !set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1) ||
        !set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1) || !set_kind(fd, family, kind) ||
        bind(fd, &address->any, address_size(address)) || listen(fd, BACKLOG))
        err(1, "cannot listen on port %d",
            ntohs(family == AF_INET ? address->v4.sin_port : address->v6.sin6_port));
    return fd;
}

int accept_from(int listener, union address *peer) {
    socklen_t size = sizeof *peer;
    int fd = accept4(listener, peer ? &peer->any : NULL, peer ? &size : NULL, SOCK_NONBLOCK);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        err(1, "cannot accept a connection");
    return fd;
}
