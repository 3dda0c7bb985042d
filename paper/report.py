"""The report: `report.html`, one file that needs no network."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import jinja2

from analysis.run import Run
from analysis.tables import words
from figures.kit.style import Style
from paper import document, files
from paper.content import Content
from paper.document import Cell, Figure, Paragraph, Section, Table, row
from paper.evidence import Evidence
from paper.sections import advice, unjudged
from paper.sections.threats import LEFT_OUT
from paper.sources import Sources, rows


def build(run: Run, style: Style) -> Path:
    with files.explained():
        return files.write(run.path / "report.html", _page(Content(run, style)).encode())


def _page(content: Content) -> str:
    sources = content.sources
    left_out = list(_left_out(sources))
    sections = [
        *(content.advice, *content.results, _tables_only(content.claims)),
        *(content.testbed, content.method, content.threats),
        *(_trials(left_out), content.background),
    ]
    script = (files.TEMPLATES / "report.js").read_text("utf-8")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(files.TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

    def image(figure: Figure) -> str:
        # A browser parses every SVG before it shows the page, but decodes a PNG only when in view.
        png = (sources.run.path / "figures" / f"{figure.name}.png").read_bytes()
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"

    return environment.get_template("report.html.j2").render(
        front=content.front,
        sections=sections,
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
            "threats": list(_findings(sources)),
            "trials": left_out,
        },
        references=content.references,
        evidence=Evidence(sources),
        image=image,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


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
    for place, check in enumerate(dict.fromkeys(sources.checks["check"])):
        body = [
            row(
                Cell(sources.label(each["device"], each["placement"]), each["experiment"]),
                words.clipped(words.point(each["levels"])),
                words.clipped(each["message"], 1000),
                trials=each["trial_names"],
            )
            for each in rows(sources.checks[sources.checks["check"] == check])
        ]
        caption = f"Check “{check}”: {words.counted(len(body), 'finding')}"
        yield Table(f"check-{place + 1}", caption, ["Device", "Point", "Finding"], "lpp", body)
