"""Ways to look at a host's network, and to crash a tunnel's daemon."""

from tests.support import faults
from tests.support.lab import on

#: Someone else's: it concerns no address of the test, so it may neither stop a trial nor be lost.
BYSTANDER = (
    "ip xfrm policy add src 192.0.2.1 dst 192.0.2.2 dir out "
    "tmpl src 192.0.2.1 dst 192.0.2.2 proto esp reqid 1 mode tunnel"
)
_NETWORK = """PATH=$PATH:/usr/sbin:/sbin
ip xfrm state | grep -E '^src|reqid'; ip xfrm policy; ip -4 rule; ip -6 rule
{ ip -o addr | awk '{ print $2, $4 }'; ip -4 route show table all; ip -6 route; } | grep -v fe80::
ip -o link | cut -d' ' -f2; ls /run/charon* 2>/dev/null
cat /proc/[0-9]*/comm 2>/dev/null | grep -E '^(charon|openvpn|iperf3|ping)$'; true"""
#: The daemon is found once pings pass, so that the SAs are in place when it dies.
_CRASH = """until cat /proc/net/snmp /proc/net/snmp6 |
    grep -qE '^(Icmp:|Icmp6InEchoReplies)\\s+[1-9][0-9]'; do sleep 0.02; done
kill -KILL $(grep -lx {daemon} /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3)"""


def network(lab):
    """On every host, all that a tunnel could leave behind."""
    return {host: on(lab, host, _NETWORK) for host in lab.nodes}


def crash(lab, host, daemon):
    """Kill the daemon of a new lab's host at its tenth ping. Only its own processes show there."""
    faults.wait_for(lambda: faults.pids(lab, host, daemon), 600)
    on(lab, host, _CRASH.format(daemon=daemon))


def wrapper(folder, name, script):
    """A program to name in an inventory, which spoils something and then runs the real one."""
    path = folder / f"spoilt-{name}"
    path.write_text(f'#!/bin/sh\n{script}\nPATH=$PATH:/usr/sbin exec {name} "$@"\n')
    path.chmod(0o755)
    return {"programs": {name: str(path)}}
