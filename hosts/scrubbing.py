"""Secrets that a run makes up for its daemons, and keeps out of its records."""

from dataclasses import replace
from secrets import token_hex

from store.records import Step
from store.secrets import placeholder

#: The secrets that this process has made up for daemons, by name.
_GENERATED: dict[str, str] = {}


def secret(name: str) -> str:
    """Return a random secret that lasts for this run, and that is kept out of its records."""
    return _GENERATED.setdefault(name, token_hex(16))


def scrubbed(text: str) -> str:
    """Return `text` with a placeholder for each value that `secret` has made.

    These are long and need no quoting, so unlike a user's they can be replaced wherever they stand.
    """
    for name, value in _GENERATED.items():
        text = text.replace(value, placeholder(name))
    return text


def scrubbed_step(step: Step) -> Step:
    """Return `step` without the values that `secret` has made."""
    return replace(
        step,
        command=scrubbed(step.command),
        stdout=scrubbed(step.stdout),
        stderr=scrubbed(step.stderr),
    )
