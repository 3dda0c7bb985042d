"""The names that moved when tunnels got more factors."""

NAMES = {"experiments.vpn.tunnel": {"PROPOSALS": "experiments.tools.strongswan.proposals"}}
