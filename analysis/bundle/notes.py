"""What a bundle says about itself: instructions, configuration and versions."""

import platform
from importlib import metadata
from pathlib import Path

import yaml

from analysis.bundle.archive import SUMS
from analysis.run import Run, describe
from analysis.tables.outcome import EMULATED
from store.toolkit import toolkit

_LIBRARIES = ("numpy", "pandas", "scipy")
_INSTRUCTIONS = f"""
| Path | What it holds |
|---|---|
| `raw/` | Every trial's commands, output and evidence, and each host's facts |
| `tables/` | What follows from `raw/`; a row's `trial` column names its record |
| `config/` | The inventory, seed and sweep of each measured experiment |
| `versions.yaml` | The versions of nicbench, its libraries, and the measured programs |
| `{SUMS}` | A checksum for every other file |

## Check it

Install the nicbench that `versions.yaml` names under `tables`. None of this contacts a host.

    sha256sum --check --quiet {SUMS}
    nicbench bundle --verify .

The second command names each damaged, missing or added record. It then makes the tables again
from the records, and names each one that differs by a byte.

## Make the tables, figures, paper and report

    nicbench run tables figures paper report --config results=.
"""


def write(run: Run, *, anonymized: bool) -> None:
    measured = {}
    for experiment in run.experiments:
        hosts = {host: facts.get("versions", {}) for host, facts in run.facts(experiment).items()}
        launch = run.launch(experiment)
        recorder = launch.toolkit if launch else run.manifest.toolkit
        measured[experiment] = {"nicbench": dict(recorder), "hosts": hosts}
        if launch:
            _write_yaml(run.path / "config" / f"{experiment}.yaml", dict(launch.config))
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    tables = {"nicbench": dict(toolkit()), "python": platform.python_version(), **libraries}
    _write_yaml(run.path / "versions.yaml", {"tables": tables, "records": measured})
    (run.path / "README.md").write_text(_readme(run, anonymized), encoding="utf-8")


def _write_yaml(path: Path, content: dict[str, object]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")


def _readme(run: Run, anonymized: bool) -> str:
    parts = ["# A nicbench run"]
    if run.manifest.emulated:
        parts.append(f"**{EMULATED}**")
    if run.from_sheet:
        parts.append(run.from_sheet)
    elif run.manifest.imported:
        parts.append("The records were imported from the logs of the study in `raw/manifest.json`.")
    if notice := run.unfinished:
        parts.append(f"**{notice}**")
    if anonymized:
        parts.append("Names and addresses are replaced for blind review. No result is altered.")
    parts.append(
        "\n".join(
            f"- {describe(name).title} (`{name}`): {len(run.trials(name)):,} trials"
            for name in run.experiments
        )
    )
    return "\n\n".join(parts) + "\n" + _INSTRUCTIONS
