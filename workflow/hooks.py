"""What happens around Snakemake's jobs: the estimate, Ctrl-C, and the closing summary."""

import gc
import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from snakemake.logging import logger

from analysis.tables import outcome
from analysis.verdicts import advice_terminal
from figures.kit.style import Style
from nicbench.engine.controller import Controller, notify
from nicbench.engine.loop import Stopped
from nicbench.engine.progress import printable
from store.errors import UserError
from workflow.stamps import Stamps
from workflow.wiring import Wiring, plain_errors

_ROUTINE = ("job_info", "job_started", "job_finished", "progress")


def _leave(status: int, message: str) -> NoReturn:
    """From the middle of a measurement, for whose thread Snakemake would wait."""
    print(printable(message), file=sys.stderr, flush=True)
    sys.stdout.flush()
    os._exit(status)


def _is_news(record: logging.LogRecord) -> bool:
    """Snakemake's account of each job would drown the trials' progress."""
    routine = str(getattr(record, "event", "")) in _ROUTINE
    return not routine and not str(record.msg).startswith("Select jobs")


class Hooks:
    """Snakemake calls `start`, `succeed` and `fail` only where this is the main workflow."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        #: Exists once this process has begun to measure.
        self._controller: Controller | None = None
        self._handlers: dict[int, Any] = {}
        self._catch_signals()

    def start(self) -> None:
        if not gc.isenabled():
            # Sweeping all that was imported would cost half a second at exit, and pauses in trials.
            gc.freeze()
            gc.enable()
        # Not by the profile's `quiet`, which would hide the jobs of a dry run too.
        if not logger.isEnabledFor(logging.DEBUG):
            logger.addFilter(_is_news)
        if os.environ.get("NICBENCH_PROVISION") and self._wiring.pending:
            self._provision_lab()
        self._catch_signals()

    def measure(self, experiment: str, log: str) -> None:
        try:
            self._controller = self._controller or self._wiring.controller(experiment)
            if self._controller and experiment in self._wiring.pending:
                with self._controller.progress.copied_to(Path(log)):
                    self._controller.measure(experiment)
        except Stopped:
            # The handler that stopped us is still cleaning up, and then ends the process.
            threading.Event().wait()
        except (UserError, OSError) as error:
            self._end("failed", str(error))
            _leave(1, f"\nnicbench: {error}")

    @plain_errors()
    def succeed(self) -> None:
        wiring, folder = self._wiring, Path(self._wiring.folder)
        advice = folder / "tables/advice.csv"
        if (
            wiring.study.asked
            and advice.exists()
            and Stamps(wiring.study.folder, Style()).holds("verdicts")
        ):
            advice_terminal.show(advice)
        result = outcome.read(folder, wiring.experiments)
        print(printable(result.text), flush=True)
        failed = any(result.failed[name] for name in wiring.pending)
        self._end("failed" if failed else "done", result.text)
        if failed:
            raise UserError("some trials failed. The same command tries them again.")

    def fail(self) -> None:
        self._end("failed", f"a job failed; see {self._wiring.folder}/logs")

    def _end(self, status: str, message: str) -> None:
        logger.removeFilter(_is_news)
        if self._controller:
            self._controller.close()
        if self._wiring.pending:
            notify(self._wiring.study.inventory, status, message)

    def _provision_lab(self) -> None:
        """`./run` sets up this machine. Other people's machines are never changed unasked."""
        study = self._wiring.study
        if study.inventory.file.lab:
            asked = ["--yes", "--experiments", ",".join(self._wiring.pending), "--", study.testbed]
            if subprocess.run(
                [sys.executable, "-P", "-m", "nicbench", "provision", *asked]
            ).returncode:
                sys.exit("nicbench: the lab's programs could not be installed.")

    def _catch_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            before = signal.getsignal(number)
            if before != self._interrupt and (
                before is not signal.SIG_IGN or number == signal.SIGINT
            ):
                with suppress(ValueError):  # Only the main thread may.
                    signal.signal(number, self._interrupt)
                    self._handlers[number] = before

    def _interrupt(self, number: int, _: FrameType | None) -> None:
        if self._controller is None:
            signal.signal(number, self._handlers[number])
            signal.raise_signal(number)
            return
        signal.signal(number, signal.SIG_DFL)
        self._controller.close()
        _leave(128 + number, "\nnicbench: stopped. The same command goes on from here.")
