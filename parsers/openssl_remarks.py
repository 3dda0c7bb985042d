"""What `openssl speed` says while it measures, held against the rates that it then prints."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from parsers import runs
from parsers.values import ParseError, Value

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
# Too common in login banners to hold against a user's file, but telling in openssl's own stderr.
SUSPECT = re.compile(r"(?i)\b(?:error|failed|failure|unable to|not supported|skipping)\b")
_TROUBLE = re.compile(rf"{SUSPECT.pattern}|\b(?:err|fails?|cannot|can't|could not|timed? ?out)\b")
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
_LEAST_TIMED = 0.8
#: openssl stops a loop here, however little time has passed.
_MOST_OPERATIONS = 2**31 - 1
#: Several times what the fastest core or accelerator does for one process.
_MOST = {"B/s": 100e9, "op/s": 10e6}
#: Of one call. Any further ones count against all its rates, which bounds the work.
_MOST_REMARKS = 200
_FAMILIES = {"eddsa": "ed", "sm2": "curvesm2"} | {
    name: name for name in ("rsa", "dsa", "ecdsa", "ecdh", "ffdh")
}


@dataclass(frozen=True)
class Measurement:
    what: str
    asked_s: int
    #: None for a public-key operation.
    size: int | None

    def among(self, values: Sequence[Value]) -> list[Value]:
        """Its results, or all that may be: standard error and the table name things differently."""
        kind = [each for each in values if (each.unit == "B/s") == (self.size is not None)]
        if self.size is None:
            bits = set(re.findall(r"\d{3,}", self.what))
            return [v for v in kind if bits & set(re.findall(r"\d+", _algorithm(v)))] or kind
        sized = [each for each in kind if each.labels.get("size", self.size) == self.size]
        name = self.what.lower().removesuffix(" ops").replace(" ", "-")
        return [each for each in sized if _algorithm(each) == name] or sized


@dataclass(frozen=True)
class Remark:
    line: int
    why: str
    #: Where it may name an algorithm.
    text: str = ""
    during: Measurement | None = None
    #: It is about one algorithm, so it says nothing against the others.
    about_one: bool = False
    #: A measurement began and gave nothing.
    void: bool = False
    #: If no rate is left, this is why.
    failure: bool = False

    def among(self, values: Sequence[Value]) -> list[Value]:
        words = set(re.findall(r"[\w()-]+", self.text.lower()))
        families = tuple(prefix for word, prefix in _FAMILIES.items() if word in words)
        named = [v for v in values if _algorithm(v) in words or _algorithm(v).startswith(families)]
        if self.about_one:
            return named
        return self.during.among(values) if self.during else named or list(values)


def cause(line: str) -> str | None:
    """Whether the line tells of a failure for certain, and of which."""
    if _NOT_LOADED.search(line):
        return "the engine or provider did not load, so any result is that of software"
    failed = _FATAL.match(line) or _ONE_FAILED.match(line) or _ERROR_STACK.search(line)
    return "openssl speed failed" if failed else None


def remarks(lines: runs.Lines) -> Iterator[Remark]:
    """Refuses a log with a failure that cannot be put down to one algorithm."""
    latest: dict[bool, Measurement] = {}
    during = None
    talking = excused = False
    for number, line in lines:
        if _BUILD.match(line) or line.startswith(("+F", "+H", "Got: ")):
            talking = False
            continue
        if begun := _BEGUN.search(line):
            during = _measurement(begun)
            latest[during.size is None] = during
        talking = talking or bool(begun or _OPENING.match(line))
        said = line[begun.end() :].partition(": ")[2] if begun else line
        quoted = said[:200]
        if why := cause(line):
            one = bool(_ONE_FAILED.match(line)) and not (
                _FATAL.match(line) or _NOT_LOADED.search(line)
            )
            if one:
                void = bool(during) and line.endswith(" error!")
                yield Remark(
                    number, f"{why}: {quoted}", said, about_one=True, void=void, failure=True
                )
                during = None
            elif not (excused and _ERROR_STACK.search(line)):
                raise ParseError(f"{why}: {line[:200]}", number)
            excused = True
            continue
        excused = False
        if _FELL_BACK.search(said):
            yield Remark(number, f"the engine fell back to software: {quoted}", said, during)
        elif _SKIPPED.search(said) and not during:
            excused = True
            yield Remark(number, f"openssl passed over it: {quoted}", said, about_one=True)
        elif talking and (_TROUBLE.search(said) or _SKIPPED.search(said)):
            yield Remark(number, f"openssl reported a failure: {quoted}", said, during)
        if ended := _ENDED.search(line):
            # The processes of -multi talk at once, so a result need not follow its own start.
            of = during if ended["tag"] is None else latest.get(bool(ended["tag"]))
            if of:
                yield from _timed(number, of, ended)
            during = None


def _measurement(found: re.Match[str]) -> Measurement:
    size = found["mr_size"] or found["size"]
    return Measurement(
        found["mr_name"] or found["mr_what"] or found["what"],
        int(found["mr_s"] or found["mrp_s"] or found["s"]),
        int(size) if size else None,
    )


def _timed(line: int, of: Measurement, ended: re.Match[str]) -> Iterator[Remark]:
    count, timed_s = int(ended["mr_count"] or ended["count"]), float(ended["mr_s"] or ended["s"])
    if count <= 0:
        yield Remark(line, "no operation succeeded", about_one=True, void=True)
    elif timed_s < _LEAST_TIMED * of.asked_s and count < _MOST_OPERATIONS:
        why = (
            "the rate is divided by far less time than the test was to run: it is a rate per CPU "
            "second (give -elapsed), or the test ended early"
        )
        yield Remark(line, why, during=of)
    elif timed_s > 1.25 * of.asked_s + 2 and count > 100:
        yield Remark(line, "the clock jumped, or the test stalled: it took far too long", during=of)


def applied(values: Sequence[Value], made: Sequence[Remark], processes: int) -> list[Value]:
    """The values of one call, with the warnings that its remarks and its own rates call for."""
    reasons = [
        *(
            (remark.why, remark.among(values))
            for remark in dict.fromkeys(replace(each, line=0) for each in made[:_MOST_REMARKS])
        ),
        *_impossible(values, processes),
    ]
    if len(made) > _MOST_REMARKS:
        reasons.append((made[_MOST_REMARKS].why, list(values)))
    whys: dict[int, dict[str, None]] = {}
    for why, touched in reasons:
        for value in touched:
            whys.setdefault(id(value), {})[why] = None
    return [replace(v, warning="; ".join([*whys.get(id(v), ())][:3])) for v in values]


def _impossible(values: Sequence[Value], processes: int) -> Iterator[tuple[str, list[Value]]]:
    rows: dict[int, list[Value]] = {}
    for value in values:
        rows.setdefault(value.line, []).append(value)
    for row in rows.values():
        if any(each.value / processes > _MOST[each.unit] for each in row) or _flat(row, processes):
            yield "no processor is this fast: the algorithm cannot have done its work", row


def _flat(row: Sequence[Value], processes: int) -> bool:
    """Millions of calls a second, whatever their size. An accelerator's queue is flat too, but slow."""
    calls = {
        int(v.labels["size"]): v.value / int(v.labels["size"]) for v in row if v.labels.get("size")
    }
    if not calls or max(calls) < max(8192, 64 * min(calls)):
        return False
    return calls[max(calls)] > max(0.8 * calls[min(calls)], 2e6 * processes)


def _algorithm(value: Value) -> str:
    return str(value.labels["algorithm"])
