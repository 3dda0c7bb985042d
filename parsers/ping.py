"""ping from iputils, BusyBox and inetutils, in any language, with a decimal point or comma.

Metrics: `transmitted`, `received`, `duplicates`, `errors`, `loss`, `rtt_min`, `rtt_mean`, `rtt_max`
and, except from BusyBox, `rtt_sd`. `loss` comes from the counts, since some versions truncate the
percentage. The times are absent if nothing came back or the payload was too small to be timed.

Conditions: `payload`, in bytes.
"""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from parsers import checks, logs, prefixes
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled, with_conditions
from store.caveat import Caveat

_START = re.compile(r"^PING \S+ ?\(|PING6?[ (].{1,400}bytes")
_RESULT = re.compile(r"\d packets transmitted")
_FAILED = re.compile(r"^(?:\S*/)?ping6?: ")
_HEADING = re.compile(r"--- .* ---")
_ENGLISH_COUNTS = (
    rf"(?P<sent>{COUNT}) packets transmitted, (?P<received>{COUNT}) (?:packets )?received,"
    rf"(?P<extra>(?: \+?{COUNT} [a-z]+,)*)(?: (?P<loss>-?{NUMBER})% packet loss)?.*"
)
# Translations keep the order of the numbers: sent, received, each +N, the loss, and the time.
_TRANSLATED_COUNTS = re.compile(
    rf"\D*(?P<sent>{COUNT})\D+(?P<received>{COUNT})(?!\d)"
    rf"(?P<extra>(?:[^\d+]*\+{COUNT}(?!\d))*[^\d+]*?)"
    rf"(?:(?P<loss>{NUMBER}) ?%|% ?(?P<loss_after>{NUMBER}))(?:\D+(?P<time>{COUNT}))?.*"
)
_DUPLICATES = re.compile(r"(?i)d[uo]u?[bp]|дубл|重[复複]|중복|kopy|kaksois")
_RTT = (
    r"[^=/]+(?:/[^=/]+){2,3} ?= ?"
    rf"((?:{NUMBER}/){{2,3}}{NUMBER})(?:/-?nan)? ?(?:ms\b|[^\x00-\x7f]).*"
)
_RTT_METRICS = ("rtt_min", "rtt_mean", "rtt_max", "rtt_sd")
_PAYLOAD = re.compile(rf"({COUNT})(?:\({COUNT}\) | data bytes)")
#: How long ping may wait for the last reply, unless -W says otherwise.
_LINGER_S = 10
#: A smaller payload has no room for the time of sending, so ping times nothing.
_TIMESTAMP_BYTES = 16


@dataclass(frozen=True)
class _Counts:
    """The line in which ping counts its packets."""

    line: int
    sent: int
    received: int
    #: Further counts by their English names, such as `duplicates`.
    extra: Mapping[str, int]
    #: As it is printed, or None where it is no plain number, as in `1e-05%`.
    loss_percent: str | None
    time_ms: str | None
    #: False where the line stops short of the loss.
    complete: bool = True


def parse(text: str) -> list[Value]:
    """Return the values of each run of ping in the log."""
    lines = logs.numbered_lines(prefixes.stripped(text))
    translated = {counts.line: counts for counts in _translated_counts(lines)}
    if not translated and not any(_RESULT.search(line) for _, line in lines):
        logs.refuse_on(lines, _FAILED, "ping failed")
    runs = logs.split_runs(lines, _START, _RESULT, "ping", translated)
    return join_runs([_parse_run(run, translated) for run in runs])


def _translated_counts(lines: logs.Lines) -> Iterator[_Counts]:
    """Yield the counts under each heading of statistics that are not wholly in English."""
    for (_, previous), (number, line) in itertools.pairwise(lines):
        if not _HEADING.fullmatch(previous):
            continue
        english = re.fullmatch(_ENGLISH_COUNTS, line)
        if english and english["loss"]:
            continue
        if match := _TRANSLATED_COUNTS.fullmatch(line):
            extra = {
                "duplicates" if _DUPLICATES.search(words) else "errors": int(count)
                for count, words in re.findall(r"\+(\d+)([^+]*)", match["extra"])
            }
            sent, received = int(match["sent"]), int(match["received"])
            loss_percent = match["loss"] or match["loss_after"]
            yield _Counts(number, sent, received, extra, loss_percent, match["time"])


def _english_counts(lines: logs.Lines) -> _Counts:
    line, match = logs.require(lines, _ENGLISH_COUNTS, "the count of packets")
    extra = {name: int(count) for count, name in re.findall(r"(\d+) ([a-z]+)", match["extra"])}
    time = re.search(rf"time ({COUNT})ms", match[0])
    time_ms = time[1] if time else None
    sent, received = int(match["sent"]), int(match["received"])
    return _Counts(line, sent, received, extra, match["loss"], time_ms, "packet loss" in match[0])


def _parse_run(lines: logs.Lines, translated: Mapping[int, _Counts]) -> list[Value]:
    own = [translated[number] for number, _ in lines if number in translated]
    counts = own[0] if own else _english_counts(lines)
    line, sent, received = counts.line, counts.sent, counts.received
    if not sent:
        raise ParseError("ping sent no packet", line)
    if received > sent:
        raise ParseError(f"{received} replies to {sent} packets: the loss is unknown", line)
    if not counts.complete:
        raise logs.cut_off("the count of packets", line)
    values = [
        Value("transmitted", sent, "count", line),
        Value("received", received, "count", line),
        Value("duplicates", counts.extra.get("duplicates", 0), "count", line),
        Value("errors", counts.extra.get("errors", 0), "count", line),
        Value("loss", (sent - received) / sent, "ratio", line),
    ]
    if received:
        values += checks.without_zero_times(_round_trips(lines, line))
    values = checks.checked(values, lambda numbers: _caveats(numbers, lines, counts))
    payload = _PAYLOAD.search(lines[0][1])
    return with_conditions(values, {"payload": int(payload[1]) if payload else None})


def _round_trips(lines: logs.Lines, counts_line: int) -> list[Value]:
    rest = [(number, line) for number, line in lines if number > counts_line]
    if not logs.find(rest, _RTT) and not _replies_were_timed(lines):
        return []
    line, match = logs.require(rest or lines[-1:], _RTT, "the line of round-trip times")
    times_ms = zip(_RTT_METRICS, match[1].split("/"), strict=False)
    return [Value(metric, scaled(ms, "1e-3"), "s", line) for metric, ms in times_ms]


def _replies_were_timed(lines: logs.Lines) -> bool:
    if replies := [line for _, line in lines if " bytes from " in line]:
        return any("time" in line for line in replies)
    payload = _PAYLOAD.search(lines[0][1])
    return not payload or int(payload[1]) >= _TIMESTAMP_BYTES


def _caveats(numbers: checks.Numbers, lines: logs.Lines, counts: _Counts) -> Iterator[Caveat]:
    if counts.loss_percent and abs(scaled(counts.loss_percent) - 100 * numbers["loss"]) > 1:
        reason = f"the counts contradict its {counts.loss_percent}% loss"
        yield checks.caveat(reason, "loss", "received", "transmitted")
    yield from checks.order(numbers, "rtt_")
    if counts.time_ms:
        run_s = int(counts.time_ms) / 1000 + _LINGER_S
        yield from checks.within_run(numbers, "rtt_max", run_s, _RTT_METRICS)
    if any("time of day goes back" in line for _, line in lines):
        yield checks.caveat("the clock jumped while ping ran", *_RTT_METRICS)
    yield from checks.failures(numbers)
