"""Device profiles: what a kind of card or host offers, and how its use is proven."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hosts.config.fields import Line, Name, PlainPath, Variable
from store import lists, paths, yamlfile
from store.errors import unknown
from store.yamlfile import Model

FOLDER = Path(__file__).resolve().parents[1] / "profiles"

Arguments = Annotated[tuple[Line, ...], BeforeValidator(lists.check_arguments)]


class Evidence(Model):
    """What shows that hardware did the work. All that is given must hold."""

    open_files: tuple[Line, ...] = ()
    """Patterns for the path of the accelerator's device file. The measured program must have a
    matching file open. That shows that it loaded the accelerator, but not that the accelerator did
    any work."""
    counter: str | None = None
    """A shell command that prints one number, which grows by one for each operation."""


class Accelerator(Model):
    """An OpenSSL engine or provider that hands cryptography to hardware."""

    engine: Name | None = None
    """Its name, if it is an OpenSSL engine. OpenSSL supports engines only up to 3.x."""
    provider: Name | None = None
    """Its name, if it is an OpenSSL provider. Providers need OpenSSL 3.0 or later. Give this or
    `engine`."""
    library: Line | None = None
    """If the engine's or provider's file is a link, the name of the library that it points to."""
    by_default: bool = True
    """If false, `accelerator: all` leaves this accelerator out, so a sweep must name it."""
    options: Arguments = ()
    """More arguments for `openssl speed`."""
    environment: dict[Variable, Line] = {}
    """Variables for the programs that use it."""
    async_jobs: tuple[Annotated[int, Field(ge=1, le=4096)], ...] = ()
    """The numbers of asynchronous jobs to measure when a sweep says `async_jobs: all`."""
    algorithms: tuple[Line, ...]
    """The algorithms that the accelerator supports, as patterns such as `rsa*`."""
    evidence: Evidence = Evidence()
    """How to tell that the accelerator did the work. Without a counter, the proof is at best
    `inferred`."""
    root: bool = False
    """The program, or the counter, needs root."""
    # These two decide whether a trial runs and shape no result, so they are in no record's digest.
    left_in_software: tuple[Line, ...] = Field((), exclude=True)
    """Patterns for those `algorithms` that the accelerator accepts but runs in software. Their
    trials are `unsupported`."""
    works_in: tuple[Literal["speed", "servers"], ...] = Field(("speed", "servers"), exclude=True)
    """Where the accelerator works: `speed` means in `openssl speed`, and `servers` means in a
    server that forks, such as NGINX."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.engine is None) == (self.provider is None):
            raise ValueError("give either `engine` or `provider`")
        return self

    def handles(self, algorithm: str) -> bool:
        """Return whether `algorithm` matches one of `algorithms`."""
        return any(fnmatchcase(algorithm, pattern) for pattern in self.algorithms)


class IpsecOffload(Model):
    """A hardware mode of IPsec."""

    ciphers: tuple[Name, ...]
    """The ciphers that it offloads."""
    counter: str | None = None
    """A shell command that prints one number, which grows with offloaded traffic. `$INTERFACE` is
    the data interface."""
    counts: Literal["bytes", "packets"] | None = None
    """The unit of `counter`. Without it, the proof of the offload cannot have the grade
    `counted`."""


class TlsOffload(Model):
    """A hardware mode of kernel TLS. In its commands, `$INTERFACE` is the data interface."""

    active: str
    """A shell condition that holds while the mode is on. It runs without root."""
    enter: str
    """A shell command that turns the mode on. It runs as root, and only if the inventory allows
    that."""
    leave: str | None = None
    """A shell command that turns the mode off. Without this, only a reboot does."""
    sessions: Literal["software", "device", "bypass"]
    """How /proc/net/tls_stat counts this mode's sessions: as `software` or as `device` sessions.
    Give `bypass` if the card takes over TCP itself."""
    counter: str
    """A shell command that prints how much the card has encrypted."""
    counts: Literal["bytes", "records"]
    """The unit of `counter`. `records` means TLS records, each of which holds at most 16 KiB."""
    fallbacks: str | None = None
    """A shell command that prints how much of the encryption the driver left to the CPU."""
    root: bool = False
    """The counters need root."""
    versions: tuple[Literal["1.2", "1.3"], ...]
    """The TLS versions that it offloads."""
    containers: bool = True
    """False if it does not work with containers."""


class HardwareRandom(Model):
    """A hardware random generator that can be read as a character device."""

    device: PlainPath = "/dev/hwrng"
    """The character device to read."""
    source: str = "cat /sys/class/misc/hw_random/rng_current"
    """A shell command that names the generator behind the device, as Linux may have several."""
    names: tuple[Line, ...]
    """Patterns for the generator's name. The output of `source` must match one of them."""
    root: bool = True
    """Reading the device needs root."""


