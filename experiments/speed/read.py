"""What one run of `openssl speed` shows."""

from experiments.reading import Description, Goal, Primitives
from experiments.tools.openssl import timed

DESCRIPTION = Description(
    title="Cryptographic primitives",
    method=(
        "Each trial runs openssl speed on the device itself, timed by the wall clock. Software "
        "trials use an empty OpenSSL configuration, so that no accelerator is loaded unasked."
    ),
    factors={"algorithm": str, "operation": str, "size": int, "accelerator": str, "processes": int},
    goals=(Goal("throughput", "throughput"), Goal("throughput", "rate")),
    axis="size",
    position=1,
    settings=("accelerator", "processes"),
    cross_checks=(Primitives({"processes": 1}),),
)


read = timed.read
