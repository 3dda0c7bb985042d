"""The `nicbench` command: gathers the subcommands, and turns mistakes into messages."""

import importlib
import pkgutil
import sys

import typer

from nicbench import commands
from parsers import ParseError
from store.errors import UserError


def build() -> typer.Typer:
    app = typer.Typer(
        help="Does a security workload belong on the host or on the SmartNIC? Measure it.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(lambda: None)
    for found in pkgutil.iter_modules(commands.__path__):
        module = importlib.import_module(f"{commands.__name__}.{found.name}")
        settings = getattr(module, "CONTEXT_SETTINGS", None)
        app.command(found.name.rstrip("_"), context_settings=settings)(module.command)
    return app


def main() -> None:
    try:
        build()(prog_name="nicbench")
    except (UserError, ParseError, OSError) as error:
        sys.exit(f"nicbench: {error}")
