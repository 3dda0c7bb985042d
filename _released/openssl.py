"""Retired parts of OpenSSL's tools."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from experiments.tools.openssl.accelerators import Setup
from hosts.errors import HostError


@contextmanager
def looking(self: Setup, after_s: float) -> Iterator[str]:
    """Gives a handle for a foreground program, and looks at it while it runs."""
    handle = self.host.new_handle()

    def look() -> None:
        with suppress(HostError):  # The trial then lacks its evidence, and says so.
            self.look(handle)

    timer = threading.Timer(after_s, look)
    timer.start()
    try:
        yield handle
    finally:
        timer.cancel()
        timer.join()
