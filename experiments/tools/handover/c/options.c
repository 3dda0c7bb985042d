#include "options.h"

#include <err.h>
#include <limits.h>
#include <openssl/crypto.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "message.h"

struct options options = {.card_workers = 1, .host_workers = 1, .timeout_s = 120};

/* Each option fills either a text, or a whole number from 0 or 1 to `most`. */
static const struct option {
    const char *name;
    const char **text;
    int *number;
    int least, most;
} OPTIONS[] = {
    {"--address", .text = &options.address},
    {"--port", NULL, &options.port, 1, 65535},
    {"--channel-address", .text = &options.channel_address},
    {"--channel-port", NULL, &options.channel_port, 1, 65535},
    {"--card-address", .text = &options.card_address},
    {"--secret", .text = &options.secret},
    {"--certificate", .text = &options.certificate},
    {"--private-key", .text = &options.private_key},
    {"--tls", .text = &options.version},
    {"--suite", .text = &options.suite},
    {"--group", .text = &options.group},
    {"--engine", .text = &options.engine},
    {"--card-workers", NULL, &options.card_workers, 1, MAX_WORKERS},
    {"--host-workers", NULL, &options.host_workers, 1, MAX_WORKERS},
    {"--timeout", NULL, &options.timeout_s, 1, 86400},
    {"--card-port", NULL, &options.card_port, 1, 65535},
    {"--mute-mark", NULL, &options.mute_mark, 1, INT_MAX},
    {"--high", NULL, &options.high, 1, INT_MAX},
    {"--low", NULL, &options.low, 0, INT_MAX},
};

static void take(const char *name, const char *value) {
    if (!strcmp(name, "--page")) {
        if (options.page_count == MAX_PAGES)
            errx(2, "there can be at most %d pages", MAX_PAGES);
        options.pages[options.page_count++] = value;
        return;
    }
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++) {
        const struct option *option = &OPTIONS[i];
        if (strcmp(name, option->name))
            continue;
        if (option->text) {
            *option->text = value;
            return;
        }
        char *end;
        long long number = strtoll(value, &end, 10);
        if (end == value || *end || number < option->least || number > option->most)
            errx(2, "%s must be from %d to %d, not '%s'", name, option->least, option->most, value);
        *option->number = (int)number;
        return;
    }
    errx(2, "unknown option %s", name);
}

void options_parse(int count, char **words) {
    if (count == 2 && !strcmp(words[1], "--version")) {
        printf("hand-over format %d (Library: %s)\n", MESSAGE_FORMAT,
               OpenSSL_version(OPENSSL_VERSION));
        exit(0);
    }
    for (int i = 1; i < count; i += 2) {
        if (i + 1 == count)
            errx(2, "%s needs a value", words[i]);
        take(words[i], words[i + 1]);
    }
    if (!options.address || !options.port || !options.certificate || !options.private_key ||
        !options.version || !options.suite)
        errx(2, "--address, --port, --certificate, --private-key, --tls and --suite are needed");
    if (options.card_address &&
        (!options.channel_address || !options.channel_port || !options.secret))
        errx(2, "--card-address needs --channel-address, --channel-port and --secret");
    if (options.high && options.low >= options.high)
        errx(2, "--low must be under --high");
}
