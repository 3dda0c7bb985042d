"""Gives an OpenSSL program one accelerator or none, and gathers the evidence of which it got.

`accelerator_checks.py` judges that evidence.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, TypeVar

from experiments.definition import Offer
from experiments.tools.openssl import looking, mask, software
from experiments.tools.openssl.algorithms import ALGORITHMS
from experiments.tools.openssl.loading import complaint, unusable_accelerators
from experiments.tools.templates import render
from experiments.trial import Invalid, Trial, Unsupported
from hosts.config.inventory import HostSpec
from hosts.config.profile import Accelerator, Profile
from hosts.config.yamlfile import Model
from hosts.errors import HostError, Refused
from hosts.facts import Facts, at_least
from hosts.host import Host
from store.errors import unknown

_CONFIG = Path(__file__).with_name("openssl.cnf.j2")
_NOT_LOADED = re.compile(
    r"invalid engine|ENGINE_(by_id|set_default)\(.*\) failed|OPENSSL_init_ssl\(\) failed"
    r"|error configuring OpenSSL",
    re.IGNORECASE,
)

Use = Literal["speed", "servers"]
_USELESS: dict[Use, str] = {
    "speed": "leaves `openssl speed` in software",
    "servers": "cannot be loaded by a server that forks, as NGINX does",
}

SettingsT = TypeVar("SettingsT", bound=Model)


def choices(profile: Profile) -> list[str]:
    return ["none", "all", *sorted(profile.accelerators)]


OFFER = Offer(
    "accelerator",
    "accelerators",
    reserved=("none", "all"),
    choices=choices,
    check=unusable_accelerators,
)


def each(point: SettingsT, device: HostSpec, algorithm: str) -> Iterator[SettingsT]:
    """The level `all` stands for software and every accelerator that handles the algorithm."""
    level = point.model_dump()["accelerator"]
    offered = device.profile.accelerators
    names = [name for name, it in offered.items() if it.by_default and it.handles(algorithm)]
    for name in ["none", *names] if level == "all" else [level]:
        yield point.model_copy(update={"accelerator": name})


@dataclass(frozen=True)
class Setup:
    trial: Trial
    #: Where to run the program: as root, if the accelerator needs it.
    host: Host
    accelerator: Accelerator | None
    environment: dict[str, str]

    @property
    def engine(self) -> str | None:
        """The program must load an engine itself. A provider is loaded by the configuration."""
        return self.accelerator.engine if self.accelerator else None

    def look(self, handle: str) -> None:
        """Record the libraries and devices that a daemon has open. Call it after the load."""
        looking.at_daemon(self.trial, self.host, handle)


@contextmanager
def using(
    trial: Trial, name: str, algorithm: str, host: Host | None = None, use: Use = "servers"
) -> Iterator[Setup]:
    """Inside the block, start the program with the set-up's environment, and `look` at it."""
    host = host or trial.device
    offered = host.spec.profile.accelerators
    accelerator = None
    mask.prove_profile(trial, host)
    if name != "none":
        if name not in offered:
            raise Unsupported(unknown("accelerator", name, offered))
        accelerator = offered[name]
        require_usable(name, accelerator, algorithm, use, trial.facts[host.name])
        if use == "servers" and algorithm in ALGORITHMS:
            software.note(trial, host, ALGORITHMS[algorithm])
        try:
            host = host.root if accelerator.root else host
        except Refused as error:
            raise Unsupported(str(error)) from None
    # Our own file, since the system's may load an accelerator unasked.
    config = render(_CONFIG, provider=accelerator and accelerator.provider)
    environment = {"OPENSSL_CONF": host.write(f"openssl-{name}.cnf", config)}
    trial.evidence["accelerators"] = {
        "asked": name,
        "offered": {
            key: {
                "library": f"{it.engine or it.provider}.so",
                "linked_to": it.library,
                "open_files": list(it.evidence.open_files),
                "counter": bool(it.evidence.counter),
            }
            for key, it in offered.items()
        },
    }
    counter = accelerator.evidence.counter if accelerator else None
    if counter:
        trial.run("counter-before", host, counter, check=False)
    variables = (accelerator.environment if accelerator else {}) | environment
    try:
        yield Setup(trial, host, accelerator, variables)
    except HostError:
        _require_loaded(trial, name)
        raise
    _require_loaded(trial, name)
    if counter:
        trial.run("counter-after", host, counter, check=False)


def _require_loaded(trial: Trial, name: str) -> None:
    """A program that OpenSSL's complaint has stopped would stop on every other try too."""
    for step in trial.steps.values() if name != "none" else ():
        if _NOT_LOADED.search(said := step.stderr + step.stdout):
            raise Invalid(f"the accelerator {name} did not load ({complaint(said)})")


def require_usable(
    name: str, accelerator: Accelerator, algorithm: str, use: Use, facts: Facts
) -> None:
    version = facts["versions"].get("openssl")
    if not accelerator.handles(algorithm):
        raise Unsupported(f"the accelerator {name} does not do {algorithm}")
    if any(fnmatchcase(algorithm, pattern) for pattern in accelerator.left_in_software):
        raise Unsupported(f"the accelerator {name} leaves {algorithm} in software")
    if use not in accelerator.works_in:
        raise Unsupported(f"the accelerator {name} {_USELESS[use]}")
    if version and accelerator.engine and at_least(version, 4):
        raise Unsupported(f"{name} is an engine, and OpenSSL {version} has no engines")
    if version and accelerator.provider and not at_least(version, 3):
        raise Unsupported(f"{name} is a provider, which needs OpenSSL 3, not {version}")
