"""The measuring half of a workload, which runs its commands on the hosts."""

import re
import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, create_model

from experiments.definition import Experiment, Finding, Inspection, Needs, Port, expand_all
from experiments.reading import WORKERS
from experiments.tools import searching
from experiments.trial import Share, Trial, Unsupported
from experiments.workload import placeholders
from experiments.workload.factors import ALL, CountOrAll, level_field
from experiments.workload.rules import (
    SHARES,
    STEP,
    Rules,
)
from experiments.workload.schema import Command, ProgramEntry, Service, WorkloadFile
from hosts import network
from hosts.config.fields import Seconds
from hosts.config.inventory import HostSpec
from hosts.config.yamlfile import Model
from hosts.errors import HostError
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program
from hosts.variables import fill_variables
from store.conditions import DEFINITION
from store.records import Level

#: For a command that does a fixed amount of work, which may take any time.
_UNTIMED_LIMIT_S = 600
#: In a trial's folder: where the listed programs are found that the inventory gives a path.
_PROGRAM_FOLDER = ".programs"

#: For each host that runs a command of a trial, the values of the placeholders there.
HostValues = Mapping[Host, Mapping[str, str]]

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
    #: The factors of which each of several clients gets a share.
    spread: Sequence[str]

    def experiment(self) -> Experiment[Any]:
        """Return the workload as the trial loop runs it."""
        fields: dict[str, Any] = {
            name: (level_field(kind, self.rules.first_types.get(name)), ...)
            for name, kind in self.rules.factors
        }
        fields |= dict.fromkeys(self._worker_counts, (CountOrAll, ...))
        commands = Field(self.rules.commands, description="A digest of the workload's commands.")
        fields[DEFINITION] = (Literal[self.rules.commands], commands)
        settings = create_model(
            "Settings",
            __base__=Model,
            duration_s=(Seconds, ...),
            **fields,
        )
        return Experiment(
            settings=settings,
            measure=self._measure,
            measuring_s=lambda point: point.duration_s,
            device=self._needs("device"),
            client=self._needs("client") if self._has_client else None,
            expand=self._expand,
            inspect=self._inspect,
            external=self._roles == {"client"},
            several_clients=self._takes_several_clients,
        )

    @property
    def _worker_counts(self) -> list[str]:
        """The factors that may have the level `all`. Only a setting may differ between devices."""
        return [
            name
            for name, kind in self.rules.factors
            if name in WORKERS and name in self.rules.settings and kind == "int"
        ]

    def _expand(self, point: Any, _: HostSpec, facts: Facts) -> list[Any]:
        for name in self._worker_counts:
            (point,) = expand_all(point, name, [facts.get("cores") or 1])
        return [point]

    @property
    def _takes_several_clients(self) -> bool:
        """A device that is given its client's address can serve only that one."""
        names_client = self.file.uses("client_address", "device") or self._in_files(
            "client_address"
        )
        return self.file.measure.host == "client" and not names_client

    @property
    def _roles(self) -> set[str]:
        return {command.host for _, command in self.file.commands}

    @property
    def _has_client(self) -> bool:
        named = any(map(self._uses_placeholder, ("client_address", "client_cores")))
        return named or "client" in self._roles

    def _uses_placeholder(self, name: str) -> bool:
        return self.file.uses(name) or self._in_files(name)

    def _in_files(self, name: str) -> bool:
        return any(f"{{{name}}}" in text for text in self.files.values())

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
        findings += [Finding("failed", problem) for problem in self._obstacles()]
        return Inspection(findings=tuple(findings))

    def _obstacles(self) -> Iterator[str]:
        """Yield why the workload cannot be measured. Its file still loads, so that old runs open."""
        is_search = not all(self.levels.values())
        if is_search and self.file.metrics.keys().isdisjoint(searching.SERVED_METRICS):
            yield searching.NEEDS_SERVED_RATE
        for name in self._worker_counts:
            in_file = "device" in self._roles and self._in_files(name)
            if ALL in self.levels[name] and not (self.file.uses(name, "device") or in_file):
                yield (
                    f"`{name}: all` is the device's number of cores, but no command on the device "
                    f"has {{{name}}}. For a client's cores, write {{client_cores}}"
                )

    def _measure(self, trial: Trial, point: Any) -> None:
        values = self._host_values(trial, point)
        folder = f"{self.name}.{secrets.token_hex(4)}"

        def steps(name: str, command: Command) -> Iterator[tuple[str, Host, Mapping[str, str]]]:
            for index, (host, own) in enumerate(_hosts(command, values)):
                yield f"{name}@{host.name}" if index else name, host, own

        with ExitStack() as stack:
            used = dict(each for _, it in self.file.commands for each in _hosts(it, values))
            for host, own in used.items():
                stack.enter_context(self._trial_folder(host, folder, own))
            for number, command in enumerate(self.file.prepare, start=1):
                for name, host, own in steps(f"prepare-{number}", command):
                    line = self._shell_command(host, folder, command, own)
                    trial.run(name, host, line, command.timeout_s or _UNTIMED_LIMIT_S)
            for number, service in enumerate(self.file.serve, start=1):
                for name, host, own in steps(f"serve-{number}", service):
                    line = shlex.join(["sh", "-c", self._shell_command(host, folder, service, own)])
                    ready = self._ready_condition(service, host.path(f"{name}.log"), own)
                    stack.enter_context(trial.serve(name, host, line, ready))
            self._run_load(trial, folder, values, point.duration_s)

    def _run_load(self, trial: Trial, folder: str, values: HostValues, duration_s: float) -> None:
        load = self.file.measure
        lines = {
            host: self._shell_command(host, folder, load, own) for host, own in _hosts(load, values)
        }
        if self._uses_placeholder("duration_s"):
            trial.measure_together(STEP, lines, duration_s, timeout_s=load.timeout_s)
        else:
            timeout_s = load.timeout_s or _UNTIMED_LIMIT_S + duration_s
            steps = trial.measure_together(STEP, lines, duration_s, timeout_s=timeout_s)
            trial.measuring_s = max(step.ended - step.started for step in steps)

    def _host_values(self, trial: Trial, point: Any) -> HostValues:
        """Return the placeholders of the device, and those of each client with its share of the load."""
        if self._uses_placeholder("address") and not trial.address:
            raise Unsupported(f"{trial.spec.name} has no `address` in the inventory")
        levels = point.model_dump()
        shares = self._shares(trial, levels) if self._has_client else []

        def filled(share: Share | None, levels: Mapping[str, Level]) -> dict[str, str]:
            values = {
                "address": trial.address,
                "duration_s": placeholders.as_text(point.duration_s),
            }
            if share:
                values["client_cores"] = str(share.processes)
            if share and self._uses_placeholder("client_address"):
                values["client_address"] = share.client.address
            for key, service in self.file.listening.items():
                spec = share.client.spec if share and service.host == "client" else trial.spec
                values[key] = str(self._port(key).on(spec))
            return values | self.rules.level_texts(levels)

        found = {}
        if "device" in self._roles:
            found[trial.device] = filled(shares[0] if shares else None, levels)
        for share in shares:
            own = {name: _part(levels[name], share) for name in self.spread} if shares[1:] else {}
            found[share.client] = filled(share, levels | own)
            if shares[1:]:
                entry = {"client": share.client.name, "levels": own}
                trial.evidence.setdefault(SHARES, []).append(entry)
        return found

    def _shares(self, trial: Trial, levels: Mapping[str, Any]) -> list[Share]:
        """Deal the load out by the clients' cores, so that none gets 0 of what it has to divide."""
        cores = sum(share.processes for share in trial.shares())
        totals = [int(level) for name in self.spread if (level := levels[name]) == int(level)]
        return trial.shares(min([cores, *(total for total in totals if total > 0)]))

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


def _part(total: float, share: Share) -> float:
    """Return a client's part of a level. The parts of a whole number are whole, and add up to it."""
    return share.of(int(total)) if total == int(total) else round(total * share.fraction, 6)


def _words(text: str) -> list[str]:
    return re.findall(r"\w(?:[\w.-]*\w)?", text)


def _hosts(command: Command, values: HostValues) -> list[tuple[Host, Mapping[str, str]]]:
    """Return each host that runs a command, with the values of the placeholders there."""
    return [
        (host.root if command.root else host, own)
        for host, own in values.items()
        if (host.spec.role == "client") == (command.host == "client")
    ]


def _is_fixed_program(executable: str) -> bool:
    """Tell whether it is one installed program. `./name` comes from `files` or `prepare`."""
    return "{" not in executable and not executable.startswith("./")
