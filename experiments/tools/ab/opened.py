"""What the client saw of the short connections, in the steps that `ab.Load` records."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from experiments.reading import Doubt, failed
from experiments.tools import little, logs
from experiments.tools.nginx.served import has_cipher
from parsers import ParseError, ab
from store.records import Record, Step

#: How ab and s_client name the server's key share.
_SHARES = {
    **{"X25519": "X25519", "X448": "X448", "prime256v1": "prime256v1|P-256"},
    **{"secp384r1": "secp384r1|P-384", "secp521r1": "secp521r1|P-521"},
}
#: The size that OpenSSL gives an Ed25519 key, which its versions differ on.
_ED25519_BITS = ("253", "256")
#: ab rounds the mean in its report to a millisecond.
_ROUNDING_S = 0.0005


@dataclass(frozen=True)
class Opened:
    """One process of ab."""

    said: Mapping[str, float]
    cpu_s: float
    output: str
    warnings: tuple[Doubt, ...] = ()


def processes(record: Record) -> list[Opened]:
    return [_process(step) for name, step in record.steps.items() if name.startswith("ab-")]


def _process(step: Step) -> Opened:
    values = ab.parse(f"{step.stderr}\n{step.stdout}")
    said = {value.metric: value.value for value in values}
    # The last line of the shell's `times`: its children's user and system time.
    times = re.search(r"(\d+)m ?([\d.]+)s (\d+)m ?([\d.]+)s\s*\Z", step.stdout)
    if not times:
        raise ParseError("ab's CPU time is missing")
    user_m, user_s, system_m, system_s = map(float, times.groups())
    warnings = logs.doubts(values, {"request_rate": "handshake_rate"})
    return Opened(said, 60 * (user_m + system_m) + user_s + system_s, step.stdout, warnings)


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


def timing_problems(each: Opened, percentiles: Sequence[float] = ()) -> tuple[str, ...]:
    """Little's law, from both sides. The `percentiles` from 0 to 100 bound the mean more closely."""
    said = each.said
    bounds_s = [said.get("latency_mean", 0) + sign * _ROUNDING_S for sign in (-1, 1)]
    if percentiles:
        bounds_s = [sum(percentiles[:-1]) / 100, sum(percentiles[1:]) / 100]
    rate = said["requests"] / said["duration"]
    low, high = (little.share(rate, mean_s, said["connections"]) for mean_s in bounds_s)
    return little.problems(low, at_most=high)


def agreement_problems(
    each: Opened, *, tls: str, key: str, exchange: str, cipher: str = "aes-256-gcm"
) -> tuple[str, ...]:
    """ab reports its first connection. The others were offered the same."""
    found = re.search(r"^SSL/TLS Protocol: +(\S+?),(\S+?),(\d+),", each.output, re.MULTILINE)
    if not found:
        return ("ab did not say what it negotiated",)
    protocol, suite, bits = found.groups()
    share = re.search(r"^Server Temp Key: +(.*)", each.output, re.MULTILINE)
    # ab names classical groups only, and some builds of it none.
    seen = [name for name in _SHARES if share and _is_group(name, share[1])]
    return failed(
        (protocol == f"TLSv{tls}", f"ab negotiated {protocol}, not TLS {tls}"),
        (has_cipher(suite, cipher), f"ab negotiated {suite}, not {cipher.upper()}"),
        (
            bits in _ED25519_BITS if key == "ed25519" else key.endswith(bits),
            f"the server's key has {bits} bits, so it is not {key}",
        ),
        (seen in ([], [exchange]), f"ab's key exchange was {''.join(seen)}, not {exchange}"),
    )


def probe_problems(
    probe: Step, *, tls: str, key: str, exchange: str, cipher: str = "aes-256-gcm"
) -> tuple[str, ...]:
    """What `openssl s_client -brief` said of a server whose log we do not have."""
    said = dict(re.findall(r"^([A-Z][\w. ]+): (.*)$", probe.stderr, re.MULTILINE))
    protocol, suite = said.get("Protocol version"), said.get("Ciphersuite", "")
    names = ("Negotiated TLS1.3 group", "Server Temp Key", "Peer Temp Key")
    # With no key share and no signature, the secret was encrypted with the RSA key.
    share = next((said[name] for name in names if name in said), "rsa")
    signature = said.get("Signature type", "rsa")
    return failed(
        (protocol == f"TLSv{tls}", f"the server spoke {protocol}, not TLS {tls}"),
        (has_cipher(suite, cipher), f"the server chose {suite}, not {cipher.upper()}"),
        (key.startswith(signature[:3].lower()), f"the server signs with {signature}, not {key}"),
        (_is_group(exchange, share), f"the server's key exchange was {share}, not {exchange}"),
    )


def _is_group(name: str, said: str) -> bool:
    return bool(re.search(rf"\b({_SHARES.get(name, name)})\b", said))
