"""Each published claim beside what this run gives."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from analysis.tables import words
from analysis.verdicts import answers
from analysis.verdicts.claims.verdict import DIFFERS, HOLDS, INCONCLUSIVE, NOT_MEASURED
from analysis.verdicts.naming import cause
from paper.document import Block, Cell, Paragraph, Ref, Row, Section, Table, row
from paper.sources import Rows, Sources, rows

_VERBS = {
    HOLDS: ("holds", "hold"),
    DIFFERS: ("differs", "differ"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    NOT_MEASURED: ("was not measured", "were not measured"),
}


def groups(sources: Sources) -> Iterator[tuple[str, str, Rows]]:
    """By study and device, the claims, where the run measured any of them."""
    claims = rows(sources.claims)
    for study in sources.references:
        for device in sources.devices("server", "nic"):
            own = [each for each in claims if (each["study"], each["device"]) == (study, device)]
            if any(each["verdict"] != NOT_MEASURED for each in own):
                yield study, device, own


def tally(sources: Sources, study: str, device: str, claims: Rows) -> str:
    counts = Counter(claim["verdict"] for claim in claims)
    said = [f"{counts[v]} {verbs[counts[v] > 1]}" for v, verbs in _VERBS.items() if counts[v]]
    return (
        f"Of {words.counted(len(claims), 'claim')} of {sources.cite(study)}, tested on "
        f"{sources.label(device)}, {words.listed(said)}."
    )


def section(sources: Sources) -> Section:
    found = list(groups(sources))
    text = (
        "Each published claim is restated as a number with a range that counts as agreement. It "
        "holds if the measured interval lies inside that range, and differs if it lies outside; "
        "a single run is judged by its value alone. It is inconclusive if the interval straddles a "
        "limit, or if the run lacks levels or repetitions that the claim needs."
    )
    own = (sources.manifest.imported or {}).get("study")
    if any(study != own for study, _, _ in found):
        text += " A claim that differs on another testbed is not thereby wrong on its own."
    if not found:
        text = "This run has no valid result that bears on a published claim."
    blocks: list[Block] = [Paragraph([text])]
    for place, (study, device, claims) in enumerate(found):
        name = f"claims-{place + 1}" if place else "claims"
        blocks.append(
            Paragraph([tally(sources, study, device, claims)[:-1], " (", Ref(name), ")."])
        )
        caption = f"The claims of {sources.cite(study)}, tested on {sources.label(device)}."
        columns = ["No.", "Claim", "Published", "Measured", "Verdict"]
        body = [_row(claim) for claim in claims]
        blocks.append(Table(name, caption, columns, "lprrl", body, _notes(claims), wide=True))
        blocks += [
            Paragraph([words.typeset(claim["finding"])], f"Claim {claim['claim']} differs.")
            for claim in claims
            if claim["verdict"] == DIFFERS
        ]
    return Section("claims", "Published claims", blocks)


def _row(claim: dict[str, Any]) -> Row:
    value, unit = claim["measured"], claim["shown_unit"]
    return row(
        claim["claim"],
        Cell(words.typeset(claim["statement"]), words.typeset(words.capital(claim["quantity"]))),
        Cell(*claim["bounds"]),
        Cell(words.amount(value, unit), words.interval(value, claim["low"], claim["high"], unit)),
        Cell(claim["verdict"], answers.caveats([claim]), claim["verdict"]),
        note=words.typeset(f"{claim['note']} {claim['reason']}".strip()),
    )


def _notes(claims: Rows) -> list[str]:
    flags, single = answers.flags(claims), bool(answers.single_runs(claims))
    return [
        "Under each claim is the quantity tested, under a published value the range that counts "
        f"as agreement, and under a measured one its {words.CONFIDENCE} interval. "
        "A claim about several points shows the one that decides it. "
        "A claim of several parts shows its first, and its verdict covers all.",
        *["A single run makes no claim of significance."] * single,
        *[f"The warnings are: {', '.join(words.lower(cause(f)) for f in flags)}."] * bool(flags),
    ]
