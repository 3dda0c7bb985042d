"""Writes reference.md from the commands' help, the models' docstrings and the tables of meanings.

Run it from the root of the clone: `python -m docs.reference`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from analysis import caveat_kinds
from analysis.claims import model as claims
from analysis.claims.published import PublishedFigure
from docs import metrics
from experiments import registry
from experiments.definition import Needs
from experiments.tools.openssl.run import SpeedSettings
from experiments.tools.tunnels.run import TunnelSettings
from experiments.workload import schema as workload
from figures.kit import style
from hosts.config import inventory, profile
from nicbench.commands.main import build
from nicbench.engine.request import Request
from nicbench.engine.search import Search
from nicbench.engine.sweep import Frame
from store import limit

PAGE = Path(__file__).with_suffix(".md")
#: By page section: each model, under the heading that says where its keys stand.
FILES: dict[str, dict[str, type[BaseModel]]] = {
    "Inventories": {
        "The inventory file": inventory.InventoryFile,
        "A host": inventory.HostEntry,
        "A meter": inventory.Meter,
    },
    "Profiles": {
        "The profile file": profile.Profile,
        "An accelerator": profile.Accelerator,
        "An accelerator's evidence": profile.Evidence,
        "An IPsec offload": profile.IpsecOffload,
        "A TLS offload": profile.TlsOffload,
        "A hardware random generator": profile.HardwareRandom,
        "A cryptodev": profile.Cryptodev,
        "A check": profile.Check,
        "A published rate": PublishedFigure,
    },
    "Workloads": {
        "The workload file": workload.WorkloadFile,
        "A command": workload.Command,
        "Under prepare and measure": workload.Timed,
        "Under serve": workload.Service,
        "Under ready": workload.Ready,
        "A metric": workload.MetricEntry,
        "A requirement": workload.RequireEntry,
        "A program": workload.ProgramEntry,
    },
    "Claims": {"The claims file": claims.Study, "A claim": claims.Claim, "A part": claims.Part},
    "Sweeps": {
        "Keys of every block": Frame,
        "A search": Search,
        "An OpenSSL benchmark": SpeedSettings,
        "A flow through a tunnel": TunnelSettings,
    },
}
#: The kinds of warning, under the sentence that introduces each group.
WARNINGS = {
    "These are found in a single trial or log.": caveat_kinds.OF_TRIALS,
    "These are found by checking a run's results against each other. A check is skipped if the "
    "run lacks the results that it needs. Some checks need `speed`, so include it in the run.": (
        caveat_kinds.OF_RESULTS
    ),
    "These concern one comparison, and appear only in the column `withheld`.": (
        caveat_kinds.OF_COMPARISONS
    ),
    "These come from `nicbench compare`, in its `warnings.csv`.": caveat_kinds.BETWEEN_RUNS,
}
_HEADINGS = {model: heading for models in FILES.values() for heading, model in models.items()}


def text() -> str:
    parts = [
        "# Reference",
        "<!-- Do not edit. In a clone, `python -m docs.reference` writes this page. -->",
        "This page is generated from the code. The [glossary](glossary.md) explains its terms.",
        " · ".join(map(_link, ["Commands", "Settings", *FILES, "Metrics", "Limits", "Warnings"])),
        "## Commands",
        *_commands(),
        "## Settings",
        "Give them to `nicbench run` as `--config KEY=VALUE ...`, or in a `--configfile`.",
        _table(["Key", "Meaning"], ((f"`{k}`", _meaning(v)) for k, v in _fields(Request))),
        "You can also put the following settings in the study folder's `style.yaml`.",
        _table(["Key", "Meaning"], ((f"`{k}`", v) for k, v in style.SETTINGS.items())),
    ]
    for section, models in FILES.items():
        parts.append(f"## {section}")
        if section == "Profiles":
            parts.append(
                "nicbench ships these profiles. The last three columns list each profile's modes of "
                "IPsec offload, its modes of TLS offload, and its DPDK crypto drivers."
            )
            parts.append(_shipped_profiles())
        if section == "Sweeps":
            parts.append(
                "A sweep file lists blocks, each of which describes a group of points. The first tables "
                "below list the keys that experiments share. The later tables list the keys of "
                "each experiment."
            )
        for heading, model in models.items():
            parts += [f"### {heading}", *_keys(model)]
    return "\n\n".join([*parts, *_experiments(), *_metrics(), *_limits(), *_warnings()]) + "\n"


def _commands() -> Iterator[str]:
    group: Any = typer.main.get_command(build())
    for name, command in group.commands.items():
        yield f"### nicbench {name}"
        yield command.help
        rows = [(f"`{_usage(each)}`", _help(each)) for each in command.params if each.help]
        yield _table(["Argument", "Meaning"], rows)


def _usage(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar or parameter.name.upper())
    return (
        f"{', '.join(parameter.opts + parameter.secondary_opts)} {parameter.metavar or ''}".strip()
    )


def _help(parameter: Any) -> str:
    default = "" if parameter.default in (None, False) else f" Default: `{parameter.default}`."
    return " ".join(parameter.help.split()) + default


def _shipped_profiles() -> str:
    rows = []
    for path in sorted(profile.FOLDER.glob("*.yaml")):
        it = profile.read(path)
        offers = [it.accelerators, it.ipsec_offload, it.tls_offload, it.cryptodevs]
        rows.append([f"`{path.stem}`", it.title, *map(_code, offers)])
    return _table(["Shipped", "Device", "Accelerators", "IPsec", "TLS", "DPDK"], rows)


def _experiments() -> Iterator[str]:
    for name, description in registry.descriptions().items():
        experiment = registry.load(name)
        yield f"### {name}"
        yield _needs("device", experiment.device)
        if experiment.client:
            yield _needs("client", experiment.client)
        yield f"Factors: {_code(description.factors)}."
        yield from _keys(experiment.settings)
        if experiment.options.model_fields:
            yield f"Under a host's `options.{name}`:"
            yield from _keys(experiment.options)


def _needs(role: str, needs: Needs) -> str:
    sentences = []
    if needs.root:
        sentences.append("needs root access.")
    if needs.programs:
        sentences.append(f"needs {_code(program.name for program in needs.programs)}.")
    if needs.optional:
        sentences.append(f"may need {_code(program.name for program in needs.optional)}.")
    if needs.ports:
        ports = ", ".join(f"{it.default}/{it.protocol} (`{it.name}`)" for it in needs.ports)
        sentences.append(f"listens on {ports}.")
    return f"The {role} {' It '.join(sentences)}"


def _metrics() -> Iterator[str]:
    yield "## Metrics"
    yield (
        "These are the values of the column `metric`. In a name, HOST is `server`, `nic` or `client`. "
        "STAT is `mean`, `min`, `max`, or a percentile such as `p50` or `p99`. A workload of your own "
        "adds the metrics that it names."
    )
    for heading, meanings in metrics.MEANINGS.items():
        yield f"### {heading}"
        yield _table(["Metric", "Unit", "Meaning"], ((f"`{k}`", *v) for k, v in meanings.items()))


def _limits() -> Iterator[str]:
    yield "## Limits"
    yield (
        "The column `limit` says what kept a rate from being higher. "
        "[Why is it slow?](why-is-it-slow.md) says how that is found, and what to do about it."
    )
    yield _table(["Limit", "Meaning"], ((f"`{k}`", v) for k, v in limit.MEANINGS.items()))


def _warnings() -> Iterator[str]:
    yield "## Warnings"
    yield (
        "A warning never removes a trial, but it withholds every verdict that it could reverse. "
        "If a problem may have made one side look worse, nicbench withholds any verdict against "
        "that side. That side can still win. If a problem may have made one side look better, "
        "nicbench withholds any verdict in that side's favour. That side can still lose. "
        "In the tables below, “the side” is the one that the warning is about. "
        "The ids below appear in `checks.csv`. They also appear in the column `check` of each "
        "experiment's table, and in the columns `flags` and `withheld` of the table of advice. "
        "If an experiment that you wrote gives a warning of its own, "
        "no verdict is given."
    )
    for introduction, kinds in WARNINGS.items():
        yield introduction
        rows = ((f"`{k}`", f"**{v.title}.** {v.meaning}", v.effect) for k, v in kinds.items())
        yield _table(["Id", "Meaning", "Effect on a verdict"], rows)


def _keys(model: type[BaseModel]) -> Iterator[str]:
    """Keys that a model inherits from one on this page are given there alone."""
    base = next((each for each in model.__mro__[1:] if each in _HEADINGS), None)
    if base:
        yield f"Takes the keys of {_link(_HEADINGS[base])}."
    inherited = dict(_fields(base)) if base else {}
    rows = [
        (f"`{key}`", _default(field), _meaning(field))
        for key, field in _fields(model)
        if key not in inherited
    ]
    if rows:
        yield _table(["Key", "Default", "Meaning"], rows)


def _fields(model: type[BaseModel]) -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if not field.description:
            raise ValueError(f"{model.__module__}.{model.__name__}.{name} needs a docstring")
        yield field.alias or name, field


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "Required"
    default = field.get_default(call_default_factory=True)
    if isinstance(default, BaseModel) or default in (None, "", (), [], {}):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _meaning(field: FieldInfo) -> str:
    words = " ".join(str(field.description).split())
    choices = _choices(field.annotation)
    unsaid = any(str(choice) not in words for choice in choices)
    return f"{words} One of {_code(choices)}." if unsaid else words


def _choices(annotation: object) -> tuple[object, ...]:
    """The values of a `Literal`, also of an optional one."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return arguments
    if origin is Annotated or arguments[1:] == (type(None),):
        return _choices(arguments[0])
    return ()


def _code(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _link(heading: str) -> str:
    return f"[{heading}](#{heading.lower().replace(' ', '-')})"


def _table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    cells = ([re.sub(r"\||(?<=[/-])<", r"\\\g<0>", cell) for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
