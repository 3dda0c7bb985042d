"""What the guest runs for test_vpn.py."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from experiments.tools.strongswan import offload as offloading
from experiments.tools.strongswan.associations import FIRST_REQID
from tests.support import lab, tunnels

CIPHERS = ["plaintext", "aes-256-cbc", "aes-256-gcm", "chacha20-poly1305"]
FOREIGN_SA = (
    "ip xfrm state add src 192.0.2.1 dst 192.0.2.2 proto esp spi 1 reqid 1 enc cipher_null ''"
)

#: strongSwan does not ask a veth interface to offload, so this does, with an SA like one of its own.
OFFLOADING = """grep -qsE 'hw_offload = (yes|crypto)' "$SWANCTL_DIR/swanctl.conf" && {{
    ip xfrm state add src 192.0.2.3 dst 192.0.2.4 proto esp spi 2 reqid {reqid} mode tunnel \\
        aead 'rfc4106(gcm(aes))' 0x{key} 128 offload dev data0 dir out
    [ -d /sys/module/esp4_offload ] && touch {folder}/module-seen
}} >/dev/null 2>&1"""


def study_esp(folder):
    """One study holds every case, since each new lab is dear under emulation."""
    _confine_strongswan()
    # A veth interface offloads nothing, whatever this profile claims.
    # ethtool would say so before any SA is made. This is the card that only refuses the SA.
    offloading._FEATURE = "a-feature-that-ethtool-does-not-list"
    offload = {"crypto": {"ciphers": ["aes-256-gcm"]}}
    profile = {"title": "Boastful", "run_on_hardware": False, "ipsec_offload": offload}
    (folder / "profiles").mkdir()
    (folder / "profiles/boastful.yaml").write_text(yaml.safe_dump(profile))

    prepare = {"client": f"{tunnels.BYSTANDER}; {FOREIGN_SA}"}
    with lab.machines(folder, (), prepare) as (machines, hosts):
        hosts["server"]["profile"] = "boastful"
        script = OFFLOADING.format(reqid=FIRST_REQID, key="11" * 20, folder=folder)
        hosts["server"] |= tunnels.wrapper(folder, "swanctl", script)
        hosts["client"] |= tunnels.crashing_once(folder)
        before = tunnels.network(machines)
        several = {"cipher": "aes-256-gcm", "offload": "none", "tunnels": 3}
        lab.measure(folder, "vpn", [{"cipher": CIPHERS}, several], hosts)
        if Path("/sys/module/esp4_offload").exists():
            (folder / "module-left").touch()
        (folder / "network.json").write_text(json.dumps([before, tunnels.network(machines)]))


def _confine_strongswan():
    """As on a stock Debian."""
    tools = Path(os.environ["UNPACKED"], "apparmor")
    profiles = [f"/etc/apparmor.d/{name}" for name in ("usr.lib.ipsec.charon", "usr.sbin.swanctl")]
    search = ["--base", tools / "etc/apparmor.d", "--Include", "/etc/apparmor.d"]
    parser = next(tools.glob("**/sbin/apparmor_parser"))
    subprocess.run([parser, "--skip-cache", *search, *profiles], check=True)
