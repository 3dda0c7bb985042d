"""Sends the load of a tunnel's trial: pings, and a flow."""

from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator, model_validator

from experiments.definition import SettingsModel
from experiments.tools.iperf3 import run as iperf3
from experiments.tools.iperf3.read import DATAGRAM_B, ONE_TCP_FLOW, Flow, FlowFactors, PacketSize
from experiments.tools.ping import run as ping
from experiments.tools.shared_flow import run as shared_flow
from experiments.tools.tunnels.routing import Destination
from experiments.trial import Trial
from hosts.config.fields import Seconds, WholeSeconds

#: The sizes of a segment that Linux and iperf3 take.
_MIN_SEGMENT_B, _MAX_SEGMENT_B = 88, 9216
#: How long a fast host may take to receive what is still queued when a flow ends.
_DRAIN_S = 2


class TunnelSettings(FlowFactors, SettingsModel):
    """The settings of every experiment that sends pings and a flow through a tunnel."""

    pings: Annotated[int, Field(ge=1, le=10_000)] = 100
    """How many pings go before the flow."""
    ping_interval_s: Annotated[Seconds, Field(gt=0.01, le=10)] = 1
    """The time between pings. It must be over 10 ms, or ping busy-waits between packets, which
    hides the time that a CPU takes to wake."""
    duration_s: Annotated[WholeSeconds, Field(le=600)]
    """How long the flow lasts, at most 600 s. Keys are not renewed, so a longer flow could use up
    ESP's sequence numbers."""

    @model_validator(mode="before")
    @classmethod
    def _take_udp_for_imix(cls, given: Any) -> Any:
        return {"protocol": "udp", **given} if given.get("packet_size") == "imix" else given

    @field_validator("packet_size")
    @classmethod
    def _fit_size_to_protocol(
        cls, size: PacketSize | None, info: ValidationInfo
    ) -> PacketSize | None:
        if size == "imix":
            if info.data.get("protocol") == "tcp":
                raise ValueError("TCP chooses its own sizes: `imix` needs `protocol: udp`")
            if info.data.get("direction") == "download":
                raise ValueError("only the client can send `imix`: it needs `direction: upload`")
            return size
        if info.data.get("protocol") == "udp":
            return size or DATAGRAM_B
        if size and not _MIN_SEGMENT_B <= size <= _MAX_SEGMENT_B:
            raise ValueError(
                f"TCP's `packet_size` must be from {_MIN_SEGMENT_B} to {_MAX_SEGMENT_B}"
            )
        return size

    @field_validator("rate")
    @classmethod
    def _check_rate_is_for_udp(cls, rate: int | None, info: ValidationInfo) -> int | None:
        if rate and info.data.get("protocol") != "udp":
            raise ValueError("TCP finds its own rate: a `rate` needs `protocol: udp`")
        return rate

    @property
    def flow(self) -> Flow:
        return Flow(self.duration_s, **self.model_dump(include=set(ONE_TCP_FLOW)))

    @property
    def measuring_s(self) -> float:
        return (self.pings - 1) * self.ping_interval_s + self.duration_s


def measure(trial: Trial, destination: Destination, flow: Flow) -> None:
    """Send one flow, and record what the reader needs to judge it."""
    sources = destination.sources or {trial.client: {0: ""}}
    hosts = (*sources, trial.device, destination.host)
    speeds = {host: trial.facts[host.name].get("link_bit_s") for host in hosts}
    # The clients' links carry the flow side by side.
    of_clients = [speeds[client] or 0 for client in sources]
    link_speeds = [
        speeds[trial.device],
        speeds[destination.host],
    ]
    if all(of_clients):
        link_speeds.append(sum(of_clients))
    trial.evidence |= {
        "flow": dict(vars(flow)),
        "drain_s": max(host.time_limit(_DRAIN_S) for host in hosts),
        "link_bit_s": min(filter(None, link_speeds), default=None),
    }
    largest_b = max(flow.payloads_b(destination.address))
    if largest_b > DATAGRAM_B:
        ping.require_fit(trial, destination.address, flow.protocol, largest_b)
    if flow.packet_size == "imix" or sum(map(len, sources.values())) > 1:
        shared_flow.measure(trial, destination.host, destination.address, flow, sources)
    else:
        iperf3.measure(trial, destination.host, destination.address, flow)


def measure_at_rate(
    trial: Trial,
    destination: Destination,
    rate: int,
    duration_s: int,
    packet_size: PacketSize | None = None,
) -> None:
    """Send UDP at `rate` bits a second whatever arrives, with pings beside it and none before."""
    ping.warm_up(trial, destination.address)
    size = packet_size or DATAGRAM_B
    measure(trial, destination, Flow(duration_s, protocol="udp", packet_size=size, rate=rate))
