"""Puts a host into one TLS mode for one trial, and records the counters that prove it."""

import re
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from experiments.ktls.read import SOFTWARE_KTLS, USERSPACE
from experiments.ktls.settings import Options, Settings
from experiments.tools.nginx import run as nginx
from experiments.tools.requirements import as_root
from experiments.trial import Trial, Unsupported
from hosts.config.profile import TlsOffload
from hosts.errors import HostError, Unreachable
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import Program
from store.errors import unknown

ETHTOOL = Program("ethtool", apt=("ethtool",), dnf=("ethtool",))

_STATISTICS = "/proc/net/tls_stat"
_FEATURE = "tls-hw-tx-offload"
_SHUTDOWN_TIMEOUT_S = 180


def nginx_openssl_version(host: Host) -> str:
    """Return the version of OpenSSL that NGINX was built with, which decides if it knows kTLS."""
    found = re.search(r"built with OpenSSL (\S+)", nginx.build_details(host))
    return found[1] if found else "unknown"


def kernel_obstacle(host: Host, facts: Facts, options: Options) -> str:
    """Return why no mode but user space can be measured here, or ""."""
    nginx_version, openssl = facts["versions"]["nginx"], facts["nginx_openssl"]
    if not version_at_least(nginx_version, 1, 21, 4):
        return f"kTLS needs NGINX 1.21.4, not {nginx_version}"
    if openssl != "unknown" and not version_at_least(openssl, 3):
        return f"kTLS needs an NGINX built with OpenSSL 3, not {openssl}"
    if _has_ktls(host):
        return ""
    if not version_at_least(facts["kernel"], 5, 5):
        return f"kTLS cannot be proven on Linux {facts['kernel']}: {_STATISTICS} came with 5.5"
    if not host.ask("modprobe --dry-run tls && echo yes").endswith("yes\n"):
        return f"the kernel has no kTLS: there is no {_STATISTICS}, and no module tls"
    return "" if options.modules else _not_allowed("loading the module tls", "modules")


@contextmanager
def enter(trial: Trial, point: Settings, options: Options) -> Iterator[None]:
    """Keep the device in the point's mode, and then leave it as found, by a reboot if need be."""
    mode = _require_mode(trial, point, options)
    switch = _ModeSwitch(trial, options, _switchable_modes(trial, point))
    active = switch.active()
    # User-space TLS passes the kernel's by, so only a card that takes over TCP would touch it.
    rivals = [
        name
        for name, other in switch.offered.items()
        if name != point.mode and (point.mode != USERSPACE or other.sessions == "bypass")
    ]
    trial.evidence["mode"] = {"rivals": rivals, "offload": mode.model_dump() if mode else None}
    to_leave = [name for name in rivals if name in active]
    to_enter = [point.mode] if mode and point.mode not in active else []
    switch.require_allowed(to_leave, to_enter)
    with ExitStack() as undo:
        for name in to_leave:
            if switch.offered[name].leave is None:
                switch.reboot_out_of(name)
        if mode and to_enter and mode.leave is None:
            undo.enter_context(switch.reboot_afterwards(point.mode))
        for name in to_leave:
            other = switch.offered[name]
            undo.enter_context(switch.change(f"leave-{name}", str(other.leave), other.enter))
        if point.mode != USERSPACE and not _has_ktls(trial.device):
            undo.enter_context(switch.change("load-tls", "modprobe tls", "rmmod tls"))
        if mode and to_enter:
            undo.enter_context(switch.change("enter", mode.enter, mode.leave or "true"))
        switch.record_counters("before", mode)
        yield
        switch.record_counters("after", mode)


def _require_mode(trial: Trial, point: Settings, options: Options) -> TlsOffload | None:
    """Return the profile's entry for a hardware mode. Raise `Unsupported` if the mode cannot run."""
    offered, facts = trial.spec.profile.tls_offload, trial.facts[trial.spec.name]
    mode = offered.get(point.mode)
    if not mode and point.mode not in (USERSPACE, SOFTWARE_KTLS):
        raise Unsupported(unknown("mode", point.mode, [USERSPACE, SOFTWARE_KTLS, *offered]))
    if mode and point.tls not in mode.versions:
        raise Unsupported(f"the mode {point.mode} does not offload TLS {point.tls}")
    if mode and point.containers and not mode.containers:
        raise Unsupported(f"the mode {point.mode} does not work with containers")
    can_choose_suite = version_at_least(facts["versions"]["nginx"], 1, 19, 4)
    if point.tls == "1.3" and point.containers and not can_choose_suite:
        raise Unsupported("choosing the containers' cipher in TLS 1.3 needs NGINX 1.19.4")
    if point.mode != USERSPACE and (obstacle := kernel_obstacle(trial.device, facts, options)):
        raise Unsupported(obstacle)
    return mode


