"""From records to tidy tables, statistics, claims and advice."""

import _released  # noqa: F401
