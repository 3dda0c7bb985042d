"""ping from iputils, BusyBox and inetutils, in any language.

iputils, BusyBox and inetutils, in any language, with a decimal point or comma.

Metrics: `transmitted`, `received`, `duplicates`, `errors`, `loss`, `rtt_min`, `rtt_mean`, `rtt_max`
and, except from BusyBox, `rtt_sd`. `loss` comes from the counts, since some versions truncate the
percentage. The times are absent if nothing came back or the payload was too small to be timed.
"""

import itertools
import re
from collections.abc import Iterator

from parsers import laws, runs
from parsers.text import lines as lines_of
from parsers.values import COUNT, NUMBER, ParseError, Value, join_runs, scaled

_START = re.compile(r"^PING \S+ ?\(|PING6?[ (].{1,400}bytes")
_COUNTS = re.compile(
    rf"^({COUNT}) packets transmitted, ({COUNT}) (?:packets )?received,"
    rf"((?: \+?{COUNT} [a-z]+,)*)(?: (-?{NUMBER})% packet loss| -- somebody)?"
)
_COUNTS_START = re.compile(r"\d packets transmitted")
_RTT = (
    r"[^=/]+(?:/[^=/]+){2,3} ?= ?"
    rf"((?:{NUMBER}/){{2,3}}{NUMBER})(?:/-?nan)? ?(?:ms\b|[^\x00-\x7f]).*"
)
_HEADING = re.compile(r"--- .* ---")
# Translations keep the order of the numbers: sent, received, each +N, the loss, and the time.
_TRANSLATED = re.compile(
    rf"\D*({COUNT})\D+({COUNT})(?!\d)((?:[^\d+]*\+{COUNT}(?!\d))*[^\d+]*?)"
    rf"(?:({NUMBER}) ?%|% ?({NUMBER}))(?:\D+({COUNT}))?.*"
)
_DUPLICATES = re.compile(r"(?i)d[uo]u?[bp]|дубл|重[复複]|중복|kopy|kaksois")
#: How long ping may wait for the last reply, unless -W says otherwise.
_LINGER_S = 10
_PAYLOAD = re.compile(rf"({COUNT})(?:\({COUNT}\) | data bytes)")
_FAILED = re.compile(r"^(?:\S*/)?ping6?: ")
# A smaller payload has no room for the time of sending, so ping times nothing.
_TIMESTAMP_BYTES = 16


def parse(text: str) -> list[Value]:
    lines = _in_english(lines_of(text))
    if not any(_COUNTS_START.search(line) for _, line in lines):
        runs.refuse_on(lines, _FAILED, "ping failed")
    return join_runs([_run(run) for run in runs.split(lines, _START, _COUNTS_START, "ping")])


def _in_english(lines: runs.Lines) -> runs.Lines:
    english = lines[:1]
    for (_, before), (number, line) in itertools.pairwise(lines):
        known = _COUNTS.match(line)
        if (
            _HEADING.fullmatch(before)
            and not (known and known[4])
            and (found := _TRANSLATED.fullmatch(line))
        ):
            extra = "".join(
                f" +{count} {'duplicates' if _DUPLICATES.search(words) else 'errors'},"
                for count, words in re.findall(r"\+(\d+)([^+]*)", found[3])
            )
            line = f"{found[1]} packets transmitted, {found[2]} received,{extra}"
            line += f" {found[4] or found[5]}% packet loss"
            line += f", time {found[6]}ms" if found[6] else ""
        english.append((number, line))
    return english


def _run(lines: runs.Lines) -> list[Value]:
    line, counts = runs.need(lines, _COUNTS.pattern + ".*", "the count of packets")
    values = laws.measured(_values(lines, line, counts))
    return laws.upheld(values, _objections(lines, counts, laws.numbers(values)))


def _objections(
    lines: runs.Lines, counts: re.Match[str], found: laws.Numbers
) -> Iterator[laws.Objection]:
    if counts[4] and abs(scaled(counts[4]) - 100 * found["loss"]) > 1:
        yield ("loss", "received", "transmitted"), f"the counts contradict its {counts[4]}% loss"
    yield from laws.ordered(found, "rtt_")
    if timed := re.search(rf"time ({COUNT})ms", counts[0]):
        yield from laws.within_run(found, "rtt_max", int(timed[1]) / 1000 + _LINGER_S, ("rtt_",))
    if any("time of day goes back" in line for _, line in lines):
        yield ("rtt_",), "the clock jumped while ping ran"


def _values(lines: runs.Lines, line: int, counts: re.Match[str]) -> list[Value]:
    sent, received = int(counts[1]), int(counts[2])
    if not sent:
        raise ParseError("ping sent no packet", line)
    if received > sent:
        raise ParseError(f"{received} replies to {sent} packets: the loss is unknown", line)
    if "packet loss" not in counts[0]:
        raise runs.cut_off("the count of packets", line)
    extra = {name: int(count) for count, name in re.findall(r"(\d+) ([a-z]+)", counts[3])}
    values = [
        Value("transmitted", sent, "count", line),
        Value("received", received, "count", line),
        Value("duplicates", extra.get("duplicates", 0), "count", line),
        Value("errors", extra.get("errors", 0), "count", line),
        # Not the printed percentage, which BusyBox and inetutils truncate.
        Value("loss", (sent - received) / sent, "ratio", line),
    ]
    if not received:
        return values
    after = [(number, text) for number, text in lines if number > line]
    if not (runs.find(after, _RTT) or _timed(lines)):
        return values
    line, found = runs.need(after or lines[-1:], _RTT, "the line of round-trip times")
    times = zip(("rtt_min", "rtt_mean", "rtt_max", "rtt_sd"), found[1].split("/"), strict=False)
    return values + [Value(name, scaled(ms, "1e-3"), "s", line) for name, ms in times]


def _timed(lines: runs.Lines) -> bool:
    """Whether ping timed the replies, and so owes a line of round-trip times."""
    if replies := [line for _, line in lines if " bytes from " in line]:
        return any("time" in line for line in replies)
    payload = _PAYLOAD.search(lines[0][1])
    return not payload or int(payload[1]) >= _TIMESTAMP_BYTES
