"""Round trips from the client: alone in the step `ping`, or beside a load in `pings-beside`."""

import math

from experiments.tools.flow import Flow
from experiments.trial import Invalid, Trial, Unsupported
from hosts.programs import Program
from store.records import Step

PING = Program("ping", ("-V",), ("iputils-ping",), ("iputils",))

#: ping spins through the last 10 ms before a packet, if a reply has just woken it.
_BESIDE_INTERVAL_S = 0.02
#: How much longer than ICMP's each header is.
_HEADER_B = {"udp": 0, "tcp": 12}


def run(trial: Trial, address: str, count: int, interval_s: float) -> None:
    reach(trial, address)
    # Older versions allow intervals under 0.2 s to root alone.
    client, wait_s = trial.client.root, _patience(trial, 1)
    command = client.command(PING, "-n", "-c", count, "-i", interval_s, f"-W{wait_s}", address)
    duration_s = (count - 1) * interval_s
    limit_s = 1.5 * duration_s + wait_s + 15
    step = trial.measure(
        "ping", client, command, duration_s, timeout_s=limit_s, check=False, sample_cpu=False
    )
    _require_allowed(step)
    if ", 0 received" in step.stdout or ", 0 packets received" in step.stdout:
        raise Invalid(f"none of {count} pings was answered")


def reach(trial: Trial, address: str) -> None:
    """Address resolution, or a far end that is not quite ready, must not count against the load."""
    _until_answered(trial, "first-ping", address)


def require_fit(trial: Trial, address: str, flow: Flow) -> None:
    """A larger packet than the path takes would be cut up, and so not be of the size named."""
    size = (flow.packet_size or 0) + _HEADER_B[flow.protocol]
    if not _until_answered(trial, "largest-ping", address, "-Mdo", f"-s{size}"):
        raise Unsupported(f"a payload of {flow.packet_size} bytes does not fit the path's packets")


def beside(trial: Trial, address: str, load: str, loading: str, duration_s: float) -> str:
    """The command `load`, with pings from when the condition `loading` holds until it ends."""
    client = trial.client.root
    count = math.ceil(duration_s / _BESIDE_INTERVAL_S)
    pings = client.command(PING, "-n", "-c", count, "-i", _BESIDE_INTERVAL_S, address)
    # On this signal ping prints its totals, and a shell that still waits for the load ends.
    return f"""{{ until {loading}; do sleep 0.005; done; exec {pings}; }} >pings-beside 2>&1 &
{load}; status=$?; kill -ALRM $! 2>/dev/null; wait 2>/dev/null; exit $status"""


def collect(trial: Trial) -> None:
    _require_allowed(trial.run("pings-beside", trial.client.root, "cat pings-beside"))


def _until_answered(trial: Trial, step: str, address: str, *options: str) -> bool:
    client, limit_s = trial.client.root, _patience(trial, 2)
    command = client.command(PING, "-nqc1", "-i0.2", f"-w{limit_s}", *options, address)
    return not trial.run(step, client, command, limit_s + 15, check=False).exit_status


def _patience(trial: Trial, seconds: float) -> int:
    return math.ceil(max(host.patience(seconds) for host in (trial.client, trial.device)))


def _require_allowed(step: Step) -> None:
    if "minimal interval allowed for user" in step.stderr + step.stdout:
        raise Unsupported(
            "this old ping allows intervals under 0.2 s to root alone. Run the lab as root, or set "
            "ping_interval_s: 0.2 in your sweep"
        )
