"""What a parser doubts in a tool's log, as the warnings of a reading."""

from collections.abc import Mapping, Sequence

from experiments.reading import Doubt
from parsers import Value, cautions
from store.records import Row


def marked(row: Row, value: Value) -> Row:
    """The row, with the warning that `cautions.attach` gave the value from which it comes."""
    why = str(value.labels.get("warning", ""))
    return Doubt(cautions.CHECK, cautions.sentence(why)).marked(row) if why else row


def doubts(values: Sequence[Value], metrics: Mapping[str, str] | None = None) -> tuple[Doubt, ...]:
    """Give it all the values of one log.

    `metrics` takes the parser's names to those of the rows, and leaves out the others.
    """
    touched: dict[str, list[str]] = {}
    for value in cautions.attach(values):
        name = value.metric if metrics is None else metrics.get(value.metric)
        if name and (warning := value.labels.get("warning")):
            touched.setdefault(str(warning), []).append(name)
    return tuple(
        Doubt(cautions.CHECK, cautions.sentence(why), tuple(dict.fromkeys(names)))
        for why, names in touched.items()
    )
