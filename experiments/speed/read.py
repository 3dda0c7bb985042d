"""Describes the experiment on cryptographic primitives. OpenSSL's reader reads its records."""

from typing import Annotated, Literal

from pydantic import Field

from experiments.reading import Description, Goal, Primitives
from experiments.tools.factors import describe_factors, factor
from experiments.tools.openssl import read as openssl


class Factors(openssl.SpeedFactors):
    processes: Annotated[int, Field(ge=1, le=1024)] | Literal["all"] = factor(
        "How many processes run at once. Their rates are summed. `all` is one for each core.",
        default=1,
        tunable=True,
    )
    async_jobs: Annotated[int, Field(ge=1, le=4096)] | Literal["all"] | None = factor(
        "The asynchronous jobs that each process keeps in flight on an accelerator. `all` gives "
        "one point without asynchronous jobs, and one for each number in the profile's "
        "`async_jobs`.",
        default=None,
        tunable=True,
        earlier=None,
    )


DESCRIPTION = Description(
    title="Cryptographic primitives",
    method=(
        "Each trial runs openssl speed on the device itself, timed by the wall clock. Software "
        "trials use an empty OpenSSL configuration, so that no accelerator is loaded unasked."
    ),
    **describe_factors(Factors),
    goals=(Goal("throughput", "throughput"), Goal("throughput", "rate")),
    labels=("setup",),
    axis="size",
    position=1,
    cross_checks=(Primitives({"processes": 1}),),
)

read = openssl.read
