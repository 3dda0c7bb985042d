"""`nicbench run [TARGETS] [--config KEY=VALUE ...]`."""

import gc
import threading
from typing import Annotated

import typer

from nicbench import ROOT

OPTIONS = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "add_help_option": False,
}


def command(context: typer.Context, help: Annotated[bool, typer.Option("--help")] = False) -> None:
    """Run the workflow from any folder: measure, then build tables, figures, paper and report."""
    if help:
        from nicbench.commands.usage import text

        print(text())
        return
    gc.disable()  # Imports leave no garbage to find. The workflow's start turns it on again.
    from snakemake.cli import main

    try:
        main([f"--snakefile={ROOT / 'workflow' / 'Snakefile'}", *context.args])
    finally:
        # A timer that is left waiting would hold up the exit for up to a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()
