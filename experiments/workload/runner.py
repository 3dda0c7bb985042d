"""The measuring half of a workload, which runs its commands on the hosts."""

import re
import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, create_model

from experiments.definition import Experiment, Finding, Inspection, Needs, Port
from experiments.trial import Trial, Unsupported
from experiments.workload import placeholders
from experiments.workload.rules import (
    STEP,
    TYPES,
    LevelType,
    Rules,
    level_type,
    recorded_level,
    widest,
)
from experiments.workload.schema import Command, ProgramEntry, Service, WorkloadFile
from hosts import network
from hosts.config.fields import Line, Seconds
from hosts.config.yamlfile import Model
from hosts.errors import HostError
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program
from hosts.variables import fill_variables
from store.conditions import DEFINITION

#: For a command that does a fixed amount of work, which may take any time.
_UNTIMED_LIMIT_S = 600
#: In a trial's folder: where the listed programs are found that the inventory gives a path.
_PROGRAM_FOLDER = ".programs"

#: What is left of a workload that only a run folder knows. It has no sweep, so no trial.
RECORDS_ONLY = Experiment(Model, lambda trial, point: None, lambda point: 0.0, Needs())


@dataclass(frozen=True)
class Workload:
    """A workload's checked file, with all that is needed to measure it."""

    name: str
    file: WorkloadFile
    rules: Rules
    #: The text of each of `file.files`.
    files: Mapping[str, str]
    levels: Mapping[str, Sequence[str]]

    def experiment(self) -> Experiment[Any]:
        """Return the workload as the trial loop runs it."""
        fields: dict[str, Any] = {
            name: (_level_field(kind, self.rules.first_types.get(name)), ...)
            for name, kind in self.rules.factors
        }
        commands = Field(self.rules.commands, description="A digest of the workload's commands.")
        fields[DEFINITION] = (Literal[self.rules.commands], commands)
        settings = create_model(
            "Settings",
            __base__=Model,
            duration_s=(Seconds, ...),
            **fields,
        )
        with_client = "client" in self._roles or self._uses_placeholder("client_address")
        return Experiment(
            settings=settings,
            measure=self._measure,
            measuring_s=lambda point: point.duration_s,
            device=self._needs("device"),
            client=self._needs("client") if with_client else None,
            inspect=self._inspect,
            external=self._roles == {"client"},
        )

    @property
    def _roles(self) -> set[str]:
        return {command.host for _, command in self.file.commands}

    def _uses_placeholder(self, name: str) -> bool:
        commands = [command for _, command in self.file.commands]
        texts = [
            text
            for command in commands
            for text in (*command.command, *command.environment.values())
        ]
        return any(f"{{{name}}}" in text for text in (*texts, *self.files.values()))

    def _needs(self, role: str) -> Needs:
        """Return what the role's commands need. A program that a factor names is optional."""
        own = [command for _, command in self.file.commands if command.host == role]
        executables = dict.fromkeys(command.command[0] for command in own)
        chosen = [
            placeholders.in_command(executable, {factor: level})
            for executable in executables
            for factor, levels in self.levels.items()
            for level in levels
            if f"{{{factor}}}" in executable
        ]
        chosen += [name for name in self._called_by_scripts(role) if name not in executables]
        return Needs(
            programs=tuple(
                self._program(executable)
                for executable in executables
                if _is_fixed_program(executable)
            ),
            optional=tuple(
                self._program(executable) for executable in chosen if _is_fixed_program(executable)
            ),
            ports=tuple(
                self._port(key) for key, service in self.file.listening.items() if service in own
            ),
            root=any(command.root for command in own),
        )

    def _called_by_scripts(self, role: str) -> list[str]:
        """Return the listed programs that the role's arguments name, or the scripts among them."""
        own = [command for _, command in self.file.commands if command.host == role]
        words = {word for command in own for text in command.command[1:] for word in _words(text)}
        reached = words | {command.command[0].removeprefix("./") for command in own}
        unread = dict(self.files)
        while names := reached & unread.keys():
            words |= {word for name in names for word in _words(unread.pop(name))}
            reached |= words
        return [name for name in self.file.programs if name in words]

    def _program(self, executable: str) -> Program:
        """Return the program that a command starts with. A path keeps a name of its own."""
        entry = self.file.programs.get(executable.rpartition("/")[2], ProgramEntry())
        name = re.sub(r"[^\w./+-]", "_", executable, flags=re.ASCII)
        return Program(name, entry.version, entry.apt, entry.dnf, places=(executable,))

    def _port(self, key: str) -> Port:
        ready, number = self.file.listening[key].ready, key.removeprefix("port")
        name = f"{self.name}-{number}" if number else self.name
        return Port(name, ready.protocol, ready.port or 0)

    def _inspect(self, host: Host, _: Facts) -> Inspection:
        findings = [
            Finding("warning", f"no command has {{{name}}}, so its levels all measure the same")
            for name, levels in self.levels.items()
            if len(levels) != 1 and not self._uses_placeholder(name) and host.spec.role != "client"
        ]
        for key in self.file.listening:
            port = self._port(key)
            if port.on(host.spec) != port.default and not self._uses_placeholder(key):
                problem = f"the inventory moves port {port.default}, which the commands spell out"
                findings.append(Finding("failed", problem, f'write "{{{key}}}" in its place'))
        return Inspection(findings=tuple(findings))

    def _measure(self, trial: Trial, point: Any) -> None:
        values = self._placeholder_values(trial, point)
        folder = f"{self.name}.{secrets.token_hex(4)}"
        with ExitStack() as stack:
            for host in dict.fromkeys(_host(trial, command) for _, command in self.file.commands):
                stack.enter_context(self._trial_folder(host, folder, values))
            for number, command in enumerate(self.file.prepare, start=1):
                host = _host(trial, command)
                line = self._shell_command(host, folder, command, values)
                trial.run(f"prepare-{number}", host, line, command.timeout_s or _UNTIMED_LIMIT_S)
            for number, service in enumerate(self.file.serve, start=1):
                host, name = _host(trial, service), f"serve-{number}"
                line = shlex.join(["sh", "-c", self._shell_command(host, folder, service, values)])
                ready = self._ready_condition(service, host.path(f"{name}.log"), values)
                stack.enter_context(trial.serve(name, host, line, ready))
            self._run_load(trial, folder, values, point.duration_s)

    def _run_load(
        self, trial: Trial, folder: str, values: Mapping[str, str], duration_s: float
    ) -> None:
        load = self.file.measure
        host = _host(trial, load)
        line = self._shell_command(host, folder, load, values)
        if self._uses_placeholder("duration_s"):
            trial.measure(STEP, host, line, duration_s, timeout_s=load.timeout_s)
        else:
            timeout_s = load.timeout_s or _UNTIMED_LIMIT_S + duration_s
            step = trial.measure(STEP, host, line, duration_s, timeout_s=timeout_s)
            trial.measuring_s = step.ended - step.started

    def _placeholder_values(self, trial: Trial, point: Any) -> dict[str, str]:
        if self._uses_placeholder("address") and not trial.address:
            raise Unsupported(f"{trial.spec.name} has no `address` in the inventory")
        values = {"address": trial.address, "duration_s": placeholders.as_text(point.duration_s)}
        if self._uses_placeholder("client_address"):
            values["client_address"] = trial.client.address
        for key, service in self.file.listening.items():
            values[key] = str(self._port(key).on(_host(trial, service).spec))
        return values | self.rules.level_texts(point.model_dump())

    @contextmanager
    def _trial_folder(self, host: Host, folder: str, values: Mapping[str, str]) -> Iterator[None]:
        """Make a folder with the workload's files, new so that no trial finds what another left."""
        path = host.path(folder)
        host.run(f"mkdir -p {path}")
        try:
            for name, text in self.files.items():
                written = host.write(f"{folder}/{name}", placeholders.in_text(text, values))
                if text.startswith("#!"):
                    host.run(f"chmod u+x {written}")
            for name in self._moved_programs(host):
                self._add_to_path(host, folder, name)
            yield
        finally:
            with suppress(HostError):
                host.run(f"rm -rf {path}")

    def _moved_programs(self, host: Host) -> list[str]:
        """Return the programs that a script may call by name, and that this host has elsewhere."""
        called = self._called_by_scripts("client" if host.spec.role == "client" else "device")
        return [name for name in called if name in host.spec.entry.programs]

    def _add_to_path(self, host: Host, folder: str, name: str) -> None:
        """Write a script of the program's name that starts the program at the inventory's path."""
        found = host.find(self._program(name))
        if name not in found:
            raise Unsupported(f"{host.name}: {name} is not installed")
        host.run(f"mkdir -p {host.path(folder)}/{_PROGRAM_FOLDER}")
        # It takes its folder off the PATH again, since that program may call its own namesake.
        script = f'#!/bin/sh\nPATH=${{PATH#*/{_PROGRAM_FOLDER}:}}\nexec {shlex.quote(found[name])} "$@"\n'
        written = host.write(f"{folder}/{_PROGRAM_FOLDER}/{name}", script)
        host.run(f"chmod u+x {written} && test -x {written}")

    def _shell_command(
        self, host: Host, folder: str, command: Command, values: Mapping[str, str]
    ) -> str:
        executable, *arguments = (placeholders.in_command(text, values) for text in command.command)
        environment = {
            name: placeholders.in_command(text, values)
            for name, text in command.environment.items()
        }
        enter = f"cd {host.path(folder)}"
        if (moved := self._moved_programs(host)) and executable not in moved:
            programs = f"{host.path(folder)}/{_PROGRAM_FOLDER}"
            if own_path := (host.spec.environment | environment).get("PATH"):
                environment["PATH"] = f"{programs}:{own_path}"
            else:
                enter += f' && export PATH={programs}:"$PATH"'
        variables = host.spec.environment | environment
        arguments = fill_variables([executable, *arguments], variables)[1:]
        if executable.startswith("./"):
            line = host.command_at(executable, *arguments, environment=environment)
        elif executable == command.command[0] or host.find(self._program(executable)):
            line = host.command(self._program(executable), *arguments, environment=environment)
        else:
            raise Unsupported(f"{host.name}: {executable} is not installed")
        return f"{enter} && exec {line}"

    def _ready_condition(self, service: Service, log: str, values: Mapping[str, str]) -> str:
        conditions = [
            network.listening(service.ready.protocol, int(values[key]))
            for key, listener in self.file.listening.items()
            if listener is service
        ]
        if service.ready.output:
            conditions.append(f"grep -qsF -e {shlex.quote(service.ready.output)} {log}")
        return " && ".join(conditions) or "true"


def _level_field(kind: LevelType, first_type: LevelType | None) -> Any:
    """Return the type of a factor's field in the settings. See `Rules.first_types`."""
    if first_type is None:
        return Line if kind == "str" else TYPES[kind]

    def parse(given: object) -> object:
        text = str(given)
        is_level = isinstance(given, str | int | float) and text.isprintable()
        if not is_level or widest(kind, level_type([text])) != kind:
            raise ValueError(f"{text[:60]!r} is no level like those in the workload's file")
        return recorded_level(text, first_type)

    return Annotated[Any, BeforeValidator(parse)]


def _words(text: str) -> list[str]:
    return re.findall(r"\w(?:[\w.-]*\w)?", text)


def _host(trial: Trial, command: Command) -> Host:
    host = trial.client if command.host == "client" else trial.device
    return host.root if command.root else host


def _is_fixed_program(executable: str) -> bool:
    """Tell whether it is one installed program. `./name` comes from `files` or `prepare`."""
    return "{" not in executable and not executable.startswith("./")
