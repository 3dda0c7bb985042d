"""How a record whose output is damaged is judged."""

import json

from experiments import registry
from store.records import Record, Step


def test_an_output_with_a_count_of_zero_makes_the_trial_invalid():
    report = json.dumps({"first": "served", "served": 0, "count": 0})
    steps = {"handshakes": Step("client", "generator", report, "", 0, 0, 1)}
    record = Record("capacity", "host", "server", {"workload": "handshake"}, 1, steps=steps)
    judged = registry.evaluate(record)
    assert (judged.status, "count of zero" in judged.reason) == ("invalid", True)
