/* A thread that serves connections from one epoll loop, and does their handshakes.
 *
 * A step of a handshake takes up to milliseconds, and all else takes microseconds. So the steps wait
 * in a queue, and between any two of them the worker attends to everything else that is ready.
 */
#ifndef WORKER_H
#define WORKER_H

#include <openssl/ssl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <time.h>

/* A descriptor, and what to call when it is ready. */
struct watch {
    int fd;
    void (*ready)(void *owner);
    void *owner;
    /* What epoll waits for now. */
    uint32_t events;
};

struct connection;

/* What a program does with its connections outside their handshakes. */
struct role {
    /* Called when a connection has been added, has finished its handshake, or is ready. */
    void (*proceed)(struct connection *connection);
    /* Called before a connection is freed. May be NULL. */
    void (*release)(struct connection *connection);
};

struct worker {
    const struct role *role;
    pthread_t thread;
    int epoll;
    SSL_CTX *context;
    /* The handshakes that it has been given and has not finished. */
    atomic_int load;
    TAILQ_HEAD(, connection) connections, queue;
    struct watch stop;
    time_t now_s;
};

/* Makes SIGTERM and SIGINT stop all workers. Call it once, before the others. */
void workers_prepare(void);
/* Waits until `fd` can be read, and returns true. Returns false once the workers are to stop. */
bool workers_wait_for(int fd);

void worker_init(struct worker *worker, const struct role *role);
void worker_start(struct worker *worker);
void worker_join(struct worker *worker);
/* Closes the connections of a worker that has been joined. */
void worker_free(struct worker *worker);
/* Sets the events to wait for. With 0, the descriptor is not watched. */
void worker_watch(struct worker *worker, struct watch *watch, uint32_t events);

#endif
