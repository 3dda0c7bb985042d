"""The threats to validity: what the checks found, and what the run's own records show."""

from collections import Counter
from collections.abc import Iterator, Sequence

from analysis.run import describe
from analysis.tables import words
from paper.cases import Case
from paper.document import Paragraph, Section
from paper.sections import doubts, testbed
from paper.sources import Sources

#: What a threat is called, and its text. One without text does not apply to the run.
Threat = tuple[str, str]
LEFT_OUT = ("invalid", "failed", "unsupported")


def section(sources: Sources, cases: Sequence[Case], facts: testbed.Facts) -> Section:
    threats = [
        *_origin(sources),
        ("Single runs", _single(sources)),
        ("Trials left out", " ".join(_left_out(sources))),
        ("Precision", _capped(sources)),
        ("How trials ran", " ".join(_labels(sources))),
        ("Software", _versions(sources, facts)),
        ("Clock speed", _governors(sources, facts)),
        ("Host CPU", _cpu(sources, cases)),
        (
            "Scope",
            "An interval describes how repetitions vary on this testbed, not how devices of one "
            "model vary. Each holds for its own comparison; the verdicts hold for a card’s whole table.",
        ),
    ]
    blocks = [Paragraph([text], f"{name}.") for name, text in threats if text]
    return Section("threats", "Threats to validity", [*doubts.blocks(sources), *blocks])


def _origin(sources: Sources) -> Iterator[Threat]:
    if sources.manifest.emulated:
        stand_ins = [sources.label(n) for n, d in sources.manifest.devices.items() if d.emulated]
        named = f" Emulated here: {words.listed(stand_ins)}." if stand_ins else ""
        yield (
            "Emulation",
            f"The testbed is emulated.{named} The numbers are real measurements of that "
            "stand-in. They exercise the method, and neither the advice nor a verdict on a claim "
            "carries over to a real SmartNIC.",
        )
    if sources.manifest.imported is not None:
        yield (
            "Imported logs",
            "The logs were not recorded by nicbench, so they lack the evidence by which it "
            "checks its own trials. Settings and devices are taken as the source labels them, "
            "and the order in which the trials ran may be unknown.",
        )


def _shares(sources: Sources, column: str, value: object) -> str:
    """How many of each experiment's points have this value in a column of the summary."""
    found = {name: sources.points(name)[column] == value for name in sources.run.experiments}
    return words.listed(
        f"{has.sum():,} of {words.counted(len(has), 'point')} for {sources.topic(name)}"
        for name, has in found.items()
        if has.any()
    )


def _single(sources: Sources) -> str:
    shares = _shares(sources, "n", 1)
    return shares and (
        f"There is only one valid trial at {shares}. Such a result has no interval and supports "
        "no claim of significance."
    )


def _capped(sources: Sources) -> str:
    shares = _shares(sources, "capped", True)
    return shares and f"Repetition stopped short of the precision asked for at {shares}."


def _left_out(sources: Sources) -> Iterator[str]:
    for experiment in sources.run.experiments:
        trials = sources.trials(experiment)
        for status in LEFT_OUT:
            own = trials[trials["status"] == status]
            if len(own):
                devices = words.listed(
                    map(sources.label, sources.style.ordered(sorted(set(own["device"]))))
                )
                reason, count = Counter(own["reason"]).most_common(1)[0]
                such = "" if count == len(own) else "for example, "
                why = f" ({such}{words.clipped(reason, 160).rstrip('.')})" if reason else ""
                counted = words.counted(len(own), f"{status} trial")
                yield f"{sources.title(experiment)}: {counted}, on {devices}{why}."
    if sources.count(*LEFT_OUT):
        yield "These enter no statistic, which can flatter a device that fails under load."
    replaced = sum(len(sources.run.trials(e)) for e in sources.run.experiments) - sources.count()
    if replaced:
        yield f"Later measurements replaced {words.counted(replaced, 'earlier trial')}."
    if side := sum(map(sources.side_runs, sources.run.experiments)):
        yield f"Side runs, controls and steps of searches ({words.counted(side, 'trial')}) enter no advice."


def _labels(sources: Sources) -> Iterator[str]:
    for experiment in sources.run.experiments:
        for label in describe(experiment).labels:
            values = sorted(set(sources.summary(experiment)[label]) - {"", "none"})
            if len(values) > 1:
                yield (
                    f"For {sources.topic(experiment)}, {label} was not the same throughout "
                    f"({words.listed(values)}), so a comparison may reflect that too."
                )


def _versions(sources: Sources, facts: testbed.Facts) -> str:
    compared = sources.devices("server", "nic")
    unlike = [
        program
        for program, by_host in facts[testbed.SOFTWARE].items()
        if len({version for host in compared for version in by_host.get(host, ())}) > 1
    ]
    if not unlike:
        return ""
    return (
        f"The devices did not all run the same version of {words.listed(unlike)}, so a "
        "difference between them may come from the software."
    )


def _governors(sources: Sources, facts: testbed.Facts) -> str:
    scaling = [
        f"{sources.label(host)} ({governor})"
        for host, governors in facts[""]["Governor"].items()
        for governor in governors
        if governor not in ("performance", "none")
    ]
    if not scaling:
        return ""
    return f"The frequency governor may have varied the clock on {words.listed(scaling)}."


def _cpu(sources: Sources, cases: Sequence[Case]) -> str:
    if not cases:
        return ""
    if sources.advice["cores_freed"].isna().all():
        return "No comparison has CPU times, so what offloading frees on the host is unknown."
    return (
        "The cores freed are those that the host keeps busy when it does the work, less those "
        "when the NIC does. The two may serve different loads, so read them beside the ratio."
    )
