"""Puts a host into one TLS mode for one trial, and records the counters that `proof.py` judges."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from experiments.ktls.proof import KERNEL, USERSPACE
from experiments.ktls.settings import Options, Settings
from experiments.tools.nginx.nginx import NGINX
from experiments.trial import Trial, Unsupported
from hosts.config.profile import TlsOffload
from hosts.errors import HostError, Refused, Unreachable
from hosts.facts import Facts, at_least
from hosts.host import Host
from hosts.programs import Program
from store.errors import unknown

ETHTOOL = Program("ethtool", apt=("ethtool",), dnf=("ethtool",))

_STATISTICS = "/proc/net/tls_stat"
_FEATURE = "tls-hw-tx-offload"
_SHUTDOWN_S = 180


def library(host: Host) -> str:
    """The version of the OpenSSL that NGINX was built with, which decides whether it knows kTLS."""
    found = re.search(r"built with OpenSSL (\S+)", host.ask(f"{host.command(NGINX, '-V')} 2>&1"))
    return found[1] if found else "unknown"


def kernel_obstacle(host: Host, facts: Facts, options: Options) -> str:
    """Why no mode but user space can be measured here, or ""."""
    nginx, openssl = facts["versions"]["nginx"], facts["nginx_openssl"]
    if not at_least(nginx, 1, 21, 4):
        return f"kTLS needs NGINX 1.21.4, not {nginx}"
    if openssl != "unknown" and not at_least(openssl, 3):
        return f"kTLS needs an NGINX built with OpenSSL 3, not {openssl}"
    if _has_ktls(host):
        return ""
    if not at_least(facts["kernel"], 5, 5):
        return f"kTLS cannot be proven on Linux {facts['kernel']}: {_STATISTICS} came with 5.5"
    if not host.ask("modprobe --dry-run tls && echo yes").endswith("yes\n"):
        return f"the kernel has no kTLS: there is no {_STATISTICS}, and no module tls"
    return "" if options.modules else _forbidden("loading the module tls", "modules")


@contextmanager
def entered(trial: Trial, point: Settings, options: Options) -> Iterator[None]:
    """The host is as it was found afterwards, by a reboot if need be."""
    mode = _possible(trial, point, options)
    switch = _Switch(trial, options, _modes(trial, point))
    on = switch.active()
    # User-space TLS passes the kernel's by, so only a card that takes over TCP would touch it.
    rivals = [
        name
        for name, other in switch.offered.items()
        if name != point.mode and (point.mode != USERSPACE or other.sessions == "bypass")
    ]
    trial.evidence["mode"] = {"rivals": rivals, "offload": mode and mode.model_dump()}
    to_leave = [name for name in rivals if name in on]
    to_enter = [point.mode] if mode and point.mode not in on else []
    switch.require_allowed(to_leave, to_enter)
    with ExitStack() as undo:
        for name in to_leave:
            if switch.offered[name].leave is None:
                switch.reboot_out_of(name)
        if mode and to_enter and mode.leave is None:
            undo.enter_context(switch.rebooting_out_of(point.mode))
        for name in to_leave:
            other = switch.offered[name]
            undo.enter_context(switch.changed(f"leave-{name}", str(other.leave), other.enter))
        if point.mode != USERSPACE and not _has_ktls(trial.device):
            undo.enter_context(switch.changed("load-tls", "modprobe tls", "rmmod tls"))
        if mode and to_enter:
            undo.enter_context(switch.changed("enter", mode.enter, mode.leave or "true"))
        switch.snapshot("before", mode)
        yield
        switch.snapshot("after", mode)


def _possible(trial: Trial, point: Settings, options: Options) -> TlsOffload | None:
    offered, facts = trial.spec.profile.tls_offload, trial.facts[trial.spec.name]
    mode = offered.get(point.mode)
    if not mode and point.mode not in (USERSPACE, KERNEL):
        raise Unsupported(unknown("mode", point.mode, [USERSPACE, KERNEL, *offered]))
    if mode and point.tls not in mode.versions:
        raise Unsupported(f"the mode {point.mode} does not offload TLS {point.tls}")
    if mode and point.containers and not mode.containers:
        raise Unsupported(f"the mode {point.mode} does not work with containers")
    if (
        point.tls == "1.3"
        and point.containers
        and not at_least(facts["versions"]["nginx"], 1, 19, 4)
    ):
        raise Unsupported("choosing the containers' cipher in TLS 1.3 needs NGINX 1.19.4")
    if point.mode != USERSPACE and (obstacle := kernel_obstacle(trial.device, facts, options)):
        raise Unsupported(obstacle)
    return mode


def _modes(trial: Trial, point: Settings) -> dict[str, TlsOffload]:
    """The profile's. Beside software kTLS also the port's own offload, if the profile has none such:
    an mlx5 port takes the kernel's sessions unasked."""
    offered = trial.spec.profile.tls_offload
    ethtool = trial.facts[trial.spec.name]["programs"].get(ETHTOOL.name)
    known = any(each.sessions == "device" for each in offered.values())
    if point.mode != KERNEL or known or not ethtool:
        return offered
    tool = shlex.quote(ethtool)
    port = TlsOffload(
        active=f"{tool} -k \"$INTERFACE\" | grep -q '^{_FEATURE}: on'",
        enter=f'{tool} -K "$INTERFACE" {_FEATURE} on',
        leave=f'{tool} -K "$INTERFACE" {_FEATURE} off',
        sessions="device",
        counter="",
        counts="bytes",
        versions=(),
    )
    return offered | {_FEATURE: port}


