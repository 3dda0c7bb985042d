"""The short form of answer.csv, with which a run ends. It loads no pandas."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from analysis import words
from analysis.claims import health_summary
from analysis.tables import csvrows
from analysis.verdicts import HEADINGS

#: How many statements each heading gets for one card.
_MOST_STATEMENTS = 4


def answer_lines(tables: Path) -> Iterator[str]:
    """Yield the lines to print, from the tables in this folder."""
    rows = csvrows.read(tables / "answer.csv")
    for subject, own in itertools.groupby(rows, lambda row: row["subject"]):
        if subject:
            yield f"Advice for {subject}"
        for verdict, group in itertools.groupby(own, lambda row: row["advice"]):
            sentences = [words.plain(row["sentence"]) for row in group]
            if not verdict:
                yield from (f"  {each}" if subject else each for each in sentences)
                continue
            yield f"  {HEADINGS[verdict]}:"
            yield from (f"    {each}" for each in sentences[:_MOST_STATEMENTS])
            if len(sentences) > _MOST_STATEMENTS:
                yield f"    And {len(sentences) - _MOST_STATEMENTS} more."
    if any(row["subject"] for row in rows):
        yield f"Every comparison is in {tables / 'best.csv'}"
    else:
        yield "No advice: no workload has valid trials on both the host and a NIC."
    if counts := Counter(row["experiment"] for row in csvrows.read(tables / "unjudged.csv")):
        where = ", ".join(f"{count:,} in {experiment}" for experiment, count in counts.items())
        yield f"Not judged, as one side has no valid trial: {where} (unjudged.csv)."
    yield from health_summary.lines(tables)
