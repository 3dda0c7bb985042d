"""The paper and the report, and their build."""

import _released  # noqa: F401
