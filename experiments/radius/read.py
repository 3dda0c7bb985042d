"""Describes the experiment on RADIUS authentication. FreeRADIUS's reader reads its records."""

from typing import Annotated, Literal

from pydantic import Field

from experiments.reading import Aside, Description, Goal
from experiments.tools.factors import describe_factors, factor
from experiments.tools.freeradius import read as freeradius


class Factors:
    workload: Literal["batch", "sustained", "saturating"] = factor(
        "`batch` sends a fixed number of requests, set by `requests`, as fast as they are "
        "answered. `saturating` also sends as fast as replies come, but keeps going for "
        "`duration_s`. `sustained` sends at `rate`, whether or not replies come.",
        phrases={
            "batch": "batches",
            "sustained": "sustained load",
            "saturating": "saturating load",
        },
    )
    rate: Annotated[int, Field(ge=1, le=1_000_000)] | None = factor(
        "Requests a second; only a sustained load has one.",
        default=None,
        phrase="{} requests a second",
    )
    threading: Literal["single", "multi", "all"] = factor(
        "`single` runs FreeRADIUS in one thread (`freeradius -t`), and `multi` gives it a worker "
        "thread for each core. `all` measures both, or only `single` on a device with one core.",
        default="single",
        tunable=True,
        phrases={"single": "with one thread", "multi": "with many threads"},
    )


DESCRIPTION = Description(
    title="RADIUS authentication",
    method=("FreeRADIUS checks each password against its stored hash."),
    method_where={
        "workload == 'batch'": (
            "In a batch, the client sends a set number of requests as fast as they are answered."
        ),
        "workload == 'sustained'": ("Under a sustained load, the client sends at a set rate."),
        "workload == 'saturating'": (
            "For a saturating load, the client sends for a set time, as fast as it is answered."
        ),
    },
    **describe_factors(Factors),
    labels=("generator", "setup"),
    one_core={"threading": "single"},
    goals=(
        Goal("latency", "batch_time", {"workload": "batch"}),
        Goal("throughput", "throughput_ratio", {"workload": "sustained"}),
        Goal("throughput", "served_rate", {"workload": "saturating"}),
    ),
    harmonic=("served_rate", "throughput_ratio"),
    axis="rate",
    aside=Aside("threading", "single", "with many threads"),
    position=3,
)

read = freeradius.read
