"""The short form of health.csv, for the end of a run. It loads no pandas."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from analysis import words
from analysis.tables import csvrows
from analysis.verdicts import DIFFERS, HOLDS, INCONCLUSIVE, NOT_MEASURED

#: Each verdict on a published figure in words, the worst first.
PHRASES = {
    DIFFERS: "not reached",
    INCONCLUSIVE: "inconclusive",
    HOLDS: "reached",
    NOT_MEASURED: "not measured",
}
_MOST_SENTENCES = 3


def tally(verdicts: list[str]) -> str:
    """Return the verdicts counted, such as `1 not reached and 25 reached`."""
    counts = Counter(verdicts)
    return words.listed(f"{counts[it]} {phrase}" for it, phrase in PHRASES.items() if counts[it])


def lines(tables: Path) -> Iterator[str]:
    """Yield, for each device that has figures, the count of its verdicts and the worst findings."""
    path = tables / "health.csv"
    for device, group in itertools.groupby(csvrows.read(path), lambda row: row["device"]):
        rows = list(group)
        counted = tally([row["verdict"] for row in rows])
        published = words.counted(len(rows), "published result")
        yield f"This run was checked against {published} for {words.plain(device)}: {counted} ({path.name})."
        measured = [row for row in rows if row["verdict"] != NOT_MEASURED]
        measured.sort(key=lambda row: (list(PHRASES).index(row["verdict"]), float(row["ratio"])))
        doubtful = [row for row in measured if row["verdict"] != HOLDS]
        for row in doubtful[:_MOST_SENTENCES] or measured[:1]:
            yield f"  {words.capital(PHRASES[row['verdict']])}: {words.plain(row['sentence'])}"
        missing = [row["sentence"] for row in rows if row["verdict"] == NOT_MEASURED]
        yield from (f"  Not measured: {words.plain(sentence)}" for sentence in missing[:1])
