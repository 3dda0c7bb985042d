"""The lab's throwaway files: keys, accounts, SSH configuration and each host's boot script."""

import os
import shlex
import sys
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hosts.lab.topology import Node

WORKDIR = "/run/work"


def user() -> str:
    """Return the name of the account on the lab's hosts."""
    return "lab" if os.getuid() else "root"


def _new_key(path: Path) -> str:
    """Write a private key, and return its public key as OpenSSH writes it."""
    key = Ed25519PrivateKey.generate()
    path.touch(mode=0o600)
    path.write_bytes(
        key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
    )
    public = (serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return key.public_key().public_bytes(*public).decode()


def write(folder: Path, nodes: dict[str, Node], outer_pid: int) -> None:
    """Write the files that all hosts share. `outer_pid` is a process in the outer namespace."""
    _write_keys(folder, nodes)
    _write_accounts(folder)
    _write_ssh_config(folder, nodes, outer_pid)


def _write_keys(folder: Path, nodes: dict[str, Node]) -> None:
    (folder / "authorized_keys").write_text(_new_key(folder / "key") + "\n")
    (folder / "known_hosts").write_text(
        "".join(
            f"{node.management} {_new_key(folder / f'h{node.number}.key')}\n"
            for node in nodes.values()
        )
    )


def _write_accounts(folder: Path) -> None:
    # An account of our own has a plain shell and an empty home, whatever this user's are.
    others = [
        line
        for line in Path("/etc/passwd").read_text().splitlines()
        if line.split(":")[0] != user() and line.split(":")[2:3] != [str(os.getuid())]
    ]
    account = f"{user()}:*:{os.getuid()}:{os.getgid()}::/run/home:/bin/sh"
    (folder / "passwd").write_text("\n".join([account, *others, ""]))
    (folder / "shadow").write_text(f"{user()}:*:::::::\n")


def _write_ssh_config(folder: Path, nodes: dict[str, Node], outer_pid: int) -> None:
    as_user = ["--user", "--preserve-credentials"] if os.getuid() else []
    relay = [sys.executable, "-I", "-S", str(Path(__file__).resolve().with_name("relay.py"))]
    proxy = shlex.join(["nsenter", f"--target={outer_pid}", *as_user, "--net", *relay])
    aliases = ""
    for node in nodes.values():
        aliases += f"Host {alias(node)}\n  HostName {node.management}\n"
        if node.guest:
            aliases += "  User root\n"
    (folder / "ssh_config").write_text(
        f"{aliases}Host *\n"
        f"  User {user()}\n"
        f'  IdentityFile "{folder}/key"\n'
        "  IdentityAgent none\n"
        f'  UserKnownHostsFile "{folder}/known_hosts"\n'
        f"  ProxyCommand {proxy.replace('%', '%%')} %h %p\n"
    )


def alias(node: Node) -> str:
    """Return a host's name in the lab's ssh_config."""
    return f"lab-{node.name.lower()}"


def sshd_config(node: Node) -> str:
    return f"""ListenAddress {node.management}
HostKey /run/host_key
AuthorizedKeysFile /run/authorized_keys
AuthenticationMethods publickey
StrictModes no
UsePAM no
PidFile none
"""


def boot_script(folder: Path, node: Node, sshd: str, prepare: str) -> str:
    """Return the script that runs as the first process of a host in namespaces.

    `prepare` runs just before sshd starts, and may add to /run/sshd_config.
    """
    quoted = shlex.quote(str(folder))
    path = ":".join(dict.fromkeys(["/usr/local/bin", "/usr/bin", "/bin", *os.get_exec_path()]))
    return f"""set -e
cd {quoted}
mount -t tmpfs -o mode=755 run /run
mount -t tmpfs shm /dev/shm
mkdir -m 755 /run/sshd /run/home /run/home/.ssh
mkdir -m 1777 {WORKDIR}
cp h{node.number}.key /run/host_key
install -m 644 authorized_keys passwd /run
cp shadow /run
cd /
mount --bind /run/passwd /etc/passwd
[ ! -e /etc/shadow ] || mount --bind /run/shadow /etc/shadow
hostname {node.name} || true
printf '%s\\n' {shlex.quote(f'SetEnv "PATH={path}"')} >/run/sshd_config
cat >>/run/sshd_config <<END
{sshd_config(node)}END
{prepare}
exec {shlex.quote(sshd)} -D -e -f /run/sshd_config
"""
