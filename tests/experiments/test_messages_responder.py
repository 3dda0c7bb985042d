"""The responder, built with the sanitizers: right answers, bad packets, and the CPU's instructions."""

import platform
import random
import shutil
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from experiments.messages import programs
from experiments.tools import compiler
from experiments.tools.openssl import mask
from tests.support import c_programs
from tests.support import messages_reference as reference
from tests.support.messages import KEY, responding
from tests.support.messages_reference import AUTH_SET, AUTH_TEST, DEC, DONE, ENC, REJECTED, message

pytestmark = pytest.mark.slow
x = bytes.fromhex

SUNSCREEN = (
    b"Ladies and Gentlemen of the class of '99: If I could offer you only one tip for the future, "
    b"sunscreen would be it."
)
GCM_KEY, GCM_NONCE = x("feffe9928665731c6d6a8f9467308308") * 2, x("cafebabefacedbaddecaf888")
GCM_PLAIN = x(
    "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"
    "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b391aafd255"
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return c_programs.build(programs.RESPONDER, tmp_path_factory.mktemp("c"), *c_programs.SANITIZED)


def parts(reply):
    return reply[3], reply[24:40], reply[40:]


@pytest.mark.parametrize(
    ("algorithm", "cipher", "tag"),
    [
        pytest.param(
            2,
            "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e"
            "21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091473f5985",
            "4d5c2af327cd64a62cf35abd2ba6fab4",
            id="case 3",
        ),
        pytest.param(
            1,
            "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa"
            "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662898015ad",
            "b094dac5d93471bdec1a502270e3cc6c",
            id="case 15",
        ),
    ],
)
def test_vectors_of_the_gcm_specification_submitted_to_nist(program, algorithm, cipher, tag):
    with responding(program, key=GCM_KEY) as responder:

        def ask(kind, body, tag=b""):
            return parts(responder.ask(message(algorithm, kind, GCM_NONCE, body, tag)))

        assert ask(AUTH_SET | ENC, GCM_PLAIN) == (DONE, x(tag), x(cipher))
        assert ask(AUTH_TEST | DEC, x(cipher), x(tag)) == (DONE, x(tag), GCM_PLAIN)
        assert ask(ENC, GCM_PLAIN) == (DONE, bytes(16), x(cipher))
        assert ask(DEC, x(cipher)) == (DONE, bytes(16), GCM_PLAIN)


def test_nist_vector_with_associated_data_alone(program):
    key = x("78dc4e0aaf52d935c3c01eea57428f00ca1fd475f5da86a49c8dd73d68c8e223")
    nonce, body = x("d79cf22d504cc793c3fb6c8a"), x("b96baa8c1c75a671bfb2d08d06be5f36")
    with responding(program, key=key) as responder:
        reply = responder.ask(message(1, AUTH_SET, nonce, body))
    assert parts(reply) == (DONE, x("3e5d486aa2e30b22e040b85723a06e76"), body)


def test_rfc_8439_section_2_4_2(program):
    nonce = x("000000000000004a00000000")
    cipher = x(
        "6e2e359a2568f98041ba0728dd0d6981e97e7aec1d4360c20a27afccfd9fae0bf91b65c5524733ab"
        "8f593dabcd62b3571639d624e65152ab8f530c359f0861d807ca0dbf500d6a6156a38e088a22b65e"
        "52bc514d16ccf806818ce91ab77937365af90bbf74a35be6b40b8eedf2785e42874d"
    )
    assert reference.chacha(20, KEY, nonce, 1, SUNSCREEN) == cipher
    with responding(program) as responder:
        assert responder.ask(message(3, ENC, nonce, SUNSCREEN))[40:] == cipher


def test_rfc_8439_section_2_8_2(program):
    """The wire has no associated data beside a ciphertext, so the tag is checked by way of the reference."""
    key, nonce = bytes(range(0x80, 0xA0)), x("070000004041424344454647")
    cipher, tag = reference.seal(3, key, nonce, SUNSCREEN, x("50515253c0c1c2c3c4c5c6c7"))
    assert (cipher[:16].hex(), cipher[-2:].hex()) == ("d31a8d34648e60db7b86afbc53ef7ec2", "6116")
    assert tag.hex() == "1ae10b594f09e26a7e902ecbd0600691"
    with responding(program, key=key) as responder:
        reply = responder.ask(message(3, AUTH_SET | ENC, nonce, SUNSCREEN))
    assert parts(reply) == (DONE, reference.seal(3, key, nonce, SUNSCREEN)[1], cipher)
    assert reply[40:] + reply[24:40] == ChaCha20Poly1305(key).encrypt(nonce, SUNSCREEN, None)


def valid(chance, algorithm, kind, length):
    nonce, body, tag = chance.randbytes(12), chance.randbytes(length), chance.randbytes(16)
    if kind & AUTH_TEST:
        setting = AUTH_SET | ENC if kind & DEC else AUTH_SET
        _, tag, body = parts(reference.reply(message(algorithm, setting, nonce, body, tag), KEY))
    return message(algorithm, kind, nonce, body, tag, chance.getrandbits(32))


@pytest.mark.parametrize("environment", [{}, mask.MASK], ids=["native", "masked"])
def test_every_primitive_agrees_with_the_reference(program, environment):
    chance = random.Random(1)
    with responding(program, environment=environment) as responder:
        for length in (0, 1, 15, 24, 63, 64, 65, 216, 1424):
            for algorithm in reference.ALGORITHMS.values():
                for kind in reference.PRIMITIVES.values():
                    request = valid(chance, algorithm, kind, length)
                    reply = responder.ask(request)
                    assert (reply[3], reply) == (DONE, reference.reply(request, KEY))


@pytest.mark.parametrize("algorithm", reference.ALGORITHMS.values())
def test_a_change_to_any_byte_of_nonce_tag_or_body_is_rejected(program, algorithm):
    unused = range(28, 40) if algorithm == 4 else ()
    with responding(program) as responder:
        for kind in (AUTH_TEST, AUTH_TEST | DEC):
            request = valid(random.Random(2), algorithm, kind, 70)
            for at in set(range(12, len(request))) - set(unused):
                forged = bytearray(request)
                forged[at] ^= 1 << at % 8
                assert parts(responder.ask(forged))[::2] == (REJECTED, bytes(70))
            assert responder.ask(request)[3] == DONE


def test_malformed_packets_are_dropped_or_declined_and_harm_nothing(program):
    chance, dropped = random.Random(3), 0
    lengths = [*range(45), 8971, 8972, 8973, 20_000, 65_507]
    lengths += [chance.randrange(200) for _ in range(3000)]
    with responding(program) as responder:
        for length in lengths:
            start = [1, chance.randrange(6), chance.choice([0, 1, 2, 3, 4, 5, 8, 10, 12, 15]), 0]
            if length < 200 and chance.random() < 0.4:
                start[chance.randrange(4)] = chance.randrange(256)
            packet = (bytes(start) + chance.randbytes(length))[:length]
            if expected := reference.reply(packet, KEY):
                # Had it answered a packet that it should drop, that answer would be read here.
                reply = responder.ask(packet)
                assert reply[:8] + reply[12:] == expected[:8] + expected[12:]
            else:
                responder.socket.send(packet)
                dropped += 1
        assert responder.ask(message(0, 0, b"", b"still here"))[40:] == b"still here"
    assert responder.report["malformed"] == dropped > 500


def test_compute_time_is_filled_only_on_request(program):
    with responding(program, address="::1") as responder:
        times = [
            struct.unpack_from("!I", responder.ask(message(4, kind, b"", bytes(8000))), 8)[0]
            for kind in (ENC, ENC | reference.TIMED)
        ]
    assert times[0] == 0 < times[1]


def test_it_listens_on_its_address_alone(program):
    with responding(program) as responder, socket.socket(type=socket.SOCK_DGRAM) as other:
        other.settimeout(30)
        other.connect(("127.0.0.2", responder.port))
        other.send(message(0, 0, b"", b""))
        with pytest.raises(ConnectionRefusedError):
            other.recv(100)


@pytest.mark.parametrize(
    ("argument", "key", "complaint"),
    [
        ("address=0.0.0.0", KEY.hex(), "address of one interface"),
        ("address=::", KEY.hex(), "address of one interface"),
        ("port=http", KEY.hex(), "port must be a number"),
        ("wacth=aes-256-gcm", KEY.hex(), "unknown argument wacth"),
        ("watch=des", KEY.hex(), "no algorithm 'des'"),
        ("watch=none", KEY.hex()[:-1], "64 hexadecimal digits"),
        ("watch=none", KEY.hex() + "00", "64 hexadecimal digits"),
        ("watch=none", "", "64 hexadecimal digits"),
    ],
)
def test_bad_arguments_are_named(program, tmp_path, argument, key, complaint):
    (tmp_path / "key").write_text(key)
    command = [program, argument, "address=127.0.0.1", "port=18500", f"key={tmp_path}/key"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert done.returncode == 2
    assert complaint in done.stderr
    assert KEY.hex()[:20] not in done.stderr


@pytest.mark.skipif(" aes " not in Path("/proc/cpuinfo").read_text(), reason="no AES instructions")
@pytest.mark.parametrize("masked", [False, True])
def test_it_sees_whether_aes_instructions_run(program, masked):
    environment = mask.MASK if masked else {}
    with responding(program, "watch=aes-256-gcm", environment=environment) as responder:
        seen = responder.report
    assert seen["samples"] == 450
    assert (seen["aes"] > 0, seen["multiply"] > 0) == (not masked, not masked)


#: In libcrypto's place: a loop over the instructions under test.
ARM_LOOP = r"""
#include <stdio.h>
#include "instructions.h"
#include "primitives.h"
void primitives_apply(uint8_t *message, size_t size) {
    for (size_t i = 0; i < size / 16; i++)
        if (message[1])
            __asm__ volatile("aese v0.16b, v1.16b; pmull2 v2.1q, v3.2d, v4.2d" ::: "v0", "v2");
        else
            __asm__ volatile("tbl v0.16b, {v1.16b}, v2.16b; pmull v2.8h, v3.8b, v4.8b" ::: "v0", "v2");
}
int main(int count, char **words) {
    struct sightings seen = watch_instructions(words[count - 1][0] == '1');
    printf("%d %d %d", seen.samples, seen.aes > 0, seen.multiply > 0);
}
"""


@pytest.mark.skipif(
    not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")),
    reason="needs an Arm compiler and qemu-aarch64",
)
def test_on_arm_the_sources_compile_and_the_instructions_are_told_apart(tmp_path):
    cross = ["aarch64-linux-gnu-gcc", *compiler.FLAGS, "-Werror", f"-I{programs.FOLDER}"]
    headers = [f"-idirafter/usr/include/{each}" for each in ("", f"{platform.machine()}-linux-gnu")]
    subprocess.run([*cross, *headers, "-fsyntax-only", *programs.FOLDER.glob("*.c")], check=True)
    (tmp_path / "loop.c").write_text(ARM_LOOP)
    sources = ["loop.c", programs.FOLDER / "instructions.c"]
    subprocess.run([*cross, "-march=armv8-a+crypto", "-static", *sources], cwd=tmp_path, check=True)
    command = [shutil.which("qemu-aarch64"), tmp_path / "a.out"]
    seen = [subprocess.check_output([*command, on], timeout=60) for on in "10"]
    assert seen == [b"450 1 1", b"450 0 0"]
