"""From samples to joules, for any experiment."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from experiments.tools.energy import read as energy_read
from hosts import energy
from hosts.config.inventory import HostEntry
from hosts.errors import Refused
from store.records import Record, Step
from tests.support import lab

RANGES_UJ = [262_143_328_850, 65_712_999_613]


def sampled(text, unit, ranges_uj=()):
    evidence = {"energy": {"unit": unit, "ranges_uj": ranges_uj}}
    steps = {"energy": Step("server", "", text)}
    return energy_read.device_energy(
        Record("ktls", "host", "server", {}, 1, steps=steps, evidence=evidence)
    )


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
    with pytest.raises(energy_read.NoEnergy, match=reason):
        sampled(text, unit, RANGES_UJ if unit == "uJ" else ())


class Zones:
    """A host that lists these zones, and lets no one read them unless `readable`."""

    def __init__(self, listing, readable=True):
        self.spec = SimpleNamespace(entry=HostEntry())
        self.ask = lambda script: listing if "for zone" in script else "1\n" * readable

    @property
    def root(self):
        raise Refused("this needs root")


def test_the_smallest_range_is_read_four_times_before_it_could_wrap():
    host = Zones(f"intel-rapl:0 package-0 {RANGES_UJ[0]}\nintel-rapl:0:0 dram {RANGES_UJ[1]}\n")
    period_s = energy.source(host, None).period_s
    assert 4 * period_s * energy_read.MAX_WATTS == pytest.approx(RANGES_UJ[1] / 1e6)


def test_psys_stands_in_only_where_there_is_no_package():
    assert energy.source(Zones("intel-rapl:0 psys 1000000000\n"), None).title == "RAPL (psys)"


def test_rapl_that_only_root_may_read():
    with pytest.raises(energy.NoSource, match="energy cannot be read: this needs root"):
        energy.source(Zones("intel-rapl:0 package-0 1000000000\n", readable=False), None)


def test_rapl_is_no_hosts_own_where_hosts_share_a_kernel():
    host = Zones("intel-rapl:0 package-0 1000000000\n")
    assert energy.dedicated_source(host, shared_kernel=False).title == "RAPL (package-0)"
    assert energy.dedicated_source(host, shared_kernel=True) is None


def stand_in(command, unit="W"):
    return {"meter": {"command": command, "unit": unit}}


def energy_of(result):
    return {name: at for name, at in result.values.items() if name.startswith(("power", "energy"))}


@pytest.mark.lab
def test_any_experiment_meters_the_server_and_the_card(tmp_path):
    # This counter gains a joule in each hundredth of a second.
    counter = stand_in("read -r t _ </proc/uptime; echo ${t%.*}${t#*.}", "J")
    hosts = {"lab": True, "server": stand_in("echo 200"), "nics": {"nic": counter}}
    point = {"workload": "sustained", "rate": 200, "duration_s": 3, "threading": "single"}
    for each in lab.measure(tmp_path, "radius", point, hosts):
        found = energy_of(each)
        assert found["power_server"] == pytest.approx(200)
        assert found["power_nic"] == pytest.approx(100, rel=0.1)
        assert found["energy_server"] >= 200 * 2.9


@pytest.mark.lab
def test_a_device_that_works_alone_is_metered_alone_and_a_bad_meter_spoils_only_its_rows(tmp_path):
    nics = {"bare": {}, "broken": stand_in("echo no sensor")}
    hosts = {"lab": True, "server": stand_in("echo 200"), "nics": nics}
    results = lab.measure(
        tmp_path, "speed", {"algorithm": "sha256", "size": 16, "duration_s": 2}, hosts
    )
    by_device = {each.record.device: each for each in results}
    assert {each.status for each in results} == {"ok"}
    assert set(energy_of(by_device["server"])) == {"energy_server", "power_server"}
    assert energy_read.read(by_device["bare"].record) == ((), ())
    rows, gaps = energy_read.read(by_device["broken"].record)
    assert (rows, [gap.metric for gap in gaps]) == ((), ["energy_nic", "power_nic"])
    assert "not 'no sensor'" in gaps[0].reason
