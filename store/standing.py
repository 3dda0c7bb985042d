"""Which records count. The trial loop and the tables must agree on this, so it lives here."""

from collections.abc import Sequence
from typing import Literal

from store.records import Record

Standing = Literal["current", "retried", "superseded", "redone"]


def standings(records: Sequence[Record]) -> dict[str, Standing]:
    """For each trial of one experiment, whether it counts, and if not, why.

    `redone`: a later series exists. `superseded`: its point was last measured under other
    conditions. `retried`: a later attempt at the same repetition exists.
    """
    ordered = sorted(records, key=lambda record: (record.launch, record.attempt))
    series = max((record.series for record in records), default=1)
    # A host that could not be reached has no conditions, and must not displace what it once gave.
    conditions = {record.point: record.conditions for record in ordered if record.conditions}
    result: dict[str, Standing] = {}
    last: dict[tuple[str, int], Record] = {}
    for record in ordered:
        if record.series != series:
            result[record.trial] = "redone"
        elif record.conditions and record.conditions != conditions[record.point]:
            result[record.trial] = "superseded"
        else:
            key = (record.point, record.repetition)
            if key in last:
                result[last[key].trial] = "retried"
            last[key] = record
            result[record.trial] = "current"
    return result


def current(records: Sequence[Record]) -> list[Record]:
    standing = standings(records)
    return [record for record in records if standing[record.trial] == "current"]
