"""What `nicbench run --help` prints: the targets and settings that there are."""

import textwrap
from collections.abc import Mapping

from store import invocation

_WIDTH = 100
_OPTIONS = {
    "-n": "Show what would run and how long it would take, and do nothing",
    "--detach": "Run in the background, also after you log out. The commands `status` and `stop` "
    "follow and end such a run",
    "--verbose": "Show Snakemake's own messages. Its other options work too, and -h lists them",
}


def text() -> str:
    """Return the help, made from the experiments' descriptions and the settings' declarations."""
    from experiments.registry import descriptions
    from figures.kit.style import SETTINGS
    from nicbench.engine.request import GROUPS, Request
    from nicbench.readiness import study_folder

    study_folder.register_experiments()
    known = descriptions()
    groups = {
        target: ", ".join(name for name, it in known.items() if it.group == group)
        for target, group in GROUPS.items()
    }
    measuring = {
        target: f"Measure {names}, then build the paper and the report"
        for target, names in groups.items()
    }
    building = {
        "tables": "The measurements, the comparisons and the warnings, as CSV files",
        "figures": "Every figure, as PDF, SVG and PNG with its data",
        "paper": "A draft of a paper, as paper/paper.pdf and in LaTeX",
        "report": "The answer with its evidence, as the web page report.html",
    }
    settings = {name: str(field.description) for name, field in Request.model_fields.items()}
    run = invocation.command("run")
    return "\n\n".join(
        [
            f"Usage: {run} [TARGET...] [OPTIONS] [--config KEY=VALUE...]",
            "Measure what has not been measured yet, build the results, and print the answer.\n"
            "The default target is `all`. A run that was stopped goes on when you repeat its command.",
            f"Example: {run} vpn report --config effort=paper results=mine",
            _section("Options", _OPTIONS),
            _section(
                "Targets that measure",
                measuring | {name: it.title for name, it in known.items()},
            ),
            _section(
                "Targets that only build from what has been measured, and contact no host", building
            ),
            _section("Settings of the run, after --config", settings),
            _section(
                "Settings of the figures and the paper, after --config or in style.yaml", SETTINGS
            ),
        ]
    )


def _section(title: str, entries: Mapping[str, str]) -> str:
    lines = [
        textwrap.fill(words, _WIDTH, initial_indent=f"  {name:<13} ", subsequent_indent=" " * 16)
        for name, words in entries.items()
    ]
    return "\n".join([f"{title}:", *lines])
