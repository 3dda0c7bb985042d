"""Whether a host's FreeRADIUS, or the client's Python, is new enough."""

from experiments.definition import Finding, Inspection
from experiments.tools.freeradius import freeradius, load
from hosts.facts import Facts, at_least
from hosts.host import Host
from hosts.programs import PYTHON


def inspect(host: Host, facts: Facts) -> Inspection:
    if host.spec.role == "client":
        name, least = PYTHON.name, (3, 6)
        if load.RADPERF.name in facts["programs"]:
            return Inspection()
    else:
        name, least = freeradius.FREERADIUS.name, (3, 0)
    version = facts["versions"].get(name, "")
    if at_least(version, *least):
        return Inspection()
    problem = f"this needs {name} {least[0]}.{least[1]} or later, and found {version or 'none'}"
    return Inspection(findings=(Finding("unsupported", problem, f"name one in programs.{name}"),))
