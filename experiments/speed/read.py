"""What one run of `openssl speed` shows."""

from experiments import accelerator_checks
from experiments.reading import Description, Goal, Reading, failed
from parsers import Value, openssl_speed
from store.records import Record, Row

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
)


def read(record: Record) -> Reading:
    values, problems = results(record)
    factors = record.factors
    wanted = {"sign": ("sign", "verify"), "derive": ("derive",)}.get(
        str(factors["operation"]), ("throughput",)
    )
    rows = tuple(
        Row("throughput", value.value, "B/s")
        if value.metric == "throughput"
        else Row("rate", value.value, "op/s", {"operation": value.metric})
        for value in values
        if value.metric in wanted
        and value.labels.get("algorithm") == factors["algorithm"]
        # With -multi, openssl prints no size.
        and value.labels.get("size", factors["size"]) == factors["size"]
    )
    return Reading(
        rows,
        problems
        + failed(
            (
                len(rows) == len(wanted) or problems,
                "the output is not of the algorithm and size asked",
            ),
            (all(row.value > 0 for row in rows), "no operation was completed"),
        ),
    )


def results(record: Record) -> tuple[list[Value], tuple[str, ...]]:
    """The values of the step that `tool.run` recorded, and the checks that every such run gets."""
    step = record.steps["speed"]
    problems = tuple(openssl_speed.problems(step.stderr))
    if step.exit_status and not problems:
        problems = (f"openssl ended with status {step.exit_status}: {step.stderr[-200:].strip()}",)
    if problems:
        return [], problems
    values = openssl_speed.parse(step.stderr + step.stdout)
    asked = record.factors.get("processes") or 1
    ran = next((value.value for value in values if value.metric == "processes"), 1)
    return values, accelerator_checks.problems(record) + failed(
        (ran == asked, f"{ran:g} of {asked} processes gave a result")
    )
