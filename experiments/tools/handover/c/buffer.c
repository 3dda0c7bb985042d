#include "buffer.h"

#include <assert.h>
#include <err.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>

uint8_t *buffer_room(struct buffer *buffer, size_t count) {
    if (!buffer->bytes || count > buffer->capacity - buffer->length) {
        size_t capacity = 2 * buffer->length + count + 1;
        buffer->bytes = OPENSSL_clear_realloc(buffer->bytes, buffer->capacity, capacity);
        if (!buffer->bytes)
            errx(1, "out of memory");
        buffer->capacity = capacity;
    }
    return buffer->bytes + buffer->length;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t count) {
    if (count) {
        memcpy(buffer_room(buffer, count), bytes, count);
        buffer->length += count;
    }
}

void buffer_consume(struct buffer *buffer, size_t count) {
    assert(count <= buffer->length);
    buffer->length -= count;
    if (buffer->length)
        memmove(buffer->bytes, buffer->bytes + count, buffer->length);
}

void buffer_free(struct buffer *buffer) {
    OPENSSL_clear_free(buffer->bytes, buffer->capacity);
    *buffer = (struct buffer){0};
}

void *allocate(size_t size) {
    void *memory = calloc(1, size);
    if (!memory)
        errx(1, "out of memory");
    return memory;
}
