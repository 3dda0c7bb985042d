"""The call stacks that `perf script` prints, and the folded form in which flame graph tools take them.

A folded stack is one line: the program, its frames from the outermost to the running one, and the
number of samples.

    nginx;ngx_ssl_write [nginx];[libssl.so.3];write [libc.so.6];tcp_sendmsg_[k] 12

A frame names its object file in brackets, and has only that name if the file has no symbol for it.
`_[k]` marks the kernel's frames. No frame holds a path, or a character that could be taken for code.

Pitfalls: perf gives process 0 both to the idle task and to every process outside its own PID
namespace. Code without frame pointers makes perf report callers that do not exist.
"""

import itertools
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from parsers.values import ParseError

_KERNEL_MARK = "_[k]"
_UNKNOWN = "[unknown]"
_LONGEST_NAME = 100
_HEADER = re.compile(r"(?P<samples>\d+) +(?P<program>.*?) +(?P<pid>-?\d+) *")
_FRAME = re.compile(r"\s+(?P<address>[0-9a-f]+) (?P<symbol>.*?) \((?P<file>[/\[].*|[^()]*)\)")
_FOLDED_FRAME = re.compile(r"(?P<symbol>.*?) ?(?:\[(?P<file>[^\[\]]*)\])?")
_KERNEL_FILE = re.compile(r"kernel\.kallsyms|vmlinu[xz].*")
_DIRECTORY = re.compile(r"[^\s:(]*/")
_UNSAFE = re.compile(r"[^\w .,:+*~@$<>()\[\]-]", re.ASCII)
#: An idle CPU does work only in these functions, which serve interrupts.
_INTERRUPT = re.compile(r"(__do_softirq|handle_softirqs|_*handle_irq_event\w*)\b")


class Frame(NamedTuple):
    """One function on a stack."""

    #: Empty if the object file has no symbol for the address.
    symbol: str
    #: The program, library or kernel module. Empty for the kernel itself, or if perf does not know.
    file: str = ""
    kernel: bool = False

    def __str__(self) -> str:
        name = f"{self.symbol} [{self.file}]".strip() if self.file else self.symbol
        if self.kernel:
            return (name or "[kernel]") + _KERNEL_MARK
        return name or _UNKNOWN


class Stack(NamedTuple):
    """A program's frames. The last is the one that was running."""

    program: str
    frames: tuple[Frame, ...]

    def __str__(self) -> str:
        return ";".join([self.program, *map(str, self.frames)])


def parse_script(text: str, *, own_pid_namespace: bool) -> Counter[Stack]:
    """Return the samples of each stack, without those of an idle CPU and of perf itself.

    `text` is the output of `perf script -F comm,pid,ip,sym,dso`, with a count of samples before each
    stack. With `own_pid_namespace`, processes outside it are left out too.
    """
    stacks: Counter[Stack] = Counter()
    for paragraph in filter(str.strip, text.split("\n\n")):
        first, *lines = paragraph.strip("\n").split("\n")
        header = _HEADER.fullmatch(first)
        if not header:
            raise ParseError(f"perf script printed {first[:80]!r} in place of a sample")
        frames = _frames(lines)
        in_interrupt = any(each.kernel and _INTERRUPT.match(each.symbol) for each in frames)
        pid = int(header["pid"])
        foreign = own_pid_namespace and pid <= 0
        idle = pid == 0 and not in_interrupt
        if not (foreign or idle or header["program"] == "perf"):
            # The kernel's threads have the number of their CPU after a slash.
            program = _safe(header["program"].partition("/")[0]) or _UNKNOWN
            stacks[Stack(program, frames)] += int(header["samples"])
    return stacks


def _frames(lines: list[str]) -> tuple[Frame, ...]:
    """Return a sample's frames, the outermost first. A caller in no known file is no real one."""
    running, *callers = [_frame(line) for line in lines] or [Frame("")]
    known = [running, *(each for each in callers if each.symbol or each.file)]
    return tuple(frame for frame, _ in itertools.groupby(reversed(known)))


def _frame(line: str) -> Frame:
    match = _FRAME.fullmatch(line)
    if not match:
        raise ParseError(f"perf script printed {line.strip()[:80]!r} in place of a frame")
    symbol = "" if match["symbol"] == _UNKNOWN else _DIRECTORY.sub("", match["symbol"])
    file = match["file"].removesuffix(" (deleted)").rpartition("/")[2].strip("[]")
    is_kernel_file = _KERNEL_FILE.fullmatch(file) is not None
    kernel = is_kernel_file or re.fullmatch(r"ff\w{14}", match["address"]) is not None
    if is_kernel_file or file == "unknown":
        file = ""
    if kernel:
        file = file.partition(".ko")[0]
    return Frame(_safe(symbol).replace("[", "(").replace("]", ")"), _safe(file), kernel)


def _safe(name: str) -> str:
    return _UNSAFE.sub("_", name)[:_LONGEST_NAME]


def fold(stacks: Mapping[Stack, int]) -> str:
    """Return the stacks in the folded form, in an order that never varies."""
    return "".join(sorted(f"{stack} {samples}\n" for stack, samples in stacks.items()))


def parse_folded(text: str) -> Counter[Stack]:
    """Return the samples of each stack that `fold` wrote."""
    stacks: Counter[Stack] = Counter()
    for number, line in enumerate(text.splitlines(), 1):
        names, _, samples = line.rpartition(" ")
        program, *frames = (_UNSAFE.sub("_", name) for name in names.split(";"))
        if not (frames and samples.isdecimal()):
            raise ParseError("this is no folded stack", number)
        stacks[Stack(program, tuple(map(_folded_frame, frames)))] += int(samples)
    return stacks


def _folded_frame(name: str) -> Frame:
    match = _FOLDED_FRAME.fullmatch(name.removesuffix(_KERNEL_MARK))
    assert match  # Each of its parts may be empty.
    file = "" if match["file"] in (None, "kernel", "unknown") else match["file"]
    return Frame(match["symbol"], file, name.endswith(_KERNEL_MARK))


def thinned(stacks: Counter[Stack], most_characters: int) -> Counter[Stack]:
    """Return every n-th sample, with an n for which the folded form has at most this length.

    Dropping the rare stacks would favour code with few call paths, such as a cipher's. This keeps
    every share.
    """
    ordered = sorted(stacks.items())
    kept, step = stacks, 1
    while len(fold(kept)) > most_characters:
        step += 1 + step // 4
        kept, seen = Counter(), step // 2
        for stack, samples in ordered:
            if share := (seen + samples) // step - seen // step:
                kept[stack] = share
            seen += samples
    return kept
