"""What `openssl speed` says while it measures, and the caveats that this puts on its rates."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from parsers import checks, logs
from parsers.values import CHECK, CPU_TIME, ParseError, Value
from store.caveat import Caveat

_NOT_LOADED = re.compile(r"[Ii]nvalid engine|can't use that engine|unable to load provider")
_FATAL = re.compile(
    r"speed: |Failure in |Child (?:exited|terminated)|Unknown type '|Don't understand line"
    r"|.*computations don't match"
)
#: After these it goes on to the next algorithm.
_ONE_FAILED = re.compile(
    r"(?:ECD|EdD|FFDH|SM2|RSA|DSA).* failure"
    r"|.*(?: error!$| (?:sign|verify|encrypt|decrypt|setup|init|keygen) failure)"
)
_ERROR_STACK = re.compile(r":error:[0-9A-F]{8}:")
#: The build lacks an algorithm. With -mr, nothing else says so.
_UNAVAILABLE = re.compile(r":inner_evp_generic_fetch:unsupported:.*Algorithm \((\S+) :")
# Too common in login banners to hold against a user's file, but telling in openssl's own stderr.
_SUSPECT = re.compile(r"(?i)\b(?:error|failed|failure|unable to|not supported|skipping)\b")
_TROUBLE = re.compile(rf"{_SUSPECT.pattern}|\b(?:err|fails?|cannot|can't|could not|timed? ?out)\b")
_SKIPPED = re.compile(
    r"(?i)\b(?:skip\w*|not supported|unsupported|not available|unavailable|disabled)\b"
)
_FELL_BACK = re.compile(
    r"(?i)\b(?:f[ae]ll(?:ing|s)?[ -]?back|switch\w*|revert\w*|us(?:e|ing)|do|run\w*)\b.{0,40}?"
    r"(?<![a-z])(?:soft(?:ware)?|sw)\b|\b(?:soft(?:ware)?|sw)[ _-]fall ?back"
    r"|\bf[ae]ll(?:ing)?[ -]?back to (?:the )?(?:cpu|openssl|default)"
)
_BUILD = re.compile(r"compiler:|options:|built on:|CPUINFO:|[Vv]ersion:|OpenSSL \d")
_OPENING = re.compile(r'Engine "|engine "|You have chosen|Forked child')

_BEGUN = re.compile(
    r"\+DT:(?P<mr_name>[^:]+):(?P<mr_s>\d{1,9}):(?P<mr_size>\d{1,10})"
    r"|\+DTP:(?P<mr_what>.*):(?P<mrp_s>\d{1,9})$"
    r"|Doing (?P<what>.{1,100}?) for (?P<s>\d{1,9})s\b(?: on (?P<size>\d{1,10}) size)?"
)
_ENDED = re.compile(
    r"\+R(?P<tag>\d*):(?P<mr_count>-?\d{1,20}):.*:(?P<mr_s>\d{1,20}\.\d\d+)$"
    r"|(?<![\w.-])(?P<count>-?\d{1,20}) (?!size )[^:]{1,100} in (?P<s>\d{1,20}\.\d\d)s"
)
#: Software on a quiet machine gets nearly all of the time that passes.
_MIN_TIMED_SHARE = 0.8
#: openssl stops a loop here, however little time has passed.
_MAX_OPERATIONS = 2**31 - 1
#: Several times what the fastest core or accelerator does for one process.
_MAX_RATE = {"B/s": 100e9, "op/s": 10e6}
#: Any further remarks of one run count against all its rates, which bounds the work.
_MAX_REMARKS = 200
_MAX_CAVEATS_PER_VALUE = 3
#: For a family of algorithms as a message names it, how its members' names begin.
_FAMILIES = {
    "rsa": "rsa",
    "dsa": "dsa",
    "ecdsa": "ecdsa",
    "ecdh": "ecdh",
    "ffdh": "ffdh",
    "eddsa": "ed",
    "sm2": "curvesm2",
}


@dataclass(frozen=True)
class Measurement:
    """One timed loop, as standard error announces it."""

    name: str
    asked_s: int
    #: None for a public-key operation.
    size: int | None

    def results(self, values: Sequence[Value]) -> list[Value]:
        """Return the values that may be its results. Standard error and the table differ in names."""
        if self.size is None:
            rates = [value for value in values if value.unit != "B/s"]
            bits = set(re.findall(r"\d{3,}", self.name))
            named = [value for value in rates if bits & set(re.findall(r"\d+", _algorithm(value)))]
            return named or rates
        throughputs = [
            value
            for value in values
            if value.unit == "B/s" and value.labels.get("size", self.size) == self.size
        ]
        name = self.name.lower().removesuffix(" ops").replace(" ", "-")
        return [value for value in throughputs if _algorithm(value) == name] or throughputs


@dataclass(frozen=True)
class Remark:
    """A sign of trouble in the log, before it is known which rates it touches."""

    line: int
    reason: str
    #: openssl's own words, which may name an algorithm.
    text: str = ""
    during: Measurement | None = None
    #: It is about one algorithm, so it says nothing against the others.
    about_one: bool = False
    #: A measurement began and gave nothing.
    no_result: bool = False
    #: If no rate is left, this is why.
    failure: bool = False
    check: str = CHECK

    def touched(self, values: Sequence[Value]) -> list[Value]:
        """Return the values that this remark puts in doubt."""
        words = set(re.findall(r"[\w()-]+", self.text.lower()))
        families = tuple(prefix for word, prefix in _FAMILIES.items() if word in words)
        named = [
            value
            for value in values
            if _algorithm(value) in words or _algorithm(value).startswith(families)
        ]
        if self.about_one:
            return named
        if self.during:
            return self.during.results(values)
        return named or list(values)


def problems(stderr: str) -> list[str]:
    """Return what openssl's standard error says against its results. It may exit 0 all the same."""
    messages = []
    for _, line in logs.numbered_lines(stderr):
        if cause := _failure_cause(line):
            messages.append(f"{cause}: {line[:200]}")
        elif _SUSPECT.search(line):
            messages.append(f"openssl reported a failure: {line[:200]}")
    return list(dict.fromkeys(messages))


