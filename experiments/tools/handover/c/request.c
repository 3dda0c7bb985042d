#define _GNU_SOURCE
#include "request.h"

#include <string.h>

ssize_t request_parse(const uint8_t *bytes, size_t length, struct request *request) {
    size_t searched = length < MAX_REQUEST_BYTES ? length : MAX_REQUEST_BYTES;
    const uint8_t *blank_line = searched ? memmem(bytes, searched, "\r\n\r\n", 4) : NULL;
    if (!blank_line)
        return searched < MAX_REQUEST_BYTES ? 0 : -1;
    size_t request_bytes = (size_t)(blank_line - bytes) + 4;

    /* From here on it is a string, so nothing can read past its end. */
    char text[MAX_REQUEST_BYTES + 1];
    memcpy(text, bytes, request_bytes);
    text[request_bytes] = '\0';
    if (strlen(text) != request_bytes || strncmp(text, "GET /", 5))
        return -1;

    const char *path = text + 4;
    size_t path_bytes = strcspn(path, "? \r");
    const char *version = path + strcspn(path, " \r");
    bool http11 = !strncmp(version, " HTTP/1.1\r\n", 11);
    if (path_bytes >= sizeof request->path || (!http11 && strncmp(version, " HTTP/1.0\r\n", 11)))
        return -1;
    memcpy(request->path, path, path_bytes);
    request->path[path_bytes] = '\0';
    request->keep_alive = http11 && !strcasestr(version, "\r\nConnection: close\r\n");
    return (ssize_t)request_bytes;
}
