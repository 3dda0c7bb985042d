"""`nicbench run [--detach] [TARGETS] [--config KEY=VALUE ...]`."""

import gc
import io
import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Annotated

import typer

from nicbench import ROOT, __version__
from store.errors import UserError

OPTIONS = {
    "context_settings": {"allow_extra_args": True, "ignore_unknown_options": True},
    "add_help_option": False,
}
#: A YAML list or mapping, or text that the user has quoted for Snakemake already.
_YAML = re.compile(r"""\[.*]|\{.*}|"[^"]*"|'[^']*'|""", re.S)
#: The settings that are lists. A second one looks like an addition, and would replace the first.
_LISTS = ("only", "redo", "labels", "colours", "device_order")


def command(
    context: typer.Context,
    detach: Annotated[
        bool, typer.Option("--detach", help="Return once the run has started.")
    ] = False,
    help: Annotated[bool, typer.Option("--help", help="List the targets and settings.")] = False,
) -> None:
    """Run the workflow from any folder: measure, then build tables, figures, paper and report."""
    if not {"--version", "-v"}.isdisjoint(context.args):
        print(f"nicbench {__version__}")
        return
    if help:
        from nicbench.commands.usage import text

        print(text())
        return
    from nicbench.engine import console

    arguments = list(quote_settings(context.args))
    console.outlive_readers()
    if detach:
        console.fork()
    gc.disable()  # Imports leave no garbage to find. The workflow's start turns it on again.
    from snakemake.cli import main

    _check_arguments(arguments)
    try:
        main([f"--snakefile={ROOT / 'workflow' / 'Snakefile'}", *arguments])
    finally:
        # A timer that is left waiting would hold up the exit for up to a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()


def _check_arguments(arguments: list[str]) -> None:
    """Refuse the mistakes that Snakemake would answer with its whole usage, or with a traceback."""
    from snakemake.cli import get_argument_parser

    from store import yamlfile

    workdir = Path()
    if any(argument.startswith("-") and argument != "--config" for argument in arguments):
        with redirect_stderr(io.StringIO()) as usage:
            try:
                parsed = get_argument_parser().parse_args(arguments)
            except SystemExit as exit:
                if not exit.code:
                    raise
                problem = usage.getvalue().rpartition(": error: ")[2].strip()
                raise UserError(f"{problem}. See `nicbench run --help`.") from None
        for path in parsed.configfile or ():
            yamlfile.load(Path(path))
        workdir = Path(parsed.directory or ".")
    (workdir / ".snakemake").mkdir(parents=True, exist_ok=True)


def quote_settings(arguments: Sequence[str]) -> Iterator[str]:
    """Yield the arguments for Snakemake, with one `--config` in which each value is quoted.

    It would read `2024_01` as a number and `#2` as a comment, and keep only the last `--config`.
    """
    settings, in_config = [], False
    for argument in arguments:
        option, equals, attached = argument.partition("=")
        if argument in ("--config", "-C"):
            in_config = True
        elif option in ("--config", "-C") and equals:
            settings.append(_quote(attached))
        elif in_config and not argument.startswith("-"):
            settings.append(_quote(argument))
        else:
            in_config = False
            yield argument
    for key in _LISTS:
        if len({each for each in settings if each.startswith(f"{key}=")}) > 1:
            raise UserError(f"--config has {key}= twice. Give it once, with commas between.")
    if settings:
        yield from ("--config", *settings)


def _quote(given: str) -> str:
    """Return `KEY=VALUE` so that Snakemake reads the value as text, unless it is meant as YAML."""
    key, equals, value = given.partition("=")
    if not equals or not re.fullmatch(r"[A-Za-z_][\w-]*\w", key):
        raise UserError(
            f"--config takes KEY=VALUE, and {given!r} is none. Put targets before --config, and "
            "quote a value that has a space."
        )
    # Between a document marker and a comment, since quotes at a value's ends would be stripped.
    quoted = f"--- {json.dumps(value, ensure_ascii=False)} #"
    return given if _YAML.fullmatch(value) else f"{key}={quoted}"
