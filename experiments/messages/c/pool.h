/* The requests that the generator sends in turn, each with the one right reply.
 *
 * They are made beforehand, so checking a reply costs a comparison and no cryptography, and a
 * slow cipher on the client cannot slow the load.
 */
#ifndef POOL_H
#define POOL_H

#include <stddef.h>
#include <stdint.h>

/* Where tags are tested, the first FORGERIES of the pool must be rejected. */
enum { POOL = 128, FORGERIES = 2 };

enum verdict { RIGHT, RIGHTLY_REJECTED, DECLINED, UNPROCESSED, FORGERY_ACCEPTED, WRONG, VERDICTS };

void pool_fill(uint8_t algorithm, uint8_t type, size_t size);

/* The request with this id. Those of consecutive ids lie side by side, up to the pool's end. */
uint8_t *pool_request(uint32_t id);

/* `reply` has at least AT_BODY bytes. */
enum verdict pool_judge(const uint8_t *reply, size_t length);

#endif
