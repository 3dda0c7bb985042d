"""The error for a style setting that cannot be used."""

from collections.abc import Sequence

from store.errors import UserError


class Refused(UserError):
    """A bad setting. `path` holds the keys that lead to it, so that its line can be found."""

    def __init__(self, path: Sequence[str], problem: str) -> None:
        super().__init__(problem)
        self.path = tuple(path)
