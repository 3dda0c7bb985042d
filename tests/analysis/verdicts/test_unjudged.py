"""A point that one side has no valid trial for is named, with the side and the reason."""

from analysis import verdict_tables
from tests.support.runs import MadeUp, around

GCM, CBC = {"cipher": "aes-256-gcm"}, {"cipher": "aes-256-cbc"}
SIGN = {"algorithm": "rsa2048", "operation": "sign"}


def unjudged(made):
    table = verdict_tables.table(made.run(), "unjudged")
    columns = ["device", "label", "goal", "lacking", "reason"]
    return sorted(table[columns].itertuples(index=False, name=None))


def test_each_way_to_lack_a_side(tmp_path):
    made = MadeUp(tmp_path)
    both = {"rtt": 1, "throughput": 1}
    made.add("vpn", "server", GCM, **both)
    made.add("vpn", "card", GCM, rtt=1)
    made.add("vpn", "server", CBC, {"outcome": "invalid", "reason": "leak"}, rtt=1)
    made.add("vpn", "card", CBC, **both)
    made.add("speed", "server", SIGN, rate=1)
    made.add("speed", "card", SIGN, {"outcome": "failed", "reason": "hung"})
    made.add("speed", "server", SIGN | {"algorithm": "dsa2048"}, rate=1)
    made.add("speed", "card", SIGN | {"algorithm": "rsa4096"}, rate=1)
    assert unjudged(made) == [
        ("card", "aes-256-cbc", "latency", "server", "invalid: leak"),
        ("card", "aes-256-cbc", "throughput", "server", "invalid: leak"),
        ("card", "aes-256-gcm", "throughput", "card", "not recorded"),
        ("card", "dsa2048", "throughput", "card", "no trial"),
        ("card", "rsa2048", "throughput", "card", "failed: hung"),
        ("card", "rsa4096", "throughput", "server", "no trial"),
    ]


def test_an_accelerator_without_a_result_is_named_and_a_point_with_one_is_not(tmp_path):
    made = MadeUp(tmp_path)
    for device in ("server", "card"):
        made.add("speed", device, SIGN, rate=around(100))
        made.add("speed", device, SIGN, {"outcome": "failed"})
    made.add("vpn", "card", GCM, loss=0)
    refused = {"outcome": "unsupported", "reason": "needs root"}
    made.add("speed", "card", SIGN | {"accelerator": "pka"}, refused)
    assert unjudged(made) == [
        ("card", "rsa2048 pka", "throughput", "card", "unsupported: needs root")
    ]
