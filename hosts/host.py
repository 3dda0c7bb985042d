"""One account on one host: run commands, write private files, start and stop processes."""

import itertools
import re
import secrets
import shlex
import textwrap
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

from hosts.config.inventory import HostSpec
from hosts.errors import Held, HostError, Refused
from hosts.programs import Program, locate
from hosts.ssh import claim
from hosts.ssh.claim import Claim, Holder
from hosts.ssh.connection import Connection
from hosts.ssh.shell import START_TIMEOUT_S, Shell
from store.records import Step

TIMEOUT_S = 30
#: A host that starts a process within this time counts as fast.
_FAST_START_S = 0.002
_NET_ADMIN = 1 << 12


class Host:
    """`ask` changes nothing on the host. All else first claims it, which `close` undoes."""

    def __init__(
        self,
        spec: HostSpec,
        link: Connection,
        holder: Holder,
        password: Callable[[bool], str],
        user: "Host | None" = None,
    ) -> None:
        self.spec = spec
        self.name = spec.name
        self.address = spec.entry.address or ""
        self._link = link
        self._holder = holder
        self._password = password
        self._by_sudo = user is not None
        # Root runs the programs that the user's PATH finds, since those are the ones in the facts.
        self._paths: dict[str, str] = user._paths if user else {}
        self._pace: float | None = user._pace if user else None
        self._idle: list[Shell] = []
        self._claim: Claim | None = None
        self._root: Host | None = None
        self._no_root: Refused | None = None
        self._written: dict[str, str] = {}
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()

    @property
    def connected(self) -> bool:
        """False for good once the link has dropped, or the host has let go of our claim."""
        claims = (self._claim, self._root._claim if self._root else None)
        return bool(self._link.is_connected) and all(each.held for each in claims if each)

    @property
    def pace(self) -> float:
        """How many times longer than a fast host this one takes to start a process; at least 1."""
        if self._pace is None:
            self._idle.append(self._shell())
        return self._pace or 1.0

    def patience(self, seconds: float) -> float:
        """The limit here for what gets `seconds` on a fast host. `ask` and `run` apply it."""
        return seconds * self.pace

    def release(self) -> None:
        """Leave the host as it was found. Only `close` may follow."""
        if self._root and self._root is not self:
            self._root.release()
        if self._claim:
            self._claim.release()

    def close(self) -> None:
        self.release()
        if not self._by_sudo:
            self._link.close()

    @property
    def root(self) -> "Host":
        """This host with the right to change its network: this account if it has it, or by sudo."""
        with self._lock:
            if self._no_root:  # Asking sudo again and again could lock the account.
                raise self._no_root
            if self._root is None:
                capabilities = self.ask("grep CapEff /proc/self/status").split()[-1:] or ["0"]
                if int(capabilities[0], 16) & _NET_ADMIN:
                    self._root = self
                elif self.spec.entry.sudo and not self._by_sudo:
                    root = Host(self.spec, self._link, self._holder, self._password, user=self)
                    try:
                        root.ask("true")
                    except Refused as error:
                        self._no_root = error
                        raise
                    self._root = root
                else:
                    raise Refused("this needs root. Add `sudo: true` to its entry.", host=self.name)
            return self._root

    def ask(
        self, script: str, timeout_s: float = TIMEOUT_S, *, what: str = "", builtins: bool = False
    ) -> str:
        """The output of a script that only looks. It may use the functions of remote.sh.

        `timeout_s` is the limit on a fast host, and `what` says what a time-out waited for.
        With `builtins` the open shell runs it itself, which spares a slow host a process. It must
        then not exit, or change anything but variables of its own.
        """
        limit_s = self.patience(timeout_s)
        sent = script if builtins else f"(eval {shlex.quote(script)})"
        return self._execute(sent, limit_s, what or _named(script)).stdout

    def run(
        self,
        command: str,
        timeout_s: float = TIMEOUT_S,
        *,
        check: bool = True,
        handle: str = "",
        lasts_s: float = 0,
        what: str = "",
    ) -> Step:
        """Run a command in a process group of its own, which is ended if it outlasts its time.

        `timeout_s` is the limit on a fast host. `lasts_s` of it pass by the clock, as a trial's
        duration does, and only the rest follows the host's pace.
        """
        limit_s = lasts_s + self.patience(max(timeout_s - lasts_s, 0))
        control, shell = self.claim().control, self._shell()
        # A shell's own note is emptied and used again, which saves starting `rm`.
        note = handle or f"{control}/run.{shell.id}"
        forget = f"rm -f {note}" if handle else f"true >{note}"
        # The note stays while any of the group lives, so that `stop` can find what outlasts TERM.
        script = (
            f"{self._grouped(command, note)} & wait $!; set -- $?; "
            f"nb_signal 0 {note} || {forget}; nb_return $1"
        )
        try:
            step = self._execute(script, limit_s, what or _named(command), shell)
        except HostError:
            with suppress(HostError):
                self.stop(note)
            raise
        step = replace(step, command=command)
        return checked(step) if check else step

    def start(self, command: str, log: str) -> str:
        """Start a process in the background, and give its handle."""
        note = self.new_handle()
        quoted = shlex.quote(log)
        # The substitution ends when the process closes descriptor 3, by when it has left its note.
        grouped = self._grouped(f"exec 3>&-\n{command}", note)
        script = f"true >{quoted} && : $(exec {grouped} 3>&1 >{quoted} 2>&1 &) && [ -s {note} ]"
        checked(
            self._execute(script, self.patience(TIMEOUT_S), f"{_named(command)} to start"), command
        )
        return note

    def stop(self, handle: str) -> None:
        self._execute(f"nb_stop {handle}", self.patience(TIMEOUT_S), "a process to stop")

    def write(self, name: str, text: str) -> str:
        """Put a file that only this account can read into the private folder; gives its path."""
        path = self.path(name)
        if self._written.get(path) != text:
            self._written.pop(path, None)
            self._put(path, text)
            self._written[path] = text
        return path

    @contextmanager
    def undoing(self, script: str) -> Iterator[None]:
        """Run `script` at the end of the block, or when the controller is gone, if that is first."""
        path = f"{self.claim().control}/undo.{999_999 - next(self._numbers)}"
        self._put(path, script)
        try:
            yield
        finally:
            if self.connected:
                self.run(f"sh {path}; rm -f {path}")

    def path(self, name: str = "") -> str:
        """The private folder, or a name in it. It needs no quoting if `name` needs none."""
        return f"{self.claim().folder}/{name}".rstrip("/")

    def find(self, *programs: Program) -> dict[str, str]:
        """The path of each of these programs that the host has."""
        found = locate(self.ask, programs, self.spec.entry.programs)
        self._paths.update(found)
        return found

    def command(
        self, program: Program, *arguments: object, environment: Mapping[str, str] | None = None
    ) -> str:
        """A quoted command line, with this host's path for the program, environment and pinning."""
        if program.name not in self._paths and not self.find(program):
            raise HostError(f"{program.name} is not installed", host=self.name)
        return self.command_at(self._paths[program.name], *arguments, environment=environment)

    def command_at(
        self, path: str, *arguments: object, environment: Mapping[str, str] | None = None
    ) -> str:
        variables = self.spec.environment | dict(environment or {})
        words = (
            ["env", *(f"{name}={value}" for name, value in variables.items())] if variables else []
        )
        if self.spec.entry.cpus:
            words += ["taskset", "-c", self.spec.entry.cpus]
        return shlex.join([*words, path, *map(str, arguments)])

    def claim(self) -> Claim:
        with self._lock:
            if self._claim is None:
                self.clean()
                made = Claim(
                    self._shell(),
                    self.spec.entry.workdir,
                    self._holder,
                    self._link.close,
                    self.pace,
                )
                # Looking only after we have claimed means that of two at once, neither gets in unseen.
                if others := self.other_holders():
                    made.release()
                    raise Held(
                        f"{self.name} is in use by a nicbench run of {others[0].who}. Wait for it "
                        "to end; if it has died, the machine frees itself within a minute."
                    )
                self._claim = made
            return self._claim

    def other_holders(self) -> list[Holder]:
        return [each for each in claim.holders(self.ask).values() if each.run != self._holder.run]

    def clean(self) -> list[str]:
        """Remove what this account's dead runs, and earlier connections of this run, left behind."""
        earlier = [
            f"nb_signal KILL {shlex.quote(control)}/keeper"
            for control, holder in claim.holders(self.ask).items()
            if self._holder.succeeds(holder)
        ]
        wait = ["nb_nap 0.2"] if earlier else []
        return self.ask("\n".join([*earlier, *wait, f"nb_clean {self.spec.entry.workdir}"])).split()

    def _put(self, path: str, text: str) -> None:
        # printf is built in, so the text reaches no process list.
        quoted, folder = shlex.quote(path), shlex.quote(path.rpartition("/")[0])
        script = f"{{ [ -d {folder} ] || mkdir -p {folder}; }} && printf %s {shlex.quote(text)} >{quoted}"
        step = self._execute(script, self.patience(TIMEOUT_S), f"{path} to be written")
        checked(step, f"writing {path}")

    def new_handle(self) -> str:
        """Names a process group to `run`, `stop`, and nb_members and nb_running in remote.sh."""
        return f"{self.claim().control}/run.{secrets.token_hex(4)}"

    def _grouped(self, command: str, note: str) -> str:
        noted = (
            f'read -r s </proc/$$/stat && echo "$s" >{note} && cd {self.path()} || exit\n{command}'
        )
        return f"setsid sh -c {shlex.quote(noted)}"

    def _shell(self) -> Shell:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            shell = Shell(self.name, self._link, self._password if self._by_sudo else None)
            if self._pace is None:
                timed = shell.run("nb_time_starts", START_TIMEOUT_S, "a process to start")
                count, hundredths = map(int, checked(timed).stdout.split())
                self._pace = max(1.0, round(hundredths / 100 / count / _FAST_START_S, 1))
            shell.run(f"nb_pace={round(self._pace)}", self.patience(TIMEOUT_S))
            return shell

    def _execute(self, script: str, limit_s: float, what: str, shell: Shell | None = None) -> Step:
        shell = shell or self._shell()
        if self._claim:
            # On a link that fell silent, sshd would keep this shell for hours.
            note = f"{self._claim.control}/shell.$$"
            script = (
                f'[ -f {note} ] || {{ read -r s </proc/$$/stat; echo "$s" >{note}; }}\n{script}'
            )
        try:
            self._require_claim()
            step = shell.run(script, limit_s, what)
            # A host that lets go ends our programs, and some then print a result all the same.
            self._require_claim()
        except BaseException:
            shell.close()
            raise
        self._idle.append(shell)
        return step

    def _require_claim(self) -> None:
        if self._claim and not self._claim.held:
            lost = "the host let go of this run, as it does when the controller falls silent"
            raise HostError(
                lost if self._link.is_connected else "the SSH link dropped", host=self.name
            )


def _named(command: str) -> str:
    """How it begins, without the variables that `command_at` sets, which may be secret."""
    bare = re.sub(r"""\benv(?: '\w+=(?:[^']|'"'"')*'| \w+=\S*)+ """, "", command)
    return f"`{textwrap.shorten(bare[:2000], 200, placeholder=' ...', break_on_hyphens=False)}`"


def checked(step: Step, doing: str | None = None) -> Step:
    if step.exit_status:
        said = " ".join((step.stderr or step.stdout)[-400:].split())
        what = (doing or step.command)[-200:]
        raise HostError(f"exit status {step.exit_status} from `{what}`: {said}", host=step.host)
    return step
