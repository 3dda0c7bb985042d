"""Hosts as researchers have them, and a desk from which the real commands reach them."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml

from hosts.config import inventory
from hosts.lab import files
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed
from tests.support import lab as labs

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="accounts and chroots need real root")

#: Also listen on every address, such as that of a link which only the server can see.
SECOND_PORT = "printf 'ListenAddress %s\\n' 0.0.0.0:2200 '[::]:2200' >>/run/sshd_config\n"


def require(*programs):
    if missing := [name for name in programs if not shutil.which(name)]:
        pytest.skip(f"not installed: {', '.join(missing)}")


def account(name, uid, *, shell="/bin/sh", password=None, sudo=None):
    """A script that adds a user. `sudo` is the end of their line in sudoers."""
    hashed = f"$(openssl passwd -6 {shlex.quote(password)})" if password else "*"
    script = f"""
echo '{name}:x:{uid}:65534::/run/{name}:{shell}' >>/run/passwd
echo "{name}:{hashed}:19000::::::" >>/run/shadow
install -d -o {uid} /run/{name}
"""
    if sudo:
        script += f"""
[ -f /run/sudoers ] || {{
    echo 'Defaults !fqdn, env_reset, lecture=never, timestamp_timeout=0' >/run/sudoers
    mount --bind /run/sudoers /etc/sudoers
    echo 'auth required pam_unix.so nodelay' >/run/pam && echo '@include common-account' >>/run/pam
    echo 'session required pam_permit.so' >>/run/pam && mount --bind /run/pam /etc/pam.d/sudo
}}
echo '{name} ALL=(ALL) {sudo}' >>/run/sudoers
"""
    return script


def busybox(without=()):
    """A script after which a login sees nothing but busybox and OpenSSL."""
    return f"""
mkdir -m 755 /run/card && cd /run/card
mkdir -p bin proc dev tmp run/work run/home
for program in $(command -v busybox) $(command -v openssl); do
    cp $program bin/
    cp --parents -L $(ldd $program | grep -o '/[^ ]*') .
