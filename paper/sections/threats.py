"""The threats to validity: what the checks found, and what the run's own records show."""

from collections import Counter
from collections.abc import Iterator

from analysis.run import describe
from analysis.tables import profiles
from analysis.text import Text
from paper import document, files
from paper.document import Section
from paper.sections import caveats, testbed
from paper.sources import Sources

SAY = files.prose("threats")
#: The statuses of the trials that enter no statistic.
LEFT_OUT = ("invalid", "failed", "unsupported")


def section(sources: Sources, facts: testbed.Facts) -> Section:
    experiments = sources.run.experiments
    stand_ins = [
        sources.label(name) for name, it in sources.manifest.devices.items() if it.emulated
    ]
    standings = (sources.run.trials(name)["standing"] for name in experiments)
    replaced = sum(int((~each.isin(["current", profiles.STANDING])).sum()) for each in standings)
    threats = document.paragraphs(
        ("Emulation.", SAY.emulation(sources.manifest, stand_ins)),
        ("Imported logs.", SAY.imported(sources.manifest)),
        ("Single runs.", SAY.single_runs(list(_points_with(sources, "n", 1)))),
        ("Trials left out.", SAY.left_out(list(_left_out(sources)), replaced)),
        ("Precision.", SAY.precision(list(_points_with(sources, "capped", True)))),
        ("How trials ran.", SAY.labels(list(_mixed_labels(sources)))),
        ("Software.", SAY.versions(_programs_that_differ(sources, facts))),
        ("Clock speed.", SAY.governors(_hosts_that_scale(sources, facts))),
        ("Scope.", SAY.scope()),
    )
    return Section("threats", "Threats to validity", [*caveats.blocks(sources), *threats])


def _points_with(sources: Sources, column: str, value: object) -> Iterator[Text]:
    """Yield how many of each experiment's points have this value in a column of the summary."""
    for experiment in sources.run.experiments:
        matching = sources.points(experiment)[column] == value
        if matching.any():
            yield SAY.share(int(matching.sum()), len(matching), sources.topic(experiment))


def _left_out(sources: Sources) -> Iterator[Text]:
    for experiment in sources.run.experiments:
        trials = sources.trials(experiment)
        for status in LEFT_OUT:
            own = trials[trials["status"] == status]
            if len(own):
                devices = map(sources.label, sources.style.ordered(sorted(set(own["device"]))))
                reasons = [reason for reason, _ in Counter(own["reason"]).most_common()]
                yield SAY.trials(sources.topic(experiment), len(own), status, devices, reasons)


def _mixed_labels(sources: Sources) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the topic, name and values of each label that was not the same in all trials."""
    for experiment in sources.run.experiments:
        for label in describe(experiment).labels:
            values = sorted(set(sources.summary(experiment)[label]) - {"", "none"})
            if len(values) > 1:
                yield sources.topic(experiment), label, values


def _programs_that_differ(sources: Sources, facts: testbed.Facts) -> list[str]:
    compared = sources.devices("server", "nic")
    return [
        program
        for program, by_host in facts[testbed.SOFTWARE].items()
        if len({version for host in compared for version in by_host.get(host, ())}) > 1
    ]


def _hosts_that_scale(sources: Sources, facts: testbed.Facts) -> list[str]:
    return [
        f"{sources.label(host)} ({governor})"
        for host, governors in facts[""]["Governor"].items()
        for governor in governors
        if governor not in ("performance", "none")
    ]
