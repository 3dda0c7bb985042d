/* The command line, which has the same form for both programs. */
#ifndef OPTIONS_H
#define OPTIONS_H

enum { MAX_WORKERS = 256, MAX_PAGES = 8 };

struct options {
    /* Where clients connect to: the server's address and port. */
    const char *address;
    int port;
    /* The channel: the server's end, the card's address, and the file with their secret. */
    const char *channel_address, *card_address, *secret;
    int channel_port;
    /* The one kind of handshake that is accepted. `group` is NULL for RSA key transport. */
    const char *certificate, *private_key, *version, *suite, *group, *engine;
    int card_workers, host_workers;
    /* A connection on which nothing happens for this long is closed. */
    int timeout_s;
    /* On the card: its listener's port, the mark that silences a socket, and the thresholds.
     * With `high` 0 it does every handshake. */
    int card_port, mute_mark, high, low;
    /* On the host: the files that it serves. */
    const char *pages[MAX_PAGES];
    int page_count;
};

extern struct options options;

/* Fills `options`, or ends the program. Handles --version. */
void options_parse(int count, char **words);

#endif
