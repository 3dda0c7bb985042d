"""The report: `report.html`, one file that needs no network."""

import base64
import functools
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2

from analysis import answer, naming, words
from analysis.run import Run
from analysis.tables import csvfile
from analysis.text import Ref, Text
from figures.kit import ratios
from figures.kit.style import Style
from paper import anchors, calculator, document, downloads, files
from paper.document import Figure, Paragraph, Section, Table, TableCell, row
from paper.evidence import Evidence
from paper.outline import Outline
from paper.sections import caveats, comparisons, health, profiles
from paper.sections.threats import LEFT_OUT
from paper.sources import Sources

SAY = files.prose("report")


@dataclass(frozen=True)
class Behind:
    """What the report adds to an entry of the answer."""

    comparisons: Table
    #: The command that may give the entry a verdict, or "", and the words before it.
    command: str
    before_command: Text


def build(run: Run, style: Style) -> Path:
    with files.explained():
        page = _page(Outline(run, style))
        return run.folder.outputs.write(run.path / "report.html", page.encode())


def _page(outline: Outline) -> str:
    sources = outline.sources
    # By section, the long tables that stay closed until a reader opens them.
    folded = {
        "warnings": list(caveats.full_lists(sources)),
        "trials": list(_left_out(sources)),
        **{
            f"results-{it}": list(comparisons.full_lists(sources, it))
            for it in sources.run.experiments
        },
    }
    capacities = calculator.data(sources)
    # The warnings have a section of their own here, which lists every one.
    on_warnings = list(caveats.blocks(sources))
    sections = [
        outline.answer,
        Section("sizing", "Size a deployment", [Paragraph(SAY.calculator())] if capacities else []),
        health.section(sources),
        *outline.results,
        profiles.section(sources),
        _without_single_claims(outline.claims),
        Section(
            "warnings", "Warnings", [Paragraph(caveats.summary(sources))] if on_warnings else []
        ),
        outline.testbed,
        outline.method,
        replace(
            outline.threats, blocks=[it for it in outline.threats.blocks if it not in on_warnings]
        ),
        Section("trials", "Trials left out", [Paragraph(SAY.left_out(folded["trials"]))]),
        outline.background,
    ]
    scripts = ["report.js", "sizing.js", "calculator.js"] if capacities else ["report.js"]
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
        front=outline.front,
        sections=[section for section in sections if section.blocks],
        numbers=document.numbers(sections),
        folded=folded,
        behind=dict(_behind_entries(sources)),
        picture=ratios.lay_out(sources.assessment.answers) if sources.assessment.answers else None,
        anchors=anchors.of(sources.assessment),
        pieces=_pieces,
        references=outline.references,
        evidence=Evidence(sources),
        download=functools.partial(downloads.of, outline),
        offered=capacities,
        image=image,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _behind_entries(sources: Sources) -> Iterator[tuple[str, Behind]]:
    """Yield what stands under each entry, by the entry's anchor."""
    for found in sources.assessment.answers:
        for entry, command in found.commands.items():
            anchor = anchors.of(sources.assessment).entry[entry]
            caption = str(answer.SAY.topic(entry))
            others = SAY.other_settings(f"points-{entry.experiment}")
            table = comparisons.table(sources, anchor, caption, entry.comparisons)
            table = replace(table, notes=[*table.notes, others])
            yield anchor, Behind(table, command, answer.SAY.before_command(entry, found.imported))


def _pieces(text: str | Text) -> Iterator[tuple[str, str | Ref]]:
    """Yield each piece of a text with its kind: `link`, `words`, or `code` if it stood in backticks."""
    for part in Text.of(text).words_and_links():
        if isinstance(part, Ref):
            yield "link", part
        else:
            for number, piece in enumerate(re.split(r"`([^`]+)`", part)):
                yield "code" if number % 2 else "words", piece


def _without_single_claims(claims: Section) -> Section:
    """Each row explains itself on a screen, so the paragraphs on single claims are left out."""
    kept = [it for it in claims.blocks if not (isinstance(it, Paragraph) and it.lead)]
    return replace(claims, blocks=kept)


def _left_out(sources: Sources) -> Iterator[Table]:
    for experiment in sources.run.experiments:
        trials = sources.run.trials(experiment)
        for status in LEFT_OUT:
            body = []
            own = trials[trials["status"] == status].sort_values(["device", "point", "trial"])
            for trial in csvfile.records(own):
                when = f"repetition {trial['repetition']}"
                if trial["standing"] != "current":
                    when += f", {trial['standing']}"
                device = TableCell(sources.label(trial["device"], trial["placement"]), when)
                point = words.clipped(
                    naming.point(experiment, sources.run.folder.record(trial["trial"]).factors)
                )
                body.append(
                    row(device, point, words.clipped(trial["reason"]), trials=[trial["trial"]])
                )
            if body:
                caption = (
                    f"{sources.title(experiment)}: {words.counted(len(body), f'{status} trial')}"
                )
                yield Table(
                    f"{status}-{experiment}", caption, ["Device", "Settings", "Reason"], "lpp", body
                )
