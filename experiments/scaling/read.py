"""Reads a run of `openssl speed` on several cores, and checks which CPU instructions it saw."""

from typing import Literal

from experiments.reading import CoreCount, Description, Goal, Mask, Reading
from experiments.tools.factors import describe_factors, factor
from experiments.tools.openssl import read as openssl
from store.records import Record


class Factors(openssl.SpeedFactors):
    instructions: Literal["native", "masked"] | None = factor(
        "For AES: whether OpenSSL sees the CPU's crypto instructions. If this is not given, "
        "nicbench does not change which instructions OpenSSL sees.",
        default=None,
        tunable=True,
        before="accelerator",
    )
    async_jobs: int | Literal["all"] | None = factor(
        "Jobs in flight in each process; 0 is synchronous. `all` measures 0, and each number in "
        "the profile's `async_jobs`.",
        default="all",
        tunable=True,
    )
    processes: int | Literal["all"] = factor(
        "`all` is 1, 2, 4 and so on, up to the number of cores. A point with more processes than "
        "cores is `unsupported`.",
        default="all",
        tunable=True,
    )


DESCRIPTION = Description(
    title="Scaling with cores",
    method=(
        "Each trial runs openssl speed with one process for each core in use, and adds up their "
        "rates."
    ),
    method_where={
        "instructions == 'masked'": (
            "AES runs with the CPU’s crypto instructions (native) and with them hidden from "
            "OpenSSL (masked)."
        ),
        "accelerator != 'none'": (
            "Accelerators run synchronously, or with several asynchronous jobs in each process."
        ),
        "placement == 'nic'": (
            "A card’s capacity is its best mean over all settings, divided by the mean of one "
            "software process on the host; the interval allows for having picked the best."
        ),
    },
    **describe_factors(Factors),
    goals=(Goal("throughput", "throughput"), Goal("throughput", "rate")),
    labels=("setup",),
    axis="processes",
    mask=Mask("instructions", "masked"),
    group="companion",
    position=5,
    cross_checks=(CoreCount(but={"operation": "verify"}),),
)


def read(record: Record) -> Reading:
    reading = openssl.read(record)
    if level := record.factors["instructions"]:
        return reading.with_problems(*openssl.instruction_problems(record, str(level)))
    return reading
