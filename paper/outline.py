"""A run's sections, which the paper and the report each put in their own order."""

from analysis import verdict_tables
from analysis.run import Run
from analysis.tables import csvfile
from figures.kit import ratios
from figures.kit.style import Style
from paper.sections import answer, claims, front, method, results, testbed, threats
from paper.sources import Sources


class Outline:
    def __init__(self, run: Run, style: Style) -> None:
        self.sources = sources = Sources(run, style)
        facts = testbed.gather(sources)
        self.front = front.front(sources)
        self.answer = answer.section(sources, write_picture(sources, self.front.origin))
        self.background = results.background(sources)
        self.testbed = testbed.section(sources, facts)
        self.method = method.section(sources)
        self.results = [results.section(sources, name) for name in run.experiments]
        self.claims = claims.section(sources)
        self.threats = threats.section(sources, facts)
        self.references = list(sources.references.values())


def write_picture(sources: Sources, origin: str) -> tuple[float, float] | None:
    """Write the picture of all ratios with its data, and return its width and height in inches.

    If there is nothing to compare, an earlier picture is removed.
    """
    folder, answers = sources.run.path / "paper", sources.assessment.answers
    outputs = sources.run.folder.outputs
    if not answers:
        outputs.remove(folder.glob(f"{answer.PICTURE}.*"))
        return None
    drawn, height_in = ratios.draw(answers, sources.style, origin, ("pdf", "svg", "png"))
    drawn["csv"] = csvfile.encoded(verdict_tables.build(sources.assessment, "best"))
    for ending, content in drawn.items():
        outputs.write(folder / f"{answer.PICTURE}.{ending}", content)
    return ratios.WIDTH_IN, height_in
