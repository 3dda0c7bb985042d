/* ChaCha with any number of rounds, and CRC-32: libcrypto has neither.
 *
 * Ten rounds with an encrypted CRC are a benchmark workload, UNFIT TO PROTECT DATA. A CRC is
 * linear, so anyone can alter a message and mend its tag without the key.
 */
#ifndef CHACHA10_H
#define CHACHA10_H

#include <stddef.h>
#include <stdint.h>

/* XORs `data` with the key stream, from block `counter` on. The state is that of RFC 8439. */
void chacha_xor(int rounds, const uint8_t *key, const uint8_t *nonce, uint32_t counter,
                uint8_t *data, size_t length);

/* The CRC of Ethernet and zlib. Call `crc_prepare` once before. */
void crc_prepare(void);
uint32_t crc_of(const uint8_t *data, size_t length);

#endif
