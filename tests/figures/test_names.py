"""Shipped factors, levels and metrics have proper names, and a user's own stay as written."""

import pytest

from analysis import naming, words
from experiments import registry
from nicbench.engine import sweep


@pytest.mark.parametrize(
    ("experiment", "levels", "said"),
    [
        ("speed", {"algorithm": "sha256", "size": 1024, "accelerator": "none"}, "SHA-256, 1 KiB"),
        ("https", {"tls": "1.3", "workers": 1, "accelerator": "pka"}, "TLS 1.3, 1 worker, PKA"),
        ("vpn", {"packet_size": "1024", "tunnels": 1000}, "1 KiB packets, 1,000 tunnels"),
        ("vpn", {"packet_size": "imix", "cipher": "aes128gcm16"}, "IMIX, aes128gcm16"),
        ("scaling", {"processes": 1, "async_jobs": 0}, "1 process, synchronous"),
        ("mine", {"tls": "1.3", "cipher": "aes-256-gcm"}, "tls 1.3, cipher aes-256-gcm"),
    ],
)
def test_a_point_in_words(experiment, levels, said):
    assert words.plain(naming.point(experiment, levels)) == said


def test_only_a_shipped_name_is_changed():
    def names(experiment):
        found = naming.factor(experiment, "tls"), naming.metric(experiment, "rtt")
        return [naming.heading(experiment, name) for name in found]

    assert names("vpn") == ["TLS version", "Round-trip time"]
    assert names("mine") == ["tls", "rtt"]


@pytest.mark.parametrize("experiment", registry.descriptions())
def test_no_level_of_a_shipped_sweep_keeps_its_raw_spelling(experiment):
    levels = {item for point in sweep.load(experiment, "paper") for item in point.factors.items()}
    named = {naming.level(experiment, name, at) for name, at in levels if isinstance(at, str)}
    assert [text for text in named if text.islower() and not text.replace(" ", "").isalpha()] == []
