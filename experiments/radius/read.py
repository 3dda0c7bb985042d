"""What a batch or a sustained load of RADIUS requests shows."""

from experiments.reading import Aside, Description, Goal
from experiments.tools.freeradius import answered

DESCRIPTION = Description(
    title="RADIUS authentication",
    method=(
        "FreeRADIUS checks each password against its stored hash. The client sends either a batch "
        "as fast as it is answered, or a sustained load at a set rate."
    ),
    factors={"workload": str, "rate": int, "threading": str},
    labels=("generator",),
    goals=(
        Goal("latency", "batch_time", {"workload": "batch"}),
        Goal("throughput", "throughput_ratio", {"workload": "sustained"}),
    ),
    harmonic=("served_rate", "throughput_ratio"),
    axis="rate",
    aside=Aside("threading", "single", "with many threads"),
    phrases={
        "workload=batch": "batches",
        "workload=sustained": "sustained load",
        "rate": "{} requests a second",
        "threading=single": "with one thread",
        "threading=multi": "with many threads",
    },
    position=3,
    settings=("threading",),
)


read = answered.read
