/* An OpenSSL engine that makes $SIGNATURES_PER_S RSA signatures a second on each thread, at most.
 * It signs in software, and sleeps for the rest of each signature's time. */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/engine.h>
#include <stdlib.h>
#include <time.h>

static int sign(int length, const unsigned char *from, unsigned char *to, RSA *key, int padding) {
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    long nanoseconds = end.tv_nsec + 1000000000 / atol(getenv("SIGNATURES_PER_S"));
    end.tv_sec += nanoseconds / 1000000000;
    end.tv_nsec = nanoseconds % 1000000000;
    int made = RSA_meth_get_priv_enc(RSA_PKCS1_OpenSSL())(length, from, to, key, padding);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
    return made;
}

static int bind(ENGINE *engine, const char *id) {
    RSA_METHOD *method = RSA_meth_dup(RSA_PKCS1_OpenSSL());
    return RSA_meth_set_priv_enc(method, sign) && ENGINE_set_id(engine, "slow") &&
           ENGINE_set_name(engine, "slow") && ENGINE_set_RSA(engine, method);
}

IMPLEMENT_DYNAMIC_BIND_FN(bind)
IMPLEMENT_DYNAMIC_CHECK_FN()
