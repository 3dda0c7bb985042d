"""What happens around Snakemake's jobs: the estimate, Ctrl-C, and the closing summary."""

import gc
import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import NoReturn

from snakemake.logging import logger

from analysis import advice_terminal, outcome
from experiments.controller import Controller
from experiments.loop import Stopped
from experiments.progress import printable
from store.errors import UserError
from workflow import stamps
from workflow.wiring import Wiring

_ROUTINE = ("job_info", "job_started", "job_finished", "progress")


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        _leave(1, f"nicbench: {error}")


def _leave(status: int, message: str) -> NoReturn:
    # Snakemake would wrap any exception, even SystemExit, in a traceback or wait for its threads.
    print(printable(message), file=sys.stderr, flush=True)
    sys.stdout.flush()
    os._exit(status)


def _is_news(record: logging.LogRecord) -> bool:
    """Snakemake's account of each job would drown the trials' progress."""
    routine = str(getattr(record, "event", "")) in _ROUTINE
    return not routine and not str(record.msg).startswith("Select jobs")


class Hooks:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._controller = Controller(wiring.study, wiring.pending)
        if wiring.pending:
            self._controller.announce()

    def start(self) -> None:
        # Sweeping all that was imported would cost half a second at exit, and pauses in trials.
        gc.freeze()
        gc.enable()
        # Not by the profile's `quiet`, which would hide the jobs of a dry run too.
        if not self._wiring.arguments.verbose:
            logger.addFilter(_is_news)
        if os.environ.get("NICBENCH_PROVISION") and self._wiring.pending:
            self._provision_lab()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) is not signal.SIG_IGN or number == signal.SIGINT:
                signal.signal(number, self._interrupt)

    def measure(self, experiment: str, log: str, stamp: str) -> None:
        try:
            with self._controller.progress.copied_to(Path(log)):
                self._controller.measure(experiment)
            stamps.set_only(stamp)
        except Stopped:
            # The handler that stopped us is still cleaning up, and then ends the process.
            threading.Event().wait()
        except (UserError, OSError) as error:
            self._controller.close()
            self._controller.notify("failed", str(error))
            _leave(1, f"\nnicbench: {error}")

    def succeed(self) -> None:
        self._controller.close()
        # The timers of Snakemake's rate limiter would hold up the exit for up to a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
        folder, study = Path(self._wiring.folder), self._wiring.study
        if (
            study.asked
            and (folder / "tables/advice.csv").exists()
            and not self._wiring.arguments.until
        ):
            advice_terminal.show(folder / "tables/advice.csv")
        result = outcome.read(folder, self._wiring.experiments)
        print(printable(result.text), flush=True)
        failed = any(result.failed[name] for name in self._wiring.pending)
        self._controller.notify("failed" if failed else "done", result.text)
        if failed:
            _leave(1, "nicbench: some trials failed. The same command tries them again.")

    def fail(self) -> None:
        self._controller.close()
        self._controller.notify("failed", f"a job failed; see {self._wiring.folder}/logs")

    def _provision_lab(self) -> None:
        """`./run` sets up this machine. Other people's machines are never changed unasked."""
        study = self._wiring.study
        if study.inventory.file.lab:
            asked = ["--yes", "--experiments", ",".join(self._wiring.pending), "--", study.testbed]
            if subprocess.run(
                [sys.executable, "-P", "-m", "nicbench", "provision", *asked]
            ).returncode:
                _leave(1, "nicbench: the lab's programs could not be installed.")

    def _interrupt(self, number: int, _: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        self._controller.close()
        _leave(128 + number, "\nnicbench: stopped. The same command goes on from here.")
