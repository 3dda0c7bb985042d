"""One gathering of a run's content, which the paper and the report each put in their own order."""

from analysis.run import Run
from figures.kit.style import Style
from paper import picture
from paper.cases import cases
from paper.sections import answer, claims, front, method, results, testbed, threats
from paper.sources import Sources


class Content:
    def __init__(self, run: Run, style: Style) -> None:
        self.sources = sources = Sources(run, style)
        self.cases = cases(sources)
        facts = testbed.gather(sources)
        self.front = front.front(sources, self.cases)
        self.introduction = front.introduction(sources)
        self.advice = answer.section(sources, picture.write(sources, self.front.origin))
        self.background = results.background(sources)
        self.testbed = testbed.section(sources, facts)
        self.method = method.section(sources)
        self.results = [results.section(sources, name, self.cases) for name in run.experiments]
        self.claims = claims.section(sources)
        self.threats = threats.section(sources, self.cases, facts)
        self.references = list(sources.references.values())