done
for applet in $(busybox --list); do [ -e bin/$applet ] || ln -s busybox bin/$applet; done
(cd bin && rm -f {shlex.join(without)})
mount -t proc proc proc
for device in null urandom; do touch dev/$device && mount --bind /dev/$device dev/$device; done
echo 'ChrootDirectory /run/card' >>/run/sshd_config
cd /
"""


class Desk:
    """A study folder and a home on the lab's management network, with no way out of the lab."""

    def __init__(self, lab, hosts, folder):
        self.lab, self.folder, self.home = lab, folder, folder / "home"
        (self.home / ".ssh").mkdir(parents=True)
        shutil.copy(lab.folder / "key", self.home / ".ssh/id_ed25519")
        self.known_hosts = self.home / ".ssh/known_hosts"
        self.known_hosts.write_text((lab.folder / "known_hosts").read_text())
        self.ssh_config("")
        self.addresses = {name: node.address for name, node in lab.nodes.items()}
        self.management = {name: node.management for name, node in lab.nodes.items()}
        self._user = "lab" if os.getuid() else "root"
        proxy = re.search(r"ProxyCommand (.*--net)", Path(hosts["ssh_config"]).read_text())
        self._enter = shlex.split(proxy[1])
        self.environment = {
            key: value for key, value in os.environ.items() if not key.startswith("SSH_")
        } | {"HOME": str(self.home)}

    def ssh_config(self, text):
        # OpenSSH takes `~` from the account, not from HOME.
        own = f"Host *\n UserKnownHostsFile {self.known_hosts}\n"
        own += "" if "IdentityFile" in text else f" IdentityFile {self.home}/.ssh/id_ed25519\n"
        (self.home / ".ssh/config").write_text(f"{text}\n{own}")

    def trust(self, name, listed_as):
        keys = dict(line.split(" ", 1) for line in (self.lab.folder / "known_hosts").open())
        with self.known_hosts.open("a") as file:
            file.write(f"{listed_as} {keys[self.management[name]]}")

    def entry(self, name, user=None, **more):
        target = f"{user or self._user}@{self.management[name]}"
        return {"ssh": target, "address": self.addresses[name], "workdir": "/run/work"} | more

    def write(self, **inventory):
        (self.folder / "inventory.yaml").write_text(yaml.safe_dump(inventory, sort_keys=False))

    def command(self, *arguments):
        return [*self._enter, *labs.command(*arguments)]

    def nicbench(self, *arguments):
        return self.run(self.command(*arguments))

    def shell(self, script):
        return self.run([*self._enter, "sh", "-c", script])

    def run(self, command):
        """With no terminal. Its stdout holds both streams."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            start_new_session=True,
        )
        assert "Traceback" not in done.stdout, done.stdout
        return done

    def doctor(self, experiments="speed", *more):
        return Report(self.nicbench("doctor", "--experiments", experiments, *more))

    @contextmanager
    def at_terminal(self, *arguments):
        """Gives the process, and the other end of its terminal."""
        ours, theirs = os.openpty()
        with subprocess.Popen(
            ["setsid", "--ctty", *self.command(*arguments)],
            cwd=self.folder,
            env=self.environment,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
        ) as process:
            os.close(theirs)
            try:
                yield process, ours
            finally:
                process.kill()
                os.close(ours)


class Report:
    """What `doctor` printed: `states[host][experiment]`, and `about[host]`."""

    def __init__(self, done):
        self.status, self.text = done.returncode, done.stdout
        table, *parts = done.stdout.split("\n\n")
        (first, *experiments), *rows = (line.split() for line in table.splitlines())
        assert first == "host", done.stdout
        self.states = {row[0]: dict(zip(experiments, row[1:], strict=True)) for row in rows}
        self.about = {part.partition(":")[0]: part for part in parts}

    def column(self, experiment="speed"):
        return {host: states[experiment] for host, states in self.states.items()}


class Site:
    """A site's rules on logins: an sshd of the test's own on the lab's server, and a user's files.

    The user's key is accepted and the host's is known, unless the test says otherwise.
    """

    def __init__(self, lab, folder):
        self.lab, self.folder = lab, folder
        self.host_key, self.key = self.new_key("host"), self.new_key("id")
        self.known(f"target {self.public(self.host_key)}")
        self.accept(self.key)
        self.rules()

    def new_key(self, name, *options):
        path = self.folder / name
        self.keygen("-t", "ed25519", "-N", "", *options, "-f", path)
        return path

    def keygen(self, *arguments):
        subprocess.run(["ssh-keygen", "-q", *arguments], check=True, stdout=subprocess.DEVNULL)

    def public(self, key):
        return Path(f"{key}.pub").read_text()

    def known(self, text):
        (self.folder / "known_hosts").write_text(text)

    def accept(self, *keys):
        (self.folder / "authorized_keys").write_text("".join(map(self.public, keys)))

    def rules(self, ssh="", sshd=""):
        """Lines that come before, and so override, the usual ones."""
        (self.folder / "sshd_config").write_text(
            f"{sshd}\nHostKey {self.host_key}\nAuthorizedKeysFile {self.folder}/authorized_keys\n"
            "StrictModes no\nUsePAM no\nKbdInteractiveAuthentication no\n"
        )
        server = self.lab.inventory.hosts["server"].entry.ssh
        program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
        self.config = self.folder / "ssh_config"
        self.config.write_text(
            f"{ssh}\nHost *\nUser {files.user()}\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nGlobalKnownHostsFile /dev/null\n"
            f"ProxyCommand ssh -F {self.lab.inventory.file.ssh_config} {server} "
            f"{program} -i -E {self.folder}/sshd.log -f {self.folder}/sshd_config\n"
            + ("" if "IdentityFile" in ssh else f"IdentityFile {self.key}\n")
        )

    def ssh(self, *arguments):
        return subprocess.run(
            ["ssh", "-F", self.config, "-o", "BatchMode=yes", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def inventory(self, **more):
        hosts = {"server": {"ssh": "target", "workdir": "/run/work"}, "ssh_config": "ssh_config"}
        (self.folder / "inventory.yaml").write_text(yaml.safe_dump(hosts | more))
        return inventory.load(str(self.folder))

    def testbed(self, **more):
        return Testbed(self.inventory(**more), Holder.for_run(self.folder), connect_timeout_s=90)
