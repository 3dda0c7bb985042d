"""What one run of `openssl speed` shows, in the steps that `speed.run` records."""

import re

from experiments.reading import Reading, failed
from experiments.tools import logs
from experiments.tools.openssl import accelerator_checks
from experiments.tools.openssl.accelerator_checks import counter, gain, grade, growth, share
from experiments.tools.openssl.algorithms import ALGORITHMS, OPERATIONS, Algorithm
from parsers import Value, openssl_speed
from store.records import Record, Row

#: Where its loop only updates, openssl decrypts bytes that have no tag, and then fails to check one.
_NO_TAG = re.compile(r"^(?:Error finalizing cipher loop|.*_final:tag not set:.*)\n", re.MULTILINE)
_AEAD = ("gcm", "poly1305", "ccm", "ocb")
#: The end of one process's timing: its tag, and how many operations it counted.
_COUNT = re.compile(r"^\+R(\d*):(\d+):", re.MULTILINE)
_TICKS_PER_S = 100


def read(record: Record) -> Reading:
    values, problems = _values(record)
    asked = record.evidence.get("algorithm")
    algorithm = Algorithm(**asked) if asked else ALGORITHMS[str(record.factors["algorithm"])]
    wanted = algorithm.rates or ("throughput",)
    # A cipher or hash comes back under the first of its names, which only OpenSSL knows.
    any_name = bool(asked) and not algorithm.rates
    rows = tuple(
        _graded(record, _row(record, algorithm, value), value.metric, wanted.index(value.metric))
        for value in values
        if value.metric in wanted
        and (any_name or value.labels.get("algorithm") == algorithm.reported)
        and value.labels.get("size") == record.factors["size"]
    )
    whole = len(rows) == len(wanted) or problems
    problems += failed((whole, "the output is not of the algorithm and size asked"))
    named = {metric: "rate" if algorithm.rates else metric for metric in wanted}
    return Reading(rows, problems, warnings=logs.doubts(values, named))


def _row(record: Record, algorithm: Algorithm, value: Value) -> Row:
    if algorithm.rates:
        return Row("rate", value.value, "op/s", {"operation": value.metric})
    levels = {} if record.factors["operation"] else {"operation": OPERATIONS[algorithm.kind][0]}
    return Row("throughput", value.value, "B/s", levels)


def _graded(record: Record, row: Row, metric: str, place: int) -> Row:
    """The look after the first timing splits the run: an engine may sign, and leave verifying to
    software. The later timings share a grade, and have no CPU time of their own."""
    counts = _COUNT.findall(record.steps["speed"].stderr)
    first = sum(int(count) for tag, count in counts if tag == counts[0][0])
    rest = sum(int(count) for _, count in counts) - first
    seen = accelerator_checks.looked(record)
    before, after = counter(record, "before"), counter(record, "after")
    between = next(iter(seen["counter"]), None)
    if between is None:
        counted = share(growth(before, after), first + rest)
    elif place == 0:
        counted = share(growth(before, between), first)
    else:
        counted = share(growth(between, after), rest)
    cpu_s = int(seen["ticks"][0]) / _TICKS_PER_S if seen["ticks"] and place == 0 else None
    work = first * int(record.factors["size"] or 1)
    return grade(record, row, counted, gain(record, metric, work, cpu_s))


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
