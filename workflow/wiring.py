"""The files that the rules ask for and make. Working them out contacts no host."""

import json
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

from snakemake.cli import get_argument_parser

from experiments import request
from experiments.reading import descriptions
from experiments.study import Study
from figures.style import Style
from store.errors import UserError
from workflow import stamps

_STYLE_KEYS = ("figure_width", "font_size", "labels", "device_order")
_GROUPS = {"all": "main", "companions": "companion"}
_VERDICTS = ("claims", "checks", "advice", "unjudged", "timing")
_DOCUMENTS = {"paper": "paper/paper.pdf", "report": "report.html"}


class Wiring:
    def __init__(self, config: Mapping[str, Any]) -> None:
        # Snakemake tells a Snakefile nothing of the targets, and they decide whether to measure.
        self.arguments = get_argument_parser().parse_known_args(sys.argv[1:])[0]
        self.known = list(descriptions())
        self.study = Study(request.parse(config, _STYLE_KEYS), self._asked())
        self.pending = self.study.pending()

        self._path = self.study.folder.path
        self.folder = str(self._path)
        if "{" in self.folder or "}" in self.folder:
            raise UserError(f"results={self.folder}: Snakemake cannot use a path with braces.")
        if self.pending:
            manifest = self.study.manifest(self.pending)
        elif self.study.earlier or self._builds:
            manifest = self.study.folder.manifest()
        else:
            manifest = self.study.manifest([])
        present = {*self.study.folder.experiments(), *self.pending}
        self.experiments = [name for name in self.known if name in present]
        self.figure_sets = ["overview", *self.experiments]

        self._style = json.dumps({key: config[key] for key in _STYLE_KEYS if key in config})
        style = Style.from_config(config)
        style.check(name for name, device in manifest.devices.items() if device.role != "client")
        described = {key: asdict(manifest)[key] for key in ("testbed", "devices", "emulated")}
        self._for_tables = [
            described,
            stamps.code("store", "parsers", "experiments", "analysis", "data"),
        ]
        self._for_figures = [self._for_tables, asdict(style), stamps.code("figures")]
        self._for_documents = [self._for_figures, self.experiments, stamps.code("paper")]

    @property
    def _builds(self) -> bool:
        return not (
            self.arguments.lint or self.arguments.list_rules or self.arguments.list_target_rules
        )

    def _asked(self) -> list[str]:
        if self.arguments.report:
            return []
        targets = self.arguments.targets or ["all"]
        groups = {_GROUPS.get(target) for target in targets}
        return [
            name for name, it in descriptions().items() if name in targets or it.group in groups
        ]

    def command(self, job: str, name: str = "all") -> Callable[..., list[str]]:
        """The command of a job that builds, as a function of the job's outputs."""
        python = (
            "python"
            if self.arguments.software_deployment_method or self.arguments.use_conda
            else sys.executable
        )
        script = str(stamps.ROOT / "workflow/scripts/build.py")
        return lambda _, output: [python, script, job, name, self.folder, self._style, output[-1]]

    def log(self, name: str) -> str:
        return str(self._path / "logs" / f"{name}.log")

    def measured(self, experiment: str) -> str:
        return stamps.stamp(self._path, f"measure_{experiment}", None, intact=False)

    def records(self, experiment: str) -> list[str]:
        if experiment in self.pending:
            return [self.measured(experiment)]
        return [str(self.study.folder.raw / experiment)]

    def tables(self, experiment: str) -> list[str]:
        names = [f"tables/{experiment}{suffix}.csv" for suffix in ("", "-summary", "-trials")]
        launches = len(self.study.folder.launches(experiment)) + (experiment in self.pending)
        return self._made(names, f"tables_{experiment}", [self._for_tables, launches])

    @property
    def verdicts(self) -> list[str]:
        names = [f"tables/{name}.csv" for name in _VERDICTS]
        return self._made(names, "verdicts", [self._for_tables, self.experiments])

    def figure_inputs(self, name: str) -> list[str]:
        # The overview needs no table, but the manifest is written only when measuring starts.
        if name == "overview":
            return [
                self.measured(experiment)
                for experiment in self.pending[-1:]
                if not self.study.earlier
            ]
        return self._requested(name)

    def figures(self, name: str) -> list[str]:
        """Which figures there are depends on the data, so only their index is declared."""
        intact = all((self._path / file).exists() for file in self._indexed(name))
        return self._made([f"figures/{name}.json"], f"figures_{name}", self._for_figures, intact)

    def reported(self, name: str) -> list[str]:
        """The pictures for `snakemake --report`, which comes after they were drawn."""
        files = self._indexed(name) if self.arguments.report else []
        return [str(self._path / file) for file in files if file.endswith(".png")]

    def outputs(self, document: str) -> list[str]:
        return self._made([_DOCUMENTS[document]], f"build_{document}", self._for_documents)

    # Snakemake makes a missing file only if a target asks for it directly, so each target
    # lists all that leads up to it.

    @property
    def experiment_tables(self) -> list[str]:
        return [file for name in self.experiments for file in self._requested(name)]

    @property
    def all_tables(self) -> list[str]:
        return [*self.experiment_tables, *self.verdicts]

    @property
    def all_figures(self) -> list[str]:
        return self.experiment_tables + [
            file for name in self.figure_sets for file in self.figures(name)
        ]

    def experiment(self, name: str) -> list[str]:
        return self.all_tables + (self.figures(name) if name in self.experiments else [])

    def document(self, name: str) -> list[str]:
        return [*self.all_tables, *self.all_figures, *self.outputs(name)]

    @property
    def everything(self) -> list[str]:
        return [*self.document("paper"), *self.outputs("report")]

    def _requested(self, experiment: str) -> list[str]:
        return self.records(experiment) + self.tables(experiment)

    def _made(self, names: list[str], job: str, settings: object, intact: bool = True) -> list[str]:
        stamp = stamps.stamp(self._path, job, settings, intact=intact)
        return [*(str(self._path / name) for name in names), stamp]

    def _indexed(self, name: str) -> list[str]:
        try:
            items = json.loads((self._path / "figures" / f"{name}.json").read_text())["items"]
        except (OSError, ValueError):
            return []
        return [file for item in items for file in item["files"].values()]
