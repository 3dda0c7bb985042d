"""Which two CPUs DPDK gets, on machines with threads and NUMA nodes, and its imported logs."""

import pytest

from experiments.registry import evaluate
from experiments.tools.dpdk.cpus import CpuPair, choose_cpus
from store.records import Record, Row, Source

#: The threads of a core have neighbouring numbers, as in many virtual machines.
CORE_OF = {cpu: {cpu, cpu ^ 1} for cpu in range(8)}


@pytest.mark.parametrize(
    ("allowed", "core_of", "local", "expected"),
    [
        (range(8), {}, (), CpuPair(0, 1, siblings=False, remote=False)),
        (range(8), CORE_OF, (), CpuPair(0, 2, siblings=False, remote=False)),
        (range(8), CORE_OF, range(4, 8), CpuPair(0, 4, siblings=False, remote=False)),
        ((0, 4), CORE_OF, range(4), CpuPair(4, 0, siblings=False, remote=False)),
        ((0, 1), CORE_OF, range(4, 8), CpuPair(0, 1, siblings=True, remote=True)),
    ],
)
def test_the_measured_cpu_has_its_own_core_near_the_device(allowed, core_of, local, expected):
    assert choose_cpus(set(allowed), core_of, set(local)) == expected


@pytest.mark.parametrize(("accelerator", "check"), [("none", ""), ("qat", "queue-wait")])
def test_an_accelerators_imported_latency_may_be_the_wait_in_its_queue(accelerator, check):
    source = Source("log", 1, (Row("throughput", 1e9, "bit/s"), Row("latency_mean", 0.5, "s")))
    record = Record("cryptodev", "nic", "nic", {"accelerator": accelerator}, 1, {}, source=source)
    assert [row.check for row in evaluate(record).rows] == ["", check]
