"""Reads what each process of ApacheBench reported, and checks its counts, times and TLS."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from experiments.reading import failed
from experiments.tools.openssl.algorithms import GROUP_NAMES, names_group, suite_has_cipher
from parsers import ParseError, ab, littles_law
from parsers.values import log_caveats
from store.caveat import Caveat
from store.records import Record, Step

#: The size that OpenSSL gives an Ed25519 key, which its versions differ on.
_ED25519_BITS = ("253", "256")
#: ab rounds the mean in its report to a millisecond.
_ROUNDING_S = 0.0005


@dataclass(frozen=True)
class AbReport:
    """What one process of ab reported."""

    #: By the parser's names for the metrics.
    values: Mapping[str, float]
    cpu_s: float
    output: str
    warnings: tuple[Caveat, ...] = ()

    @property
    def request_rate(self) -> float:
        return self.values["requests"] / self.values["duration"]

    @property
    def percentiles_s(self) -> Sequence[float]:
        """The percentiles of the latency from 0 to 100, if the load asked for them."""
        return ab.percentiles(self.output)


def read(record: Record) -> list[AbReport]:
    """Return the report of each process."""
    return [_report(step) for name, step in record.steps.items() if name.startswith("ab-")]


def _report(step: Step) -> AbReport:
    values = ab.parse(f"{step.stderr}\n{step.stdout}")
    # The last line of the shell's `times`: its children's user and system time.
    times = re.search(r"(\d+)m ?([\d.]+)s (\d+)m ?([\d.]+)s\s*\Z", step.stdout)
    if not times:
        raise ParseError("ab's CPU time is missing")
    user_m, user_s, system_m, system_s = map(float, times.groups())
    return AbReport(
        values={value.metric: value.value for value in values},
        cpu_s=60 * (user_m + system_m) + user_s + system_s,
        output=step.stdout,
        warnings=log_caveats(values, {"request_rate": "handshake_rate"}),
    )


def reply_problems(report: AbReport, duration_s: float) -> tuple[str, ...]:
    """Check that each request got its page of one byte, and that ab ran for the time asked."""
    values = report.values
    if values["error_replies"]:
        return (f"{values['error_replies']:g} replies were errors",)
    requests, body_bytes = values["requests"], values["body_bytes"]
    # Replies that had begun when the time ran out are among the bytes.
    one_byte_each = requests <= body_bytes <= requests + values["connections"]
    return failed(
        (not values["failed"], f"{values['failed']:g} short connections failed"),
        (one_byte_each, f"{requests:g} replies had {body_bytes:g} bytes, not 1 each"),
        (values["duration"] >= 0.99 * duration_s, f"ab ended after {values['duration']:g} s"),
    )


def timing_problems(report: AbReport, percentiles_s: Sequence[float] = ()) -> tuple[str, ...]:
    """Check Little's law. The percentiles, if given, bound the mean more closely than the report."""
    if percentiles_s:
        bounds_s = (sum(percentiles_s[:-1]) / 100, sum(percentiles_s[1:]) / 100)
    else:
        rounded_s = report.values.get("latency_mean", 0)
        bounds_s = (rounded_s - _ROUNDING_S, rounded_s + _ROUNDING_S)
    connections = report.values["connections"]
    low, high = (
        littles_law.timed_share(report.request_rate, mean_s, connections) for mean_s in bounds_s
    )
    return littles_law.problems(low, at_most=high)


def negotiation_problems(
    report: AbReport, *, tls: str, key: str, exchange: str, cipher: str
) -> tuple[str, ...]:
    """Check what ab negotiated. It reports its first connection; the others were offered the same."""
    found = re.search(r"^SSL/TLS Protocol: +(\S+?),(\S+?),(\d+),", report.output, re.MULTILINE)
    if not found:
        return ("ab did not say what it negotiated",)
    protocol, suite, bits = found.groups()
    key_share = re.search(r"^Server Temp Key: +(.*)", report.output, re.MULTILINE)
    # ab names classical groups only, and some builds of it none.
    groups = [name for name in GROUP_NAMES if key_share and names_group(key_share[1], name)]
    right_size = bits in _ED25519_BITS if key == "ed25519" else key.endswith(bits)
    return failed(
        (protocol == f"TLSv{tls}", f"ab negotiated {protocol}, not TLS {tls}"),
        (suite_has_cipher(suite, cipher), f"ab negotiated {suite}, not {cipher.upper()}"),
        (right_size, f"the server's key has {bits} bits, so it is not {key}"),
        (groups in ([], [exchange]), f"ab's key exchange was {''.join(groups)}, not {exchange}"),
    )
