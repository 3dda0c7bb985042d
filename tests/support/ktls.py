"""Points, made-up cards and altered records for the tests of `ktls`."""

from dataclasses import replace

import yaml

from experiments.registry import evaluate
from store.records import Step

POINT = {"mode": "userspace", "containers": 0, "connections": 2, "duration_s": 1}
#: What the data interface has sent: a counter that follows the traffic, as a card's would.
SENT_BYTES = """sed 's/:/ /' /proc/net/dev | awk -v name="$INTERFACE" '$1 == name { print $10 }'"""


def switch(name, **fields):
    """A made-up hardware mode, which is on while a file in the host's /run exists."""
    flag = f"/run/work/{name}"
    usual = {"active": f"test -e {flag}", "enter": f"touch {flag}", "leave": f"rm {flag}"}
    usual |= {"sessions": "bypass", "counter": SENT_BYTES, "counts": "bytes", "versions": ["1.2"]}
    return {key: value for key, value in (usual | fields).items() if value is not None}


def write_profile(folder, **modes):
    """The profile `card`."""
    (folder / "profiles").mkdir(parents=True, exist_ok=True)
    profile = {"title": "Made up", "run_on_hardware": False, "tls_offload": modes}
    (folder / "profiles/card.yaml").write_text(yaml.safe_dump(profile))


def altered(record, said=None, evidence=None, **factors):
    """The verdict on a record in which some steps said otherwise."""
    steps = {name: Step("server", "", text) for name, text in (said or {}).items()}
    return evaluate(
        replace(
            record,
            steps={**record.steps, **steps},
            evidence={**record.evidence, **(evidence or {})},
            factors={**record.factors, **factors},
        )
    )


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return str(path)
