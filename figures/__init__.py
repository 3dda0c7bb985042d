"""Table in, figure out: a module per experiment, one theme."""

import _released  # noqa: F401
