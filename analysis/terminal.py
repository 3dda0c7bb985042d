"""The short form of answer.csv, with which a run ends. It loads no pandas."""

import itertools
import shlex
import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from analysis import words
from analysis.claims import health_summary
from analysis.tables import csvrows
from store.toolkit import launcher

#: How many entries each experiment gets for one card.
_MOST_ENTRIES = 4
_WIDEST = 100


def answer_lines(tables: Path, settings: Sequence[str] = ()) -> Iterator[str]:
    """Yield the lines to print, from the tables in this folder.

    `settings` are those by which the user named this run, such as `results=mine`. Commands repeat them.
    """
    rows = csvrows.read(tables / "answer.csv")
    for subject, own in itertools.groupby(rows, lambda row: row["subject"]):
        if subject:
            yield from ("", f"Advice for {words.plain(subject)}")
            yield from _subject_lines(list(own), settings)
        else:
            yield _wrapped(" ".join(row["sentence"] for row in own))
    yield ""
    if any(row["subject"] for row in rows):
        yield f"Every comparison is in {tables / 'best.csv'}"
    else:
        yield "There is no advice, since no workload has valid trials on both the host and a card."
    if counts := Counter(row["experiment"] for row in csvrows.read(tables / "unjudged.csv")):
        where = words.listed(f"{count:,} in {experiment}" for experiment, count in counts.items())
        yield _wrapped(
            f"Some comparisons lack a valid trial on one side: {where}. See unjudged.csv."
        )
    yield from health_summary.lines(tables)


def _subject_lines(rows: Sequence[Mapping[str, str]], settings: Sequence[str]) -> Iterator[str]:
    shown: Counter[str] = Counter()
    for row in rows:
        shown[row["experiment"]] += 1
        if not row["headline"]:
            yield from ("", _wrapped(row["sentence"], "  "))
        elif shown[row["experiment"]] <= _MOST_ENTRIES:
            yield from ("", _wrapped(row["headline"], "  "), _wrapped(row["sentence"], "    "))
            if row["command"]:
                # The run may have been measured by another user, who starts nicbench in another way.
                arguments = row["command"].partition("run ")[2]
                yield "      " + words.plain(f"{launcher()} {arguments} {shlex.join(settings)}")
    if left_out := sum(max(0, count - _MOST_ENTRIES) for name, count in shown.items() if name):
        more = words.counted(left_out, "more entry", "more entries")
        yield from ("", f"  The report and answer.csv have {more}.")


def _wrapped(text: str, indent: str = "") -> str:
    width = min(_WIDEST, shutil.get_terminal_size((_WIDEST, 0)).columns)
    lines = textwrap.wrap(words.plain(text), max(40, width - len(indent)), break_on_hyphens=False)
    return "\n".join(indent + line for line in lines)
