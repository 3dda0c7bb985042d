"""The report: `report.html`, one file that needs no network."""

import base64
import functools
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from analysis import words
from analysis.run import Run
from analysis.tables import csvfile
from analysis.text import Ref
from figures.kit.style import Style
from paper import calculator, document, downloads, files
from paper.document import Block, Figure, Paragraph, Section, Table, TableCell, TableRow, row
from paper.evidence import Evidence
from paper.outline import Outline
from paper.sections import caveats, comparisons, health, profiles
from paper.sections.threats import LEFT_OUT
from paper.sources import Sources

SAY = files.prose("report")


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
    warnings, threats = _warnings_and_threats(outline, folded["warnings"])
    sections = [
        outline.answer,
        Section("sizing", "Size a deployment", [Paragraph(SAY.calculator())] if capacities else []),
        health.section(sources),
        *outline.results,
        profiles.section(sources),
        _without_single_claims(outline.claims),
        warnings,
        outline.testbed,
        outline.method,
        threats,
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
        references=outline.references,
        evidence=Evidence(sources),
        download=functools.partial(downloads.of, outline),
        offered=capacities,
        image=image,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _warnings_and_threats(outline: Outline, full_lists: Sequence[Table]) -> tuple[Section, Section]:
    """The warnings get a section of their own, in which each kind leads to all of its warnings."""

    def linked(kind: TableRow, full_list: Table) -> TableRow:
        link = Ref(full_list.name, "Show all" if full_list.rows[1:] else "Show its trials")
        return replace(kind, cells=[replace(kind.cells[0], links=[link]), *kind.cells[1:]])

    warnings: list[Block] = []
    for block in caveats.blocks(outline.sources):
        if isinstance(block, Table):
            warnings.append(replace(block, rows=list(map(linked, block.rows, full_lists))))
        elif isinstance(block, Paragraph):
            warnings.append(replace(block, lead=""))
    threats = replace(outline.threats, blocks=outline.threats.blocks[len(warnings) :])
    return Section("warnings", "Warnings", warnings), threats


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
                    words.point(sources.run.folder.record(trial["trial"]).factors)
                )
                body.append(
                    row(device, point, words.clipped(trial["reason"]), trials=[trial["trial"]])
                )
            if body:
                caption = (
                    f"{sources.title(experiment)}: {words.counted(len(body), f'{status} trial')}"
                )
                yield Table(
                    f"{status}-{experiment}", caption, ["Device", "Point", "Reason"], "lpp", body
                )
