"""basic/results: the last line of each `openssl speed`, as the authors' script kept it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

from analysis.importers.logs import Log
from analysis.importers.smartnic_crypto.names import named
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
    """A bare file name, such as README, is a device's only if the file reads like its log."""
    return sorted(
        {
            name["device"]
            for path, name in named(source / FOLDER, _NAME)
            if name["kind"] or _starts_like_a_log(source, path)
        }
    )


def _starts_like_a_log(source: Path, path: Path) -> bool:
    with suppress(ParseError):
        return bool(_HEADING.fullmatch(Log(source, path).numbered()[0][1]))
    return False


def records(source: Path) -> Iterator[Record]:
    for device in devices(source):
        for suffix, reader in (("", _symmetric), ("_asymmetric", _public_key)):
            path = source / FOLDER / f"{device}{suffix}"
            if path.is_file():
                yield from reader(Log(source, path), device)


def _symmetric(log: Log, device: str) -> Iterator[Record]:
    lines = (line for line, _ in log.numbered())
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
            {"algorithm": algorithm, "operation": operation, "size": int(size)},
            [Row("throughput", float(Decimal(kilobytes) * 1000), "B/s")],
            (first, line),
            int(seconds),
        )


def _public_key(log: Log, device: str) -> Iterator[Record]:
    for line, _ in log.numbered():
        found = log.match(_PUBLIC_KEY, line, "an engine, an algorithm, two times and two rates")
        family = found["family"]
        rows = [Row("rate", float(found["first"]), "op/s")]
        # An ECDH line repeats its one rate.
        if family != "ecdh":
            rows.append(Row("rate", float(found["second"]), "op/s", {"operation": "verify"}))
        factors: dict[str, Level] = {
            "algorithm": family + ("p" if family.startswith("ec") else "") + found["bits"],
            "operation": "derive" if family == "ecdh" else "sign",
            "size": None,
        }
        if found["engine"] != "null":
            factors["accelerator"] = found["engine"]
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
        {**factors, "accelerator": factors.get("accelerator", "none"), "processes": 1},
        rows,
        line=lines[1],
        shown=log.excerpt(*lines),
        host=device,
        parameters={"duration_s": duration_s},
        measuring_s=duration_s * len(rows),
        outcome="invalid" if idle else "ok",
        reason="openssl finished no operation" if idle else "",
    )
