"""Describes the experiment on DPDK's crypto drivers. The tool's reader reads its records."""

from typing import Annotated

from pydantic import Field

from experiments.reading import Description, Goal
from experiments.tools.dpdk import read as dpdk
from experiments.tools.factors import Count, describe_factors, factor


class Factors:
    algorithm: str = factor(
        "Such as `aes-256-gcm`, `aes-128-cbc` or `hmac-sha256`. Ciphers encrypt."
    )
    size: Annotated[int, Field(ge=1, le=32 * 1024)] = factor("Bytes in a buffer.")
    burst: Count = factor(
        "Operations handed to the driver at once.", default=32, phrase="in bursts of {}"
    )
    accelerator: str = factor(
        "One of the profile's `cryptodevs`. `none` is DPDK's OpenSSL driver. `all` measures that "
        "driver and every driver in `cryptodevs`.",
        default="all",
        tunable=True,
    )


DESCRIPTION = Description(
    title="DPDK crypto drivers",
    method=(
        "Each trial runs dpdk-test-crypto-perf on one core of the device, with one queue. It first "
        "checks the driver’s results against a known answer, and then times its throughput and the "
        "latency of an operation in a burst that finds the queue empty. Without an accelerator, the "
        "driver is DPDK’s OpenSSL driver, which is software."
    ),
    **describe_factors(Factors),
    one_core={},
    accelerator_labels=("driver",),
    goals=(Goal("throughput", "throughput"), Goal("latency", "latency_mean")),
    labels=("driver", "setup"),
    axis="size",
    group="extra",
    position=40,
)

read = dpdk.read
review = dpdk.review
