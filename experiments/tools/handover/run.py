"""Runs the host's program, and in front of it the card's, and records what each has counted."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from experiments.tools import compiler
from experiments.tools.handover import path, programs, read
from experiments.tools.handover.settings import Sharing
from experiments.tools.nginx import run as nginx
from experiments.tools.openssl import accelerators
from experiments.tools.openssl.tls import Tls, key_files
from experiments.tools.requirements import as_root
from experiments.trial import Daemon, Trial, Unsupported, secret
from hosts import network
from hosts.facts import version_at_least
from hosts.host import Host

#: The name of the run's secret that the channel is encrypted and authenticated with.
SECRET = "handover_channel"

#: The most workers that either program takes.
_MAX_WORKERS = 256
#: Prints the kernel's counts of retransmissions, and of the segments that a deaf socket dropped.
_TCP_COUNTERS = """awk '$2 ~ /^[A-Z]/ { split($0, names); next } { for (i = 2; i <= NF; i++)
    if (names[i] ~ /^(RetransSegs|TCPSynRetrans|TCPLossProbes|TCPTimeouts|TCPMinTTLDrop)$/)
        print names[i], $i }' /proc/net/snmp /proc/net/netstat"""

Options = dict[str, object]


def card_workers(trial: Trial) -> int:
    """Return how many workers the card runs: one for each core, or none if it has no part."""
    if trial.placement != "handover":
        return 0
    return min(trial.facts[trial.spec.name]["cores"] or 1, _MAX_WORKERS)


@contextmanager
def serve(
    trial: Trial,
    tls: Tls,
    sharing: Sharing,
    *,
    sizes: Sequence[int],
    workers: int,
    timeout_s: int = 120,
) -> Iterator[nginx.Server]:
    """Serve pages of `sizes` with `workers` on the server, under the policy of `sharing`.

    The accelerator of `tls` is the device's: the card's, or with `never` the server's. A connection
    that is silent for `timeout_s` is closed. Afterwards, the steps that `read.py` names hold the
    programs' counts.
    """
    _require_support(trial, tls, workers)
    server, port = trial.server, nginx.PORT.on(trial.server.spec)
    host_program = _build(trial, server, programs.HOST, tls)
    pages = [f"{nginx.make_pages(server, sizes)}/{size}" for size in sizes]
    options: Options = {"address": server.address, "port": port, "host-workers": workers}
    options |= {"tls": tls.version, "suite": tls.suite, "timeout": timeout_s}
    if tls.curve != "rsa":
        options["group"] = tls.curve

    with ExitStack() as stack:
        if trial.placement == "handover":
            daemon = _start_both(trial, stack, tls, sharing, options, host_program, pages)
        else:
            setup = stack.enter_context(accelerators.use(trial, tls.accelerator, tls.key, server))
            running = _running(trial, read.HOST_STEP, setup, host_program, tls, options, pages)
            daemon = stack.enter_context(running)
        _record_tcp_counters(trial, "before")
        yield nginx.Server("https", port, network.endpoint(str(options["address"]), port), daemon)
        _record_tcp_counters(trial, "after")


def _start_both(
    trial: Trial,
    stack: ExitStack,
    tls: Tls,
    sharing: Sharing,
    options: Options,
    host_program: str,
    pages: Sequence[str],
) -> Daemon:
    """Set up the path and start both programs, all on `stack`. Return the card's program.

    The address that the clients are to connect to is put into `options`.
    """
    card, server = as_root(trial.device), as_root(trial.server)
    card_program = _build(trial, trial.device, programs.CARD, tls)
    addresses = stack.enter_context(path.through_card(trial))
    options["address"], options["card-address"] = addresses.server, addresses.card
    options["channel-address"] = server.address
    options["channel-port"] = nginx.BACKEND_PORT.on(server.spec)

    # The system's openssl.cnf may load an accelerator unasked.
    in_software = accelerators.Setup(trial, server, None, {"OPENSSL_CONF": "/dev/null"})
    stack.enter_context(
        _running(trial, read.HOST_STEP, in_software, host_program, tls, options, pages)
    )

    workers, card_port = card_workers(trial), nginx.PORT.on(card.spec)
    own: Options = {"card-workers": workers, "card-port": card_port, "mute-mark": path.MUTE_MARK}
    if sharing.policy == "opportunistic":
        own["high"], own["low"] = (workers * each for each in sharing.thresholds)
    port = nginx.PORT.on(server.spec)
    stack.enter_context(path.diverting(trial, addresses.server, port, card_port))
    setup = stack.enter_context(accelerators.use(trial, tls.accelerator, tls.key, card))
    return stack.enter_context(
        _running(trial, read.CARD_STEP, setup, card_program, tls, options | own)
    )


@contextmanager
def _running(
    trial: Trial,
    step: str,
    setup: accelerators.Setup,
    program: str,
    tls: Tls,
    options: Options,
    pages: Sequence[str] = (),
) -> Iterator[Daemon]:
    """Keep one program up. On the device, record after the load what it has loaded."""
    host, options = setup.host, dict(options)
    options["certificate"], options["private-key"] = key_files(host, tls.key)
    if "card-address" in options:
        options["secret"] = host.write("keys/channel", secret(SECRET))
    if setup.engine:
        options["engine"] = setup.engine
    arguments = [word for name, value in options.items() for word in (f"--{name}", value)]
    arguments += [word for page in pages for word in ("--page", page)]
    command = host.command_at(program, *arguments, environment=setup.environment)
    with trial.serve(step, host, command, f"grep -qs ^ready {host.path(step)}.log") as daemon:
        yield daemon
        if host.name == trial.spec.name:
            setup.record_modules(daemon)


def _require_support(trial: Trial, tls: Tls, workers: int) -> None:
    """Raise `Unsupported` unless the programs can serve this connection on these hosts."""
    if not tls.cipher.endswith("-gcm"):
        raise Unsupported(f"the hand-over's programs have AES-GCM only, not {tls.cipher}")
    if tls.resumption:
        raise Unsupported("the hand-over's programs resume no sessions")
    if (cores := trial.facts["server"]["cores"]) and workers > cores:
        raise Unsupported(f"{workers} workers need a core each, and server has {cores}")
    for name, facts in trial.facts.items():
        if lack := programs.first_obstacle(trial.host(name), facts, trial.placement):
            raise Unsupported(f"{name}: {lack}")


def _build(trial: Trial, host: Host, program: compiler.CProgram, tls: Tls) -> str:
    """Return the program's path, and record which OpenSSL it runs with."""
    built = compiler.build(host, program)
    banner = host.ask(host.command_at(built, "--version"))
    found = re.search(r"OpenSSL (\d+\.\d+\.\d+[a-z]?)", banner)
    version = found[1] if found else "unknown"
    trial.evidence.setdefault("tls_libraries", {})[host.name] = version
    if "MLKEM" in tls.curve and not version_at_least(version, 3, 5):
        raise Unsupported(
            f"{tls.curve} needs OpenSSL 3.5 or later; {program.name} on {host.name} has {version}"
        )
    return built


def _record_tcp_counters(trial: Trial, when: str) -> None:
    for name in trial.facts:
        trial.query(f"{read.TCP_STEP}-{when}-{name}", trial.host(name), _TCP_COUNTERS)