class Cryptodev(Model):
    """A DPDK crypto driver. Its device must be bound already: nicbench binds and unbinds nothing."""

    driver: Name
    """DPDK's name for it, such as `crypto_cn10k`."""
    pci: tuple[Annotated[str, Field(pattern=r"^[0-9a-f]{4}:[0-9a-f]{4}$")], ...] = ()
    """The PCI ids that the hardware may have, as `vendor:device`. nicbench uses the first matching
    PCI function that is bound to VFIO."""
    arguments: Arguments = ()
    """More arguments for DPDK's environment layer, such as `[-a, "0002:20:00.1"]` or `--vdev`."""
    software: bool = False
    """It runs on the CPU, and its results are labelled so."""
    root: bool = True
    """It needs root, as huge pages and VFIO do."""


def _check_regex(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


class Check(Model):
    """Something `doctor` looks at, such as the card's mode. The command must change nothing."""

    command: str
    """A shell command that changes nothing."""
    expect: Annotated[str, AfterValidator(_check_regex)]
    """A regular expression that must match somewhere in the command's output."""
    problem: Line
    """What to say if it does not."""
    fix: Line
    """What to do then."""
    root: bool = False
    """The command needs root."""
    blocks: bool = True
    """If false, a failed check gives only a warning."""
    recorded: bool = False
    """If true, the command's output is recorded as a fact of the host. It must then not vary from
    run to run."""


class Profile(Model):
    """What one kind of card or host offers, and how to check it."""

    title: Line
    """The product's name."""
    run_on_hardware: bool
    """Whether nicbench has been run with this profile on the real device."""
    notes: str = ""
    """The sources of the information in this profile."""
    catalogue: Name | None = None
    """The card's name in nicbench's built-in table of SmartNICs and their specifications."""
    emulated: bool = False
    """Marks every result as emulated."""
    environment: dict[Variable, Line] = {}
    """Variables for the measured programs. The inventory's `environment` is applied after these."""
    masked_instructions: tuple[Name, ...] = ()
    """CPU flags that `environment` hides from OpenSSL."""
    management_interfaces: tuple[Line, ...] = ()
    """Patterns of interfaces that must not carry test traffic."""
    accelerators: dict[Name, Accelerator] = {}
    """OpenSSL engines and providers, by name."""
    ipsec_offload: dict[Literal["crypto", "packet"], IpsecOffload] = {}
    """The IPsec offloads, by strongSwan's `hw_offload` mode: `crypto` or `packet`."""
    tls_offload: dict[Name, TlsOffload] = {}
    """The ways in which the card can offload kernel TLS, each under a name that you choose."""
    hardware_random: HardwareRandom | None = None
    """The hardware random generator."""
    facts: dict[Name, str] = {}
    """Shell commands whose output is recorded. The output must not vary from run to run."""
    checks: dict[Name, Check] = {}
    """Readiness checks, by name."""
    cryptodevs: dict[Name, Cryptodev] = {}
    """The DPDK drivers that the experiment `cryptodev` measures, in addition to DPDK's OpenSSL
    driver."""
    # They name experiments, which hosts know nothing of, so `analysis.claims.published` checks them.
    published: tuple[Any, ...] = ()
    """Rates that someone has published for the device. nicbench compares your results with them."""


def known(beside: Path) -> dict[str, Path]:
    """Return each profile's file by name. One in `beside/profiles` hides a shipped one."""
    shipped = paths.yaml_files(FOLDER)
    own = paths.yaml_files(beside / "profiles")
    return shipped | {name.lower(): own[name] for name in own if name.lower() in shipped} | own


def read(path: Path) -> Profile:
    """Read a profile, with what it inherits through `like`."""
    return yamlfile.validate(Profile, _load_with_base(path))


def refuse_reserved_names(path: Path, reserved: Iterable[tuple[str, str]]) -> None:
    """Refuse a profile that has an entry under one of these pairs of section and name."""
    document = _load_with_base(path)
    for section, name in reserved:
        if name in (document.get(section) or ()):
            yamlfile.refuse(document, [section, name], f"'{name}' is a reserved name")


def _load_with_base(path: Path) -> dict[str, Any]:
    """Return a profile's YAML, merged over the shipped profile that its `like` names.

    Named entries, such as accelerators, are added to those of the base.
    """
    # An empty file has no key from which an error could take its location.
    document = yamlfile.load(path) or {yamlfile.LocatedText.at("title", f"{path}, line 1"): None}
    if "like" not in document:
        return document
    shipped = {other.stem: other for other in sorted(FOLDER.glob("*.yaml")) if other != path}
    if str(document["like"]) not in shipped:
        yamlfile.refuse(document, ["like"], unknown("profile", document["like"], shipped))
    base = _load_with_base(shipped[document.pop("like")])
    for key, inherited in base.items():
        own = document.get(key)
        if key not in document:
            document[key] = inherited
        elif isinstance(inherited, dict) and isinstance(own, dict):
            document[key] = {name: inherited[name] for name in inherited if name not in own} | own
    return document
