"""Gives an OpenSSL program one accelerator or none, and records the evidence of which it got."""

import functools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from experiments.definition import Offer, SettingsT, expand_all
from experiments.tools.openssl import inspection, mask
from experiments.tools.openssl.algorithms import ALGORITHMS, Algorithm
from experiments.tools.requirements import as_root
from experiments.tools.templates import render
from experiments.trial import Daemon, Invalid, Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.config.profile import Accelerator, Profile
from hosts.errors import HostError
from hosts.facts import Facts, version_at_least
from hosts.host import Host
from hosts.programs import OPENSSL
from store.errors import unknown
from store.records import Step

#: The kinds of program that a profile says an accelerator works in.
ProgramKind = Literal["speed", "servers"]

_CONFIG = Path(__file__).with_name("openssl.cnf.j2")
_LOAD_ERROR = re.compile(
    r"invalid engine|ENGINE_(by_id|set_default)\(.*\) failed|OPENSSL_init_ssl\(\) failed"
    r"|error configuring OpenSSL",
    re.IGNORECASE,
)
_WHY_UNUSABLE: dict[ProgramKind, str] = {
    "speed": "leaves `openssl speed` in software",
    "servers": "cannot be loaded by a server that forks, as NGINX does",
}


def choices(profile: Profile) -> list[str]:
    """Return the levels of `accelerator` that a sweep may name for this profile."""
    return ["none", "all", *sorted(profile.accelerators)]


OFFER = Offer(
    "accelerator",
    "accelerators",
    reserved=("none", "all"),
    choices=choices,
    check=inspection.unusable_accelerators,
)


def expand(point: SettingsT, device: HostSpec, algorithm: str) -> list[SettingsT]:
    """Turn `accelerator: all` into software and each accelerator that handles the algorithm."""
    names = [
        name
        for name, accelerator in device.profile.accelerators.items()
        if accelerator.by_default and accelerator.handles(algorithm)
    ]
    return expand_all(point, "accelerator", ["none", *names])


@dataclass(frozen=True)
class Setup:
    """How to start a program so that it gets the trial's accelerator."""

    trial: Trial
    #: Where to run the program: as root, if the accelerator needs it.
    host: Host
    accelerator: Accelerator | None
    environment: dict[str, str]

    @property
    def engine(self) -> str | None:
        """The engine that the program must load itself. The configuration loads a provider."""
        return self.accelerator.engine if self.accelerator else None

    @property
    def counter(self) -> str:
        """The command that prints the accelerator's count of operations, or ""."""
        return (self.accelerator.evidence.counter or "") if self.accelerator else ""

    @property
    def open_files_flag(self) -> str:
        """Tells modules.sh to list open files: only if the profile names some, as that is slow."""
        offered = self.host.spec.profile.accelerators.values()
        return "yes" if any(each.evidence.open_files for each in offered) else ""

    def with_functions(self, script: str) -> str:
        """Return the script, preceded by the command that defines the functions of modules.sh."""
        return f". {self.host.write('modules.sh', _shell_functions())}; {script}"

    def record_modules(self, daemon: Daemon) -> None:
        """Record a daemon's libraries and devices as the step `loaded`. Call it after the load."""
        listing = f"list_modules $nb_pid '{self.open_files_flag}' '' </dev/null"
        script = self.with_functions(f"nb_identify {daemon.handle} && {listing}")
        output = self.host.ask(script, what="a look at the program")
        self.trial.steps["loaded"] = Step(self.host.name, script, output)


@functools.cache
def _shell_functions() -> str:
    return Path(__file__).with_name("modules.sh").read_text(encoding="utf-8")


@contextmanager
def use(
    trial: Trial,
    name: str,
    algorithm: str,
    host: Host | None = None,
    program: ProgramKind = "servers",
) -> Iterator[Setup]:
    """Yield the set-up for the accelerator `name`, and read its counter around the block.

    The block starts the program in the set-up's environment, and records its modules.
    """
    host = host or trial.device
    offered = host.spec.profile.accelerators
    mask.prove_profile_mask(trial, host)
    accelerator = None
    if name != "none":
        if name not in offered:
            raise Unsupported(unknown("accelerator", name, offered))
        accelerator = offered[name]
        require_usable(name, accelerator, algorithm, program, trial.facts[host.name])
        if program == "servers" and algorithm in ALGORITHMS:
            record_software_speed(trial, host, ALGORITHMS[algorithm])
        if accelerator.root:
            host = as_root(host)
    # Our own file, since the system's may load an accelerator unasked.
    config = render(_CONFIG, provider=accelerator.provider if accelerator else None)
    environment = dict(accelerator.environment) if accelerator else {}
    environment["OPENSSL_CONF"] = host.write(f"openssl-{name}.cnf", config)
    trial.evidence["accelerators"] = {
        "asked": name,
        "offered": {key: _signs_of_use(each) for key, each in offered.items()},
    }

    setup = Setup(trial, host, accelerator, environment)
    if setup.counter:
        trial.run("counter-before", host, setup.counter, check=False)
    try:
        yield setup
    except HostError:
        _require_loaded(trial, name)
        raise
    _require_loaded(trial, name)
    if setup.counter:
        trial.run("counter-after", host, setup.counter, check=False)


def record_software_speed(
    trial: Trial, host: Host, algorithm: Algorithm, options: Sequence[object] = ()
) -> None:
    """Record what software does in a CPU second, for an accelerator's gain to be judged by."""
    if openssl := trial.facts[host.name]["programs"].get(OPENSSL.name):
        arguments = tuple(map(str, [*options, *algorithm.arguments]))
        trial.evidence["software_per_cpu_s"] = inspection.software_speed(host, openssl, arguments)


def require_usable(
    name: str, accelerator: Accelerator, algorithm: str, program: ProgramKind, facts: Facts
) -> None:
    """Raise `Unsupported` unless the accelerator can do the algorithm in such a program."""
    version = facts["versions"].get("openssl")
    if not accelerator.handles(algorithm):
        raise Unsupported(f"the accelerator {name} does not do {algorithm}")
    if any(fnmatchcase(algorithm, pattern) for pattern in accelerator.left_in_software):
        raise Unsupported(f"the accelerator {name} leaves {algorithm} in software")
    if program not in accelerator.works_in:
        raise Unsupported(f"the accelerator {name} {_WHY_UNUSABLE[program]}")
    if version and accelerator.engine and version_at_least(version, 4):
        raise Unsupported(f"{name} is an engine, and OpenSSL {version} has no engines")
    if version and accelerator.provider and not version_at_least(version, 3):
        raise Unsupported(f"{name} is a provider, which needs OpenSSL 3, not {version}")


def _signs_of_use(accelerator: Accelerator) -> dict[str, object]:
    """Return what the reader looks for to tell whether a program used the accelerator."""
    return {
        "library": f"{accelerator.engine or accelerator.provider}.so",
        "linked_to": accelerator.library,
        "open_files": list(accelerator.evidence.open_files),
        "counter": bool(accelerator.evidence.counter),
    }


def _require_loaded(trial: Trial, name: str) -> None:
    """Raise `Invalid` if OpenSSL could not load the accelerator, as another try would fail too."""
    if name == "none":
        return
    for step in trial.steps.values():
        output = step.stderr + step.stdout
        if _LOAD_ERROR.search(output):
            cause = inspection.error_summary(output)
            raise Invalid(f"the accelerator {name} did not load ({cause})")
