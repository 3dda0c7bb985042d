"""Describes the experiment on RADIUS authentication. FreeRADIUS's reader reads its records."""

from typing import Annotated, Literal

from pydantic import Field

from experiments.reading import Aside, Description, Goal
from experiments.tools.factors import describe_factors, factor
from experiments.tools.freeradius import read as freeradius


class Factors:
    workload: Literal["batch", "sustained"] = factor(
        "A `batch` goes as fast as it is answered, a `sustained` load at `rate` whatever happens.",
        phrases={"batch": "batches", "sustained": "sustained load"},
    )
    rate: Annotated[int, Field(ge=1, le=1_000_000)] | None = factor(
        "Requests a second; a batch has none.", default=None, phrase="{} requests a second"
    )
    threading: Literal["single", "multi"] = factor(
        "`single` is `freeradius -t`; `multi` has a worker thread for each core.",
        default="single",
        tunable=True,
        phrases={"single": "with one thread", "multi": "with many threads"},
    )


DESCRIPTION = Description(
    title="RADIUS authentication",
    method=(
        "FreeRADIUS checks each password against its stored hash. The client sends either a batch "
        "as fast as it is answered, or a sustained load at a set rate."
    ),
    **describe_factors(Factors),
    labels=("generator", "setup"),
    one_core={"threading": "single"},
    goals=(
        Goal("latency", "batch_time", {"workload": "batch"}),
        Goal("throughput", "throughput_ratio", {"workload": "sustained"}),
    ),
    harmonic=("served_rate", "throughput_ratio"),
    axis="rate",
    aside=Aside("threading", "single", "with many threads"),
    position=3,
)

read = freeradius.read
