"""The choice of one level of a factor from a run, so that `compare` can hold it against another."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.results import Result
from experiments.reading import WORKERS
from store.errors import UserError, unknown
from store.records import Level

#: For a factor that counts workers, this level is each device's number of cores.
ALL = "all"
_SIZE_PREFIXES = {"k": 1024, "m": 1024**2, "g": 1024**3}


@dataclass(frozen=True)
class Choice:
    """One level of one factor, as the user wrote it."""

    factor: str
    text: str

    def __str__(self) -> str:
        return f"{self.factor}={self.text}"

    def takes(self, level: Level, device_cores: int) -> bool:
        """Return whether a level of the factor is this one, on a device with so many cores."""
        text = self.text.lower()
        if level is None or isinstance(level, str):
            return level is not None and level.lower() == text
        if text == ALL and self.factor in WORKERS:
            return level == device_cores
        scale = _SIZE_PREFIXES.get(text[-1:], 1) if self.factor.endswith("size") else 1
        try:
            return level == float(text[:-1] if scale > 1 else text) * scale
        except ValueError:
            return False

    def among(self, results: Sequence[Result]) -> list[Result]:
        """Return the results at this level."""
        return [it for it in results if self.takes(it.levels.get(self.factor), it.device_cores)]

    def check(self, run: str, results: Sequence[Result]) -> None:
        """Refuse a factor or a level that none of a run's results has."""
        factors = dict.fromkeys(name for result in results for name in result.levels)
        if self.factor not in factors:
            raise UserError(f"--levels: {run}: {unknown('factor', self.factor, factors)}")
        if not self.among(results):
            levels = {it.levels[self.factor] for it in results if self.factor in it.levels}
            valid = ", ".join(sorted(map(str, levels), key=lambda text: (len(text), text)))
            raise UserError(f"--levels: {run} has no valid result at {self}. It has {valid}.")


def parse(text: str) -> list[Choice]:
    """Return the choices in a text such as `workers=1,2`."""
    factor, _, listed = (part.strip() for part in text.partition("="))
    levels = [level.strip() for level in listed.split(",")]
    if not factor or len(levels) < 2 or not all(levels) or len(set(levels)) < len(levels):
        raise UserError(
            "write --levels with a factor and two different levels or more, such as workers=1,2. "
            "The first is the baseline."
        )
    return [Choice(factor, level) for level in levels]
