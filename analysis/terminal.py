"""The short form of answer.csv, with which a run ends. It loads no pandas."""

import itertools
import shlex
import shutil
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from analysis import words
from analysis.claims import health_summary
from analysis.tables import csvrows
from store import invocation
from store.errors import printable

#: How many entries each experiment gets for one card.
_MOST_ENTRIES = 4
_WIDEST = 100

#: Takes a command's experiment and effort, and returns further settings, such as `results=mine`.
Settings = Callable[[str, str], Sequence[str]]


def answer_lines(tables: Path, settings: Settings = lambda *_: ()) -> Iterator[str]:
    """Yield the lines to print, from the tables in this folder."""
    rows = csvrows.read(tables / "answer.csv")
    said: set[str] = set()
    for subject, own in itertools.groupby(rows, lambda row: row["subject"]):
        if subject:
            yield from ("", f"Advice for {words.plain(subject)}")
            yield from _subject_lines(list(own), settings, said)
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
            f"Some comparisons could not be made, because one side has no valid trial: {where}. "
            "The reasons are in tables/unjudged.csv."
        )
    for line in health_summary.lines(tables):
        yield _wrapped(line, "  " if line.startswith(" ") else "")


def _subject_lines(
    rows: Sequence[Mapping[str, str]], settings: Settings, said: set[str]
) -> Iterator[str]:
    """Yield the entries of one card. A remark that has been `said` of another is not repeated."""
    shown: Counter[str] = Counter()
    for row in rows:
        shown[row["experiment"]] += 1
        if not row["headline"]:
            if row is rows[0] or row["sentence"] not in said:
                yield from ("", _wrapped(row["sentence"], "  "))
            said.add(row["sentence"])
        elif shown[row["experiment"]] <= _MOST_ENTRIES:
            yield from ("", _wrapped(row["headline"], "  "), _wrapped(row["sentence"], "    "))
            if row["command"]:
                yield f"      {_command(row, settings)}"
    if left_out := sum(max(0, count - _MOST_ENTRIES) for name, count in shown.items() if name):
        more = words.counted(left_out, "more group")
        yield from ("", f"  The report and tables/answer.csv have advice on {more} of workloads.")


def _command(row: Mapping[str, str], settings: Settings) -> str:
    """Return an entry's command for this user. Another may have measured the run, in another place."""
    stored = shlex.split(row["command"].partition("run ")[2])
    arguments = [each for each in stored if each.partition("=")[0] not in invocation.PATHS]
    effort = next(each.removeprefix("effort=") for each in arguments if each.startswith("effort="))
    return printable(invocation.command("run", *arguments, *settings(row["experiment"], effort)))


def _wrapped(text: str, indent: str = "") -> str:
    width = min(_WIDEST, shutil.get_terminal_size((_WIDEST, 0)).columns)
    lines = textwrap.wrap(words.plain(text), max(40, width - len(indent)), break_on_hyphens=False)
    return "\n".join(indent + line for line in lines)
