"""Dividing one load among several clients."""

from collections.abc import Mapping
from dataclasses import dataclass

from hosts.facts import Facts
from hosts.host import Host


@dataclass(frozen=True)
class Share:
    """One client's part of a load that is sent by several processes, threads or streams."""

    client: Host
    #: The numbers of its processes among those of all clients.
    indices: range
    all_processes: int

    @property
    def processes(self) -> int:
        return len(self.indices)

    @property
    def fraction(self) -> float:
        return self.processes / self.all_processes

    def of(self, total: int) -> int:
        """Return this client's part of a count. The parts of all clients add up to `total`."""
        start, stop = self.indices.start, self.indices.stop
        return total * stop // self.all_processes - total * start // self.all_processes


def usable_cores(client: Facts) -> int:
    """Return the cores that a load generator may use. Of several, one is left to the network stack."""
    cores: int = client.get("cores") or 1
    return max(1, cores - 1)


def deal(processes: int, cores: Mapping[Host, int]) -> list[Share]:
    """Give each process to the client that has the fewest for each of its cores so far.

    Earlier clients come first, and one that gets no process has no share.
    """
    dealt = dict.fromkeys(cores, 0)
    for _ in range(processes):
        dealt[min(dealt, key=lambda client: dealt[client] / cores[client])] += 1
    shares, start = [], 0
    for client, count in dealt.items():
        if count:
            shares.append(Share(client, range(start, start + count), processes))
        start += count
    return shares
