"""Starting and stopping the lab. All that it gives the rest of nicbench is an ordinary inventory."""

import os
import secrets
import shlex
import shutil
import socket
import struct
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from hosts.config.inventory import Inventory
from hosts.errors import InUse
from hosts.lab import arm_card, files, topology
from hosts.programs import ARM_LAB, LAB, TASKSET, Program
from store.errors import UserError
from store.invocation import command

_SEARCH_PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", "/sbin"])
_TC = Program("tc", ("-V",), ("iproute2",), ("iproute-tc",))
#: How many times to look for a host's sshd before giving up.
_BOOT_POLLS = 6000
#: The pause between two looks. An emulated card takes ten times as long to boot.
_POLL_S = 0.01
_GUEST_POLL_S = 0.1
_NO_NAMESPACES = """the lab cannot make its namespaces here: {cause}
Run it as root (sudo ./run), or allow user namespaces:
  Ubuntu 23.10 and later:  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  Debian and others:       sudo sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=1000
  in a container:          start it with --privileged"""
_NO_LINKS = """the lab cannot make its network here: {cause}
It needs a kernel with veth and bridge devices: sudo modprobe -a veth bridge"""
_NO_TUN = """the emulated Arm card's links need /dev/net/tun, which this account cannot open.
Run it as root (sudo ./run), or: sudo modprobe tun && sudo chmod 666 /dev/net/tun"""


def programs(inventory: Inventory) -> list[Program]:
    """Return the programs that this machine needs to make the inventory's hosts."""
    has_guest = any(map(topology.is_guest, inventory.hosts.values()))
    needed = [*LAB, TASKSET, *ARM_LAB] if has_guest else [*LAB, TASKSET]
    has_cap = any(host.entry.link_rate for host in inventory.hosts.values())
    return [*needed, _TC] if has_cap else needed


