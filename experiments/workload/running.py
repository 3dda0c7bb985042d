"""The measuring half of a workload: its commands, on the hosts."""

import re
import secrets
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, create_model

from experiments.definition import Experiment, Finding, Inspection, Needs, Port
from experiments.trial import Trial, Unsupported
from experiments.workload import placeholders
from experiments.workload.model import Command, ProgramEntry, Service, WorkloadFile
from experiments.workload.rules import STEP, TYPES, Rules
from hosts import network
from hosts.config.fields import Line, Seconds
from hosts.config.yamlfile import Model
from hosts.errors import HostError
from hosts.facts import Facts
from hosts.host import Host
from hosts.programs import Program
from store.standing import DEFINITION

#: For a command that does a fixed amount of work, which may take any time.
_UNTIMED_S = 600

#: What is left of a workload that only a run folder knows. It has no sweep, so no trial.
RECORDS_ONLY = Experiment(Model, lambda trial, point: None, lambda point: 0.0, Needs())


@dataclass(frozen=True)
class Workload:
    name: str
    file: WorkloadFile
    rules: Rules
    #: The text of each of `file.files`.
    files: Mapping[str, str]
    levels: Mapping[str, Sequence[str]]

    def experiment(self) -> Experiment[Any]:
        fields: dict[str, Any] = {
            name: (Line if kind == "str" else TYPES[kind], ...) for name, kind in self.rules.factors
        }
        commands = Field(self.rules.commands, description="A digest of the workload's commands.")
        fields[DEFINITION] = (Literal[self.rules.commands], commands)
        settings = create_model(
            "Settings",
            __base__=Model,
            duration_s=(Seconds, ...),
            **fields,
        )
        with_client = "client" in self._roles or self._uses("client_address")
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
        return {each.host for _, each in self.file.commands}

    def _uses(self, name: str) -> bool:
        commands = [each for _, each in self.file.commands]
        texts = [text for each in commands for text in (*each.command, *each.environment.values())]
        return any(f"{{{name}}}" in text for text in (*texts, *self.files.values()))

    def _needs(self, role: str) -> Needs:
        """A program that a factor names may be missing: only its own points are then unsupported."""
        own = [each for _, each in self.file.commands if each.host == role]
        words = dict.fromkeys(each.command[0] for each in own)
        chosen = [
            placeholders.in_command(word, {factor: level})
            for word in words
            for factor, levels in self.levels.items()
            for level in levels
            if f"{{{factor}}}" in word
        ]
        return Needs(
            programs=tuple(self._program(word) for word in words if _is_installed(word)),
            optional=tuple(self._program(word) for word in chosen if _is_installed(word)),
            ports=tuple(self._port(key) for key, it in self.file.listening.items() if it in own),
            root=any(each.root for each in own),
        )

    def _program(self, word: str) -> Program:
        """A path is looked for only there, so its name must be no other program's."""
        entry = self.file.programs.get(word.rpartition("/")[2], ProgramEntry())
        name = re.sub(r"[^\w./+-]", "_", word, flags=re.ASCII)
        return Program(name, entry.version, entry.apt, entry.dnf, places=(word,))

    def _port(self, key: str) -> Port:
        ready, number = self.file.listening[key].ready, key.removeprefix("port")
        return Port(f"{self.name}{number and '-'}{number}", ready.protocol, ready.port or 0)

    def _inspect(self, host: Host, _: Facts) -> Inspection:
        findings = [
            Finding("warning", f"no command has {{{name}}}, so its levels all measure the same")
            for name, levels in self.levels.items()
            if len(levels) != 1 and not self._uses(name) and host.spec.role != "client"
        ]
        for key in self.file.listening:
            port = self._port(key)
            if port.on(host.spec) != port.default and not self._uses(key):
                problem = f"the inventory moves port {port.default}, which the commands spell out"
                findings.append(Finding("failed", problem, f'write "{{{key}}}" in its place'))
        return Inspection(findings=tuple(findings))

    def _measure(self, trial: Trial, point: Any) -> None:
        values = self._values(trial, point)
        folder = f"{self.name}.{secrets.token_hex(4)}"
        with ExitStack() as stack:
            for host in dict.fromkeys(_host(trial, each) for _, each in self.file.commands):
                stack.enter_context(self._workplace(host, folder, values))
            for at, each in enumerate(self.file.prepare, start=1):
                host = _host(trial, each)
                line = self._line(host, folder, each, values)
                trial.run(f"prepare-{at}", host, line, each.timeout_s or _UNTIMED_S)
            for at, service in enumerate(self.file.serve, start=1):
                host, name = _host(trial, service), f"serve-{at}"
                line = shlex.join(["sh", "-c", self._line(host, folder, service, values)])
                ready = self._ready(service, host.path(f"{name}.log"), values)
                stack.enter_context(trial.serve(name, host, line, ready))
            load, host = self.file.measure, _host(trial, self.file.measure)
            untimed_s = None if self._uses("duration_s") else _UNTIMED_S + point.duration_s
            line = self._line(host, folder, load, values)
            limit_s = load.timeout_s or untimed_s
            step = trial.measure(STEP, host, line, point.duration_s, timeout_s=limit_s)
            if untimed_s:
                trial.measuring_s = step.ended - step.started

    def _values(self, trial: Trial, point: Any) -> dict[str, str]:
        if self._uses("address") and not trial.address:
            raise Unsupported(f"{trial.spec.name} has no `address` in the inventory")
        values = {"address": trial.address, "duration_s": placeholders.spelled(point.duration_s)}
        if self._uses("client_address"):
            values["client_address"] = trial.client.address
        for key, service in self.file.listening.items():
            values[key] = str(self._port(key).on(_host(trial, service).spec))
        return values | self.rules.spelled(point.model_dump())

    @contextmanager
    def _workplace(self, host: Host, folder: str, values: Mapping[str, str]) -> Iterator[None]:
        """A new folder for each trial, so that none finds what the last one left."""
        path = host.path(folder)
        host.run(f"mkdir -p {path}")
        try:
            for name, text in self.files.items():
                written = host.write(f"{folder}/{name}", placeholders.in_text(text, values))
                if text.startswith("#!"):
                    host.run(f"chmod u+x {written}")
            yield
        finally:
            with suppress(HostError):
                host.run(f"rm -rf {path}")

    def _line(self, host: Host, folder: str, command: Command, values: Mapping[str, str]) -> str:
        word, *arguments = (placeholders.in_command(each, values) for each in command.command)
        given = {
            name: placeholders.in_command(it, values) for name, it in command.environment.items()
        }
        if word.startswith("./"):
            line = host.command_at(word, *arguments, environment=given)
        elif word == command.command[0] or host.find(self._program(word)):
            line = host.command(self._program(word), *arguments, environment=given)
        else:
            raise Unsupported(f"{host.name}: {word} is not installed")
        return f"cd {host.path(folder)} && exec {line}"

    def _ready(self, service: Service, log: str, values: Mapping[str, str]) -> str:
        conditions = [
            network.listening(service.ready.protocol, int(values[key]))
            for key, each in self.file.listening.items()
            if each is service
        ]
        if service.ready.output:
            conditions.append(f"grep -qsF -e {shlex.quote(service.ready.output)} {log}")
        return " && ".join(conditions) or "true"


def _host(trial: Trial, command: Command) -> Host:
    host = trial.client if command.host == "client" else trial.device
    return host.root if command.root else host


def _is_installed(word: str) -> bool:
    """`./name` comes from `files` or `prepare`."""
    return "{" not in word and not word.startswith("./")
