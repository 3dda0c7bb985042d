/* A run of bytes that grows at its end and is used up from its start. All zeros is empty. */
#ifndef BUFFER_H
#define BUFFER_H

#include <stddef.h>
#include <stdint.h>

struct buffer {
    uint8_t *bytes;
    size_t length, capacity;
};

/* Makes room for `count` more bytes, and returns where they go. The caller adds to `length`. */
uint8_t *buffer_room(struct buffer *buffer, size_t count);
void buffer_append(struct buffer *buffer, const void *bytes, size_t count);
/* Removes the first `count` bytes, which must be there. */
void buffer_consume(struct buffer *buffer, size_t count);
/* Wipes the bytes, which may hold keys, and leaves the buffer empty. */
void buffer_free(struct buffer *buffer);

/* Returns zeroed memory, or ends the program. */
void *allocate(size_t size);

#endif
