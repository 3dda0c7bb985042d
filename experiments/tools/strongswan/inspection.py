"""Finds out which kind of ESP a host has, and what on it a tunnel would disturb."""

import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from experiments.definition import Finding, Inspection
from experiments.tools.strongswan import offload
from experiments.tools.strongswan.charon import CHARON, PLUGINS, USERSPACE_PLUGIN
from experiments.tools.strongswan.paths import LIST_POLICIES, parse_policies
from experiments.tools.tunnels import routing
from hosts import network
from hosts.facts import Facts, ask_batch
from hosts.host import Host

_INSTALL = f"sudo apt install {' '.join(CHARON.apt)}, or sudo dnf install {' '.join(CHARON.dnf)}"
#: A charon that can read this file finds a syntax error in it. One under AppArmor cannot read it.
_FOREIGN_CONFIG = {"STRONGSWAN_CONF": "/proc/version"}


def inspect(host: Host, facts: Facts) -> Inspection:
    """Return the facts that decide how charon is run on a host, and what stands in its way."""
    folder = PurePosixPath(facts["programs"]["charon"]).parent
    places = [folder, *(folder.parent.parent / lib / folder.name for lib in ("lib", "lib64"))]
    outputs = ask_batch(
        host.root,
        {
            "esp": _esp_probe(ipv6=":" in host.address),
            "batching": f"ls -d {offload.module_path(host)}",
            "plugins": f"ls {shlex.join(f'{place}/plugins' for place in places)} | grep libstrongswan-",
            "daemons": "sed -n 's/^\\([0-9]*\\) (\\(charon\\|charon-systemd\\|pluto\\)) [^Z].*/\\2 \\1/p' "
            "/proc/[0-9]*/stat",
            "policies": f"{LIST_POLICIES} && echo listed",
            "foreign file": f"{host.command(CHARON, '--version', environment=_FOREIGN_CONFIG)} 2>&1",
        },
    )
    # A monolithic build has no files of plugins.
    files = outputs["plugins"].split()
    missing = [
        name
        for name in (*PLUGINS, USERSPACE_PLUGIN)
        if files and f"libstrongswan-{name}.so" not in files
    ]
    if USERSPACE_PLUGIN in missing:
        userspace_lacks = f"strongSwan has no {USERSPACE_PLUGIN} plugin. Fix: {_INSTALL}"
    else:
        userspace_lacks = "".join(map(str, routing.missing_tun(host)))
    inner = routing.inner_addresses(host.address)
    findings = [
        *_other_ipsec_users(host, outputs["daemons"], outputs["policies"], (host.address, *inner)),
        *routing.address_conflicts(host, (*inner, *routing.networks_of_tunnels(host.address))),
    ]
    if needed := [name for name in missing if name != USERSPACE_PLUGIN]:
        findings.append(
            Finding("unsupported", f"strongSwan lacks the plugins {', '.join(needed)}", _INSTALL)
        )
    if not outputs["esp"]:
        findings.append(_no_kernel_esp(userspace_lacks))
    offloading = Inspection()
    if host.spec.role != "client" and (interface := network.data_interface(host)):
        offloading = offload.inspect(host, interface.name)
    confined = "abort" in outputs["foreign file"] and "syntax error" not in outputs["foreign file"]
    return Inspection(
        {
            "kernel_esp": bool(outputs["esp"]),
            "esp_batching": bool(outputs["batching"]),
            "userspace_esp_lacks": userspace_lacks,
            "apparmor": confined,
            **offloading.facts,
        },
        (*findings, *offloading.findings),
    )


def _esp_probe(*, ipv6: bool) -> str:
    """Return a script that prints something if the kernel has ESP, built in or as a module.

    Its answer is the same before a tunnel has loaded the module as after.
    """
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


def _other_ipsec_users(
    host: Host, daemons: str, listing: str, addresses: tuple[str, ...]
) -> Iterator[Finding]:
    """Yield a finding for another IKE daemon, and for a policy that covers one of the addresses."""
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
        problem = f"`{LIST_POLICIES}` does not work, so nothing could prove what was encrypted"
        yield Finding("unsupported", problem, "install iproute2, on a kernel with CONFIG_XFRM_USER")
    covering = [each for each in parse_policies(listing) if any(map(each.touches, addresses))]
    if covering:
        yield Finding(
            "failed",
            f"an IPsec policy {covering[0]} covers an address of the test",
            f"see `sudo {LIST_POLICIES}`; take that tunnel down, or use another data address",
        )
