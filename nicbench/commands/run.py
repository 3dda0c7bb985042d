import os
import sys

import typer

from nicbench import ROOT

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def command(context: typer.Context) -> None:
    """Run the workflow from any folder. The arguments are Snakemake's; with none, `all`."""
    snakefile = f"--snakefile={ROOT / 'workflow' / 'Snakefile'}"
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", snakefile, *context.args])
