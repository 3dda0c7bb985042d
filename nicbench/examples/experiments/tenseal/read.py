"""Operations a second, if the decrypted result was right."""

import json

from experiments.reading import Description, Goal, Reading, failed
from store.records import Record, Row

DESCRIPTION = Description(
    title="Homomorphic encryption",
    method=(
        "TenSEAL repeats one operation on vectors half as long as the polynomial's degree, on one "
        "thread. The last result is decrypted and compared with the same operation on plaintext."
    ),
    factors={"scheme": str, "degree": int, "operation": str},
    goals=(Goal("throughput", "rate"),),
    group="extra",
)
#: The largest error that a decrypted value may have. CKKS is approximate, and BFV is exact.
TOLERANCE = {"ckks": 1e-3, "bfv": 0}


def read(record: Record) -> Reading:
    try:
        report = json.loads(record.steps["load"].stdout)
    except ValueError:
        return Reading(problems=("load.py printed no JSON",))
    is_correct = report["error"] <= TOLERANCE[str(record.factors["scheme"])]
    return Reading(
        rows=(Row("rate", report["count"] / report["seconds"], "op/s"),),
        problems=failed((is_correct, f"the decrypted result is off by {report['error']:.3g}")),
    )
