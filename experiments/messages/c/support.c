#define _GNU_SOURCE
#include "support.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <openssl/crypto.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "wire.h"

static char **arguments;
static const char *synopsis;

void die(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vfprintf(stderr, format, values);
    va_end(values);
    fputc('\n', stderr);
    exit(2);
}

void take_arguments(int count, char **words, const char *usage) {
    arguments = words + 1;
    synopsis = usage;
    if (count == 2 && !strcmp(words[1], "--version")) {
        printf("wire format %d (Library: %s)\n", VERSION, OpenSSL_version(OPENSSL_VERSION));
        exit(0);
    }
    for (char **word = arguments; *word; word++) {
        int length = (int)strcspn(*word, "=");
        char bare[32], bracketed[32];
        snprintf(bare, sizeof bare, " %.*s=", length, *word);
        snprintf(bracketed, sizeof bracketed, "[%.*s=", length, *word);
        if (!(*word)[length] || !(strstr(usage, bare) || strstr(usage, bracketed)))
            die("unknown argument %s\nusage: %s", *word, usage);
    }
}

const char *text_argument(const char *name, const char *otherwise) {
    size_t length = strlen(name);
    for (char **word = arguments; *word; word++)
        if (!strncmp(*word, name, length) && (*word)[length] == '=')
            return *word + length + 1;
    if (!otherwise)
        die("%s is missing\nusage: %s", name, synopsis);
    return otherwise;
}

double number_argument(const char *name, const char *otherwise, double least, double most) {
    const char *text = text_argument(name, otherwise);
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= least && number <= most))
        die("%s must be a number from %.9g to %.9g, not '%s'", name, least, most, text);
    return number;
}

void read_key(uint8_t *key) {
    const char *path = text_argument("key", NULL);
    FILE *file = fopen(path, "r");
    if (!file)
        die("cannot read the key file %s: %s", path, strerror(errno));
    char digits[2 * KEY_BYTES + 1] = "", more;
    /* An editor may have put a byte-order mark first. */
    int found = fscanf(file, "%*[\xef\xbb\xbf]");
    if (found != EOF)
        found = fscanf(file, " %64[0-9a-fA-F] %c", digits, &more);
    fclose(file);
    if (found != 1 || strlen(digits) != 2 * KEY_BYTES)
        die("the key file %s must hold 64 hexadecimal digits and nothing else", path);
    for (int i = 0; i < KEY_BYTES; i++)
        sscanf(digits + 2 * i, "%2hhx", &key[i]);
}

static int is_wildcard(const struct addrinfo *place) {
    if (place->ai_family == AF_INET)
        return ((struct sockaddr_in *)place->ai_addr)->sin_addr.s_addr == INADDR_ANY;
    const struct in6_addr *address = &((struct sockaddr_in6 *)place->ai_addr)->sin6_addr;
    return IN6_IS_ADDR_UNSPECIFIED(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && !get_u32(address->s6_addr + 12));
}

int open_socket(enum attachment how, int buffer_bytes) {
    const char *address = text_argument("address", NULL);
    char port[12];
    snprintf(port, sizeof port, "%d", (int)number_argument("port", NULL, 1, 65535));
    struct addrinfo *place, hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_DGRAM};
    if (getaddrinfo(address, port, &hints, &place) || is_wildcard(place))
        die("address must be the IP address of one interface, not '%s'", address);

    int fd = socket(place->ai_family, SOCK_DGRAM, 0), whole = IP_PMTUDISC_DO;
    int v4 = place->ai_family == AF_INET;
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &buffer_bytes, sizeof buffer_bytes) ||
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof buffer_bytes) ||
        setsockopt(fd, v4 ? IPPROTO_IP : IPPROTO_IPV6, v4 ? IP_MTU_DISCOVER : IPV6_MTU_DISCOVER,
                   &whole, sizeof whole) ||
        (how == LISTEN ? bind(fd, place->ai_addr, place->ai_addrlen)
                       : connect(fd, place->ai_addr, place->ai_addrlen)))
        die("cannot use %s port %s: %s", address, port, strerror(errno));
    freeaddrinfo(place);
    return fd;
}
