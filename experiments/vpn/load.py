"""The load of a tunnel's trial: pings, then one TCP flow. `traffic.py` reads what they print."""

from typing import Annotated

from pydantic import Field

from experiments.definition import Port
from experiments.trial import Invalid, Trial, Unsupported
from hosts import network
from hosts.fields import Seconds, WholeSeconds
from hosts.programs import Program
from hosts.yamlfile import Model

PING = Program("ping", ("-V",), ("iputils-ping",), ("iputils",))
IPERF3 = Program("iperf3", apt=("iperf3",), dnf=("iperf3",))
PORT = Port("iperf3", "tcp", 15201)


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
    # Older versions allow intervals under 0.2 s to root alone.
    client = trial.client.root
    # Address resolution, or a far end that is not quite ready, would count against the first pings.
    until_answered = client.command(PING, "-nqc1", "-i0.2", "-w2", address)
    trial.run("first-ping", client, until_answered, check=False)
    command = client.command(
        PING, "-n", "-c", point.pings, "-i", point.ping_interval_s, "-W1", address
    )
    step = trial.measure("ping", client, command, point.pinging_s, check=False, sample_cpu=False)
    if "minimal interval allowed for user" in step.stderr:
        raise Unsupported(
            "this old ping allows intervals under 0.2 s to root alone. Run the lab as root, or set "
            "ping_interval_s: 0.2 in your sweep"
        )
    if ", 0 received" in step.stdout or ", 0 packets received" in step.stdout:
        raise Invalid(f"none of {point.pings} pings was answered")


def flow(trial: Trial, point: Load, address: str) -> None:
    client, device, port = trial.client, trial.device, PORT.on(trial.spec)
    server = device.command(IPERF3, "--server", "--bind", address, "--port", port, "--interval", 0)
    command = client.command(
        IPERF3,
        *("--client", address, "--port", port, "--connect-timeout", 3000),
        *("--time", point.duration_s, "--interval", 0, "--json"),
    )
    with trial.serve("iperf3-server", device, server, network.listening("tcp", port)):
        trial.measure("iperf3", client, command, point.duration_s)