def _failure_cause(line: str) -> str | None:
    """Return the cause if the line tells of a failure for certain."""
    if _NOT_LOADED.search(line):
        return "the engine or provider did not load, so any result is that of software"
    if _FATAL.match(line) or _ONE_FAILED.match(line) or _ERROR_STACK.search(line):
        return "openssl speed failed"
    return None


def find_remarks(lines: logs.Lines) -> Iterator[Remark]:
    """Yield the log's remarks. Refuse it for a failure that is not that of a single algorithm."""
    latest_by_public_key: dict[bool, Measurement] = {}
    during = None
    in_stderr = False  # Other lines may be a banner's, or the shell's.
    stack_explained = False  # An error stack may follow the failure of one algorithm.
    for number, line in lines:
        if _BUILD.match(line) or line.startswith(("+F", "+H", "Got: ")):
            in_stderr = False
            continue
        if begun := _BEGUN.search(line):
            during = _measurement(begun)
            latest_by_public_key[during.size is None] = during
        if begun or _OPENING.match(line):
            in_stderr = True
        text = line[begun.end() :].partition(": ")[2] if begun else line
        quote = text[:200]
        if cause := _failure_cause(line):
            if _ONE_FAILED.match(line) and not _FATAL.match(line) and not _NOT_LOADED.search(line):
                no_result = during is not None and line.endswith(" error!")
                reason = f"{cause}: {quote}"
                yield Remark(
                    number, reason, text, about_one=True, no_result=no_result, failure=True
                )
                during = None
            elif unavailable := _UNAVAILABLE.search(line):
                reason = f"this build of OpenSSL has no {unavailable[1]}"
                no_result = during is not None and during.name.lower() == unavailable[1].lower()
                yield Remark(
                    number,
                    reason,
                    unavailable[1],
                    about_one=True,
                    no_result=no_result,
                    failure=True,
                )
                during = None
            elif not (stack_explained and _ERROR_STACK.search(line)):
                raise ParseError(f"{cause}: {line[:200]}", number)
            stack_explained = True
            continue
        stack_explained = False
        if _FELL_BACK.search(text):
            yield Remark(number, f"the engine fell back to software: {quote}", text, during)
        elif _SKIPPED.search(text) and not during:
            stack_explained = True
            yield Remark(number, f"openssl passed over it: {quote}", text, about_one=True)
        elif in_stderr and (_TROUBLE.search(text) or _SKIPPED.search(text)):
            yield Remark(number, f"openssl reported a failure: {quote}", text, during)
        if ended := _ENDED.search(line):
            # The processes of -multi talk at once, so a result need not follow its own start.
            if ended["tag"] is not None:
                during = latest_by_public_key.get(bool(ended["tag"]))
            if during:
                yield from _timing_remarks(number, during, ended)
            during = None