def _has_ktls(host: Host) -> bool:
    return bool(host.ask(f"cat {_STATISTICS}"))


def _forbidden(change: str, option: str) -> str:
    return (
        f"{change} is not allowed: add `options: {{ktls: {{{option}: true}}}}` to the host's entry"
    )


class _Switch:
    def __init__(self, trial: Trial, options: Options, offered: dict[str, TlsOffload]) -> None:
        self.offered = offered
        self._trial = trial
        self._options = options
        interface = shlex.quote(trial.facts[trial.spec.name]["interface"])
        self._prefix = f"export INTERFACE={interface}\n"

    def active(self) -> list[str]:
        return self._trial.device.ask(self._listing()).split()[1::2]

    def require_allowed(self, to_leave: list[str], to_enter: list[str]) -> None:
        """Refuses before anything has changed."""
        for name in to_leave + to_enter:
            change = f"turning the mode {name} {'on' if name in to_enter else 'off'}"
            sticky = self.offered[name].leave is None
            if not self._options.modules and (name in to_enter or not sticky):
                raise Unsupported(_forbidden(change, "modules"))
            if sticky and not self._options.reboot:
                raise Unsupported(_forbidden(f"the reboot that leaves the mode {name}", "reboot"))

    @contextmanager
    def changed(self, step: str, command: str, undo: str) -> Iterator[None]:
        root = self._root()
        with root.undoing(self._prefix + undo):
            done = self._trial.run(step, root, self._prefix + command, 120, check=False)
            if done.exit_status:
                said = " ".join(done.stderr.split())[-300:]
                raise Unsupported(f"`{command.strip()}` failed: {said}")
            yield

    def snapshot(self, when: str, mode: TlsOffload | None) -> None:
        trial = self._trial
        script = f"{self._listing()}\n[ ! -e {_STATISTICS} ] || cat {_STATISTICS}"
        trial.run(f"kernel-{when}", trial.device, script)
        if mode:
            host = self._root() if mode.root else trial.device
            for name, command in (("card", mode.counter), ("fallbacks", mode.fallbacks)):
                if command:
                    trial.run(f"{name}-{when}", host, self._prefix + command, check=False)

    @contextmanager
    def rebooting_out_of(self, name: str) -> Iterator[None]:
        """Reboots after the block, or when the controller is gone, if the mode is on by then."""
        root = self._root()
        # Detached and a moment later, so that our clean-up can finish and cannot end it.
        later = shlex.quote(f"sleep 1; {self._options.reboot_command}")
        script = (
            f"{self._prefix}{self._condition(name)} || exit 0\n"
            f"cd / && setsid sh -c {later} </dev/null >/dev/null 2>&1 &\nsleep 0.2"
        )
        due = False
        try:
            with root.undoing(script):
                try:
                    yield
                finally:
                    due = root.connected and name in self.active()
        finally:
            if due:
                self._await_reboot(root)

    def reboot_out_of(self, name: str) -> None:
        """For a mode that was found on. The trial is then tried anew, with fresh facts."""
        with self.rebooting_out_of(name):
            pass
        if name in self.active():
            raise Unsupported(f"the mode {name} is on again after a reboot")
        raise HostError(f"rebooted to leave the mode {name}", host=self._trial.spec.name)

    def _await_reboot(self, old: Host) -> None:
        limit_s = old.patience(_SHUTDOWN_S)
        deadline = time.monotonic() + limit_s
        while old.connected:
            if time.monotonic() > deadline:
                command = self._options.reboot_command
                raise HostError(f"still up {limit_s:.0f} s after `{command}`", host=old.name)
            time.sleep(0.1)
        # A new claim removes the old one's files. If the host stays away, the next trial says so.
        with suppress(Unreachable):
            self._trial.device.claim()
            self._root().claim()

    def _root(self) -> Host:
        try:
            return self._trial.device.root
        except Refused as error:
            raise Unsupported(str(error)) from None

    def _condition(self, name: str) -> str:
        return f"(eval {shlex.quote(self.offered[name].active)}) >/dev/null"

    def _listing(self) -> str:
        lines = [f"{self._condition(name)} && echo active {name}" for name in self.offered]
        return self._prefix + "\n".join(lines)
