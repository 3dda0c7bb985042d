"""How busy the hosts are with other work, before a launch's first trial."""

import time
from collections.abc import Collection
from contextlib import suppress

from hosts import counters
from hosts.errors import HostError
from hosts.host import Host
from hosts.testbed import Testbed, in_parallel

_LOAD_WINDOW_S = 0.15


def background_load(host: Host) -> float:
    """Return how many cores the whole machine keeps busy right now."""

    def read() -> counters.Counters:
        # With no process of its own, which a slow host would be busy with.
        line = host.ask('read -r nb_line </proc/stat; echo "$nb_line"', builtins=True)
        return counters.parse(line, time.monotonic())

    first = read()
    time.sleep(_LOAD_WINDOW_S)
    last = read()
    return round((last.busy_s - first.busy_s) / (last.at_s - first.at_s), 2)


def background_loads(testbed: Testbed, names: Collection[str]) -> dict[str, float]:
    """Return the background load of each of these hosts that is connected and answers."""

    def load_of(name: str) -> float | None:
        with suppress(HostError):
            if host := testbed.connected(name):
                return background_load(host)
        return None

    loads = zip(names, in_parallel(load_of, names), strict=True)
    return {name: load for name, load in loads if load is not None}
