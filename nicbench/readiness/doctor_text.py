"""What `nicbench doctor` prints. Lines are not wrapped, so that a command can be copied whole."""

from collections.abc import Iterator, Sequence

from experiments.definition import Finding
from hosts.terminal import printable
from nicbench.readiness.doctor import Diagnosis, all_ready


def text(diagnoses: Sequence[Diagnosis], experiments: Sequence[str], to_try: str = "") -> str:
    """`to_try` is the command that would run the experiments, if that has not been done."""
    lines = [*_table(diagnoses, experiments)]
    for each in diagnoses:
        lines += ["", *_host(each)]
    states = [state for each in diagnoses for state in each.states.values()]
    unready = len(states) - states.count("ready")
    verdict = f"Not ready: {unready} of {len(states)}. A run measures the rest, and records why."
    if all_ready(diagnoses):
        verdict = "Ready, as far as can be seen without trying." if to_try else "Ready."
    scope = "Tried: each experiment's smoke sweep, wherever nothing stood in its way."
    if to_try:
        scope = (
            "Not tried: starting the daemons, sending the load, and checking the evidence. "
            f"For that: {to_try}"
        )
    return "\n".join(map(printable, [*lines, "", scope, verdict]))


def _table(diagnoses: Sequence[Diagnosis], experiments: Sequence[str]) -> Iterator[str]:
    rows = [["host", *experiments]]
    rows += [[d.spec.name, *(d.states.get(name, "-") for name in experiments)] for d in diagnoses]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _host(diagnosis: Diagnosis) -> Iterator[str]:
    spec = diagnosis.spec
    untried = not spec.profile.run_on_hardware and spec.entry.profile != "generic"
    note = untried * ", not yet run on its hardware"
    if spec.profile.emulated:
        note = ". It is emulated, and shows function, not speed"
    yield f"{spec.name}: profile {spec.entry.profile}{note}"
    for label, parts in _facts(diagnosis).items():
        if shown := ", ".join(filter(None, parts)):
            yield f"  {label:<9}{shown}"
    blocking = [each for each in diagnosis.findings if each.effect != "warning"]
    said = {each.problem for each in blocking}
    for finding in [*blocking, *(each for each in diagnosis.findings if each.problem not in said)]:
        bears_on = diagnosis.findings[finding]
        scope = f" ({', '.join(bears_on)})" if len(bears_on) < len(diagnosis.states) else ""
        yield f"  {_label(finding):<9}{finding.problem}{scope}"
        if finding.fix:
            yield f"    fix    {finding.fix}"


def _label(finding: Finding) -> str:
    return "warning" if finding.effect == "warning" and not finding.partial else "PROBLEM"


def _facts(diagnosis: Diagnosis) -> dict[str, list[str | None]]:
    facts = diagnosis.facts
    if "cpu" not in facts:
        return {}
    busy, speed = facts["background_load"], facts.get("link_bit_s")
    link = f"{speed / 1e9:g} Gbit/s" if speed else "no link speed"
    return {
        "system": [facts["os"], f"Linux {facts['kernel']}", facts["architecture"]],
        "cpu": [
            facts["cpu"],
            f"{facts['cores']} core(s)",
            f"governor {facts['governor']}",
            None if busy is None else f"{busy:.1f} busy",
        ],
        "data": [
            facts.get("interface") and f"{facts['interface']}, {link}",
            facts.get("route") and f"reached {facts['route']}",
            {True: "kernel ESP", False: "no kernel ESP", None: None}[facts.get("kernel_esp")],
        ],
        "programs": [f"{name} {version}" for name, version in sorted(facts["versions"].items())],
        "energy": [facts.get("energy_source")],
        "card": [
            *(f"{name}: {said[:80]}" for name, said in facts["extra"].items() if said),
            *(
                f"accelerator {name} {'is unusable' if problem else 'loads'}"
                for name, problem in facts.get("accelerators", {}).items()
            ),
        ],
    }
