"""What IPsec offload needs of a device, and the kernel module that it would leave behind."""

import shlex
from contextlib import AbstractContextManager, nullcontext

from experiments.definition import Finding, Inspection
from experiments.tools.strongswan.ends import DELETE_OUR_SAS
from hosts.config.profile import IpsecOffload
from hosts.facts import ask_batch
from hosts.host import Host

#: strongSwan offloads only to an interface that has this feature on.
_FEATURE = "esp-hw-offload"
_ASK_SWITCH = (
    '[ -n "$(ovs-vsctl --timeout=5 list-br)" ] && '
    "ovs-vsctl --timeout=5 --if-exists get Open_vSwitch . other_config:hw-offload"
)
_SWITCH_FIX = (
    "let the run measure the server first, which needs hw-offload=true. Then sudo ovs-vsctl set "
    "Open_vSwitch . other_config:hw-offload=false, restart Open vSwitch, and give the same command"
)


def module_path(host: Host) -> str:
    """Return the folder that exists while the kernel's module for offloaded ESP is loaded.

    The kernel loads it for the first offloaded SA. It also lets software ESP handle packets in
    batches (GRO and GSO), which is much faster.
    """
    return f"/sys/module/esp{6 if ':' in host.address else 4}_offload"


def unloading_module(host: Host) -> AbstractContextManager[None]:
    """Unload the module after the block, unless it was loaded before."""
    path = module_path(host)
    if host.ask(f"[ -d {path} ] && echo loaded"):
        return nullcontext()
    # An SA holds the module until a moment after its deletion.
    return host.undoing(f"""{DELETE_OUR_SAS}
for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -d {path} ] && ! rmmod {path.rpartition("/")[2]} || break
    sleep 1
done
""")


def counter_command(offload: IpsecOffload, interface: str) -> str:
    """Return the command that prints the card's counter."""
    return f"export INTERFACE={shlex.quote(interface)}\n{offload.counter}"


def inspect(host: Host, interface: str) -> Inspection:
    """Find what stands in the way of the modes in the host's profile.

    The fact `offload_obstacles` says, by mode, why it cannot be measured. As a fact, it has the
    trials run again once the obstacle is gone.
    """
    declared = host.spec.profile.ipsec_offload
    if not declared:
        return Inspection()
    name = shlex.quote(interface)
    counters = {
        f"{mode} offload": counter_command(offload, interface)
        for mode, offload in declared.items()
        if offload.counter
    }
    scripts = {
        "feature": f"ethtool -k {name} | sed -n 's/^{_FEATURE}: //p'",
        "driver": f"ethtool -i {name} | sed -n 's/^driver: //p'",
        "switch": _ASK_SWITCH,
    }
    output = ask_batch(host.root, scripts | counters)

    findings: list[Finding] = []
    obstacles: dict[str, str] = {}
    if output["feature"].startswith("off"):
        fix = f"sudo ethtool -K {name} {_FEATURE} on"
        if "fixed" in output["feature"]:
            fix = "give `address` to an interface that has it, or set `offload: none` in your sweep"
        problem = f"IPsec cannot be offloaded, since {interface} has {_FEATURE} off"
        findings.append(Finding("warning", problem, fix, partial=True))
        obstacles = dict.fromkeys(declared, str(findings[-1]))
    elif silent := [mode for mode in counters if not output[mode].isdecimal()]:
        problem = f"the counter of IPsec {silent[0]} gives no number, so its use cannot be proven"
        fix = "install what the profile's `counter` runs, such as ethtool, or correct that command"
        findings.append(Finding("warning", problem, fix, partial=True))
    # NVIDIA's "IPsec Functionality" rules crypto offload out beside the switch's, and the driver
    # does not refuse it. It does refuse packet offload on a port that has such a rule (ipsec_fs.c),
    # and else keeps the switch's rules out of the card for as long as the tunnel is up.
    if output["driver"].startswith("mlx5") and "true" in output["switch"]:
        problem = "IPsec cannot be offloaded while Open vSwitch offloads its rules to the card"
        findings.append(Finding("warning", problem, _SWITCH_FIX, partial=True))
        obstacles = dict.fromkeys(declared, str(findings[-1]))
    return Inspection({"offload_obstacles": obstacles}, tuple(findings))
