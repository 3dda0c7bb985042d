/* Addresses of either IP version, and the socket calls that several files share. */
#ifndef SOCKETS_H
#define SOCKETS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/socket.h>

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* Ends the program unless `text` is an IP address. */
union address address_parse(const char *text, int port);
socklen_t address_size(const union address *address);
/* Compares all but the ports. */
bool address_same_host(const union address *one, const union address *other);

bool set_option(int fd, int level, int name, int value);
/* While a socket is deaf, the kernel drops without an answer whatever a router forwards to it. */
bool set_deaf(int fd, int family, bool deaf);

enum listener {
    ORDINARY,
    /* One of several on the same port, among which the kernel spreads the connections. */
    SHARED,
    /* It may accept connections that were meant for another machine's address. */
    TRANSPARENT,
    /* It accepts nothing, and keeps the kernel from answering with a reset. */
    DEAF,
};
/* Returns a non-blocking listener, or ends the program. */
int listen_on(const union address *address, enum listener kind);
/* Returns a non-blocking connection, or -1 if none is waiting. `peer` may be NULL. */
int accept_from(int listener, union address *peer);

#endif
