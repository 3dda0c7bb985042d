"""Inventories, device profiles, SSH, services, facts and the lab."""
