"""A real record with one thing changed, for faults that a real daemon will not commit."""

import re
from dataclasses import replace

from experiments.registry import evaluate


def judged_with(record, step, pattern, replacement, stream="stdout"):
    text, count = re.subn(pattern, replacement, getattr(record.steps[step], stream))
    assert count, f"{pattern} is not in the step {step}"
    steps = record.steps | {step: replace(record.steps[step], **{stream: text})}
    return evaluate(replace(record, steps=steps))