def _switchable_modes(trial: Trial, point: Settings) -> dict[str, TlsOffload]:
    """Return the hardware modes that may have to be turned on or off for a point.

    They are the profile's. For software kTLS they include the port's own offload even if the
    profile has none, since an mlx5 port takes the kernel's sessions unasked.
    """
    offered = trial.spec.profile.tls_offload
    ethtool = trial.facts[trial.spec.name]["programs"].get(ETHTOOL.name)
    is_declared = any(each.sessions == "device" for each in offered.values())
    if point.mode != SOFTWARE_KTLS or is_declared or not ethtool:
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


def _not_allowed(change: str, option: str) -> str:
    return (
        f"{change} is not allowed: add `options: {{ktls: {{{option}: true}}}}` to the host's entry"
    )


class _ModeSwitch:
    """Turns a device's hardware modes on and off, as far as its options allow."""

    def __init__(self, trial: Trial, options: Options, offered: dict[str, TlsOffload]) -> None:
        self.offered = offered
        self._trial = trial
        self._options = options
        interface = shlex.quote(trial.facts[trial.spec.name]["interface"])
        self._prefix = f"export INTERFACE={interface}\n"

    def active(self) -> list[str]:
        """Return the modes that are on."""
        return self._trial.device.ask(self._list_active_script()).split()[1::2]

    def require_allowed(self, to_leave: list[str], to_enter: list[str]) -> None:
        """Raise `Unsupported`, before anything has changed, if the options forbid a change."""
        for name in to_leave + to_enter:
            change = f"turning the mode {name} {'on' if name in to_enter else 'off'}"
            needs_reboot = self.offered[name].leave is None
            if not self._options.modules and (name in to_enter or not needs_reboot):
                raise Unsupported(_not_allowed(change, "modules"))
            if needs_reboot and not self._options.reboot:
                raise Unsupported(_not_allowed(f"the reboot that leaves the mode {name}", "reboot"))

    @contextmanager
    def change(self, step: str, command: str, undo: str) -> Iterator[None]:
        """Run a command as root, and `undo` after the block."""
        root = as_root(self._trial.device)
        with root.undoing(self._prefix + undo):
            done = self._trial.run(step, root, self._prefix + command, 120, check=False)
            if done.exit_status:
                error = " ".join(done.stderr.split())[-300:]
                raise Unsupported(f"`{command.strip()}` failed: {error}")
            yield

    def record_counters(self, when: str, mode: TlsOffload | None) -> None:
        """Record the active modes and the kernel's counters, and the card's for a hardware mode."""
        trial = self._trial
        script = f"{self._list_active_script()}\n[ ! -e {_STATISTICS} ] || cat {_STATISTICS}"
        trial.run(f"kernel-{when}", trial.device, script)
        if mode:
            host = as_root(self._trial.device) if mode.root else trial.device
            for name, command in (("card", mode.counter), ("fallbacks", mode.fallbacks)):
                if command:
                    trial.run(f"{name}-{when}", host, self._prefix + command, check=False)

    @contextmanager
    def reboot_afterwards(self, name: str) -> Iterator[None]:
        """Reboot after the block, or when the controller is gone, if the mode is on by then."""
        root = as_root(self._trial.device)
        # Detached and a moment later, so that our clean-up can finish and cannot end it.
        later = shlex.quote(f"sleep 1; {self._options.reboot_command}")
        script = (
            f"{self._prefix}{self._is_active_script(name)} || exit 0\n"
            f"cd / && setsid sh -c {later} </dev/null >/dev/null 2>&1 &\nsleep 0.2"
        )
        will_reboot = False
        try:
            with root.undoing(script):
                try:
                    yield
                finally:
                    will_reboot = root.connected and name in self.active()
        finally:
            if will_reboot:
                self._await_reboot(root)

    def reboot_out_of(self, name: str) -> None:
        """Leave a mode that was found on. The trial is then tried anew, with fresh facts."""
        with self.reboot_afterwards(name):
            pass
        if name in self.active():
            raise Unsupported(f"the mode {name} is on again after a reboot")
        raise HostError(f"rebooted to leave the mode {name}", host=self._trial.spec.name)

    def _await_reboot(self, old: Host) -> None:
        limit_s = old.time_limit(_SHUTDOWN_TIMEOUT_S)
        deadline = time.monotonic() + limit_s
        while old.connected:
            if time.monotonic() > deadline:
                command = self._options.reboot_command
                raise HostError(f"still up {limit_s:.0f} s after `{command}`", host=old.name)
            time.sleep(0.1)
        # A new claim removes the old one's files. If the host stays away, the next trial says so.
        with suppress(Unreachable):
            self._trial.device.lease()
            as_root(self._trial.device).lease()

    def _is_active_script(self, name: str) -> str:
        return f"(eval {shlex.quote(self.offered[name].active)}) >/dev/null"

    def _list_active_script(self) -> str:
        lines = [f"{self._is_active_script(name)} && echo active {name}" for name in self.offered]
        return self._prefix + "\n".join(lines)
