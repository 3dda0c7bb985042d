/* Finds out whether libcrypto does AES-GCM with the CPU's own instructions, by watching it.
 *
 * A mask in the environment is only a request, and OpenSSL 1.1.1 cannot say what became of it. So
 * a timer interrupts the cipher, and the instruction at which it stopped is decoded.
 */
#ifndef INSTRUCTIONS_H
#define INSTRUCTIONS_H

#include <stdint.h>

struct sightings {
    /* 0 on a CPU that is neither x86-64 nor 64-bit Arm. */
    int samples;
    /* Those that fell on an AES instruction, and on a carry-less multiplication. */
    int aes, multiply;
};

struct sightings watch_instructions(uint8_t algorithm);

#endif
