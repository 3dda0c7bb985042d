"""The `nicbench` command: gathers the subcommands, and turns mistakes into messages."""

import importlib
import pkgutil
import sys
from typing import Annotated

import typer

from nicbench import __version__, commands
from parsers import ParseError
from store.errors import UserError, explained


def _print_version(requested: bool) -> None:
    if requested:
        print(f"nicbench {__version__}")
        raise typer.Exit


def _global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Declare the options that come before a subcommand."""


def build() -> typer.Typer:
    """Return the application, with a subcommand for each module that has a function `command`."""
    app = typer.Typer(
        help="Measure whether a security workload belongs on the host or on a SmartNIC.",
        epilog="To try it on this machine, with an emulated card, start with `run`. For your own "
        "hosts, use `init`, `doctor` and then `run`. Each command explains itself with --help.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_global_options)
    for module_info in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{module_info.name}")
        if hasattr(module, "command"):
            name = module_info.name.rstrip("_")
            app.command(name, **getattr(module, "OPTIONS", {}))(module.command)
    return app


def main() -> None:
    """Run the command line. A user's mistake ends it with a message, and no traceback."""
    try:
        build()(prog_name="nicbench")
    except (UserError, ParseError, OSError) as error:
        sys.exit(f"nicbench: {explained(error)}")
