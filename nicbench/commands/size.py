"""`nicbench size DIR WORKLOAD=LOAD…`."""

import json
import math
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from store import invocation
from store.errors import UserError, unknown
from store.loads import load_and_kind, share

if TYPE_CHECKING:
    from analysis.run import Run
    from analysis.sizing import Capacities, OfCard, Sizing

#: No operator has such a load, and the arithmetic stays finite.
_MOST = 1e18
#: The same for a price, a number of watts and a number of years.
_MOST_STATED = 1e9
_MONEY = "Does it pay? Give all prices in one currency"


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning, rich_help_panel=_MONEY, show_default=False)


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A run folder in which capacities were measured.")
    ],
    asked: Annotated[
        list[str],
        typer.Argument(
            metavar="WORKLOAD=LOAD...", help="The load to carry, such as radius=5000/s vpn=2Gbit/s."
        ),
    ],
    headroom: Annotated[
        str, typer.Option(metavar="SHARE", help="How much of each card is kept in reserve.")
    ] = "20%",
    card_price: Annotated[
        list[str] | None,
        _option(
            "PRICE", "What one card costs to buy. With several cards, give each as NAME=PRICE."
        ),
    ] = None,
    core_price: Annotated[str | None, _option("PRICE", "What one host core costs to buy.")] = None,
    energy_price: Annotated[str | None, _option("PRICE", "What a kilowatt-hour costs.")] = None,
    years: Annotated[
        str | None, _option("YEARS", "The service life of cards and cores. Default: 5.")
    ] = None,
    card_watts: Annotated[
        list[str] | None,
        _option(
            "WATTS", "What one card draws, if that was not measured. It also takes NAME=WATTS."
        ),
    ] = None,
    core_watts: Annotated[
        str | None, _option("WATTS", "What one busy host core draws, if that was not measured.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the unrounded numbers.")] = False,
) -> None:
    """Say how many cards a load needs, and whether they save money.

    The command also says how many host cores the cards free. The run must have measured each
    workload's capacity.
    """
    loads, kinds = _loads(asked)
    reserve = _headroom(headroom)

    from analysis import sizing
    from analysis.run import Run
    from analysis.sizing.totals import SERVICE_LIFE_YEARS, Stated
    from nicbench.readiness import study_folder

    for_all_cards = Stated(
        core_price=_figure("--core-price", core_price),
        energy_price=_figure("--energy-price", energy_price),
        core_watts=_figure("--core-watts", core_watts),
        years=_figure("--years", years, may_be_zero=False) or SERVICE_LIFE_YEARS,
    )
    study_folder.register_experiments()
    run = Run(folder)
    measured = sizing.capacities(run)
    _require_measured(run, measured, kinds)
    prices = _by_card("--card-price", card_price or [], measured)
    watts = _by_card("--card-watts", card_watts or [], measured)
    answers, left_out = {}, []
    for card, own in measured.items():
        if lacking := [name for name in loads if name not in own]:
            left_out.append(f"{card} has no capacity for {', '.join(lacking)}, and is left out.")
            continue
        stated = replace(for_all_cards, card_price=prices[card], card_watts=watts[card])
        answers[card] = sizing.size(run, card, own, loads, reserve, stated)
    if as_json:
        cards = {
            card: _as_json(first) | {"other_placements": list(map(_as_json, others))}
            for card, (first, *others) in answers.items()
        }
        whole = {"emulated": run.manifest.emulated, "loads": loads, "headroom": reserve}
        print(json.dumps(_without_nan(whole | {"cards": cards}), indent=2))
        return
    notices = [str(sizing.SAY.emulated())] if run.manifest.emulated else []
    print("\n\n".join(_paragraphs([*notices, *left_out], answers)))


def _paragraphs(notices: Sequence[str], answers: Mapping[str, Sequence["Sizing"]]) -> Iterator[str]:
    from analysis.words import CONFIDENCE

    yield from map(_wrapped, [*notices, f"Brackets hold {CONFIDENCE} intervals."])
    for placements in answers.values():
        said: list[str] = []
        for sized in placements:
            title = _wrapped(sized.title)
            yield f"{title}\n{'-' * max(map(len, title.splitlines()))}"
            yield from map(_wrapped, sized.paragraphs)
            if notes := [note for note in sized.notes if note not in said]:
                yield "\n".join(_wrapped(note, "- ") for note in notes)
                said += notes
    if hint := _hint(answers):
        yield _wrapped(hint)


def _hint(answers: Mapping[str, Sequence["Sizing"]]) -> str:
    """Return a sentence that names the options without which it is not known whether cards pay."""
    from analysis.words import listed

    missing: dict[str, None] = {}
    for sized in (each for own in answers.values() for each in own if not each.withheld):
        lacks = (
            sized.payback.missing if sized.payback else ("card_price", "core_price", "energy_price")
        )
        missing |= dict.fromkeys(lacks)
    options = [f"--{name.replace('_', '-')}" for name in missing if name != "cores_freed"]
    return f"To see whether it pays, add {listed(options)}." if options else ""


