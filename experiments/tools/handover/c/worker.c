#include "worker.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "connection.h"
#include "handshake.h"
#include "options.h"

enum { EVENTS_AT_ONCE = 256, SWEEP_MS = 1000 };

/* It becomes readable at the signal, and stays so, since nobody reads it. */
static int stop_fd;

static void request_stop(int signal) {
    (void)signal;
    int error = errno;
    eventfd_write(stop_fd, 1);
    errno = error;
}

void workers_prepare(void) {
    struct rlimit files;
    if (!getrlimit(RLIMIT_NOFILE, &files)) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    stop_fd = eventfd(0, 0);
    struct sigaction stop = {.sa_handler = request_stop, .sa_flags = SA_RESTART};
    if (stop_fd < 0 || sigaction(SIGTERM, &stop, NULL) || sigaction(SIGINT, &stop, NULL))
        err(1, "cannot handle signals");
    signal(SIGPIPE, SIG_IGN);
    /* A core dump would hold keys. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

bool workers_wait_for(int fd) {
    struct pollfd both[] = {{.fd = stop_fd, .events = POLLIN}, {.fd = fd, .events = POLLIN}};
    while (poll(both, 2, -1) < 0)
        if (errno != EINTR)
            err(1, "poll");
    return !both[0].revents;
}

static time_t monotonic_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec;
}

void worker_init(struct worker *worker, const struct role *role) {
    worker->role = role;
    worker->epoll = epoll_create1(0);
    if (worker->epoll < 0)
        err(1, "epoll_create1");
    /* Each has its own copy of the key, whose locks the threads would otherwise contend for. */
    worker->context = handshake_context();
    TAILQ_INIT(&worker->connections);
    TAILQ_INIT(&worker->queue);
    worker->stop = (struct watch){.fd = stop_fd};
    worker_watch(worker, &worker->stop, EPOLLIN);
}

void worker_watch(struct worker *worker, struct watch *watch, uint32_t events) {
    if (events == watch->events)
        return;
    int change = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    struct epoll_event event = {.events = events, .data.ptr = watch};
    watch->events = events;
    if (epoll_ctl(worker->epoll, change, watch->fd, &event))
        err(1, "epoll_ctl");
}

/* A client that vanishes sends no sign of it. */
static void close_silent_connections(struct worker *worker) {
    struct connection *next;
    for (struct connection *each = TAILQ_FIRST(&worker->connections); each; each = next) {
        next = TAILQ_NEXT(each, among_all);
        if (!each->queued && worker->now_s - each->last_active_s > options.timeout_s)
            connection_fail(each, ABANDONED);
    }
}

/* While events are handled, a connection closes only itself, so no later event points to one that
 * has been freed. */
static void *run(void *argument) {
    struct worker *worker = argument;
    time_t swept_s = monotonic_s();
    for (bool stopping = false; !stopping;) {
        int wait_ms = -1;
        if (!TAILQ_EMPTY(&worker->connections))
            wait_ms = TAILQ_EMPTY(&worker->queue) ? SWEEP_MS : 0;
        struct epoll_event events[EVENTS_AT_ONCE];
        int ready = epoll_wait(worker->epoll, events, EVENTS_AT_ONCE, wait_ms);
        if (ready < 0 && errno != EINTR)
            err(1, "epoll_wait");
        worker->now_s = monotonic_s();
        for (int i = 0; i < ready; i++) {
            struct watch *watch = events[i].data.ptr;
            if (watch == &worker->stop)
                stopping = true;
            else
                watch->ready(watch->owner);
        }
        if (worker->now_s != swept_s) {
            close_silent_connections(worker);
            swept_s = worker->now_s;
        }
        if (!TAILQ_EMPTY(&worker->queue))
            connection_step(TAILQ_FIRST(&worker->queue));
    }
    return NULL;
}

void worker_start(struct worker *worker) {
    if ((errno = pthread_create(&worker->thread, NULL, run, worker)))
        err(1, "cannot start a worker");
}

void worker_join(struct worker *worker) { pthread_join(worker->thread, NULL); }

void worker_free(struct worker *worker) {
    while (!TAILQ_EMPTY(&worker->connections))
        connection_close(TAILQ_FIRST(&worker->connections));
    SSL_CTX_free(worker->context);
    close(worker->epoll);
}
