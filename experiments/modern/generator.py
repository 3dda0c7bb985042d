"""Reads a hardware random generator, with the evidence of which one it was."""

from experiments.definition import Finding, Inspection
from experiments.modern.read import SAMPLE_B, is_named
from experiments.tools.openssl.speed import Work
from experiments.trial import Trial, Unsupported
from hosts.errors import Refused
from hosts.host import Host

# A busybox dd that is stopped prints no count, so wc counts.
_READ = """{{
  {{
    read -r began _ </proc/uptime
    {dd} & sleep {duration_s}; kill $!
    read -r ended _ </proc/uptime
    wait $!; echo "status $? began $began ended $ended" >&3
  }} | wc -c | sed 's/^ */bytes /'
}} 3>&1"""


def read(trial: Trial, work: Work) -> None:
    generator = trial.spec.profile.hardware_random
    if generator is None:
        raise Unsupported("its profile has no hardware random generator")
    try:
        host = trial.device.root if generator.root else trial.device
    except Refused as error:
        raise Unsupported(str(error)) from None
    if trial.run("device", host, f"ls -lLn {generator.device}", check=False).exit_status:
        raise Unsupported(f"it has no {generator.device}; is the generator's driver loaded?")
    trial.evidence["generator_names"] = list(generator.names)
    trial.run("source-before", host, generator.source, check=False)
    trial.run("sample", host, f"head -c {SAMPLE_B} {generator.device} | od -An -v -tx1")
    dd = host.command_at("dd", f"if={generator.device}", f"bs={work.size}")
    script = _READ.format(dd=dd, duration_s=work.duration_s)
    trial.measure("read", host, script, work.duration_s, sample_cpu=False)
    trial.run("source-after", host, generator.source, check=False)


def inspect(host: Host) -> Inspection:
    generator = host.spec.profile.hardware_random
    if generator is None:
        return Inspection()
    source = host.ask(generator.source).strip()[:100]
    facts = {"hardware_random": {**generator.model_dump(mode="json"), "found": source}}
    if is_named(source, generator.names):
        return Inspection(facts)
    problem = (
        f"the generator behind {generator.device} is {source!r}, not {' or '.join(generator.names)}"
    )
    fix = "load its driver, and write its name to /sys/class/misc/hw_random/rng_current"
    return Inspection(facts, (Finding("warning", problem, fix, partial=True),))
