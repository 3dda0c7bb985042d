"""How a record whose output is damaged is judged."""

import json

from experiments import registry
from store.records import Record, Step


def test_an_output_with_a_count_of_zero_makes_the_trial_invalid():
    report = json.dumps({"first": "served", "served": 0, "count": 0})
    steps = {"handshakes": Step("client", "generator", report, "", 0, 0, 1)}
    point = {"workload": "handshake", "size": 1, "resumed_percent": 0}
    record = Record("capacity", "host", "server", point, 1, steps=steps)
    judged = registry.evaluate(record)
    assert (judged.status, "count of zero" in judged.reason) == ("invalid", True)
