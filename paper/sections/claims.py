"""Each published claim beside what this run gives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from analysis import words
from analysis.claims.verdicts import ClaimVerdict
from analysis.text import Citation, Ref
from analysis.verdict_tables import NOTES
from analysis.verdicts import DIFFERS, NOT_MEASURED
from paper import files
from paper.document import Block, Paragraph, Section, Table, TableCell, TableRow, row
from paper.sections import caveats
from paper.sources import Sources

SAY = files.prose("claims")


@dataclass(frozen=True)
class TestedStudy:
    """One study's claims, tested on one device."""

    citation: Citation
    device_label: str
    claims: Sequence[ClaimVerdict]


def tested_studies(sources: Sources) -> Iterator[TestedStudy]:
    """Yield each study and device for which the run has measured any claim."""
    for study in sources.references:
        for device in sources.devices("server", "nic"):
            own = [
                it
                for it in sources.assessment.claims
                if (it.study, it.device) == (study, device)
                if it.part.experiment in sources.run.experiments
            ]
            if any(each.verdict != NOT_MEASURED for each in own):
                yield TestedStudy(sources.cite(study), sources.label(device), own)


def section(sources: Sources) -> Section:
    """Return the section. It has no blocks if the run has measured nothing that was claimed."""
    studies = list(tested_studies(sources))
    blocks: list[Block] = [Paragraph(SAY.method(studies))] if studies else []
    for number, study in enumerate(studies, 1):
        table = Table(
            "claims" if number == 1 else f"claims-{number}",
            SAY.caption(study),
            ["No.", "Claim", "Published", "Measured", "Verdict"],
            "lprrl",
            [_row(sources, claim) for claim in study.claims],
            [SAY.notes(study.claims, caveats.SAY.on_claims(study.claims))],
            wide=True,
        )
        blocks += [Paragraph(SAY.tally(study, Ref(table.name))), table]
        blocks += [
            Paragraph(SAY.explanation(it.claim), f"Claim {it.claim.id} differs.")
            for it in study.claims
            if it.verdict == DIFFERS and it.on_own_data and it.claim.on_own_data
        ]
    return Section("claims", "Published claims", blocks)


def _row(sources: Sources, tested: ClaimVerdict) -> TableRow:
    part, found = tested.part, tested.estimate
    return row(
        tested.claim.id,
        TableCell(
            words.typeset(tested.claim.statement), words.typeset(words.capital(part.quantity))
        ),
        TableCell(NOTES.published(part), NOTES.accepted(part)),
        TableCell(
            words.amount(found.value, part.shown_unit),
            words.interval(found.value, found.low, found.high, part.shown_unit),
        ),
        caveats.claim_verdict(sources, tested),
        note=words.typeset(f"{NOTES.claim_finding(tested)} {part.reason}".strip()),
        anchor=caveats.claim_anchor(sources, tested),
    )
