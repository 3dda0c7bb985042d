"""A TCP flow from the client to the device, in the step `iperf3`."""

from experiments.definition import Port
from experiments.trial import Trial
from hosts import network
from hosts.programs import Program

IPERF3 = Program("iperf3", apt=("iperf3",), dnf=("iperf3",))
PORT = Port("iperf3", "tcp", 15201)


def run(trial: Trial, address: str, duration_s: int) -> None:
    client, device, port = trial.client, trial.device, PORT.on(trial.spec)
    server = device.command(IPERF3, "--server", "--bind", address, "--port", port, "--interval", 0)
    command = client.command(
        IPERF3,
        *("--client", address, "--port", port, "--connect-timeout", 3000),
        *("--time", duration_s, "--interval", 0, "--json"),
    )
    with trial.serve("iperf3-server", device, server, network.listening("tcp", port)):
        trial.measure("iperf3", client, command, duration_s)
