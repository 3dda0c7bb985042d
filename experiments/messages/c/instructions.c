#define _GNU_SOURCE
#include "instructions.h"

#include <signal.h>
#include <stddef.h>
#include <sys/time.h>
#include <ucontext.h>

#include "primitives.h"
#include "support.h"
#include "wire.h"

/* Bits, for the kinds of instruction that were about to run. */
enum { OTHER = 0, AES = 1, MULTIPLY = 2 };

#if defined(__x86_64__)
enum { SAMPLES_EACH = 150 };

static int interrupted(const ucontext_t *context) {
    const uint8_t *code = (const uint8_t *)context->uc_mcontext.gregs[REG_RIP];
    int map = 0, opcode = 0; /* Map 2 is 0F 38, and map 3 is 0F 3A. */
    if (code[0] == 0xc4) {   /* VEX */
        map = code[1] & 31;
        opcode = code[3];
    } else if (code[0] == 0x62) { /* EVEX */
        map = code[1] & 7;
        opcode = code[4];
    } else if (code[0] == 0x66) {
        code += (code[1] & 0xf0) == 0x40 ? 2 : 1; /* REX */
        if (code[0] == 0x0f && (code[1] == 0x38 || code[1] == 0x3a)) {
            map = code[1] == 0x38 ? 2 : 3;
            opcode = code[2];
        }
    }
    if (map == 2 && opcode >= 0xdc && opcode <= 0xdf) /* AESENC to AESDECLAST */
        return AES;
    return map == 3 && opcode == 0x44 ? MULTIPLY : OTHER; /* PCLMULQDQ */
}
#elif defined(__aarch64__)
enum { SAMPLES_EACH = 150 };

/* An emulator stops only where a run of instructions begins, so all up to the next branch count. */
static int interrupted(const ucontext_t *context) {
    int kinds = OTHER;
    const uint32_t *code = (const uint32_t *)context->uc_mcontext.pc;
    for (; (*code & 0x1c000000) != 0x14000000; code++) {
        if ((*code & 0xffffcc00) == 0x4e284800) /* AESE, AESD, AESMC, AESIMC */
            kinds |= AES;
        /* PMULL and PMULL2 on 64 bits. Those on 8 bits are plain NEON. */
        if ((*code & 0xbfe0fc00) == 0x0ee0e000)
            kinds |= MULTIPLY;
    }
    return kinds;
}
#else
enum { SAMPLES_EACH = 0 };

static int interrupted(const ucontext_t *context) {
    (void)context;
    return OTHER;
}
#endif

static volatile sig_atomic_t in_cipher, rang, samples, aes, multiply;

static void sample(int number, siginfo_t *about, void *context) {
    (void)number;
    (void)about;
    if (in_cipher) {
        int kinds = interrupted(context);
        aes += !!(kinds & AES);
        multiply += !!(kinds & MULTIPLY);
        samples++;
    }
    rang = 1;
}

static uint8_t message[4096];

static int64_t microseconds_a_call(void) {
    int64_t fastest = INT64_MAX;
    for (int i = 0; i < 3; i++) {
        int64_t began = now();
        primitives_apply(message, sizeof message);
        int64_t took = now() - began;
        fastest = took < fastest ? took : fastest;
    }
    return fastest / 1000 + 1;
}

/* The delays are spread over a whole call, or on a slow CPU all would end before its inner loop. */
static void take_samples(void) {
    int64_t spread = microseconds_a_call() + 16, lead = 10;
    for (int taken = 0; taken < SAMPLES_EACH;) {
        int64_t delay = lead + spread * taken / (SAMPLES_EACH + 1);
        struct itimerval once = {.it_value = {delay / 1000000, delay % 1000000}};
        int before = samples;
        rang = 0;
        setitimer(ITIMER_REAL, &once, NULL);
        in_cipher = 1;
        while (!rang)
            primitives_apply(message, sizeof message);
        in_cipher = 0;
        if (samples > before)
            taken++;
        else
            lead++; /* It rang before the cipher began. */
    }
}

struct sightings watch_instructions(uint8_t algorithm) {
    /* libcrypto chooses its code anew for each of these. */
    static const uint8_t types[] = {AUTH_SET | ENC, ENC, AUTH_SET};
    struct sigaction action = {.sa_sigaction = sample, .sa_flags = SA_SIGINFO};
    sigaction(SIGALRM, &action, NULL);
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    sigprocmask(SIG_UNBLOCK, &alarm, NULL);

    message[AT_ALGORITHM] = algorithm;
    for (size_t i = 0; i < sizeof types; i++) {
        message[AT_TYPE] = types[i];
        take_samples();
    }
    return (struct sightings){samples, aes, multiply};
}
