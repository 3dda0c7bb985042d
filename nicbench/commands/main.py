"""The `nicbench` command: gathers the subcommands, and turns mistakes into messages."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from nicbench import __version__, commands
from parsers import ParseError
from store.errors import UserError, explained


def _version(asked: bool) -> None:
    if asked:
        print(f"nicbench {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def build() -> typer.Typer:
    app = typer.Typer(
        help="Does a security workload belong on the host or on the SmartNIC? Measure it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        if hasattr(module, "command"):
            app.command(found.name.rstrip("_"), **getattr(module, "OPTIONS", {}))(module.command)
    return app


def main() -> None:
    try:
        build()(prog_name="nicbench")
    except (UserError, ParseError, OSError) as error:
        sys.exit(f"nicbench: {explained(error)}")
