"""What `nicbench run --help` prints: the targets and settings that there are."""

from collections.abc import Mapping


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
    measuring = {target: f"{names}; then paper and report" for target, names in groups.items()}
    building = {
        "tables": "Tidy tables, summaries, advice, claims and checks",
        "figures": "Every figure, as PDF, SVG and PNG with its data",
        "paper": "paper/paper.pdf, and the same paper in LaTeX (paper/main.tex)",
        "report": "report.html",
    }
    settings = {name: str(field.description) for name, field in Request.model_fields.items()}
    return "\n\n".join(
        [
            "Usage: nicbench run [--detach] [TARGET...] [SNAKEMAKE OPTIONS] [--config KEY=VALUE...]",
            "With no target, `all`. -n shows what would run, and how long it would take.\n"
            "--detach returns once the run has started; see `nicbench status` and `nicbench stop`.",
            _section(
                "Targets that measure what is missing",
                measuring | {name: it.title for name, it in known.items()},
            ),
            _section("Targets that build from the records at hand, and contact no host", building),
            _section("Settings", settings | SETTINGS),
        ]
    )


def _section(title: str, entries: Mapping[str, str]) -> str:
    return "\n".join([f"{title}:", *(f"  {name:<14}{words}" for name, words in entries.items())])
