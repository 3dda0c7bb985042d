"""`nicbench bundle DIR`."""

from pathlib import Path
from typing import Annotated

import typer

from nicbench.commands.arguments import know_study
from store import status_line
from store.errors import UserError


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="The run folder, or with --verify the bundle.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where to write the archive. The default is DIR/bundle.tar.gz, or "
            "DIR/bundle-blind.tar.gz with --anonymize.",
        ),
    ] = None,
    anonymize: Annotated[
        bool,
        typer.Option(
            "--anonymize",
            "--anonymise",
            "--blind",
            help="Replace host names, users, addresses and home paths, for blind review.",
        ),
    ] = False,
    hide: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORD", help="Anonymize, and replace this word too. Give it once for each word."
        ),
    ] = None,
    verify: Annotated[
        bool,
        typer.Option(
            "--verify",
            help="Check that a bundle is undamaged, and that its tables follow from its records.",
        ),
    ] = False,
    run_code: Annotated[
        bool,
        typer.Option(
            "--run-code",
            help="With --verify, also run the bundle's own Python code. Use it only if you trust the bundle.",
        ),
    ] = False,
) -> None:
    """Pack a run for artifact evaluation, or check such a bundle."""
    from analysis import bundle, words

    if verify:
        if out or anonymize or hide:
            raise UserError(
                "--verify only reads a bundle. Leave out --out, --anonymize and --hide."
            )
        know_study()
        unchecked: list[str] = []
        with status_line.long_step("Checking the bundle and rebuilding its tables"):
            problems = bundle.verify(folder, run_code=run_code, say=unchecked.append)
        if problems:
            raise UserError("\n  ".join([f"{folder} fails its check:", *problems, *unchecked]))
        if unchecked:
            print(f"{folder} is intact, but {unchecked[0]}")
        else:
            print(f"{folder} is intact, and its tables follow from its records.")
        return
    if run_code:
        raise UserError("--run-code works only together with --verify.")

    know_study()
    hidden = tuple(word.strip() for word in hide or ())
    if not all(any(letter.isalpha() for letter in word) for word in hidden):
        raise UserError("--hide takes a word with a letter in it: numbers are never replaced.")
    anonymize = anonymize or bool(hidden)
    out = out or folder / ("bundle-blind.tar.gz" if anonymize else "bundle.tar.gz")
    with status_line.long_step("Packing the records and their tables"):
        written = bundle.make(folder, out, anonymize=anonymize, hide=hidden)
    print(f"Wrote {written.path}: {written.records:,} records, {out.stat().st_size / 1e6:.2f} MB.")
    if written.secrets:
        print(f"Removed {words.counted(written.secrets, 'value')} that looked secret.")
    if written.spared:
        print(
            "These words remain in some records, because replacing them would change the results: "
            f"{', '.join(written.spared)}."
        )
    if anonymize:
        print(
            "Before you share it, search it for other names that identify you, such as your "
            "institution's. To replace one, pack it again with --hide WORD."
        )
