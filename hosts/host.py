"""One account on one host: running commands, writing private files, starting and stopping daemons."""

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
from hosts.errors import HostError, InUse, Refused
from hosts.programs import Program, locate
from hosts.ssh.connection import Connection
from hosts.ssh.lease import Holder, Lease, live_holders
from hosts.ssh.shell import START_TIMEOUT_S, Shell
from store.records import Step

TIMEOUT_S = 30
#: A host that starts a process within this time counts as fast.
_FAST_START_S = 0.002
_CAP_NET_ADMIN = 1 << 12
#: The variables that `command_at` puts before a program.
_ENV_PREFIX = re.compile(r"""\benv(?: '\w+=(?:[^']|'"'"')*'| \w+=\S*)+ """)


class Host:
    """A logged-in account on a host.

    `ask` and `find` change nothing there. All else first takes a lease on the host, and `close`
    ends the lease, which removes our processes and files.

    A process group is named by a *handle*: the path of a file on the host that holds its id. The
    functions of remote.sh, such as nb_running and nb_members, take handles too.
    """

    def __init__(
        self,
        spec: HostSpec,
        connection: Connection,
        holder: Holder,
        sudo_password: Callable[[bool], str],
        sudo_from: "Host | None" = None,
    ) -> None:
        """With `sudo_from`, this is the root account that the other one reaches by sudo."""
        self.spec = spec
        self.name = spec.name
        self.address = spec.entry.address or ""
        self._connection = connection
        self._holder = holder
        self._sudo_password = sudo_password
        self._by_sudo = sudo_from is not None
        # Root runs the programs that the user's PATH finds, since those are the ones in the facts.
        self._program_paths: dict[str, str] = sudo_from._program_paths if sudo_from else {}
        self._slowdown: float | None = sudo_from._slowdown if sudo_from else None
        #: The CPUs that the lab has set aside for it, if the inventory gives none.
        self.lab_cpus: str | None = None
        self._user = sudo_from or self
        #: The process ids of the shells that we have opened, and of the daemons that run, by handle.
        self.shell_ids: set[int] = sudo_from.shell_ids if sudo_from else set()
        self.daemon_ids: dict[str, int] = sudo_from.daemon_ids if sudo_from else {}
        self._idle_shells: list[Shell] = []
        self._lease: Lease | None = None
        self._root: Host | None = None
        self._sudo_refusal: Refused | None = None
        self._file_contents: dict[str, str] = {}
        # They count down, since the host runs the scripts in the order of their names.
        self._undo_numbers = itertools.count(999_998, -1)
        self._lock = threading.RLock()

    @property
    def connected(self) -> bool:
        """False for good once the connection has dropped, or a lease has lapsed."""
        leases = (self._lease, self._root._lease if self._root else None)
        return bool(self._connection.is_connected) and all(lease.held for lease in leases if lease)

    @property
    def cpus(self) -> str | None:
        """The CPUs to which measured programs are pinned, if they are."""
        return self.spec.entry.cpus or self._user.lab_cpus

    @property
    def slowdown(self) -> float:
        """How many times longer than a fast host this one takes to start a process; at least 1."""
        if self._slowdown is None:
            self._idle_shells.append(self._take_shell())  # The first shell measures it.
        return self._slowdown or 1.0

    def time_limit(self, seconds: float) -> float:
        """Return this host's time limit for work that gets `seconds` on a fast one.

        `ask` and `run` apply it themselves.
        """
        return seconds * self.slowdown

    @property
    def root(self) -> "Host":
        """This host with the right to change its network: this account if it has it, or by sudo."""
        with self._lock:
            if self._sudo_refusal:  # Asking sudo again and again could lock the account.
                raise self._sudo_refusal
            if self._root is None:
                self._root = self if self._has_net_admin() else self._sudo()
            return self._root

    def _has_net_admin(self) -> bool:
        words = self.ask("grep CapEff /proc/self/status").split()
        return bool(words and int(words[-1], 16) & _CAP_NET_ADMIN)

    def _sudo(self) -> "Host":
        if not self.spec.entry.sudo or self._by_sudo:
            raise Refused("this needs root. Add `sudo: true` to its entry.", host=self.name)
        root = Host(self.spec, self._connection, self._holder, self._sudo_password, sudo_from=self)
        try:
            root.ask("true")
        except Refused as error:
            self._sudo_refusal = error
            raise
        return root

    def ask(
        self, script: str, timeout_s: float = TIMEOUT_S, *, what: str = "", builtins: bool = False
    ) -> str:
        """Return the output of a script that changes nothing. It may use remote.sh's functions.

        `timeout_s` is the limit on a fast host, and `what` says what a time-out waited for.
        With `builtins` the open shell runs it itself, which spares a slow host a process. It must
        then not exit, or change anything but variables of its own.
        """
        wrapped = script if builtins else f"(eval {shlex.quote(script)})"
        return self._execute(wrapped, self.time_limit(timeout_s), what or _abridge(script)).stdout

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
        duration does, and only the rest grows on a slow host. With `check`, any exit status but 0
        raises a HostError.
        """
        limit_s = lasts_s + self.time_limit(max(timeout_s - lasts_s, 0))
        control_folder = self.lease().control_folder
        shell = self._take_shell()
        if handle:
            forget = f"rm -f {handle}"
        else:
            # A shell's own handle is emptied and used again, which saves starting `rm`.
            handle = f"{control_folder}/run.{shell.id}"
            forget = f"true >{handle}"
        # The handle stays while any of the group lives, so that `stop` can find what outlasts TERM.
        script = (
            f"{self._in_new_group(command, handle)} & wait $!; set -- $?; "
            f"nb_signal 0 {handle} || {forget}; nb_return $1"
        )
        try:
            step = self._execute(script, limit_s, what or _abridge(command), shell)
        except HostError:
            with suppress(HostError):
                self.stop(handle)
            raise
        step = replace(step, command=command)
        return require_success(step) if check else step

    def start(self, command: str, log: str) -> str:
        """Start a command in the background, with its output in the file `log`. Return its handle."""
        handle = self.new_handle()
        log = shlex.quote(log)
        # The substitution ends when the process closes descriptor 3, after writing its handle.
        group = self._in_new_group(f"exec 3>&-\n{command}", handle)
        script = f"true >{log} && : $(exec {group} 3>&1 >{log} 2>&1 &)"
        script += f" && read -r nb_pid _ <{handle} && echo $nb_pid"
        step = self._execute(script, self.time_limit(TIMEOUT_S), f"{_abridge(command)} to start")
        self.daemon_ids[handle] = int(require_success(step, command).stdout)
        return handle

    def stop(self, handle: str) -> None:
        """End a process group, with TERM and then KILL."""
        self.daemon_ids.pop(handle, None)
        self._execute(f"nb_stop {handle}", self.time_limit(TIMEOUT_S), "a process to stop")

    def new_handle(self) -> str:
        """Return an unused handle, to give to `run`."""
        return f"{self.lease().control_folder}/run.{secrets.token_hex(4)}"

    def _in_new_group(self, command: str, handle: str) -> str:
        prologue = f'read -r s </proc/$$/stat && echo "$s" >{handle} && cd {self.path()} || exit\n'
        return f"setsid sh -c {shlex.quote(prologue + command)}"

    def path(self, name: str = "") -> str:
        """Return the private folder, or a path in it. It needs no quoting if `name` needs none."""
        return f"{self.lease().work_folder}/{name}".rstrip("/")

    def write(self, name: str, text: str) -> str:
        """Write a file that only this account can read into the private folder. Return its path."""
        path = self.path(name)
        if self._file_contents.get(path) != text:
            self._file_contents.pop(path, None)
            self._write_file(path, text)
            self._file_contents[path] = text
        return path

    def _write_file(self, path: str, text: str) -> None:
        folder = shlex.quote(path.rpartition("/")[0])
        # printf is built in, so the text reaches no process list.
        script = (
            f"{{ [ -d {folder} ] || mkdir -p {folder}; }} && "
            f"printf %s {shlex.quote(text)} >{shlex.quote(path)}"
        )
        step = self._execute(script, self.time_limit(TIMEOUT_S), f"{path} to be written")
        require_success(step, f"writing {path}")

    @contextmanager
    def undoing(self, script: str) -> Iterator[None]:
        """Run `script` at the end of the block, or when the controller is gone, if that is first."""
        path = f"{self.lease().control_folder}/undo.{next(self._undo_numbers)}"
        self._write_file(path, script)
        try:
            yield
        finally:
            if self.connected:
                self.run(f"sh {path}; rm -f {path}")

    def find(self, *programs: Program) -> dict[str, str]:
        """Return the path of each of these programs that the host has, by name."""
        paths = locate(self.ask, programs, self.spec.entry.programs)
        self._program_paths.update(paths)
        return paths

    def command(
        self, program: Program, *arguments: object, environment: Mapping[str, str] | None = None
    ) -> str:
        """Return a quoted command line, with this host's path, environment and CPU pinning."""
        if program.name not in self._program_paths and not self.find(program):
            raise HostError(f"{program.name} is not installed", host=self.name)
        path = self._program_paths[program.name]
        return self.command_at(path, *arguments, environment=environment)

    def command_at(
        self, path: str, *arguments: object, environment: Mapping[str, str] | None = None
    ) -> str:
        """Return what `command` does, for a program that is given by its path."""
        words = []
        if variables := self.spec.environment | dict(environment or {}):
            words += ["env", *(f"{name}={value}" for name, value in variables.items())]
        if self.cpus:
            words += ["taskset", "-c", self.cpus]
        return shlex.join([*words, path, *map(str, arguments)])

    def lease(self) -> Lease:
        """Return our lease on the host, taking it first if need be. Raise InUse if it is another's."""
        with self._lock:
            if self._lease is None:
                self.clean()
                lease = Lease(
                    self._take_shell(),
                    self.spec.entry.workdir,
                    self._holder,
                    on_silence=self._connection.close,
                    slowdown=self.slowdown,
                )
                # We look only after taking it, so that of two runs at once, neither gets in unseen.
                try:
                    self.require_unused()
                except InUse:
                    lease.release()
                    raise
                self._lease = lease
            return self._lease

    def other_holders(self) -> list[Holder]:
        """Return the other runs that hold a lease on this machine."""
        holders = live_holders(self.ask).values()
        return [holder for holder in holders if holder.run != self._holder.run]

    def require_unused(self) -> None:
        """Raise InUse if another run holds a lease on this machine."""
        if others := self.other_holders():
            raise InUse(
                f"{self.name} is in use by a nicbench run of {others[0].who}. Wait for it "
                "to end; if it has died, the machine frees itself within a minute."
            )

    def clean(self) -> list[str]:
        """Remove what this account's dead runs, and this run's earlier connections, left behind.

        Return the folders that were removed.
        """
        script = [
            f"nb_signal KILL {shlex.quote(control_folder)}/keeper"
            for control_folder, holder in live_holders(self.ask).items()
            if self._holder.replaces(holder)
        ]
        if script:
            script.append("nb_nap 0.2")
        script.append(f"nb_clean {self.spec.entry.workdir}")
        return self.ask("\n".join(script)).split()

    def release(self) -> None:
        """End our leases, which leaves the host as it was found. Only `close` may follow."""
        if self._root and self._root is not self:
            self._root.release()
        if self._lease:
            self._lease.release()

    def close(self) -> None:
        """End our leases and log out."""
        self.release()
        if not self._by_sudo:
            self._connection.close()

    def _take_shell(self) -> Shell:
        """Return an idle shell, or a new one. `_execute` puts it back."""
        with self._lock:
            if self._idle_shells:
                return self._idle_shells.pop()
            password = self._sudo_password if self._by_sudo else None
            shell = Shell(self.name, self._connection, password)
            if self._slowdown is None:
                self._slowdown = _measure_slowdown(shell)
            script = f"nb_slowdown={round(self._slowdown)}; echo $$"
            self.shell_ids.add(int(shell.run(script, self.time_limit(TIMEOUT_S)).stdout))
            return shell

    def _execute(self, script: str, limit_s: float, what: str, shell: Shell | None = None) -> Step:
        shell = shell or self._take_shell()
        if self._lease:
            # The lease must know the shell to end it: on a silent link, sshd keeps it for hours.
            handle = f"{self._lease.control_folder}/shell.$$"
            register = f'[ -f {handle} ] || {{ read -r s </proc/$$/stat; echo "$s" >{handle}; }}'
            script = f"{register}\n{script}"
        try:
            self._raise_if_lease_lapsed()
            step = shell.run(script, limit_s, what)
            # A lease that lapses ends our programs, and some then print a result all the same.
            self._raise_if_lease_lapsed()
        except BaseException:
            shell.close()
            raise
        self._idle_shells.append(shell)
        return step

    def _raise_if_lease_lapsed(self) -> None:
        if self._lease is None or self._lease.held:
            return
        if not self._connection.is_connected:
            raise HostError("the SSH link dropped", host=self.name)
        raise HostError(
            "the host let go of this run, as it does when the controller falls silent",
            host=self.name,
        )


def _measure_slowdown(shell: Shell) -> float:
    step = shell.run("nb_time_starts", START_TIMEOUT_S, "a process to start")
    starts, hundredths = map(int, require_success(step).stdout.split())
    return max(1.0, round(hundredths / 100 / starts / _FAST_START_S, 1))


def _abridge(command: str) -> str:
    """Return a command's start for a message, without its variables, which may be secret."""
    bare = _ENV_PREFIX.sub("", command)
    return f"`{textwrap.shorten(bare[:2000], 200, placeholder=' ...', break_on_hyphens=False)}`"


def require_success(step: Step, doing: str | None = None) -> Step:
    """Return `step` if it exited with 0, or raise a HostError that quotes `doing` or its command."""
    if step.exit_status:
        output = " ".join((step.stderr or step.stdout)[-400:].split())
        what = (doing or step.command)[-200:]
        raise HostError(f"exit status {step.exit_status} from `{what}`: {output}", host=step.host)
    return step
