"""What the client saw of the short connections, in the steps that `ab.Load` records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from experiments.reading import failed, metrics
from parsers import ParseError, ab
from store.records import Record, Step

#: How ab and s_client name the server's key share.
_SHARES = {"X25519": "X25519", "prime256v1": "prime256v1|P-256", "secp384r1": "secp384r1|P-384"}


@dataclass(frozen=True)
class Opened:
    """One process of ab."""

    said: Mapping[str, float]
    cpu_s: float
    output: str


def processes(record: Record) -> list[Opened]:
    return [_process(step) for name, step in record.steps.items() if name.startswith("ab-")]


def _process(step: Step) -> Opened:
    said = metrics(ab.parse, f"{step.stderr}\n{step.stdout}")
    # The last line of the shell's `times`: its children's user and system time.
    times = re.search(r"(\d+)m ?([\d.]+)s (\d+)m ?([\d.]+)s\s*\Z", step.stdout)
    if not times:
        raise ParseError("ab's CPU time is missing")
    user_m, user_s, system_m, system_s = map(float, times.groups())
    return Opened(said, 60 * (user_m + system_m) + user_s + system_s, step.stdout)


def problems(each: Opened, duration_s: float) -> tuple[str, ...]:
    said = each.said
    if said["error_replies"]:
        return (f"{said['error_replies']:g} replies were errors",)
    # Replies that had begun when the time ran out are among the bytes.
    whole = said["requests"] <= said["body_bytes"] <= said["requests"] + said["connections"]
    return failed(
        (not said["failed"], f"{said['failed']:g} short connections failed"),
        (whole, f"{said['requests']:g} replies had {said['body_bytes']:g} bytes, not 1 each"),
        (said["duration"] >= 0.99 * duration_s, f"ab ended after {said['duration']:g} s"),
    )


def agreement_problems(each: Opened, *, tls: str, key: str, exchange: str) -> tuple[str, ...]:
    """ab reports its first connection. The others were offered the same."""
    found = re.search(r"^SSL/TLS Protocol: +(\S+?),(\S+?),(\d+),", each.output, re.MULTILINE)
    if not found:
        return ("ab did not say what it negotiated",)
    protocol, cipher, bits = found.groups()
    share = re.search(r"^Server Temp Key: +(.*)", each.output, re.MULTILINE)
    # ab names classical groups only, and some builds of it none.
    seen = [name for name in _SHARES if share and _is_group(name, share[1])]
    return failed(
        (protocol == f"TLSv{tls}", f"ab negotiated {protocol}, not TLS {tls}"),
        (re.search("AES_?256.GCM", cipher), f"ab negotiated {cipher}, not AES-256-GCM"),
        (key.endswith(bits), f"the server's key has {bits} bits, so it is not {key}"),
        (seen in ([], [exchange]), f"ab's key exchange was {''.join(seen)}, not {exchange}"),
    )


def probe_problems(probe: Step, *, tls: str, key: str, exchange: str) -> tuple[str, ...]:
    """What `openssl s_client -brief` said of a server whose log we do not have."""
    said = dict(re.findall(r"^([A-Z][\w. ]+): (.*)$", probe.stderr, re.MULTILINE))
    protocol, cipher = said.get("Protocol version"), said.get("Ciphersuite", "")
    names = ("Negotiated TLS1.3 group", "Server Temp Key", "Peer Temp Key")
    # With no key share and no signature, the secret was encrypted with the RSA key.
    share = next((said[name] for name in names if name in said), "rsa")
    signature = said.get("Signature type", "rsa")
    return failed(
        (protocol == f"TLSv{tls}", f"the server spoke {protocol}, not TLS {tls}"),
        (re.search("AES_?256.GCM", cipher), f"the server chose {cipher}, not AES-256-GCM"),
        (key.startswith(signature[:3].lower()), f"the server signs with {signature}, not {key}"),
        (_is_group(exchange, share), f"the server's key exchange was {share}, not {exchange}"),
    )


def _is_group(name: str, said: str) -> bool:
    return bool(re.search(rf"\b({_SHARES.get(name, name)})\b", said))