class Lab:
    """A running lab, as a context manager.

    The hosts live while a pipe from this process is open, so they end with it however it ends.
    """

    def __init__(self, inventory: Inventory, prepare: Mapping[str, str] | None = None) -> None:
        """`prepare` holds, by host, shell commands to run there before its sshd starts."""
        self.nodes = topology.nodes(inventory)
        self._requested = inventory
        self._prepare = prepare or {}
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        needed = programs(self._requested)
        missing = {each.apt[0] for each in needed if not shutil.which(each.name, path=_SEARCH_PATH)}
        if missing:
            raise UserError(
                f"the lab needs Linux with {', '.join(sorted(missing))}. "
                "`./run` installs what is missing, and so does "
                f"`{command('provision', self._requested.argument)}`."
            )
        _require_recent_unshare()
        if any(node.guest for node in self.nodes.values()):
            if not os.access("/dev/net/tun", os.R_OK | os.W_OK):
                raise UserError(_NO_TUN)
            self._image = arm_card.ensure_image(_SEARCH_PATH)
        try:
            self._stack.enter_context(_lock_lab())
            self._start()
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _start(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="nicbench-lab."))
        self._stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
        as_user = ["--user", "--map-current-user", "--keep-caps"] if os.getuid() else []
        self._outer = subprocess.Popen(
            ["unshare", *as_user, "--net", "--mount", "--pid", "--fork", "--mount-proc", "sh"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            cwd=self.folder,
            env={"PATH": _SEARCH_PATH, "LC_ALL": "C"},
            start_new_session=True,
        )
        self._stack.enter_context(self._outer)
        try:
            self.run(f"trap {shlex.quote(shlex.join(['rm', '-rf', str(self.folder)]))} EXIT")
            self.run(topology.wiring_script(self.nodes))
        except UserError as error:
            # These are ip's words for a kind of link that the kernel lacks.
            no_links = "Unknown device type" in str(error) or "not supported" in str(error)
            raise UserError(
                (_NO_LINKS if no_links else _NO_NAMESPACES).format(cause=error)
            ) from None
        files.write(self.folder, self.nodes, self._outer.pid)
        self.boot(*self.nodes)

    @property
    def inventory(self) -> Inventory:
        """The requested inventory, with how to reach each running host filled in."""
        hosts = {}
        for name, node in self.nodes.items():
            spec = self._requested.hosts[name]
            set_by_lab = {
                "ssh": files.alias(node),
                "address": node.address,
                "workdir": files.WORKDIR,
            }
            if node.guest:
                set_by_lab["via"] = "server"
            hosts[name] = replace(spec, entry=spec.entry.model_copy(update=set_by_lab))
        file = self._requested.file.model_copy(
            update={"ssh_config": str(self.folder / "ssh_config")}
        )
        return replace(self._requested, file=file, hosts=hosts)

    def run(self, script: str) -> str:
        """Run shell commands in the outer namespace, which holds the switches. Return their output."""
        assert self._outer.stdin and self._outer.stdout
        mark = secrets.token_hex(8)
        with suppress(BrokenPipeError):
            self._outer.stdin.write(f"{{\n{script}\n}} </dev/null; printf '\\n{mark} %s\\n' $?\n")
            self._outer.stdin.flush()
        lines = []
        while (line := self._outer.stdout.readline()) and not line.startswith(mark):
            lines.append(line)
        output = "".join(lines).strip()
        if line != f"{mark} 0\n":
            raise UserError(output or "the lab has stopped")
        return output

    def boot(self, *names: str) -> None:
        """Start these hosts, and wait until each one's sshd listens."""
        sshd = str(shutil.which("sshd", path=_SEARCH_PATH))
        starts, waits = [], []
        for name in names:
            node, host = self.nodes[name], f"h{self.nodes[name].number}"
            prepare = self._prepare.get(name, "")
            if node.guest:
                script = arm_card.boot_script(self.folder, node, prepare)
                start, poll_s = arm_card.qemu_command(self._image, node), _GUEST_POLL_S
            else:
                script = files.boot_script(self.folder, node, sshd, prepare)
                namespaces = "--mount --uts --pid --fork --kill-child --mount-proc"
                start, poll_s = f"{node.enter} unshare {namespaces} sh {host}.sh", _POLL_S
            (self.folder / f"{host}.sh").write_text(script)
            starts.append(f"true >{host}.log; {start} >{host}.log 2>&1 & {host}=$!")
            waits.append(
                f"n=0; until grep -q 'Server listening' {host}.log; do sleep {poll_s}; "
                f"kill -0 ${host} 2>/dev/null && [ $((n += 1)) -lt {_BOOT_POLLS} ] || "
                f"{{ echo no sshd is listening; cat {host}.log; exit 1; }}; done"
            )
        try:
            self.run("\n".join([*starts, *waits]))
        except UserError as error:
            raise UserError(f"a host of the lab did not start: {error}") from None

    def halt(self, name: str) -> None:
        """Cut a host's power: its processes and its /run are gone at once."""
        host = f"h{self.nodes[name].number}"
        self.run(f"kill -KILL ${host}; wait ${host} 2>/dev/null; true")


def _require_recent_unshare() -> None:
    """Refuse an unshare that lacks one of the lab's options, as Ubuntu 20.04's does."""
    environment = {"PATH": _SEARCH_PATH, "LC_ALL": "C"}
    usage = subprocess.run(["unshare", "--help"], capture_output=True, env=environment).stdout
    if b"--kill-child" not in usage:
        raise UserError(
            "the lab needs util-linux's unshare with the option --kill-child, which this one lacks. "
            "Run it on a newer system."
        )
    if os.getuid() and b"--keep-caps" not in usage:
        raise UserError(
            "without root, the lab needs the unshare of util-linux 2.35 or later, and this one is "
            "older. Run it as root (sudo ./run), or on a newer system."
        )


def _lock_lab() -> socket.socket:
    """Return the lock that keeps out a second lab, which would share this machine's CPUs.

    An abstract socket is seen by every user, names its holder, and is freed when that dies.
    """
    name = f"\0nicbench-lab-{os.environ.get('NICBENCH_LAB_NAME', '')}"
    lock = socket.socket(socket.AF_UNIX)
    try:
        lock.bind(name)
    except OSError:
        pid = uid = "unknown"
        with lock, suppress(OSError):
            lock.settimeout(1)
            lock.connect(name)
            credentials = lock.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            pid, uid, _ = struct.unpack("3i", credentials)
        raise InUse(
            f"the lab is in use by process {pid} of user {uid}, and two labs would disturb each "
            "other. Wait for that run to end."
        ) from None
    lock.listen()
    return lock
