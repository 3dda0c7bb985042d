"""The warnings by kind, the weighty first, each with what it does to the advice."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from analysis import caveats, naming, words
from analysis.claims.verdicts import ClaimVerdict
from analysis.comparisons import Comparison
from analysis.pairing import grouped
from analysis.run import describe
from analysis.text import Ref, Text, joined
from paper import anchors, files
from paper.document import Block, Paragraph, Table, TableCell, row
from paper.sources import Sources
from store.caveat import Caveat

SAY = files.prose("caveats")
TABLE = "doubts"


@dataclass(frozen=True)
class Effect:
    """What some warnings do to the comparisons on which the answer rests."""

    #: Those that the warnings leave without a verdict.
    withheld: Sequence[Comparison]
    #: The others that they touch: those with a verdict, and those without one for another reason.
    decided: Sequence[Comparison]
    undecided: Sequence[Comparison]

    @classmethod
    def of(cls, sources: Sources, own: Sequence[Caveat]) -> "Effect":
        assessment = sources.assessment
        withheld = dict.fromkeys(it for caveat in own for it in assessment.could_change(caveat))
        touched = dict.fromkeys(it for caveat in own for it in assessment.touched_by(caveat))
        rest = grouped((it for it in touched if it not in withheld), lambda it: it.decided)
        return cls(list(withheld), rest.get(True, []), rest.get(False, []))


def blocks(sources: Sources) -> Iterator[Block]:
    """Yield a paragraph on all warnings, and a table with an example of each kind."""
    if not (kinds := _by_kind(sources)):
        if sources.count("ok"):
            yield Paragraph(summary(sources), "Warnings.")
        return
    yield Paragraph(summary(sources, Ref(TABLE)), "Warnings.")
    body = [
        row(
            TableCell(caveats.title(check), words.counted(len(own), "warning")),
            TableCell(
                words.clipped(own[0].message, 500), ": ".join(filter(None, _where(sources, own[0])))
            ),
            SAY.effect(Effect.of(sources, own)),
        )
        for check, own in kinds.items()
    ]
    caption = "Each kind of warning, with an example and what it does to the advice."
    yield Table(TABLE, caption, ["Kind", "Example", "Effect"], "ppp", body, wide=True)


def summary(sources: Sources, table: Ref | None = None) -> Text:
    found = sources.assessment.caveats
    return SAY.summary(found, caveats.checks(found), Effect.of(sources, found), table)


def full_lists(sources: Sources) -> Iterator[Table]:
    """Yield a table of all warnings of each kind. Only the report has room for them."""
    places = anchors.of(sources.assessment)
    on_claims = [(it, set(places.caveats.on(*it.results))) for it in sources.assessment.claims]
    at_other_settings = grouped(
        (
            (caveat, each)
            for each in sources.assessment.at_equal_settings
            for caveat in (*each.obstacles, *each.caveats)
        ),
        lambda both: both[0],
    )

    def affected(caveat: Caveat) -> TableCell:
        effect = Effect.of(sources, [caveat])
        touched = [*effect.withheld, *effect.decided, *effect.undecided]
        links = list(dict.fromkeys(places.entry_link[each] for each in touched))
        if not links and caveat in at_other_settings:
            anchor = places.comparison[at_other_settings[caveat][0][1]]
            links.append(Ref("", "A comparison at a setting that is not the best", anchor))
        links += [
            Ref("", f"Published claim {claim.claim.id}", claim_anchor(sources, claim))
            for claim, own in on_claims
            if caveat in own
        ]
        return TableCell(SAY.effect(effect), links=links)

    for number, own in enumerate(_by_kind(sources).values(), 1):
        body = [
            row(
                TableCell(*_where(sources, caveat)),
                words.clipped(caveat.text, 1000),
                affected(caveat),
                trials=caveat.trials,
                anchor=places.warning[caveat],
            )
            for caveat in own
        ]
        caption = SAY.kind(own, Effect.of(sources, own))
        notes = list(filter(None, [caveats.kind(own[0].check).meaning]))
        yield Table(
            f"warnings-{number}", caption, ["Where", "Warning", "Effect"], "ppp", body, notes
        )


def claim_anchor(sources: Sources, claim: ClaimVerdict) -> str:
    """Return the name of a claim's row in the report."""
    return f"claim-{sources.assessment.claims.index(claim) + 1}"


def claim_verdict(sources: Sources, claim: ClaimVerdict) -> TableCell:
    """Return the cell of a claim's verdict, which leads to the warnings on its results."""
    places = anchors.of(sources.assessment)
    links = places.warning_links(*places.caveats.on(*claim.results))
    doubts: list[object] = ["single run"] if claim.single_run else []
    doubts += [replace(link, text="has a warning") for link in links[:1]]
    return TableCell(claim.verdict, joined(doubts, ", "), claim.verdict, links[1:])


def _by_kind(sources: Sources) -> dict[str, list[Caveat]]:
    """Group the warnings. The kinds, and the warnings of each, that withhold most come first."""

    def weight(own: Sequence[Caveat]) -> tuple[int, int]:
        effect = Effect.of(sources, own)
        return -len(effect.withheld), -len(effect.decided) - len(effect.undecided)

    kinds = grouped(dict.fromkeys(sources.assessment.caveats), lambda caveat: caveat.check)
    return {
        check: sorted(own, key=lambda caveat: (weight([caveat])[0], _is_aside(caveat)))
        for check, own in sorted(kinds.items(), key=lambda kind: weight(kind[1]))
    }


def _where(sources: Sources, caveat: Caveat) -> tuple[str, str]:
    """Return a warning's experiment and device, and its levels."""
    place = caveat.place
    site = f"{sources.title(place.experiment)} on {sources.label(place.device, place.placement)}"
    return site, words.clipped(naming.point(place.experiment, dict(place.levels)))


def _is_aside(caveat: Caveat) -> bool:
    """The example of a kind should be one of the study's own points."""
    aside, levels = describe(caveat.place.experiment).aside, dict(caveat.place.levels)
    return aside is not None and levels.get(aside.factor, aside.usual) != aside.usual
