"""Tells the user of `nicbench run` what Snakemake does, while its own messages stay in its log.

It follows the events that Snakemake's logger gives to plugins. Until jobs are to be executed it lets
Snakemake speak, so options such as `--summary` and `--lint` print what they always do.
"""

import logging
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from snakemake.logging import logger

from store import status_line

#: By the start of a rule's name: what its job is doing, and what it is for.
_STEPS = {
    "tables": ("Building the tables", "build the tables"),
    "verdicts": ("Comparing the devices", "compare the devices"),
    "figures": ("Drawing the figures", "draw the figures"),
    "build_paper": ("Building the paper", "build the paper"),
    "build_report": ("Building the report", "build the report"),
}
_PREFIX = "nicbench: "


class Narrator(logging.Filter):
    """A filter for Snakemake's logger, which sees every record before its handlers do."""

    #: The narrator of this process. Plain Snakemake has none.
    current: "Narrator | None" = None

    def __init__(self) -> None:
        super().__init__()
        #: Called if there is no job to run, for Snakemake then calls none of the workflow's hooks.
        self.on_nothing_to_do: Callable[[], None] = lambda: None
        #: Whether the user has interrupted the run, which makes its jobs fail.
        self.interrupted = False
        self._is_executing = False
        self._snakemake_log = ""
        #: What each running job is doing, by its id.
        self._running: dict[int, str] = {}
        self._said: set[str] = set()
        self._steps_done = ""
        self._failed_jobs: list[str] = []
        self._errors: list[str] = []

    def filter(self, record: Any) -> bool:
        event, message = str(getattr(record, "event", "")), str(record.msg)
        if event == "workflow_started":
            self._take_over()
        elif not self._is_executing:
            return not message.startswith("Assuming unrestricted")
        elif message.startswith("Nothing to be done"):
            self.on_nothing_to_do()
        elif event in ("job_info", "job_finished", "progress"):
            self._show_progress(event, record)
        elif event == "job_error":
            self._running.pop(record.jobid, None)
            self._failed_jobs.append(_job_failure(record.rule_name, record.log))
        elif record.levelno >= logging.ERROR:
            self._errors.append(message.strip())
        elif record.levelno == logging.WARNING and not self._errors:
            status_line.say(message)
        return True

    def failure(self) -> str:
        """Return why the workflow failed, or "" if Snakemake has said that itself."""
        if self.interrupted:
            return "stopped. Give the same command to go on."
        if self._failed_jobs:
            return self._failed_jobs[0]
        if self._errors:
            return f"{self._errors[0]}\nSnakemake's log is {self._snakemake_log}"
        return ""

    def _take_over(self) -> None:
        """Silence the handler that writes to the terminal, and leave the one for the log file."""
        self._is_executing = True
        for handler in logger.handlers:
            if isinstance(handler, logging.FileHandler):
                self._snakemake_log = handler.baseFilename
            elif isinstance(handler, logging.StreamHandler):
                handler.setLevel(logging.CRITICAL + 1)

    def _show_progress(self, event: str, record: Any) -> None:
        """On a terminal, show the job that has run longest. A pipe gets a line for each kind of job."""
        if event == "progress":
            self._steps_done = f"[{record.done} of {record.total} steps done] "
        elif event == "job_finished":
            self._running.pop(record.job_id, None)
        elif step := _step(record.rule_name):
            self._running[record.jobid] = doing = step[0]
            if not sys.stderr.isatty() and doing not in self._said:
                self._said.add(doing)
                status_line.say(f"{doing}...")
        if self._running:
            status_line.show(f"{self._steps_done}{next(iter(self._running.values()))}...")
        else:
            status_line.clear()


def _step(rule: str) -> tuple[str, str] | None:
    return next((step for start, step in _STEPS.items() if rule.startswith(start)), None)


def _job_failure(rule: str, logs: list[str]) -> str:
    """Return a message with the cause that a failed job left in its log: our own, or an exception."""
    purpose = step[1] if (step := _step(rule)) else f"finish the step {rule}"
    written = ""
    with suppress(OSError, IndexError):
        written = Path(logs[0]).read_text(errors="replace").strip()
    _, is_ours, cause = f"\n{written}".rpartition(f"\n{_PREFIX}")
    if not is_ours:
        cause = (
            written.rpartition("\n")[2] or "it ended without a message, and may have been killed."
        )
    return "\n".join([f"could not {purpose}: {cause}", *(f"The log is {log}" for log in logs)])
