"""Numbers that a tool printed correctly, but that do not mean what they seem to."""

from collections.abc import Sequence

from parsers.values import Value, labelled

#: What checks.csv calls these warnings.
CHECK = "doubtful-log"

# A count that is not zero, how the metrics that it spoils begin, and why.
_RULES = (
    ("timeouts", "latency_", "latency is too low: it leaves out the replies that timed out"),
    (
        "connect_errors",
        ("request_rate", "transfer_rate"),
        "some connections never opened, so the load is not the one stated",
    ),
    ("error_replies", ("request_rate", "transfer_rate"), "the rate includes error replies"),
    ("failed", "request_rate", "the rate includes failed requests"),
    ("rejected", ("request_rate", "accepted"), "the server rejected requests"),
    ("lost", ("request_rate", "accepted"), "requests got no reply"),
    ("duplicates", "rtt_", "the times include duplicate replies"),
)


def sentence(warning: str) -> str:
    return f"The tool's log is in doubt: {warning}."


def attach(values: Sequence[Value]) -> list[Value]:
    """The values, with a `warning` label on each that the rest of its run puts in doubt."""
    present = {(value.labels.get("run"), value.metric) for value in values if value.value}
    found = []
    for value in values:
        warnings = [value.warning] if value.warning else []
        warnings += [
            why
            for count, spoilt, why in _RULES
            if (value.labels.get("run"), count) in present and value.metric.startswith(spoilt)
        ]
        found += labelled([value], warning="; ".join(warnings)) if warnings else [value]
    return found
