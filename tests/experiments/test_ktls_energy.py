"""From samples to joules."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.ktls import energy, joules
from experiments.ktls.settings import Options
from experiments.trial import Unsupported
from hosts.errors import Refused
from store.records import Record, Step

RANGES_UJ = [262_143_328_850, 65_712_999_613]


def sampled(text, unit, ranges_uj=()):
    evidence = {"energy": {"unit": unit, "ranges_uj": ranges_uj}}
    steps = {"energy": Step("server", "", text)}
    return joules.sampled(Record("ktls", "host", "server", {}, 1, steps=steps, evidence=evidence))


@given(st.integers(1, 1999), st.integers(1, 1999), st.integers(0, RANGES_UJ[1]))
def test_an_hour_of_rapl_with_any_number_of_wraps(package_w, dram_w, start_uj):
    lines = [
        f"{t} {(start_uj + package_w * t * 10**6) % RANGES_UJ[0]} "
        f"{(start_uj + dram_w * t * 10**6) % RANGES_UJ[1]}"
        for t in range(0, 3601, 8)
    ]
    assert sampled("\n".join(lines), "uJ", RANGES_UJ) == ((package_w + dram_w) * 3600, 3600)


def test_watts_are_integrated_over_uneven_steps():
    assert sampled("10 100\n11 200\n14 200", "W") == (750, 4)


@pytest.mark.parametrize(
    ("text", "unit", "reason"),
    [
        ("0 5 5\n40 9 9", "uJ", "a wrap may be lost"),
        ("0 9000000 5\n1 4 9", "uJ", "RAPL jumped from 9000000 to 4"),
        ("0 5 5\n1 5 5", "uJ", "no energy used"),
        ("0 5 5\n1 9", "uJ", "expected 2 reading"),
        ("0 9\n1 3\n2 12", "J", "count of joules fell"),
        ("0 12 W\n1 12 W", "W", "not '12 W'"),
        ("0\n1", "W", "not ''"),
        ("0 nan\n1 3", "W", "not 'nan'"),
        ("0 -3\n1 9", "W", "not '-3'"),
        ("", "J", "no energy used"),
    ],
)
def test_readings_that_cannot_be_trusted_give_no_number(text, unit, reason):
    with pytest.raises(joules.NoEnergy, match=reason):
        sampled(text, unit, RANGES_UJ if unit == "uJ" else ())


class Zones:
    """A host that lists these zones, and lets no one read them unless `readable`."""

    def __init__(self, listing, readable=True):
        self.ask = lambda script: listing if "for zone" in script else "1\n" * readable

    @property
    def root(self):
        raise Refused("this needs root")


def test_the_smallest_range_is_read_four_times_before_it_could_wrap():
    host = Zones(f"intel-rapl:0 package-0 {RANGES_UJ[0]}\nintel-rapl:0:0 dram {RANGES_UJ[1]}\n")
    period_s = energy.source(host, Options()).period_s
    assert 4 * period_s * joules.MOST_WATTS == pytest.approx(RANGES_UJ[1] / 1e6)


def test_psys_stands_in_only_where_there_is_no_package():
    assert energy.source(Zones("intel-rapl:0 psys 1000000000\n"), Options()).title == "RAPL (psys)"


def test_rapl_that_only_root_may_read():
    with pytest.raises(Unsupported, match="energy cannot be read: this needs root"):
        energy.source(Zones("intel-rapl:0 package-0 1000000000\n", readable=False), Options())
