import gzip
import json
import subprocess
import sys

import pytest

from nicbench.commands.parse import command
from parsers import TOOLS, ParseError, logs
from store.errors import UserError
from tests.support.logs import FIXTURES, LOGS, log, outcome, parser_of


@pytest.mark.slow
def test_standard_input_gives_json():
    done = subprocess.run(
        [sys.executable, "-m", "nicbench", "parse", "openssl-speed", "-"],
        input=log("openssl-3.5-pq").encode("utf-16"),
        capture_output=True,
        check=True,
    )
    assert json.loads(done.stdout) == json.loads((FIXTURES / "openssl-3.5-pq.json").read_text())


def test_a_refusal_names_the_file_and_the_line(capsys):
    with pytest.raises(ParseError, match=r"wrk-4.1-tls-failure.txt, line 6: no request"):
        command("wrk", FIXTURES / "wrk-4.1-tls-failure.txt")
    assert capsys.readouterr().out == ""


def test_a_warning_stays_with_the_values_and_the_run_that_it_is_about(tmp_path, capsys):
    path = tmp_path / "wrk.log"
    path.write_text(log("wrk-4.1-plain") + log("wrk-4.2-not-found"))
    command("wrk", path)
    out, err = capsys.readouterr()
    warned = {(row["run"], row["metric"]) for row in json.loads(out) if "warning" in row}
    assert warned == {(2, "request_rate"), (2, "transfer_rate")}
    assert err.count("includes error replies") == 1


def test_an_unknown_tool_gets_the_nearest(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'iperf3'"):
        command("iperf", tmp_path)


@pytest.mark.parametrize("tool", TOOLS)
def test_another_tools_log_is_refused(tool):
    others = [path for path in LOGS if not path.name.startswith(tool.split("-")[0])]
    for content in ["", *(path.read_text() for path in others)]:
        assert outcome(parser_of(tool), content) is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [(gzip.compress(b"PING", mtime=0), "unpack it"), (b"\n" * (logs.MAX_LINES + 1), "lines")],
    ids=["compressed", "long"],
)
def test_unreadable_files(tmp_path, content, cause):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(ParseError, match=f"log: .*{cause}"):
        logs.read(tmp_path / "log")


def test_an_endless_file_is_refused():
    with pytest.raises(ParseError, match="limit of 16 MiB"):
        logs.read("/dev/zero")
