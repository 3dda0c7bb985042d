from experiments.reading import Description, Goal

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
    position=3,
)
