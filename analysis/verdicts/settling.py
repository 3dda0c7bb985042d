"""What it would take to settle a comparison that is still open: the time, and the command."""

import math
import shlex
from collections import defaultdict
from collections.abc import Sequence

from analysis.run import Run
from analysis.verdicts import best
from analysis.verdicts.cells import Cell
from analysis.verdicts.rulings import EQUIVALENT, Ruling
from experiments.reading import CAPACITY

#: Adaptive effort gives each point this many repetitions before it looks at any.
FIRST_LOOK = 4
#: The estimate is right about half of the time, so the command asks for more.
_RESERVE = 1.5
_STEP_S = 10


def planned(run: Run, experiment: str) -> float:
    """The fewest repetitions at which the results could have been looked at, and a point stopped."""
    launches = run.folder.launches(experiment)
    counts = [
        FIRST_LOOK if launch.config.get("precision") else point.get("repetitions", 1)
        for launch in launches
        if launch.series == launches[-1].series
        for point in launch.config.get("sweep", ())
    ]
    return min((count for count in counts if count > 1), default=math.inf)


class Settling:
    def __init__(self, run: Run, cells: Sequence[Cell]) -> None:
        self._run = run
        #: A block has a trial of every setting on every device.
        self._block_s: dict[object, float] = defaultdict(float)
        for cell in cells:
            self._block_s[self._key(cell)] += cell.trial_s

    def of(self, ruling: Ruling) -> dict[str, object]:
        if not ruling.open:
            return {}
        cell, comparison = ruling.question.cell, ruling.comparison
        more = comparison.more_blocks(ruling.level, ruling.margin)
        launch = self._run.launch(cell.experiment)
        if math.isinf(more):
            return {}
        if not launch or cell.metric == CAPACITY.metric:
            return {"more_blocks": more}
        more = max(more, FIRST_LOOK - comparison.gain.blocks)
        time_s = more * self._block_s[self._key(cell)]
        # A trial may give rows at levels other than its own, as signing gives verifying.
        factors = self._run.folder.record(cell.trials[0]).factors
        only = [f"{name}={factors.get(name) or level}" for name, level in best.workload(cell)]
        settings = [
            f"effort={launch.config.get('effort')}",
            *([f"only={','.join(only)}"] if only else []),
            *([f"margin={ruling.margin:g}"] if ruling.margin != EQUIVALENT else []),
            f"budget={_STEP_S * math.ceil(time_s * _RESERVE / _STEP_S)}s",
        ]
        command = shlex.join(["./run", cell.experiment, "--config", *settings])
        return {"more_blocks": more, "settle_s": round(time_s, 1), "settle": command}

    @staticmethod
    def _key(cell: Cell) -> object:
        return cell.experiment, cell.metric, best.workload(cell)
