"""The keys of an inventory file, with the type and the meaning of each."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from hosts.config.fields import (
    Address,
    Line,
    Name,
    PlainPath,
    Port,
    Variable,
    cpu_set,
    matching,
    split_target,
)
from store import loads
from store.records import FORMAT
from store.yamlfile import Model

MAX_NICS = 200
MAX_CLIENTS = 32


def _check_port(target: str) -> str:
    if (port := split_target(target)[2]) and not 0 < int(port) < 65_536:
        raise ValueError(f"{port} is no port")
    return target


def _check_ranges(cpus: str) -> str:
    for part in cpus.split(","):
        if not cpu_set(part):
            raise ValueError(f"{part} holds no CPU. Put the lower number first")
    return cpus


def _link_rate_bit_s(text: object) -> float:
    rate, unit = loads.load_and_kind(text)
    if unit == "op/s" or not 1e6 <= rate <= 1e11:
        raise ValueError(f"give a rate from 1Mbit/s to 100Gbit/s, not {str(text)[:60]!r}")
    return rate


LinkRate = Annotated[float, BeforeValidator(_link_rate_bit_s), WithJsonSchema({"type": "string"})]
Target = Annotated[
    str,
    *matching(
        r"(\w[\w.@\\-]*@)?(\w[\w.-]*(:\d{1,5})?|\[[0-9A-Fa-f:.]+(%[\w.-]+)?\](:\d{1,5})?"
        r"|[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*(%[\w.-]+)?)",
        "write [user@]host[:port], user@[IPv6]:port, or an alias from ssh_config",
    ),
    AfterValidator(_check_port),
]
CpuList = Annotated[
    str,
    *matching(r"\d{1,4}(-\d{1,4})?(,\d{1,4}(-\d{1,4})?)*", 'write it like 2, 0-3 or "0,2"'),
    AfterValidator(_check_ranges),
]
#: Programs run from another folder, and through `env`, which takes a word with `=` as a variable.
ProgramPath = Annotated[
    str,
    *matching(
        r"~?/[^\x00-\x1f\x7f=]+|\w[\w.+-]*",
        "give a name on the PATH, or a path that starts with / or ~/ and has no '='",
    ),
]


# A command that reads a host's power or energy.
class Meter(Model):
    command: Line
    """A shell command, run on this host, that prints one number. Write `${NAME}` to use a variable
    from the host's `environment`."""
    unit: Literal["W", "J"]
    """Give W if the command prints the current power, or J if it prints a cumulative energy counter."""
    root: bool = False
    """The command needs root."""


# One host's settings, as the file gives them. A docstring here would go into the JSON Schema.
class HostEntry(Model):
    ssh: Target | None = None
    """[user@]host[:port], or an alias from ssh_config."""
    address: Address | None = None
    """The IP address where test traffic goes."""
    via: Name | None = None
    """Another host of the inventory, through which SSH reaches this one."""
    key: Line | None = None
    """A private key file, tried before those of ssh_config and the agent."""
    profile: Name = "generic"
    """A shipped profile, or the name of a file in profiles/ beside the inventory."""
    sudo: bool = False
    """Whether nicbench may use sudo, for the few things that need root."""
    programs: dict[Name, ProgramPath] = {}
    """A map from a program's name to its path. Use it to run a program other than the one on PATH."""
    cpus: CpuList | None = None
    """The CPUs to which measured programs are pinned."""
    ports: dict[Name, Port] = {}
    """Ports of the test daemons, by name."""
    environment: dict[Variable, Line] = {}
    """Variables for the measured programs. Their values count as secret unless `public` names them."""
    workdir: PlainPath = "/tmp"
    """The folder on this host in which nicbench makes a private folder for its files."""
    external: bool = False
    """True if nicbench cannot log in to this device, so that you start the measured service on it
    yourself. Only some experiments can measure such a device."""
    options: dict[Name, dict[str, Any]] = {}
    """Options that apply only to this host. Put each experiment's options under its name, as in
    `options.vpn`."""
    public: list[Variable] = []
    """The names under `environment` whose values are no secret, and may be shown and shared."""
    meter: Meter | None = None
    """A command that reads this host's power or energy. Without it, nicbench reads the CPU's RAPL
    energy counters, if the host has them."""
    link_rate: LinkRate | None = None
    """In a lab, the most that this host's data link carries each way, such as `80Mbit/s`."""


class InventoryFile(Model):
    """A nicbench inventory."""

    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    """The version of this format."""
    lab: bool = False
    """If true, nicbench emulates the hosts, in network namespaces on this machine."""
    client: HostEntry | None = None
    """The machine that sends the load."""
    clients: Annotated[dict[Name, HostEntry | None], Field(max_length=MAX_CLIENTS)] = {}
    """Several such machines by name, in place of `client`. They share one load."""
    server: HostEntry | None = None
    """The host with which the cards are compared."""
    nics: Annotated[dict[Name, HostEntry | None], Field(max_length=MAX_NICS)] = {}
    """The cards, by the name that tables and figures will show."""
    ssh_config: Line | None = None
    """A file to use in place of ~/.ssh/config."""
    known_hosts: Line | None = None
    """A file of host keys, besides those that ssh_config names."""
    reconnect_s: Annotated[float, Field(ge=0, le=3600)] = 300
    """How long to wait for a host that went away during a run."""
    notify: Line | None = None
    """A shell command that runs on the controller when measuring ends. It gets the variables
    NICBENCH_STATUS and NICBENCH_MESSAGE."""
