"""What a log collector puts before each line of a tool's output: a time, or the name of its source."""

import itertools
import re

from parsers.logs import clean
from parsers.values import ParseError

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_TIME = (
    rf"[^\W\d]{{3,4}} [ \d]\d {_CLOCK}"  # ts, syslog
    rf"|\w{{3}} \w{{3}} [ \d]\d {_CLOCK}(?: [A-Z]{{3,4}})? \d{{4}}"  # date, iperf3
    rf"|\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"  # docker, kubectl, CI
    rf"|{_CLOCK}|\d{{10}}\.\d{{3,9}}"
)
_SOURCE = (
    r"\[pod/[^\]\s]{1,300}\]"  # kubectl
    r"|[\w.-]{1,100} [\w./-]{1,100}\[\d{1,9}\]:"  # journalctl
    r"|[\w.-]{1,100} {1,40}\|"  # docker compose
)
_STAMP = rf"(?:\[(?:{_TIME})\]|{_TIME})(?: |$)"
_PREFIX = re.compile(rf"(?:{_STAMP})?(?:(?P<source>{_SOURCE})(?: |$)(?:{_STAMP})?)?")
#: As from pdsh, or iperf3 -T. A tool's own line may begin like this too, but not nearly every line.
_NAME = re.compile(r"(?P<source>[a-z0-9][\w.-]{0,99}):(?: |$)")
_MIN_NAMED_LINES = 4
_MIN_NAMED_SHARE = 0.8


def stripped(text: str) -> str:
    """Return the cleaned text without such prefixes. Its lines keep their numbers."""
    lines = _without(_PREFIX, clean(text).split("\n"))
    named = sum(1 for line in lines if _NAME.match(line))
    if named >= max(_MIN_NAMED_LINES, _MIN_NAMED_SHARE * sum(1 for line in lines if line)):
        lines = _without(_NAME, lines)
    return "\n".join(lines)


def _without(prefix: re.Pattern[str], lines: list[str]) -> list[str]:
    """Take a prefix off the lines that have it. Sources that take turns cannot be told apart then."""
    matches = [prefix.match(line) for line in lines]
    sources = [
        (at, each["source"]) for at, each in enumerate(matches, 1) if each and each["source"]
    ]
    ended = set()
    for (_, previous), (number, source) in itertools.pairwise(sources):
        if source in ended:
            raise ParseError(
                f"the lines of {source} and {previous} are interleaved, so they ran at the same "
                "time. Give each a file of its own",
                number,
            )
        if source != previous:
            ended.add(previous)
    return [line[each.end() :] if each else line for line, each in zip(lines, matches, strict=True)]
