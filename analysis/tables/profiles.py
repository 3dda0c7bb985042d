"""Where the CPU time of the profiled trials went, as objects and as `tables/profile.shares.csv`."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from analysis.tables import csvfile
from experiments.tools.perf import read as perf
from experiments.tools.perf.read import CATEGORIES, HostProfile
from parsers import ParseError
from store.errors import UserError
from store.folder import RunFolder
from store.records import Level, Record, canonical, format_levels

__all__ = [
    "CATEGORIES",
    "MIN_SAMPLES",
    "PATH",
    "STANDING",
    "Profile",
    "is_profiled",
    "load",
    "write",
]

#: The table's place in the run folder. No experiment's name has a dot.
PATH = "tables/profile.shares.csv"
#: The `standing` that keeps a profiled trial out of all results.
STANDING = perf.VARIANT
#: With fewer samples, a share could be wrong by more than 10 points.
MIN_SAMPLES = 100
_TYPES: dict[str, type] = {
    **dict.fromkeys(["experiment", "placement", "device", "point", "host", "category"], str),
    **{"share": float, "samples": int, "cpu_s": float, "largest": str, "largest_share": float},
    **{"trial": str, "emulated": bool},
}


@dataclass(frozen=True)
class Profile:
    """The samples of one host in one profiled trial."""

    experiment: str
    placement: str
    device: str
    levels: Mapping[str, Level]
    trial: str
    sampled: HostProfile


def is_profiled(record: Record) -> bool:
    """Return whether the trial ran under perf. An imported log's `variant` is its owner's own word."""
    return record.factors.get("variant") == perf.VARIANT and bool(record.planned)


def load(folder: RunFolder, trials: pd.DataFrame) -> list[Profile]:
    """Return the profiles among one experiment's table of trials, those of a point side by side."""
    valid = trials[(trials["standing"] == STANDING) & (trials["status"] == "ok")]
    found = []
    for record in map(folder.record, valid["trial"]):
        levels = {name: level for name, level in record.factors.items() if name != "variant"}
        try:
            hosts = perf.read(record)
        except ParseError as error:
            raise UserError(f"raw/{record.trial}.json: its profile, {error}") from None
        where = record.experiment, record.placement, record.device
        found += [Profile(*where, levels, record.trial, each) for each in hosts]
    return sorted(found, key=lambda it: (canonical(it.levels), it.placement, it.device))


def write(folder: RunFolder, trials: Iterable[pd.DataFrame]) -> None:
    """Store the table for these tables of trials. A run without profiles has none."""
    path = folder.path / PATH
    rows = [row for table in trials for profile in load(folder, table) for row in _rows(profile)]
    if not rows:
        folder.outputs.remove([path])
        return
    table = pd.DataFrame(rows, columns=list(_TYPES)).assign(emulated=folder.manifest().emulated)
    folder.outputs.write(path, csvfile.encoded(csvfile.typed(table, _TYPES)))


def _rows(profile: Profile) -> Iterator[dict[str, Any]]:
    sampled = profile.sampled
    total = sampled.samples if sampled.samples >= MIN_SAMPLES else math.nan
    for category, functions in sampled.by_category().items():
        share = functions.total() / total
        largest, its_samples = functions.most_common(1)[0] if functions else ("", 0)
        yield vars(profile) | {
            "point": format_levels(profile.levels),
            "host": sampled.host,
            "category": category,
            "share": round(share, 4),
            "samples": functions.total(),
            "cpu_s": round(share * sampled.cpu_s, 3),
            "largest": largest,
            "largest_share": round(its_samples / total, 4),
        }
