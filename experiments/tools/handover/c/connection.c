#include "connection.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "handshake.h"
#include "sockets.h"

enum { READ_BYTES = 4096 };

/* A connection that has no session has not come as far as a request. */
static void close_after_client(struct connection *connection) {
    if (!connection->session)
        count(ABANDONED);
    connection_close(connection);
}

size_t connection_await_record(struct connection *connection) {
    struct buffer *input = &connection->input;
    ssize_t length;
    while (!(length = record_length(input->bytes, input->length))) {
        ssize_t got = 0;
        if (!connection->client_closed)
            got = recv(connection->watch.fd, buffer_room(input, READ_BYTES), READ_BYTES, 0);
        if (got < 0 && errno == EAGAIN) {
            worker_watch(connection->worker, &connection->watch, EPOLLIN);
            return 0;
        }
        if (got <= 0) {
            close_after_client(connection);
            return 0;
        }
        input->length += (size_t)got;
    }
    if (length < 0) {
        connection_fail(connection, connection->keys.version ? BAD_INPUT : REFUSED);
        return 0;
    }
    return (size_t)length;
}

/* Handshakes that have begun go first, so that an overloaded worker finishes what it has paid for. */
static void enqueue(struct connection *connection) {
    struct worker *worker = connection->worker;
    connection->queued = true;
    if (connection->handshake) {
        TAILQ_INSERT_HEAD(&worker->queue, connection, in_queue);
    } else {
        TAILQ_INSERT_TAIL(&worker->queue, connection, in_queue);
        worker_watch(worker, &connection->watch, EPOLLRDHUP);
    }
}

static void dequeue(struct connection *connection) {
    if (connection->queued)
        TAILQ_REMOVE(&connection->worker->queue, connection, in_queue);
    connection->queued = false;
}

static void on_ready(void *owner) {
    struct connection *connection = owner;
    connection->last_active_s = connection->worker->now_s;
    if (!connection->in_handshake) {
        connection->worker->role->proceed(connection);
    } else if (!connection->queued) {
        if (connection_await_record(connection))
            enqueue(connection);
    } else if (!connection->handshake) {
        /* EPOLLRDHUP: the client has tired of waiting, and needs no signature any more. */
        close_after_client(connection);
    }
}

static void end_handshake(struct connection *connection) {
    if (connection->in_handshake)
        atomic_fetch_sub(&connection->worker->load, 1);
    connection->in_handshake = false;
    handshake_free(connection->handshake);
    connection->handshake = NULL;
}

void connection_step(struct connection *connection) {
    int fd = connection->watch.fd;
    dequeue(connection);
    if (!connection->handshake)
        connection->handshake = handshake_new(connection->worker->context, fd);
    switch (handshake_advance(connection->handshake, &connection->input, &connection->keys)) {
    case HANDSHAKE_REFUSED:
        connection_fail(connection, REFUSED);
        return;
    case HANDSHAKE_CUT:
        connection_fail(connection, ABANDONED);
        return;
    case HANDSHAKE_DONE:
        count(HANDSHAKES);
        end_handshake(connection);
        /* In TLS 1.3 nothing answers Finished. A client with Nagle's algorithm would hold its
         * request back until the delayed acknowledgement. */
        if (connection->keys.version == TLS_1_3 && !connection->input.length)
            set_option(fd, IPPROTO_TCP, TCP_QUICKACK, 1);
        break;
    case HANDSHAKE_NEEDS_MORE:
        break;
    }
    on_ready(connection);
}

struct connection *connection_new(int fd) {
    struct connection *connection = allocate(sizeof *connection);
    connection->watch = (struct watch){.fd = fd, .ready = on_ready, .owner = connection};
    return connection;
}

void connection_needs_handshake(struct connection *connection, struct worker *worker) {
    connection->in_handshake = true;
    atomic_fetch_add(&worker->load, 1);
}

void connection_add(struct connection *connection, struct worker *worker) {
    connection->worker = worker;
    TAILQ_INSERT_TAIL(&worker->connections, connection, among_all);
    on_ready(connection);
}

void connection_remove(struct connection *connection) {
    worker_watch(connection->worker, &connection->watch, 0);
    TAILQ_REMOVE(&connection->worker->connections, connection, among_all);
    connection->worker = NULL;
}

void connection_close(struct connection *connection) {
    struct worker *worker = connection->worker;
    dequeue(connection);
    end_handshake(connection);
    if (worker->role->release)
        worker->role->release(connection);
    connection_remove(connection);
    close(connection->watch.fd);
    buffer_free(&connection->input);
    OPENSSL_cleanse(connection, sizeof *connection);
    free(connection);
}

void connection_fail(struct connection *connection, enum counter reason) {
    count(reason);
    connection_close(connection);
}
