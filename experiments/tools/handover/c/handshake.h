/* The server's side of a TLS handshake, by OpenSSL. The card and the host do it in the same way. */
#ifndef HANDSHAKE_H
#define HANDSHAKE_H

#include <openssl/ssl.h>

#include "buffer.h"
#include "record.h"

struct handshake;
enum handshake_result { HANDSHAKE_NEEDS_MORE, HANDSHAKE_DONE, HANDSHAKE_REFUSED, HANDSHAKE_CUT };

/* Prints OpenSSL's errors and `what` failed, and ends the program. */
_Noreturn void openssl_failed(const char *what);

/* Makes the engine that the options name, if any, do all that it can. */
void handshake_load_engine(void);
/* Returns a context that accepts only the handshake that the options name, and resumes none. */
SSL_CTX *handshake_context(void);

struct handshake *handshake_new(SSL_CTX *context, int fd);
/* Uses up the handshake's whole records from `input`, and sends the answers. What follows the
 * client's Finished stays in `input`. When the handshake is done, it fills `keys`. */
enum handshake_result handshake_advance(struct handshake *handshake, struct buffer *input,
                                        struct traffic_keys *keys);
void handshake_free(struct handshake *handshake);

#endif
