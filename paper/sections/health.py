"""Each device's results beside the figures that have been published for it."""

from collections.abc import Sequence

from analysis import pairing, words
from analysis.claims import health, health_summary
from analysis.claims.health import HealthCheck
from analysis.text import Ref
from paper import files
from paper.document import Block, Paragraph, Section, Table, TableCell, TableRow, row
from paper.sources import Sources

SAY = files.prose("claims")


def section(sources: Sources) -> Section:
    """Return the section. It has no blocks if no device has a published figure."""
    by_device = pairing.grouped(sources.assessment.health, lambda check: check.device_label)
    blocks: list[Block] = [Paragraph(SAY.health_method())] if by_device else []
    for number, (label, checks) in enumerate(by_device.items(), 1):
        table = _table(f"health-{number}", label, checks)
        counted = health_summary.tally([check.verdict for check in checks])
        blocks += [Paragraph(SAY.health_tally(label, counted, Ref(table.name))), table]
    return Section("health", "Is the card healthy?", blocks)


def _table(name: str, label: str, checks: Sequence[HealthCheck]) -> Table:
    order = list(health_summary.PHRASES)
    cited = dict.fromkeys(f"{check.figure.by}: {check.figure.source}" for check in checks)
    return Table(
        name,
        f"The results of {label} beside the figures published for it.",
        ["Work", "Published", "Measured", "Share", "Verdict"],
        "prrrl",
        [_row(check) for check in sorted(checks, key=lambda check: order.index(check.verdict))],
        ["Sources.", *(words.sentence(each) for each in cited)],
        wide=True,
    )


def _row(check: HealthCheck) -> TableRow:
    share = check.share
    return row(
        TableCell(check.work or check.title, check.title if check.work else ""),
        TableCell(words.amount(check.published, check.unit), check.figure.by),
        words.amount(check.measured.value, check.unit),
        TableCell(
            words.amount(share.value, "%"), words.interval(share.value, share.low, share.high, "%")
        ),
        TableCell(health_summary.PHRASES[check.verdict], tone=check.verdict),
        note=str(health.SAY.finding(check)),
        trials=check.result.trials if check.result else (),
    )
