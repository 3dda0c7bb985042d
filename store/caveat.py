"""The one way in which a parser, a reader or a cross-check casts doubt on a number."""

from dataclasses import dataclass, replace

from store.records import Row


@dataclass(frozen=True)
class Caveat:
    """One doubt about numbers that still stand. It reaches `checks.csv` and the report."""

    #: The id under which caveats of this kind are grouped, such as `littles-law`.
    check: str
    #: What is in doubt and why, in whole sentences.
    message: str
    #: The metrics that it touches. If empty, it touches all of them.
    metrics: tuple[str, ...] = ()
    #: What the user can do about it, in a whole sentence.
    remedy: str = ""

    @property
    def text(self) -> str:
        """The message, followed by the remedy."""
        return f"{self.message} {self.remedy}".strip()

    def marked(self, row: Row) -> Row:
        """Return the row with this caveat in its `check` and `warning`, if it touches the row."""
        if self.metrics and row.metric not in self.metrics:
            return row
        warning = f"{row.warning} {self.text}".strip()
        return replace(row, check=row.check or self.check, warning=warning)
