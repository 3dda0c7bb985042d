"""What the guest runs for test_vpn.py."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.support import faults, lab, tunnels

CIPHERS = ["plaintext", "aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"]
GCM = {"cipher": "aes-256-gcm"}


def study_esp(folder):
    """A veth interface offloads nothing, whatever this profile claims."""
    (folder / "profiles").mkdir()
    offload = {"crypto": {"ciphers": ["aes-256-gcm"]}}
    profile = {"title": "Boastful", "run_on_hardware": False, "ipsec_offload": offload}
    (folder / "profiles/boastful.yaml").write_text(yaml.safe_dump(profile))
    lab.measure(
        folder, "vpn", {"cipher": CIPHERS}, {"lab": True, "server": {"profile": "boastful"}}
    )


def study_crash(folder):
    """Under AppArmor, as strongSwan runs on a stock Debian. It comes last, as the profiles stay."""
    tools = Path(os.environ["UNPACKED"], "apparmor")
    profiles = [f"/etc/apparmor.d/{name}" for name in ("usr.lib.ipsec.charon", "usr.sbin.swanctl")]
    search = ["--base", tools / "etc/apparmor.d", "--Include", "/etc/apparmor.d"]
    parser = next(tools.glob("**/sbin/apparmor_parser"))
    subprocess.run([parser, "--skip-cache", *search, *profiles], check=True)

    state = (
        "ip xfrm state add src 192.0.2.1 dst 192.0.2.2 proto esp spi 1 reqid 1 enc cipher_null ''"
    )
    prepare = {"server": f"{tunnels.BYSTANDER}; {state}"}
    with lab.machines(folder, (), prepare) as (machines, hosts):
        before = tunnels.network(machines)
        with faults.measuring(folder, "vpn", GCM | {"pings": 40, "ping_interval_s": 0.05}, hosts):
            tunnels.crash(machines, "server", "charon")
        (folder / "network.json").write_text(json.dumps([before, tunnels.network(machines)]))
