/* The card's program: does TCP and TLS handshakes for the server, and hands each connection over.
 *
 * It is a measuring instrument, not a server to deploy. docs/handover.md describes the design.
 *
 * A dispatcher accepts the connections that the firewall diverts to it. It gives each to the least
 * loaded worker, or past the high threshold to the host. It signs nothing, so it is never held up.
 */
#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "channel.h"
#include "connection.h"
#include "handshake.h"
#include "options.h"
#include "repair.h"

struct thread {
    /* It is first, so that a connection's worker is also its thread. */
    struct worker worker;
    /* The dispatcher's listener, or the pipe by which a worker gets connections. */
    struct watch source;
    int pipe_input;
    /* One to each of the host's workers, which get connections in turn. */
    struct channel *channels[MAX_WORKERS];
    int next_channel;
};

static struct thread dispatcher, *workers;

/* We wait for a whole record before this: the ClientHello, or the request. The client then waits for
 * an answer, so none of its segments is on the way while neither side has the connection. */
static void hand_over(struct connection *connection) {
    struct thread *thread = (struct thread *)connection->worker;
    struct handover handover = {.keys = connection->keys};
    struct buffer received = {0}, unacknowledged = {0};
    buffer_append(&received, connection->input.bytes, connection->input.length);
    bool frozen = repair_freeze(connection->watch.fd, options.mute_mark, &handover.tcp, &received,
                                &unacknowledged);
    if (!frozen && (errno == ENOTCONN || errno == ECONNRESET || errno == EPIPE)) {
        count(ABANDONED);
    } else if (!frozen) {
        warn("cannot freeze a connection");
        count(LOST);
    }
    /* The socket goes first. From then on the flow is forwarded, so the host gets every answer. */
    connection_close(connection);
    if (frozen) {
        handover.received = received.bytes;
        handover.received_bytes = (uint32_t)received.length;
        handover.unacknowledged = unacknowledged.bytes;
        handover.unacknowledged_bytes = (uint32_t)unacknowledged.length;
        channel_send(thread->channels[thread->next_channel], &handover);
        thread->next_channel = (thread->next_channel + 1) % options.host_workers;
        count(handover.keys.version ? WITH_KEYS : WITHOUT_KEYS);
    }
    OPENSSL_cleanse(&handover, sizeof handover);
    buffer_free(&received);
    buffer_free(&unacknowledged);
}

static void await_request(struct connection *connection) {
    if (connection_await_record(connection))
        hand_over(connection);
}

/* Returns the least loaded worker, or NULL while the card is overloaded. It is so from when its
 * unfinished handshakes reach the high threshold, until they have fallen to the low one. */
static struct thread *choose_worker(void) {
    static bool overloaded;
    struct thread *chosen = NULL;
    int total = 0, least = 0;
    for (int i = 0; i < options.card_workers; i++) {
        int load = atomic_load(&workers[i].worker.load);
        total += load;
        if (!chosen || load < least) {
            chosen = &workers[i];
            least = load;
        }
    }
    if (options.high)
        overloaded = overloaded ? total > options.low : total >= options.high;
    return overloaded ? NULL : chosen;
}

static void dispatch(struct connection *connection) {
    if (!connection_await_record(connection))
        return;
    struct thread *chosen = choose_worker();
    if (!chosen) {
        hand_over(connection);
        return;
    }
    connection_remove(connection);
    connection_needs_handshake(connection, &chosen->worker);
    if (write(chosen->pipe_input, &connection, sizeof connection) != sizeof connection)
        err(1, "cannot pass a connection to a worker, which is too far behind");
}

static void accept_clients(void *owner) {
    struct thread *thread = owner;
    for (int fd; (fd = accept_from(thread->source.fd, NULL)) >= 0;)
        connection_add(connection_new(fd), &thread->worker);
}

static void take_from_dispatcher(void *owner) {
    struct thread *thread = owner;
    struct connection *connection;
    while (read(thread->source.fd, &connection, sizeof connection) == sizeof connection)
        connection_add(connection, &thread->worker);
}

static void prepare(struct thread *thread, const struct role *role, int source,
                    void (*ready)(void *)) {
    worker_init(&thread->worker, role);
    thread->source = (struct watch){.fd = source, .ready = ready, .owner = thread};
    worker_watch(&thread->worker, &thread->source, EPOLLIN);
    /* The host deals channels to its workers in turn, so these reach one each. */
    for (int i = 0; i < options.host_workers; i++)
        thread->channels[i] = channel_connect();
}

static void free_thread(struct thread *thread) {
    worker_free(&thread->worker);
    for (int i = 0; i < options.host_workers; i++)
        channel_free(thread->channels[i]);
}

int main(int argument_count, char **arguments) {
    static const struct role dispatching = {.proceed = dispatch};
    static const struct role handing_over = {.proceed = await_request};
    options_parse(argument_count, arguments);
    if (!options.card_address || !options.card_port || !options.mute_mark)
        errx(2, "--card-address, --card-port and --mute-mark are needed");
    workers_prepare();
    handshake_load_engine();
    channel_prepare();

    workers = allocate((size_t)options.card_workers * sizeof *workers);
    for (int i = 0; i < options.card_workers; i++) {
        int ends[2];
        if (pipe2(ends, O_NONBLOCK))
            err(1, "pipe2");
        workers[i].pipe_input = ends[1];
        prepare(&workers[i], &handing_over, ends[0], take_from_dispatcher);
        worker_start(&workers[i].worker);
    }
    /* On loopback, it gets nothing but what the firewall diverts. */
    bool ipv4 = address_parse(options.address, 0).any.sa_family == AF_INET;
    union address loopback = address_parse(ipv4 ? "127.0.0.1" : "::1", options.card_port);
    prepare(&dispatcher, &dispatching, listen_on(&loopback, TRANSPARENT), accept_clients);
    worker_start(&dispatcher.worker);
    counters_start();

    worker_join(&dispatcher.worker);
    for (int i = 0; i < options.card_workers; i++)
        worker_join(&workers[i].worker);
    counters_print("");
    free_thread(&dispatcher);
    for (int i = 0; i < options.card_workers; i++) {
        take_from_dispatcher(&workers[i]);
        free_thread(&workers[i]);
    }
    free(workers);
    return 0;
}
