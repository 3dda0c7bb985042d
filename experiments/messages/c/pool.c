#define _GNU_SOURCE
#include "pool.h"

#include <openssl/rand.h>
#include <string.h>

#include "primitives.h"
#include "support.h"
#include "wire.h"

static uint8_t requests[POOL * MAX_MESSAGE], replies[POOL * MAX_MESSAGE];
static size_t message_size;

static void make_request(uint8_t *request, uint8_t algorithm, uint8_t type) {
    if (RAND_bytes(request + AT_NONCE, (int)(message_size - AT_NONCE)) != 1)
        die("libcrypto gives no random bytes");
    memset(request + AT_TAG, 0, TAG_BYTES);
    request[AT_VERSION] = VERSION;
    request[AT_ALGORITHM] = algorithm;
    if (type & AUTH_TEST) {
        request[AT_TYPE] = type & DEC ? AUTH_SET | ENC : AUTH_SET;
        primitives_apply(request, message_size);
    }
    request[AT_TYPE] = type;
    request[AT_STATUS] = REQUEST;
}

void pool_fill(uint8_t algorithm, uint8_t type, size_t size) {
    message_size = size;
    for (size_t slot = 0; slot < POOL; slot++) {
        uint8_t *request = requests + slot * size, *reply = replies + slot * size;
        make_request(request, algorithm, type);
        int forged = type & AUTH_TEST && slot < FORGERIES;
        /* The last byte of the tag or of the body: a check that stops early misses these. */
        if (forged)
            request[slot ? size - 1 : AT_TAG + tag_bytes(algorithm) - 1] ^= 1;
        memcpy(reply, request, size);
        primitives_apply(reply, size);
        if (reply[AT_STATUS] != (forged ? REJECTED : DONE))
            die("the generator cannot do this primitive with this algorithm");
    }
}

uint8_t *pool_request(uint32_t id) {
    uint8_t *request = requests + id % POOL * message_size;
    put_u32(request + AT_ID, id);
    return request;
}

static int same_content(const uint8_t *one, const uint8_t *other) {
    return !memcmp(one + AT_NONCE, other + AT_NONCE, message_size - AT_NONCE);
}

enum verdict pool_judge(const uint8_t *reply, size_t length) {
    size_t at = get_u32(reply + AT_ID) % POOL * message_size;
    const uint8_t *right = replies + at;
    if (memcmp(reply, right, AT_STATUS))
        return WRONG;
    if (reply[AT_STATUS] == UNSUPPORTED)
        return DECLINED;
    if (length != message_size)
        return WRONG;
    if (reply[AT_STATUS] == right[AT_STATUS] && same_content(reply, right))
        return right[AT_STATUS] == REJECTED ? RIGHTLY_REJECTED : RIGHT;
    if (reply[AT_STATUS] == DONE && right[AT_STATUS] == REJECTED)
        return FORGERY_ACCEPTED;
    return reply[AT_STATUS] != REJECTED && same_content(reply, requests + at) ? UNPROCESSED : WRONG;
}
