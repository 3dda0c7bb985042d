/* An OpenSSL engine (-DAS_ENGINE) that does RSA, or a provider that does SHA-256.
 *
 * Its "hardware" is the file $TOY_DEVICE, which grows by a byte for each operation.
 * NICBENCH_TOY=broken refuses to load; NICBENCH_TOY=idle loads and leaves all the work to OpenSSL.
 * NICBENCH_TOY=half leaves it every other signature. NICBENCH_TOY=asleep waits for each signature off the
 * CPU, as for hardware; the signature is the one that it made first, which suits `openssl speed`.
 * NICBENCH_TOY=slow makes each signature, and then waits for 10 ms off the CPU.
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/core_dispatch.h>
#include <openssl/core_names.h>
#include <openssl/engine.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int device = -1;

static int in_mode(const char *name) {
    const char *mode = getenv("NICBENCH_TOY");
    return mode && !strcmp(mode, name);
}

static int work(void) {
    const char *path = getenv("TOY_DEVICE");
    if (device < 0)
        device = open(path ? path : "/run/toy", O_WRONLY | O_APPEND);
    return write(device, "x", 1) == 1;
}

#ifdef AS_ENGINE

static int sign(int length, const unsigned char *from, unsigned char *to, RSA *key, int padding) {
    static unsigned char made[512];
    static int made_length, calls;
    if (!(in_mode("half") && calls++ % 2) && !work())
        return -1;
    if (made_length <= 0 || !in_mode("asleep"))
        made_length = RSA_meth_get_priv_enc(RSA_PKCS1_OpenSSL())(length, from, made, key, padding);
    else
        usleep(1000);
    if (in_mode("slow"))
        usleep(10000);
    if (made_length > 0)
        memcpy(to, made, made_length);
    return made_length;
}

static int bind(ENGINE *engine, const char *id) {
    RSA_METHOD *method = RSA_meth_dup(RSA_PKCS1_OpenSSL());
    return !in_mode("broken") && RSA_meth_set_priv_enc(method, sign) &&
           ENGINE_set_id(engine, "toy") && ENGINE_set_name(engine, "toy") &&
           (in_mode("idle") || ENGINE_set_RSA(engine, method));
}

IMPLEMENT_DYNAMIC_BIND_FN(bind)
IMPLEMENT_DYNAMIC_CHECK_FN()

#else

static void *create(void *provider) { return calloc(1, sizeof(SHA256_CTX)); }
static void *copy(void *state) { return memcpy(create(NULL), state, sizeof(SHA256_CTX)); }
static int start(void *state, const OSSL_PARAM *unused) { return SHA256_Init(state); }

static int finish(void *state, unsigned char *digest, size_t *length, size_t room) {
    *length = SHA256_DIGEST_LENGTH;
    return work() && SHA256_Final(digest, state);
}

static int sizes(OSSL_PARAM *asked) {
    OSSL_PARAM *size = OSSL_PARAM_locate(asked, OSSL_DIGEST_PARAM_SIZE);
    OSSL_PARAM *block = OSSL_PARAM_locate(asked, OSSL_DIGEST_PARAM_BLOCK_SIZE);
    return (!size || OSSL_PARAM_set_size_t(size, SHA256_DIGEST_LENGTH)) &&
           (!block || OSSL_PARAM_set_size_t(block, SHA256_CBLOCK));
}

#define ENTRY(id, function) {OSSL_FUNC_##id, (void (*)(void))function}

static const OSSL_DISPATCH sha256[] = {
    ENTRY(DIGEST_NEWCTX, create), ENTRY(DIGEST_DUPCTX, copy),          ENTRY(DIGEST_FREECTX, free),
    ENTRY(DIGEST_INIT, start),    ENTRY(DIGEST_UPDATE, SHA256_Update), ENTRY(DIGEST_FINAL, finish),
    ENTRY(DIGEST_GET_PARAMS, sizes), {0, NULL},
};
static const OSSL_ALGORITHM digests[] = {{"SHA2-256:SHA256", "provider=toy", sha256}, {NULL}};

static const OSSL_ALGORITHM *offered(void *provider, int operation, int *no_cache) {
    *no_cache = 0;
    return operation == OSSL_OP_DIGEST && !in_mode("idle") ? digests : NULL;
}

static const OSSL_DISPATCH functions[] = {ENTRY(PROVIDER_QUERY_OPERATION, offered), {0, NULL}};

int OSSL_provider_init(const OSSL_CORE_HANDLE *core, const OSSL_DISPATCH *in,
                       const OSSL_DISPATCH **out, void **provider) {
    *out = functions;
    *provider = NULL;
    return !in_mode("broken");
}

#endif
