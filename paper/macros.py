"""The keys of `numbers.tex`, under which a LaTeX paper finds every result without typing it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from analysis import words
from analysis.results import Result
from analysis.statistics.intervals import Estimate
from analysis.verdicts import CLAIM_VERDICTS
from paper.sources import Sources
from store.placements import qualifier

#: A key, and the text of each of its fields. The field `value` is the default.
Entry = tuple[str, dict[str, str]]

_UNSAFE = re.compile(r"[^A-Za-z0-9._=-]")


def totals(sources: Sources) -> dict[str, str]:
    return {"run/trials": f"{sources.count():,}", "run/valid": f"{sources.count('ok'):,}"}


def entries(sources: Sources, origin: str) -> Iterator[Entry]:
    """Yield the keys that docs/publishing.md lists."""
    yield "run/origin", {"value": origin}
    yield from ((name, {"value": text}) for name, text in totals(sources).items())
    for device in sources.devices("server", "nic"):
        yield key("label", device), {"value": sources.label(device)}
    for result in itertools.chain(*sources.assessment.results.values()):
        fields = _fields(result.interval().rounded(), result.unit) | {"n": f"{result.sample.n:,}"}
        # The second key stays the same when the experiment gains a factor.
        keys = _result_key(result, result.levels), _result_key(result, result.named_levels)
        yield from ((name, fields) for name in dict.fromkeys(keys))
    for each in sources.assessment.at_equal_settings:
        name = f"ratio/{_result_key(each.result, each.result.named_levels)}"
        yield name, _fields(each.ratio) | {"advice": each.verdict}

    claims = sources.assessment.claims
    for tested in claims:
        unit = tested.part.shown_unit
        fields = {"verdict": tested.verdict, "published": words.amount(tested.part.published, unit)}
        yield key("claim", tested.device, tested.claim.id), _fields(tested.estimate, unit) | fields
    counts = Counter((each.device, each.verdict) for each in claims)
    for device in dict.fromkeys(each.device for each in claims):
        for verdict in CLAIM_VERDICTS:
            name = key("claims", device, verdict.replace(" ", "-"))
            yield name, {"value": f"{counts[device, verdict]:,}"}


def key(*parts: str) -> str:
    """Join the parts of a key. An unsafe character becomes `+`, its code and `+`."""
    safe = (_UNSAFE.sub(lambda found: f"+{ord(found[0]):x}+", part) for part in parts if part)
    return "/".join(safe)


def _result_key(result: Result, levels: Mapping[str, object]) -> str:
    spelt = [
        f"{name}={level:.12g}" if isinstance(level, float) else f"{name}={level}"
        for name, level in {**levels, **result.labels}.items()
        if level != "none"
    ]
    return key(result.experiment, result.device, qualifier(result.placement), *spelt, result.metric)


def _fields(estimate: Estimate, unit: str = "") -> dict[str, str]:
    known = {name: number for name, number in vars(estimate).items() if not math.isnan(number)}
    return {name: words.amount(number, unit) for name, number in known.items()}
