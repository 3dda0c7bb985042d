"""What IPsec offload needs of a device, and the kernel module that it would leave behind."""

import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from experiments.definition import Finding
from hosts.config.profile import IpsecOffload
from hosts.facts import ask_batch
from hosts.host import Host

#: strongSwan offloads only to an interface that has this feature on.
_FEATURE = "esp-hw-offload"
_ASK_SWITCH = "ovs-vsctl --timeout=5 --if-exists get Open_vSwitch . other_config:hw-offload"


def module_path(host: Host) -> str:
    """Return the folder that exists while the kernel's module for offloaded ESP is loaded.

    The kernel loads it for the first offloaded SA. It also lets software ESP handle packets in
    batches (GRO and GSO), which is much faster.
    """
    return f"/sys/module/esp{6 if ':' in host.address else 4}_offload"


def unloading_module(host: Host, reqid: int) -> AbstractContextManager[None]:
    """Unload the module after the block, unless it was loaded before. `reqid` marks our SAs."""
    path = module_path(host)
    if host.ask(f"[ -d {path} ] && echo loaded"):
        return nullcontext()
    # An SA holds the module until a moment after its deletion.
    return host.undoing(f"""ip xfrm state deleteall reqid {reqid}
for _ in 1 2 3 4 5 6 7 8 9 10; do
    [ -d {path} ] && ! rmmod {path.rpartition("/")[2]} || break
    sleep 1
done
""")


def counter_command(offload: IpsecOffload, interface: str) -> str:
    """Return the command that prints the card's counter."""
    return f"export INTERFACE={shlex.quote(interface)}\n{offload.counter}"


def obstacles(host: Host, interface: str) -> Iterator[Finding]:
    """Yield a warning for each thing that stands in the way of the modes in the host's profile."""
    declared = host.spec.profile.ipsec_offload
    if not declared:
        return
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

    if output["feature"].startswith("off"):
        fix = f"sudo ethtool -K {name} {_FEATURE} on"
        if "fixed" in output["feature"]:
            fix = "give `address` to an interface that has it, or set `offload: none` in your sweep"
        problem = f"IPsec cannot be offloaded, since {interface} has {_FEATURE} off"
        yield Finding("warning", problem, fix, partial=True)
    elif silent := [mode for mode in counters if not output[mode].isdecimal()]:
        problem = f"the counter of IPsec {silent[0]} gives no number, so its use cannot be proven"
        fix = "install what the profile's `counter` runs, such as ethtool, or correct that command"
        yield Finding("warning", problem, fix, partial=True)
    # This driver refuses IPsec's rules on a port that has offloaded rules of a switch (en_tc.c).
    if output["driver"].startswith("mlx5") and "true" in output["switch"]:
        yield Finding(
            "warning",
            "Open vSwitch offloads its rules to the card, which may then refuse to offload IPsec",
            "if it does, measure the card's offload in a run of its own, after sudo ovs-vsctl set "
            "Open_vSwitch . other_config:hw-offload=false and a restart of Open vSwitch. Measure "
            "the server with hw-offload=true, or the card's cores will limit it",
        )