def _wrapped(text: str, bullet: str = "") -> str:
    """Return a paragraph in lines that fit the terminal. For a pipe it stays on one line."""
    from analysis.words import plain

    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    indent = " " * len(bullet)
    return textwrap.fill(
        bullet + plain(text), width, subsequent_indent=indent, break_on_hyphens=False
    )


def _figure(option: str, typed: str | None, *, may_be_zero: bool = True) -> float | None:
    """Return a price or another stated figure, or None if it was not given."""
    if typed is None:
        return None
    try:
        figure, unit = load_and_kind(typed)
    except ValueError:
        figure, unit = math.nan, ""
    if unit or math.isnan(figure):
        raise UserError(
            f"{option}: cannot read {typed[:60]!r}; write a number like 1500 or 0.25, with no "
            "comma, sign or unit."
        )
    if figure > _MOST_STATED or not (figure or may_be_zero):
        least = "at least 0" if may_be_zero else "above 0"
        raise UserError(f"{option}: it must be {least}, and at most {_MOST_STATED:,.0f}.")
    return figure


def _by_card(option: str, given: Sequence[str], cards: Collection[str]) -> dict[str, float | None]:
    """Return each card's figure, from entries such as `bf2=1500`. One without a name is for the rest."""
    figures: dict[str, float | None] = {}
    for entry in given:
        name, _, typed = (part.strip() for part in entry.rpartition("="))
        if name and name not in cards:
            raise UserError(f"{option}: {unknown('card', name, cards)}")
        if name in figures:
            raise UserError(f"{option}: give it once for {name or 'all cards'}.")
        figures[name] = _figure(option, typed)
    return {card: figures.get(card, figures.get("")) for card in cards}


def _loads(asked: list[str]) -> tuple[dict[str, float], dict[str, str]]:
    loads, kinds = {}, {}
    for each in asked:
        name, equals, typed = (part.strip() for part in each.partition("="))
        if not equals or name in loads:
            raise UserError(f"{each[:60]!r}: give each workload once, such as radius=5000/s.")
        try:
            loads[name], kinds[name] = load_and_kind(typed)
        except ValueError as error:
            raise UserError(f"{name}: {error}") from None
        if not 0 < loads[name] <= _MOST:
            raise UserError(f"{name}: the load must be above 0, and at most {_MOST:g}.")
    return loads, kinds


def _headroom(typed: str) -> float:
    try:
        if 0 <= (found := share(typed)) < 1:
            return found
    except ValueError:
        pass
    raise UserError(f"--headroom: cannot use {typed[:60]!r}; write it like 20% or 0.2, below 100%.")


def _require_measured(run: "Run", measured: Mapping[str, "OfCard"], kinds: dict[str, str]) -> None:
    units = {name: each[0].card.unit for own in measured.values() for name, each in own.items()}
    for name, kind in kinds.items():
        if name in units and kind and (kind == "bit/s") != (units[name] == "bit/s"):
            example = "2Gbit/s" if units[name] == "bit/s" else "2000/s"
            raise UserError(f"{name} is measured in {units[name]}. Write it like {name}={example}.")
    if lacking := [name for name in kinds if name not in units]:
        from hosts.config import inventory
        from nicbench.engine.sweep import searched

        known = searched()
        for name in (name for name in lacking if name not in known):
            raise UserError(unknown("workload", name, {**units, **known}))
        only = ",".join(f"workload={name}" for name in lacking)
        settings = [f"results={run.path}", f"only={only}"]
        with suppress(UserError):  # Otherwise it is that of the study folder.
            if inventory.find(run.manifest.testbed):
                settings.insert(0, f"testbed={run.manifest.testbed}")
        targets = dict.fromkeys(known[name] for name in lacking)
        command = invocation.command("run", *targets, "--config", *settings)
        raise UserError(
            f"{run.path} has no capacity for {' or '.join(lacking)} on both the host and a card. "
            f"Measure it with: {command}"
        )


def _as_json(sized: "Sizing") -> dict[str, object]:
    return asdict(sized.costs) | {
        "stated": asdict(sized.stated),
        "payback": asdict(sized.payback) if sized.payback else None,
        "withheld": sized.withheld,
        "workloads": {each.workload: _measured(each) for each in sized.chosen},
        "notes": [caveat.text for caveat in sized.caveats],
    }


def _measured(found: "Capacities") -> dict[str, object]:
    card = found.card
    bounds = {name: card.mean_of(name) for name in ("loss_bound", "latency_bound")}
    sides = {
        side: {
            "capacity": result.mean,
            "at_least": at_least,
            "limit": result.limit or "unknown",
            "searches": result.sample.n,
        }
        for side, result, at_least in (
            ("host", found.host, found.host.is_lower_bound),
            ("card", card, bool(found.lower_bounds)),
        )
    }
    return {"unit": card.unit, "placement": card.placement, **bounds, **sides}


def _without_nan(content: object) -> object:
    if isinstance(content, dict):
        return {key: _without_nan(value) for key, value in content.items()}
    if isinstance(content, list):
        return list(map(_without_nan, content))
    return None if isinstance(content, float) and not math.isfinite(content) else content
