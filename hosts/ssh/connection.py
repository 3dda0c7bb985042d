"""A Fabric connection to a host of an inventory. OpenSSH logs in, and Fabric opens the sessions."""

import math
import re
import shlex
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

import fabric
import paramiko

from hosts.config.inventory import Inventory
from hosts.errors import Refused, Unreachable
from hosts.ssh.master import Failed, Master, Unanswered
from hosts.ssh.passwords import Passwords
from hosts.ssh.route import Route
from hosts.terminal import printable

#: For a host's first answer, unless ssh_config has a ConnectTimeout.
CONNECT_TIMEOUT_S = 30

_DENIED = re.compile(r"Permission denied \(|Too many authentication failures")
_UNTRUSTED = re.compile(r"Host key verification failed|Bad server host key|Unable to negotiate")
_MOST_SAID = 1200


class Connection(fabric.Connection):  # type: ignore[misc]
    """Logs in once. `run` and `sudo` work as in Fabric; there is no pty and no SFTP."""

    transport: Master | None = None

    def __init__(
        self,
        inventory: Inventory,
        name: str,
        timeout_s: float = CONNECT_TIMEOUT_S,
        passwords: Passwords | None = None,
        *,
        attended: bool = True,
    ) -> None:
        """Unless it is `attended`, nothing is asked at the terminal."""
        # Fabric is to read neither ssh_config nor settings of its own.
        super().__init__(name, config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()))
        self._set(_masters=ExitStack())
        login = _Login(inventory, timeout_s, passwords or Passwords(), attended, self._masters)
        self._set(_login=login)

    def open(self) -> None:
        if self.transport is None:
            try:
                self.transport = self._login.reach(self.host, self.host)[0]
            except BaseException:
                self.close()
                raise
        elif not self.is_connected:
            raise ConnectionError("ssh has ended")

    def close(self) -> None:
        """Ends the sessions, and the logins that we made here and on the way."""
        self._masters.pop_all().close()


class _Login:
    def __init__(
        self,
        inventory: Inventory,
        timeout_s: float,
        passwords: Passwords,
        attended: bool,
        masters: ExitStack,
    ) -> None:
        self._inventory = inventory
        self._timeout_s = timeout_s
        self._passwords = passwords
        self._attended = attended
        self._masters = masters

    def reach(self, name: str, label: str) -> tuple[Master, list[str]]:
        """The host's master, and the command with which a person gets there."""
        route = shown = Route.to(self._inventory, name)
        gateway = None
        if via := self._inventory.hosts[name].entry.via:
            gateway, by_hand = self.reach(via, f"{label}: via {via}")
            route, shown = route.through(gateway.passenger), route.through(by_hand)
        master = Master(route)
        # Every BlueField has the same address behind its server, and so the same ControlPath.
        if gateway or not master.join():
            before = len(gateway.said()) if gateway else 0
            try:
                master = self._with_any_key(name, route)
            except Failed as error:
                on_the_way = gateway.said()[before:] if gateway else ""
                raise _explained(error, on_the_way, shown, label) from None
        self._masters.callback(master.close)
        return master, shown.by_hand

    def _with_any_key(self, name: str, route: Route) -> Master:
        try:
            return self._log_in(name, route)
        except Failed as error:
            if route.key and _DENIED.search(str(error)):
                with suppress(Failed):
                    return self._log_in(name, replace(route, key=None))
            raise

    def _log_in(self, name: str, route: Route) -> Master:
        """First with no questions, as most logins go, side by side and within a time limit."""
        limit = []
        if route.settings.get("connecttimeout", "none") == "none":
            limit = ["-o", f"ConnectTimeout={math.ceil(self._timeout_s)}"]
        try:
            return _started(route, limit, lambda _: None)
        except Unanswered as asked:
            question = asked.question
        with suppress(Unanswered), self._passwords.login(name, self._attended) as answer:
            if answer:
                return _started(route, [] if self._attended else limit, answer)
        try:
            # ssh passes over what needs an answer, and if nothing is left, it says why.
            return _started(route, [*limit, "-o", "BatchMode=yes"], _declined)
        except Failed as error:
            raise Unanswered(str(error), question) from None


def _started(route: Route, options: list[str], answer: Callable[[str], str | None]) -> Master:
    master = Master(route)
    try:
        master.log_in(options, answer)
    except BaseException:
        master.close()
        raise
    return master


def _declined(question: str) -> str | None:
    """For a jump host, which BatchMode does not reach. An empty password would count as wrong."""
    return "" if question.startswith("Enter passphrase") or "(yes/no" in question else None


def _explained(error: Failed, on_the_way: str, route: Route, label: str) -> Unreachable:
    said, command = _one_line(f"{on_the_way}\n{error}"), shlex.join(route.by_hand)
    check = f"Check that this works: {command} true"
    if isinstance(error, Unanswered):
        question = _one_line(error.question)
        if "(yes/no" in question:
            fingerprint = "".join(re.findall(r"SHA256:[\w+/]+", question)[:1])
            check = f"The host key is unknown ({fingerprint}). Check it, and accept it with: {command} true"
        else:
            check = (
                f'It would ask "{question}", and nobody is there to answer. Start from a terminal, '
                f"put the key into ssh-agent, or open a shared connection. {check}"
            )
    elif not (_DENIED.search(said) or _UNTRUSTED.search(said)):
        said = said or "ssh ended without a word."
        return Unreachable(f"cannot reach {route.target}: {said} {check}", host=label)
    return Refused(
        f"ssh does not log in to {route.target}: {said} {check}".replace("  ", " "), host=label
    )


def _one_line(text: str) -> str:
    """Without the frame of ssh's warnings. A banner comes first, so the end is what is kept."""
    lines = [" ".join(line.strip("@ \r").split()) for line in text.splitlines()]
    ended = [line if line[-1] in ".!:?" else f"{line}." for line in lines if line]
    return printable(" ".join(dict.fromkeys(ended)))[-_MOST_SAID:]
