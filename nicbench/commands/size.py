"""`nicbench size DIR WORKLOAD=LOAD…`."""

import json
import math
import shlex
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from store.errors import UserError, unknown
from store.loads import load_and_kind, share

if TYPE_CHECKING:
    from analysis.run import Run
    from analysis.sizing import Capacities

#: No operator has such a load, and the arithmetic stays finite.
_MOST = 1e18


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run with capacities.")],
    asked: Annotated[
        list[str],
        typer.Argument(metavar="WORKLOAD=LOAD...", help="Such as radius=5000/s vpn=2Gbit/s."),
    ],
    headroom: Annotated[
        str, typer.Option(metavar="SHARE", help="How much of each card is kept in reserve.")
    ] = "20%",
    as_json: Annotated[bool, typer.Option("--json", help="Print the unrounded numbers.")] = False,
) -> None:
    """Say how many host cores a load takes, how many cards would carry it, and what that frees."""
    loads, kinds = _loads(asked)
    reserve = _headroom(headroom)

    from analysis import sizing
    from analysis.run import Run
    from analysis.words import CONFIDENCE, plain
    from nicbench.readiness import study_folder

    study_folder.register_experiments()
    run = Run(folder)
    measured = sizing.capacities(run)
    _require_measured(run, measured, kinds)
    lines = [str(sizing.SAY.emulated())] if run.manifest.emulated else []
    cards: dict[str, Any] = {}
    for card, own in measured.items():
        if lacking := [name for name in loads if name not in own]:
            lines += ["", f"{card} has no capacity for {', '.join(lacking)}, and is left out."]
            continue
        chosen = [own[name] for name in loads]
        costs = sizing.total(chosen, loads, reserve)
        notes = [caveat.text for caveat in sizing.caveats(run, chosen, loads, costs)]
        lines += ["", *sizing.answer(card, chosen, costs, reserve)]
        withheld = [each.withheld.text for each in chosen if each.withheld]
        if not withheld:
            lines += [f"  {plain(str(line))}" for line in (*map(sizing.SAY.basis, chosen), *notes)]
        workloads = {each.workload: _measured(each) for each in chosen}
        cards[card] = asdict(costs) | {"withheld": withheld, "workloads": workloads, "notes": notes}
    if as_json:
        whole = {"emulated": run.manifest.emulated, "loads": loads, "headroom": reserve}
        print(json.dumps(_without_nan(whole | {"cards": cards}), indent=2))
        return
    lines += [
        "",
        f"In brackets are {CONFIDENCE} intervals. The advice's cores_freed for a capacity is this "
        "count at one card's load; for other experiments it holds at their own loads.",
    ]
    print("\n".join(lines).strip())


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


def _require_measured(
    run: "Run", measured: dict[str, dict[str, "Capacities"]], kinds: dict[str, str]
) -> None:
    units = {name: each.card.unit for own in measured.values() for name, each in own.items()}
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
        command = shlex.join(["nicbench", "run", *targets, "--config", *settings])
        raise UserError(
            f"{run.path} has no capacity for {' or '.join(lacking)} on both the host and a card. "
            f"Measure it with: {command}"
        )


def _measured(found: "Capacities") -> dict[str, object]:
    card = found.card
    bounds = {name: card.mean_of(name) for name in ("loss_bound", "latency_bound")}
    sides = {
        side: {
            "capacity": result.mean,
            "at_least": at_least,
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
    return None if isinstance(content, float) and not math.isfinite(content) else content
