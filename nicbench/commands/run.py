import gc
import sys

import typer

from nicbench import ROOT

CONTEXT_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


def command(context: typer.Context) -> None:
    """Run the workflow from any folder. The arguments are Snakemake's; with none, `all`."""
    gc.disable()  # Imports leave no garbage to find. The workflow's start turns it on again.
    from snakemake.cli import main

    sys.argv = ["snakemake", f"--snakefile={ROOT / 'workflow' / 'Snakefile'}", *context.args]
    main()
