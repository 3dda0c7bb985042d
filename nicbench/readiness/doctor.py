"""`nicbench doctor`: a run's own readiness checks, for every host and experiment, and its report."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from analysis import words
from experiments import registry
from experiments.definition import Finding
from experiments.tools.openssl import inspection as openssl_inspection
from hosts import cpu, energy
from hosts.config.inventory import HostSpec, Inventory
from hosts.errors import HostError, InUse
from hosts.ssh.lease import Holder
from hosts.testbed import Testbed, in_parallel
from nicbench.readiness import host_checks, site_checks, smoke_test
from nicbench.readiness.smoke_test import SmokeTrial
from store import status_line
from store.errors import printable

#: More cores than this kept busy by others would show in a result.
_MAX_BACKGROUND_CORES = 0.5

State = Literal["ready", "partly", "no"]
#: Runs the smoke sweep of the experiment that it is given by name, and yields its trials.
SmokeTest = Callable[[Testbed, str], Iterable[SmokeTrial]]


@dataclass
class Diagnosis:
    """All that `doctor` has found out about one host."""

    spec: HostSpec
    #: By experiment; those in which the host has no part are absent.
    states: dict[str, State] = field(default_factory=dict)
    #: Each with the experiments that it bears on.
    findings: dict[Finding, list[str]] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def add_finding(self, experiment: str, finding: Finding) -> None:
        experiments = self.findings.setdefault(finding, [])
        if experiment not in experiments:
            experiments.append(experiment)

    def update_state(self, experiment: str, findings: Sequence[Finding]) -> None:
        """Set the experiment's state from `findings`, unless it is worse already."""
        earlier = self.states.get(experiment)
        if earlier == "no" or any(finding.effect != "warning" for finding in findings):
            self.states[experiment] = "no"
        elif earlier == "partly" or any(finding.partial for finding in findings):
            self.states[experiment] = "partly"
        else:
            self.states[experiment] = "ready"


def diagnose(
    inventory: Inventory,
    experiments: Sequence[str],
    timeout_s: float,
    run_smoke_sweep: SmokeTest | None = None,
    holder: Holder | None = None,
) -> list[Diagnosis]:
    """Return a diagnosis of each host. Nothing changes there, unless a smoke test is given.

    That runs each experiment that seems ready, in the name of `holder`.
    """
    diagnoses = {name: Diagnosis(spec) for name, spec in inventory.hosts.items()}
    names = inventory.ssh_hosts
    with Testbed(inventory, holder or Holder.visitor(), connect_timeout_s=timeout_s) as testbed:
        access = in_parallel(lambda name: _check_access(testbed, name), names)
        machine_findings = dict(zip(names, access, strict=True))
        # Only now, when logging in has stopped adding to it.
        for name, busy in cpu.background_loads(testbed, names).items():
            diagnoses[name].facts["background_load"] = busy
            if busy > _MAX_BACKGROUND_CORES:
                problem = f"other work keeps {busy:.1f} cores busy"
                fix = "see what it is with `top`"
                machine_findings[name].append(Finding("warning", problem, fix))
        for experiment in experiments:
            status_line.show(f"Checking the hosts for {experiment}...")
            _check_experiment(testbed, experiment, machine_findings, diagnoses)
        for name in names:
            _add_hardware_facts(testbed, diagnoses[name])
        if run_smoke_sweep:
            for experiment in experiments:
                _run_smoke_test(testbed, experiment, run_smoke_sweep, diagnoses)
    status_line.clear()
    return list(diagnoses.values())


def all_ready(diagnoses: Sequence[Diagnosis]) -> bool:
    """Return whether every host is ready for every experiment in which it has a part."""
    return all(state == "ready" for each in diagnoses for state in each.states.values())


def _check_access(testbed: Testbed, name: str) -> list[Finding]:
    """Check what a run finds out by taking a lease: the login, other runs, and sudo."""
    findings = []
    try:
        host = testbed.host(name)
        if others := host.other_holders():
            in_use = f"it is in use by a nicbench run of {others[0].who}"
            findings.append(Finding("failed", in_use, "wait for that run to end"))
        if host.spec.entry.sudo and (problem := host_checks.root_problem(host)):
            findings.append(Finding("warning", problem))
    except HostError as error:
        findings.append(Finding("failed", error.message_under(name)))
    return findings


def _check_experiment(
    testbed: Testbed,
    experiment: str,
    machine_findings: dict[str, list[Finding]],
    diagnoses: dict[str, Diagnosis],
) -> None:
    """Add one experiment's checks to `diagnoses`. `machine_findings` hold for every experiment."""
    sites = site_checks.sites(testbed.inventory, registry.load(experiment))
    for site, readiness in site_checks.check_sites(testbed, experiment, sites).items():
        findings = [(host, finding) for host in site.hosts for finding in machine_findings[host]]
        findings += readiness.findings
        for host, finding in findings:
            diagnoses[host].add_finding(experiment, finding)
        diagnoses[site.device].update_state(experiment, [finding for _, finding in findings])
        for client in (name for name in site.hosts if diagnoses[name].spec.role == "client"):
            of_client = [finding for host, finding in findings if host == client]
            diagnoses[client].update_state(experiment, of_client)
        for host, facts in readiness.facts.items():
            versions = diagnoses[host].facts.get("versions", {}) | facts.get("versions", {})
            diagnoses[host].facts |= {**facts, "versions": versions}


