"""`nicbench provision`, with the real apt on a host whose system folders are overlays in memory."""

import os
import subprocess

import pytest

from hosts.programs import Program
from nicbench.readiness import packages, provision
from tests.support import hosts, lab

#: What debhelper puts into a daemon's package.
POSTINST = """#!/bin/sh
set -e
deb-systemd-helper enable toyd.service >/dev/null
update-rc.d toyd defaults
invoke-rc.d toyd start
"""
INIT_SCRIPT = """#!/bin/sh
### BEGIN INIT INFO
# Provides: toyd
# Default-Start: 2 3 4 5
# Default-Stop: 0 1 6
### END INIT INFO
touch /run/toyd-started
"""
OVERLAY = """
for top in etc usr var; do
    mkdir -p /run/upper/$top /run/spare/$top
    mount -t overlay -o lowerdir=/$top,upperdir=/run/upper/$top,workdir=/run/spare/$top none /$top
done
for file in passwd shadow; do mount --bind /run/$file /etc/$file; done
rm -rf /etc/apt/sources.list.d /etc/apt/apt.conf.d/* /usr/sbin/policy-rc.d
echo 'deb [trusted=yes] copy:{repository} ./' >/etc/apt/sources.list
echo 'APT::Sandbox::User "root";' >/etc/apt/apt.conf.d/root
# As on a machine that has booted, where invoke-rc.d does start things.
for name in init runlevel; do
    rm -f /usr/sbin/$name
    printf '#!/bin/sh\\necho N 2\\n' >/usr/sbin/$name && chmod +x /usr/sbin/$name
done
mkdir -p /etc/systemd/system/multi-user.target.wants
ln -s /dev/null /etc/systemd/system/multi-user.target.wants/was-enabled.service
"""
ENABLED = "ls -d /etc/systemd/system/*.wants/* /etc/rc?.d/S* || true"
FAKE_DNF = """
mkdir /run/bin && mount --bind /run/bin /usr/local/bin
printf '#!/bin/sh\\necho "$@" >>/run/dnf-calls\\n' >/run/bin/dnf
printf '#!/bin/sh\\n[ "$3" != nginx ]\\n' >/run/bin/rpm && chmod +x /run/bin/*
mount --bind /dev/null /usr/sbin/nginx && mount --bind /dev/null /usr/bin/wrk
"""


