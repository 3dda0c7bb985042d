/* Parses as much of an HTTP/1 request as a load generator needs: GET, with no body. */
#ifndef REQUEST_H
#define REQUEST_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum { MAX_REQUEST_BYTES = 8192 };

struct request {
    /* Without its query. */
    char path[64];
    bool keep_alive;
};

/* Returns the length of the first request, 0 if more bytes are needed, or -1 if it is malformed. */
ssize_t request_parse(const uint8_t *bytes, size_t length, struct request *request);

#endif