def _add_hardware_facts(testbed: Testbed, diagnosis: Diagnosis) -> None:
    """Add which accelerators load, and where the host's energy can be read."""
    if host := testbed.connected(diagnosis.spec.name):
        with suppress(HostError):
            diagnosis.facts["accelerators"] = openssl_inspection.load_problems(host)
            source = energy.dedicated_source(host, shared_kernel=testbed.shares_kernel(host.name))
            if source and host.spec.role != "client":
                diagnosis.facts["energy_source"] = source.title


def _run_smoke_test(
    testbed: Testbed, experiment: str, run: SmokeTest, diagnoses: dict[str, Diagnosis]
) -> None:
    devices = [
        name
        for name, diagnosis in diagnoses.items()
        if diagnosis.spec.role != "client" and diagnosis.states.get(experiment, "no") != "no"
    ]
    if not devices:
        return
    try:
        trials = list(run(testbed, experiment))
    except InUse as error:
        by_device = {name: [Finding("failed", f"not tried: {error}")] for name in devices}
    else:
        by_device = {
            name: smoke_test.findings([trial for trial in trials if trial.device == name])
            for name in devices
        }
    for name, findings in by_device.items():
        diagnoses[name].update_state(experiment, findings)
        for finding in findings:
            diagnoses[name].add_finding(experiment, finding)


def report(
    diagnoses: Sequence[Diagnosis], experiments: Sequence[str], try_command: str | None
) -> str:
    """Return what `doctor` prints. Lines are not wrapped, so that a command can be copied whole.

    `try_command` would run the smoke tests, and is None if they have been run.
    """
    lines = list(_table_lines(diagnoses, experiments))
    for diagnosis in diagnoses:
        lines += ["", *_host_lines(diagnosis)]
    lines.append("")
    if unready := [
        name
        for name in experiments
        if any(it.states.get(name, "ready") != "ready" for it in diagnoses)
    ]:
        lines.append(
            f"Not ready for {words.listed(unready)}: see each PROBLEM above. You can run anyway. "
            "nicbench then measures what it can, and records why it skipped the rest."
        )
    else:
        lines.append("Ready." if try_command else "Ready. Each experiment's brief trials worked.")
    if try_command:
        lines.append(
            f"Not tried: no server was started and no load was sent. To try that, run: {try_command}"
        )
    return "\n".join(map(printable, lines))


def _table_lines(diagnoses: Sequence[Diagnosis], experiments: Sequence[str]) -> Iterator[str]:
    rows = [["host", *experiments]]
    for diagnosis in diagnoses:
        states = [diagnosis.states.get(name, "-") for name in experiments]
        rows.append([diagnosis.spec.name, *states])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


def _host_lines(diagnosis: Diagnosis) -> Iterator[str]:
    spec = diagnosis.spec
    heading = f"{spec.name}: profile {spec.entry.profile}"
    if spec.profile.emulated:
        heading += ". It is emulated, so its numbers say nothing about a real card"
    elif not spec.profile.run_on_hardware and spec.entry.profile != "generic":
        heading += ". This profile has not yet been tested on real hardware"
    yield heading
    if "cpu" in diagnosis.facts:
        for label, phrases in _fact_phrases(diagnosis.facts).items():
            if shown := ", ".join(filter(None, phrases)):
                yield f"  {label:<9}{shown}"
    # A problem that blocks one experiment and is a warning for another is shown once.
    blocking = [finding for finding in diagnosis.findings if finding.effect != "warning"]
    problems = {finding.problem for finding in blocking}
    warnings = [finding for finding in diagnosis.findings if finding.problem not in problems]
    for finding in [*blocking, *warnings]:
        label = "warning" if finding.effect == "warning" and not finding.partial else "PROBLEM"
        experiments = diagnosis.findings[finding]
        scope = (
            f" (affects {', '.join(experiments)})"
            if len(experiments) < len(diagnosis.states)
            else ""
        )
        yield f"  {label:<9}{finding.problem}{scope}"
        if finding.fix:
            yield f"    fix    {finding.fix}"


def _fact_phrases(facts: dict[str, Any]) -> dict[str, list[str]]:
    """Return the phrases that describe a host, by the label of their line."""
    processor = [
        facts["cpu"],
        words.counted(int(facts["cores"]), "core"),
        "" if facts["governor"] == "none" else f"governor {facts['governor']}",
    ]
    if "background_load" in facts:
        processor.append(f"{facts['background_load']:.1f} cores busy with other work")
    data_path = []
    if facts.get("interface"):
        bit_s = facts.get("link_bit_s")
        data_path += [
            f"interface {facts['interface']}",
            f"{bit_s / 1e9:g} Gbit/s" if bit_s else "speed unknown",
        ]
    if facts.get("mtu"):
        data_path.append(f"MTU {facts['mtu']}")
    if facts.get("kernel_esp") is not None:
        data_path.append("kernel ESP" if facts["kernel_esp"] else "no kernel ESP")
    if facts.get("route"):
        data_path.append(f"route on the client: {facts['route']}")
    card = [f"{name}: {output[:80]}" for name, output in facts["extra"].items() if output]
    for name, problem in facts.get("accelerators", {}).items():
        card.append(f"accelerator {name} {'is unusable' if problem else 'loads'}")
    return {
        "system": [facts["os"], f"Linux {facts['kernel']}", facts["architecture"]],
        "cpu": processor,
        "data": data_path,
        "programs": [f"{name} {version}" for name, version in sorted(facts["versions"].items())],
        "energy": [facts.get("energy_source", "")],
        "card": card,
    }
