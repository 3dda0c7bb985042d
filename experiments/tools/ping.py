"""Round trips from the client, in the step `ping`."""

from experiments.trial import Invalid, Trial, Unsupported
from hosts.programs import Program

PING = Program("ping", ("-V",), ("iputils-ping",), ("iputils",))


def run(trial: Trial, address: str, count: int, interval_s: float) -> None:
    # Older versions allow intervals under 0.2 s to root alone.
    client = trial.client.root
    # Address resolution, or a far end that is not quite ready, would count against the first pings.
    until_answered = client.command(PING, "-nqc1", "-i0.2", "-w2", address)
    trial.run("first-ping", client, until_answered, check=False)
    command = client.command(PING, "-n", "-c", count, "-i", interval_s, "-W1", address)
    step = trial.measure(
        "ping", client, command, (count - 1) * interval_s, check=False, sample_cpu=False
    )
    if "minimal interval allowed for user" in step.stderr:
        raise Unsupported(
            "this old ping allows intervals under 0.2 s to root alone. Run the lab as root, or set "
            "ping_interval_s: 0.2 in your sweep"
        )
    if ", 0 received" in step.stdout or ", 0 packets received" in step.stdout:
        raise Invalid(f"none of {count} pings was answered")
