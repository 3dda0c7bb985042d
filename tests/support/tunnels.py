"""Ways to look at a host's network, and to crash a tunnel's daemon."""

import re
from dataclasses import replace

from tests.support.lab import on

#: Someone else's: it concerns no address of the test, so it may neither stop a trial nor be lost.
BYSTANDER = (
    "ip xfrm policy add src 192.0.2.1 dst 192.0.2.2 dir out "
    "tmpl src 192.0.2.1 dst 192.0.2.2 proto esp reqid 1 mode tunnel"
)
_NETWORK = """PATH=$PATH:/usr/sbin:/sbin
ip xfrm state | grep -E '^src|reqid'; ip xfrm policy; ip -4 rule; ip -6 rule
{ ip -o addr | awk '{ print $2, $4 }'; ip -4 route show table all; ip -6 route; } | grep -v fe80::
grep . /proc/sys/net/ipv4/conf/*/forwarding /proc/sys/net/ipv4/conf/*/send_redirects
ip -o link | cut -d' ' -f2; ls /run/charon* 2>/dev/null
cat /proc/[0-9]*/comm 2>/dev/null | grep -E '^(charon|openvpn|iperf3|ping)$'; true"""
_CRASH = """pid=$(grep -lx charon /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3)
[ -n "$pid" ] && mkdir /run/crashed 2>/dev/null && kill -KILL $pid"""


def network(lab):
    """On every host, all that a tunnel could leave behind."""
    return {host: on(lab, host, _NETWORK) for host in lab.nodes}


def crashing_once(folder):
    """For a lab's client, which sees only its own processes: charon dies with its SAs in place."""
    return wrapper(folder, "ping", _CRASH)


def spoilt(record, step, old, new):
    """The record, with a pattern replaced in the output of one step."""
    said, count = re.subn(old, new, record.steps[step].stdout)
    assert count
    return replace(record, steps=record.steps | {step: replace(record.steps[step], stdout=said)})


def wrapper(folder, name, script):
    """A program to name in an inventory, which spoils something and then runs the real one."""
    path = folder / f"spoilt-{name}"
    path.write_text(f'#!/bin/sh\n{script}\nPATH=$PATH:/usr/sbin exec {name} "$@"\n')
    path.chmod(0o755)
    return {"programs": {name: str(path)}}
