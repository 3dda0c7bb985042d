/* Applies to a message the primitive that its header asks for. */
#ifndef PRIMITIVES_H
#define PRIMITIVES_H

#include <stddef.h>
#include <stdint.h>

/* Keys are expanded here, once, as they would be for a connection. */
void primitives_prepare(const uint8_t *key);

/* Turns a request of AT_BODY to MAX_MESSAGE bytes into its reply, in place. */
void primitives_apply(uint8_t *message, size_t size);

/* The wire's numbers for the tables' names. An unknown name ends the program. */
uint8_t algorithm_named(const char *name);
uint8_t primitive_named(const char *name);

size_t tag_bytes(uint8_t algorithm);

#endif