def _measurement(begun: re.Match[str]) -> Measurement:
    size = begun["mr_size"] or begun["size"]
    return Measurement(
        name=begun["mr_name"] or begun["mr_what"] or begun["what"],
        asked_s=int(begun["mr_s"] or begun["mrp_s"] or begun["s"]),
        size=int(size) if size else None,
    )


def _timing_remarks(line: int, measurement: Measurement, ended: re.Match[str]) -> Iterator[Remark]:
    count, timed_s = int(ended["mr_count"] or ended["count"]), float(ended["mr_s"] or ended["s"])
    if count <= 0:
        yield Remark(line, "no operation succeeded", about_one=True, no_result=True)
    elif timed_s < _MIN_TIMED_SHARE * measurement.asked_s and count < _MAX_OPERATIONS:
        reason = (
            "the rate is divided by far less time than the test was to run: it is a rate per CPU "
            "second (give -elapsed), or the test ended early"
        )
        yield Remark(line, reason, during=measurement, check=CPU_TIME)
    elif checks.overran(timed_s, measurement.asked_s) and count > 100:
        reason = "the clock jumped, or the test stalled: it took far too long"
        yield Remark(line, reason, during=measurement)


def with_caveats(values: Sequence[Value], remarks: Sequence[Remark], processes: int) -> list[Value]:
    """Return one run's values, with the caveats that its remarks and its own rates call for."""
    distinct = dict.fromkeys(replace(remark, line=0) for remark in remarks[:_MAX_REMARKS])
    doubts = [(Caveat(each.check, each.reason), each.touched(values)) for each in distinct]
    too_fast = checks.caveat("no processor is this fast: the algorithm cannot have done its work")
    doubts += [(too_fast, row) for row in _impossible_rows(values, processes)]
    if len(remarks) > _MAX_REMARKS:
        doubts.append((checks.caveat(remarks[_MAX_REMARKS].reason), list(values)))
    # A value holds a mapping, and so cannot itself be a key.
    caveats_by_id: dict[int, list[Caveat]] = {id(value): [] for value in values}
    for caveat, touched in doubts:
        for value in touched:
            caveats_by_id[id(value)].append(caveat)
    return [_with_first_caveats(value, caveats_by_id[id(value)]) for value in values]


def _with_first_caveats(value: Value, caveats: list[Caveat]) -> Value:
    shown = list(dict.fromkeys(caveats))[:_MAX_CAVEATS_PER_VALUE]
    return replace(value, caveats=tuple(replace(each, metrics=(value.metric,)) for each in shown))


def _impossible_rows(values: Sequence[Value], processes: int) -> Iterator[list[Value]]:
    rows: dict[int, list[Value]] = {}
    for value in values:
        rows.setdefault(value.line, []).append(value)
    for row in rows.values():
        too_fast = any(value.value / processes > _MAX_RATE[value.unit] for value in row)
        if too_fast or _ignores_size(row, processes):
            yield row


def _ignores_size(row: Sequence[Value], processes: int) -> bool:
    """Tell whether a row shows millions of calls a second, whatever their size.

    An accelerator's queue takes as long for every size too, but it is slow.
    """
    sized = [(int(value.labels.get("size", 0)), value.value) for value in row]
    calls = {size: bytes_s / size for size, bytes_s in sized if size}
    if not calls or max(calls) < max(8192, 64 * min(calls)):
        return False
    return calls[max(calls)] > max(0.8 * calls[min(calls)], 2e6 * processes)


def _algorithm(value: Value) -> str:
    return str(value.labels["algorithm"])
