"""The short form of answer.csv, with which a run ends. It loads no pandas."""

import itertools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from analysis.tables import csvrows, words
from analysis.verdicts.answers import LEADS

#: How many sentences each kind of advice gets for one card.
MOST = 4


def lines(tables: Path) -> Iterator[str]:
    rows = csvrows.read(tables / "answer.csv")
    for subject, own in itertools.groupby(rows, lambda row: row["subject"]):
        indent = "  " * bool(subject)
        yield from [f"Advice for {subject}"] * bool(subject)
        for kind, group in itertools.groupby(own, lambda row: row["advice"]):
            sentences = [words.plain(row["sentence"]) for row in group]
            if not kind:
                yield from (indent + each for each in sentences)
                continue
            yield f"  {LEADS[kind]}:"
            yield from (f"    {each}" for each in sentences[:MOST])
            yield from [f"    And {len(sentences) - MOST} more."] * (len(sentences) > MOST)
    if not any(row["subject"] for row in rows):
        yield "No advice: no workload has valid trials on both the host and a NIC."
    else:
        yield f"Every comparison is in {tables / 'best.csv'}"
    if counts := Counter(row["experiment"] for row in csvrows.read(tables / "unjudged.csv")):
        where = ", ".join(f"{count:,} in {experiment}" for experiment, count in counts.items())
        yield f"Not judged, as one side has no valid trial: {where} (unjudged.csv)."
