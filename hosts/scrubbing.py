"""Secrets that a run makes up for its daemons, and keeps out of its records."""

import secrets
from dataclasses import replace

from store.records import Step

_SECRETS: dict[str, str] = {}


def secret(name: str) -> str:
    """A random secret that lasts for this run. `scrubbed` keeps it out of the records."""
    return _SECRETS.setdefault(name, secrets.token_hex(16))


def scrubbed(text: str) -> str:
    for name, value in _SECRETS.items():
        text = text.replace(value, f"<{name}>")
    return text


def scrubbed_step(step: Step) -> Step:
    cleaned = {name: scrubbed(getattr(step, name)) for name in ("command", "stdout", "stderr")}
    return replace(step, **cleaned)  # type: ignore[arg-type]
