"""The names that OpenSSL's tools have given up."""

NAMES = {"experiments.instructions": {"MASK": "experiments.tools.openssl.mask"}}
ATTRIBUTES = {"experiments.accelerators": {("Setup", "looking"): "_released.openssl:looking"}}
