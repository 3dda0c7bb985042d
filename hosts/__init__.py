"""Inventories, device profiles, SSH, services, facts and the lab."""

import _released  # noqa: F401
