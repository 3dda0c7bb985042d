"""What happens around Snakemake's jobs: the estimate, Ctrl-C, and the closing summary."""

import gc
import logging
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn

from snakemake.logging import logger

from analysis.tables import outcome
from analysis.tables.stamps import Job, Stamps
from analysis.verdicts import closing
from nicbench.engine import console, status
from nicbench.engine.controller import Controller, notify
from nicbench.engine.loop import Stopped
from nicbench.engine.progress import printable
from store import locks
from store.errors import UserError, explained
from workflow.wiring import Wiring, plain_errors

_ROUTINE = ("job_info", "job_started", "job_finished", "progress")
_BUILDING = "It is building the tables and what follows from them."


def _leave(exit_status: int, message: str) -> NoReturn:
    """From the middle of a measurement, for whose thread Snakemake would wait."""
    print(printable(message), file=sys.stderr, flush=True)
    sys.stdout.flush()
    os._exit(exit_status)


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
        #: What was up to date when it began.
        self._current: list[Job] = []
        self._handlers: dict[int, Any] = {}
        #: Holds the folder for the whole of a run that may measure, or has detached.
        self._hold: ExitStack | None = None
        self._catch_signals()
        console.outlive_readers()

    @plain_errors()
    def start(self) -> None:
        wiring = self._wiring
        wiring.study.folder.check_writable()
        if wiring.study.asked or console.detaching():
            hold = ExitStack()
            hold.enter_context(locks.held(wiring.study.folder.path / locks.WORKFLOW))
            self._hold = hold
            self._note("running", "It is starting." if wiring.pending else _BUILDING)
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
        if console.detaching():
            self._detach()

    def measure(self, experiment: str, log: str) -> None:
        try:
            self._controller = self._controller or self._new_controller(experiment)
            if self._controller and experiment in self._wiring.pending:
                with self._controller.progress.copied_to(Path(log)):
                    self._controller.measure(experiment)
                if not self._controller.waiting:
                    self._note("running", _BUILDING)
                    self._wiring.catch_up(self._current)
        except Stopped:
            # The handler that stopped us is still cleaning up, and then ends the process.
            threading.Event().wait()
        except (UserError, OSError) as error:
            self._give_up(explained(error))
        except Exception as error:
            # A fault in an experiment's code. Snakemake would go on with the hosts still held.
            traceback.print_exc()
            self._give_up(f"{experiment} broke off with {error!r}")

    def _new_controller(self, experiment: str) -> Controller | None:
        controller = self._wiring.controller(experiment)
        self._current = self._wiring.current()
        return controller

    def _detach(self) -> None:
        """Only after the logins, whose questions and errors need the terminal."""
        wiring = self._wiring
        try:
            if wiring.pending and (controller := self._new_controller(wiring.pending[0])):
                self._controller = controller
                if errors := controller.open():
                    self._give_up("\n  ".join(["the run was not started:", *map(str, errors)]))
                controller.begin()
        except (UserError, OSError) as error:
            self._give_up(explained(error))
        log, folder = Path(wiring.folder, status.LOG), shlex.quote(wiring.folder)
        console.detach(
            log,
            f"The run has started, and goes on after you log out. It writes to {log}.\n"
            f"  nicbench status {folder}\n  nicbench stop {folder}",
        )
        print(f"\n{time.strftime('%F %T %Z')}: process {os.getpid()} has detached.")

    def _give_up(self, message: str) -> NoReturn:
        message = (
            self._controller.progress.secrets.message(message) if self._controller else message
        )
        self._end("failed", message, cause=message)
        _leave(1, f"\nnicbench: {message}")

    def _note(self, state: status.State, message: str = "") -> None:
        if self._hold:
            status.note(self._wiring.study.folder, state, message)

    @plain_errors()
    def succeed(self) -> None:
        wiring, folder = self._wiring, Path(self._wiring.folder)
        if wiring.pending and not self._controller:  # Other processes have added records.
            wiring.catch_up([])
        if wiring.study.asked and wiring.stamps.holds("verdicts"):
            print(printable("\n".join(closing.lines(folder / "tables"))), end="\n\n")
        result = outcome.read(folder, wiring.experiments, wiring.stamps)
        print(printable(result.text), flush=True)
        failed = any(result.failed[name] for name in wiring.pending)
        self._end("failed" if failed else "done", result.text)
        if failed:
            raise UserError("some trials failed. The same command tries them again.")

    def fail(self) -> None:
        message = f"a job failed; see {self._wiring.folder}/logs"
        self._end("failed", message, cause=message)

    def _end(self, word: str, message: str, cause: str = "") -> None:
        """`cause` is why it failed, where the records do not tell."""
        logger.removeFilter(_is_news)
        if self._controller:
            self._controller.close()
        if cause:
            self._note("failed", cause)
        elif self._hold:
            status.forget(self._wiring.study.folder)
        if self._wiring.pending:
            notify(self._wiring.study.inventory, word, message)
        if hold := self._hold:
            self._hold = None
            hold.close()

    def _provision_lab(self) -> None:
        """`./run` sets up this machine. Other people's machines are never changed unasked."""
        study = self._wiring.study
        if study.inventory.file.lab:
            asked = ["--yes", "--experiments", ",".join(self._wiring.pending), "--", study.testbed]
            if subprocess.run(
                [sys.executable, "-P", "-m", "nicbench", "provision", *asked]
            ).returncode:
                self._give_up("the lab's programs could not be installed.")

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
        if self._controller is None and self._hold is None:
            signal.signal(number, self._handlers[number])
            signal.raise_signal(number)
            return
        signal.signal(number, signal.SIG_DFL)
        if self._controller:
            self._controller.close()
        self._note("stopped")
        lines = ["", "nicbench: stopped. The same command goes on from here."]
        with suppress(UserError, OSError):
            old = Stamps(self._wiring.study.folder).out_of_date()
            lines += [outcome.out_of_date(old)] if old else []
        _leave(128 + number, "\n".join(lines))
