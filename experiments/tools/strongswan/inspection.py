"""Which kind of ESP a host has, and what on it a tunnel would disturb. It changes nothing."""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from experiments.definition import Finding, Inspection
from experiments.tools.strongswan import policies
from experiments.tools.strongswan.charon import CHARON, PLUGINS, USERSPACE_PLUGIN
from experiments.tools.tunnels import inner
from hosts import network
from hosts.facts import Facts, sections
from hosts.host import Host

_PACKAGES = f"sudo apt install {' '.join(CHARON.apt)}, or sudo dnf install {' '.join(CHARON.dnf)}"
#: A charon that can read this file finds a syntax error in it. One under AppArmor cannot read it.
_ELSEWHERE = {"STRONGSWAN_CONF": "/proc/version"}


def inspect(host: Host, facts: Facts) -> Inspection:
    folder = PurePosixPath(facts["programs"]["charon"]).parent
    places = [folder, *(folder.parent.parent / lib / folder.name for lib in ("lib", "lib64"))]
    said = sections(
        host.root,
        {
            "esp": _has_esp(ipv6=":" in host.address),
            "plugins": f"ls {shlex.join(f'{place}/plugins' for place in places)} | grep libstrongswan-",
            "daemons": "sed -n 's/^\\([0-9]*\\) (\\(charon\\|charon-systemd\\|pluto\\)) [^Z].*/\\2 \\1/p' "
            "/proc/[0-9]*/stat",
            "policies": f"{policies.COMMAND} && echo listed",
            "foreign file": f"{host.command(CHARON, '--version', environment=_ELSEWHERE)} 2>&1",
        },
    )
    # A monolithic build has no files of plugins.
    files = said["plugins"].split()
    missing = [
        name
        for name in (*PLUGINS, USERSPACE_PLUGIN)
        if files and f"libstrongswan-{name}.so" not in files
    ]
    if USERSPACE_PLUGIN in missing:
        lacking = f"strongSwan has no {USERSPACE_PLUGIN} plugin. Fix: {_PACKAGES}"
    else:
        lacking = "".join(map(str, inner.no_tun(host)))
    ours = (*inner.addresses(host.address), inner.behind(host.address))
    findings = [
        *_others(host, said["daemons"], said["policies"], (host.address, *ours)),
        *inner.in_use(host, ours),
    ]
    if needed := [name for name in missing if name != USERSPACE_PLUGIN]:
        findings.append(
            Finding("unsupported", f"strongSwan lacks the plugins {', '.join(needed)}", _PACKAGES)
        )
    if not said["esp"]:
        findings.append(_no_kernel_esp(lacking))
    confined = "abort" in said["foreign file"] and "syntax error" not in said["foreign file"]
    return Inspection(
        {"kernel_esp": bool(said["esp"]), "userspace_esp_lacks": lacking, "apparmor": confined},
        tuple(findings),
    )


def _has_esp(*, ipv6: bool) -> str:
    """Built in, or a module that may load: the same answer before a tunnel has loaded it as after."""
    module, option = ("esp6", "INET6_ESP") if ipv6 else ("esp4", "INET_ESP")
    return f"""[ -d /sys/module/{module} ] && echo loaded
{{ zcat /proc/config.gz; cat /boot/config-$(uname -r); }} | grep CONFIG_{option}=y
grep /{module}.ko /lib/modules/$(uname -r)/modules.builtin
cat /etc/modprobe.d/*.conf /lib/modprobe.d/*.conf | grep -qE '^(install|blacklist) +{module}( |$)' ||
    grep /{module}.ko /lib/modules/$(uname -r)/modules.dep"""


def _no_kernel_esp(userspace_lacks: str) -> Finding:
    if userspace_lacks:
        return Finding(
            "warning",
            f"only plaintext can run: the kernel has no ESP, and {userspace_lacks}",
            partial=True,
        )
    return Finding(
        "warning",
        "the kernel has no ESP, so this end of a tunnel uses strongSwan's slower user-space ESP",
        "boot a kernel with the modules esp4 and esp6, as the distributions' kernels have",
    )


def _others(host: Host, daemons: str, listing: str, ours: tuple[str, ...]) -> Iterator[Finding]:
    if daemons:
        stop = (
            "if nobody needs its tunnels: sudo systemctl stop strongswan-starter strongswan ipsec"
        )
        name, pid = daemons.split()[:2]
        yield Finding("failed", f"an IKE daemon is running there ({name}, process {pid})", stop)
    elif taken := network.taken_ports(host, "udp") & {500, 4500}:
        problem = f"something, perhaps an IKE daemon in a container, has udp port {min(taken)}"
        yield Finding("failed", problem, "find it with `sudo ss -ulpn`, and stop it")
    if not listing.endswith("listed"):
        problem = f"`{policies.COMMAND}` does not work, so nothing could prove what was encrypted"
        yield Finding("unsupported", problem, "install iproute2, on a kernel with CONFIG_XFRM_USER")
    for policy in [each for each in policies.parse(listing) if any(map(each.touches, ours))][:1]:
        yield Finding(
            "failed",
            f"an IPsec policy {policy} covers an address of the test",
            f"see `sudo {policies.COMMAND}`; take that tunnel down, or use another data address",
        )
