"""The report: `report.html`, one file that needs no network."""

import base64
import functools
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from analysis.run import Run
from analysis.tables import words
from analysis.verdicts import naming
from figures.kit.style import Style
from paper import calculator, document, downloads, files
from paper.content import Content
from paper.document import Cell, Figure, Paragraph, Ref, Row, Section, Table, row
from paper.evidence import Evidence
from paper.sections import advice, doubts, unjudged
from paper.sections.threats import LEFT_OUT
from paper.sources import Sources, rows

_HOW = (
    "Type the loads that you must carry, to see the cards and the host cores that they take. "
    f"The rule is that of “nicbench size”. In brackets are {words.CONFIDENCE} intervals."
)
_SIZING = Section("sizing", "Size a deployment", [Paragraph([_HOW])])


def build(run: Run, style: Style) -> Path:
    with files.explained():
        return files.write(run.path / "report.html", _page(Content(run, style)).encode())


def _page(content: Content) -> str:
    sources = content.sources
    left_out, findings = list(_left_out(sources)), list(_findings(sources))
    offered = calculator.offered(sources)
    warnings, threats = _apart(content, findings)
    sections = [
        *(content.advice, *([_SIZING] if offered else []), *content.results),
        *(_tables_only(content.claims), warnings, content.testbed, content.method, threats),
        *(_trials(left_out), content.background),
    ]
    scripts = ["report.js", *(["calculator.js"] if offered else [])]
    script = "".join((files.TEMPLATES / name).read_text("utf-8") for name in scripts)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(files.TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

    def image(figure: Figure) -> str:
        # A browser parses every SVG before it shows the page, but decodes a PNG only when in view.
        png = (sources.run.path / figure.folder / f"{figure.name}.png").read_bytes()
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"

    return environment.get_template("report.html.j2").render(
        front=content.front,
        sections=[section for section in sections if section.blocks],
        numbers=document.numbers(sections),
        # By section, the long tables that stay closed until a reader opens them.
        folded={
            **{
                f"results-{e}": [
                    *advice.every_point(e, content.cases),
                    *unjudged.tables(sources, e),
                ]
                for e in sources.run.experiments
            },
            warnings.name: findings,
            "trials": left_out,
        },
        references=content.references,
        evidence=Evidence(sources),
        download=functools.partial(downloads.of, content),
        offered=offered,
        image=image,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _apart(content: Content, findings: Sequence[Table]) -> tuple[Section, Section]:
    """The warnings get a section of their own, in which each cause leads to all of its warnings."""

    def linked(cause: Row, listed: Table) -> Row:
        link = Ref(listed.name, "Show all" if listed.rows[1:] else "Show its trials")
        return replace(cause, cells=[replace(cause.cells[0], links=[link]), *cause.cells[1:]])

    own = list(doubts.blocks(content.sources))
    blocks = [
        replace(each, rows=list(map(linked, each.rows, findings)))
        if isinstance(each, Table)
        else replace(each, lead="")
        if isinstance(each, Paragraph)
        else each
        for each in own
    ]
    others = [each for each in content.threats.blocks if each not in own]
    return Section("warnings", "Warnings", blocks), replace(content.threats, blocks=others)


def _tables_only(claims: Section) -> Section:
    """Each row explains itself on a screen, so the paragraphs on single claims are left out."""
    kept = [b for b in claims.blocks if not (isinstance(b, Paragraph) and b.lead)]
    return Section(claims.name, claims.title, kept)


def _trials(tables: list[Table]) -> Section:
    text = (
        "Every invalid, failed or unsupported trial is listed here. An invalid trial ran and "
        "failed a check, a failed one did not run to its end, and an unsupported one asked for "
        "what its device cannot do. None enters a statistic."
        if tables
        else "No trial is invalid, failed or unsupported."
    )
    return Section("trials", "Trials left out", [Paragraph([text])])


def _left_out(sources: Sources) -> Iterator[Table]:
    for experiment in sources.run.experiments:
        trials = sources.run.trials(experiment)
        for status in LEFT_OUT:
            own = trials[trials["status"] == status].sort_values(["device", "point", "trial"])
            body = [
                row(
                    Cell(sources.label(each["device"], each["placement"]), _when(each)),
                    words.clipped(words.point(_factors(sources, each["trial"]))),
                    words.clipped(each["reason"]),
                    trials=[each["trial"]],
                )
                for each in rows(own)
            ]
            caption = f"{sources.title(experiment)}: {words.counted(len(body), f'{status} trial')}"
            if body:
                columns = ["Device", "Point", "Reason"]
                yield Table(f"{status}-{experiment}", caption, columns, "lpp", body)


def _factors(sources: Sources, trial: str) -> Mapping[str, object]:
    return sources.run.folder.record(trial).factors


def _when(trial: dict[str, object]) -> str:
    replaced = "" if trial["standing"] == "current" else f", {trial['standing']}"
    return f"repetition {trial['repetition']}{replaced}"


def _findings(sources: Sources) -> Iterator[Table]:
    stated = {
        each["place"]: Ref("advice", statement.subject, doubts.anchor(statement))
        for answer in sources.answers
        for statement in answer.statements
        for each in statement.rows
    }
    for place, (check, own) in enumerate(doubts.by_cause(sources).items(), 1):
        body = [
            row(
                Cell(
                    f"{sources.title(each['experiment'])} on "
                    + sources.label(each["device"], each["placement"]),
                    words.clipped(words.point(each["levels"])),
                ),
                words.clipped(each["message"], 1000),
                _touched(each["touches"], stated),
                trials=each["trial_names"],
            )
            for each in own
        ]
        caption = f"{naming.cause(check)}: {words.counted(len(body), 'warning')}"
        yield Table(f"warnings-{place}", caption, ["Where", "Finding", "Advice"], "ppp", body)


def _touched(touches: Mapping[int, bool], stated: Mapping[int, Ref]) -> Cell:
    weighty = [at for at, could in touches.items() if could and at in stated]
    links = list(dict.fromkeys(stated[at] for at in weighty or touches if at in stated))
    if not links:
        return Cell(
            "It touches only comparisons with no verdict." if touches else "It touches none."
        )
    return Cell(f"It could {'' if weighty else 'not '}change this advice:", links=links)
