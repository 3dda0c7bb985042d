"""Pings from the client: alone in the step `ping`, or beside a load in the step `pings-beside`."""

import math

from experiments.trial import Invalid, Trial, Unsupported
from hosts.programs import Program
from store.records import Step

PING = Program("ping", ("-V",), ("iputils-ping",), ("iputils",))

#: ping spins through the last 10 ms before a packet, if a reply has just woken it.
_BESIDE_INTERVAL_S = 0.02
#: How much longer each protocol's header is than ICMP's.
_EXTRA_HEADER_B = {"udp": 0, "tcp": 12}


def measure(trial: Trial, address: str, count: int, interval_s: float) -> None:
    """Send `count` pings on an idle path."""
    warm_up(trial, address)
    # Older versions allow intervals under 0.2 s to root alone.
    client, wait_s = trial.client.root, _patience(trial, 1)
    command = client.command(PING, "-n", "-c", count, "-i", interval_s, f"-W{wait_s}", address)
    duration_s = (count - 1) * interval_s
    limit_s = 1.5 * duration_s + wait_s + 15
    step = trial.measure(
        "ping", client, command, duration_s, timeout_s=limit_s, check=False, sample_cpu=False
    )
    _require_interval_allowed(step)
    if ", 0 received" in step.stdout or ", 0 packets received" in step.stdout:
        raise Invalid(
            f"none of {count} pings was answered. Does a firewall drop them or their tunnel?"
        )


def warm_up(trial: Trial, address: str) -> None:
    """Ping until an answer comes, so that address resolution does not count against the load.

    Nor does a far end that is not quite ready.
    """
    _is_answered(trial, "first-ping", address)


def require_fit(trial: Trial, address: str, protocol: str, payload_b: int) -> None:
    """Raise `Unsupported` if the path would cut up a packet with this payload."""
    size = payload_b + _EXTRA_HEADER_B[protocol]
    if not _is_answered(trial, "largest-ping", address, "-Mdo", f"-s{size}"):
        raise Unsupported(f"a payload of {payload_b} bytes does not fit the path's packets")


def beside(trial: Trial, address: str, load: str, is_loading: str, duration_s: float) -> str:
    """Return the command `load` with pings, from when the condition `is_loading` holds to its end."""
    client = trial.client.root
    count = math.ceil(duration_s / _BESIDE_INTERVAL_S)
    pings = client.command(PING, "-n", "-c", count, "-i", _BESIDE_INTERVAL_S, address)
    # On this signal ping prints its totals, and a shell that still waits for the load ends.
    return f"""{{ until {is_loading}; do sleep 0.005; done; exec {pings}; }} >pings-beside 2>&1 &
{load}; status=$?; kill -ALRM $! 2>/dev/null; wait 2>/dev/null; exit $status"""


def record_pings_beside(trial: Trial) -> None:
    """Record the output of the pings that `beside` has added to a load."""
    _require_interval_allowed(trial.run("pings-beside", trial.client.root, "cat pings-beside"))


def _is_answered(trial: Trial, step: str, address: str, *options: str) -> bool:
    client, limit_s = trial.client.root, _patience(trial, 2)
    command = client.command(PING, "-nqc1", "-i0.2", f"-w{limit_s}", *options, address)
    return not trial.run(step, client, command, limit_s + 15, check=False).exit_status


def _patience(trial: Trial, seconds: float) -> int:
    return math.ceil(max(host.time_limit(seconds) for host in (trial.client, trial.device)))


def _require_interval_allowed(step: Step) -> None:
    if "minimal interval allowed for user" in step.stderr + step.stdout:
        raise Unsupported(
            "this old ping allows intervals under 0.2 s to root alone. Run the lab as root, or set "
            "ping_interval_s: 0.2 in your sweep"
        )
