"""What happens around Snakemake's jobs: locking, detaching, Ctrl-C and the closing summary."""

import gc
import logging
import os
import platform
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

from analysis.tables import csvrows, outcome
from experiments.registry import descriptions
from experiments.tools.perf.run import PERF
from nicbench.engine import console, status
from nicbench.engine.controller import Controller, notify
from nicbench.engine.loop import Stopped
from nicbench.engine.narrator import Narrator
from nicbench.engine.progress import printable_lines
from nicbench.engine.request import GROUPS
from paper import flame_graph
from store import invocation, locks, status_line
from store.errors import UserError, explained
from workflow.stamps import PROFILE_TABLE, Job, Stamps
from workflow.wiring import Wiring, plain_errors

_ROUTINE_EVENTS = ("job_info", "job_started", "job_finished", "progress")
_ROUTINE_MESSAGES = ("Select jobs", "Updating checkpoint", "DAG of jobs will be updated")
_BUILDING = "It is building the tables and what follows from them."


class Hooks:
    """The workflow's side effects.

    Snakemake calls `start`, `succeed` and `fail` only where this is the main workflow.
    """

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        #: Exists once this process has begun to measure.
        self._controller: Controller | None = None
        #: Holds the run folder for the whole of a run that may measure, or has detached.
        self._lock: ExitStack | None = None
        self._earlier_handlers: dict[int, Any] = {}
        self._catch_signals()
        console.outlive_readers()
        if Narrator.current:
            Narrator.current.on_nothing_to_do = self.succeed

    @plain_errors()
    def start(self) -> None:
        """Lock the run folder, set up the lab and detach, as far as this run asks for each."""
        wiring = self._wiring
        wiring.planner.folder.check_writable()
        if wiring.planner.asked or console.is_detaching():
            lock = ExitStack()
            lock.enter_context(locks.held(wiring.planner.folder.path / locks.WORKFLOW))
            self._lock = lock
            self._note_status("running", "It is starting." if wiring.pending else _BUILDING)
        if not gc.isenabled():
            # Sweeping all that was imported would cost half a second at exit, and pauses in trials.
            gc.freeze()
            gc.enable()
        # Not by the profile's `quiet`, which would hide the jobs of a dry run too.
        if not Narrator.current and not logger.isEnabledFor(logging.DEBUG):
            logger.addFilter(_is_worth_showing)
        if os.environ.get("NICBENCH_SCRIPT") and wiring.pending:
            self._provision_lab()
        self._catch_signals()
        if console.is_detaching():
            self._detach()

    def measure(self, experiment: str, log: Path) -> None:
        """Measure the experiment's missing trials. An error ends the whole process."""
        try:
            self._controller = self._controller or self._wiring.controller(experiment)
            if self._controller and experiment in self._wiring.pending:
                with self._controller.progress.copied_to(log):
                    self._controller.measure(experiment)
                if not self._controller.waiting:
                    self._note_status("running", _BUILDING)
        except Stopped:
            # The signal handler that stopped the trials is still cleaning up, and then exits.
            threading.Event().wait()
        except (UserError, OSError) as error:
            self._abort(explained(error))
        except Exception as error:
            # A fault in an experiment's code. Snakemake would go on with the hosts still held.
            with suppress(OSError), log.open("a", encoding="utf-8") as file:
                file.write(self._redacted(traceback.format_exc()))
            self._abort(
                f"the code of the experiment {experiment} raised {error!r}\nThe log is {log}"
            )

    @plain_errors()
    def succeed(self) -> None:
        """Print the answer and how the trials ended.

        The exit status is 1 if a trial failed, or if no trial of some target could be run.
        """
        wiring = self._wiring
        folder = wiring.planner.folder
        status_line.clear()
        if has_answer := folder.exists() and wiring.stamps.is_current(Job("verdicts")):
            print(f"\n{printable_lines(wiring.summary.answer())}\n")
        stale = wiring.stamps.out_of_date()
        ending = wiring.summary.ending(wiring.experiments, stale, after_answer=has_answer)
        print(printable_lines(ending.text), flush=True)
        if wiring.planner.request.profile and (folder.path / PROFILE_TABLE).exists():
            print(
                f"The CPU profiles are in {PROFILE_TABLE}, and the report has their flame graphs."
            )
        problem = ""
        if not ending.with_failures.isdisjoint(wiring.pending):
            problem = "some trials failed. Fix the causes above, and give the same command again."
        elif targets := self._unmeasured_targets():
            problem = f"no trial of {', '.join(targets)} could be run, for the reasons above."
        self._finish("failed" if problem else "done", ending.text)
        if problem:
            raise UserError(problem)

    def _unmeasured_targets(self) -> list[str]:
        """Return the targets whose trials are all unsupported. A group counts as one target."""
        planner = self._wiring.planner
        targets = {name: [name] for name in planner.asked}
        for target, group in GROUPS.items():
            members = [name for name, each in descriptions().items() if each.group == group]
            if targets.keys() >= set(members):
                targets = {name: targets[name] for name in targets if name not in members}
                targets[target] = members

        def statuses(experiments: list[str]) -> set[str]:
            tables = (planner.folder.path / f"tables/{name}-trials.csv" for name in experiments)
            rows = (row for table in tables for row in csvrows.read(table, ("standing", "status")))
            return {row["status"] for row in rows if row["standing"] == "current"}

        return [target for target in targets if statuses(targets[target]) == {"unsupported"}]

    def fail(self) -> None:
        message = f"Some results could not be built. The logs are in {self._wiring.folder}/logs"
        self._finish("failed", message, cause=message)

    def _provision_lab(self) -> None:
        """Install the lab's programs for `./run`. Other machines are never changed unasked."""
        planner = self._wiring.planner
        if not planner.inventory.file.lab:
            return
        command = [sys.executable, "-P", "-m", "nicbench", "provision", "--yes"]
        # Elsewhere, the package that has perf depends on the kernel.
        if planner.request.profile and platform.freedesktop_os_release()["ID"] == "debian":
            command += [f"--package={name}" for name in (*PERF.apt, flame_graph.PACKAGE)]
        command += ["--experiments", ",".join(self._wiring.pending), "--", planner.testbed]
        if subprocess.run(command).returncode:
            self._abort("the lab's programs could not be installed.")

    def _detach(self) -> None:
        """Log in to the hosts, whose questions and errors need the terminal, and then leave it."""
        wiring = self._wiring
        try:
            if wiring.pending and (controller := wiring.controller(wiring.pending[0])):
                self._controller = controller
                if errors := controller.open():
                    self._abort("\n  ".join(["the run was not started:", *map(str, errors)]))
                controller.begin()
        except (UserError, OSError) as error:
            self._abort(explained(error))
        log = Path(wiring.folder, status.LOG)
        console.detach(
            log,
            f"The run has started, and goes on after you log out. It writes to {log}.\n"
            f"To see how far it is: {invocation.command('status', wiring.folder)}\n"
            f"To stop it: {invocation.command('stop', wiring.folder)}",
        )
        print(f"\n{time.strftime('%F %T %Z')}: process {os.getpid()} has detached.")

    def _note_status(self, state: status.State, message: str = "") -> None:
        if self._lock:
            status.note(self._wiring.planner.folder, state, message)

    def _redacted(self, text: str) -> str:
        return self._controller.progress.secrets.redact_message(text) if self._controller else text

    def _abort(self, message: str) -> NoReturn:
        message = self._redacted(message)
        self._finish("failed", message, cause=message)
        _exit_at_once(1, f"nicbench: {message}")

    def _finish(self, state: str, message: str, cause: str = "") -> None:
        """Let go of the hosts and the folder, and run the inventory's `notify` command.

        `cause` is why the run failed, where the records do not tell.
        """
        logger.removeFilter(_is_worth_showing)
        if self._controller:
            self._controller.close()
        if cause:
            self._note_status("failed", cause)
        elif self._lock:
            status.forget(self._wiring.planner.folder)
        if self._wiring.pending:
            notify(self._wiring.planner.inventory, state, message)
        if lock := self._lock:
            self._lock = None
            lock.close()

    def _catch_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            handler = signal.getsignal(number)
            # `nohup` is heeded. A shell has every background job ignore SIGINT, which is not.
            stays_ignored = handler is signal.SIG_IGN and number != signal.SIGINT
            if handler != self._on_signal and not stays_ignored:
                with suppress(ValueError):  # Only the main thread may set a handler.
                    signal.signal(number, self._on_signal)
                    self._earlier_handlers[number] = handler

    def _on_signal(self, number: int, _: FrameType | None) -> None:
        """Clean up the hosts and exit. A run that only builds leaves the signal to Snakemake."""
        if self._controller is None and self._lock is None:
            if Narrator.current:
                Narrator.current.interrupted = True
            signal.signal(number, self._earlier_handlers[number])
            signal.raise_signal(number)
            return
        signal.signal(number, signal.SIG_DFL)
        if self._controller:
            self._controller.close()
        self._note_status("stopped")
        message = "\nnicbench: stopped. Give the same command to go on."
        with suppress(UserError, OSError):
            if stale := Stamps(self._wiring.planner.folder, self._wiring.settings).out_of_date():
                notice = outcome.out_of_date_notice(stale, self._wiring.summary.to_rebuild())
                message += f"\n{notice}"
        _exit_at_once(128 + number, message)


def _exit_at_once(exit_status: int, message: str) -> NoReturn:
    """Exit without waiting for the measuring thread, as Snakemake would."""
    status_line.say(message)
    sys.stdout.flush()
    os._exit(exit_status)


def _is_worth_showing(record: logging.LogRecord) -> bool:
    """Filter out plain Snakemake's account of each job, which would drown the trials' progress."""
    if str(getattr(record, "event", "")) in _ROUTINE_EVENTS:
        return False
    return not str(record.msg).startswith(_ROUTINE_MESSAGES)
