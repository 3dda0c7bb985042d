"""What a software trial's evidence must show. test_accelerators.py gathers real evidence."""

import pytest

from experiments.tools.openssl import read as openssl
from store.records import Record, Step

ORDINARY = (
    "library /usr/lib/libcrypto.so.3\nlibrary /usr/lib/ld-linux-aarch64.so.1\nprocess openssl\n"
)
PKA = {"library": "pka.so", "linked_to": "libbfengine.so", "open_files": ["/dev/pka/*"]}


def problems(seen):
    record = Record(
        experiment="speed",
        placement="nic",
        device="card",
        factors={},
        repetition=1,
        steps={"loaded": Step("card", "", seen)},
        evidence={"accelerators": {"asked": "none", "offered": {"pka": PKA}}},
    )
    return " ".join(openssl.accelerator_problems(record))


def test_ordinary_libraries_pass():
    assert problems(ORDINARY) == ""


@pytest.mark.parametrize(
    ("seen", "words"),
    [
        ("", "was not seen running"),
        (ORDINARY + "hidden 42", "memory map could not be read"),
        (ORDINARY + "library /usr/lib/libbfengine.so.1.0.0", "had /usr/lib/libbfengine.so.1.0.0"),
        (ORDINARY + "library /usr/lib/engines-3/libother.so", "had /usr/lib/engines-3/libother.so"),
        (ORDINARY + "library /opt/vendor/fast.so", "had /opt/vendor/fast.so"),
        (ORDINARY + "open /dev/pka/3", "had /dev/pka/3"),
    ],
)
def test_anything_else_does_not(seen, words):
    assert words in problems(seen)
