"""`nicbench run [--detach] [TARGETS] [--config KEY=VALUE ...]`."""

import gc
import io
import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Annotated, Any

import typer

from nicbench import ROOT, __version__
from store import invocation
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
    help: Annotated[
        bool, typer.Option("--help", help="List what can be measured or built, and the settings.")
    ] = False,
) -> None:
    """Measure, then build the tables, figures, paper and report."""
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
    from snakemake.exceptions import CliException, WorkflowError
    from snakemake_interface_common.exceptions import ApiError, InvalidPluginException

    try:
        _run_snakemake([f"--snakefile={ROOT / 'workflow' / 'Snakefile'}", *arguments])
    except (ApiError, CliException, InvalidPluginException, WorkflowError) as error:
        raise UserError(str(error)) from None
    finally:
        # A timer that is left waiting would hold up the exit for up to a second.
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()


def _run_snakemake(arguments: list[str]) -> None:
    """Run the workflow. Snakemake speaks for itself only where an option asks it to."""
    from snakemake.cli import args_to_api
    from snakemake.logging import logger

    from nicbench.engine.narrator import Narrator
    from nicbench.engine.progress import printable_lines
    from store import status_line, yamlfile

    parser, options = _parse(arguments)
    # Snakemake would answer a fault in either of these with a traceback.
    for path in options.configfile or ():
        yamlfile.load(Path(path))
    Path(options.directory or ".", ".snakemake").mkdir(parents=True, exist_ok=True)
    narrator = Narrator()
    if not (options.dryrun or options.verbose or options.printshellcmds or options.debug_dag):
        Narrator.current = narrator
        logger.addFilter(narrator)
    if not args_to_api(options, parser):
        status_line.clear()
        if failure := narrator.failure():
            raise UserError(printable_lines(failure))
        raise typer.Exit(1)


def _parse(arguments: list[str]) -> Any:
    """Return Snakemake's parser and options, without its note on the profile or its whole usage."""
    from snakemake.cli import parse_args

    with redirect_stderr(io.StringIO()) as said:
        try:
            return parse_args(arguments)
        except SystemExit as exit:
            if not exit.code:
                raise
            problem = said.getvalue().rpartition(": error: ")[2].strip().removeprefix("Error: ")
    raise UserError(f"{problem.rstrip('.')}. See `{invocation.command('run', '--help')}`.")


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
            raise UserError(
                f"--config has {key}= twice. Give it once, with commas between its values."
            )
    if settings:
        yield from ("--config", *settings)


def _quote(given: str) -> str:
    """Return `KEY=VALUE` so that Snakemake reads the value as text, unless it is meant as YAML."""
    key, equals, value = given.partition("=")
    if not equals or not re.fullmatch(r"[A-Za-z_][\w-]*\w", key):
        raise UserError(
            f"{given!r} stands after --config, but is not of the form KEY=VALUE. Put targets "
            "before --config, and quote a value that has a space."
        )
    # Between a document marker and a comment, since quotes at a value's ends would be stripped.
    quoted = f"--- {json.dumps(value, ensure_ascii=False)} #"
    return given if _YAML.fullmatch(value) else f"{key}={quoted}"