def repository(folder):
    files = {
        "DEBIAN/control": "Package: toyd\nVersion: 1\nArchitecture: all\nMaintainer: -\nDescription: -\n",
        "DEBIAN/postinst": POSTINST,
        "etc/init.d/toyd": INIT_SCRIPT,
        "usr/lib/systemd/system/toyd.service": "[Install]\nWantedBy=multi-user.target\n",
    }
    for name, text in files.items():
        (path := folder / "toyd" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    index = """dpkg-deb -b toyd toyd.deb && { dpkg-deb -f toyd.deb; echo Filename: ./toyd.deb
echo Size: $(wc -c <toyd.deb); echo SHA256: $(sha256sum <toyd.deb | cut -c-64); } >Packages"""
    subprocess.run(index, shell=True, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    hosts.require("sudo", "busybox", "apt-get")
    if os.getuid() or "overlay" not in open("/proc/filesystems").read():  # noqa: SIM115, PTH123
        pytest.skip("overlays on the system's folders need real root")
    overlay = OVERLAY.format(repository=repository(tmp_path_factory.mktemp("repository")))
    prepare = {
        "server": overlay + hosts.account("alice", 2001, sudo="NOPASSWD: ALL"),
        "client": FAKE_DNF,
        "rocky": FAKE_DNF,
        "card": hosts.busybox(),
    }
    with lab.machines(tmp_path_factory.mktemp("lab"), ["card", "rocky"], prepare) as made:
        yield made


@pytest.fixture
def desk(machines, tmp_path):
    return hosts.Desk(*machines, tmp_path)


@pytest.mark.lab
def test_apt_installs_only_when_told_and_no_service_starts_or_is_enabled(desk):
    def on_server(script):
        return lab.on(desk.lab, "server", script)

    asked = ["provision", "--experiments", "speed", "--package", "toyd"]
    enabled = on_server(ENABLED)
    desk.write(server=desk.entry("server", "alice"))
    rootless = desk.nicbench(*asked, "--yes")
    assert rootless.returncode == 1
    assert "`sudo: true`" in rootless.stdout and "sudo apt-get install toyd" in rootless.stdout

    desk.write(server=desk.entry("server", "alice", sudo=True))
    plan = desk.nicbench(*asked)
    assert plan.stdout.startswith("server: to install with apt: toyd\nNothing was installed.")
    assert on_server("ls /etc/init.d/toyd || true") == ""

    with desk.at_terminal(*asked) as (process, terminal):
        os.write(terminal, b"y\n")
        assert process.wait() == 0, os.read(terminal, 4096)
    assert on_server("dpkg-query -Wf '${Status}' toyd") == "install ok installed"
    assert on_server(ENABLED) == enabled
    assert on_server("ls /run/toyd-started /usr/sbin/policy-rc.d || true") == ""
    again = desk.nicbench(*asked, "--yes")
    assert (again.returncode, again.stdout) == (0, "")

    unknown = desk.nicbench("provision", "--package", "no-such-thing", "--yes")
    assert unknown.returncode == 1 and "Unable to locate package no-such-thing" in unknown.stdout

    # Without our care, this very package does both.
    on_server("rm /etc/rc?.d/*toyd; find /var/lib/systemd -name 'toyd*' -delete")
    on_server("dpkg-reconfigure toyd && ls /run/toyd-started")
    assert "toyd.service" in on_server(ENABLED)


@pytest.mark.parametrize(
    ("manager", "said", "way"),
    [
        ("apt", "E: Unable to locate package rare", "Build it with make."),
        ("apt", "E: Package 'rare' has no installation candidate", "Build it with make."),
        ("dnf", "No match for argument: epel-only", "sudo dnf install epel-release"),
    ],
)
def test_a_package_that_the_distribution_lacks_holds_up_no_other(manager, said, way):
    rare = Program("rare", apt=("rare",), otherwise="Build it with make.")
    programs = [rare] if manager == "apt" else [Program("rare", dnf=("epel-only",))]
    names, calls = ["common", *packages.providing(programs[0], manager)], []

    def as_root(script):
        calls.append(script.splitlines()[0].split()[3:])
        return "installed" if calls[-1] == ["common"] else said

    plan = provision.InstallPlan("card", manager, names, programs=programs)
    problem = provision._install(plan, lambda _: as_root)
    assert calls == [names, ["common"]]
    assert f"card: {manager} has no package for rare" in problem and way in problem
    assert problem.endswith("the other packages were installed.")


@pytest.mark.lab
def test_dnf_and_hosts_that_cannot_be_helped(desk):
    nics = {name: desk.entry(name) for name in ("card", "rocky")}
    nics["down"] = {"ssh": f"{desk.management['card']}:9", "address": "198.18.0.99"}
    desk.write(client=desk.entry("client"), nics=nics)

    done = desk.nicbench("provision", "--experiments", "https", "--yes")

    assert done.returncode == 1
    assert lab.on(desk.lab, "rocky", "cat /run/dnf-calls").endswith(" install nginx\n")
    for words in (
        "rocky: installed",
        "client: dnf has no package for wrk",
        "card: it has neither apt nor dnf to install nginx",
        "down: cannot reach",
    ):
        assert words in done.stdout


@pytest.mark.slow
def test_the_labs_packages_go_on_this_machine(tmp_path):
    hosts.require("apt-get")
    done = lab.nicbench(
        tmp_path, "provision", "lab", "--experiments=speed", "--package=no-such-thing"
    )
    assert done.returncode == 0
    assert done.stdout.startswith("this machine: to install with apt:")
    assert " no-such-thing" in done.stdout and "Nothing was installed" in done.stdout

    refused = lab.nicbench(tmp_path, "provision", "lab", "--package=sudo-")
    assert refused.returncode == 1 and "not the name of a package" in refused.stdout
