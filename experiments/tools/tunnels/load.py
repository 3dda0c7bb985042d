"""The load of a tunnel's trial: pings, then one TCP flow. `traffic.py` reads what they print."""

from typing import Annotated

from pydantic import Field

from experiments.tools import iperf3
from experiments.tools import ping as pinging
from experiments.trial import Trial
from hosts.config.fields import Seconds, WholeSeconds
from hosts.config.yamlfile import Model


class Load(Model):
    pings: Annotated[int, Field(ge=1, le=10_000)] = 100
    #: At 10 ms and below, ping spins between packets, which hides the time it takes to wake.
    ping_interval_s: Annotated[Seconds, Field(gt=0.01, le=10)] = 1
    #: Keys are not renewed in a trial, and a fast flow would use up ESP's sequence numbers.
    duration_s: Annotated[WholeSeconds, Field(le=600)]

    @property
    def pinging_s(self) -> float:
        return (self.pings - 1) * self.ping_interval_s

    @property
    def measuring_s(self) -> float:
        return self.pinging_s + self.duration_s


def ping(trial: Trial, point: Load, address: str) -> None:
    pinging.run(trial, address, point.pings, point.ping_interval_s)


def flow(trial: Trial, point: Load, address: str) -> None:
    iperf3.run(trial, address, point.duration_s)
