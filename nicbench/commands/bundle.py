"""`nicbench bundle DIR`."""

from pathlib import Path
from typing import Annotated

import typer

from nicbench.commands.arguments import know_study
from store.errors import UserError


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run folder; with --verify, a bundle.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="[default: DIR/bundle.tar.gz or bundle-blind.tar.gz]"),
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
            metavar="WORD", help="Replace this word too. Implies --anonymize; repeatable."
        ),
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check a bundle, packed or unpacked.")
    ] = False,
    run_code: Annotated[
        bool,
        typer.Option("--run-code", help="With --verify, run the Python that the bundle holds."),
    ] = False,
) -> None:
    """Pack a run for artifact evaluation, or check such an archive."""
    from analysis import bundle

    if verify:
        if out or anonymize or hide:
            raise UserError("--verify writes nothing, and takes no option but --run-code.")
        know_study()
        unchecked: list[str] = []
        if problems := bundle.verify(folder, run_code=run_code, say=unchecked.append):
            raise UserError("\n  ".join([f"{folder} fails its check:", *problems, *unchecked]))
        if unchecked:
            print(f"{folder} is whole, but {unchecked[0]}")
        else:
            print(f"{folder} is whole, and its tables follow from its records.")
        return
    if run_code:
        raise UserError("--run-code goes with --verify.")

    know_study()
    words = tuple(word.strip() for word in hide or ())
    if not all(any(letter.isalpha() for letter in word) for word in words):
        raise UserError("--hide takes a word with a letter in it: numbers are never replaced.")
    anonymize = anonymize or bool(words)
    out = out or folder / ("bundle-blind.tar.gz" if anonymize else "bundle.tar.gz")
    written = bundle.make(folder, out, anonymize=anonymize, hide=words)
    print(f"Wrote {written.path}: {written.records:,} records, {out.stat().st_size / 1e6:.2f} MB.")
    if written.secrets:
        print(f"Values that looked like secrets, and were taken out: {written.secrets}.")
    if written.spared:
        print(
            f"Left in some records, whose results depend on the word: {', '.join(written.spared)}."
        )
    if anonymize:
        print("Search it for names that nicbench cannot know, and add them with --hide WORD.")
