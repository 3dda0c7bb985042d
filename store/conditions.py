"""The conditions of a trial: all that must be equal for two records of a point to be pooled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from store.records import Facts, Level, digest
from store.secrets import placeholder

#: A parameter that names what an experiment runs. When it changes, no earlier record counts.
DEFINITION = "definition"
#: The facts that say which device it is. Where one changes, so do the results of every experiment.
_IDENTITY = ("hostname", "architecture", "cpu", "cores", "profile", "cpus")
#: These vary a little from boot to boot, with no bearing on a result.
_UNSTEADY = {"memory_bytes"}
#: Each of these is a group of facts, by name.
_GROUPS = ("programs", "versions", "extra")


@dataclass(frozen=True)
class Conditions:
    """Everything beside its factors that shapes the result of a point on a device."""

    parameters: Mapping[str, Level]
    #: The facts of each host that takes part. It is empty if the hosts have not been examined.
    facts: Mapping[str, Facts] = field(default_factory=dict)
    #: For each of these hosts, the experiment's entry under its `options` in the inventory.
    options: Mapping[str, Any] = field(default_factory=dict)
    #: The profile's definition of the accelerator that the point uses, if any.
    accelerator: Mapping[str, Any] | None = None

    @property
    def digest(self) -> str:
        """The value that a record stores as its `conditions`."""
        steady = {
            host: {name: fact for name, fact in facts.items() if name not in _UNSTEADY}
            for host, facts in self.facts.items()
        }
        return digest([self.parameters, steady, self.options, self.accelerator])


def identity(facts: Facts) -> dict[str, Any]:
    """Return those of a host's facts that say which device it is."""
    # The lab gives a host fewer cores in some experiments than in others.
    varying = ("cores",) if "lab_cpus" in facts else ()
    return {name: facts[name] for name in _IDENTITY if name in facts and name not in varying}


def facts_differ(one: Facts, other: Facts) -> bool:
    """Return whether two views of a host disagree. Only facts that both have are compared."""
    shared = (one.keys() & other.keys()) - _UNSTEADY
    return any(_fact_differs(name, one[name], other[name]) for name in shared)


def _fact_differs(name: str, one: Any, other: Any) -> bool:
    if name in _GROUPS:
        return facts_differ(one, other)
    if name != "environment":
        return bool(one != other)
    # A secret is stored as its placeholder, which may stand for any value.
    return one.keys() != other.keys() or any(
        one[key] != other[key] and placeholder(key) not in (one[key], other[key]) for key in one
    )
