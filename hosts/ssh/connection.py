"""A Fabric connection to a host of an inventory. OpenSSH logs in, and Fabric opens the sessions."""

import math
import re
import shlex
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace

import fabric
import paramiko

from hosts.config.inventory import Inventory
from hosts.errors import Refused, Unreachable
from hosts.ssh.command import SshCommand
from hosts.ssh.master import LoginFailed, LoginUnanswered, Master
from hosts.ssh.prompts import Prompter, Responder
from store.errors import printable

#: The limit on a host's first answer, unless ssh_config has a ConnectTimeout.
CONNECT_TIMEOUT_S = 30

_DENIED = re.compile(r"Permission denied \(|Too many authentication failures")
_UNTRUSTED = re.compile(r"Host key verification failed|Bad server host key|Unable to negotiate")
_MAX_MESSAGE_LENGTH = 1200


class Connection(fabric.Connection):  # type: ignore[misc]
    """A connection that logs in once. `run` and `sudo` work as in Fabric, with no pty and no SFTP."""

    transport: Master | None = None

    def __init__(
        self,
        inventory: Inventory,
        name: str,
        timeout_s: float = CONNECT_TIMEOUT_S,
        prompter: Prompter | None = None,
        *,
        attended: bool = True,
    ) -> None:
        """Unless it is `attended`, nothing is asked at the terminal."""
        # Fabric is to read neither ssh_config nor settings of its own.
        super().__init__(name, config=fabric.Config(lazy=True, ssh_config=paramiko.SSHConfig()))
        self._set(_masters=ExitStack())
        login = _Login(inventory, timeout_s, prompter or Prompter(), attended, self._masters)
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
        """End the sessions, and our logins to this host and to those on the way."""
        self._masters.pop_all().close()


@dataclass(frozen=True)
class _Login:
    """Logs in to a host, and first to each host that its `via` leads through."""

    inventory: Inventory
    timeout_s: float
    prompter: Prompter
    attended: bool
    #: Takes each master that is started, to close it.
    masters: ExitStack

    def reach(self, name: str, label: str) -> tuple[Master, list[str]]:
        """Return the host's master, and the command line with which a person gets there.

        `label` names the host in an error.
        """
        command = for_person = SshCommand.for_host(self.inventory, name)
        gateway = None
        if via := self.inventory.hosts[name].entry.via:
            gateway, gateway_by_hand = self.reach(via, f"{label}: via {via}")
            for_person = command.through(gateway_by_hand)
            command = command.through(gateway.client_argv)
        master = Master(command)
        # Every BlueField has the same address behind its server, and so the same ControlPath.
        if gateway or not master.join():
            printed_before = len(gateway.stderr()) if gateway else 0
            try:
                master = self._log_in_with_any_key(name, command)
            except LoginFailed as error:
                gateway_stderr = gateway.stderr()[printed_before:] if gateway else ""
                raise _explain(error, gateway_stderr, for_person, label) from None
        self.masters.callback(master.close)
        return master, for_person.by_hand

    def _log_in_with_any_key(self, name: str, command: SshCommand) -> Master:
        """Log in with the inventory's key, and if that is denied, with the user's own."""
        try:
            return self._log_in(name, command)
        except LoginFailed as error:
            if command.key and _DENIED.search(str(error)):
                with suppress(LoginFailed):
                    return self._log_in(name, replace(command, key=None))
            raise

    def _log_in(self, name: str, command: SshCommand) -> Master:
        """Log in, answering ssh's questions only if it has any.

        Most logins need no answer, and so can run in parallel and within a time limit.
        """
        time_limit = []
        if command.settings.get("connecttimeout", "none") == "none":
            time_limit = ["-o", f"ConnectTimeout={math.ceil(self.timeout_s)}"]
        try:
            return _start_master(command, time_limit, lambda _: None)
        except LoginUnanswered as error:
            question = error.question
        with suppress(LoginUnanswered), self.prompter.login(name, self.attended) as respond:
            if respond:
                return _start_master(command, [] if self.attended else time_limit, respond)
        try:
            # ssh passes over what needs an answer, and if nothing is left, it says why.
            return _start_master(command, [*time_limit, "-o", "BatchMode=yes"], _decline)
        except LoginFailed as error:
            raise LoginUnanswered(str(error), question) from None


def _start_master(command: SshCommand, options: list[str], respond: Responder) -> Master:
    master = Master(command)
    try:
        master.log_in(options, respond)
    except BaseException:
        master.close()
        raise
    return master


def _decline(question: str) -> str | None:
    """Turn down the questions of a jump host, which BatchMode does not reach.

    A request for a password gets no answer at all, since an empty one would count as wrong.
    """
    return "" if question.startswith("Enter passphrase") or "(yes/no" in question else None


def _explain(
    error: LoginFailed, gateway_stderr: str, command: SshCommand, label: str
) -> Unreachable:
    """Return the error to show for a failed login, with what ssh printed and what to try."""
    printed = _one_line(f"{gateway_stderr}\n{error}")
    test = f"{shlex.join(command.by_hand)} true"
    advice = f"Check that this works: {test}"
    if isinstance(error, LoginUnanswered):
        question = _one_line(error.question)
        if "(yes/no" in question:
            match = re.search(r"SHA256:[\w+/]+", question)
            fingerprint = match[0] if match else ""
            advice = (
                f"The host key is unknown ({fingerprint}). Check it, and accept it with: {test}"
            )
        else:
            advice = (
                f'It would ask "{question}", and nobody is there to answer. Start from a terminal, '
                f"put the key into ssh-agent, or open a shared connection. {advice}"
            )
    elif not (_DENIED.search(printed) or _UNTRUSTED.search(printed)):
        printed = printed or "ssh ended without a word."
        return Unreachable(f"cannot reach {command.target}: {printed} {advice}", host=label)
    details = f"{printed} {advice}" if printed else advice
    return Refused(f"ssh does not log in to {command.target}: {details}", host=label)


def _one_line(text: str) -> str:
    """Return ssh's messages as one line, without the frame of `@` round its warnings.

    A site's banner comes first, so the end is what is kept of a long text.
    """
    lines = [" ".join(line.strip("@ \r").split()) for line in text.splitlines()]
    sentences = [line if line[-1] in ".!:?" else f"{line}." for line in lines if line]
    return printable(" ".join(dict.fromkeys(sentences)))[-_MAX_MESSAGE_LENGTH:]
