"""A LaTeX paper that cites the release's keys of numbers.tex still finds them."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import pytest

from analysis.run import Run, describe
from figures.kit.style import Style
from paper import macros
from paper.sources import Sources
from tests.support import authors
from tests.support.lab import ROOT
from tests.support.runs import MadeUp, around

pytestmark = pytest.mark.slow
KEYS = json.loads(gzip.decompress((Path(__file__).parent / "number-keys.json.gz").read_bytes()))


def entries(path):
    found = list(macros.entries(Sources(Run(path), Style()), ""))
    assert len(found) == len(dict(found))
    return dict(found)


def test_the_example_run_has_every_released_key():
    assert set(KEYS["example"]) - set(entries(ROOT / "data/example-run")) == set()


def test_the_authors_logs_have_every_released_key(shared, tmp_path_factory):
    assert set(KEYS["authors"]) - set(entries(authors.imported(shared, tmp_path_factory))) == set()


@pytest.mark.parametrize(
    ("earlier", "offloads", "value"),
    [("all", ["all", "packet"], "1.00 ms"), (None, ["packet"], "2.00 ms")],
)
def test_a_key_from_before_a_factor_means_the_level_of_that_time(
    tmp_path, monkeypatch, earlier, offloads, value
):
    gained = replace(describe("vpn"), earlier=describe("vpn").earlier | {"offload": earlier})
    monkeypatch.setattr(macros, "describe", lambda _: gained)
    made, rtt = MadeUp(tmp_path), {"all": 1e-3, "packet": 2e-3, "crypto": 3e-3}
    record = {"evidence": {"esp": "kernel"}}
    for offload in offloads:
        point = {"cipher": "aes-256-gcm", "offload": offload}
        made.add("vpn", "card", point, record, rtt=around(rtt[offload]))
    key = "vpn/card/cipher=aes-256-gcm/esp=kernel/rtt"
    assert entries(tmp_path)[key]["value"].replace("\N{NO-BREAK SPACE}", " ") == value

    made.add("vpn", "card", point | {"offload": "crypto"}, record, rtt=around(rtt["crypto"]))
    assert (key in entries(tmp_path)) == bool(earlier), "a key never has two meanings"
