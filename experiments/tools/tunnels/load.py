"""The load of a tunnel's trial: pings, and a flow. `traffic.py` reads what they print."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from experiments.tools import iperf3
from experiments.tools import ping as pinging
from experiments.tools.flow import DATAGRAM_B, FACTORS, Flow
from experiments.trial import Trial
from hosts.config.fields import Seconds, WholeSeconds
from hosts.config.yamlfile import Model
from hosts.host import Host

#: What Linux and iperf3 take as a segment's size.
_SEGMENT_B = (88, 9216)
#: How long a fast host may take to receive what is still queued when a flow ends.
_DRAIN_S = 2


@dataclass(frozen=True)
class Path:
    """Where the client's traffic ends."""

    host: Host
    address: str


class Load(Model):
    pings: Annotated[int, Field(ge=1, le=10_000)] = 100
    """How many pings go before the flow."""
    ping_interval_s: Annotated[Seconds, Field(gt=0.01, le=10)] = 1
    """Over 10 ms: below that, ping spins between packets, which hides the time it takes to wake."""
    duration_s: Annotated[WholeSeconds, Field(le=600)]
    """Of the flow. Keys are not renewed, and a longer one could use up ESP's sequence numbers."""

    @property
    def pinging_s(self) -> float:
        return (self.pings - 1) * self.ping_interval_s

    @property
    def measuring_s(self) -> float:
        return self.pinging_s + self.duration_s


class ShapedLoad(Load):
    """For an experiment that has `flow.FACTORS`."""

    protocol: Literal["tcp", "udp"] = "tcp"
    """Of the flow."""
    direction: Literal["upload", "download"] = "upload"
    """An upload goes from the client, a download to it."""
    streams: Annotated[int, Field(ge=1, le=128)] = 1
    """Parallel streams, all through the one tunnel."""
    packet_size: Annotated[int | None, Field(ge=16, le=65_000, validate_default=True)] = None
    """Bytes of payload in a datagram (1300 if not given), or TCP's largest segment."""
    rate: Annotated[int, Field(ge=10_000, le=10**12)] | None = None
    """Bits of UDP payload a second, with pings beside them. Without it, as many as can be sent."""

    @field_validator("packet_size")
    @classmethod
    def _for_the_protocol(cls, size: int | None, info: ValidationInfo) -> int | None:
        if info.data.get("protocol") == "udp":
            return size or DATAGRAM_B
        low, high = _SEGMENT_B
        if size and not low <= size <= high:
            raise ValueError(f"TCP's `packet_size` must be from {low} to {high}")
        return size

    @field_validator("rate")
    @classmethod
    def _of_udp(cls, rate: int | None, info: ValidationInfo) -> int | None:
        if rate and info.data.get("protocol") != "udp":
            raise ValueError("TCP finds its own rate: a `rate` needs `protocol: udp`")
        return rate


def ping(trial: Trial, point: Load, address: str) -> None:
    pinging.run(trial, address, point.pings, point.ping_interval_s)


def flow(trial: Trial, point: Load, address: str, host: Host | None = None) -> None:
    """The address is the device's, unless `host` is given."""
    shape = point.model_dump(include=set(FACTORS)) if isinstance(point, ShapedLoad) else {}
    _send(trial, Path(host or trial.device, address), Flow(point.duration_s, **shape))


def paced(
    trial: Trial, path: Path, *, rate: float, duration_s: int, packet_size: int | None = None
) -> None:
    """A whole trial's load: UDP at `rate` bits a second whatever arrives, with pings beside it."""
    pinging.reach(trial, path.address)
    size = packet_size or DATAGRAM_B
    _send(trial, path, Flow(duration_s, "udp", packet_size=size, rate=round(rate)))


def _send(trial: Trial, path: Path, asked: Flow) -> None:
    hosts = (trial.client, trial.device, path.host)
    links = [trial.facts[host.name].get("link_bit_s") for host in hosts]
    trial.evidence |= {
        "flow": asdict(asked),
        "drain_s": max(host.patience(_DRAIN_S) for host in hosts),
        "link_bit_s": min(filter(None, links), default=None),
    }
    if (asked.packet_size or 0) > DATAGRAM_B:
        pinging.require_fit(trial, path.address, asked)
    iperf3.run(trial, path.host, path.address, asked)
