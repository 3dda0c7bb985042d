"""`numbers.tex`: every result under a key, so that a LaTeX paper types none of them."""

import hashlib
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from analysis.run import describe
from analysis.tables import words
from analysis.verdicts.claims.verdict import DIFFERS, HOLDS, INCONCLUSIVE, NOT_MEASURED
from paper.sources import Sources, rows

#: A key, and its fields. The field `value` is the default.
Entry = tuple[str, Mapping[str, str]]

# An unknown key stops the build: a number that the run no longer gives must not print as nothing.
# \nicbenchwording marks an edited file whose words, with or without a number, may be out of date.
_LOOKUP = r"""\makeatletter
\newcommand{\nicbench@set}[3]{\@namedef{nicbench@#1@\detokenize{#2}}{#3}}
\newcommand{\nicbench}[2][value]{\@ifundefined{nicbench@#1@\detokenize{#2}}%
  {\PackageError{nicbench}{This run has no #1 for \detokenize{#2}}%
    {See numbers.tex for the keys. If a finding has changed, fresh/ has its new sentence.}%
   \textbf{[no longer in the run]}}%
  {\@nameuse{nicbench@#1@\detokenize{#2}}}}
\newcommand{\nicbench@stale}[1]{\PackageWarningNoLine{nicbench}{#1}%
  \par\noindent\fbox{\parbox{0.95\linewidth}{\raggedright\ttfamily #1.}}\par}
\newcommand{\nicbenchwording}[2]{\@ifundefined{nicbench@value@wording/\detokenize{#1}}%
  {\nicbench@stale{The run no longer gives \detokenize{#1}.tex}}%
  {\edef\nicbench@was{#2}\edef\nicbench@now{\@nameuse{nicbench@value@wording/\detokenize{#1}}}%
   \ifx\nicbench@was\nicbench@now\else\nicbench@stale{The run's findings have changed since
     \detokenize{#1}.tex was edited. Compare it with fresh/\detokenize{#1}.tex, then replace
     #2 in it with \nicbench@now}\fi}\ignorespaces}"""
_UNSAFE = re.compile(r"[^A-Za-z0-9._=-]")


def definitions(
    sources: Sources,
    escape: Callable[[str], str],
    origin: str,
    more: Iterable[tuple[str, str]] = (),
) -> Iterator[str]:
    """`more` has further keys, each with its LaTeX."""
    yield r"% Use: \nicbench{KEY}, or \nicbench[FIELD]{KEY} for a field other than value."
    yield from [f"% {escape(origin)}"] * bool(origin)
    yield _LOOKUP
    for name, fields in entries(sources, origin):
        for field, text in fields.items():
            yield rf"\nicbench@set{{{field}}}{{{name}}}{{{escape(text)}}}"
    yield from (rf"\nicbench@set{{value}}{{{name}}}{{{text}}}" for name, text in more)
    yield r"\makeatother"


def totals(sources: Sources) -> Iterator[tuple[str, str]]:
    yield "run/trials", f"{sources.count():,}"
    yield "run/valid", f"{sources.count('ok'):,}"


def entries(sources: Sources, origin: str) -> Iterator[Entry]:
    yield "run/origin", {"value": origin}
    yield from ((name, {"value": text}) for name, text in totals(sources))
    for device in sources.devices("server", "nic"):
        yield key("label", device), {"value": sources.label(device)}
    results = []
    for experiment in sources.run.experiments:
        for each in rows(sources.summary(experiment)):
            fields = {**_estimate(each["mean"], each, each["unit"]), "n": f"{each['n']:,}"}
            results.append((_keys(experiment, each, each), fields))
    for each in rows(sources.advice):
        fields = {**_estimate(each["ratio"], each, ""), "advice": each["advice"]}
        results.append((_keys(each["experiment"], each, each["levels"], "ratio"), fields))
    whole = {keys[0] for keys, _ in results}
    meanings = Counter(name for keys, _ in results for name in keys[1:])
    for keys, fields in results:
        yield keys[0], fields
        yield from (
            (each, fields) for each in keys[1:] if meanings[each] == 1 and each not in whole
        )
    for each in rows(sources.claims):
        unit = each["shown_unit"]
        fields = {"verdict": each["verdict"], "published": words.amount(each["published"], unit)}
        yield (
            key("claim", each["device"], each["claim"]),
            _estimate(each["measured"], each, unit) | fields,
        )
    counts = Counter(zip(sources.claims["device"], sources.claims["verdict"], strict=True))
    for device in dict.fromkeys(sources.claims["device"]):
        for verdict in (HOLDS, DIFFERS, INCONCLUSIVE, NOT_MEASURED):
            name = key("claims", device, verdict.replace(" ", "-"))
            yield name, {"value": f"{counts[device, verdict]:,}"}


def _site(each: Mapping[str, Any]) -> list[str]:
    return [each["device"], *["split"] * (each["placement"] == "split")]


def _keys(
    experiment: str, row: Mapping[str, Any], point: Mapping[str, Any], kind: str = ""
) -> list[str]:
    """The whole key, then those that it had before its experiment gained factors or labels.

    A shorter key is defined only while it means one result.
    """
    description = describe(experiment)
    levels = {name: _plain(point.get(name)) for name in (*description.factors, *description.labels)}
    # With no earlier level, the factor was a parameter, and could have had any.
    gained = {name: level for name, level in description.earlier.items() if name in levels}
    # Advice leaves out a factor that has its earlier level throughout.
    as_then = all(
        at is None or _plain(at) == _plain(point.get(name, at)) for name, at in gained.items()
    )
    older = [name for name in description.factors if name not in gained]
    choices = [list(levels)] + [
        [*older, *description.labels[:count]]
        for count in range(len(description.labels) + 1)
        if as_then
    ]
    keys = (
        key(kind, experiment, *_site(row), *(f"{n}={levels[n]}" for n in names), row["metric"])
        for names in choices
    )
    return list(dict.fromkeys(keys))


def _plain(level: Any) -> str:
    if isinstance(level, float):
        return "" if math.isnan(level) else f"{level:.12g}"
    return "" if level is None else str(level)


def key(*parts: str) -> str:
    """Empty levels and `none` are left out. An unsafe character becomes `+`, its code and `+`."""
    kept = [part for part in parts if part and not part.endswith(("=", "=none"))]
    return "/".join(_UNSAFE.sub(lambda found: f"+{ord(found[0]):x}+", part) for part in kept)


def digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def _estimate(value: float, ends: Mapping[str, Any], unit: str) -> dict[str, str]:
    numbers = {"value": value, "low": ends["low"], "high": ends["high"]}
    return {name: words.amount(n, unit) for name, n in numbers.items() if not math.isnan(n)}
