"""What one run of `openssl speed` shows, in the steps that `speed.run` records."""

import re

from experiments.reading import Reading, failed
from experiments.tools.openssl import accelerator_checks
from experiments.tools.openssl.algorithms import ALGORITHMS
from parsers import Value, openssl_speed
from store.records import Record, Row

#: Where its loop only updates, openssl decrypts bytes that have no tag, and then fails to check one.
_NO_TAG = re.compile(r"^(?:Error finalizing cipher loop|.*_final:tag not set:.*)\n", re.MULTILINE)
_AEAD = ("gcm", "poly1305")


def read(record: Record) -> Reading:
    values, problems = _values(record)
    algorithm = ALGORITHMS[str(record.factors["algorithm"])]
    wanted = algorithm.rates or ("throughput",)
    rows = tuple(
        Row("throughput", value.value, "B/s")
        if value.metric == "throughput"
        else Row("rate", value.value, "op/s", {"operation": value.metric})
        for value in values
        if value.metric in wanted
        and value.labels.get("algorithm") == algorithm.reported
        and value.labels.get("size") == record.factors["size"]
    )
    whole = len(rows) == len(wanted) or problems
    return Reading(
        rows, problems + failed((whole, "the output is not of the algorithm and size asked"))
    )


def _values(record: Record) -> tuple[list[Value], tuple[str, ...]]:
    step, factors = record.steps["speed"], record.factors
    stderr = step.stderr
    if factors["operation"] == "decrypt" and str(factors["algorithm"]).endswith(_AEAD):
        stderr = _NO_TAG.sub("", stderr)
    problems = tuple(openssl_speed.problems(stderr))
    if step.exit_status and not problems:
        problems = (f"openssl ended with status {step.exit_status}: {stderr[-200:].strip()}",)
    if problems:
        return [], problems
    values = openssl_speed.parse(stderr + step.stdout)
    asked = factors.get("processes") or 1
    ran = next((value.value for value in values if value.metric == "processes"), 1)
    # -multi adds up rates, which is a capacity only if they were reached at the same time.
    together = stderr.partition("+R")[0].count("+DT")
    return values, accelerator_checks.problems(record) + failed(
        (ran == asked, f"{ran:g} of {asked} processes gave a result"),
        (
            ran == 1 or together == ran,
            f"only {together} of {ran:g} processes had begun when one finished",
        ),
    )
