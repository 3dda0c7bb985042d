"""The client pings the device and exchanges a flow with it, through OpenVPN."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from experiments.definition import Experiment, Inspection, Needs, Port
from experiments.openvpn.read import Factors
from experiments.tools.iperf3 import run as iperf3
from experiments.tools.openssl.tls import key_files
from experiments.tools.ping import run as ping
from experiments.tools.templates import render
from experiments.tools.tunnels import routing
from experiments.tools.tunnels import run as tunnels
from experiments.trial import Daemon, Trial, Unsupported
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import PYTHON, Program

OPENVPN = Program("openvpn", apt=("openvpn",), dnf=("openvpn",))
PORT = Port("openvpn", "udp", 11194)
#: The addresses inside the tunnel.
CLIENT, DEVICE = routing.IPV4.client, routing.IPV4.device

_CONFIG = Path(__file__).with_name("openvpn.conf.j2")


class Settings(Factors, tunnels.TunnelSettings):
    pass


def measure(trial: Trial, point: Settings) -> None:
    for name in (trial.client.name, trial.spec.name):
        version = trial.facts[name]["versions"]["openvpn"]
        if point.cipher == "chacha20-poly1305" and not version_at_least(version, 2, 5):
            raise Unsupported(f"{name}: OpenVPN {version} has no {point.cipher}")
    with (
        _serve(trial, point, trial.device.root, DEVICE, CLIENT, ready="link local") as device,
        _serve(trial, point, trial.client.root, CLIENT, DEVICE, ready="Sequence Completed"),
    ):
        ping.measure(trial, DEVICE, point.pings, point.ping_interval_s)
        tunnels.measure(trial, routing.Destination(trial.device, DEVICE), point.flow)
        # On this signal OpenVPN adds its counters to its log.
        device.host.run(f"read -r pid <{device.host.path('openvpn/pid')} && kill -USR2 $pid")
        trial.wait(device.host, f"grep -q 'END$' {device.log}", "OpenVPN's counters", daemon=device)
        trial.run("account", device.host, f"cat {device.log}")


@contextmanager
def _serve(
    trial: Trial, point: Settings, host: Host, local: str, remote: str, ready: str
) -> Iterator[Daemon]:
    """Run OpenVPN at one end, from when its log has the words `ready`."""
    certificate, key = key_files(host, "ecdsap256")
    config = render(
        _CONFIG,
        client=local == CLIENT,
        address=host.address,
        device=trial.address,
        port=PORT.on(trial.spec),
        local=local,
        remote=remote,
        cipher=point.cipher.upper(),
        certificate=certificate,
        key=key,
        handshake_s=round(max(each.time_limit(10) for each in (trial.client, trial.device))),
        pid=host.path("openvpn/pid"),
    )
    # Without a configuration, OpenSSL loads no accelerator that the label would not name.
    command = host.command(
        OPENVPN,
        "--config",
        host.write("openvpn/conf", config),
        environment={"OPENSSL_CONF": "/dev/null"},
    )
    name = f"{host.name}-openvpn"
    with (
        routing.no_default_route(host, remote),
        trial.serve(name, host, command, f"grep -q '{ready}' {host.path(name)}.log") as daemon,
    ):
        yield daemon


def _inspect(host: Host, _: Facts) -> Inspection:
    findings = (*routing.missing_tun(host), *routing.address_conflicts(host, (CLIENT, DEVICE)))
    return Inspection(findings=findings)


EXPERIMENT = Experiment(
    settings=Settings,
    measure=measure,
    measuring_s=lambda point: point.measuring_s,
    device=Needs((OPENVPN, iperf3.IPERF3), ports=(PORT, *iperf3.PORTS), root=True),
    client=Needs((OPENVPN, iperf3.IPERF3, ping.PING), optional=(PYTHON,), root=True),
    setup_s=1.5,
    inspect=_inspect,
)
