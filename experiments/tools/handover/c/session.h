/* Serves HTTP on a connection that has its keys, whichever side did the handshake. */
#ifndef SESSION_H
#define SESSION_H

#include "connection.h"

/* The two functions of the host's role. */
void session_proceed(struct connection *connection);
void session_release(struct connection *connection);

#endif
