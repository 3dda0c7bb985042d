/* A client's connection in a worker: reading its records, and taking it through its handshake. */
#ifndef CONNECTION_H
#define CONNECTION_H

#include "buffer.h"
#include "counters.h"
#include "record.h"
#include "worker.h"

struct connection {
    struct watch watch;
    struct worker *worker;
    /* What the client has sent and nobody has used yet, and whether its FIN came after that. */
    struct buffer input;
    bool client_closed;
    /* Whether this worker has yet to finish its handshake. `handshake` is made at the first step. */
    bool in_handshake, queued;
    struct handshake *handshake;
    /* Their version is 0 until a handshake is done. */
    struct traffic_keys keys;
    /* The host's state of HTTP. */
    struct session *session;
    time_t last_active_s;
    TAILQ_ENTRY(connection) among_all, in_queue;
};

struct connection *connection_new(int fd);
/* Makes a connection's handshake part of a worker's load. Any thread may call it. */
void connection_needs_handshake(struct connection *connection, struct worker *worker);
/* Only the worker's own thread may call these. `connection_add` may also close the connection. */
void connection_add(struct connection *connection, struct worker *worker);
void connection_remove(struct connection *connection);
void connection_close(struct connection *connection);
/* Closes a connection that has come to nothing, and counts the reason. */
void connection_fail(struct connection *connection, enum counter reason);

/* Reads until `input` starts with a whole record, and returns its length. Otherwise it returns 0,
 * and the connection is either watched for more bytes or has been closed. */
size_t connection_await_record(struct connection *connection);
/* Does the next step of the handshake of a connection that is in its worker's queue. */
void connection_step(struct connection *connection);

#endif
