"""Reads what the card's and the host's programs counted, and holds it against the clients' counts."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from experiments.reading import Reading, failed
from experiments.tools.factors import factor
from parsers import ParseError
from store.records import Record, Row

CARD_STEP, HOST_STEP, TCP_STEP = "handover-card", "handover-host", "tcp"
POLICIES = ("always", "opportunistic", "never")
#: The parameters of `settings.Sharing`, as they stand in the records from before it.
EARLIER = {"high_threshold": None, "low_threshold": None}

Policy = Literal["all", "always", "opportunistic", "never"]


def policy_factor() -> Any:
    """Return the declaration of the factor `policy`, for an experiment's `Factors`."""
    return factor(
        "Which device does the handshakes. It applies only to the placement `handover`. With "
        "`always`, the card does them all. With `opportunistic`, the card does them unless it is "
        "too busy. With `never`, the server does them all. The other two policies are compared "
        "with `never`, so the tables list its results under the placement `host`. "
        "The default, `all`, measures all three.",
        default=None,
        tunable=True,
        earlier=None,
        phrases={
            "always": "with every handshake on the card",
            "opportunistic": "with opportunistic offload",
            "never": "with no handshake on the card",
        },
    )


@dataclass(frozen=True)
class Counts:
    """What one program printed at its end. `c/counters.h` says what each count means."""

    cpu_s: float = 0.0
    handshakes: int = 0
    refused: int = 0
    abandoned: int = 0
    with_keys: int = 0
    without_keys: int = 0
    lost: int = 0
    bad_input: int = 0
    kernel_tls: int = 0
    strangers: int = 0
    #: How often the host has sent the page of each size to its last byte.
    pages: Mapping[str, int] = field(default_factory=dict)


def is_used_in(record: Record) -> bool:
    """Return whether our programs served in this trial."""
    return HOST_STEP in record.steps


def parse(output: str) -> Counts:
    """Return the counts in a program's output."""
    lines = [line for line in output.splitlines() if line.startswith('{"cpu_s"')]
    try:
        return Counts(**json.loads(lines[-1]))
    except (IndexError, TypeError, ValueError):
        raise ParseError("a program of the hand-over did not print its counts") from None


def counts(record: Record) -> tuple[Counts, Counts]:
    """Return the card's counts and the host's. The card's are zero where it had no part."""
    card = parse(record.steps[CARD_STEP].stdout) if record.placement == "handover" else Counts()
    return card, parse(record.steps[HOST_STEP].stdout)


def signatures(record: Record) -> int:
    """Return how many handshakes the trial's device did, to hold its accelerator's counter against."""
    card, host = counts(record)
    return card.handshakes if record.placement == "handover" else host.handshakes


def read(record: Record, replies: Mapping[int, float], served: float, opened: float) -> Reading:
    """Return each side's handshakes, CPU time and retransmissions, and check the counts.

    Args:
        record: A trial for which `is_used_in` holds.
        replies: The whole pages that the clients got, by their size.
        served: On how many connections the clients got a page.
        opened: The most connections that they can have opened, with those that were cut off.
    """
    card, host = counts(record)
    handshakes = card.handshakes + host.handshakes
    rows = [
        Row("handshakes_server", host.handshakes, "count"),
        Row("program_time_server", host.cpu_s, "s"),
        Row("retransmits", _tcp_growth(record, "RetransSegs"), "count"),
        Row("loss_probes", _tcp_growth(record, "TCPLossProbes"), "count"),
    ]
    if record.placement == "handover":
        rows += [
            Row("handshakes_nic", card.handshakes, "count"),
            Row("program_time_nic", card.cpu_s, "s"),
            Row("early_segments", _tcp_growth(record, "TCPMinTTLDrop"), "count"),
        ]
    problems = failed(
        (
            served <= handshakes <= opened,
            f"the card did {card.handshakes} handshakes and the server {host.handshakes}, but the "
            f"clients account for {served:g} to {opened:g}",
        ),
        *(
            (
                (sent := host.pages.get(str(size), 0)) >= count,
                f"the clients counted {count:g} pages of {size} bytes, but the server sent {sent}",
            )
            for size, count in replies.items()
        ),
    )
    return Reading(tuple(rows), problems + _program_problems(record, card, host))


def _program_problems(record: Record, card: Counts, host: Counts) -> tuple[str, ...]:
    """Check that every connection crossed from the card to the host, as the policy says."""
    sent, arrived = (card.with_keys, card.without_keys), (host.with_keys, host.without_keys)
    lost, refused = card.lost + host.lost, card.refused + host.refused
    bad_input = card.bad_input + host.bad_input
    return failed(
        (sent == arrived, f"the card handed over {sum(sent)} connections, and {sum(arrived)} came"),
        (not lost, f"{lost} connections were lost in the hand-over"),
        (not refused, f"{refused} handshakes failed"),
        (not bad_input, f"{bad_input} connections had a record or a request that was refused"),
        (
            record.factors["policy"] != "always" or not host.handshakes,
            f"the server did {host.handshakes} handshakes, which were all to be the card's",
        ),
    )


def _tcp_growth(record: Record, counter: str) -> int:
    """Return by how much one of the kernels' TCP counters grew, over all hosts of the trial."""

    def total(when: str) -> int:
        steps = [it for name, it in record.steps.items() if name.startswith(f"{TCP_STEP}-{when}-")]
        lines = [line.split() for step in steps for line in step.stdout.splitlines()]
        values = [int(words[1]) for words in lines if words[:1] == [counter]]
        if not steps or len(values) != len(steps):
            raise ParseError(f"a host did not report its TCP counter {counter}")
        return sum(values)

    return total("after") - total("before")
