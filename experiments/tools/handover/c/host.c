/* The host's program: a small HTTPS server that takes connections over from the card.
 *
 * It is a measuring instrument, not a server to deploy. docs/handover.md describes the design.
 *
 * With --card-address, every connection comes by the channel, with its keys or before its
 * handshake. Without it, the program accepts connections as any server does.
 */
#include <err.h>
#include <stdlib.h>

#include "channel.h"
#include "connection.h"
#include "handshake.h"
#include "ktls.h"
#include "options.h"
#include "pages.h"
#include "repair.h"
#include "session.h"

/* Where a worker gets its connections from: a listener of its own, or a channel from the card. */
struct source {
    struct watch watch;
    struct worker *worker;
    struct channel *channel;
    struct source *next;
};

static union address server;
static struct source *sources;

static void restore(void *owner, const struct handover *handover) {
    struct source *source = owner;
    count(handover->keys.version ? WITH_KEYS : WITHOUT_KEYS);
    int fd = repair_restore(&server, handover);
    if (fd < 0) {
        warn("cannot restore a connection");
        count(LOST);
        return;
    }
    struct connection *connection = connection_new(fd);
    connection->keys = handover->keys;
    connection->client_closed = handover->tcp.client_closed;
    buffer_append(&connection->input, handover->received, handover->received_bytes);
    if (!handover->keys.version)
        connection_needs_handshake(connection, source->worker);
    connection_add(connection, source->worker);
}

/* If the card has gone, the connections that it has handed over go on. */
static void take_from_card(void *owner) {
    struct source *source = owner;
    if (!channel_receive(source->channel, restore, source))
        worker_watch(source->worker, &source->watch, 0);
}

static void accept_clients(void *owner) {
    struct source *source = owner;
    for (int fd; (fd = accept_from(source->watch.fd, NULL)) >= 0;) {
        struct connection *connection = connection_new(fd);
        connection_needs_handshake(connection, source->worker);
        connection_add(connection, source->worker);
    }
}

static void add_source(struct worker *worker, int fd, struct channel *channel) {
    struct source *source = allocate(sizeof *source);
    struct watch watch = {fd, channel ? take_from_card : accept_clients, source, 0};
    *source = (struct source){watch, worker, channel, sources};
    sources = source;
    worker_watch(worker, &source->watch, EPOLLIN);
}

/* Deals the card's channels to the workers in turn, until the program is stopped. */
static void serve_card(struct worker *workers) {
    channel_prepare();
    /* A segment that overtakes its connection finds no socket. This listener drops it, where the
     * kernel would reset the connection. */
    listen_on(&server, DEAF);
    union address address = address_parse(options.channel_address, options.channel_port);
    int listener = listen_on(&address, ORDINARY);
    counters_start();
    for (int next = 0; workers_wait_for(listener);) {
        struct channel *channel = channel_accept(listener);
        if (channel) {
            add_source(&workers[next], channel_fd(channel), channel);
            next = (next + 1) % options.host_workers;
        }
    }
}

static void serve_alone(struct worker *workers) {
    enum listener kind = options.host_workers > 1 ? SHARED : ORDINARY;
    for (int i = 0; i < options.host_workers; i++)
        add_source(&workers[i], listen_on(&server, kind), NULL);
    counters_start();
}

int main(int argument_count, char **arguments) {
    static const struct role serving = {session_proceed, session_release};
    options_parse(argument_count, arguments);
    server = address_parse(options.address, options.port);
    workers_prepare();
    handshake_load_engine();
    ktls_detect();
    pages_load();

    struct worker *workers = allocate((size_t)options.host_workers * sizeof *workers);
    for (int i = 0; i < options.host_workers; i++) {
        worker_init(&workers[i], &serving);
        worker_start(&workers[i]);
    }
    if (options.card_address)
        serve_card(workers);
    else
        serve_alone(workers);

    for (int i = 0; i < options.host_workers; i++)
        worker_join(&workers[i]);
    counters_print(pages_report());
    for (int i = 0; i < options.host_workers; i++)
        worker_free(&workers[i]);
    for (struct source *next; sources; sources = next) {
        next = sources->next;
        if (sources->channel)
            channel_free(sources->channel);
        free(sources);
    }
    free(workers);
    return 0;
}
