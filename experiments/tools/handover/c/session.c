#include "session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

#include "ktls.h"
#include "pages.h"
#include "request.h"

enum {
    /* A page is encrypted and sent in parts of this size. */
    PART_BYTES = 4 * MAX_CONTENT_BYTES,
    /* After this many steps, the worker's other connections get their turn. */
    STEPS_PER_TURN = 32,
    MAX_HEADER_BYTES = 128,
};

/* A request for this gets an empty reply, and counts as no page. */
static const char WARM_UP_PATH[] = "/warm";
static const uint8_t CLOSE_NOTIFY[] = {1, 0};

struct session {
    enum { READING, REPLYING, NOTIFYING, SHUTTING, LINGERING } state;
    bool kernel_tls, keep_alive;
    struct record_cipher from_client, to_client;
    /* Decrypted bytes of requests, and bytes that are ready for the socket. */
    struct buffer requests, output;
    /* The page of the reply, if it has one, and how much of it has been sent or is in `output`. */
    struct page *page;
    size_t page_offset;
};

/* Each step below returns true if the next may follow at once. After false, the connection is either
 * watched or has been closed. */

static bool close_now(struct connection *connection) {
    connection_close(connection);
    return false;
}

static bool after_failed_send(struct connection *connection) {
    if (errno != EAGAIN)
        return close_now(connection);
    worker_watch(connection->worker, &connection->watch, EPOLLOUT);
    return false;
}

static bool refuse(struct connection *connection) {
    connection_fail(connection, BAD_INPUT);
    return false;
}

static size_t least(size_t one, size_t other) { return one < other ? one : other; }

static void add_output(struct session *session, const uint8_t *bytes, size_t length) {
    if (session->kernel_tls) {
        buffer_append(&session->output, bytes, length);
        return;
    }
    for (size_t at = 0; at < length; at += MAX_CONTENT_BYTES) {
        struct content part = {APPLICATION_DATA, bytes + at, least(length - at, MAX_CONTENT_BYTES)};
        record_seal(&session->to_client, &part, &session->output);
    }
}

static bool flush(struct connection *connection) {
    struct buffer *output = &connection->session->output;
    ssize_t sent = send(connection->watch.fd, output->bytes, output->length, 0);
    if (sent < 0)
        return after_failed_send(connection);
    buffer_consume(output, (size_t)sent);
    return true;
}

/* The first record has the header and the start of the page, so a small reply is one segment. */
static void begin_reply(struct session *session, const struct request *request) {
    struct page *page = pages_find(request->path);
    const char *status = page || !strcmp(request->path, WARM_UP_PATH) ? "200 OK" : "404 Not Found";
    uint8_t first[MAX_CONTENT_BYTES];
    size_t length = (size_t)snprintf((char *)first, MAX_HEADER_BYTES,
                                     "HTTP/1.1 %s\r\nContent-Length: %zu\r\nConnection: %s\r\n\r\n",
                                     status, page ? page->size : 0,
                                     request->keep_alive ? "keep-alive" : "close");
    session->page = page;
    session->page_offset = page ? least(page->size, sizeof first - length) : 0;
    if (page)
        memcpy(first + length, page->bytes, session->page_offset);
    add_output(session, first, length + session->page_offset);
    session->keep_alive = request->keep_alive;
    session->state = REPLYING;
}

static bool read_request(struct connection *connection) {
    struct session *session = connection->session;
    struct request request;
    ssize_t parsed = request_parse(session->requests.bytes, session->requests.length, &request);
    if (parsed < 0)
        return refuse(connection);
    if (parsed) {
        buffer_consume(&session->requests, (size_t)parsed);
        begin_reply(session, &request);
        return true;
    }

    size_t length = connection_await_record(connection);
    if (!length)
        return false;
    struct content content;
    if (!record_open(&session->from_client, connection->input.bytes, length, &content))
        return refuse(connection);
    if (content.type == ALERT)
        return close_now(connection);
    /* There is no renegotiation, and no update of the keys. */
    if (content.type != APPLICATION_DATA)
        return refuse(connection);
    buffer_append(&session->requests, content.bytes, content.length);
    buffer_consume(&connection->input, length);
    return true;
}

static bool continue_reply(struct connection *connection) {
    struct session *session = connection->session;
    struct page *page = session->page;
    size_t part = page ? least(page->size - session->page_offset, PART_BYTES) : 0;
    if (!part) {
        if (page)
            atomic_fetch_add_explicit(&page->sent, 1, memory_order_relaxed);
        session->state = session->keep_alive ? READING : NOTIFYING;
    } else if (session->kernel_tls) {
        off_t offset = (off_t)session->page_offset;
        ssize_t sent = sendfile(connection->watch.fd, page->fd, &offset, part);
        if (sent <= 0)
            return sent ? after_failed_send(connection) : close_now(connection);
        session->page_offset += (size_t)sent;
    } else {
        add_output(session, page->bytes + session->page_offset, part);
        session->page_offset += part;
    }
    return true;
}

static bool notify_of_close(struct connection *connection) {
    struct session *session = connection->session;
    struct content alert = {ALERT, CLOSE_NOTIFY, sizeof CLOSE_NOTIFY};
    if (!session->kernel_tls)
        record_seal(&session->to_client, &alert, &session->output);
    else if (ktls_send(connection->watch.fd, &alert) < 0)
        return after_failed_send(connection);
    session->state = SHUTTING;
    return true;
}

/* The socket stays open until the client closes. Otherwise the client's own close_notify would be
 * answered with a reset, which could destroy the end of the page. */
static bool shut_down(struct connection *connection) {
    if (connection->client_closed || shutdown(connection->watch.fd, SHUT_WR))
        return close_now(connection);
    connection->session->state = LINGERING;
    worker_watch(connection->worker, &connection->watch, EPOLLIN);
    return false;
}

static bool linger(struct connection *connection) {
    uint8_t unused[1024];
    ssize_t got = recv(connection->watch.fd, unused, sizeof unused, 0);
    if (got < 0 && errno == EAGAIN) {
        worker_watch(connection->worker, &connection->watch, EPOLLIN);
        return false;
    }
    return got > 0 || close_now(connection);
}

static bool step(struct connection *connection) {
    if (connection->session->output.length)
        return flush(connection);
    switch (connection->session->state) {
    case READING:
        return read_request(connection);
    case REPLYING:
        return continue_reply(connection);
    case NOTIFYING:
        return notify_of_close(connection);
    case SHUTTING:
        return shut_down(connection);
    default:
        return linger(connection);
    }
}

static struct session *session_new(int fd, const struct traffic_keys *keys) {
    struct session *session = allocate(sizeof *session);
    record_cipher_start(&session->from_client, keys, &keys->client);
    session->kernel_tls = ktls_start(fd, keys);
    if (session->kernel_tls)
        count(KERNEL_TLS);
    else
        record_cipher_start(&session->to_client, keys, &keys->server);
    return session;
}

void session_proceed(struct connection *connection) {
    if (!connection->session)
        connection->session = session_new(connection->watch.fd, &connection->keys);
    for (int steps = 0; steps < STEPS_PER_TURN; steps++)
        if (!step(connection))
            return;
    /* The socket is writable now or will be, which brings us back here. */
    worker_watch(connection->worker, &connection->watch, EPOLLOUT);
}

void session_release(struct connection *connection) {
    struct session *session = connection->session;
    if (session) {
        record_cipher_free(&session->from_client);
        record_cipher_free(&session->to_client);
        buffer_free(&session->requests);
        buffer_free(&session->output);
        free(session);
    }
}
