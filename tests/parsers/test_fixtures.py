"""Every recorded log: as it is, as people save it, twice over, and cut short."""

import codecs
import json
import random
import re

import pytest

from parsers import ParseError, logs
from tests.support.logs import FIXTURES, LOGS, outcome, parser_of

each_log = pytest.mark.parametrize("path", LOGS, ids=lambda path: path.stem)

BANNER = """\
Welcome to Ubuntu 22.04.4 LTS (GNU/Linux 5.15.0-1035-bluefield aarch64)
  System load:  0.08   Usage of /: 41.2% of 13.67GB
Failed to connect to the update server. Check your proxy settings
There were 3 failed login attempts since the last successful login.
"""
PROMPT = "\x1b[?2004h\x1b]0;zoë@nic: ~\x07\x1b[01;32mzoë@nic\x1b[00m:~$ "
TIMES = "\nreal\t0m1.004s\nuser\t0m0.998s\nreal 1.00\n"
SAVED = {
    "crlf": lambda log: log.replace("\n", "\r\n").encode(),
    "crlf twice": lambda log: log.replace("\n", "\r\r\n").encode(),
    "cr": lambda log: log.replace("\n", "\r").encode(),
    "utf-8 mark": lambda log: log.encode("utf-8-sig"),
    "utf-16": lambda log: log.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 be": lambda log: codecs.BOM_UTF16_BE + log.encode("utf-16-be"),
    "utf-16 unmarked": lambda log: log.encode("utf-16-le"),
    "utf-16 appended": lambda log: b"notes\n" + log.encode("utf-16"),
    "utf-32": lambda log: log.encode("utf-32"),
    "latin-1 banner": lambda log: f"Grüße\n{log}".encode("latin-1"),
    "colours": lambda log: re.sub(r"\d+", "\x1b[1;31m\\g<0>\x1b[m\x1b[K", log).encode(),
    "terminal": lambda log: f"{BANNER}{PROMPT}./run\n\x1b[?2004l\r{log}{PROMPT}".encode(),
    "labelled": lambda log: f'$ ./run | grep "packets transmitted"\n{log}exit 0\n'.encode(),
    "timed": lambda log: (log + TIMES).encode(),
    "no last line feed": lambda log: log.rstrip().encode(),
    "trimmed lines": lambda log: re.sub(r"(?m)^[ \t]+|[ \t]+$", "", log).encode(),
    "indented": lambda log: re.sub(r"(?m)^(?=.)", "    ", log).encode(),
    "double spaced": lambda log: log.replace("\n", "\n\n").encode(),
    "no-break spaces": lambda log: log.replace(" ", "\xa0").encode(),
}


@each_log
def test_log_gives_the_result_beside_it(path):
    expected = json.loads(path.with_suffix(".json").read_text())
    parse = parser_of(path.name)
    if "refused" in expected:
        with pytest.raises(ParseError, match=re.escape(expected["refused"])) as refusal:
            parse(logs.read(path))
        assert refusal.value.line == expected["line"]
    else:
        assert expected == [
            {"metric": v.metric, "value": v.value, "unit": v.unit, **v.labels, "line": v.line}
            for v in parse(logs.read(path))
        ]


@pytest.mark.parametrize("form", SAVED)
def test_the_way_a_log_was_saved_changes_nothing(form):
    for path in LOGS:
        parse, log = parser_of(path.name), path.read_text()
        assert outcome(parse, logs.text_of(SAVED[form](log))) == outcome(parse, log), path.name


@pytest.mark.parametrize("padding", ["", "\n"], ids=["odd or even", "even or odd"])
def test_a_run_that_powershell_appended_hides_no_earlier_run(padding):
    for path in LOGS:
        parse, log = parser_of(path.name), path.read_text()
        saved = (log + padding).encode() + log.encode("utf-16")
        assert outcome(parse, logs.text_of(saved)) == outcome(parse, log + padding + log), path.name


@each_log
def test_a_log_with_two_runs_gives_both_or_neither(path):
    parse, log = parser_of(path.name), path.read_text()
    once = outcome(parse, log)
    both = once and [(*value[:3], {**value[3], "run": run}) for run in (1, 2) for value in once]
    assert outcome(parse, f"{log}\n$ again\n{log}") == both


@pytest.mark.slow
@each_log
def test_a_log_cut_at_any_byte_is_refused_or_unchanged(path):
    parse, log = parser_of(path.name), path.read_text()
    whole = outcome(parse, log)
    for end in range(len(log)):
        assert outcome(parse, log[:end]) in (None, whole), log[:end]


@pytest.mark.parametrize(
    "path", [path for path in LOGS if "json" not in path.stem], ids=lambda path: path.stem
)
def test_a_slip_beside_no_number_changes_none(path):
    """It may cost a figure that not every log has, or rename one. A slip in a number says another."""
    parse, log = parser_of(path.name), path.read_text()
    numbers = {value for _, value, *_ in outcome(parse, log) or ()}
    places = [at for at in range(len(log)) if not re.search(r"\d", log[max(0, at - 2) : at + 3])]
    generator = random.Random(0)
    for at in generator.choices(places, k=20) if numbers else ():
        slipped = (
            log[:at] + generator.choice(["", *" ,.:-\nx"]) + log[at + generator.randrange(2) :]
        )
        found = {value for _, value, *_ in outcome(parse, slipped) or ()}
        assert found <= numbers, slipped[max(0, at - 30) : at + 30]


@each_log
def test_a_cut_run_spoils_a_log_wherever_it_stands(path):
    parse, log = parser_of(path.name), path.read_text()
    half = log[: len(log) // 2] + "\n"
    if outcome(parse, half) is None:
        assert outcome(parse, log + half) is None
        assert outcome(parse, half + log) is None
    else:
        assert outcome(parse, half) == outcome(parse, log)


@pytest.mark.parametrize(
    "prefix",
    [
        "Mar  9 14:21:10 ",
        "[2026-03-09 14:21:10] ",
        "[pod/load-7c9d4/tool] 2026-03-09T14:21:10.123456789Z ",
        "Mar 09 14:21:10 card bench.sh[812]: ",
        "load-1  | ",
        "node7: ",
    ],
)
def test_a_prefix_on_every_line_changes_nothing(prefix):
    for path in LOGS:
        parse, log = parser_of(path.name), path.read_text()
        prefixed = "".join(prefix + line for line in log.splitlines(keepends=True))
        assert outcome(parse, prefixed) == outcome(parse, log), path.name


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("iperf3-3.12-reverse", ("one:  ", "two:  ")),
        ("iperf3-3.12-reverse", ("", "")),
        ("wrk-4.1-plain", ("[pod/a/wrk] ", "[pod/b/wrk] ")),
    ],
)
def test_two_runs_that_wrote_at_once_are_refused_for_that(name, sources):
    lines = (FIXTURES / f"{name}.txt").read_text().splitlines(keepends=True)
    with pytest.raises(ParseError, match="at the same time"):
        parser_of(name)("".join(source + line for line in lines for source in sources))


@pytest.mark.parametrize("at_spaces", [False, True])
def test_a_log_whose_lines_were_wrapped_is_refused_or_unchanged(at_spaces):
    for path in LOGS:
        parse, log = parser_of(path.name), path.read_text()
        whole = outcome(parse, log)
        for width in (72, 76, 78, 79, 80, 82):
            line = rf"(?m)^(?=.{{{width + 1}}}).{{1,{width}}}" + (" " if at_spaces else "")
            assert outcome(parse, re.sub(line, "\\g<0>\n", log)) in (None, whole), (
                path.name,
                width,
            )
