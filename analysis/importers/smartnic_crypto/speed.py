"""basic/results: the last line of each `openssl speed`, as the authors' script kept it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from analysis.importers.study import Log, matching_files
from parsers import ParseError
from store.records import Level, Record, Row

FOLDER = "basic/results"
_PUBLIC_KEY_S = 10
_NAME = r"(?!.*_backup$)(?P<device>[A-Za-z0-9][\w-]{0,62}?)(?P<kind>_asymmetric|_version)?"
_HEADING = re.compile(r"(\d{1,9}) bytes (\d{1,9}) seconds ([\w-]+) (encrypt|decrypt)ion")
_THROUGHPUT = re.compile(r"(\d{1,15}\.\d\d)kB/s")
_HASH = re.compile(r"sha|md\d|blake|sm3|rmd")
_PUBLIC_KEY = re.compile(
    r"(?P<engine>\w+) +(?P<family>rsa|dsa|ecdsa|ecdh)p? +(?P<bits>\d+) bits"
    r" +[\d.]+s +[\d.]+s +(?P<first>\d{1,15}\.\d) +(?P<second>\d{1,15}\.\d)"
)


def devices(source: Path) -> list[str]:
    """Return the devices that have results. A bare name, such as README, must read like a log."""
    return sorted(
        {
            name["device"]
            for path, name in matching_files(source / FOLDER, _NAME)
            if name["kind"] or _starts_like_a_log(source, path)
        }
    )


def _starts_like_a_log(source: Path, path: Path) -> bool:
    with suppress(ParseError):
        return bool(_HEADING.fullmatch(Log(source, path).numbered_lines()[0][1]))
    return False


def records(source: Path) -> Iterator[Record]:
    """Yield a record for each run of `openssl speed` in the repository."""
    for device in devices(source):
        for suffix, reader in (("", _throughput_records), ("_asymmetric", _public_key_records)):
            path = source / FOLDER / f"{device}{suffix}"
            if path.is_file():
                yield from reader(Log(source, path), device)


def _throughput_records(log: Log, device: str) -> Iterator[Record]:
    lines = (line for line, _ in log.numbered_lines())
    for first in lines:
        heading = log.match(_HEADING, first, "a line like '16 bytes 3 seconds sha256 encryption'")
        size, seconds, algorithm, operation = heading.groups()
        line = next(lines, first + 1)
        kilobytes = log.match(_THROUGHPUT, line, "a throughput in kB/s")[1]
        # The script labels hashing "encryption".
        operation = "hash" if _HASH.match(algorithm) else operation
        yield _record(
            log,
            device,
            {
                "algorithm": algorithm,
                "operation": operation,
                "size": int(size),
                "accelerator": "none",
            },
            [Row("throughput", float(Decimal(kilobytes) * 1000), "B/s")],
            (first, line),
            int(seconds),
        )


def _public_key_records(log: Log, device: str) -> Iterator[Record]:
    for line, _ in log.numbered_lines():
        match = log.match(_PUBLIC_KEY, line, "an engine, an algorithm, two times and two rates")
        family = match["family"]
        rows = [Row("rate", float(match["first"]), "op/s")]
        # An ECDH line repeats its one rate.
        if family != "ecdh":
            rows.append(Row("rate", float(match["second"]), "op/s", {"operation": "verify"}))
        prefix = f"{family}p" if family.startswith("ec") else family
        factors: dict[str, Level] = {
            "algorithm": prefix + match["bits"],
            "operation": "derive" if family == "ecdh" else "sign",
            "size": None,
            "accelerator": "none" if match["engine"] == "null" else match["engine"],
        }
        yield _record(log, device, factors, rows, (line, line), _PUBLIC_KEY_S)


def _record(
    log: Log,
    device: str,
    factors: dict[str, Level],
    rows: list[Row],
    lines: tuple[int, int],
    duration_s: int,
) -> Record:
    idle = any(row.value == 0 for row in rows)
    return log.record(
        "speed",
        device,
        {**factors, "processes": 1},
        rows,
        line=lines[1],
        excerpt=log.excerpt(*lines),
        host=device,
        parameters={"duration_s": duration_s},
        measuring_s=duration_s * len(rows),
        problem="openssl finished no operation" if idle else "",
    )
