"""The picture of all ratios and its data, as `paper/ratios.*`. Both documents show it."""

from analysis.tables import csvfile
from analysis.verdicts import judgement
from figures.kit import ratios
from paper import files
from paper.sections.answer import PICTURE
from paper.sources import Sources


def write(sources: Sources, origin: str) -> tuple[float, float] | None:
    """Its width and height in inches, if there is anything to compare."""
    folder = sources.run.path / "paper"
    if not sources.answers:
        for stale in folder.glob(f"{PICTURE}.*"):
            stale.unlink(missing_ok=True)
        return None
    drawn, height_in = ratios.draw(sources.answers, sources.style, origin, ("pdf", "svg", "png"))
    drawn["csv"] = csvfile.encoded(sources.best[list(judgement.COLUMNS["best"])])
    for kind, content in drawn.items():
        files.write(folder / f"{PICTURE}.{kind}", content)
    return ratios.WIDTH_IN, height_in
