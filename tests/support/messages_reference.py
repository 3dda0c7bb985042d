"""A second responder, written from docs/messages.md. It shares no code with the first.

As a script it plays an external device: messages_reference.py ADDRESS PORT KEY_FILE
"""

import socket
import struct
import sys
import zlib
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

ALGORITHMS = {"aes-256-gcm": 1, "aes-128-gcm": 2, "chacha20-poly1305": 3, "chacha10-insecure": 4}
AUTH_SET, AUTH_TEST, ENC, DEC, TIMED = 1, 2, 4, 8, 16
PRIMITIVES = {
    "forward": 0,
    "enc": ENC,
    "dec": DEC,
    "auth_set": AUTH_SET,
    "auth_test": AUTH_TEST,
    "auth_set+enc": AUTH_SET | ENC,
    "auth_test+dec": AUTH_TEST | DEC,
}
REQUEST, DONE, REJECTED, UNSUPPORTED = range(4)
HEADER = struct.Struct("!BBBBII12s16s")
_QUARTERS = [(0, 4, 8, 12), (1, 5, 9, 13), (2, 6, 10, 14), (3, 7, 11, 15)]
_QUARTERS += [(0, 5, 10, 15), (1, 6, 11, 12), (2, 7, 8, 13), (3, 4, 9, 14)]


def chacha(rounds, key, nonce, counter, data):
    stream = b""
    while len(stream) < len(data):
        block = (counter + len(stream) // 64).to_bytes(4, "little")
        start = struct.unpack("<16I", b"expand 32-byte k" + key + block + nonce)
        x = list(start)
        for a, b, c, d in _QUARTERS * (rounds // 2):
            for p, q, r, bits in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                x[p] = (x[p] + x[q]) % 2**32
                mixed = x[r] ^ x[p]
                x[r] = (mixed << bits | mixed >> 32 - bits) % 2**32
        stream += struct.pack("<16I", *((i + j) % 2**32 for i, j in zip(x, start, strict=True)))
    return bytes(i ^ j for i, j in zip(data, stream, strict=False))


def chacha20_poly1305(key, nonce, plain, associated):
    secret, cipher = chacha(20, key, nonce, 0, bytes(32)), chacha(20, key, nonce, 1, plain)
    data = b"".join(each + bytes(-len(each) % 16) for each in (associated, cipher))
    data += struct.pack("<QQ", len(associated), len(cipher))
    r = int.from_bytes(secret[:16], "little") & 0x0FFFFFFC0FFFFFFC0FFFFFFC0FFFFFFF
    total = 0
    for at in range(0, len(data), 16):
        total = (total + int.from_bytes(data[at : at + 16] + b"\1", "little")) * r % (2**130 - 5)
    return cipher + ((total + int.from_bytes(secret[16:], "little")) % 2**128).to_bytes(
        16, "little"
    )


def seal(algorithm, key, nonce, plain, associated=b""):
    """The ciphertext and the tag."""
    if algorithm == 4:
        crc = zlib.crc32(plain + associated).to_bytes(4, "big")
        return chacha(10, key, nonce, 1, plain), chacha(10, key, nonce, 0, crc)
    if algorithm == 3:
        sealed = chacha20_poly1305(key, nonce, plain, associated)
    else:
        sealed = AESGCM(key[: 32 // algorithm]).encrypt(nonce, plain, associated)
    return sealed[:-16], sealed[-16:]


def message(algorithm, kind, nonce, body, tag=b"", number=0):
    return HEADER.pack(1, algorithm, kind, REQUEST, number, 0, nonce, tag) + body


def reply(request, key):
    """None for a datagram that is dropped. The compute time is left as it came."""
    if not HEADER.size <= len(request) <= 8972 or (request[0], request[3]) != (1, REQUEST):
        return None
    _, algorithm, flags, _, number, compute, nonce, tag = HEADER.unpack_from(request)
    kind, body, status = flags & ~TIMED, request[HEADER.size :], DONE
    if kind not in PRIMITIVES.values() or algorithm > 4 or (kind and not algorithm):
        status = UNSUPPORTED
    elif kind:
        plain = seal(algorithm, key, nonce, body)[0] if kind & DEC else body
        cipher, right = seal(
            algorithm, key, nonce, *((plain,) if kind & (ENC | DEC) else (b"", plain))
        )
        body = cipher if kind & ENC else plain
        if kind & AUTH_SET:
            tag = right + tag[len(right) :]
        if kind & AUTH_TEST and not tag.startswith(right):
            status, body = REJECTED, bytes(len(body))
    return HEADER.pack(1, algorithm, flags, status, number, compute, nonce, tag) + body


if __name__ == "__main__":
    its_key = bytes.fromhex(Path(sys.argv[3]).read_text())
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind((sys.argv[1], int(sys.argv[2])))
        listener.settimeout(300)
        print("listening", flush=True)
        while True:
            received, sender = listener.recvfrom(9000)
            if answer := reply(received, its_key):
                listener.sendto(answer, sender)
