"""What the shared loop relies on, for each experiment that there is."""

import importlib.util

import pytest

from experiments import registry
from experiments.registry import descriptions
from nicbench.engine import sweep

EXPERIMENTS = list(descriptions())


@pytest.mark.parametrize("effort", sweep.EFFORTS)
@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_effort_has_points_that_take_time(name, effort):
    points = sweep.load(name, effort)
    assert points
    assert all(registry.load(name).measuring_s(point.settings) > 0 for point in points)


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_each_has_a_figure_module(name):
    assert importlib.util.find_spec(f"figures.{name}")


def levels(name, effort, *factors):
    return {
        tuple(point.factors[factor] for factor in factors) for point in sweep.load(name, effort)
    }


def test_quick_has_every_point_of_the_papers_figures_three_times():
    sizes = (16, 64, 256, 1024, 8192, 16384)
    symmetric = {(name, size) for name in ("aes-256-gcm", "sha256", "sha512") for size in sizes}
    signatures = {(name, None) for name in ("dsa2048", "rsa2048", "rsa4096", "ecdsap256")}
    assert symmetric | signatures <= levels("speed", "quick", "algorithm", "size")
    assert {("plaintext",), ("aes-256-cbc",), ("aes-256-gcm",)} <= levels("vpn", "quick", "cipher")
    rates = {("sustained", rate) for rate in range(500, 9501, 1500)}
    assert rates | {("batch", None)} <= levels("radius", "quick", "workload", "rate")
    pages = (2**10, 10 * 2**10, 100 * 2**10, 2**20, 10 * 2**20)
    wanted = {(tls, "resumed", size) for tls in ("1.2", "1.3") for size in pages}
    assert wanted <= levels("https", "quick", "tls", "handshake", "size")
    for name in ("speed", "vpn", "radius", "https"):
        assert {point.repetitions for point in sweep.load(name, "quick")} == {3}


@pytest.mark.parametrize(
    ("name", "points", "trials", "seconds"),
    [
        ("speed", 62, 620, 10 * (50 * 3 + 6 * 20 + 3 * 10 + 3 * 6)),
        ("https", 22, 220, 220 * 180),
    ],
)
def test_paper_effort_is_the_protocol_in_full(name, points, trials, seconds):
    found = sweep.load(name, "paper")
    measuring_s = registry.load(name).measuring_s
    assert (len(found), sum(point.repetitions for point in found)) == (points, trials)
    assert sum(point.repetitions * measuring_s(point.settings) for point in found) == seconds
