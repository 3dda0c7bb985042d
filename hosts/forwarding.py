"""Tells from a host's firewall rules whether it would forward the first packet of a flow.

No probe can show that, since a host forwards nothing until a trial has turned forwarding on.
Rules on interfaces, addresses and connection state are followed. Any other is taken not to match.
"""

import ipaddress
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from hosts.facts import ask_batch, cached_per_connection
from hosts.host import Host

#: One table's chains by name. Each is a list of rules, in the words of nftables.
Chains = Mapping[str, Sequence[str]]

#: What iptables writes, and the same in the words of nftables.
_TRANSLATIONS = {
    r'-m comment --comment (".*?"|\S+)|-m policy --dir in --pol ipsec( --proto esp)?': "",
    r"(! )?-([io]) (\S+)": r"\2ifname \1\3",
    r"(! )?-([sd]) (\S+)": r"ip \2addr \1\3",
    r"(-m conntrack --ctstate|-m state --state) ": "ct state ",
    r"-j ACCEPT$": "accept",
    r"-j (DROP|REJECT)( .*)?$": "drop",
    r"-j RETURN$": "return",
    r"-j ": "jump ",
    r"-g ": "goto ",
}
_MATCH = re.compile(
    r"(?P<field>[io]if(?:name)?|ip6? [sd]addr|ct state) (?P<negated>!=? )?(?P<values>\{.*?\}|\S+)"
)
_NO_CONDITION = re.compile(r'counter( packets \d+ bytes \d+)?|comment ".*"|meta ipsec exists')
_VERDICT = re.compile(r"(?P<verdict>accept|drop|reject|return|jump|goto)(?: (?P<target>.+))?")


@dataclass(frozen=True)
class Flow:
    """Traffic that a host is to pass on."""

    source: str
    destination: str
    inbound_interface: str
    outbound_interface: str


@cached_per_connection
def blocking_chain(host: Host, flow: Flow) -> str | None:
    """Return the name of a chain of iptables or nftables that drops the flow. This needs root."""
    six = "6" if ":" in flow.source else ""
    listed = ask_batch(host.root, {"iptables": f"ip{six}tables-save", "nft": "nft list ruleset"})
    if _drops(_iptables_chains(listed["iptables"]), "FORWARD", flow):
        return f"FORWARD of ip{six}tables"
    tables = re.findall(rf"(?ms)^table (inet|ip{six}) (\S+) \{{(.*?)^\}}", listed["nft"])
    for family, table, body in tables:
        chains, hooked = _nftables_chains(body)
        for name in hooked:
            # nft lists the rules of iptables too, but not all of their matches.
            if not (name == "FORWARD" and listed["iptables"]) and _drops(chains, name, flow):
                return f"{family} {table} {name} of nftables"
    return None


def _iptables_chains(saved: str) -> Chains:
    """Return the chains of the table `filter`. A chain's policy is its last rule."""
    table = saved.partition("*filter\n")[2].partition("\nCOMMIT")[0]
    chains = defaultdict(list)
    for name, rule in re.findall(r"(?m)^-A (\S+) (.*)", table):
        translated = rule
        for pattern, words in _TRANSLATIONS.items():
            translated = re.sub(rf"(?<!\S)(?:{pattern})", words, translated)
        chains[name].append(translated)
    for name in re.findall(r"(?m)^:(\S+) DROP", table):
        chains[name].append("drop")
    return chains


def _nftables_chains(table: str) -> tuple[Chains, list[str]]:
    """Return a table's chains, and the names of those that see forwarded packets."""
    bodies = dict(re.findall(r"(?ms)^\tchain (\S+) \{(.*?)^\t\}", table))
    chains = {
        name: [*body.splitlines(), *re.findall(r"policy (drop);", body)]
        for name, body in bodies.items()
    }
    return chains, [name for name, body in bodies.items() if " hook forward " in body]


def _drops(chains: Chains, name: str, flow: Flow) -> bool:
    return _verdict(chains, name, flow) in ("drop", "reject")


def _verdict(chains: Chains, name: str, flow: Flow) -> str | None:
    """Return what a chain does with the flow, or None if it leaves that to the chain before it."""
    for rule in chains.get(name, ()):
        action = _VERDICT.fullmatch(_MATCH.sub("", _NO_CONDITION.sub("", rule)).strip())
        if not action or not all(_holds(match, flow) for match in _MATCH.finditer(rule)):
            continue
        verdict: str | None = action["verdict"]
        if verdict in ("jump", "goto"):
            verdict = _verdict(chains, action["target"], flow)
        if verdict or action["verdict"] == "goto":
            return None if verdict == "return" else verdict
    return None


def _holds(match: re.Match[str], flow: Flow) -> bool:
    field, values = match["field"], re.findall(r'[^\s{},"]+', match["values"])
    if field == "ct state":
        found = "new" in map(str.lower, values)
    elif field.endswith("addr"):
        address = flow.source if "saddr" in field else flow.destination
        found = any(_is_in_network(address, value) for value in values)
    else:
        interface = flow.inbound_interface if field[0] == "i" else flow.outbound_interface
        found = any(fnmatchcase(interface, value.replace("+", "*")) for value in values)
    return found != bool(match["negated"])


def _is_in_network(address: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(address) in ipaddress.ip_network(network, strict=False)
    except ValueError:  # A range, or the name of a set.
        return False
